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
    /// Makes Ruby's own errors for misuse ours, so that they can be rewritten.
    pub fn adopted(self, ruby: &magnus::Ruby) -> Self {
        let Self::Ruby(error) = &self else { return self };
        let kinds = [
            (ruby.exception_arg_error(), Error::Argument as fn(_) -> _),
            (ruby.exception_type_error(), Error::Type),
            (ruby.exception_range_error(), Error::Range),
        ];
        match kinds.into_iter().find(|(class, _)| error.is_kind_of(*class)).zip(error.value()) {
            Some(((_, kind), exception)) => Self::Core(kind(exception.to_string())),
            None => self,
        }
    }

    pub fn about(self, subject: impl std::fmt::Display) -> Self {
        self.map(|error| error.about(subject))
    }

    /// Rewrites our own errors, and leaves Ruby's alone.
    pub fn map(self, rewrite: impl FnOnce(Error) -> Error) -> Self {
        match self {
            Self::Core(error) => Self::Core(rewrite(error)),
            ruby => ruby,
        }
    }
}
