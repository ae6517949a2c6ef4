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

    /// For a result that the caller may decline with a null pointer.
    pub fn offer(self, value: T) {
        self.set(value).ok();
    }

    /// For a result whose type depends on another argument.
    pub fn cast<U>(self) -> Out<U> {
        Out(self.0.cast())
    }
}

impl Out<u8> {
    /// Writes as much of `text` as fits in `capacity` bytes, with a zero after it.
    pub fn set_text(self, text: &str, capacity: usize) -> Status {
        let kept = text
            .len()
            .min(capacity.checked_sub(1).ok_or(Error::InvalidValue)?);
        Host(self.0)
            .slice_mut(kept + 1)?
            .copy_from_slice(&[&text.as_bytes()[..kept], &[0]].concat());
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

    pub fn address(&self) -> u64 {
        self.0.expose_provenance() as u64
    }

    /// For memory whose type depends on another argument.
    pub fn cast<U>(&self) -> Host<U> {
        Host(self.0.cast())
    }

    pub fn out(&self) -> Out<T> {
        Out(self.0)
    }

    /// The same memory, from `count` elements on.
    pub fn skip(&self, count: u64) -> Self {
        Self(self.0.wrapping_add(count as usize))
    }

    pub fn get(&self) -> Status<T>
    where
        T: Copy,
    {
        if self.is_null() {
            return Err(Error::InvalidValue);
        }
        // SAFETY: the caller vouches for it.
        Ok(unsafe { self.0.read_unaligned() })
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
    /// For bytes that turn out to be binary.
    pub fn binary(&self) -> Host<u8> {
        Host(self.0.cast_mut().cast())
    }

    pub fn bytes(&self) -> Status<&[u8]> {
        if self.0.is_null() {
            return Err(Error::InvalidValue);
        }
        // SAFETY: the caller vouches for it.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }
}
