//! Borders and triangles.

use strum::{Display, EnumString, VariantArray};

use super::{Definition, Operands, Rule};
use crate::array::layout::checked_length;
use crate::array::{Answer, Conventions, Layout, NoResult, invalid};
use crate::syntax::{Arguments, Expr, SyntaxError};

/// `pad(x, [[before, after], ...], mode)`, with a pair for every axis.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Pad { widths: vec![[0, 0], [1, 2]], mode: PadMode::Edge });
/// assert_eq!(op.layout(&[&x]).unwrap().shape, [2, 6]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Pad {
    /// How much is added before and after each axis.
    pub widths: Vec<[usize; 2]>,
    /// What is added.
    pub mode: PadMode,
}

/// What a [`Pad`] adds.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// assert_eq!("reflect".parse(), Ok(PadMode::Reflect));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum PadMode {
    /// Zeros.
    Constant,
    /// The nearest element.
    Edge,
    /// Mirrored about the edge element, as many times over as the width needs.
    Reflect,
}

/// `triu(x, k)` or `tril(x, k)` over the last two axes: zeros beyond the diagonal `column - row = k`.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Triangle { side: Side::Upper, k: 1 });
/// assert_eq!(op.layout(&[&x]).unwrap().shape, [2, 3]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Triangle {
    /// The part that is kept.
    pub side: Side,
    /// The last diagonal that is kept: 0 is the main one, and those above it are positive.
    pub k: i64,
}

/// The part that is kept.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// assert_eq!(Op::from(Triangle { side: Side::Lower, k: 0 }).name(), "tril");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The diagonal and what is above it.
    Upper,
    /// The diagonal and what is below it.
    Lower,
}

impl Pad {
    pub(super) fn read(arguments: &mut Arguments<'_>) -> Result<Self, SyntaxError> {
        let widths = arguments.required("widths")?.list()?.iter().map(Expr::pair);
        Ok(Self {
            widths: widths.collect::<Result<_, _>>()?,
            mode: arguments.or("mode", PadMode::Constant, Expr::word)?,
        })
    }

    /// The index that stands for `i`, which may lie outside `0..length`.
    fn source(&self, i: i128, length: i128) -> Option<usize> {
        let inside = match self.mode {
            PadMode::Constant => (0..length).contains(&i).then_some(i)?,
            PadMode::Edge => i.clamp(0, length - 1),
            PadMode::Reflect => {
                let period = (2 * (length - 1)).max(1);
                i.rem_euclid(period).min((-i).rem_euclid(period))
            }
        };
        Some(inside as usize)
    }
}

impl Definition for Pad {
    fn name(&self) -> &'static str {
        "pad"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let x = operands[0];
        if self.widths.len() != x.rank() {
            return invalid(format!(
                "{} axes are padded at rank {}",
                self.widths.len(),
                x.rank()
            ));
        }
        let padded = |(&length, &[before, after]): (&usize, &[usize; 2])| {
            if length == 0 && [before, after] != [0, 0] && self.mode != PadMode::Constant {
                return invalid("an empty axis has no element to pad with");
            }
            checked_length(
                length
                    .checked_add(before)
                    .and_then(|n| n.checked_add(after)),
            )
        };
        let shape = x.shape.iter().zip(&self.widths).map(padded);
        Layout::dense(x.dtype, shape.collect::<Result<_, _>>()?)
    }

    fn rule<'a>(
        &'a self,
        operands: Operands<'a, Layout>,
        result: &'a Layout,
        _: &'a Conventions,
    ) -> Option<Rule<'a>> {
        let x = operands[0];
        Some(Box::new(move |position, read| {
            let index = result.index_of(position);
            let source = |axis: usize| {
                self.source(
                    index[axis] as i128 - self.widths[axis][0] as i128,
                    x.shape[axis] as i128,
                )
            };
            let source: Option<Vec<_>> = (0..x.rank()).map(source).collect();
            Answer::Bits(source.map_or(0, |index| read(0, x.position_of(index))))
        }))
    }

    fn arguments(&self) -> String {
        format!(", {:?}, mode={}", self.widths, self.mode)
    }
}

impl Triangle {
    pub(super) fn read(side: Side, arguments: &mut Arguments<'_>) -> Result<Self, SyntaxError> {
        Ok(Self {
            side,
            k: arguments.or("k", 0, Expr::int)?,
        })
    }
}

impl Definition for Triangle {
    fn name(&self) -> &'static str {
        match self.side {
            Side::Upper => "triu",
            Side::Lower => "tril",
        }
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        match operands[0].rank() {
            0 => invalid("an array of rank 0 has no triangle"),
            1 => Err(NoResult::Undefined(
                "libraries differ on the triangle of an array of rank 1".into(),
            )),
            _ => Layout::dense(operands[0].dtype, operands[0].shape.clone()),
        }
    }

    fn rule<'a>(
        &'a self,
        _: Operands<'a, Layout>,
        result: &'a Layout,
        _: &'a Conventions,
    ) -> Option<Rule<'a>> {
        let &[rows, columns] = result.shape.last_chunk()?;
        Some(Box::new(move |position, read| {
            let diagonal = (position % columns) as i64 - (position / columns % rows) as i64;
            let is_kept = match self.side {
                Side::Upper => diagonal >= self.k,
                Side::Lower => diagonal <= self.k,
            };
            Answer::Bits(if is_kept { read(0, position) } else { 0 })
        }))
    }

    fn arguments(&self) -> String {
        format!(", k={}", self.k)
    }
}
