//! The driver API's error codes.

use std::ffi::{CStr, c_char};

use super::pointers::Out;

pub type Status<T = ()> = Result<T, Error>;

/// Most wrong arguments have the one code.
pub fn valid(condition: bool) -> Status {
    condition.then_some(()).ok_or(Error::InvalidValue)
}

macro_rules! errors {
    ($($variant:ident = $code:literal $name:literal $text:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Error { $($variant = $code,)* }

        fn words(code: u32) -> Status<(&'static CStr, &'static CStr)> {
            match code {
                0 => Ok((c"CUDA_SUCCESS", c"no error")),
                $($code => Ok(($name, $text)),)*
                _ => Err(Error::InvalidValue),
            }
        }
    };
}

errors! {
    InvalidValue = 1 c"CUDA_ERROR_INVALID_VALUE" c"invalid argument",
    OutOfMemory = 2 c"CUDA_ERROR_OUT_OF_MEMORY" c"out of memory",
    NotInitialized = 3 c"CUDA_ERROR_NOT_INITIALIZED" c"cuInit has not been called",
    InvalidDevice = 101 c"CUDA_ERROR_INVALID_DEVICE" c"invalid device ordinal",
    InvalidContext = 201 c"CUDA_ERROR_INVALID_CONTEXT" c"invalid device context",
    NoBinaryForGpu = 209 c"CUDA_ERROR_NO_BINARY_FOR_GPU" c"the module has no PTX",
    UnsupportedLimit = 215 c"CUDA_ERROR_UNSUPPORTED_LIMIT" c"the device has no such limit",
    InvalidPtx = 218 c"CUDA_ERROR_INVALID_PTX" c"the PTX is malformed",
    FileNotFound = 301 c"CUDA_ERROR_FILE_NOT_FOUND" c"file not found",
    InvalidHandle = 400 c"CUDA_ERROR_INVALID_HANDLE" c"invalid resource handle",
    NotFound = 500 c"CUDA_ERROR_NOT_FOUND" c"named symbol not found",
    NotReady = 600 c"CUDA_ERROR_NOT_READY" c"the work has not finished",
    IllegalAddress = 700 c"CUDA_ERROR_ILLEGAL_ADDRESS" c"a kernel accessed an illegal address",
    LaunchTimeout = 702 c"CUDA_ERROR_LAUNCH_TIMEOUT" c"a kernel did not finish",
    Assert = 710 c"CUDA_ERROR_ASSERT" c"a kernel failed an assertion",
    AlreadyRegistered = 712 c"CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED" c"the memory is registered already",
    NotRegistered = 713 c"CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED" c"the memory is not registered",
    MisalignedAddress = 716 c"CUDA_ERROR_MISALIGNED_ADDRESS" c"misaligned address",
    LaunchFailed = 719 c"CUDA_ERROR_LAUNCH_FAILED" c"a kernel failed",
    CooperativeLaunchTooLarge = 720 c"CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE" c"the blocks cannot all run at once",
    NotPermitted = 800 c"CUDA_ERROR_NOT_PERMITTED" c"operation not permitted",
    NotSupported = 801 c"CUDA_ERROR_NOT_SUPPORTED" c"operation not supported",
}

api! { at_once:
    fn cuGetErrorName(code: u32, name: Out<*const c_char>) |_| name.set(words(code)?.0.as_ptr());
    fn cuGetErrorString(code: u32, text: Out<*const c_char>) |_| text.set(words(code)?.1.as_ptr());
}
