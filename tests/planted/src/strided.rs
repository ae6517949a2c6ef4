//! A host array with transposes and a reshape that avoids copies. It refuses by panicking.

use std::hint::black_box;
use std::rc::Rc;

use stridefuzz::SubjectError;
use stridefuzz::array::ops::{CopyMode, Reshape};
use stridefuzz::array::{Host, Layout, Op, Order, Placement, Subject};

#[derive(Clone, Copy, PartialEq)]
pub enum Bug {
    None,
    /// The founding bug: lengths are multiplied until they match, and a zero never does.
    LoopsOnZero,
    /// The same loop as it goes in C, where it runs off the shape and into unmapped memory.
    SegfaultsOnZero,
    MergesAnyAxes,
    NeverViews,
    WrapsTheCount,
    /// Two bugs, so that the first to be found does not hide the other.
    SegfaultsAndMerges,
}

impl Bug {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "none" => Self::None,
            "loops-on-zero" => Self::LoopsOnZero,
            "segfaults-on-zero" => Self::SegfaultsOnZero,
            "merges-any-axes" => Self::MergesAnyAxes,
            "never-views" => Self::NeverViews,
            "wraps-the-count" => Self::WrapsTheCount,
            "segfaults-and-merges" => Self::SegfaultsAndMerges,
            _ => return None,
        })
    }
}

pub struct Strided(pub Bug);

pub struct Tensor {
    buffer: Rc<[u64]>,
    layout: Layout,
}

impl Tensor {
    fn elements(&self) -> Vec<u64> {
        let address = |index: Vec<usize>| -> usize {
            index
                .iter()
                .zip(&self.layout.strides)
                .map(|(i, &stride)| i * stride as usize)
                .sum()
        };
        (0..self.layout.len())
            .map(|position| self.buffer[address(self.layout.index_of(position))])
            .collect()
    }
}

impl Strided {
    fn reshape(&self, x: &Tensor, shape: Vec<usize>) -> Tensor {
        let count = match self.0 {
            Bug::WrapsTheCount => Some(
                shape
                    .iter()
                    .fold(1usize, |n, &length| n.wrapping_mul(length)),
            ),
            _ => shape
                .iter()
                .try_fold(1usize, |n, &length| n.checked_mul(length)),
        };
        assert_eq!(count, Some(x.layout.len()), "the element counts differ");
        let mut strides = vec![1i64; shape.len()];
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis].wrapping_mul(shape[axis] as i64);
        }
        let mut layout = Layout {
            shape,
            strides,
            ..x.layout
        };
        let minds_zero = !matches!(
            self.0,
            Bug::LoopsOnZero | Bug::SegfaultsOnZero | Bug::SegfaultsAndMerges
        );
        let copies = (minds_zero && x.layout.is_empty())
            || matches!(self.0, Bug::NeverViews | Bug::WrapsTheCount);
        match (!copies)
            .then(|| self.view_strides(&x.layout, &layout.shape))
            .flatten()
        {
            Some(strides) => layout.strides = strides,
            None => {
                return Tensor {
                    buffer: x.elements().into(),
                    layout,
                };
            }
        }
        Tensor {
            buffer: x.buffer.clone(),
            layout,
        }
    }

    /// Pairs runs of old axes with runs of new ones that hold as many elements.
    fn view_strides(&self, old: &Layout, new: &[usize]) -> Option<Vec<i64>> {
        let (lengths, old_strides): (Vec<_>, Vec<_>) = old
            .shape
            .iter()
            .zip(&old.strides)
            .filter(|(length, _)| **length != 1)
            .unzip();
        let mut strides = vec![1; new.len()];
        let (mut i, mut j) = (0, 0);
        while i < lengths.len() {
            let (first_old, first_new) = (i, j);
            let (mut have, mut want) = (self.length(&lengths, i), self.length(new, j));
            while have != want {
                if want < have {
                    j += 1;
                    want *= self.length(new, j);
                } else {
                    i += 1;
                    have *= self.length(&lengths, i);
                }
            }
            let joins =
                |axis: usize| old_strides[axis] == old_strides[axis + 1] * lengths[axis + 1] as i64;
            if !(first_old..i).all(joins)
                && !matches!(self.0, Bug::MergesAnyAxes | Bug::SegfaultsAndMerges)
            {
                return None;
            }
            let mut stride = old_strides[i];
            for axis in (first_new..new.len().min(j + 1)).rev() {
                strides[axis] = stride;
                stride *= new[axis] as i64;
            }
            (i, j) = (i + 1, j + 1);
        }
        Some(strides)
    }

    /// The length of an axis, which the faulty loop asks for long after the last.
    fn length(&self, shape: &[usize], axis: usize) -> usize {
        if axis > 1000 && self.0 != Bug::LoopsOnZero {
            // SAFETY: it is not safe; this is the planted segmentation fault.
            return unsafe { std::ptr::without_provenance::<usize>(black_box(8)).read_volatile() };
        }
        black_box(shape.get(axis).copied().unwrap_or(1))
    }
}

impl Subject for Strided {
    type Tensor = Tensor;

    fn supports(&self, op: &Op, _: &[&Layout]) -> bool {
        match op {
            Op::Reshape(Reshape {
                shape,
                order: Order::C,
                copy: CopyMode::IfNeeded,
            }) => !shape.contains(&-1),
            Op::Input(_) | Op::Permute(_) => true,
            _ => false,
        }
    }

    fn upload(&mut self, host: &Host) -> Result<Tensor, SubjectError> {
        Ok(Tensor {
            buffer: host.bits().into(),
            layout: Layout::dense(host.dtype, host.shape.clone())?,
        })
    }

    fn apply(&mut self, op: &Op, x: &[&Tensor]) -> Result<Tensor, SubjectError> {
        Ok(match op {
            Op::Reshape(reshape) => self.reshape(
                x[0],
                reshape
                    .shape
                    .iter()
                    .map(|&length| length as usize)
                    .collect(),
            ),
            _ => Tensor {
                buffer: x[0].buffer.clone(),
                layout: op.layout(&[&x[0].layout])?,
            },
        })
    }

    fn download(&mut self, x: &Tensor) -> Result<Host, SubjectError> {
        Ok(Host::from_bits(
            x.layout.dtype,
            &x.layout.shape,
            &x.elements(),
        ))
    }

    fn placement(&self, x: &Tensor) -> Option<Placement> {
        Some(Placement {
            buffer: x.buffer.as_ptr().addr(),
            layout: x.layout.clone(),
        })
    }
}
