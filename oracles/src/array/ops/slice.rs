//! `x[start:stop:step, ...]`, with Python's rules.

use std::fmt;

use ndarray::Axis;

use super::{Definition, Operands};
use crate::array::{Array, Conventions, Expected, Layout, NoResult, invalid, row_major};
use crate::syntax::{Expr, Kind, SyntaxError};

/// A slice of each leading axis; the others stay whole.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Slice { axes: vec![SliceAxis { start: Some(1), ..SliceAxis::WHOLE }] });
/// assert_eq!(op.layout(&[&x]).unwrap().offset, 3);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    /// One for each leading axis.
    pub axes: Vec<SliceAxis>,
}

/// Negative bounds count from the end, and bounds outside the axis are clamped.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let last_two = SliceAxis { start: Some(-2), stop: None, step: 1 };
/// assert_eq!(last_two.resolve(5).unwrap().first, 3);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SliceAxis {
    /// The first index. `None` is the end that `step` starts from.
    pub start: Option<i64>,
    /// No index reaches it. `None` goes on to the other end.
    pub stop: Option<i64>,
    /// It may be negative. A step of 0 is invalid.
    pub step: i64,
}

/// The `len` indices `first`, `first + step` and so on.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let run: Run = SliceAxis { step: -2, ..SliceAxis::WHOLE }.resolve(5).unwrap();
/// assert_eq!((run.first, run.len, run.step), (4, 3, -2));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// The first index.
    pub first: usize,
    /// How many indices there are.
    pub len: usize,
    /// From each to the next.
    pub step: i64,
}

impl SliceAxis {
    /// NumPy's `:`.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
    /// assert_eq!(SliceAxis::WHOLE.resolve(5).unwrap().len, 5);
    /// ```
    pub const WHOLE: Self = Self {
        start: None,
        stop: None,
        step: 1,
    };

    /// The indices that this selects from an axis of the given length.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
    /// assert_eq!(SliceAxis { stop: Some(99), ..SliceAxis::WHOLE }.resolve(5).unwrap().len, 5);
    /// ```
    pub fn resolve(self, length: usize) -> Result<Run, NoResult> {
        let (length, step) = (length as i128, i128::from(self.step));
        let (low, high) = if step > 0 {
            (0, length)
        } else {
            (-1, length - 1)
        };
        let place =
            |bound: i64| (i128::from(bound) + if bound < 0 { length } else { 0 }).clamp(low, high);
        let (start, stop) = match step {
            0 => return invalid("a slice's step is 0"),
            1.. => (self.start.map_or(low, place), self.stop.map_or(high, place)),
            _ => (self.start.map_or(high, place), self.stop.map_or(low, place)),
        };
        let len = (((stop - start) * step.signum()).max(0) as u128).div_ceil(step.unsigned_abs());
        Ok(Run {
            first: start.max(0) as usize,
            len: len as usize,
            step: self.step,
        })
    }

    pub(in crate::array) fn read(parts: &[Option<Expr>; 3]) -> Result<Self, SyntaxError> {
        let [start, stop, step] = parts
            .each_ref()
            .map(|part| part.as_ref().map(Expr::int).transpose());
        Ok(Self {
            start: start?,
            stop: stop?,
            step: step?.unwrap_or(1),
        })
    }
}

impl Run {
    /// The distance from the lowest index to the highest.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
    /// assert_eq!(Run { first: 4, len: 3, step: -2 }.reach(), 4);
    /// ```
    pub fn reach(self) -> usize {
        self.len.saturating_sub(1) * self.step.unsigned_abs() as usize
    }

    /// Which of these indices `index` is, if any.
    #[doc(hidden)]
    pub fn place_of(self, index: usize) -> Option<usize> {
        let (distance, step) = (index as i128 - self.first as i128, i128::from(self.step));
        let is_hit = distance % step == 0 && (0..self.len as i128).contains(&(distance / step));
        is_hit.then_some((distance / step) as usize)
    }

