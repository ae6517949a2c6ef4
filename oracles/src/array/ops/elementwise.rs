//! Arithmetic, with broadcasting.

use std::cmp::Ordering;
use std::fmt;

use strum::{EnumString, IntoStaticStr, VariantArray};

use super::views::stretched;
use super::{Definition, Op, Operands, integer, require_dtype};
use crate::DType;
use crate::Number::{self, Float, Int};
use crate::array::{
    Answer, Array, Conventions, Expected, Layout, NanRule, NoResult, broadcast_shapes,
};

/// A function of each element.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Unary::Sqrt);
/// assert_eq!(op.layout(&[&x]).unwrap().shape, [2, 3]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Unary {
    /// `-x`. Integers wrap.
    Negative,
    /// The magnitude. Integers wrap.
    Abs,
    /// `x * x`
    Square,
    /// -1, 0 or 1.
    Sign,
    /// Rounds down.
    Floor,
    /// Rounds up.
    Ceil,
    /// The square root.
    Sqrt,
    /// `1 / x`
    Reciprocal,
    /// `e` to the power `x`.
    Exp,
    /// The natural logarithm.
    Log,
    /// The hyperbolic tangent.
    Tanh,
    /// Every bit of an integer, or a truth value.
    Invert,
}

/// A function of two operands, which broadcast.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 1]).unwrap();
/// let y = Layout::dense(DType::F32, vec![3]).unwrap();
/// let op = Op::from(Binary::Add);
/// assert_eq!(op.layout(&[&x, &y]).unwrap().shape, [2, 3]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Binary {
    /// `x + y`. Integers wrap.
    Add,
    /// `x - y`. Integers wrap.
    Subtract,
    /// `x * y`. Integers wrap.
    Multiply,
    /// `x / y`, of floats.
    Divide,
    /// The greater. `Conventions::nan` says what a NaN does.
    Maximum,
    /// The lesser, likewise.
    Minimum,
    /// Rounds as `Conventions::int_division` says.
    FloorDivide,
    /// What `FloorDivide` leaves.
    Remainder,
    /// `x << y`
    LeftShift,
    /// Keeps the sign of a signed integer.
    RightShift,
    /// `x & y`
    BitwiseAnd,
    /// `x | y`
    BitwiseOr,
    /// `x ^ y`
    BitwiseXor,
}

// The errors that OpenCL allows single precision, in units in the last place. They cover CUDA's
// documented ones, and those of the usual host libraries.
pub(in crate::array) const DIVISION_ULPS: f64 = 2.5;
pub(in crate::array) const ROOT_EXP_LOG_ULPS: f64 = 3.0;
pub(in crate::array) const TANH_ULPS: f64 = 5.0;

/// An f64 reference for a function that is not correctly rounded.
fn approximately(dtype: DType, value: f64, ulps: f64) -> Answer {
    Answer::within(dtype, value, approximate_ulps(dtype, ulps), 0.0)
}

/// The error allowed in `dtype` to a function that single precision gets within `ulps`.
pub(in crate::array) fn approximate_ulps(dtype: DType, ulps: f64) -> f64 {
    match dtype {
        // The reference is itself an ulp off.
        DType::F64 => ulps + 1.0,
        // A half type has only a few bits to lose; hardware and wider arithmetic both stay in this.
        DType::F16 | DType::BF16 => 2.0,
        _ => ulps,
    }
}

/// Opens an answer that flushing subnormals to zero could change.
fn allow_flush(answer: Answer, dtype: DType, operands: &[Number], rules: &Conventions) -> Answer {
    let flushed = rules.flushes_subnormals
        && operands
            .iter()
            .chain([&dtype.decode(answer.nominal(dtype))])
            .any(|&x| rules.may_flush(dtype, x));
    if flushed { Answer::Any } else { answer }
}

/// The larger of two numbers, or with `Ordering::Less` the smaller. `None` when that is unspecified.
pub(super) fn extreme(a: Number, b: Number, wanted: Ordering, rule: NanRule) -> Option<Number> {
    match (b.partial_cmp(&a), rule) {
        (Some(order), _) => Some(if order == wanted { b } else { a }),
        (None, NanRule::Propagate) => Some(Float(f64::NAN)),
        (None, NanRule::Ignore) => Some(if a.is_nan() { b } else { a }),
        (None, NanRule::Unspecified) => None,
    }
}

