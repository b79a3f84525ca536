//! Runs kernels whose arguments need no check: the gem's own, and those that another process has checked.

use std::sync::Arc;

use opencl_rb_core::Result;
use opencl_rb_core::commands::order::Order;
use opencl_rb_core::commands::transfer;
use opencl_rb_core::driver::constants::CL_MEM_READ_WRITE;
use opencl_rb_core::driver::geometry::{Region, Window};
use opencl_rb_core::driver::host_memory::zeroed;
use opencl_rb_core::driver::kernel::NdRange;
use opencl_rb_core::driver::memory::Form;
use opencl_rb_core::kernel::function::{Description, Kernel};
use opencl_rb_core::kernel::launch::{Arguments, Launch};
use opencl_rb_core::kernel::signature::Argument;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::program::Program;
use opencl_rb_core::runtime::wait::{Host, await_turn, unlocked};

use crate::signature::Declaration;

/// All of a buffer or an image.
pub fn whole(memory: &Memory) -> Window {
    match memory.driver.form() {
        Form::Image(layout) => Window::Pixels(Region { origin: [0; 3], size: layout.extent }),
        _ => Window::Bytes { offset: 0, length: memory.size },
    }
}

pub fn contents(order: &Order, memory: &Arc<Memory>) -> Result<Vec<u8>> {
    let mut bytes = zeroed(transfer::length_of(memory, whole(memory))?)?;
    transfer::read(order, memory, whole(memory), &mut bytes).map(|()| bytes)
}

pub fn launch(order: &Order, program: &Arc<Program>, name: &str, arguments: Arguments, range: NdRange) -> Result<()> {
    let parameters = arguments.iter().map(|_| Declaration::default().parameter()).collect();
    let (name, drivers_name) = (name.into(), name.into());
    let description =
        Description { name, drivers_name, parameters, allows_uneven_groups: true, ..Description::default() };
    let kernel = unlocked(order.host, || Kernel::new(program, description))?;
    let event = Launch::new(kernel, order.queue, arguments, range, Vec::new())?.run(order, true)?;
    event.map_or(Ok(()), |event| event.wait(order.host, None))
}

/// Runs one work-item of a kernel that takes `count` zeroed `ulong`s, and gives them back. It uses the side queue, so
/// that it does not wait for the user's commands.
pub fn ask(host: &dyn Host, program: &Arc<Program>, name: &str, count: usize) -> Result<Vec<u64>> {
    await_turn(host, None)?;
    let Some(home) = program.context.home() else {
        opencl_rb_core::refuse!(Released, "the command queue has been released")
    };
    let (order, answers) =
        (Order::on(home.side()?, host), Memory::buffer(&program.context, 8 * count, CL_MEM_READ_WRITE)?);
    transfer::write_zeros(&order, &answers, whole(&answers))?;
    let range = NdRange { global: [1][..].into(), local: [1][..].into(), ..NdRange::default() };
    launch(&order, program, name, Arguments::from_iter([Argument::Memory(answers.clone())]), range)?;
    Ok(contents(&order, &answers)?.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
}
