//! Folding a path through a record into a constant and scales, and evaluating it on the device.

use super::record::{Parts, Record};
use crate::driver::{Grid, Kernel, argument, family};
use crate::{Array, Binary, DType, Device, Error, Result};

family!(RECORDS = "records", Plan);

/// The most index arrays in a path. Constant steps are free.
pub const MAX_INDICES: usize = 16;

#[derive(Debug, Clone, Copy)]
pub enum Step<'a> {
    Field(usize),
    /// The same element for every result.
    At(i64),
    /// One element for each result, from integers of one axis. A single one serves them all.
    Each(&'a Array),
}

/// The way from an array of records to one part of them.
#[derive(Debug, Clone)]
pub struct Path<'a> {
    constant: u64,
    scaled: Vec<(&'a Array, u64)>,
    leaf: &'a Record,
}

/// Where the records start, and how offsets wrap.
#[derive(Debug, Clone, Copy)]
pub struct Pointer {
    pub base: u64,
    /// An offset wraps in this integer type's width, and is then sign-extended.
    pub offset: DType,
    /// It changes only as many low bits of the base as this integer type has.
    pub reach: DType,
}

/// `Term` in kernels/records.cu.
#[derive(Clone, Copy)]
#[repr(C)]
struct Term {
    first: u64,
    stride: isize,
    scale: u64,
    dtype: DType,
}

/// `Plan` in kernels/records.cu.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Plan {
    count: usize,
    base: u64,
    movable: u64,
    constant: u64,
    term_count: u32,
    terms: [Term; MAX_INDICES],
}

impl Record {
    /// The first step picks a record, and each later one a part. As in C, an index may leave its
    /// own array.
    pub fn path<'a>(&'a self, steps: &[Step<'a>]) -> Result<Path<'a>> {
        let mut path = Path {
            constant: 0,
            scaled: Vec::new(),
            leaf: self,
        };
        for (position, &step) in steps.iter().enumerate() {
            let misfit = || Error::NoSuchPart { step: position };
            let (part, bytes) = match (&path.leaf.parts, step) {
                (_, Step::At(_) | Step::Each(_)) if position == 0 => (self, self.size()),
                (Parts::Elements { element, stride }, Step::At(_) | Step::Each(_)) => {
                    (&**element, *stride)
                }
                (Parts::Fields(fields), Step::Field(field)) if position > 0 => fields
                    .get(field)
                    .map(|(offset, part)| (part, *offset))
                    .ok_or_else(misfit)?,
                _ => return Err(misfit()),
            };
            path.leaf = part;
            match step {
                Step::Field(_) => path.constant = path.constant.wrapping_add(bytes),
                Step::At(index) => {
                    path.constant = path.constant.wrapping_add(bytes.wrapping_mul(index as u64))
                }
                Step::Each(indices) => path.scaled.push((indices, bytes)),
            }
        }
        if path.scaled.len() > MAX_INDICES {
            return Err(Error::TooManyIndices(path.scaled.len()));
        }
        Ok(path)
    }
}

impl Path<'_> {
    /// The address that each set of indices reaches, as u64s of one axis.
    pub fn addresses(&self, device: &Device, pointer: Pointer) -> Result<Array> {
        pointer.offset.require_integer()?;
        pointer.reach.require_integer()?;
        let count = self
            .scaled
            .iter()
            .map(|(indices, _)| indices.len())
            .find(|&count| count != 1)
            .unwrap_or(1);
        let mut terms = [Term {
            first: 0,
            stride: 0,
            scale: 0,
            dtype: DType::I64,
        }; MAX_INDICES];
        for (term, &(indices, scale)) in terms.iter_mut().zip(&self.scaled) {
            indices.dtype().require_integer()?;
            indices.require_device(device)?;
            let indices = indices.broadcast_to(&[count])?;
            *term = Term {
                first: indices.address(),
                stride: indices.strides()[0],
                scale,
                dtype: indices.dtype(),
            };
        }
        let plan = Plan {
            count,
            base: pointer.base,
            movable: u64::MAX >> (64 - 8 * pointer.reach.size()),
            constant: self.constant,
            term_count: self.scaled.len() as u32,
            terms,
        };
        let out = device.unfilled(DType::U64, &[count])?;
        let to = out.address();
        // SAFETY: these are records.cu's parameters. Each term is a view of `count` integers, and
        // the kernel follows none of the addresses that it computes.
        unsafe {
            device.launch(
                &RECORDS,
                Kernel::of_width(pointer.offset),
                Grid::covering(count),
                [argument(&plan), argument(&to)],
            )
        }?;
        Ok(out)
    }
}

impl Array {
    /// Reads the scalar that `path` reaches in this array of bytes, however it is aligned. Offsets
    /// wrap in 64 bits, and one that leaves the array is an error.
    pub fn field(&self, path: &Path<'_>) -> Result<Array> {
        self.dtype().require(DType::U8)?;
        let Parts::Scalar(dtype) = path.leaf.parts else {
            return Err(Error::NotScalar);
        };
        let (device, bytes) = (self.device(), self.broadcast_to(&[self.len()])?);
        let offsets = path.addresses(
            device,
            Pointer {
                base: 0,
                offset: DType::I64,
                reach: DType::I64,
            },
        )?;
        let within = device.upload(&Vec::from_iter(0..dtype.size() as u64), &[dtype.size()])?;
        let picked = bytes.take(&offsets.expand_dims(1)?.binary(Binary::Add, &within)?, 0)?;
        match dtype {
            DType::Bool => picked.squeeze(1)?.astype(dtype),
            _ => picked.joining_rows(dtype),
        }
    }
}
