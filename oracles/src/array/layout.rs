//! Shapes, strides and axes.

use strum::{Display, EnumString, VariantArray};

use super::{NoResult, invalid};
use crate::DType;

/// An array's type, and where its elements lie in its buffer, counted in elements.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::*};
/// // Every other row of a 4 x 3 matrix, from the second on.
/// let rows = Layout { dtype: DType::F32, shape: vec![2, 3], strides: vec![6, 1], offset: 3 };
/// assert_eq!(rows.address(3), 9);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The elements' type.
    pub dtype: DType,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The step along each axis. It is negative on a flipped axis, and 0 on a broadcast one.
    pub strides: Vec<i64>,
    /// Where the element at index 0 lies.
    pub offset: i64,
}

/// The order in which elements are counted.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::*};
/// assert_eq!("F".parse(), Ok(Order::F));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
pub enum Order {
    /// The last axis varies fastest.
    C,
    /// The first axis varies fastest.
    F,
    /// `F` for an array that is dense in that order and not in `C`, otherwise `C`.
    A,
}

impl Layout {
    /// A new row-major array.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::*};
    /// assert_eq!(Layout::dense(DType::F32, vec![2, 3]).unwrap().strides, [3, 1]);
    /// assert!(Layout::dense(DType::F32, vec![1 << 32, 1 << 32]).is_err());
    /// ```
    pub fn dense(dtype: DType, shape: Vec<usize>) -> Result<Self, NoResult> {
        check_size(&shape)?;
        let mut strides = vec![1; shape.len()];
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis] * shape[axis].max(1) as i64;
        }
        Ok(Self {
            dtype,
            shape,
            strides,
            offset: 0,
        })
    }

    /// The number of axes.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::*};
    /// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
    /// assert_eq!(x.rank(), 2);
    /// ```
    #[inline]
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The number of elements.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::*};
    /// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
    /// assert_eq!(x.len(), 6);
    /// ```
    #[inline]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether an axis has length 0.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::*};
    /// assert!(Layout::dense(DType::F32, vec![2, 0]).unwrap().is_empty());
    /// ```
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The length and stride of each axis along which there is more than one element.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::*};
    /// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
    /// assert!(x.long_axes().eq([(2, 3), (3, 1)]));
    /// ```
    pub fn long_axes(&self) -> impl DoubleEndedIterator<Item = (usize, i64)> {
        self.shape
            .iter()
            .copied()
            .zip(self.strides.iter().copied())
            .filter(|&(length, _)| length > 1)
    }

    /// Whether the elements follow each other without gaps in row-major order.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::*};
    /// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
    /// assert!(x.is_contiguous() && !x.transposed().is_contiguous());
    /// ```
    pub fn is_contiguous(&self) -> bool {
        self.is_empty() || is_dense(self.long_axes().rev())
    }

    /// Whether `order` means column-major for this array.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::*};
    /// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
    /// assert!(!x.counts_by_column(Order::A) && x.transposed().counts_by_column(Order::A));
    /// ```
    pub fn counts_by_column(&self, order: Order) -> bool {
        match order {
            Order::C => false,
            Order::F => true,
            Order::A => !self.is_contiguous() && is_dense(self.long_axes()),
        }
    }

    /// The same elements, with the axes in reverse order.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::*};
    /// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
    /// assert_eq!(x.transposed().strides, [1, 3]);
    /// ```
    pub fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    /// The index of the element at a row-major position.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::*};
    /// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
    /// assert_eq!(x.index_of(4), [1, 1]);
    /// ```
    pub fn index_of(&self, mut position: usize) -> Vec<usize> {
        let mut index = vec![0; self.rank()];
        for (i, &length) in index.iter_mut().zip(&self.shape).rev() {
            *i = position % length;
            position /= length;
        }
        index
    }

    /// The row-major position of the element at an index.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::*};
    /// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
    /// assert_eq!(x.position_of([1, 1]), 4);
    /// ```
    pub fn position_of(&self, index: impl IntoIterator<Item = usize>) -> usize {
        let axes = self.shape.iter().zip(index);
        axes.fold(0, |position, (length, i)| position * length + i)
    }

    /// Where in the buffer the element at a row-major position lies.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::*};
    /// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
    /// assert_eq!(x.transposed().address(1), 3);
    /// ```
    pub fn address(&self, mut position: u64) -> u64 {
        let mut address = self.offset;
        for (length, stride) in self.long_axes().rev() {
            address += (position % length as u64) as i64 * stride;
            position /= length as u64;
        }
        address as u64
    }

    /// The fewest elements in a buffer that holds this array.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::*};
    /// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
    /// assert_eq!(Layout { offset: 10, ..x }.buffer_len(), 16);
    /// ```
    pub fn buffer_len(&self) -> usize {
        let ahead = |(length, stride): (usize, i64)| (length - 1) * stride.max(0) as usize;
        if self.is_empty() {
            return 0;
        }
        self.offset as usize + self.long_axes().map(ahead).sum::<usize>() + 1
    }

    /// Whether every index reaches the same place in both layouts.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::*};
    /// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
    /// assert!(x.addresses_match(&Layout { dtype: DType::I32, ..x.clone() }));
    /// ```
    pub fn addresses_match(&self, other: &Self) -> bool {
        self.shape == other.shape
            && (self.is_empty()
                || (self.offset == other.offset && self.long_axes().eq(other.long_axes())))
    }
}

