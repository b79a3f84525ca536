//! Matrix products by CLBlast, where it is installed.

use std::ffi::c_void;
use std::sync::Arc;

use once_cell::sync::Lazy;

use crate::memory::Memory;
use crate::memory::usage::Use;
use crate::queue::command::{Command, Order, enqueue};
use crate::runtime::handle::Raw;
use crate::runtime::library::Library;
use crate::runtime::{driver, job};
use crate::{Error, Result, refuse};

const ROW_MAJOR: i32 = 101;
const NOT_TRANSPOSED: i32 = 111;

static CLBLAST: Lazy<Option<Library>> = Lazy::new(|| Library::open("libclblast.so.1").ok());

type Object = *mut c_void;
type Gemm<T> = unsafe extern "C" fn(
    i32,
    i32,
    i32,
    usize,
    usize,
    usize,
    T,
    Object,
    usize,
    usize,
    Object,
    usize,
    usize,
    T,
    Object,
    usize,
    usize,
    *mut Object,
    *mut Object,
) -> i32;

pub fn is_installed() -> bool {
    CLBLAST.is_some()
}

/// `product = left × right`, all row-major: `rows × inner` by `inner × columns`.
pub fn multiply(
    order: &Order,
    matrices: [Arc<Memory>; 3],
    [rows, inner, columns]: [usize; 3],
    is_double: bool,
) -> Result<()> {
    let [left, right, product] = &matrices;
    for (matrix, height, width) in [(left, rows, inner), (right, inner, columns), (product, rows, columns)] {
        matrix.span(0, height.saturating_mul(width).saturating_mul(if is_double { 8 } else { 4 }))?;
        if matrix.is_svm() {
            refuse!(Argument, "CLBlast needs ordinary buffers, not shared virtual memory");
        }
    }
    let uses = [Use::reading(left), Use::reading(right), Use::writing(product)];
    order.prepare(&uses)?;
    let (queue, held) = (order.queue.clone(), matrices.clone());
    // CLBlast compiles its kernels inside the first call.
    job::run(order.host, move || {
        let (_turn, raws, sizes) = (driver::enter()?, held.each_ref().map(|matrix| matrix.raw), [rows, inner, columns]);
        if is_double {
            gemm::<f64>(c"CLBlastDgemm", queue.raw(), raws, sizes)
        } else {
            gemm::<f32>(c"CLBlastSgemm", queue.raw(), raws, sizes)
        }
    })?;
    order
        .submit(Command { uses: &uses, ..Command::default() }, |place| enqueue!(place, clEnqueueMarkerWithWaitList()))
        .map(drop)
}

fn gemm<T: From<u8>>(
    name: &std::ffi::CStr,
    mut queue: Raw,
    [left, right, product]: [Raw; 3],
    [rows, inner, columns]: [usize; 3],
) -> Result<()> {
    let _launching = crate::runtime::lull::launching();
    // SAFETY: the signature is clblast_c.h's, and the buffers are live and large enough.
    let code = unsafe {
        let Some(gemm) = CLBLAST.as_ref().and_then(|library| library.function::<Gemm<T>>(name)) else {
            refuse!(Unsupported, "CLBlast is not installed");
        };
        gemm(
            ROW_MAJOR,
            NOT_TRANSPOSED,
            NOT_TRANSPOSED,
            rows,
            columns,
            inner,
            1.into(),
            left.0,
            0,
            inner,
            right.0,
            0,
            columns,
            0.into(),
            product.0,
            0,
            columns,
            &mut queue.0,
            std::ptr::null_mut(),
        )
    };
    if code == 0 { Ok(()) } else { Err(Error::driver("CLBlastGemm", code)) }
}
