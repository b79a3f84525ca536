//! What the wrappers of releasable objects share.

use std::sync::Arc;

use opencl_rb_core::context::Context;
use opencl_rb_core::runtime::handle::Raw;
use opencl_rb_core::runtime::slot::Slot;

pub struct Held<T> {
    pub slot: Arc<Slot<T>>,
    pub address: usize,
}

impl<T: Send + Sync + 'static> Held<T> {
    /// It is released with `context`, if not before.
    pub fn new(noun: &'static str, raw: Raw, context: &Context, value: &Arc<T>) -> Self {
        let slot = Slot::new(noun, value.clone());
        context.members.add(Arc::downgrade(&slot) as _);
        Self { slot, address: raw.address() }
    }
}

impl<T> Clone for Held<T> {
    fn clone(&self) -> Self {
        Self { slot: self.slot.clone(), address: self.address }
    }
}

/// For a wrapper with a field `held`: lets methods take its `Arc` as an argument, and defines
/// `define(native, name)`, which makes the class with the methods that all such classes have.
macro_rules! releasable {
    ($wrapper:ty, $inner:ty) => {
        impl $crate::values::FromRuby for std::sync::Arc<$inner> {
            #[inline]
            fn from_ruby(value: magnus::Value) -> $crate::boundary::Outcome<Self> {
                <&$wrapper>::from_ruby(value)?.get()
            }
        }

        impl $wrapper {
            #[inline]
            pub fn get(&self) -> $crate::boundary::Outcome<std::sync::Arc<$inner>> {
                Ok(self.held.slot.get()?)
            }

            fn release(&self, _: &$crate::vm::Vm) -> $crate::boundary::Outcome<()> {
                opencl_rb_core::runtime::slot::Release::release(&*self.held.slot);
                Ok(())
            }

            fn is_released(&self, _: &$crate::vm::Vm) -> $crate::boundary::Outcome<bool> {
                Ok(self.held.slot.is_released())
            }

            fn address(&self, _: &$crate::vm::Vm) -> $crate::boundary::Outcome<usize> {
                Ok(self.held.address)
            }

            /// Unlike an address, it is not reused after a release.
            fn identity(&self, _: &$crate::vm::Vm) -> $crate::boundary::Outcome<usize> {
                Ok(std::sync::Arc::as_ptr(&self.held.slot) as usize)
            }

            fn ensure_live(&self, _: &$crate::vm::Vm) -> $crate::boundary::Outcome<()> {
                self.get().map(drop)
            }

            fn define(ruby: &magnus::Ruby, native: magnus::RModule, name: &str) -> Result<magnus::RClass, magnus::Error> {
                let class = magnus::Module::define_class(native, name, ruby.class_object())?;
                expose!(class, $wrapper: release(), is_released(), address(), identity(), ensure_live());
                Ok(class)
            }
        }
    };
}
