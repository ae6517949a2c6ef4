//! Plainer contents for inputs.

use std::collections::HashSet;

use stridefuzz_oracles::Number;
use stridefuzz_oracles::array::{Data, Fill, Input, Op, Program, Step};

use super::{Edit, MAX_WHOLE, Original, lenient};
use crate::array::anatomy::{indexed_length, weight};

/// Up to this many elements read better spelt out than as a formula.
const SPELT_OUT: usize = 16;

pub(super) fn edits(original: &Original, edits: &mut Vec<Edit>) {
    for (position, step) in original.program.steps.iter().enumerate() {
        let Op::Input(input) = &step.op else { continue };
        let mut fills = Vec::new();
        if original.layouts[position].len() > SPELT_OUT {
            let formula = |data| Fill::Formula { data, seed: 0 };
            fills.extend([Data::Exact, Data::Real, Data::Special].map(formula));
            fills.push(Fill::Range {
                low: 0,
                high: if input.dtype.is_integer() { 127 } else { 2 },
                seed: 0,
            });
        } else {
            let bits = input.bits();
            fills.push(Fill::Values(
                (0..bits.len()).map(|i| plain_values(input, i)[0]).collect(),
            ));
            fills.push(Fill::Values(bits.clone()));
            for i in 0..bits.len() {
                fills
                    .extend(plain_values(input, i).map(|value| {
                        Fill::Values([&bits[..i], &[value], &bits[i + 1..]].concat())
                    }));
            }
        }
        for fill in fills {
            let op = Input {
                dtype: input.dtype,
                shape: input.shape.clone(),
                fill,
            }
            .into();
            edits.push(Box::new(move |_, program| {
                program.steps[position].op = op;
                Some(())
            }));
        }
    }
}

/// The best values for an element, best first. Counting from 1 lets a reader trace each one.
fn plain_values(input: &Input, position: usize) -> [u64; 3] {
    [position as i128 + 1, 0, 1].map(|n| input.dtype.encode(Number::Int(n)))
}

pub(super) fn cost(input: &Input) -> u128 {
    let formula = 4 * SPELT_OUT as u128;
    match &input.fill {
        Fill::Values(bits) if bits.len() <= SPELT_OUT => {
            let rank = |(i, bits)| {
                plain_values(input, i)
                    .iter()
                    .position(|plain| plain == bits)
                    .unwrap_or(3) as u128
            };
            bits.iter().enumerate().map(rank).sum()
        }
        Fill::Values(bits) => 2 * formula + bits.len() as u128,
        Fill::Formula { data, seed } => formula + 2 * *data as u128 + u128::from(*seed != 0),
        Fill::Range { seed, .. } | Fill::Between { seed, .. } => formula + u128::from(*seed != 0),
    }
}

/// After an indexed axis has shrunk, brings the indices back within it. A program that is still
/// valid stays as it is: its bug may need a stray index in a part of the buffer that its view skips.
pub(super) fn keep_ids_in_range(program: &mut Program) {
    let layouts = program.layouts();
    let indexed = |step: &Step| indexed_length(&step.op, layouts.get(*step.operands.first()?)?);
    let lengths: Vec<_> = program.steps.iter().map(indexed).collect();
    let is_small = weight(program, &layouts) <= MAX_WHOLE;
    if lengths.iter().all(Option::is_none) || (is_small && program.evaluate(&lenient()).is_ok()) {
        return;
    }
    for (position, length) in lengths.into_iter().enumerate().take(layouts.len()) {
        let Some(length) = length.map(|length| length.max(1) as i128) else {
            continue;
        };
        let step = &program.steps[position];
        let (mut root, mut is_view) = (step.operands[1], true);
        while let Some(&source) = program.steps[root].operands.first() {
            is_view &= program.steps[root]
                .op
                .is_view(&program.steps[root].pick(&layouts));
            root = source;
        }
        let view = &layouts[step.operands[1]];
        let used: Option<HashSet<_>> = (is_small && is_view)
            .then(|| (0..view.len() as u64).map(|p| view.address(p)).collect());
        if let Op::Input(input) = &mut program.steps[root].op
            && input.dtype.is_integer()
        {
            match &mut input.fill {
                Fill::Values(ids) => {
                    for (at, bits) in (0..).zip(ids) {
                        if used.as_ref().is_none_or(|used| used.contains(&at)) {
                            let id = input.dtype.decode(*bits).to_i128();
                            let within = if id < 0 {
                                (id + 1) % length - 1
                            } else {
                                id % length
                            };
                            *bits = input.dtype.encode(Number::Int(within));
                        }
                    }
                }
                // Ids that count from the end go on doing so.
                Fill::Range { low, high, .. } if *low < 0 => {
                    let lack = (-length - *low).max(0);
                    (*low, *high) = (*low + lack, (*high).clamp(*low + lack + 1, length));
                }
                Fill::Range { low, high, .. } => {
                    let excess = (*high - length).max(0);
                    (*low, *high) = ((*low - excess).max(0), (*high - excess).max(1));
                }
                Fill::Formula { .. } | Fill::Between { .. } => {}
            }
        }
    }
}
