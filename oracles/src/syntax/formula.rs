//! Size expressions: unbounded integers over numbered variables.

use dashu_int::IBig;
use dashu_int::ops::{Abs, DivRem};

use super::{Expr, Kind, SyntaxError};
use crate::Number;

/// More parts than any real formula has. A name may stand for many, and a chain of comparisons
/// repeats its middle, so each level is held to it.
const MAX_PARTS: usize = 2048;

/// An expression such as `ceil_div(N, 256)` or `N % 64 == 0 && S >= L`. A condition is 1 or 0.
#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    Constant(i128),
    /// A position among the values that [`Formula::value`] is given.
    Variable(usize),
    Apply(Operator, Box<Formula>, Box<Formula>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
pub enum Operator {
    #[strum(serialize = "+")]
    Add,
    #[strum(serialize = "-")]
    Subtract,
    #[strum(serialize = "*")]
    Multiply,
    /// Rounds down, as does the quotient behind [`Operator::Remainder`].
    #[strum(serialize = "/", serialize = "//")]
    Divide,
    #[strum(serialize = "%")]
    Remainder,
    #[strum(serialize = "ceil_div")]
    CeilDiv,
    #[strum(serialize = "min")]
    Min,
    #[strum(serialize = "max")]
    Max,
    #[strum(serialize = "==")]
    Equal,
    #[strum(serialize = "!=")]
    NotEqual,
    #[strum(serialize = "<")]
    Less,
    #[strum(serialize = "<=")]
    LessEqual,
    #[strum(serialize = ">")]
    Greater,
    #[strum(serialize = ">=")]
    GreaterEqual,
    #[strum(serialize = "&&")]
    And,
    #[strum(serialize = "||")]
    Or,
}

impl Operator {
    pub fn compares(self) -> bool {
        matches!(
            self,
            Self::Equal
                | Self::NotEqual
                | Self::Less
                | Self::LessEqual
                | Self::Greater
                | Self::GreaterEqual
        )
    }

    /// `None` for a division by zero.
    fn apply(self, a: IBig, b: IBig) -> Option<IBig> {
        let floored = |a: IBig, b: &IBig| {
            let (quotient, rest) = (!b.is_zero()).then(|| a.div_rem(b))?;
            let signs_differ = (&rest + b).abs() < b.abs();
            Some(if signs_differ {
                (quotient - 1, rest + b)
            } else {
                (quotient, rest)
            })
        };
        Some(match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => floored(a, &b)?.0,
            Self::Remainder => floored(a, &b)?.1,
            Self::CeilDiv => -floored(-a, &b)?.0,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Equal => (a == b).into(),
            Self::NotEqual => (a != b).into(),
            Self::Less => (a < b).into(),
            Self::LessEqual => (a <= b).into(),
            Self::Greater => (a > b).into(),
            Self::GreaterEqual => (a >= b).into(),
            Self::And => (!a.is_zero() && !b.is_zero()).into(),
            Self::Or => (!a.is_zero() || !b.is_zero()).into(),
        })
    }
}

/// Says what a name stands for. It is also given the name's expression, for errors to point at.
type Resolve<'a> = dyn FnMut(&str, &Expr) -> Result<Formula, SyntaxError> + 'a;

impl Formula {
    pub const FUNCTIONS: [&str; 3] = ["min", "max", "ceil_div"];

    pub fn read(expr: &Expr, resolve: &mut Resolve<'_>) -> Result<Self, SyntaxError> {
        let formula = Self::read_unchecked(expr, resolve)?;
        let excess = formula.parts().nth(MAX_PARTS).map(drop);
        match excess {
            Some(()) => {
                Err(expr.error(format!("a size expression is limited to {MAX_PARTS} terms")))
            }
            None => Ok(formula),
        }
    }

    fn read_unchecked(expr: &Expr, resolve: &mut Resolve<'_>) -> Result<Self, SyntaxError> {
        match &expr.kind {
            Kind::Number(Number::Int(n)) => Ok(Self::Constant(*n)),
            Kind::Name(name) => resolve(name, expr),
            Kind::Prefix(symbol @ ("-" | "!"), operand) => {
                let operator = if *symbol == "-" {
                    Operator::Subtract
                } else {
                    Operator::Equal
                };
                Ok(Self::Constant(0).with(operator, Self::read(operand, resolve)?))
            }
            Kind::Infix(symbol, left, right) if let Ok(operator) = symbol.parse::<Operator>() => {
                let (first, second) = (Self::read(left, resolve)?, Self::read(right, resolve)?);
                // `a <= b <= c` means what it does in Python. Brackets move the left side's start.
                if let (Self::Apply(inner, _, middle), Kind::Infix(_, start, _)) =
                    (&first, &left.kind)
                    && operator.compares()
                    && inner.compares()
                    && start.span.start == left.span.start
                {
                    let next = middle.clone().with(operator, second);
                    return Ok(first.with(Operator::And, next));
                }
                Ok(first.with(operator, second))
            }
            Kind::Call(function, arguments) => {
                let operator: Operator = function.parse().map_err(|_| {
                    expr.error(format!(
                        "`{function}` does not apply to sizes{}",
                        super::hint(function, Self::FUNCTIONS)
                    ))
                })?;
                let too_many = operator == Operator::CeilDiv && arguments.len() > 2;
                if arguments.len() < 2
                    || too_many
                    || arguments.iter().any(|given| given.name.is_some())
                {
                    return Err(expr.error(format!("write this as {function}(a, b)")));
                }
                if arguments.len() > super::MAX_DEPTH {
                    return Err(expr.error(format!(
                        "{function} is limited to {} arguments",
                        super::MAX_DEPTH
                    )));
                }
                let first = Self::read(&arguments[0].value, resolve)?;
                arguments[1..].iter().try_fold(first, |so_far, next| {
                    Ok(so_far.with(operator, Self::read(&next.value, resolve)?))
                })
            }
            _ => Err(expr.error("expected a whole number, or arithmetic on sizes")),
        }
    }

    pub fn with(self, operator: Operator, other: Self) -> Self {
        Self::Apply(operator, self.into(), other.into())
    }

    /// `None` if it divides by zero. A result past 127 bits saturates; nothing before it does.
    pub fn value(&self, variables: &[u64]) -> Option<i128> {
        let value = self.unbounded(variables)?;
        Some(i128::try_from(&value).unwrap_or(if value < IBig::ZERO {
            i128::MIN
        } else {
            i128::MAX
        }))
    }

    /// A condition that divides by zero does not hold.
    pub fn holds(&self, variables: &[u64]) -> bool {
        self.unbounded(variables)
            .is_some_and(|value| !value.is_zero())
    }

    fn unbounded(&self, variables: &[u64]) -> Option<IBig> {
        match self {
            Self::Constant(n) => Some((*n).into()),
            Self::Variable(index) => Some(variables[*index].into()),
            Self::Apply(operator, left, right) => match (operator, left.unbounded(variables)?) {
                (Operator::And, left) if left.is_zero() => Some(IBig::ZERO),
                (Operator::Or, left) if !left.is_zero() => Some(IBig::ONE),
                (_, left) => operator.apply(left, right.unbounded(variables)?),
            },
        }
    }

    /// This formula and every one inside it.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let part = pending.pop()?;
            if let Self::Apply(_, left, right) = part {
                pending.extend([&**right, &**left]);
            }
            Some(part)
        })
    }

    /// The variables that it uses, with repeats.
    pub fn variables(&self) -> impl Iterator<Item = usize> {
        self.parts().filter_map(|part| match part {
            Self::Variable(index) => Some(*index),
            _ => None,
        })
    }
}