    /// The lowest index.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
    /// assert_eq!(Run { first: 4, len: 3, step: -2 }.lowest(), 0);
    /// ```
    pub fn lowest(self) -> usize {
        if self.step < 0 {
            self.first - self.reach()
        } else {
            self.first
        }
    }

    /// The plainest slice that selects these indices from an axis of the given length.
    #[doc(hidden)]
    pub fn to_slice(self, length: usize) -> SliceAxis {
        let (first, reach) = (self.first as i64, self.reach() as i64);
        let stop = match self.len {
            0 => first,
            _ => first + (reach + 1) * self.step.signum(),
        };
        let (begin, end) = if self.step > 0 {
            (0, length as i64)
        } else {
            (length as i64 - 1, -1)
        };
        SliceAxis {
            start: (first != begin).then_some(first),
            stop: (stop != end).then_some(stop),
            step: self.step,
        }
    }
}

impl Slice {
    /// Reads a list such as `[1:3, ::2]`.
    pub(super) fn read(list: &Expr) -> Result<Self, SyntaxError> {
        let axes = match &list.kind {
            Kind::Slice(operand, axes) if operand.kind == Kind::List(Vec::new()) => &axes[..],
            Kind::List(items) if items.is_empty() => &[],
            _ => return Err(list.error("expected slices, such as [1:3, ::2]")),
        };
        Ok(Self {
            axes: axes.iter().map(SliceAxis::read).collect::<Result<_, _>>()?,
        })
    }

    /// What this selects from every axis of `shape`.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
    /// let runs = Slice { axes: vec![SliceAxis::WHOLE] }.resolve(&[2, 3]).unwrap();
    /// assert_eq!(runs[1].len, 3);
    /// ```
    pub fn resolve(&self, shape: &[usize]) -> Result<Vec<Run>, NoResult> {
        if self.axes.len() > shape.len() {
            return invalid(format!(
                "{} axes are sliced at rank {}",
                self.axes.len(),
                shape.len()
            ));
        }
        let axes = self.axes.iter().chain(std::iter::repeat(&SliceAxis::WHOLE));
        axes.zip(shape)
            .map(|(axis, &length)| axis.resolve(length))
            .collect()
    }
}

impl Definition for Slice {
    fn name(&self) -> &'static str {
        "slice"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let mut x = operands[0].clone();
        for (axis, run) in self.resolve(&x.shape)?.into_iter().enumerate() {
            x.shape[axis] = run.len;
            if run.len > 0 {
                x.offset += run.first as i64 * x.strides[axis];
            }
            // A step that is never taken may be of any size.
            if run.len > 1 {
                x.strides[axis] *= run.step;
            }
        }
        Ok(x)
    }

    fn is_view(&self, _: Operands<'_, Layout>) -> bool {
        true
    }

    fn evaluate(
        &self,
        x: Operands<'_, Array>,
        result: &Layout,
        _: &Conventions,
    ) -> Result<Expected, NoResult> {
        if result.is_empty() {
            return Ok(Expected::Exact(Vec::new()));
        }
        let mut view = x[0].view();
        for (axis, run) in self.resolve(&x[0].layout.shape)?.into_iter().enumerate() {
            let step = if run.len > 1 { run.step as isize } else { 1 };
            let covered = ndarray::Slice::from(run.lowest()..=run.lowest() + run.reach());
            view.slice_axis_inplace(Axis(axis), covered.step_by(step));
        }
        Ok(Expected::Exact(row_major(view)))
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, operands: &[String]) -> fmt::Result {
        write!(f, "{}{self}", operands[0])
    }
}

impl fmt::Display for Slice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let axes: Vec<_> = self.axes.iter().map(SliceAxis::to_string).collect();
        write!(f, "[{}]", axes.join(", "))
    }
}

impl fmt::Display for SliceAxis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = |bound: Option<i64>| bound.map(|n| n.to_string()).unwrap_or_default();
        write!(f, "{}:{}", bound(self.start), bound(self.stop))?;
        if self.step == 1 {
            Ok(())
        } else {
            write!(f, ":{}", self.step)
        }
    }
}
