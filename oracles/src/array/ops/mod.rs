//! The operations. Each is one [`Definition`], and one row in `signature` to read it from text.
//!
//! They follow NumPy, except that no operation changes its operands' dtype by promotion.

mod arange;
mod cast;
mod elementwise;
mod index;
mod lanewise;
mod matmul;
mod reduce;
mod reshape;
mod slice;
mod sum;
mod views;

use std::fmt;

pub use arange::Arange;
pub use cast::Cast;
pub use elementwise::{Binary, Compare, Unary, Where};
pub use index::{Gather, Take};
pub use lanewise::{LaneOp, Lanewise};
pub use matmul::Matmul;
pub use reduce::{Reduce, Reduction};
pub use reshape::{Copy, CopyMode, Reshape};
pub use slice::{Run, Slice, SliceAxis};
pub use views::{Broadcast, Expand, Flip, Permute, Squeeze};

pub(super) use elementwise::{DIVISION_ULPS, ROOT_EXP_LOG_ULPS, TANH_ULPS, approximate_ulps};
pub(super) use lanewise::{map_lanes, softmax};
pub(super) use matmul::map_dots;
pub(super) use reduce::map_reduced;
pub(super) use sum::accumulator;
pub(super) use views::stretched;

use super::{Array, Conventions, Expected, Input, Layout, NoResult};
use crate::syntax::{Arguments, Expr, SyntaxError};

pub(super) type Operands<'a, T> = &'a [&'a T];

/// What an operation means.
pub(super) trait Definition {
    fn name(&self) -> &'static str;

    /// The result's layout: a view's within its operand's buffer, and otherwise a new array's.
    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult>;

    /// Whether the result can share its first operand's buffer.
    fn is_view(&self, _operands: Operands<'_, Layout>) -> bool {
        false
    }

    /// The right answers, for a request that `layout` accepted and answered with `result`.
    fn evaluate(
        &self,
        operands: Operands<'_, Array>,
        result: &Layout,
        conventions: &Conventions,
    ) -> Result<Expected, NoResult>;

    /// The arguments that follow the operands, each with a comma before it.
    fn arguments(&self) -> String {
        String::new()
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, operands: &[String]) -> fmt::Result {
        write!(
            f,
            "{}({}{})",
            self.name(),
            operands.join(", "),
            self.arguments()
        )
    }
}

macro_rules! operations {
    ($($name:ident),* $(,)?) => {
        /// An operation with its arguments, but without its operands.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Op {
            $($name($name)),*
        }

        impl Op {
            pub(super) fn definition(&self) -> &dyn Definition {
                match self {
                    $(Self::$name(op) => op),*
                }
            }
        }

        $(impl From<$name> for Op {
            fn from(op: $name) -> Self {
                Self::$name(op)
            }
        })*
    };
}

operations! {
    Input, Reshape, Copy, Permute, Slice, Flip, Broadcast, Squeeze, Expand,
    Unary, Binary, Compare, Where, Cast, Reduce, Take, Gather,
    Lanewise, Matmul, Arange,
}

impl Op {
    /// The function's name in the text form.
    pub fn name(&self) -> &'static str {
        self.definition().name()
    }

    /// The result's layout: a view's within its operand's buffer, and otherwise a new array's.
    pub fn layout(&self, operands: &[&Layout]) -> Result<Layout, NoResult> {
        self.definition().layout(operands)
    }

    /// Whether the result of a valid request can share its first operand's buffer.
    pub fn is_view(&self, operands: &[&Layout]) -> bool {
        self.definition().is_view(operands)
    }

    /// The result's layout and right answers.
    pub fn evaluate(
        &self,
        operands: &[&Array],
        conventions: &Conventions,
    ) -> Result<(Layout, Expected), NoResult> {
        let layouts: Vec<_> = operands.iter().map(|operand| &operand.layout).collect();
        let layout = self.layout(&layouts)?;
        let expected = self.definition().evaluate(operands, &layout, conventions)?;
        Ok((layout, expected))
    }
}

