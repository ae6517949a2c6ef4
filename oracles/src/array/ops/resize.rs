//! Resizing in one or two dimensions, as PyTorch's `interpolate` does to a given size.

use std::ops::RangeInclusive;

use strum::{Display, EnumString, VariantArray};

use super::spatial::{per_axis, plane, spatial_axes};
use super::sum::accumulator;
use super::{Definition, Operands, Rule};
use crate::DType;
use crate::array::{Answer, Conventions, Layout, NoResult, invalid};
use crate::syntax::{Arguments, Expr, SyntaxError};

/// `resize(x, size, mode, align_corners)`. Only `Bilinear` can align corners.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![1, 3, 4, 4]).unwrap();
/// let op = Op::from(Resize { size: vec![8, 6], mode: ResizeMode::Nearest, align_corners: false });
/// assert_eq!(op.layout(&[&x]).unwrap().shape, [1, 3, 8, 6]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Resize {
    /// The result's length on each spatial axis.
    pub size: Vec<usize>,
    /// How values between elements are found.
    pub mode: ResizeMode,
    /// Whether the first and last elements of input and result coincide.
    pub align_corners: bool,
}

/// How a [`Resize`] finds its values.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// assert_eq!("bilinear".parse(), Ok(ResizeMode::Bilinear));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum ResizeMode {
    /// The element at `floor(i * input / output)`.
    Nearest,
    /// Linear along each axis, at `(i + 1/2) * input / output - 1/2`, or with aligned corners at
    /// `i * (input - 1) / (output - 1)`.
    Bilinear,
}

/// A coordinate's relative error, in epsilons: three conversions, a division, and two more roundings.
const COORDINATE_EPSILONS: f64 = 5.0;
/// The roundings of a blend: on each axis a weight, a product and a sum, or a difference of twice the size.
const BLEND_EPSILONS: f64 = 6.0;
/// An element is open if its coordinate could lie among more elements of an axis than this.
const MAX_CANDIDATES: usize = 4;

/// A place on an input axis: `index + fraction`, which a subject may miss by `error`.
#[derive(Clone, Copy)]
struct Coordinate {
    index: usize,
    fraction: f64,
    error: f64,
    last: usize,
}

impl Coordinate {
    /// The indices at or below the place, and `above` more.
    fn candidates(self, above: usize) -> RangeInclusive<usize> {
        let moved = |by: f64| {
            self.index
                .saturating_add_signed((self.fraction + by).floor() as isize)
        };
        moved(-self.error)..=(moved(self.error) + above).min(self.last)
    }

    fn weight_of(self, index: usize) -> f64 {
        match index.checked_sub(self.index) {
            Some(0) if index == self.last => 1.0,
            Some(0) => 1.0 - self.fraction,
            Some(1) => self.fraction,
            _ => 0.0,
        }
    }
}

impl Resize {
    pub(super) fn read(arguments: &mut Arguments<'_>, rank: usize) -> Result<Self, SyntaxError> {
        Ok(Self {
            size: per_axis(arguments.required("size")?, rank)?,
            mode: arguments.or("mode", ResizeMode::Nearest, Expr::word)?,
            align_corners: arguments.or("align_corners", false, Expr::flag)?,
        })
    }

    fn coordinate(
        &self,
        i: usize,
        [input, output]: [usize; 2],
        dtype: DType,
        rules: &Conventions,
    ) -> Coordinate {
        let [i, n, m] = [i, input, output].map(|value| value as u128);
        let (numerator, denominator) = match (self.mode, self.align_corners) {
            (ResizeMode::Nearest, _) => (i * n, m),
            (_, true) => (i * (n - 1), (m - 1).max(1)),
            (_, false) => (((2 * i + 1) * n).saturating_sub(m), 2 * m),
        };
        let index = (numerator / denominator) as usize;
        // A float scale that is a power of two is exact, as long as f32 holds the indices.
        let (small, large) = (input.min(output), input.max(output));
        let scales_exactly = large.is_multiple_of(small)
            && (large / small).is_power_of_two()
            && large <= 1 << f32::MANTISSA_DIGITS;
        let (epsilon, magnitude) = match (self.mode, rules.resizes_in_integers) {
            (ResizeMode::Nearest, in_integers) if in_integers || scales_exactly => (0.0, 0),
            // PyTorch keeps this scale in f32 whatever the dtype.
            (ResizeMode::Nearest, _) => (f32::EPSILON.into(), index + 1),
            (_, true) => (accumulator(dtype).epsilon(), 1),
            (_, false) => (accumulator(dtype).epsilon(), index + 2),
        };
        Coordinate {
            index,
            // It stays below 1 however long the axis.
            fraction: ((numerator % denominator) as f64 / denominator as f64).min(1f64.next_down()),
            error: COORDINATE_EPSILONS * epsilon * magnitude as f64,
            last: input - 1,
        }
    }
}

