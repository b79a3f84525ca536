//! The user's reference to an object, which `release` empties. Calls in flight hold their own.

use std::sync::{Arc, Weak};

use opencl_rb_core::context_state::ContextState;
use opencl_rb_core::driver::system::fork;
use opencl_rb_core::runtime::members::Member;
use opencl_rb_core::{Result, refuse};
use parking_lot::Mutex;

struct Slot<T> {
    noun: &'static str,
    value: Mutex<Option<Arc<T>>>,
}

impl<T: Send + Sync> Member for Slot<T> {
    fn release(&self) {
        let value = self.value.lock().take();
        drop(value);
    }

    fn live_noun(&self) -> Option<&'static str> {
        self.value.lock().is_some().then_some(self.noun)
    }
}

/// A clone is the same reference: releasing either releases both.
pub struct Held<T> {
    slot: Arc<Slot<T>>,
    context: Weak<ContextState>,
    pub address: usize,
}

impl<T: Send + Sync + 'static> Held<T> {
    /// It is released with `context`, if not before.
    pub fn new(noun: &'static str, address: usize, context: &Arc<ContextState>, value: Arc<T>) -> Self {
        let slot = Arc::new(Slot { noun, value: Mutex::new(Some(value)) });
        context.members.add(Arc::downgrade(&slot) as _);
        Self { slot, context: Arc::downgrade(context), address }
    }

    /// A reference of its own to the same object.
    pub fn share(&self) -> Self {
        match (self.get(), self.context.upgrade()) {
            (Ok(value), Some(context)) => Self::new(self.slot.noun, self.address, &context, value),
            _ => self.clone(),
        }
    }

    #[inline]
    pub fn get(&self) -> Result<Arc<T>> {
        fork::refuse_if_forked()?;
        match &*self.slot.value.lock() {
            Some(value) => Ok(value.clone()),
            None => refuse!(Released, "this {} has been released", self.slot.noun),
        }
    }

    /// The value, without a lock or a reference of its own.
    ///
    /// # Safety
    /// Nothing may release it while the borrow lasts.
    #[inline(always)]
    pub unsafe fn borrow(&self) -> Option<&T> {
        // SAFETY: only a release writes to it.
        unsafe { &*self.slot.value.data_ptr() }.as_deref()
    }

    pub fn release(&self) {
        self.slot.release();
    }

    pub fn is_released(&self) -> bool {
        self.slot.live_noun().is_none()
    }

    /// Unlike an address, it is not reused after a release.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.slot).addr()
    }
}

impl<T> Clone for Held<T> {
    fn clone(&self) -> Self {
        Self { slot: self.slot.clone(), context: self.context.clone(), address: self.address }
    }
}

/// For a wrapper with a field `held`: lets methods take its `Arc` as an argument, and defines
/// `define(native, name)`, which makes the class with the methods that all such classes have.
/// With `plain`, that is its only field, and it also gets `share` and `release`.
macro_rules! releasable {
    (plain $wrapper:ty, $inner:ty) => {
        releasable!($wrapper, $inner);

        impl $wrapper {
            fn share(&self, _: &$crate::vm::Vm) -> $crate::fault::Outcome<Self> {
                Ok(Self { held: self.held.share() })
            }

            fn release(&self, _: &$crate::vm::Vm) -> $crate::fault::Outcome<()> {
                self.held.release();
                Ok(())
            }
        }
    };
    ($wrapper:ty, $inner:ty) => {
        impl $crate::values::FromRuby for std::sync::Arc<$inner> {
            #[inline]
            fn from_ruby(value: magnus::Value) -> $crate::fault::Outcome<Self> {
                $crate::wrapped::Wrapped::<$wrapper>::from_ruby(value)?.get()
            }
        }

        impl $wrapper {
            #[inline]
            pub fn get(&self) -> $crate::fault::Outcome<std::sync::Arc<$inner>> {
                Ok(self.held.get()?)
            }

            fn is_released(&self, _: &$crate::vm::Vm) -> $crate::fault::Outcome<bool> {
                Ok(self.held.is_released())
            }

            fn address(&self, _: &$crate::vm::Vm) -> $crate::fault::Outcome<usize> {
                Ok(self.held.address)
            }

            fn identity(&self, _: &$crate::vm::Vm) -> $crate::fault::Outcome<usize> {
                Ok(self.held.identity())
            }

            fn ensure_live(&self, _: &$crate::vm::Vm) -> $crate::fault::Outcome<()> {
                self.get().map(drop)
            }

            fn define(ruby: &magnus::Ruby, native: magnus::RModule, name: &str) -> std::result::Result<magnus::RClass, magnus::Error> {
                let class = magnus::Module::define_class(native, name, ruby.class_object())?;
                expose!(class, $wrapper: share(), release(), is_released(), address(), identity(), ensure_live());
                Ok(class)
            }
        }
    };
}
