//! `cuGetProcAddress`, by which bindings find a function in the form of their CUDA version.

use std::ffi::{CString, c_char, c_int, c_void};

use super::device::DRIVER_VERSION;
use super::pointers::{Host, Out, Text};
use super::status::{Error, Status, valid};

/// Names the private functions without which the CUDA runtime cannot start.
const RUNTIME_TABLE: u128 = 0x6bd5fb6c_5bf4e74a_8987d939_12fd9df9;

const RTLD_LAZY: c_int = 1;
const RTLD_NOLOAD: c_int = 4;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
}

/// The forms that take other arguments than an earlier one that is served, and when they came.
const INTRODUCED: [(&str, i32); 6] = [
    ("cuCtxCreate_v3", 11040),
    ("cuCtxCreate_v4", 12050),
    ("cuCtxGetDevice_v2", 13000),
    ("cuCtxSynchronize_v2", 13000),
    ("cuGetProcAddress_v2", 12000),
    ("cuStreamGetCtx_v2", 12050),
];

fn exported(name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: both names are C strings, and the library is this one, so nothing is loaded.
    let address = unsafe {
        dlsym(
            dlopen(c"libcuda.so.1".as_ptr(), RTLD_LAZY | RTLD_NOLOAD),
            name.as_ptr(),
        )
    };
    (!address.is_null()).then_some(address.expose_provenance())
}

fn find(name: Text, version: i32) -> Status<Option<usize>> {
    valid(version <= DRIVER_VERSION)?;
    let name = String::from_utf8_lossy(name.bytes()?);
    let too_new = |form: &str| {
        INTRODUCED
            .iter()
            .any(|&(new, since)| new == form && version < since)
    };
    let forms = ["_v4", "_v3", "_v2", ""].map(|suffix| format!("{name}{suffix}"));
    // The lookup would go on to the C library's functions.
    Ok(forms
        .iter()
        .filter(|form| form.starts_with("cu") && !too_new(form))
        .find_map(|form| exported(form)))
}

api! { at_once:
    fn cuGetProcAddress(name: Text, function: Out<usize>, version: i32) |_| {
        function.set(0).and_then(|()| function.set(find(name, version)?.ok_or(Error::NotFound)?))
    };
    fn cuGetProcAddress_v2(name: Text, function: Out<usize>, version: i32, _flags: u64, missing: Out<u32>) |_| {
        let found = find(name, version)?;
        missing.offer(found.is_none().into());
        function.set(found.unwrap_or(0))
    };
    // NVRTC asks for other tables, and does as well without them.
    fn cuGetExportTable(_table: Out<usize>, id: Host<[u8; 16]>) |driver| match u128::from_be_bytes(id.get()?) {
        RUNTIME_TABLE => Err(driver.unsupported("the CUDA runtime (cudart): only the driver API is served".into())),
        _ => Err(Error::NotSupported),
    };
}