/// Reads the arguments after the operands, given the rank of the first operand.
type ReadArguments = Box<dyn FnOnce(&mut Arguments<'_>, usize) -> Result<Op, SyntaxError>>;
type Signature = (&'static [&'static str], ReadArguments);

/// The operands that the function `name` takes, and how to read its other arguments.
pub(super) fn signature(name: &str) -> Option<Signature> {
    fn row<T: Into<Op>>(
        operands: &'static [&'static str],
        read: impl FnOnce(&mut Arguments<'_>, usize) -> Result<T, SyntaxError> + 'static,
    ) -> Option<Signature> {
        Some((
            operands,
            Box::new(|arguments, rank| read(arguments, rank).map(T::into)),
        ))
    }
    let every = |rank: usize| (0..rank as i64).collect::<Vec<_>>();
    match name {
        "reshape" => row(&["x"], |a, _| Reshape::read(a)),
        "copy" => row(&["x"], |a, _| Copy::read(a)),
        "transpose" => row(&["x"], |a, rank| {
            Ok(Permute {
                axes: a.or("axes", (0..rank as i64).rev().collect(), Expr::ints)?,
            })
        }),
        "flip" => row(&["x"], move |a, rank| {
            Ok(Flip {
                axes: a.or("axis", every(rank), Expr::ints)?,
            })
        }),
        "broadcast_to" => row(&["x"], |a, _| {
            Ok(Broadcast {
                shape: a.required("shape")?.ints()?,
            })
        }),
        "squeeze" => row(&["x"], |a, _| {
            Ok(Squeeze {
                axis: a.required("axis")?.int()?,
            })
        }),
        "expand_dims" => row(&["x"], |a, _| {
            Ok(Expand {
                axis: a.required("axis")?.int()?,
            })
        }),
        "where" => row(&["condition", "x", "y"], |_, _| Ok(Where)),
        "astype" => row(&["x"], |a, _| {
            Ok(Cast {
                dtype: a.required("dtype")?.word()?,
            })
        }),
        "take" => row(&["x", "ids"], |a, _| {
            Ok(Take {
                axis: a.required("axis")?.int()?,
            })
        }),
        "gather" => row(&["x", "ids"], |a, _| {
            Ok(Gather {
                axis: a.required("axis")?.int()?,
            })
        }),
        "matmul" => row(&["a", "b"], |_, _| Ok(Matmul)),
        "arange" => row(&[], |a, _| Arange::read(a)),
        _ if let Ok(kind) = name.parse() => {
            row(&["x"], move |a, rank| Lanewise::read(kind, a, rank))
        }
        _ if let Ok(op) = name.parse::<Unary>() => row(&["x"], move |_, _| Ok(op)),
        _ if let Ok(op) = name.parse::<Binary>() => row(&["x", "y"], move |_, _| Ok(op)),
        _ if let Ok(op) = name.parse::<Compare>() => row(&["x", "y"], move |_, _| Ok(op)),
        _ if let Ok(kind) = name.parse() => row(&["x"], move |a, rank| {
            let axes = a.or("axis", every(rank), Expr::ints)?;
            Ok(Reduce {
                kind,
                axes,
                keep_dims: a.or("keepdims", false, Expr::flag)?,
            })
        }),
        _ => None,
    }
}

/// The names of the operands of the function `name`, if the text form has it.
pub fn operands_of(name: &str) -> Option<&'static [&'static str]> {
    signature(name).map(|(operands, _)| operands)
}

/// `, axis=1` for one axis, and `, axis=[0, 2]` for any other number.
fn axis_argument(axes: &[i64]) -> String {
    match axes {
        [axis] => format!(", axis={axis}"),
        _ => format!(", axis={axes:?}"),
    }
}

/// Refuses to define `name` on a dtype that it does not take.
fn require_dtype(name: &str, dtype: crate::DType, takes_it: bool) -> Result<(), NoResult> {
    if takes_it {
        Ok(())
    } else {
        Err(NoResult::Undefined(format!(
            "{name} is not defined for {dtype}"
        )))
    }
}