/// The dtype and broadcast shape of two operands.
pub(super) fn common(name: &str, x: &Layout, y: &Layout) -> Result<(DType, Vec<usize>), NoResult> {
    Ok((
        common_dtype(name, x, y)?,
        broadcast_shapes(&x.shape, &y.shape)?,
    ))
}

pub(super) fn common_dtype(name: &str, x: &Layout, y: &Layout) -> Result<DType, NoResult> {
    if x.dtype != y.dtype {
        let why = format!(
            "{name} needs one dtype, not {} and {}: use astype",
            x.dtype, y.dtype
        );
        return Err(NoResult::Undefined(why));
    }
    Ok(x.dtype)
}

pub(super) fn map_pairs(
    operands: Operands<'_, Array>,
    result: &Layout,
    f: impl Fn(Number, Number) -> Answer,
) -> Expected {
    let dtype = operands[0].layout.dtype;
    let pairs = stretched(operands[0], result)
        .into_iter()
        .zip(stretched(operands[1], result));
    Expected::Judged(
        pairs
            .map(|(a, b)| f(dtype.decode(a), dtype.decode(b)))
            .collect(),
    )
}

impl Unary {
    /// Whether the operation is defined for this dtype.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
    /// assert!(Unary::Sqrt.takes(DType::F32) && !Unary::Sqrt.takes(DType::I32));
    /// ```
    pub fn takes(self, dtype: DType) -> bool {
        match self {
            Self::Negative | Self::Abs | Self::Square | Self::Sign => dtype != DType::Bool,
            Self::Invert => !dtype.is_float(),
            _ => dtype.is_float(),
        }
    }

    fn answer(self, dtype: DType, number: Number, conventions: &Conventions) -> Answer {
        let exact = |number| conventions.fit(dtype, number);
        let x = number.to_f64();
        let keeps_nan = conventions.sign_keeps_nan && conventions.nan == NanRule::Propagate;
        match (self, number) {
            (Self::Negative, Int(n)) => exact(Int(-n)),
            (Self::Abs, Int(n)) => exact(Int(n.abs())),
            (Self::Square, Int(n)) => exact(Int(n.wrapping_mul(n))),
            (Self::Sign, Int(n)) => exact(Int(n.signum())),
            (Self::Invert, _) => integer::invert(dtype, number),
            (Self::Negative, _) => exact(Float(-x)),
            (Self::Abs, _) => exact(Float(x.abs())),
            (Self::Square, _) => exact(Float(x * x)),
            (Self::Sign, _) if x.is_nan() && !keeps_nan => Answer::Any,
            (Self::Sign, _) => {
                Answer::either_zero(dtype, Float(if x == 0.0 { x } else { x.signum() }))
            }
            (Self::Floor, _) => exact(Float(x.floor())),
            (Self::Ceil, _) => exact(Float(x.ceil())),
            (Self::Sqrt, _) => approximately(dtype, x.sqrt(), ROOT_EXP_LOG_ULPS),
            (Self::Reciprocal, _) => approximately(dtype, x.recip(), DIVISION_ULPS),
            (Self::Exp, _) => approximately(dtype, x.exp(), ROOT_EXP_LOG_ULPS),
            (Self::Log, _) => approximately(dtype, x.ln(), ROOT_EXP_LOG_ULPS),
            (Self::Tanh, _) => approximately(dtype, x.tanh(), TANH_ULPS),
        }
    }
}

impl Definition for Unary {
    fn name(&self) -> &'static str {
        self.into()
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let x = operands[0];
        require_dtype(self.name(), x.dtype, self.takes(x.dtype))?;
        Layout::dense(x.dtype, x.shape.clone())
    }

    fn evaluate(
        &self,
        x: Operands<'_, Array>,
        result: &Layout,
        rules: &Conventions,
    ) -> Result<Expected, NoResult> {
        let dtype = result.dtype;
        let numbers = x[0].bits().iter().map(|&bits| dtype.decode(bits));
        Ok(Expected::Judged(
            numbers
                .map(|x| allow_flush(self.answer(dtype, x, rules), dtype, &[x], rules))
                .collect(),
        ))
    }
}

impl Binary {
    const SYMBOLS: [(&str, Self); 4] = [
        ("+", Self::Add),
        ("-", Self::Subtract),
        ("*", Self::Multiply),
        ("/", Self::Divide),
    ];

