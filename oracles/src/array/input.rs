//! Inputs, and the formulas that fill them. Stored cases depend on these values: a change to a
//! formula is a new format version.

use std::fmt;
use std::sync::LazyLock;

use strum::{Display, EnumString, VariantArray};

use super::ops::{Definition, Operands};
use super::{Array, Conventions, Expected, Layout, NoResult};
use crate::syntax::{Arguments, Expr, Kind, SyntaxError};
use crate::{DType, Number, scramble};

/// A new row-major array.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::*};
/// let input = Input { dtype: DType::U8, shape: vec![2], fill: Fill::Values(vec![7, 9]) };
/// assert_eq!(Op::Input(input).name(), "input");
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    /// The elements' type.
    pub dtype: DType,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The elements' values.
    pub fill: Fill,
}

/// What an [`Input`] holds.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::*};
/// let digits = Fill::Range { low: 0, high: 10, seed: 1 };
/// assert!(digits.element(DType::U8, 5) < 10);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Fill {
    /// Each element is a function of the seed and of its position.
    Formula {
        /// The kind of values.
        data: Data,
        /// Chooses among the formulas.
        seed: u64,
    },
    /// Integers in `low..high`, likewise.
    Range {
        /// The least value.
        low: i128,
        /// One more than the greatest.
        high: i128,
        /// Chooses among the formulas.
        seed: u64,
    },
    /// Floats in `low..high`, likewise.
    Between {
        /// The least value.
        low: f64,
        /// Above every value.
        high: f64,
        /// Chooses among the formulas.
        seed: u64,
    },
    /// Each element's bits, in row-major order.
    Values(Vec<u64>),
}

/// The kinds of values that a [`Fill::Formula`] has.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::*};
/// let bits = Fill::Formula { data: Data::Exact, seed: 1 }.element(DType::F32, 0);
/// assert_eq!(DType::F32.decode(bits).to_f64().fract(), 0.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Data {
    /// Small integers, so that sums are exact in any order. Neighbours differ.
    Exact,
    /// Those, mixed with NaN, infinities, -0, subnormals and the type's extremes.
    Special,
    /// Integers from the whole type; floats with all their digits, of both signs and below 1000.
    Real,
    /// Zeros, except within 8 positions of a multiple of 2^24. There they are small integers, which
    /// grow with the position. A window can reduce a lane of these whatever its length.
    Sparse,
}

/// Sparse data is not zero within this reach of a multiple of this period.
const SPARSE_PERIOD: u64 = 1 << 24;
const SPARSE_REACH: u64 = 8;

/// The ascending positions in `low..=high` at which sparse data is not zero.
pub(super) fn planted(low: u64, high: u64) -> impl Iterator<Item = u64> {
    let marks = (low / SPARSE_PERIOD..=high / SPARSE_PERIOD + 1).map(|n| n * SPARSE_PERIOD);
    marks
        .flat_map(|mark| mark.saturating_sub(SPARSE_REACH)..mark + SPARSE_REACH)
        .filter(move |position| (low..=high).contains(position))
}

impl Fill {
    /// If it is sparse, the positions below `count` that do not hold zero.
    #[doc(hidden)]
    pub fn planted(&self, count: u64) -> Option<impl Iterator<Item = u64> + use<>> {
        let last = count.checked_sub(1)?;
        matches!(
            self,
            Self::Formula {
                data: Data::Sparse,
                ..
            }
        )
        .then(|| planted(0, last))
    }

    /// The bits of the element at a row-major position.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::*};
    /// assert_eq!(Fill::Values(vec![7, 9]).element(DType::U8, 1), 9);
    /// ```
    pub fn element(&self, dtype: DType, position: u64) -> u64 {
        let mut bits = [0];
        self.elements(dtype, position, &mut bits);
        bits[0]
    }

