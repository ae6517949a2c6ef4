//! Reductions over any set of axes.

mod plan;

use plan::Plan;

use crate::driver::{argument, family};
use crate::layout::{PerAxis, resolve_axes};
use crate::{Array, DType, Error, Result};

family!(REDUCE = "reduce", Plan);

/// The result has the operand's type, but for `ArgMax`. Half types accumulate in f32.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Reduction {
    /// For numbers. Integers wrap.
    Sum,
    /// For floats. The mean of nothing is NaN.
    Mean,
    /// NaN propagates. No reduced axis may be empty, here and below.
    Min,
    Max,
    /// The row-major position among the reduced axes of the first greatest element, as an i64.
    /// NaN counts as greatest.
    ArgMax,
}

/// `Results` in kernels/reduce.cu.
#[derive(Clone, Copy)]
#[repr(C)]
struct Results {
    values: u64,
    positions: u64,
    earlier_positions: u64,
    divisor: f64,
}

impl Array {
    /// Folds `axes` away or, with `keepdims`, down to length 1. The same operands always give
    /// the same bits.
    pub fn reduce(&self, op: Reduction, axes: &[isize], keepdims: bool) -> Result<Array> {
        let axes = resolve_axes(axes, self.rank())?;
        let count: usize = axes.iter().map(|&axis| self.shape()[axis]).product();
        match op {
            Reduction::Sum => self.dtype().require_number()?,
            Reduction::Mean => self.dtype().require_float()?,
            _ if count == 0 => return Err(Error::EmptyReduction),
            _ => {}
        }
        let length = |axis: usize| match axes.contains(&axis) {
            true => keepdims.then_some(1),
            false => Some(self.shape()[axis]),
        };
        let shape: PerAxis<_> = (0..self.rank()).filter_map(length).collect();
        Request {
            op,
            shape: &shape,
            count,
        }
        .run(self, &axes, None)
    }
}

/// What all the passes of one reduction share.
struct Request<'a> {
    op: Reduction,
    shape: &'a [usize],
    /// The elements behind each result.
    count: usize,
}

impl Request<'_> {
    /// `earlier` holds an argmax's positions for the values in `x`, if those came from a pass.
    fn run(&self, x: &Array, axes: &[usize], earlier: Option<&Array>) -> Result<Array> {
        let (device, is_argmax) = (x.device(), self.op == Reduction::ArgMax);
        let plan = Plan::new(x.layout(), x.dtype(), x.address(), axes, is_argmax);
        if plan.parts() == 1 {
            let out =
                device.unfilled(if is_argmax { DType::I64 } else { x.dtype() }, self.shape)?;
            let (values, positions) = if is_argmax {
                (None, Some(&out))
            } else {
                (Some(&out), None)
            };
            self.pass(&plan, x, [values, positions, earlier])?;
            return Ok(out);
        }

        let is_half = matches!(x.dtype(), DType::F16 | DType::BF16);
        let shape = [plan.results(), plan.parts().into()];
        let values = device.unfilled(if is_half { DType::F32 } else { x.dtype() }, &shape)?;
        let positions = is_argmax
            .then(|| device.unfilled(DType::I64, &shape))
            .transpose()?;
        self.pass(&plan, x, [Some(&values), positions.as_ref(), earlier])?;
        let out = self.run(&values, &[1], positions.as_ref())?;
        if is_half && !is_argmax {
            out.astype(x.dtype())
        } else {
            Ok(out)
        }
    }

    fn pass(&self, plan: &Plan, x: &Array, arrays: [Option<&Array>; 3]) -> Result<()> {
        let [values, positions, earlier_positions] =
            arrays.map(|array| array.map_or(0, Array::address));
        let results = Results {
            values,
            positions,
            earlier_positions,
            divisor: self.count as f64,
        };
        let from = x.address();
        let arguments = [
            argument(plan),
            argument(&results),
            argument(&from),
            argument(&self.op),
        ];
        // SAFETY: these are reduce.cu's parameters. The plan covers just `x`, and each array that
        // is written has one element for each part of each result.
        unsafe {
            x.device()
                .launch(&REDUCE, x.dtype(), plan.grid(), arguments)
        }
    }
}
