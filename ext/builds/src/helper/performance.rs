//! The helper's side of an isolated launch. The parent has checked the arguments.

use std::sync::Arc;

use opencl_rb_core::commands::order::Order;
use opencl_rb_core::commands::transfer;
use opencl_rb_core::context::Context;
use opencl_rb_core::driver::constants::{CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_READ_WRITE};
use opencl_rb_core::driver::geometry::Layout;
use opencl_rb_core::driver::kernel::NdRange;
use opencl_rb_core::driver::sampler::Sampler;
use opencl_rb_core::kernel::launch::Arguments;
use opencl_rb_core::kernel::signature::Argument;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::program::Program;
use opencl_rb_core::{Error, Result};

use super::messages::{Carried, Copied, Reply};
use super::own_kernels::{contents, launch, whole};

pub fn perform(order: &Order, program: &Arc<Program>, copied: Copied) -> Result<Reply> {
    let (context, [global, local, offset]) = (&program.context, copied.range.map(Into::into));
    let blocks = copied.blocks.into_iter().map(|bytes| buffer(order, context, &bytes)).collect::<Result<Vec<_>>>()?;
    let arguments = copied.arguments.iter().map(|(carried, _)| argument(order, context, carried, &blocks));
    let arguments = arguments.collect::<Result<Arguments>>()?;
    let result = |(argument, (_, is_written)): (&Argument, &(Carried, bool))| match argument {
        Argument::Memory(memory) if *is_written => contents(order, memory).map(|bytes| Some(bytes.into())),
        _ => Ok(None),
    };
    let launched = launch(order, program, &copied.kernel, arguments.clone(), NdRange { global, local, offset });
    match launched.and_then(|()| arguments.iter().zip(&copied.arguments).map(result).collect()) {
        Err(Error::Driver { function, code, .. }) => Ok(Reply::Faulted(format!("{function} gave {code}"))),
        results => results.map(Reply::Launched),
    }
}

fn filled(order: &Order, memory: Arc<Memory>, bytes: &[u8]) -> Result<Arc<Memory>> {
    transfer::write(order, &memory, whole(&memory), bytes).map(|()| memory)
}

fn buffer(order: &Order, context: &Arc<Context>, bytes: &[u8]) -> Result<Arc<Memory>> {
    filled(order, Memory::buffer(context, bytes.len(), CL_MEM_READ_WRITE)?, bytes)
}

fn argument(order: &Order, context: &Arc<Context>, carried: &Carried, blocks: &[Arc<Memory>]) -> Result<Argument> {
    Ok(match *carried {
        Carried::Buffer { block, size, .. } if size == blocks[block].size => Argument::Memory(blocks[block].clone()),
        Carried::Buffer { block, offset, size } => {
            Argument::Memory(blocks[block].sub_buffer(order.host, offset, size)?)
        }
        Carried::Image { codes: [kind, channel_order, channel_type], pixel_size, extent, ref pixels } => {
            let layout = Layout { kind, order: channel_order, channel_type, pixel_size, extent };
            let backing = (kind == CL_MEM_OBJECT_IMAGE1D_BUFFER).then(|| buffer(order, context, pixels)).transpose()?;
            let image = Memory::image(context, layout, CL_MEM_READ_WRITE, backing.as_ref())?;
            Argument::Memory(if backing.is_some() { image } else { filled(order, image, pixels)? })
        }
        Carried::Sampler { is_normalized, addressing, filter } => {
            Argument::Sampler(Sampler::new(&context.driver, is_normalized, addressing, filter)?)
        }
        Carried::Null => Argument::Null,
        Carried::DeviceQueue => Argument::DeviceQueue,
        Carried::Value(ref bytes) => Argument::Value(bytes[..].into()),
        Carried::Local(size) => Argument::Local(size),
    })
}
