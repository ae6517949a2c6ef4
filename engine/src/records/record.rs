use crate::{DType, Error, Result};

/// A type, with its layout worked out.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    size: u64,
    alignment: u64,
    pub(super) parts: Parts,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Parts {
    Scalar(DType),
    Elements {
        element: Box<Record>,
        stride: u64,
    },
    /// Each with its offset.
    Fields(Vec<(u64, Record)>),
}

impl Record {
    fn new(size: Option<u64>, alignment: u64, parts: Parts) -> Result<Self> {
        let size = size
            .and_then(|size| size.checked_next_multiple_of(alignment))
            .ok_or(Error::TooLarge)?;
        Ok(Self {
            size,
            alignment,
            parts,
        })
    }

    pub fn scalar(dtype: DType) -> Self {
        let size = dtype.size() as u64;
        Self {
            size,
            alignment: size,
            parts: Parts::Scalar(dtype),
        }
    }

    /// As in OpenCL: padded and aligned to a power of two.
    pub fn vector(dtype: DType, length: u32) -> Result<Self> {
        let packed = Self::array(Self::scalar(dtype), length.into())?;
        Self::new(
            Some(packed.size),
            packed.size.next_power_of_two(),
            packed.parts,
        )
    }

    pub fn array(element: Self, length: u64) -> Result<Self> {
        let (alignment, stride) = (element.alignment, element.size);
        Ok(Self {
            alignment,
            ..Self::strided(element, length, stride)?
        })
    }

    /// An array whose elements lie `stride` bytes apart. Its alignment is 1.
    pub fn strided(element: Self, length: u64, stride: u64) -> Result<Self> {
        Self::new(
            stride.checked_mul(length),
            1,
            Parts::Elements {
                element: element.into(),
                stride,
            },
        )
    }

    /// Laid out as in C.
    pub fn structure(fields: Vec<Self>) -> Result<Self> {
        Self::in_order(fields, u64::MAX)
    }

    /// A struct without padding. Its alignment is 1.
    pub fn packed(fields: Vec<Self>) -> Result<Self> {
        Self::in_order(fields, 1)
    }

    /// A struct with each field at its given offset. Its alignment is 1.
    pub fn placed(fields: Vec<(u64, Self)>) -> Result<Self> {
        let end = fields.iter().try_fold(0, |end, (offset, field)| {
            Some(offset.checked_add(field.size)?.max(end))
        });
        Self::new(end, 1, Parts::Fields(fields))
    }

    fn in_order(fields: Vec<Self>, max_alignment: u64) -> Result<Self> {
        let (mut end, mut alignment, mut placed) = (0u64, 1, Vec::new());
        for field in fields {
            let own = field.alignment.min(max_alignment);
            let offset = end.checked_next_multiple_of(own).ok_or(Error::TooLarge)?;
            end = offset.checked_add(field.size).ok_or(Error::TooLarge)?;
            alignment = alignment.max(own);
            placed.push((offset, field));
        }
        Self::new(Some(end), alignment, Parts::Fields(placed))
    }

    /// In bytes, with any padding at the end.
    pub fn size(&self) -> u64 {
        self.size
    }
}
