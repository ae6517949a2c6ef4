//! Operations that only move elements, and with them their bounds.

use super::{Estimate, Known, meaning};
use crate::array::ops::{UpdateOp, stretched};
use crate::array::{Answer, Array, Conventions, Expected, Layout, NoResult, Op};

pub fn only_moves(op: &Op, operands: &[&Layout]) -> bool {
    match meaning(op) {
        Op::Reshape(_)
        | Op::Copy(_)
        | Op::Take(_)
        | Op::Gather(_)
        | Op::Where(_)
        | Op::MaskedFill(_) => true,
        Op::Concatenate(_)
        | Op::Stack(_)
        | Op::Repeat(_)
        | Op::Tile(_)
        | Op::Pad(_)
        | Op::Triangle(_)
        | Op::Assign(_) => true,
        Op::Update(update) => update.op == UpdateOp::Copy,
        _ => op.is_view(operands),
    }
}

impl Known {
    /// Finds where each element comes from by moving the positions in place of the elements.
    pub(super) fn moved(
        op: &Op,
        operands: &[&Self],
        rules: &Conventions,
    ) -> Result<Self, NoResult> {
        let plain = Self::plainly(op, operands, rules)?;
        if operands.iter().all(|x| x.estimates.is_none()) {
            return Ok(plain);
        }
        // The operand that says what goes where.
        let (steering, is_mask) = match op {
            Op::Where(_) => (0, true),
            Op::MaskedFill(_) => (1, true),
            Op::Take(_) | Op::Gather(_) => (1, false),
            _ => (operands.len(), false),
        };
        // A tag of 0 is left to the zeros that an operation fills in.
        let tagged = operands.iter().enumerate().map(|(slot, x)| {
            let Array { layout, .. } = &x.nominal;
            let tags =
                (0..layout.len()).map(|position| (position * operands.len() + slot + 1) as u64);
            if slot == steering {
                x.nominal.clone()
            } else {
                Array::new(layout.clone(), tags.collect())
            }
        });
        let tagged: Vec<_> = tagged.collect();
        let (layout, tags) = op.evaluate(&Vec::from_iter(&tagged), rules)?;

        // Where a condition or an index is open, so is what it selects.
        let mut is_open = vec![0; layout.len()];
        if let Some(Self {
            nominal,
            estimates: Some(estimates),
            ..
        }) = operands.get(steering)
        {
            let marks: Vec<_> = estimates.iter().map(|x| u64::from(x.is_open())).collect();
            if is_mask {
                is_open = stretched(&Array::new(nominal.layout.clone(), marks), &layout);
            } else {
                is_open.fill(marks.contains(&1).into());
            }
        }
        let (answers, estimates) = tags
            .into_nominal(layout.dtype)
            .into_iter()
            .zip(is_open)
            .map(|(tag, is_open)| {
                let Some(tag) = (tag as usize).checked_sub(1) else {
                    return (Answer::Bits(0), Estimate::exact(0.0));
                };
                let (x, position) = (operands[tag % operands.len()], tag / operands.len());
                if is_open == 1 {
                    (Answer::Any, Estimate::OPEN)
                } else {
                    (x.expected.answer(position), x.estimate_at(position))
                }
            })
            .unzip();
        Ok(Self {
            expected: Expected::Judged(answers),
            estimates: Some(estimates),
            ..plain
        })
    }
}
