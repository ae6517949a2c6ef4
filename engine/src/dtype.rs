use std::fmt;

use half::{bf16, f16};

use crate::{Error, Result};

/// An element type. Kernels receive it by number, so kernels/element.cuh has the same order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum DType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
}

impl DType {
    pub const ALL: [DType; 13] = {
        use DType::*;
        [
            Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64,
        ]
    };

    /// The bytes in one element.
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    pub const fn is_signed_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The type in which partial sums are kept.
    pub(crate) const fn accumulator(self) -> DType {
        match self {
            Self::F16 | Self::BF16 => Self::F32,
            _ => self,
        }
    }

    pub(crate) fn require(self, expected: DType) -> Result<()> {
        if self != expected {
            return Err(Error::WrongDType {
                expected,
                found: self,
            });
        }
        Ok(())
    }

    pub(crate) fn require_number(self) -> Result<()> {
        self.require_kind(self != Self::Bool, "a number type")
    }

    pub(crate) fn require_float(self) -> Result<()> {
        self.require_kind(self.is_float(), "a float type")
    }

    pub(crate) fn require_integer(self) -> Result<()> {
        self.require_kind(self != Self::Bool && !self.is_float(), "an integer type")
    }

    pub(crate) fn require_bits(self) -> Result<()> {
        self.require_kind(!self.is_float(), "an integer type or bool")
    }

    fn require_kind(self, is_suitable: bool, needed: &'static str) -> Result<()> {
        if !is_suitable {
            return Err(Error::UnsuitableDType {
                dtype: self,
                needed,
            });
        }
        Ok(())
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The Rust type of a [`DType`].
pub trait Element: Copy + Default + sealed::Sealed {
    const DTYPE: DType;
}

mod sealed {
    /// Device bytes are copied straight into elements, so the set of types is closed.
    pub trait Sealed {}
}

macro_rules! elements {
    ($($rust:ty: $dtype:ident),*) => {$(
        impl sealed::Sealed for $rust {}
        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements!(bool: Bool, i8: I8, i16: I16, i32: I32, i64: I64, u8: U8, u16: U16, u32: U32, u64: U64);
elements!(f16: F16, bf16: BF16, f32: F32, f64: F64);
