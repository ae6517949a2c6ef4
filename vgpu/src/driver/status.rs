//! The driver API's error codes.

use std::ffi::{CStr, c_char};

use super::pointers::Out;

pub type Status<T = ()> = Result<T, Error>;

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
    InvalidDevice = 101 c"CUDA_ERROR_INVALID_DEVICE" c"invalid device ordinal",
    NoBinaryForGpu = 209 c"CUDA_ERROR_NO_BINARY_FOR_GPU" c"the module has no PTX",
    InvalidPtx = 218 c"CUDA_ERROR_INVALID_PTX" c"the PTX is malformed",
    FileNotFound = 301 c"CUDA_ERROR_FILE_NOT_FOUND" c"file not found",
    InvalidHandle = 400 c"CUDA_ERROR_INVALID_HANDLE" c"invalid resource handle",
    NotFound = 500 c"CUDA_ERROR_NOT_FOUND" c"named symbol not found",
    IllegalAddress = 700 c"CUDA_ERROR_ILLEGAL_ADDRESS" c"a kernel accessed an illegal address",
    LaunchTimeout = 702 c"CUDA_ERROR_LAUNCH_TIMEOUT" c"a kernel did not finish",
    Assert = 710 c"CUDA_ERROR_ASSERT" c"a kernel failed an assertion",
    MisalignedAddress = 716 c"CUDA_ERROR_MISALIGNED_ADDRESS" c"misaligned address",
    LaunchFailed = 719 c"CUDA_ERROR_LAUNCH_FAILED" c"a kernel failed",
    NotSupported = 801 c"CUDA_ERROR_NOT_SUPPORTED" c"operation not supported",
}

api! {
    fn cuGetErrorName(code: u32, name: Out<*const c_char>) |_| name.set(words(code)?.0.as_ptr());
    fn cuGetErrorString(code: u32, text: Out<*const c_char>) |_| text.set(words(code)?.1.as_ptr());
}
