//! Convolutions and matrix products of ones and minus ones, as in Larq Compute Engine.
//!
//! The last axis of `x` and `w` packs `channels` values into `u32` words, lowest bit first. A set bit
//! is -1, and spare bits are ignored.

mod output;

pub use output::BinaryOutput;
use output::{Count, Transform};
use strum::{Display, EnumString, VariantArray};

use super::spatial::{Sweep, checked_coordinate};
use super::{Definition, Operands, Read, Rule, require_dtype};
use crate::DType;
use crate::array::{Conventions, Layout, NoResult, invalid};
use crate::syntax::{Arguments, Expr, SyntaxError};

const WORD: usize = 32;

/// `binary_conv(x, w, ...)` of `[N, H, W, words]` by `[O, KH, KW, words]`, giving `[N, OH, OW, O]`.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let op = Op::from(BinaryConv {
///     channels: 40,
///     stride: [1, 1],
///     dilation: [1, 1],
///     padding: BinaryPadding::Valid,
///     clamp: None,
///     output: BinaryOutput::F32,
/// });
/// assert_eq!(op.name(), "binary_conv");
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct BinaryConv {
    /// How many bits of the last axis count.
    pub channels: usize,
    /// The step between places, for each spatial axis.
    pub stride: [usize; 2],
    /// The step between the filter's taps, for each spatial axis.
    pub dilation: [usize; 2],
    /// What lies around the image.
    pub padding: BinaryPadding,
    /// The least and the greatest dot product, if it is clamped.
    pub clamp: Option<[i32; 2]>,
    /// What is made of each dot product.
    pub output: BinaryOutput,
}

/// `binary_matmul(x, w, ...)` of `[M, words]` by `[O, words]`, giving `[M, O]`.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let op = Op::from(BinaryMatmul { channels: 40, clamp: None, output: BinaryOutput::Bits });
/// assert_eq!(op.name(), "binary_matmul");
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct BinaryMatmul {
    /// How many bits of the last axis count.
    pub channels: usize,
    /// The least and the greatest dot product, if it is clamped.
    pub clamp: Option<[i32; 2]>,
    /// What is made of each dot product.
    pub output: BinaryOutput,
}

/// TensorFlow's kinds: SAME gives `ceil(length / stride)` places, and its odd element goes after.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// assert_eq!("same_one".parse(), Ok(BinaryPadding::SameOne));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum BinaryPadding {
    /// No padding.
    Valid,
    /// Taps on the padding drop out. Invalid with packed output.
    SameZero,
    /// The padding holds +1.
    SameOne,
}

/// Checks that `x` and `w` have this rank and pack `channels`.
fn check_packed(
    operands: Operands<'_, Layout>,
    rank: usize,
    channels: usize,
) -> Result<(), NoResult> {
    for array in &operands[..2] {
        require_dtype("a packed array", array.dtype, array.dtype == DType::U32)?;
        if array.rank() != rank || array.shape[rank - 1] != channels.div_ceil(WORD) {
            return invalid(format!(
                "the shape {:?} does not pack {channels} channels at rank {rank}",
                array.shape
            ));
        }
    }
    let taps: usize = operands[1].shape[1..rank - 1].iter().product();
    if taps.saturating_mul(channels) > i32::MAX as usize {
        return Err(NoResult::Undefined(
            "libraries differ on a dot product that i32 may not hold".into(),
        ));
    }
    Ok(())
}

/// How many channels differ between two rows of words. No row of `x` means all ones.
fn differing(x_row: Option<usize>, w_row: usize, channels: usize, read: Read<'_>) -> i64 {
    let words = channels.div_ceil(WORD);
    let in_word = |word: usize| {
        let x = x_row.map_or(0, |row| read(0, row * words + word));
        let used = (1u64 << (channels - word * WORD).min(WORD)) - 1;
        i64::from(((x ^ read(1, w_row * words + word)) & used).count_ones())
    };
    (0..words).map(in_word).sum()
}

fn reads_per_element(w: &Layout, transform: Transform) -> usize {
    let per_channel = 2 * w.shape[1..].iter().product::<usize>();
    per_channel.saturating_mul(transform.channels_per_element().min(w.shape[0]))
}

impl BinaryConv {
    pub(super) fn read(arguments: &mut Arguments<'_>) -> Result<Self, SyntaxError> {
        let both = |text: &Expr| text.int().map(|n| [n; 2]).or_else(|_| text.pair());
        let channels = arguments.required("channels")?.int()?;
        let stride = arguments.or("stride", [1; 2], both)?;
        let dilation = arguments.or("dilation", [1; 2], both)?;
        let padding = arguments.or("padding", BinaryPadding::Valid, Expr::word)?;
        let Transform { clamp, output } = Transform::read(arguments)?;
        Ok(Self {
            channels,
            stride,
            dilation,
            padding,
            clamp,
            output,
        })
    }

