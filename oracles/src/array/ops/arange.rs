//! `arange`.

use super::{Definition, Operands, require_dtype};
use crate::array::{Array, Conventions, Expected, Layout, NoResult, invalid};
use crate::syntax::{Arguments, Expr, SyntaxError};
use crate::{DType, Number};

/// `arange(stop)` or `arange(start, stop, step, dtype)`: integers, cast to the dtype.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let op = Op::from(Arange { start: 0, stop: 7, step: 2, dtype: DType::F32 });
/// assert_eq!(op.layout(&[]).unwrap().shape, [4]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Arange {
    /// The first value.
    pub start: i64,
    /// No value reaches it.
    pub stop: i64,
    /// It may be negative.
    pub step: i64,
    /// The result's type.
    pub dtype: DType,
}

impl Arange {
    pub(super) fn read(arguments: &mut Arguments<'_>) -> Result<Self, SyntaxError> {
        let first = arguments.required("start")?.int()?;
        let (start, stop) = arguments.or("stop", (0, first), |stop| Ok((first, stop.int()?)))?;
        let step = arguments.or("step", 1, Expr::int)?;
        Ok(Self {
            start,
            stop,
            step,
            dtype: arguments.or("dtype", DType::I64, Expr::word)?,
        })
    }
}

impl Definition for Arange {
    fn name(&self) -> &'static str {
        "arange"
    }

    fn layout(&self, _: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        require_dtype(self.name(), self.dtype, self.dtype != DType::Bool)?;
        if self.step == 0 {
            return invalid("the step of arange is 0");
        }
        let ahead = (self.stop > self.start) == (self.step > 0);
        let distance = if ahead {
            self.stop.abs_diff(self.start)
        } else {
            0
        };
        Layout::dense(
            self.dtype,
            vec![distance.div_ceil(self.step.unsigned_abs()) as usize],
        )
    }

    fn evaluate(
        &self,
        _: Operands<'_, Array>,
        result: &Layout,
        _: &Conventions,
    ) -> Result<Expected, NoResult> {
        let value = |i: usize| i128::from(self.start) + i as i128 * i128::from(self.step);
        Ok(Expected::Exact(
            (0..result.len())
                .map(|i| self.dtype.encode(Number::Int(value(i))))
                .collect(),
        ))
    }

    fn write(&self, f: &mut std::fmt::Formatter<'_>, _: &[String]) -> std::fmt::Result {
        let Self {
            start,
            stop,
            step,
            dtype,
        } = self;
        write!(f, "arange({start}, {stop}, {step}, {dtype})")
    }
}
