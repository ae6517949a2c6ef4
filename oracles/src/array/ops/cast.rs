//! `astype`.

use super::{Definition, Operands};
use crate::array::{Answer, Array, Conventions, Expected, FloatToInt, Layout, NoResult};
use crate::{DType, Number};

/// `astype(x, dtype)`
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Cast { dtype: DType::I8 });
/// assert_eq!(op.layout(&[&x]).unwrap().dtype, DType::I8);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Cast {
    /// The result's type.
    pub dtype: DType,
}

impl Cast {
    /// Whether an integer dtype has room for the whole part of `number`.
    fn holds(&self, number: Number) -> bool {
        let range = self.dtype.int_range();
        match number {
            Number::Int(n) => range.contains(&n),
            Number::Float(x) => x.is_finite() && range.contains(&(x as i128)),
        }
    }

    fn answer(&self, from: DType, number: Number, rules: &Conventions) -> Answer {
        let to = self.dtype;
        let bits = to.encode(number);
        if rules.may_flush(from, number) || rules.may_flush(to, to.decode(bits)) {
            return Answer::Any;
        }
        match number {
            Number::Float(_)
                if to.is_integer() && rules.float_to_int == FloatToInt::Unspecified =>
            {
                if self.holds(number) {
                    Answer::Bits(bits)
                } else {
                    Answer::Any
                }
            }
            Number::Int(n) if rules.leaves_open(to, n) => Answer::Any,
            // Most libraries reach a half type by way of f32, and so round twice.
            _ if matches!(to, DType::F16 | DType::BF16) => {
                let twice = to.encode(DType::F32.decode(DType::F32.encode(number)));
                Answer::one_of([bits, twice])
            }
            _ => Answer::Bits(bits),
        }
    }
}

impl Definition for Cast {
    fn name(&self) -> &'static str {
        "astype"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        Layout::dense(self.dtype, operands[0].shape.clone())
    }

    fn evaluate(
        &self,
        x: Operands<'_, Array>,
        _: &Layout,
        rules: &Conventions,
    ) -> Result<Expected, NoResult> {
        let from = x[0].layout.dtype;
        Ok(Expected::Judged(
            x[0].bits()
                .iter()
                .map(|&bits| self.answer(from, from.decode(bits), rules))
                .collect(),
        ))
    }

    fn may_refuse(&self, x: Operands<'_, Array>, rules: &Conventions) -> Option<&'static str> {
        let fits = |&bits: &u64| self.holds(x[0].layout.dtype.decode(bits));
        (rules.checked_casts && self.dtype.is_integer() && !x[0].bits().iter().all(fits))
            .then_some("a value that the new dtype cannot hold")
    }

    fn arguments(&self) -> String {
        format!(", {}", self.dtype)
    }
}