    /// The same for the positions from `first` on.
    #[doc(hidden)]
    pub fn elements(&self, dtype: DType, first: u64, bits: &mut [u64]) {
        /// A loop for each formula, so that choosing it is not paid for each element.
        fn each(bits: &mut [u64], first: u64, seed: u64, formula: impl Fn(u64, u64) -> u64) {
            let key = scramble(seed);
            for (bits, position) in bits.iter_mut().zip(first..) {
                *bits = formula(scramble(key ^ position), position);
            }
        }
        let small_values = &SMALL_VALUES[dtype as usize];
        // The position gives the parity, so that neighbours differ.
        let small =
            |hash: u64, position: u64| small_values[((hash >> 8) % 60 * 2 + position % 2) as usize];
        match *self {
            Self::Values(ref all) => bits.copy_from_slice(&all[first as usize..][..bits.len()]),
            Self::Range { low, high, seed } => {
                let span = u64::try_from(high.abs_diff(low));
                each(bits, first, seed, |hash, _| {
                    dtype.encode(Number::Int(
                        low + i128::from(span.map_or(hash, |span| hash % span)),
                    ))
                });
            }
            Self::Between { low, high, seed } => {
                each(bits, first, seed, |hash, _| between(dtype, low..high, hash))
            }
            Self::Formula { data, seed } => match data {
                Data::Sparse => each(bits, first, seed, |hash, position| {
                    sparse(dtype, hash, position).map_or(0, |number| dtype.encode(number))
                }),
                _ if dtype == DType::Bool => each(bits, first, seed, |hash, _| hash & 1),
                Data::Real => each(bits, first, seed, |hash, _| dtype.encode(real(dtype, hash))),
                Data::Exact => each(bits, first, seed, small),
                // The seed sets how rare they are: a long row full of NaNs would hide every other fault.
                Data::Special => each(bits, first, seed, |hash, position| {
                    match hash & ((2 << (seed % 4 * 2)) - 1) {
                        0 => dtype.encode(special(dtype, hash >> 32)),
                        _ => small(hash, position),
                    }
                }),
            },
        }
    }
}

/// For each dtype, 120 integers in a row, which even `i8` and `bf16` hold exactly.
static SMALL_VALUES: LazyLock<Vec<[u64; 120]>> = LazyLock::new(|| {
    let values = |&dtype: &DType| {
        let lowest = if dtype.is_signed() { -60 } else { 0 };
        std::array::from_fn(|i| dtype.encode(Number::Int(lowest + i as i128)))
    };
    DType::ALL.iter().map(values).collect()
});

/// Each doubling of the position past the period brings larger values, so that an extremum shows a
/// lane that was cut short. `None` is zero.
fn sparse(dtype: DType, hash: u64, position: u64) -> Option<Number> {
    if (position + SPARSE_REACH) % SPARSE_PERIOD >= 2 * SPARSE_REACH {
        return None;
    }
    let doublings = (position / SPARSE_PERIOD)
        .checked_ilog2()
        .map_or(0, |n| n + 1)
        .min(14);
    let magnitude = i128::from(1 + hash % 8 + 8 * u64::from(doublings));
    let is_negative = dtype.is_signed() && position % 2 == 1;
    Some(Number::Int(if is_negative {
        -magnitude
    } else {
        magnitude
    }))
}

fn real(dtype: DType, hash: u64) -> Number {
    if !dtype.is_float() {
        return Number::Int(hash.into());
    }
    let unit = (hash >> 11) as f64 / (1u64 << 52) as f64 - 1.0;
    Number::Float(unit * [0.01, 1.0, 10.0, 990.0][hash as usize % 4])
}

fn between(dtype: DType, range: std::ops::Range<f64>, hash: u64) -> u64 {
    let unit = (hash >> 11) as f64 / (1u64 << 53) as f64;
    let wanted = range.start * (1.0 - unit) + range.end * unit;
    let rounded = dtype.decode(dtype.encode(Number::Float(wanted))).to_f64();
    // Rounding must not carry it out of the range.
    let step = dtype
        .float_format()
        .map_or(1.0, |format| format.ulp(wanted));
    dtype.encode(Number::Float(match rounded {
        _ if rounded < range.start => rounded + step,
        _ if rounded >= range.end => rounded - step,
        _ => rounded,
    }))
}

fn special(dtype: DType, hash: u64) -> Number {
    let Some(format) = dtype.float_format() else {
        let (min, max) = dtype.int_range().into_inner();
        let values = [
            min,
            min + 1,
            max,
            max - 1,
            0,
            1,
            -1,
            max / 2 + 1,
            (1 << 24) + 1,
            (1 << 53) + 1,
        ];
        return Number::Int(values[hash as usize % values.len()]);
    };
    let magnitudes = [
        f64::NAN,
        f64::INFINITY,
        0.0,
        0.5,
        1.0 + format.epsilon(),
        format.ulp(0.0),
        format.min_normal(),
        format.max_finite(),
        2_147_483_648.0,
    ];
    let magnitude = magnitudes[(hash / 2) as usize % magnitudes.len()];
    Number::Float(if hash % 2 == 1 && !magnitude.is_nan() {
        -magnitude
    } else {
        magnitude
    })
}

