//! Nested types, and where their parts lie.

use crate::DType;

/// The most bytes in a type. LLVM counts a size's bits in 64, and with this limit an `i128` holds
/// the exact offset of any chain that can be written.
#[doc(hidden)]
pub const MAX_SIZE: i128 = 1 << 52;

/// A type that a chain walks through.
///
/// ```
/// # use stridefuzz_oracles::{DType, access_chain::*};
/// assert_eq!(Type::Vector(DType::F32, 3).size(), 16);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// Aligned to its size.
    Scalar(DType),
    /// Padded and aligned to a power of two.
    Vector(DType, u32),
    /// An explicit stride is in bytes, and makes the alignment 1.
    Array {
        /// The type of each.
        element: Box<Type>,
        /// How many there are.
        length: u64,
        /// The bytes from one to the next, if that is not an element's size.
        stride: Option<u64>,
    },
    /// Fields, and where they lie.
    Struct(Vec<Type>, Placement),
}

/// Where a struct's fields lie.
///
/// ```
/// # use stridefuzz_oracles::{DType, access_chain::*};
/// let fields = vec![Type::Scalar(DType::I8), Type::Scalar(DType::F64)];
/// assert_eq!(Type::Struct(fields, Placement::Packed).size(), 9);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Placement {
    /// As in C: each field aligned, and the size padded to the largest alignment.
    Natural,
    /// No padding, and alignment 1.
    Packed,
    /// At these rising byte offsets, with alignment 1. The struct ends with its last field.
    At(Vec<u64>),
}

impl Type {
    #[doc(hidden)]
    pub const VECTOR_LENGTHS: [u32; 5] = [2, 3, 4, 8, 16];

    /// An array with no gaps between its elements.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, access_chain::*};
    /// assert_eq!(Type::array(Type::Scalar(DType::F32), 10).size(), 40);
    /// ```
    pub fn array(element: Self, length: u64) -> Self {
        Self::Array {
            element: element.into(),
            length,
            stride: None,
        }
    }

    /// In bytes, with any padding at the end.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, access_chain::*};
    /// let fields = vec![Type::Scalar(DType::I8), Type::Scalar(DType::F64)];
    /// let pair = Type::Struct(fields, Placement::Natural);
    /// assert_eq!(pair.size(), 16);
    /// ```
    pub fn size(&self) -> i128 {
        match self {
            Self::Scalar(dtype) => dtype.size() as i128,
            Self::Vector(dtype, length) => {
                dtype.size() as i128 * i128::from(length.next_power_of_two())
            }
            Self::Array { length, .. } => self.stride().saturating_mul((*length).into()),
            Self::Struct(..) => round_up(
                self.fields().last().map_or(0, |field| field.end),
                self.alignment(),
            ),
        }
    }

    /// In bytes.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, access_chain::*};
    /// let fields = vec![Type::Scalar(DType::I8), Type::Scalar(DType::F64)];
    /// let pair = Type::Struct(fields, Placement::Natural);
    /// assert_eq!(pair.alignment(), 8);
    /// ```
    pub fn alignment(&self) -> i128 {
        match self {
            Self::Scalar(_) | Self::Vector(..) => self.size(),
            Self::Array {
                element,
                stride: None,
                ..
            } => element.alignment(),
            Self::Struct(fields, Placement::Natural) => {
                fields.iter().map(Self::alignment).max().unwrap_or(1)
            }
            Self::Array { .. } | Self::Struct(..) => 1,
        }
    }

    /// The bytes from one element of an array or a vector to the next. Other types have none.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, access_chain::*};
    /// assert_eq!(Type::array(Type::Vector(DType::F32, 3), 2).stride(), 16);
    /// ```
    pub fn stride(&self) -> i128 {
        match self {
            Self::Vector(dtype, _) => dtype.size() as i128,
            Self::Array {
                element, stride, ..
            } => stride.map_or_else(|| element.size(), i128::from),
            Self::Scalar(_) | Self::Struct(..) => 0,
        }
    }

    /// The bytes that each field of a struct takes. Other types have none.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, access_chain::*};
    /// let fields = vec![Type::Scalar(DType::I8), Type::Scalar(DType::F64)];
    /// let pair = Type::Struct(fields, Placement::Natural);
    /// assert_eq!(pair.fields(), [0..1, 8..16]);
    /// ```
    pub fn fields(&self) -> Vec<std::ops::Range<i128>> {
        let Self::Struct(fields, placement) = self else {
            return Vec::new();
        };
        let mut end = 0;
        let place = |(position, field): (usize, &Self)| {
            let start = match placement {
                Placement::Natural => round_up(end, field.alignment()),
                Placement::Packed => end,
                Placement::At(offsets) => offsets[position].into(),
            };
            end = start + field.size();
            start..end
        };
        fields.iter().enumerate().map(place).collect()
    }

    /// The types directly inside an array or a struct.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, access_chain::*};
    /// let fields = vec![Type::Scalar(DType::I8), Type::Scalar(DType::F64)];
    /// let pair = Type::Struct(fields, Placement::Natural);
    /// assert_eq!(pair.parts()[1], Type::Scalar(DType::F64));
    /// ```
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Array { element, .. } => std::slice::from_ref(element),
            Self::Struct(fields, _) => fields,
            Self::Scalar(_) | Self::Vector(..) => &[],
        }
    }

    /// Why this type or a part of it has no layout. The other methods need one.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, access_chain::*};
    /// assert!(Type::Vector(DType::F32, 5).flaw().is_some());
    /// ```
    pub fn flaw(&self) -> Option<&'static str> {
        self.parts()
            .iter()
            .find_map(Self::flaw)
            .or_else(|| self.own_flaw())
    }

    /// As [`Type::flaw`], given that the parts have none.
    pub(super) fn own_flaw(&self) -> Option<&'static str> {
        Some(match self {
            Self::Vector(_, length) if !Self::VECTOR_LENGTHS.contains(length) => {
                "a vector has 2, 3, 4, 8 or 16 elements"
            }
            Self::Array {
                element,
                stride: Some(stride),
                ..
            } if i128::from(*stride) < element.size() => {
                "the stride is less than the element's size"
            }
            Self::Struct(fields, Placement::At(offsets)) if fields.len() != offsets.len() => {
                "each field needs one offset"
            }
            Self::Struct(_, Placement::At(_))
                if self
                    .fields()
                    .windows(2)
                    .any(|pair| pair[0].end > pair[1].start) =>
            {
                "a field starts before the one before it ends"
            }
            _ if self.size().max(self.stride()) > MAX_SIZE => "a type is limited to 2^52 bytes",
            _ => return None,
        })
    }
}

fn round_up(bytes: i128, alignment: i128) -> i128 {
    (bytes + alignment - 1) / alignment * alignment
}
