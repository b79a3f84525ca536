//! `Native::PendingRead`: an asynchronous read, and then its String.

use std::sync::{Arc, OnceLock};

use magnus::value::Opaque;
use magnus::{DataTypeFunctions, Module, RModule, Ruby, TypedData, Value, gc};
use opencl_rb_core::commands::asynchronous::PendingRead;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::refuse;
use parking_lot::Mutex;

use crate::event::NativeEvent;
use crate::fault::Outcome;
use crate::queue::Route;
use crate::strings::new_string;
use crate::vm::Vm;

/// The bytes are let go only once the String is kept, so that no interrupt loses them.
#[derive(TypedData)]
#[magnus(class = "OpenCL::Native::PendingRead", free_immediately, mark)]
struct NativePendingRead {
    read: Mutex<Option<Arc<PendingRead>>>,
    string: OnceLock<Opaque<Value>>,
}

impl DataTypeFunctions for NativePendingRead {
    fn mark(&self, marker: &gc::Marker) {
        self.string.get().into_iter().for_each(|&string| marker.mark(string));
    }
}

fn start(
    vm: &Vm,
    memory: Arc<Memory>,
    route: Route,
    offset: usize,
    length: usize,
) -> Outcome<(NativeEvent, NativePendingRead)> {
    let read = memory.context.retrying(vm, || PendingRead::start(&route.order(vm), &memory, offset, length))?;
    Ok((read.event.clone().into(), NativePendingRead { read: Mutex::new(Some(read.into())), string: OnceLock::new() }))
}

impl NativePendingRead {
    fn value(&self, vm: &Vm) -> Outcome<Value> {
        let read = self.read.lock().clone();
        if let Some(read) = read {
            read.wait(vm)?;
            let string = new_string(read.length(), |bytes| Ok(read.copy_to(vm, bytes)?))?;
            self.string.get_or_init(|| string.into());
            self.read.lock().take();
        }
        self.string
            .get()
            .map_or_else(|| refuse!(Internal, "a read has no value"), |&string| Ok(vm.ruby.get_inner(string)))
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = native.define_class("PendingRead", ruby.class_object())?;
    expose!(class => start(memory, route, offset, length));
    expose!(class, NativePendingRead: value());
    Ok(())
}
