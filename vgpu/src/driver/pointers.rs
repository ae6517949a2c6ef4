//! The pointers that a caller passes. That one is valid is part of the contract of the unsafe
//! function that receives it, and nothing else can make one.

use std::ffi::{CStr, c_char};

use super::status::{Error, Status};

/// Where the caller wants a result.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn set(self, value: T) -> Status {
        if self.0.is_null() {
            return Err(Error::InvalidValue);
        }
        // SAFETY: the caller vouches for it.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }
}

/// The caller's memory, whose length comes separately.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Host<T>(*mut T);

impl<T> Host<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// `len` must be the length that the caller gave or the API implies.
    pub fn slice(&self, len: usize) -> Status<&[T]> {
        match len {
            0 => Ok(&[]),
            _ if self.is_null() => Err(Error::InvalidValue),
            // SAFETY: the caller vouches for it.
            _ => Ok(unsafe { std::slice::from_raw_parts(self.0, len) }),
        }
    }

    /// As `slice`.
    pub fn slice_mut(&mut self, len: usize) -> Status<&mut [T]> {
        match len {
            0 => Ok(&mut []),
            _ if self.is_null() => Err(Error::InvalidValue),
            // SAFETY: the caller vouches for it.
            _ => Ok(unsafe { std::slice::from_raw_parts_mut(self.0, len) }),
        }
    }
}

/// The caller's C string.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text(*const c_char);

impl Text {
    pub fn bytes(&self) -> Status<&[u8]> {
        if self.0.is_null() {
            return Err(Error::InvalidValue);
        }
        // SAFETY: the caller vouches for it.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }
}