impl Input {
    /// The elements' bits, in row-major order.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::*};
    /// let input = Input { dtype: DType::U8, shape: vec![2], fill: Fill::Values(vec![7, 9]) };
    /// assert_eq!(input.bits(), [7, 9]);
    /// ```
    pub fn bits(&self) -> Vec<u64> {
        let mut bits = vec![0; self.shape.iter().product()];
        self.fill.elements(self.dtype, 0, &mut bits);
        bits
    }

    /// Reads `input(dtype, shape, values, data, seed)`.
    pub(super) fn read(
        arguments: &mut Arguments<'_>,
        default_seed: u64,
    ) -> Result<Self, SyntaxError> {
        let dtype = arguments.required("dtype")?.word()?;
        let shape_text = arguments.required("shape")?;
        let shape = shape_text.ints()?;
        let count = Layout::dense(dtype, shape.clone())
            .map_err(|why| shape_text.error(why.to_string()))?
            .len();
        let fill = match arguments.optional("values") {
            None => Fill::Formula {
                data: arguments.or("data", Data::Exact, Expr::word)?,
                seed: arguments.or("seed", default_seed, Expr::int)?,
            },
            Some(Expr {
                kind: Kind::Infix("..", low, high),
                ..
            }) if let (&Kind::Number(Number::Float(low)), &Kind::Number(Number::Float(high))) =
                (&low.kind, &high.kind)
                && dtype.is_float()
                && low < high =>
            {
                Fill::Between {
                    low,
                    high,
                    seed: arguments.or("seed", default_seed, Expr::int)?,
                }
            }
            Some(
                range @ Expr {
                    kind: Kind::Infix("..", low, high),
                    ..
                },
            ) => {
                let (low, high) = (low.int()?, high.int()?);
                let holds = if dtype.is_float() { DType::I64 } else { dtype }.int_range();
                if low >= high || !holds.contains(&low) || !holds.contains(&(high - 1)) {
                    return Err(
                        range.error(format!("this range is empty, or does not fit {dtype}"))
                    );
                }
                Fill::Range {
                    low,
                    high,
                    seed: arguments.or("seed", default_seed, Expr::int)?,
                }
            }
            Some(list) => {
                let items = list.list()?;
                if items.len() != count {
                    return Err(list.error(format!(
                        "{shape:?} has {count} elements, not {}",
                        items.len()
                    )));
                }
                Fill::Values(
                    items
                        .iter()
                        .map(|item| literal(dtype, item))
                        .collect::<Result<_, _>>()?,
                )
            }
        };
        Ok(Self { dtype, shape, fill })
    }

    /// Writes the call, leaving out a seed that is the default.
    pub(super) fn write_call(&self, f: &mut fmt::Formatter<'_>, default_seed: u64) -> fmt::Result {
        write!(f, "input({}, {:?}", self.dtype, self.shape)?;
        match self.fill {
            Fill::Formula {
                data: Data::Exact, ..
            } => {}
            Fill::Formula { data, .. } => write!(f, ", data={data}")?,
            Fill::Range { low, high, .. } => write!(f, ", values={low}..{high}")?,
            Fill::Between { low, high, .. } => write!(f, ", values={low:?}..{high:?}")?,
            Fill::Values(ref bits) => {
                let values: Vec<_> = bits.iter().map(|&bits| self.dtype.spell(bits)).collect();
                write!(f, ", values=[{}]", values.join(", "))?;
            }
        }
        match self.fill {
            Fill::Formula { seed, .. } | Fill::Range { seed, .. } | Fill::Between { seed, .. }
                if seed != default_seed =>
            {
                write!(f, ", seed={seed})")
            }
            _ => write!(f, ")"),
        }
    }
}

/// The bits of a number written in a case, which must fit `dtype`.
pub(super) fn literal(dtype: DType, text: &Expr) -> Result<u64, SyntaxError> {
    match text.kind {
        Kind::Number(number) if dtype.is_float() => Ok(dtype.encode(number)),
        Kind::Number(number @ Number::Int(n)) if dtype.int_range().contains(&n) => {
            Ok(dtype.encode(number))
        }
        _ => Err(text.error(format!("expected a number that {dtype} can hold"))),
    }
}

impl Definition for Input {
    fn name(&self) -> &'static str {
        "input"
    }

    fn layout(&self, _: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        Layout::dense(self.dtype, self.shape.clone())
    }

    fn evaluate(
        &self,
        _: Operands<'_, Array>,
        _: &Layout,
        _: &Conventions,
    ) -> Result<Expected, NoResult> {
        Ok(Expected::Exact(self.bits()))
    }
}