fn is_dense(mut fastest_first: impl Iterator<Item = (usize, i64)>) -> bool {
    fastest_first
        .try_fold(1, |dense, (length, stride)| {
            (stride == dense).then(|| dense * length as i64)
        })
        .is_some()
}

/// Refuses a shape whose number of elements wraps in 64 bits. Whether one between 2^63 and 2^64
/// can exist depends on whether a library's sizes are signed.
pub(super) fn check_size(shape: &[usize]) -> Result<(), NoResult> {
    let product = shape
        .iter()
        .try_fold(1u64, |n, &length| n.checked_mul(length.max(1) as u64));
    match product {
        Some(product) if i64::try_from(product).is_ok() => Ok(()),
        _ if shape.contains(&0) => Err(NoResult::Undefined(format!(
            "the shape {shape:?} is empty, but its strides overflow"
        ))),
        Some(_) => Err(NoResult::Undefined(
            "libraries differ on a number of elements between 2^63 and 2^64".into(),
        )),
        None => invalid(format!("the number of elements in {shape:?} overflows")),
    }
}

/// The length of an axis, unless working it out overflowed.
pub(super) fn checked_length(length: Option<usize>) -> Result<usize, NoResult> {
    length.map_or_else(|| invalid("the length of an axis overflows"), Ok)
}

/// The position of `axis`, which counts from the end when it is negative.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::*};
/// assert_eq!(axis_index(-1, 3), Ok(2));
/// assert!(axis_index(3, 3).is_err());
/// ```
pub fn axis_index(axis: i64, rank: usize) -> Result<usize, NoResult> {
    let index = if axis < 0 { axis + rank as i64 } else { axis };
    if (0..rank as i64).contains(&index) {
        Ok(index as usize)
    } else if rank == 0 && (-1..=0).contains(&axis) {
        Err(NoResult::Undefined(
            "libraries differ on whether an array of rank 0 has a first axis".into(),
        ))
    } else {
        invalid(format!("axis {axis} is out of range for rank {rank}"))
    }
}

/// The positions of `axes`, none of which may repeat.
pub(super) fn distinct_axes(axes: &[i64], rank: usize) -> Result<Vec<usize>, NoResult> {
    let mut indices = Vec::with_capacity(axes.len());
    for &axis in axes {
        let index = axis_index(axis, rank)?;
        if indices.contains(&index) {
            return invalid(format!("axis {axis} is given twice"));
        }
        indices.push(index);
    }
    Ok(indices)
}

/// The shape that `a` and `b` both stretch to, aligned at their last axes.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::*};
/// assert_eq!(broadcast_shapes(&[2, 1], &[3]), Ok(vec![2, 3]));
/// ```
pub fn broadcast_shapes(a: &[usize], b: &[usize]) -> Result<Vec<usize>, NoResult> {
    let (longer, shorter) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = longer.to_vec();
    for (length, &other) in shape.iter_mut().rev().zip(shorter.iter().rev()) {
        if *length == 1 {
            *length = other;
        } else if other != 1 && other != *length {
            return invalid(format!("the shapes {a:?} and {b:?} do not broadcast"));
        }
    }
    Ok(shape)
}
