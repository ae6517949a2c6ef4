//! Runs a reduction in passes, each of which leaves a few parts of every result.

use super::plan::{Columns, Plan, Teams};
use crate::driver::{Kernel, argument, family};
use crate::{Array, DType, Result};

family!(REDUCE = "reduce", Teams);
family!(COLUMNS = "columns", Columns);

/// What the kernels can do. The other reductions are made of these.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub(super) enum Fold {
    Sum,
    Product,
    Max,
    ArgMax,
    SquaredDeviations,
}

/// `Task` in kernels/fold.cuh.
#[derive(Clone, Copy)]
#[repr(C)]
struct Task {
    values: u64,
    positions: u64,
    earlier_positions: u64,
    centres: u64,
    divisor: f64,
    toggle: u64,
    op: Fold,
    stays_wide: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub op: Fold,
    /// Of the result.
    pub shape: &'a [usize],
    /// `Max` and `ArgMax` look for the least element.
    pub is_reversed: bool,
    /// Of a float result.
    pub divisor: f64,
    /// A half type's result is left in f32.
    pub stays_wide: bool,
    /// What `SquaredDeviations` deviate from: one for each result, in the accumulator's type.
    pub centres: Option<&'a Array>,
    /// Where the operand's values came from, if from an earlier pass of `ArgMax`.
    pub earlier_positions: Option<&'a Array>,
}

impl<'a> Request<'a> {
    pub fn new(op: Fold, shape: &'a [usize]) -> Self {
        Self {
            op,
            shape,
            is_reversed: false,
            divisor: 1.0,
            stays_wide: false,
            centres: None,
            earlier_positions: None,
        }
    }

    pub fn run(&self, x: &Array, axes: &[usize]) -> Result<Array> {
        let (device, is_argmax) = (x.device(), self.op == Fold::ArgMax);
        let wide = x.dtype().accumulator();
        let dtype = match (is_argmax, self.stays_wide) {
            (true, _) => DType::I64,
            (false, true) => wide,
            (false, false) => x.dtype(),
        };
        let plan = Plan::new(x.layout(), x.dtype(), x.address(), axes, is_argmax);
        let Some((shape, parts_axis)) = plan.parts() else {
            let out = device.unfilled(dtype, self.shape)?;
            match is_argmax {
                true => self.pass(&plan, x, None, Some(&out))?,
                false => self.pass(&plan, x, Some(&out), None)?,
            }
            return Ok(out);
        };

        let values = device.unfilled(wide, &shape)?;
        let positions = is_argmax.then(|| device.unfilled(DType::I64, &shape));
        let positions = positions.transpose()?;
        let first = Self {
            divisor: 1.0,
            stays_wide: true,
            ..*self
        };
        first.pass(&plan, x, Some(&values), positions.as_ref())?;
        let rest = Request {
            op: match self.op {
                Fold::SquaredDeviations => Fold::Sum,
                op => op,
            },
            centres: None,
            earlier_positions: positions.as_ref(),
            ..*self
        };
        let out = rest.run(&values, &[parts_axis])?;
        out.into_dtype(dtype)
    }

    /// The bits that put every element of 8 bytes in the order in which the kernels take a maximum.
    fn toggle(&self, dtype: DType) -> u64 {
        if !matches!(self.op, Fold::Max | Fold::ArgMax) {
            return 0;
        }
        let signs = (1..=8 / dtype.size())
            .map(|k| 1 << (8 * dtype.size() * k - 1))
            .sum();
        let when = |applies: bool, bits: u64| if applies { bits } else { 0 };
        match dtype.is_float() {
            true => when(self.is_reversed, signs),
            false => when(dtype.is_signed_integer(), signs) ^ when(self.is_reversed, u64::MAX),
        }
    }

    fn pass(
        &self,
        plan: &Plan,
        x: &Array,
        values: Option<&Array>,
        positions: Option<&Array>,
    ) -> Result<()> {
        let address = |array: Option<&Array>| array.map_or(0, Array::address);
        let task = Task {
            values: address(values),
            positions: address(positions),
            earlier_positions: address(self.earlier_positions),
            centres: address(self.centres),
            divisor: self.divisor,
            toggle: self.toggle(x.dtype()),
            op: self.op,
            stays_wide: self.stays_wide.into(),
        };
        let (family, plan_argument) = match plan {
            Plan::Teams(teams) => (&REDUCE, argument(teams)),
            Plan::Columns(columns) => (&COLUMNS, argument(columns)),
        };
        let (kernel, from) = (Kernel::ignoring_sign(x.dtype()), x.address());
        let arguments = [plan_argument, argument(&task), argument(&from)];
        // SAFETY: reduce.cu and columns.cu take these. The plan covers just `x`, and each array that
        // is written has one element for each part of each result.
        unsafe { x.device().launch(family, kernel, plan.grid(), arguments) }
    }
}
