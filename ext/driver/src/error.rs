//! Everything that can go wrong, sorted by the exception that the host should raise.

use opencl3::error_codes as codes;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Argument(String),
    #[error("{0}")]
    Type(String),
    #[error("{0}")]
    Range(String),
    #[error("{0}")]
    Index(String),
    #[error("divided by 0")]
    ZeroDivision,
    #[error("{0}")]
    Released(String),
    #[error("{0}")]
    Unsupported(String),
    #[error("{0}")]
    Timeout(String),
    #[error("{0}")]
    Loader(String),
    /// Host memory, threads or file descriptors ran out. It may pass.
    #[error("{0}")]
    Shortage(String),
    #[error("{0}")]
    Internal(String),
    #[error(
        "OpenCL was in use before this process forked, and its drivers do not survive a fork; \
         fork before the first use of OpenCL, or spawn a new process"
    )]
    Forked,
    #[error("{message}")]
    Driver { code: i32, function: &'static str, message: String },
    /// The host has an exception of its own on the way.
    #[error("interrupted")]
    Interrupted,
}

/// Returns early with a formatted error of the given variant.
#[macro_export]
macro_rules! refuse {
    ($variant:ident, $($message:tt)*) => {
        return Err($crate::error::Error::$variant(format!($($message)*)).into())
    };
}

/// NVIDIA's answer to every call once a kernel has touched a bad address.
const NVIDIA_FAULT: i32 = -9999;

impl Error {
    pub fn driver(function: &'static str, code: i32) -> Self {
        let advice = match code {
            NVIDIA_FAULT | codes::CL_INVALID_COMMAND_QUEUE => {
                "; a kernel may have read or written out of bounds (`opencl_rb check` finds where)"
            }
            _ => "",
        };
        let message = format!("{function} failed with {} ({code}){advice}", status_name(code));
        Self::Driver { code, function, message }
    }

    pub fn allocation(message: String) -> Self {
        Self::Driver { code: codes::CL_MEM_OBJECT_ALLOCATION_FAILURE, function: "clCreateBuffer", message }
    }

    /// Puts the user's name for the thing at fault before the message.
    pub fn about(mut self, subject: impl std::fmt::Display) -> Self {
        match &mut self {
            Self::Argument(message)
            | Self::Type(message)
            | Self::Range(message)
            | Self::Index(message)
            | Self::Released(message)
            | Self::Unsupported(message)
            | Self::Driver { message, .. } => *message = format!("{subject} {message}"),
            _ => {}
        }
        self
    }
}

pub fn status_name(code: i32) -> &'static str {
    codes::error_text(code)
}

pub fn is_out_of_memory(code: i32) -> bool {
    matches!(code, codes::CL_MEM_OBJECT_ALLOCATION_FAILURE | codes::CL_OUT_OF_HOST_MEMORY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_error_names_the_call_and_the_status() {
        let error = Error::driver("clBuildProgram", -11).about("blur:");
        assert_eq!(error.to_string(), "blur: clBuildProgram failed with CL_BUILD_PROGRAM_FAILURE (-11)");
    }
}
