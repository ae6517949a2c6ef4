//! How data crosses between the driver library and the crate that loads it. The two have
//! allocators of their own, and perhaps different compilers, so it crosses as bytes.

#![allow(dead_code, reason = "one side only encodes and the other only decodes")]

use std::ffi::c_void;

use crate::report::{Fault, FaultKind, KernelInfo, Parameter, Report, SourceLine};

/// Changes whenever the control functions or this encoding do.
pub const VERSION: u32 = 1;

/// Receives an encoded answer, which lasts only for the call.
pub type Sink = unsafe extern "C" fn(receiver: *mut c_void, bytes: *const u8, len: usize);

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
    Report { faults, unsupported, inconclusive, launches, downloaded_undefined, downloaded_quotient_by_zero }
    Fault { kind, kernel, ptx_line, source, block, thread, detail }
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
