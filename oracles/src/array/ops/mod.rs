//! The operations. Each has its meaning here, and one row in `signature.rs` to read it from text.
//!
//! They follow NumPy, or PyTorch where NumPy lacks them, except that no operation changes its
//! operands' dtype by promotion.

mod arange;
mod assign;
mod binary;
mod cast;
mod conv;
mod elementwise;
mod excerpt;
mod index;
mod integer;
mod join;
mod lanewise;
mod matmul;
mod moments;
mod pad;
mod pool;
mod product;
mod reduce;
mod repeat;
mod reshape;
mod resize;
mod scatter;
mod select;
mod signature;
mod slice;
mod sliding;
mod spatial;
mod sum;
mod views;

use std::fmt;

pub use arange::Arange;
pub use assign::{Assign, Update, UpdateOp};
pub use binary::{BinaryConv, BinaryMatmul, BinaryOutput, BinaryPadding};
pub use cast::Cast;
pub use conv::{Conv, ConvTranspose};
pub use elementwise::{Binary, Unary};
pub use excerpt::Excerpt;
pub use index::{Gather, Take, resolve_id};
pub use join::{Concatenate, Stack};
pub use lanewise::{LaneOp, Lanewise};
pub use matmul::Matmul;
pub use moments::{Norm, NormKind, Var};
pub use pad::{Pad, PadMode, Side, Triangle};
pub use pool::{Pool, PoolKind};
pub use reduce::{Reduce, Reduction};
pub use repeat::{Repeat, Tile};
pub use reshape::{Copy, CopyMode, Reshape};
pub use resize::{Resize, ResizeMode};
pub use scatter::{IndexAdd, Scatter, ScatterOp};
pub use select::{Compare, MaskedFill, Where};
pub use signature::operands_of;
pub use slice::{Run, Slice, SliceAxis};
pub use sliding::SlidingWindows;
pub use views::{Broadcast, Expand, Flip, Permute, Squeeze};

pub(super) use elementwise::{DIVISION_ULPS, ROOT_EXP_LOG_ULPS, TANH_ULPS, approximate_ulps};
pub(super) use lanewise::{map_lanes, softmax};
pub(super) use matmul::map_dots;
pub(super) use reduce::map_reduced;
pub(super) use signature::{ARRAYS, signature};
pub(super) use sum::{accumulator, running_mean_roundings};
pub(super) use views::{stretch, stretched};

use super::{Answer, Array, Conventions, Expected, Input, Layout, NoResult};

/// Gives the bits of an element, by its operand's place and its row-major position there.
pub(super) type Read<'a> = &'a mut dyn FnMut(usize, usize) -> u64;

/// Gives the answer at a row-major position of a result. Which elements it reads must not depend on
/// their values: a window finds them by a dry run.
pub(super) type Rule<'a> = Box<dyn Fn(usize, Read<'_>) -> Answer + 'a>;

/// The operand and position of each element that a rule reads for one answer, in order.
pub(super) fn trace(rule: &Rule<'_>, position: usize) -> Vec<(usize, usize)> {
    let mut reads = Vec::new();
    rule(position, &mut |operand, position| {
        reads.push((operand, position));
        0
    });
    reads
}

pub(super) type Operands<'a, T> = &'a [&'a T];

/// What an operation means. It has either a `rule` or its own `evaluate`.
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
    ) -> Result<Expected, NoResult> {
        let layouts: Vec<_> = operands.iter().map(|x| &x.layout).collect();
        let bits: Vec<_> = operands.iter().map(|x| x.bits()).collect();
        let rule = self
            .rule(&layouts, result, conventions)
            .expect("it has a rule or its own evaluate");
        let mut read = |operand: usize, position: usize| bits[operand][position];
        Ok((0..result.len())
            .map(|position| rule(position, &mut read))
            .collect())
    }

    /// The same answers, an element at a time.
    fn rule<'a>(
        &'a self,
        _operands: Operands<'a, Layout>,
        _result: &'a Layout,
        _conventions: &'a Conventions,
    ) -> Option<Rule<'a>> {
        None
    }

    /// What in these operands' values a subject may refuse, although the request is valid.
    fn may_refuse(&self, _operands: Operands<'_, Array>, _: &Conventions) -> Option<&'static str> {
        None
    }

    fn reads_per_element(&self, _operands: Operands<'_, Layout>) -> usize {
        1
    }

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
        ///
        /// ```
        /// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
        /// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
        /// let op = Op::Binary(Binary::Add);
        /// assert_eq!(op.layout(&[&x, &x]), Ok(x));
        /// ```
        #[derive(Clone, Debug, PartialEq)]
        pub enum Op {
            $(#[doc = concat!("See [`type@", stringify!($name), "`].")] $name($name)),*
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
    Lanewise, Matmul, Arange, Var, Norm,
    Concatenate, Stack, Repeat, Tile, Pad, Triangle, SlidingWindows, Assign, Update,
    Scatter, IndexAdd, MaskedFill, Conv, ConvTranspose, Pool, Resize, BinaryConv, BinaryMatmul,
    Excerpt,
}

impl Op {
    /// The function's name in the text form.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
    /// assert_eq!(Op::Permute(Permute { axes: vec![1, 0] }).name(), "transpose");
    /// ```
    pub fn name(&self) -> &'static str {
        self.definition().name()
    }

    /// The result's layout: a view's within its operand's buffer, and otherwise a new array's.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
    /// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
    /// let flipped = Op::Flip(Flip { axes: vec![1] }).layout(&[&x]).unwrap();
    /// assert_eq!((flipped.offset, flipped.strides), (2, vec![3, -1]));
    /// ```
    pub fn layout(&self, operands: &[&Layout]) -> Result<Layout, NoResult> {
        self.definition().layout(operands)
    }

    /// Whether the result of a valid request can share its first operand's buffer.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
    /// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
    /// assert!(Op::Flip(Flip { axes: vec![1] }).is_view(&[&x]));
    /// ```
    pub fn is_view(&self, operands: &[&Layout]) -> bool {
        self.definition().is_view(operands)
    }

    /// About how many elements of the operands lie behind one element of a valid request's result.
    /// A window's cost is this times its size.
    #[doc(hidden)]
    pub fn reads_per_element(&self, operands: &[&Layout]) -> usize {
        self.definition().reads_per_element(operands)
    }

    /// What in these operands' values a subject may refuse, although the request is valid: one
    /// library gives some number for an integer divided by zero, and the next one panics.
    #[doc(hidden)]
    pub fn may_refuse(
        &self,
        operands: &[&Array],
        conventions: &Conventions,
    ) -> Option<&'static str> {
        let overflows =
            || !conventions.wraps_integers && self.has_open_integer(operands, conventions);
        self.definition()
            .may_refuse(operands, conventions)
            .or_else(|| overflows().then_some("an integer that overflows"))
    }

    fn has_open_integer(&self, operands: &[&Array], conventions: &Conventions) -> bool {
        self.evaluate(operands, conventions)
            .is_ok_and(|(result, answers)| {
                result.dtype.is_integer()
                    && (0..result.len()).any(|i| answers.answer(i) == Answer::Any)
            })
    }

    /// The result's layout and right answers.
    #[doc(hidden)]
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