    fn transform(&self) -> Transform {
        Transform {
            clamp: self.clamp,
            output: self.output,
        }
    }

    /// The sweep down (axis 0) or across (axis 1), and its number of places.
    fn sweep(
        &self,
        operands: Operands<'_, Layout>,
        axis: usize,
    ) -> Result<(Sweep, usize), NoResult> {
        let length = operands[0].shape[axis + 1];
        let sweep = Sweep {
            taps: operands[1].shape[axis + 1],
            stride: self.stride[axis],
            dilation: self.dilation[axis],
            padding: 0,
        };
        if self.padding == BinaryPadding::Valid {
            return Ok((sweep, sweep.places(length)?));
        }
        let span = sweep.span()?;
        let places = length.div_ceil(sweep.stride);
        let covered =
            checked_coordinate(span.checked_add(places.saturating_sub(1) * sweep.stride))?;
        let padding = covered.saturating_sub(length) / 2;
        Ok((Sweep { padding, ..sweep }, places))
    }
}

impl Definition for BinaryConv {
    fn name(&self) -> &'static str {
        "binary_conv"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        check_packed(operands, 4, self.channels)?;
        if (self.padding, self.output) == (BinaryPadding::SameZero, BinaryOutput::Bits) {
            return invalid("packed output cannot be padded with zeros");
        }
        let ((_, rows), (_, columns)) = (self.sweep(operands, 0)?, self.sweep(operands, 1)?);
        self.transform()
            .layout(operands, vec![operands[0].shape[0], rows, columns])
    }

    fn reads_per_element(&self, operands: Operands<'_, Layout>) -> usize {
        reads_per_element(operands[1], self.transform())
    }

    fn rule<'a>(
        &'a self,
        operands: Operands<'a, Layout>,
        result: &'a Layout,
        rules: &'a Conventions,
    ) -> Option<Rule<'a>> {
        let (down, across) = (
            self.sweep(operands, 0).ok()?.0,
            self.sweep(operands, 1).ok()?.0,
        );
        let (height, width) = (operands[0].shape[1], operands[0].shape[2]);
        // With no channels the weights are empty, however many taps they have.
        let taps = if self.channels == 0 {
            0
        } else {
            down.taps * across.taps
        };
        Some(Box::new(move |position, read| {
            let index = result.index_of(position);
            let count = |output: usize, read: Read<'_>| {
                let mut count = Count {
                    compared: 0,
                    differing: 0,
                };
                for tap in 0..taps {
                    let at = down
                        .under(index[1], tap / across.taps, height)
                        .zip(across.under(index[2], tap % across.taps, width));
                    let pixel = at.map(|(i, j)| (index[0] * height + i) * width + j);
                    if pixel.is_some() || self.padding == BinaryPadding::SameOne {
                        count.compared += self.channels as i64;
                        count.differing +=
                            differing(pixel, output * taps + tap, self.channels, read);
                    }
                }
                count
            };
            self.transform()
                .answer([index[3], operands[1].shape[0]], read, count, rules)
        }))
    }

    fn arguments(&self) -> String {
        let Self {
            channels,
            stride,
            dilation,
            padding,
            ..
        } = self;
        format!(
            ", channels={channels}, stride={stride:?}, dilation={dilation:?}, padding={padding}{}",
            self.transform().arguments()
        )
    }
}

impl BinaryMatmul {
    pub(super) fn read(arguments: &mut Arguments<'_>) -> Result<Self, SyntaxError> {
        let channels = arguments.required("channels")?.int()?;
        let Transform { clamp, output } = Transform::read(arguments)?;
        Ok(Self {
            channels,
            clamp,
            output,
        })
    }

    fn transform(&self) -> Transform {
        Transform {
            clamp: self.clamp,
            output: self.output,
        }
    }
}

impl Definition for BinaryMatmul {
    fn name(&self) -> &'static str {
        "binary_matmul"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        check_packed(operands, 2, self.channels)?;
        self.transform()
            .layout(operands, vec![operands[0].shape[0]])
    }

    fn reads_per_element(&self, operands: Operands<'_, Layout>) -> usize {
        reads_per_element(operands[1], self.transform())
    }

    fn rule<'a>(
        &'a self,
        operands: Operands<'a, Layout>,
        result: &'a Layout,
        rules: &'a Conventions,
    ) -> Option<Rule<'a>> {
        Some(Box::new(move |position, read| {
            let (row, last) = (position / result.shape[1], position % result.shape[1]);
            let count = |output: usize, read: Read<'_>| Count {
                compared: self.channels as i64,
                differing: differing(Some(row), output, self.channels, read),
            };
            self.transform()
                .answer([last, operands[1].shape[0]], read, count, rules)
        }))
    }

    fn arguments(&self) -> String {
        format!(
            ", channels={}{}",
            self.channels,
            self.transform().arguments()
        )
    }
}
