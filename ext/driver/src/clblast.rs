//! Matrix products by CLBlast, where it is installed.

use std::ffi::c_void;
use std::ptr::null_mut;

use libloading::Library;
use once_cell::sync::OnceCell;

use crate::api::{Raw, check, open_library};
use crate::event::Event;
use crate::handle::{Kind, release_timing};
use crate::memory::Memory;
use crate::queue::Queue;
use crate::release::custodian::{self, Timing};
use crate::system::{fork, libraries};
use crate::turns::Turn;
use crate::{Result, program, refuse};

const ROW_MAJOR: i32 = 101;
const AS_IT_IS: i32 = 111;
const LARGEST_TILE: usize = 128;

type Object = *mut c_void;
#[rustfmt::skip]
type Gemm<T> = unsafe extern "C" fn(
    i32, i32, i32, usize, usize, usize,
    T, Object, usize, usize, Object, usize, usize,
    T, Object, usize, usize,
    *mut Object, *mut Object,
) -> i32;

/// A failure is not remembered, as it may pass.
fn library() -> Result<&'static Library> {
    static LIBRARY: OnceCell<&Library> = OnceCell::new();
    LIBRARY
        .get_or_try_init(|| open_library(libraries::CLBLAST))
        .copied()
        .or_else(|_| refuse!(Unsupported, "CLBlast is not installed"))
}

pub fn is_installed() -> bool {
    library().is_ok()
}

/// CLBlast's cache of programs would keep every context alive, so it is emptied when one goes.
struct CacheCleanup(Timing);

impl Drop for CacheCleanup {
    fn drop(&mut self) {
        custodian::release(self.0, || {
            let (Ok(library), _turn) = (library(), Turn::take()) else { return };
            // SAFETY: the signature is clblast_c.h's. A product under way holds its own programs.
            let _ = unsafe { library.get::<unsafe extern "C" fn() -> i32>(b"CLBlastClearCache").map(|clear| clear()) };
        });
    }
}

/// CLBlast indexes with `int`, in matrices whose sides it may round up to whole tiles.
pub fn require_small_enough(sizes: [usize; 3]) -> Result<()> {
    let [rows, inner, columns] = sizes.map(|side| side.checked_next_multiple_of(LARGEST_TILE).unwrap_or(side));
    if [(rows, inner), (inner, columns), (rows, columns)].iter().any(|it| it.0.saturating_mul(it.1) > i32::MAX as usize)
    {
        let [rows, inner, columns] = sizes;
        refuse!(
            Range,
            "CLBlast's 32-bit indices cannot reach all of {rows} x {inner} by {inner} x {columns}; use NDArray#matmul without engine:"
        );
    }
    Ok(())
}

/// `product = left × right`, all row-major: `rows × inner` by `inner × columns`. The first call compiles.
pub fn multiply(queue: &Queue, matrices: [&Memory; 3], sizes: [usize; 3], is_double: bool) -> Result<()> {
    fork::refuse_if_forked()?;
    require_small_enough(sizes)?;
    let ([rows, inner, columns], context) = (sizes, &queue.context);
    for (matrix, (height, width)) in matrices.into_iter().zip([(rows, inner), (inner, columns), (rows, columns)]) {
        matrix.check_ordinary(context, "CLBlast")?;
        matrix.span(0, height.saturating_mul(width).saturating_mul(if is_double { 8 } else { 4 }))?;
    }
    program::require_room_to_compile()?;
    context.library_cleanup.get_or_init(|| Box::new(CacheCleanup(release_timing(Kind::Program, &context.quirks))));
    // SAFETY: each name goes with its type, and the matrices are the queue's context's and large enough.
    unsafe {
        match is_double {
            true => gemm::<f64>(b"CLBlastDgemm", queue, matrices, sizes),
            false => gemm::<f32>(b"CLBlastSgemm", queue, matrices, sizes),
        }
    }
}

/// # Safety
/// The function must be the one for `T`, and the matrices must hold their sizes.
unsafe fn gemm<T: From<u8>>(name: &[u8], queue: &Queue, matrices: [&Memory; 3], [m, k, n]: [usize; 3]) -> Result<()> {
    let (context, mut event) = (&queue.context, null_mut());
    let _guards = (context.building(), context.launching(), Turn::take());
    let ([a, b, c], mut queue) = (matrices.map(|matrix| matrix.raw.ptr()), queue.handle.ptr());
    // SAFETY: the signature is clblast_c.h's; the rest is the caller's promise.
    unsafe {
        let Ok(gemm) = library()?.get::<Gemm<T>>(name) else {
            refuse!(Unsupported, "this CLBlast has no matrix product")
        };
        let (one, zero) = (1.into(), 0.into());
        let wanted = if context.quirks.builds_race_releases { &raw mut event } else { null_mut() };
        let status =
            gemm(ROW_MAJOR, AS_IT_IS, AS_IT_IS, m, n, k, one, a, 0, k, b, 0, n, zero, c, 0, n, &mut queue, wanted);
        if !event.is_null() {
            // If the cache is emptied meanwhile, this event is what holds the program last.
            let handle = context.own(Kind::Event, Raw::new(event)).released(Timing::BetweenBuilds);
            custodian::keep_until(Event::new(handle, context, None), ());
        }
        check("CLBlastGemm", status)
    }
}
