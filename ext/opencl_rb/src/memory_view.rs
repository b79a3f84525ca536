//! Lending mapped memory through Ruby's MemoryView protocol.

use std::ffi::{CStr, c_int};
use std::sync::Arc;

use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::{RModule, Ruby, Value};
use opencl_rb_core::commands::mapping::Mapping;
use opencl_rb_core::element::{Element, Scalar};
use rb_sys::{VALUE, rb_memory_view_entry_t, rb_memory_view_t};

use crate::fault::Outcome;
use crate::mapping::NativeMapping;
use crate::vm::Vm;
use crate::wrapped::Wrapped;

const WANTS_WRITABLE: c_int = 1;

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

pub fn init(_: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    expose!(native => export_memory_views(class));
    Ok(())
}
