//! Loads the driver library from memory.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::fs::File;
use std::io::Write;
use std::os::fd::{FromRawFd, IntoRawFd};

use super::LoadError;

pub static DRIVER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libcuda.so.1"));
/// Is named `libcuda.so`, and only depends on the driver.
static FORWARDER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libcuda.so"));

const RTLD_NOW: c_int = 2;
const RTLD_NOLOAD: c_int = 4;
const MFD_CLOEXEC: c_uint = 1;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    safe fn dlerror() -> *const c_char;
    fn memfd_create(name: *const c_char, flags: c_uint) -> c_int;
}

/// A library that stays loaded for ever.
pub struct Library(*mut c_void);

impl Library {
    /// The library that answers to both names of the CUDA driver.
    pub fn driver() -> Result<Self, LoadError> {
        let driver = match Self::open(c"libcuda.so.1", RTLD_NOLOAD) {
            Some(loaded) => loaded,
            None => Self::from_bytes(DRIVER)?,
        };
        Self::from_bytes(FORWARDER)?;
        Ok(driver)
    }

    fn open(name: &CStr, flags: c_int) -> Option<Self> {
        // SAFETY: this loads only the two libraries above, which run no code as they load.
        let handle = unsafe { dlopen(name.as_ptr(), RTLD_NOW | flags) };
        (!handle.is_null()).then_some(Self(handle))
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, LoadError> {
        // SAFETY: the name is a C string.
        let descriptor = unsafe { memfd_create(c"stridefuzz-driver".as_ptr(), MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(LoadError(format!(
                "memfd_create: {}",
                std::io::Error::last_os_error()
            )));
        }
        // SAFETY: nothing else has the new descriptor.
        let mut file = unsafe { File::from_raw_fd(descriptor) };
        file.write_all(bytes)
            .map_err(|error| LoadError(error.to_string()))?;
        // It stays open: the loader would take a later library at the same path for this one.
        let path =
            CString::new(format!("/proc/self/fd/{}", file.into_raw_fd())).expect("it has no zero");
        Self::open(&path, 0).ok_or_else(|| {
            // SAFETY: `dlerror` gives a C string after `dlopen` has failed.
            let why = unsafe { CStr::from_ptr(dlerror()) };
            LoadError(why.to_string_lossy().into())
        })
    }

    /// # Safety
    /// `F` must be the type of a pointer to the function.
    pub unsafe fn function<F>(&self, name: &CStr) -> Result<F, LoadError> {
        // SAFETY: the handle is open and the name is a C string.
        let address = unsafe { dlsym(self.0, name.as_ptr()) };
        if address.is_null() {
            return Err(LoadError(
                "another CUDA driver is loaded already, and a process gets one".into(),
            ));
        }
        // SAFETY: the caller vouches for the type.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }
}