    /// These are read too, but written by name.
    const OTHER_SYMBOLS: [(&str, Self); 7] = [
        ("//", Self::FloorDivide),
        ("%", Self::Remainder),
        ("<<", Self::LeftShift),
        (">>", Self::RightShift),
        ("&", Self::BitwiseAnd),
        ("|", Self::BitwiseOr),
        ("^", Self::BitwiseXor),
    ];

    /// Whether the operation is defined for this dtype.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
    /// assert!(!Binary::LeftShift.takes(DType::F32));
    /// ```
    pub fn takes(self, dtype: DType) -> bool {
        match self {
            Self::Maximum | Self::Minimum => true,
            Self::Divide => dtype.is_float(),
            Self::Add | Self::Subtract | Self::Multiply => dtype != DType::Bool,
            Self::BitwiseAnd | Self::BitwiseOr | Self::BitwiseXor => !dtype.is_float(),
            _ => dtype.is_integer(),
        }
    }

    pub(in crate::array) fn from_symbol(symbol: &str) -> Option<Self> {
        Self::SYMBOLS
            .into_iter()
            .chain(Self::OTHER_SYMBOLS)
            .find_map(|(text, op)| (text == symbol).then_some(op))
    }

    // f64 has more than twice the digits of the narrower types, so rounding its result again gives
    // the correctly rounded one.
    fn answer(self, dtype: DType, a: Number, b: Number, conventions: &Conventions) -> Answer {
        let exact = |number| conventions.fit(dtype, number);
        let pick = |wanted| {
            extreme(a, b, wanted, conventions.nan)
                .map_or(Answer::Any, |n| Answer::either_zero(dtype, n))
        };
        match (self, a, b) {
            (Self::Add, Int(a), Int(b)) => exact(Int(a + b)),
            (Self::Subtract, Int(a), Int(b)) => exact(Int(a - b)),
            (Self::Multiply, Int(a), Int(b)) => exact(Int(a.wrapping_mul(b))),
            (Self::Add, ..) => exact(Float(a.to_f64() + b.to_f64())),
            (Self::Subtract, ..) => exact(Float(a.to_f64() - b.to_f64())),
            (Self::Multiply, ..) => exact(Float(a.to_f64() * b.to_f64())),
            (Self::Divide, ..) => approximately(dtype, a.to_f64() / b.to_f64(), DIVISION_ULPS),
            (Self::Maximum, ..) => pick(Ordering::Greater),
            (Self::Minimum, ..) => pick(Ordering::Less),
            _ => integer::binary(self, dtype, a, b, conventions).map_or(Answer::Any, exact),
        }
    }

    pub(super) fn judge(self, dtype: DType, a: Number, b: Number, rules: &Conventions) -> Answer {
        allow_flush(self.answer(dtype, a, b, rules), dtype, &[a, b], rules)
    }
}

impl Definition for Binary {
    fn name(&self) -> &'static str {
        self.into()
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        require_dtype(
            self.name(),
            operands[0].dtype,
            self.takes(operands[0].dtype),
        )?;
        let (dtype, shape) = common(self.name(), operands[0], operands[1])?;
        Layout::dense(dtype, shape)
    }

    fn evaluate(
        &self,
        x: Operands<'_, Array>,
        result: &Layout,
        rules: &Conventions,
    ) -> Result<Expected, NoResult> {
        let dtype = result.dtype;
        Ok(map_pairs(x, result, |a, b| self.judge(dtype, a, b, rules)))
    }

    fn may_refuse(&self, x: Operands<'_, Array>, rules: &Conventions) -> Option<&'static str> {
        let why = match self {
            Self::FloorDivide | Self::Remainder => "a zero divisor, or a quotient that overflows",
            Self::LeftShift | Self::RightShift => "a shift count that is not below the width",
            _ => return None,
        };
        Op::from(*self).has_open_integer(x, rules).then_some(why)
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, operands: &[String]) -> fmt::Result {
        match Self::SYMBOLS.iter().find(|(_, op)| op == self) {
            Some((symbol, _)) => write!(f, "{} {symbol} {}", operands[0], operands[1]),
            None => write!(f, "{}({})", self.name(), operands.join(", ")),
        }
    }
}
