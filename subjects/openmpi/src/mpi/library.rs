//! Calling libmpi, which is loaded at run time so that one build serves every version.

use std::ffi::{CStr, c_int, c_void};

use libloading::os::unix::{self, RTLD_GLOBAL, RTLD_NOW};

use crate::{LIBRARY, Result};

/// Open MPI's communicators, datatypes, operations, groups and requests are all pointers.
pub type Handle = *mut c_void;

/// Constants of Open MPI's mpi.h.
pub const IN_PLACE: *mut c_void = std::ptr::without_provenance_mut(1);
pub const ANY: c_int = -1;
pub const PROC_NULL: c_int = -2;
pub const ROOT: c_int = -4;
const MAX_ERROR_STRING: usize = 256;

pub struct Library(unix::Library);

/// Calls the MPI function `name` with these arguments, whose Rust types must be its C types, and
/// gives its error code.
macro_rules! invoke {
    ($library:expr, $name:expr, $($argument:expr),*) => {{
        let function: unsafe extern "C" fn($(invoke!(@type $argument)),*) -> std::ffi::c_int =
            std::mem::transmute($library.symbol($name)?);
        function($($argument),*)
    }};
    (@type $argument:expr) => { _ };
}

/// The same for a call that must succeed.
macro_rules! require {
    ($library:expr, $name:expr, $($argument:expr),*) => {{
        let code = $crate::mpi::library::invoke!($library, $name, $($argument),*);
        $library.check(code)?.map_err(|error| format!("{}: {error}", $name))?
    }};
}

pub(crate) use {invoke, require};

impl Library {
    pub fn open() -> Result<Self> {
        let path = std::env::var_os(LIBRARY).ok_or("no MPI library is named")?;
        // SAFETY: libmpi's initialisers ask nothing of the caller. Its plug-ins need its symbols.
        Ok(Self(unsafe {
            unix::Library::open(Some(&path), RTLD_NOW | RTLD_GLOBAL)
        }?))
    }

    /// A function, or the object that a predefined handle points to.
    pub fn symbol(&self, name: &str) -> Result<*mut c_void> {
        // SAFETY: any symbol has an address.
        Ok(unsafe { self.0.get::<*mut c_void>(name.as_bytes()) }?.into_raw())
    }

    /// The text of an error code, if it is one.
    pub fn check(&self, code: c_int) -> Result<std::result::Result<(), String>> {
        if code == 0 {
            return Ok(Ok(()));
        }
        let (mut text, mut len) = ([0u8; MAX_ERROR_STRING + 1], 0 as c_int);
        // SAFETY: the signature is the standard's, and the text has room.
        unsafe {
            invoke!(
                self,
                "MPI_Error_string",
                code,
                text.as_mut_ptr(),
                &raw mut len
            )
        };
        Ok(Err(CStr::from_bytes_until_nul(&text)?
            .to_string_lossy()
            .into()))
    }
}
