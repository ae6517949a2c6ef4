//! Where a buffer's elements lie. Positions count elements from its start, gaps included.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::{Layout, NoResult};
use stridefuzz_oracles::syntax::Formula;

use super::spec::Buffer;

#[derive(Clone, Debug, Default)]
pub struct Extent {
    pub shape: Vec<u64>,
    pub strides: Vec<u64>,
    /// Bytes after the last element.
    pub pad: u64,
}

/// The elements as equal stretches without gaps. Overlapping axes merge into a stretch.
pub struct Runs {
    pub len: u64,
    /// The count and stride of each axis along which runs repeat, the shortest stride first.
    pub steps: Vec<[u64; 2]>,
    /// The buffer's strides if the runs were laid end to end.
    packed: Vec<u64>,
}

/// Every sum of one multiple of each stride, with the last axis varying fastest.
fn offsets(axes: impl Iterator<Item = [u64; 2]>) -> Vec<u64> {
    axes.fold(vec![0], |starts, [count, stride]| {
        let mut offsets = Vec::with_capacity(starts.len() * count as usize);
        starts
            .into_iter()
            .for_each(|start| offsets.extend((0..count).map(|i| start + i * stride)));
        offsets
    })
}

impl Extent {
    pub fn new(buffer: &Buffer, sizes: &[u64]) -> Option<Self> {
        let number = |formula: &Formula| u64::try_from(formula.value(sizes)?).ok();
        let shape: Vec<_> = buffer.shape.iter().map(number).collect::<Option<_>>()?;
        let strides = match &buffer.strides {
            Some(strides) => strides.iter().map(number).collect::<Option<_>>()?,
            None => (1..=shape.len())
                .map(|axis| product(&shape[axis..]))
                .collect(),
        };
        Some(Self {
            shape,
            strides,
            pad: number(&buffer.pad)?,
        })
    }

    pub fn row(length: u64) -> Self {
        Self {
            shape: vec![length],
            strides: vec![1],
            pad: 0,
        }
    }

    pub fn count(&self) -> u64 {
        product(&self.shape)
    }

    /// Whether each element's position is its row-major number.
    pub fn is_row_major(&self) -> bool {
        let mut axes = (0..self.shape.len()).filter(|&axis| self.shape[axis] > 1);
        axes.all(|axis| self.strides[axis] == product(&self.shape[axis + 1..]))
    }

    /// From the first element to the last.
    pub fn span(&self) -> u64 {
        if self.count() == 0 {
            return 0;
        }
        self.shape
            .iter()
            .zip(&self.strides)
            .map(|(length, stride)| (length - 1).saturating_mul(*stride))
            .fold(1, u64::saturating_add)
    }

    /// The position of the element with this row-major number.
    pub fn position_of(&self, mut number: u64) -> u64 {
        let axes = self.shape.iter().zip(&self.strides).rev();
        axes.map(|(length, stride)| {
            let index = number % length;
            number /= length;
            index * stride
        })
        .sum()
    }

    /// The row-major number of the element at a position, where no two elements overlap.
    pub fn number_at(&self, mut position: u64) -> Option<u64> {
        let mut axes: Vec<_> = (0..self.shape.len())
            .filter(|&axis| self.shape[axis] > 1)
            .collect();
        axes.sort_by_key(|&axis| std::cmp::Reverse(self.strides[axis]));
        let mut number = 0;
        for axis in axes {
            let index = position
                .checked_div(self.strides[axis])
                .filter(|&index| index < self.shape[axis])?;
            position -= index * self.strides[axis];
            number += index * product(&self.shape[axis + 1..]);
        }
        (position == 0 && self.count() > 0).then_some(number)
    }

    /// The same shape, as the oracle holds it.
    pub fn layout(&self, dtype: DType) -> Result<Layout, NoResult> {
        Layout::dense(
            dtype,
            self.shape.iter().map(|&length| length as usize).collect(),
        )
    }

    /// Each element's position, in row-major order.
    pub fn positions(&self) -> Vec<u64> {
        self.positions_with(&self.strides)
    }

    /// Each element's position among the runs laid end to end, in row-major order.
    pub fn packed_positions(&self, runs: &Runs) -> Vec<u64> {
        self.positions_with(&runs.packed)
    }

    fn positions_with(&self, strides: &[u64]) -> Vec<u64> {
        if self.count() == 0 {
            return Vec::new();
        }
        offsets(
            self.shape
                .iter()
                .zip(strides)
                .map(|(&length, &stride)| [length, stride]),
        )
    }

    pub fn runs(&self) -> Runs {
        let mut runs = Runs {
            len: self.count().min(1),
            steps: Vec::new(),
            packed: self.strides.clone(),
        };
        let mut axes: Vec<_> = (0..self.shape.len())
            .filter(|&axis| self.shape[axis] > 1 && runs.len > 0)
            .collect();
        axes.sort_by_key(|&axis| self.strides[axis]);
        for axis in axes {
            let (length, stride) = (self.shape[axis], self.strides[axis]);
            if runs.steps.is_empty() && stride <= runs.len {
                runs.len += (length - 1) * stride;
            } else {
                runs.packed[axis] =
                    runs.steps.iter().map(|[count, _]| count).product::<u64>() * runs.len;
                runs.steps.push([length, stride]);
            }
        }
        runs
    }
}

impl Runs {
    pub fn count(&self) -> u64 {
        self.steps.iter().fold(self.len.min(1), |runs, [count, _]| {
            runs.saturating_mul(*count)
        })
    }

    /// The position at which each run starts.
    pub fn starts(&self) -> Vec<u64> {
        if self.len == 0 {
            Vec::new()
        } else {
            offsets(self.steps.iter().rev().copied())
        }
    }
}

fn product(lengths: &[u64]) -> u64 {
    lengths
        .iter()
        .fold(1, |product, &length| product.saturating_mul(length))
}
