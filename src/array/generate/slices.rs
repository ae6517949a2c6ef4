//! Slices of an axis, from plain ones to those with bounds and steps far outside it.

use stridefuzz_oracles::array::ops::{Run, SliceAxis};

use crate::entropy::Entropy;

pub fn step(entropy: &mut Entropy<'_>) -> i64 {
    entropy.weighted(&[(4, 1), (4, 2), (2, 3), (3, -1), (2, -2), (1, -3), (1, 7)])
}

/// Any slice of an axis: mostly within it, sometimes with bounds and steps far outside.
fn slice(entropy: &mut Entropy<'_>, length: usize, with_step: bool) -> SliceAxis {
    let step = if with_step { step(entropy) } else { 1 };
    if length == 0 || entropy.one_in(8) {
        let n = length as i64;
        let mut bound = || {
            let within = -(entropy.range(0..=length) as i64);
            entropy.pick(&[
                None,
                Some(within),
                Some(n),
                Some(n + 1),
                Some(-n - 1),
                Some(i64::MAX),
                Some(i64::MIN),
            ])
        };
        let (start, stop) = (bound(), bound());
        let far = with_step && entropy.one_in(4);
        let step = if far {
            entropy.pick(&[n + 1, -n - 1, 1 << 32, i64::MAX, -i64::MAX])
        } else {
            step
        };
        return SliceAxis { start, stop, step };
    }
    let len = entropy.range(1..=length.div_ceil(step.unsigned_abs() as usize));
    run(entropy, length, len, step).to_slice(length)
}

/// `len` indices with this step, anywhere in an axis that has room for them.
pub fn run(entropy: &mut Entropy<'_>, length: usize, len: usize, step: i64) -> Run {
    let reach = Run {
        first: 0,
        len,
        step,
    }
    .reach();
    let lowest = entropy.below(length - reach);
    Run {
        first: if step < 0 { lowest + reach } else { lowest },
        len,
        step,
    }
}

/// A slice of each of the first axes.
pub fn slices(entropy: &mut Entropy<'_>, shape: &[usize]) -> Vec<SliceAxis> {
    let count = if entropy.one_in(4) { 1 } else { shape.len() };
    let with_steps = !entropy.one_in(3);
    let axis = |&length| {
        if entropy.one_in(3) {
            SliceAxis::WHOLE
        } else {
            slice(entropy, length, with_steps)
        }
    };
    shape.iter().take(count).map(axis).collect()
}
