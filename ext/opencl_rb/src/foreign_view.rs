//! Reading another library's MemoryView.

use std::ffi::{CStr, c_int, c_long};
use std::mem::MaybeUninit;

use magnus::rb_sys::{AsRawValue, protect};
use magnus::{RString, Value};
use opencl_rb_core::element::Scalar;
use opencl_rb_core::refuse;
use rb_sys::rb_memory_view_t;

use crate::fault::Outcome;
use crate::strings::new_string;
use crate::values::FromRuby;

const WANTS_FORMAT_AND_STRIDES: c_int = 0b1110;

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

/// As `pack` spells it.
fn scalar_of(format: &str) -> Outcome<Scalar> {
    let (long, unsigned_long) =
        if size_of::<c_long>() == 8 { (Scalar::Long, Scalar::Ulong) } else { (Scalar::Int, Scalar::Uint) };
    Ok(match &*format.replace('<', "").replace('_', "!") {
        "c" => Scalar::Char,
        "C" => Scalar::Uchar,
        "s" => Scalar::Short,
        "S" => Scalar::Ushort,
        "l" | "i" => Scalar::Int,
        "L" | "I" => Scalar::Uint,
        "q" => Scalar::Long,
        "Q" => Scalar::Ulong,
        "l!" => long,
        "L!" => unsigned_long,
        "f" | "e" => Scalar::Float,
        "d" | "E" => Scalar::Double,
        _ => refuse!(Type, "a MemoryView of format {format:?} has no OpenCL type"),
    })
}

/// An exporter's type, its shape and a copy of its bytes.
pub fn read(object: Value) -> Outcome<Option<(Scalar, Vec<isize>, RString)>> {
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
        let scalar = if view.format.is_null() {
            Scalar::Uchar
        } else {
            scalar_of(&CStr::from_ptr(view.format).to_string_lossy())?
        };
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
        Ok(Some((scalar, shape, RString::from_ruby(bytes)?)))
    }
}
