//! What a method can fail with.

use opencl_rb_core::Error;

pub type Outcome<T> = Result<T, Fault>;

pub enum Fault {
    Core(Error),
    Ruby(magnus::Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Core(error)
    }
}

impl From<magnus::Error> for Fault {
    fn from(error: magnus::Error) -> Self {
        Self::Ruby(error)
    }
}

impl Fault {
    /// Rewrites our own errors, and leaves Ruby's alone.
    pub fn map(self, rewrite: impl FnOnce(Error) -> Error) -> Self {
        match self {
            Self::Core(error) => Self::Core(rewrite(error)),
            ruby => ruby,
        }
    }
}
