//! Comparisons, and choosing elements by their result.

use std::fmt;

use strum::{EnumString, IntoStaticStr, VariantArray};

use super::elementwise::{common, common_dtype, map_pairs};
use super::views::{stretch, stretched};
use super::{Definition, Operands, Rule, require_dtype};
use crate::array::{
    Answer, Array, Conventions, Expected, Layout, NoResult, broadcast_shapes, invalid,
};
use crate::{DType, Number};

/// A comparison, whose result is `bool`.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Compare::Less);
/// assert_eq!(op.layout(&[&x, &x]).unwrap().dtype, DType::Bool);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Compare {
    /// `x == y`
    Equal,
    /// `x != y`
    NotEqual,
    /// `x < y`
    Less,
    /// `x <= y`
    LessEqual,
    /// `x > y`
    Greater,
    /// `x >= y`
    GreaterEqual,
}

/// `where(condition, x, y)`
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let condition = Layout::dense(DType::Bool, vec![3]).unwrap();
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Where);
/// assert_eq!(op.layout(&[&condition, &x, &x]).unwrap().shape, [2, 3]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Where;

/// `masked_fill(x, mask, value)`: `mask` broadcasts to `x`, and `value` has rank 0.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let mask = Layout::dense(DType::Bool, vec![3]).unwrap();
/// let value = Layout::dense(DType::F32, vec![]).unwrap();
/// let op = Op::from(MaskedFill);
/// assert_eq!(op.layout(&[&x, &mask, &value]).unwrap().shape, [2, 3]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MaskedFill;

impl Compare {
    /// In the order of the variants.
    const SYMBOLS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];

    pub(in crate::array) fn from_symbol(symbol: &str) -> Option<Self> {
        Self::SYMBOLS
            .iter()
            .position(|text| *text == symbol)
            .map(|i| Self::VARIANTS[i])
    }

    fn holds(self, a: Number, b: Number) -> bool {
        match self {
            Self::Equal => a == b,
            Self::NotEqual => a != b,
            Self::Less => a < b,
            Self::LessEqual => a <= b,
            Self::Greater => a > b,
            Self::GreaterEqual => a >= b,
        }
    }
}

impl Definition for Compare {
    fn name(&self) -> &'static str {
        self.into()
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        Layout::dense(
            DType::Bool,
            common(self.name(), operands[0], operands[1])?.1,
        )
    }

    fn evaluate(
        &self,
        x: Operands<'_, Array>,
        result: &Layout,
        rules: &Conventions,
    ) -> Result<Expected, NoResult> {
        let dtype = x[0].layout.dtype;
        Ok(map_pairs(x, result, |a, b| {
            let flushed = rules.may_flush(dtype, a) || rules.may_flush(dtype, b);
            if flushed {
                Answer::Any
            } else {
                Answer::Bits(self.holds(a, b).into())
            }
        }))
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, operands: &[String]) -> fmt::Result {
        write!(
            f,
            "{} {} {}",
            operands[0],
            Self::SYMBOLS[*self as usize],
            operands[1]
        )
    }
}

impl Definition for Where {
    fn name(&self) -> &'static str {
        "where"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let condition = operands[0];
        require_dtype(
            "the condition of where",
            condition.dtype,
            condition.dtype == DType::Bool,
        )?;
        let (dtype, shape) = common(self.name(), operands[1], operands[2])?;
        Layout::dense(dtype, broadcast_shapes(&condition.shape, &shape)?)
    }

    fn evaluate(
        &self,
        x: Operands<'_, Array>,
        result: &Layout,
        _: &Conventions,
    ) -> Result<Expected, NoResult> {
        let [condition, a, b] = [0, 1, 2].map(|i| stretched(x[i], result));
        Ok(Expected::Exact(
            (0..result.len())
                .map(|i| if condition[i] != 0 { a[i] } else { b[i] })
                .collect(),
        ))
    }
}

impl Definition for MaskedFill {
    fn name(&self) -> &'static str {
        "masked_fill"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let (x, mask, value) = (operands[0], operands[1], operands[2]);
        require_dtype("a mask", mask.dtype, mask.dtype == DType::Bool)?;
        let dtype = common_dtype(self.name(), x, value)?;
        if value.rank() != 0 {
            return invalid(format!("the value has rank {}, not 0", value.rank()));
        }
        stretch(mask, &x.shape)?;
        Layout::dense(dtype, x.shape.clone())
    }

    fn rule<'a>(
        &'a self,
        operands: Operands<'a, Layout>,
        result: &'a Layout,
        _: &'a Conventions,
    ) -> Option<Rule<'a>> {
        let mask = stretch(operands[1], &result.shape).ok()?;
        Some(Box::new(move |position, read| {
            let (kept, value) = (read(0, position), read(2, 0));
            let is_masked = read(1, mask.address(position as u64) as usize) != 0;
            Answer::Bits(if is_masked { value } else { kept })
        }))
    }
}