/// The sum of values by their weights, where the coordinates are off by `drift` in all.
fn blend(dtype: DType, terms: &[(f64, f64)], drift: f64, rules: &Conventions) -> Answer {
    let format = rules.accumulator(dtype);
    let values = || terms.iter().map(|&(value, _)| value);
    let (low, high) = (
        values().fold(f64::INFINITY, f64::min),
        values().fold(f64::NEG_INFINITY, f64::max),
    );
    let largest = high.max(-low);
    // Libraries differ on whether a NaN or an infinity with a weight of 0 takes part.
    let is_wild = |x: f64| {
        x.is_nan()
            || 4.0 * x.abs() > format.max_finite()
            || rules.may_flush(dtype, crate::Number::Float(x))
    };
    if values().any(is_wild) {
        return Answer::Any;
    }
    let value = terms.iter().map(|(value, weight)| value * weight).sum();
    let rounding =
        BLEND_EPSILONS * (format.epsilon() + f64::EPSILON) * largest + format.min_normal();
    Answer::within(dtype, value, 0.5, drift * (high - low) + rounding)
}

impl Definition for Resize {
    fn name(&self) -> &'static str {
        "resize"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let x = operands[0];
        let is_empty = spatial_axes(self.name(), x, &[&self.size])?.contains(&0);
        if self.size.contains(&0) {
            return Err(NoResult::Undefined(
                "libraries differ on a resize to nothing".into(),
            ));
        }
        if is_empty {
            return invalid("a spatial axis is empty");
        }
        if self.align_corners && self.mode == ResizeMode::Nearest {
            return invalid("a nearest resize has no corners to align");
        }
        Layout::dense(x.dtype, [&x.shape[..2], &self.size].concat())
    }

    fn reads_per_element(&self, _: Operands<'_, Layout>) -> usize {
        MAX_CANDIDATES
    }

    fn rule<'a>(
        &'a self,
        operands: Operands<'a, Layout>,
        result: &'a Layout,
        rules: &'a Conventions,
    ) -> Option<Rule<'a>> {
        let (x, dtype) = (operands[0], result.dtype);
        let (from, to) = (plane(&x.shape[2..], 1), plane(&self.size, 1));
        Some(Box::new(move |position, read| {
            let index = result.index_of(position);
            let (image, at) = (index[0] * x.shape[1] + index[1], plane(&index[2..], 0));
            let [down, across] =
                [0, 1].map(|axis| self.coordinate(at[axis], [from[axis], to[axis]], dtype, rules));
            let [rows, columns] = [down, across]
                .map(|c| c.candidates(usize::from(self.mode == ResizeMode::Bilinear)));
            if [&rows, &columns]
                .iter()
                .any(|run| run.end() - run.start() >= MAX_CANDIDATES)
            {
                return Answer::Any;
            }
            let mut element = |(i, j)| read(0, (image * from[0] + i) * from[1] + j);
            let around = rows.flat_map(|i| columns.clone().map(move |j| (i, j)));
            match self.mode {
                ResizeMode::Nearest => Answer::one_of(
                    [(down.index, across.index)]
                        .into_iter()
                        .chain(around)
                        .map(element),
                ),
                ResizeMode::Bilinear => {
                    let term = |(i, j)| {
                        (
                            dtype.decode(element((i, j))).to_f64(),
                            down.weight_of(i) * across.weight_of(j),
                        )
                    };
                    blend(
                        dtype,
                        &Vec::from_iter(around.map(term)),
                        down.error + across.error,
                        rules,
                    )
                }
            }
        }))
    }

    fn arguments(&self) -> String {
        let corners = if self.align_corners {
            ", align_corners=true"
        } else {
            ""
        };
        format!(", {:?}, mode={}{corners}", self.size, self.mode)
    }
}
