//! The mutator. It knows where a case's sizes are in its input, and what kernels compared them with.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use libfuzzer_sys::fuzzer_mutate;
use stridefuzz_oracles::scramble;

use super::{SESSION, Session};
use crate::entropy::{Entropy, literal_size, stretch};

/// The latest operands at each comparison, by a hash of its site.
static COMPARED: [[AtomicU64; 2]; 128] = [const { [const { AtomicU64::new(0) }; 2] }; 128];

/// Mutants heavier than this are kept in inverse proportion. Large cases reach new code, so they
/// enter the corpus, and their offspring would otherwise take nearly all the time.
const LIGHT: usize = 1000;

/// A huge case runs a few of its blocks, and so costs about as much as one of this many elements.
const HUGE_WEIGHT: usize = 20_000;

pub fn remember_comparison(site: u32, a: u64, b: u64) {
    let [left, right] = &COMPARED[scramble(site.into()) as usize % COMPARED.len()];
    left.store(a, Relaxed);
    right.store(b, Relaxed);
}

pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    SESSION.with_borrow_mut(|session| {
        // This mutator is linked into every target that uses the library, for whatever purpose.
        let Some(session) = session else {
            return fuzzer_mutate(data, size, max_size);
        };
        let seed = session.salt ^ u64::from(seed) << 2;
        let dice = [1, 2, 3].map(|i| scramble(seed ^ i).to_le_bytes());
        let mut dice = Entropy::new(dice.as_flattened());
        // Half of the inputs are new: a mutant is much like its parent, and bugs need variety too.
        let input = (session.dictated.take())
            .or_else(|| {
                dice.one_in(2)
                    .then(|| offspring(session, &data[..size], &mut dice))?
            })
            .unwrap_or_else(|| dice.u64().to_le_bytes().to_vec());
        let size = input.len().min(max_size);
        data[..size].copy_from_slice(&input[..size]);
        size
    })
}

fn offspring(session: &mut Session, parent: &[u8], dice: &mut Entropy<'_>) -> Option<Vec<u8>> {
    // Spell out the bytes that the parent used. While they come from its hash, any change to it
    // changes them all.
    let mut input = stretch(parent);
    let mut entropy = Entropy::new(&input);
    session
        .harness
        .generate_from(&session.target, &mut entropy)?;
    let (used, sizes) = (entropy.consumed(), entropy.size_offsets().to_vec());

    let operands = COMPARED
        .as_flattened()
        .iter()
        .map(|operand| operand.load(Relaxed));
    let constant = dice
        .one_in(2)
        .then(|| dice.weighted_from(operands.map(|n| (usize::from(n > 2 && n < 1 << 56), n))))
        .flatten();
    let (length, light) = match constant {
        Some(constant) if !sizes.is_empty() => {
            let size = literal_size(constant.saturating_add_signed(dice.pick(&[0, 0, 1, -1])));
            let chosen = dice.pick(&sizes);
            // Kernels often compare a product of sizes, which is the constant if the others are 1.
            let alone = dice.one_in(3);
            for &offset in sizes.iter().filter(|&&offset| alone || offset == chosen) {
                let size = if offset == chosen {
                    size
                } else {
                    literal_size(1)
                };
                input.get_mut(offset..offset + 8)?.copy_from_slice(&size);
            }
            (used, 8 * LIGHT)
        }
        _ => {
            let max = input.len();
            (fuzzer_mutate(&mut input, used, max), LIGHT)
        }
    };
    input.truncate(length);

    let (case, profile) = session.profiled(&input)?;
    let weight = if profile.huge {
        HUGE_WEIGHT
    } else {
        profile.weight
    };
    session.weighed = Some((input.clone(), case, profile));
    (dice.below(weight.max(1)) < light).then_some(input)
}
