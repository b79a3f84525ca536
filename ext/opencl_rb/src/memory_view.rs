//! Ruby's MemoryView protocol, both ways.

use std::ffi::{CStr, c_int};
use std::mem::MaybeUninit;
use std::sync::Arc;

use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::{RModule, Ruby, Value};
use opencl_rb_core::commands::mapping::Mapping;
use opencl_rb_core::element::{Element, Scalar};
use opencl_rb_core::refuse;
use rb_sys::{VALUE, rb_memory_view_entry_t, rb_memory_view_t};

use crate::fault::Outcome;
use crate::mapping::NativeMapping;
use crate::strings::new_string;
use crate::vm::Vm;
use crate::wrapped::Wrapped;

const WANTS_WRITABLE: c_int = 1;
const WANTS_FORMAT_AND_STRIDES: c_int = 0b1110;

/// Keeps the memory mapped for as long as the consumer holds the view.
struct Export {
    _mapping: Arc<Mapping>,
    shape: [isize; 2],
    strides: [isize; 2],
}

fn format_of(scalar: Scalar) -> &'static CStr {
    [c"c", c"C", c"s", c"S", c"l", c"L", c"q", c"Q", c"S", c"f", c"d"][scalar as usize]
}

fn exporter(object: VALUE) -> Option<Wrapped<NativeMapping>> {
    // SAFETY: Ruby passes a live object.
    Wrapped::of(unsafe { Value::from_raw(object) })
}

unsafe extern "C" fn is_available(object: VALUE) -> bool {
    exporter(object).is_some_and(|exporter| exporter.get().is_ok())
}

unsafe extern "C" fn export(object: VALUE, view: *mut rb_memory_view_t, flags: c_int) -> bool {
    let Some(exporter) = exporter(object) else { return false };
    let Ok(mapping) = exporter.get() else { return false };
    let memory = &mapping.bytes.memory;
    let (data, length, is_writable) = (memory.pointer(), memory.length(), memory.is_writable());
    if !is_writable && flags & WANTS_WRITABLE != 0 {
        return false;
    }
    let (scalar, lanes, stride) = match exporter.element {
        Element::Numeric { scalar, lanes } => (scalar, lanes, exporter.element.size()),
        _ => (Scalar::Uchar, 1, 1),
    };
    // SAFETY: Ruby passes a view to fill in; `release` takes the box back.
    unsafe {
        rb_sys::rb_memory_view_init_as_byte_array(view, object, data.cast(), length as _, !is_writable);
        let (shape, strides) =
            ([(length / stride) as isize, lanes as isize], [stride as isize, scalar.size() as isize]);
        let (view, export) = (&mut *view, Box::leak(Box::new(Export { _mapping: mapping, shape, strides })));
        (view.format, view.item_size, view.ndim) =
            (format_of(scalar).as_ptr(), scalar.size() as _, if lanes == 1 { 1 } else { 2 });
        (view.shape, view.strides) = (export.shape.as_ptr().cast(), export.strides.as_ptr().cast());
        view.private_data = std::ptr::from_mut(export).cast();
    }
    true
}

unsafe extern "C" fn release(_: VALUE, view: *mut rb_memory_view_t) -> bool {
    // SAFETY: the box that `export` made; Ruby releases a view once.
    drop(unsafe { Box::from_raw((*view).private_data.cast::<Export>()) });
    true
}

fn export_memory_views(_: &Vm, class: Value) -> Outcome<()> {
    static ENTRY: rb_memory_view_entry_t = rb_memory_view_entry_t {
        get_func: Some(export),
        release_func: Some(release),
        available_p_func: Some(is_available),
    };
    // SAFETY: the entry is static, and a wrong class raises inside the protection.
    protect(|| unsafe { rb_sys::rb_memory_view_register(class.as_raw(), &ENTRY) }.into())?;
    Ok(())
}

struct Import(rb_memory_view_t);

impl Drop for Import {
    fn drop(&mut self) {
        // SAFETY: the view came from `rb_memory_view_get`.
        unsafe { rb_sys::rb_memory_view_release(&mut self.0) };
    }
}

/// Copies the items at `data` to `target` in row-major order.
///
/// # Safety
/// The shape and strides must describe readable memory.
unsafe fn gather(data: *const u8, shape: &[isize], strides: &[isize], target: &mut [u8]) {
    // SAFETY: the caller's promise covers each step along each axis.
    unsafe {
        if shape.is_empty() || (shape.len() == 1 && strides[0] * shape[0] == target.len() as isize) {
            return data.copy_to_nonoverlapping(target.as_mut_ptr(), target.len());
        }
        for (index, part) in (0..).zip(target.chunks_exact_mut(target.len() / shape[0] as usize)) {
            gather(data.offset(index * strides[0]), &shape[1..], &strides[1..], part);
        }
    }
}

/// An exporter's format, shape and bytes.
type Contents = (Option<String>, Vec<isize>, Value);

fn read_memory_view(_: &Vm, object: Value) -> Outcome<Option<Contents>> {
    let (mut view, mut is_exported) = (MaybeUninit::zeroed(), false);
    // SAFETY: the view is used only once it is filled in, and as its exporter describes it.
    unsafe {
        protect(|| {
            is_exported = rb_sys::rb_memory_view_get(object.as_raw(), view.as_mut_ptr(), WANTS_FORMAT_AND_STRIDES);
            rb_sys::Qnil.into()
        })?;
        if !is_exported {
            return Ok(None);
        }
        let Import(view) = &Import(view.assume_init());
        if !view.sub_offsets.is_null() {
            refuse!(Type, "a MemoryView with indirect rows is not supported");
        }
        let list = |values: *const _| std::slice::from_raw_parts(values as *const isize, view.ndim as usize).to_vec();
        let shape = if view.shape.is_null() {
            vec![(view.byte_size / view.item_size.max(1)) as isize]
        } else {
            list(view.shape)
        };
        let bytes = new_string((shape.iter().product::<isize>() * view.item_size as isize) as usize, |target| {
            match view.shape.is_null() || view.strides.is_null() {
                _ if target.is_empty() => {}
                true => gather(view.data.cast(), &[], &[], target),
                false => gather(view.data.cast(), &shape, &list(view.strides), target),
            }
            Ok(())
        })?;
        Ok(Some((
            (!view.format.is_null()).then(|| CStr::from_ptr(view.format).to_string_lossy().into_owned()),
            shape,
            bytes,
        )))
    }
}

pub fn init(_: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    expose!(native => export_memory_views(class), read_memory_view(object));
    Ok(())
}
