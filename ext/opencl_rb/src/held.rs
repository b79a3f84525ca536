//! What the classes that can be released share.

pub use opencl_rb_core::held::Held;

/// The value, without a lock or a reference of its own.
///
/// # Safety
/// Nothing may release it while the borrow lasts.
#[inline(always)]
pub unsafe fn borrow<T: Send + Sync + 'static>(held: &Held<T>) -> Option<&T> {
    // SAFETY: only a release writes to it.
    unsafe { &*held.place() }.as_deref()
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
