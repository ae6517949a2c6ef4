//! What a binary layer makes of its counts.

use strum::{Display, EnumString, VariantArray};

use super::WORD;
use crate::array::ops::{Operands, Read, require_dtype};
use crate::array::{Answer, Conventions, Layout, NoResult, invalid};
use crate::syntax::{Arguments, Expr, SyntaxError};
use crate::{DType, Number};

/// What a binary layer makes of each dot product.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// assert_eq!("bits".parse(), Ok(BinaryOutput::Bits));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum BinaryOutput {
    /// `clamp(dot) * multiplier + bias` in `f32`, fused or not. The two are the operands after `w`.
    F32,
    /// That, rounded half away from zero, and saturated.
    I8,
    /// Whether more bits differ than the `i32` operand `threshold`, packed as the input is, with
    /// spare bits 0. It takes no clamp.
    Bits,
}

/// The bits that were compared for one output channel, and how many of them differ.
pub(super) struct Count {
    pub compared: i64,
    pub differing: i64,
}

#[derive(Clone, Copy)]
pub(super) struct Transform {
    pub clamp: Option<[i32; 2]>,
    pub output: BinaryOutput,
}

impl Transform {
    pub fn read(arguments: &mut Arguments<'_>) -> Result<Self, SyntaxError> {
        Ok(Self {
            clamp: arguments.optional("clamp").map(Expr::pair).transpose()?,
            output: arguments.or("output", BinaryOutput::F32, Expr::word)?,
        })
    }

    pub fn arguments(self) -> String {
        let clamp = self.clamp.map(|range| format!(", clamp={range:?}"));
        format!("{}, output={}", clamp.unwrap_or_default(), self.output)
    }

    /// The result with these axes before its channels.
    pub fn layout(
        self,
        operands: Operands<'_, Layout>,
        mut shape: Vec<usize>,
    ) -> Result<Layout, NoResult> {
        let outputs = operands[1].shape[0];
        let (dtype, length, count, given) = match self.output {
            BinaryOutput::F32 => (DType::F32, outputs, 2, DType::F32),
            BinaryOutput::I8 => (DType::I8, outputs, 2, DType::F32),
            BinaryOutput::Bits => (DType::U32, outputs.div_ceil(WORD), 1, DType::I32),
        };
        if operands.len() != 2 + count {
            return Err(NoResult::Undefined(format!(
                "the output {} takes {count} per-channel arrays",
                self.output
            )));
        }
        for array in &operands[2..] {
            require_dtype("a per-channel array", array.dtype, array.dtype == given)?;
            if array.shape != [outputs] {
                return invalid(format!(
                    "the shape {:?} is not one value for each of {outputs} channels",
                    array.shape
                ));
            }
        }
        match self.clamp {
            Some(_) if self.output == BinaryOutput::Bits => {
                return invalid("packed output takes no clamp");
            }
            Some([low, high]) if low > high => return invalid("the clamp's range is empty"),
            _ => shape.push(length),
        }
        Layout::dense(dtype, shape)
    }

    /// The channels behind one element.
    pub fn channels_per_element(self) -> usize {
        if self.output == BinaryOutput::Bits {
            WORD
        } else {
            1
        }
    }

    /// The answer at index `last` of the result's last axis, which stands for `outputs` channels.
    pub fn answer(
        self,
        [last, outputs]: [usize; 2],
        read: Read<'_>,
        count: impl Fn(usize, Read<'_>) -> Count,
        rules: &Conventions,
    ) -> Answer {
        if self.output == BinaryOutput::Bits {
            let bit = |channel: usize| {
                let threshold = read(2, channel) as i32;
                u64::from(count(channel, read).differing > threshold.into()) << (channel % WORD)
            };
            return Answer::Bits((last * WORD..outputs).take(WORD).map(bit).sum());
        }
        let Count {
            compared,
            differing,
        } = count(last, read);
        let [low, high] = self.clamp.unwrap_or([i32::MIN, i32::MAX]);
        let dot = (compared - 2 * differing).clamp(low.into(), high.into()) as f32;
        let [multiplier, bias] = [2, 3].map(|operand| f32::from_bits(read(operand, last) as u32));
        let values = [dot.mul_add(multiplier, bias), dot * multiplier + bias];
        let number = |x: f32| Number::Float(x.into());
        match self.output {
            _ if [multiplier, bias, values[0], values[1]]
                .iter()
                .any(|&x| rules.may_flush(DType::F32, number(x))) =>
            {
                Answer::Any
            }
            BinaryOutput::I8 if values.iter().any(|x| x.is_nan()) => Answer::Any,
            BinaryOutput::I8 => Answer::one_of(values.map(|x| DType::I8.encode(number(x.round())))),
            _ if values == [0.0; 2] => Answer::either_zero(DType::F32, number(0.0)),
            _ => Answer::one_of(values.map(|x| x.to_bits().into())),
        }
    }
}
