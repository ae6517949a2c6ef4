//! How data crosses between the driver library and the crate that loads it. The two have
//! allocators of their own, and perhaps different compilers, so it crosses as bytes.

#![allow(dead_code, reason = "one side only encodes and the other only decodes")]

use std::ffi::c_void;

use crate::report::{
    Edge, Entry, Fault, FaultKind, KernelEdges, KernelInfo, ModuleReach, Overflow, Parameter,
    Report, SourceLine,
};

/// Changes whenever the control functions or this encoding do.
pub const VERSION: u32 = 5;

/// Receives an encoded answer, which lasts only for the call.
pub type Sink = unsafe extern "C" fn(receiver: *mut c_void, bytes: *const u8, len: usize);

/// Fills a slice with the bytes from an offset on.
pub type Source = Box<dyn Fn(u64, &mut [u8]) + Send + Sync>;

/// A [`Source`] that is called and dropped by the side that made it.
#[repr(C)]
pub struct Callback {
    source: *mut c_void,
    fill: unsafe extern "C" fn(*mut c_void, u64, *mut u8, usize),
    release: unsafe extern "C" fn(*mut c_void),
}

// SAFETY: it only owns a `Source`, which is both.
unsafe impl Send for Callback {}
// SAFETY: as above.
unsafe impl Sync for Callback {}

impl Callback {
    pub fn new(source: Source) -> Self {
        unsafe extern "C" fn fill(source: *mut c_void, offset: u64, bytes: *mut u8, len: usize) {
            // SAFETY: `Callback::fill` passes the box made below, and a slice.
            unsafe {
                (*source.cast::<Source>())(offset, std::slice::from_raw_parts_mut(bytes, len))
            }
        }
        unsafe extern "C" fn release(source: *mut c_void) {
            // SAFETY: `drop` passes the box made below, once.
            drop(unsafe { Box::<Source>::from_raw(source.cast()) });
        }
        Self {
            source: Box::into_raw(Box::new(source)).cast(),
            fill,
            release,
        }
    }

    pub fn fill(&self, offset: u64, bytes: &mut [u8]) {
        // SAFETY: the function was made for this source.
        unsafe { (self.fill)(self.source, offset, bytes.as_mut_ptr(), bytes.len()) }
    }
}

impl Drop for Callback {
    fn drop(&mut self) {
        // SAFETY: the function was made for this source, which is not used again.
        unsafe { (self.release)(self.source) }
    }
}

pub trait Wire: Sized {
    fn encode(&self, to: &mut Vec<u8>);
    fn decode(from: &mut &[u8]) -> Option<Self>;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Wire for $integer {
            fn encode(&self, to: &mut Vec<u8>) {
                to.extend(self.to_le_bytes());
            }
            fn decode(from: &mut &[u8]) -> Option<Self> {
                Some(Self::from_le_bytes(from.split_off(..size_of::<Self>())?.try_into().ok()?))
            }
        }
    )*};
}
integers!(u8, u32, u64);

/// Encodes the fields of a struct, in the order given.
macro_rules! fields {
    ($($name:ident { $($field:ident),* })*) => {$(
        impl Wire for $name {
            fn encode(&self, to: &mut Vec<u8>) {
                $(self.$field.encode(to);)*
            }
            fn decode(from: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Wire::decode(from)?),* })
            }
        }
    )*};
}

fields! {
    Edge { number, lines, ptx_line, source, taken, reached }
    ModuleReach { handle, ptx, launched }
    KernelEdges { name, edges }
    Report { faults, unsupported, inconclusive, launches, downloaded_undefined, downloaded_quotient_by_zero,
        downloaded_unknown, blocks, blocks_run, skipped_loops }
    Fault { kind, kernel, ptx_line, source, block, thread, detail, overflow }
    Overflow { source, used_at, ptx_line, detail }
    SourceLine { file, line }
    KernelInfo { name, params, shared_bytes, unsupported }
    Parameter { name, ty, offset, bytes }
}

impl Wire for bool {
    fn encode(&self, to: &mut Vec<u8>) {
        to.push((*self).into());
    }
    fn decode(from: &mut &[u8]) -> Option<Self> {
        Some(u8::decode(from)? != 0)
    }
}

impl Wire for FaultKind {
    fn encode(&self, to: &mut Vec<u8>) {
        to.push(*self as u8);
    }
    fn decode(from: &mut &[u8]) -> Option<Self> {
        use FaultKind::*;
        let all = [
            OutOfBounds,
            Misaligned,
            Uninitialized,
            UseAfterFree,
            Race,
            BarrierDivergence,
            DivideByZero,
            Hang,
            LaunchLimit,
            Trap,
        ];
        let number = u8::decode(from)?;
        all.into_iter().find(|&kind| kind as u8 == number)
    }
}

impl Wire for Entry {
    fn encode(&self, to: &mut Vec<u8>) {
        match self {
            Self::Launch => to.push(0),
            Self::Fault(fault) => (1u8, fault.clone()).encode(to),
            Self::Unsupported(what) => (2u8, what.clone()).encode(to),
            Self::Inconclusive(why) => (3u8, why.clone()).encode(to),
        }
    }
    fn decode(from: &mut &[u8]) -> Option<Self> {
        match u8::decode(from)? {
            0 => Some(Self::Launch),
            1 => Wire::decode(from).map(Self::Fault),
            2 => Wire::decode(from).map(Self::Unsupported),
            3 => Wire::decode(from).map(Self::Inconclusive),
            _ => None,
        }
    }
}

impl Wire for String {
    fn encode(&self, to: &mut Vec<u8>) {
        (self.len() as u64).encode(to);
        to.extend(self.as_bytes());
    }
    fn decode(from: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(Wire::decode(from)?).ok()
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn encode(&self, to: &mut Vec<u8>) {
        (self.len() as u64).encode(to);
        self.iter().for_each(|item| item.encode(to));
    }
    fn decode(from: &mut &[u8]) -> Option<Self> {
        (0..u64::decode(from)?).map(|_| T::decode(from)).collect()
    }
}

impl<T: Wire> Wire for [T; 3] {
    fn encode(&self, to: &mut Vec<u8>) {
        self.iter().for_each(|item| item.encode(to));
    }
    fn decode(from: &mut &[u8]) -> Option<Self> {
        Some([T::decode(from)?, T::decode(from)?, T::decode(from)?])
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn encode(&self, to: &mut Vec<u8>) {
        self.0.encode(to);
        self.1.encode(to);
    }
    fn decode(from: &mut &[u8]) -> Option<Self> {
        Some((A::decode(from)?, B::decode(from)?))
    }
}

impl<T: Wire> Wire for Option<T> {
    fn encode(&self, to: &mut Vec<u8>) {
        self.is_some().encode(to);
        self.iter().for_each(|value| value.encode(to));
    }
    fn decode(from: &mut &[u8]) -> Option<Self> {
        Some(if bool::decode(from)? {
            Some(T::decode(from)?)
        } else {
            None
        })
    }
}

impl<T: Wire, E: Wire> Wire for Result<T, E> {
    fn encode(&self, to: &mut Vec<u8>) {
        self.is_ok().encode(to);
        match self {
            Ok(value) => value.encode(to),
            Err(error) => error.encode(to),
        }
    }
    fn decode(from: &mut &[u8]) -> Option<Self> {
        Some(if bool::decode(from)? {
            Ok(T::decode(from)?)
        } else {
            Err(E::decode(from)?)
        })
    }
}
