//! Commands on buffers that stay on the device.

use std::sync::Arc;

use opencl_sys::{CL_MEM_READ_WRITE, CL_MIGRATE_MEM_OBJECT_HOST};

use crate::geometry::{Rect, Region};
use crate::memory::Memory;
use crate::queue::{Enqueued, Place, enqueue};
use crate::{Result, refuse};

/// The most that one step of a long fill covers.
const PIECE: usize = 128 << 20;

/// Refuses a fill that OpenCL cannot make, and gives its simplest pattern.
pub fn check_pattern(pattern: &[u8], offset: usize, length: usize) -> Result<&[u8]> {
    let unit = pattern.len();
    if unit == 0 || !offset.is_multiple_of(unit) || !length.is_multiple_of(unit) {
        refuse!(Argument, "a fill must cover whole elements of {unit} bytes");
    }
    // One repeated byte becomes a `memset` in most drivers.
    if pattern.iter().all(|&byte| byte == pattern[0]) {
        return Ok(&pattern[..1]);
    }
    if !unit.is_power_of_two() || unit > 128 {
        refuse!(Argument, "OpenCL cannot fill with a pattern of {unit} bytes");
    }
    Ok(pattern)
}

pub fn fill(place: Place, memory: &Arc<Memory>, pattern: &[u8], offset: usize, length: usize) -> Enqueued {
    let context = &place.queue.context;
    context.admit(&memory.context, "memory")?;
    let (bytes, pattern) = (memory.span(offset, length)?, check_pattern(pattern, offset, length)?);
    let (unit, start) = (pattern.len(), pattern.as_ptr().cast());
    let piece = |index: usize| (offset + index * PIECE, PIECE.min(length - index * PIECE));
    if length == 0 {
        place.marker()
    } else if memory.is_svm() {
        place.in_steps(length.div_ceil(PIECE), |place, index| {
            let (offset, length) = piece(index);
            // SAFETY: the bytes lie within the memory, which is kept. The driver copies the pattern.
            place.keeping(Some(memory.clone()), |place| unsafe {
                enqueue!(place, clEnqueueSVMMemFill(memory.svm_pointer(offset), start, unit, length))
            })
        })
    } else if context.quirks.fills_count_in_32_bits && memory.whole().1 + bytes.end > i32::MAX as usize {
        let sample = Memory::buffer(context, length.min(PIECE), CL_MEM_READ_WRITE)?;
        place.in_steps(1 + length.div_ceil(PIECE), |place, step| match step.checked_sub(1).map(piece) {
            None => fill(place, &sample, pattern, 0, sample.size()),
            Some((offset, length)) => copy(place, (&sample, 0), (memory, offset), length),
        })
    } else {
        // SAFETY: the bytes lie within the buffer. The driver copies the pattern.
        unsafe { enqueue!(place, clEnqueueFillBuffer(memory.raw.ptr(), start, unit, offset, length)) }
    }
}

/// A driver would take shared memory for the host's, and miss what the device holds of it.
pub fn check_alike(source: &Memory, target: &Memory) -> Result<()> {
    if source.is_svm() != target.is_svm() {
        refuse!(
            Argument,
            "a copy between shared virtual memory and a buffer goes through the host, and cannot be recorded"
        );
    }
    Ok(())
}

/// Memory, and an offset in it.
pub type At<'a> = (&'a Arc<Memory>, usize);

pub fn copy(place: Place, (source, from): At, (target, to): At, length: usize) -> Enqueued {
    for (memory, offset) in [(source, from), (target, to)] {
        place.queue.context.admit(&memory.context, "memory")?;
        memory.span(offset, length)?;
    }
    check_alike(source, target)?;
    // SAFETY: the bytes lie within both, and shared memory is kept.
    unsafe {
        match source.is_svm() {
            _ if length == 0 => place.marker(),
            true => place.keeping(Some([source.clone(), target.clone()]), |place| {
                enqueue!(place, clEnqueueSVMMemcpy(0, target.svm_pointer(to), source.svm_pointer(from), length))
            }),
            false => enqueue!(place, clEnqueueCopyBuffer(source.raw.ptr(), target.raw.ptr(), from, to, length)),
        }
    }
}

/// The two boxes must have one size.
pub fn copy_rect(place: Place, (source, from): (&Memory, Rect), (target, to): (&Memory, Rect)) -> Enqueued {
    let (context, size) = (&place.queue.context, from.region.size);
    for (memory, rect) in [(source, from), (target, Rect { region: Region { size, ..to.region }, ..to })] {
        memory.check_ordinary(context, "a rectangular transfer")?;
        rect.span(memory.size())?;
    }
    let locate = |memory: &Memory, rect: Rect, row: usize| {
        let (raw, start) = if context.quirks.sub_buffer_rectangles_crash { memory.whole() } else { (memory.raw, 0) };
        let [x, y, z] = rect.region.origin;
        (raw, [x + start, y + row, z])
    };
    let is_split = context.quirks.miscopies_square_boxes && size[1] > 1 && size[1] == from.row_pitch;
    let row_runs = if is_split { vec![(0, 1), (1, size[1] - 1)] } else { vec![(0, size[1])] };
    place.in_steps(row_runs.len(), |place, index| {
        let (row, rows) = row_runs[index];
        let ((source, source_origin), (target, target_origin)) = (locate(source, from, row), locate(target, to, row));
        let region = [size[0], rows, size[2]];
        // SAFETY: each box lies within its buffer, and each array has three sides.
        unsafe {
            enqueue!(
                place,
                clEnqueueCopyBufferRect(
                    source.ptr(),
                    target.ptr(),
                    source_origin.as_ptr(),
                    target_origin.as_ptr(),
                    region.as_ptr(),
                    from.row_pitch,
                    from.slice_pitch,
                    to.row_pitch,
                    to.slice_pitch
                )
            )
        }
    })
}

/// It is only a hint, since any command moves what it needs. Where it is unsafe, a marker stands in.
pub fn migrate(place: Place, memory: &Arc<Memory>, to_host: bool) -> Enqueued {
    place.queue.context.admit(&memory.context, "memory")?;
    let (device, flags) = (place.queue.device(), if to_host { CL_MIGRATE_MEM_OBJECT_HOST } else { 0 });
    // SAFETY: each list has the one live object, and shared memory is kept.
    unsafe {
        match memory.is_svm() {
            _ if device.quirks.migrations_crash || memory.size() == 0 => place.marker(),
            true if device.version < (2, 1) => place.marker(),
            true => place.keeping(Some(memory.clone()), |place| {
                enqueue!(place, clEnqueueSVMMigrateMem(1, &mut memory.raw.ptr().cast_const(), &memory.size(), flags))
            }),
            false => enqueue!(place, clEnqueueMigrateMemObjects(1, &memory.raw.ptr(), flags)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::check_pattern;

    #[test]
    fn a_pattern_covers_whole_elements_and_has_a_size_that_opencl_takes() {
        assert_eq!(check_pattern(&[7; 12], 12, 24), Ok(&[7][..]));
        assert_eq!(check_pattern(&[1, 2], 2, 4), Ok(&[1, 2][..]));
        assert!(check_pattern(&[1, 2], 1, 4).is_err() && check_pattern(&[1, 2, 3], 0, 3).is_err());
    }
}
