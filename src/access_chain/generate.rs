//! Chains from a fuzzer's choices, with indices and offsets near every wrap.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::access_chain::{
    Addressing, Chain, Chains, Index, NoAddress, Placement, Rule, Step, Type, wrap,
};
use strum::VariantArray;

use super::Subject;
use crate::batch;
use crate::entropy::Entropy;

const MAX_DEPTH: usize = 4;

/// The bits at which an integer of some width changes sign or wraps.
const WRAPS: [u32; 8] = [7, 8, 15, 16, 31, 32, 63, 64];

pub fn generate(subject: &dyn Subject, entropy: &mut Entropy<'_>) -> Option<Chains> {
    let addressing = entropy.weighted_from(
        subject
            .addressings()
            .into_iter()
            .map(|addressing| (1, addressing)),
    )?;
    let supported = |chain: &Chain| subject.supports(chain);
    let near_miss = entropy
        .one_in(10)
        .then(|| chain(entropy, addressing, true).filter(supported));
    let chains = match near_miss.flatten() {
        Some(invalid) => vec![invalid],
        None => {
            // Some cases keep to one base, so that a bug in handling bases hides no other.
            let base = entropy.one_in(3).then(|| entropy.pick(&[0, 0x1000]));
            let rebase = |chain: Chain| Chain {
                base: base.unwrap_or(chain.base),
                ..chain
            };
            batch::fill(entropy, subject.batch(), |entropy| {
                let chain = rebase(chain(entropy, addressing, false)?);
                (chain.address(addressing).is_ok() && supported(&chain)).then_some(chain)
            })
        }
    };
    (!chains.is_empty()).then_some(Chains {
        addressing,
        via: None,
        chains,
    })
}

/// A case of one chain that has an address, under any rule.
pub fn one_valid_chain(entropy: &mut Entropy<'_>) -> Option<Chains> {
    let all = Rule::VARIANTS
        .iter()
        .flat_map(|&rule| Addressing::all(rule));
    let addressing = entropy.pick(&Vec::from_iter(all));
    let chain = chain(entropy, addressing, false)?;
    chain.address(addressing).is_ok().then(|| Chains {
        addressing,
        via: None,
        chains: vec![chain],
    })
}

fn chain(entropy: &mut Entropy<'_>, addressing: Addressing, spoil: bool) -> Option<Chain> {
    let depth = entropy.range(0..=MAX_DEPTH);
    let root = any_type(entropy, depth);
    let base = match entropy.below(4) {
        0 => 0,
        1 => entropy.range(0..=0xffff) as u64 * 16,
        2 => near_wrap(entropy, 1) as u64,
        _ => entropy.u64(),
    } & addressing.last_address();
    let in_bounds = addressing.rule == Rule::Spirv;
    let first = match entropy.one_in(3) {
        true => Index::constant(entropy.pick(&Index::WIDTHS), 0),
        false => index(entropy, root.size(), None),
    };
    let (mut steps, mut inside) = (Vec::new(), root.clone());
    while !entropy.one_in(8) {
        let stride = inside.stride();
        let mut element =
            |length: u64| Step::Element(index(entropy, stride, Some(length).filter(|_| in_bounds)));
        let step;
        (step, inside) = match inside {
            Type::Vector(dtype, length) => (element(length.into()), Type::Scalar(dtype)),
            Type::Array {
                element: inner,
                length,
                ..
            } => (element(length), *inner),
            Type::Struct(mut fields, _) if !fields.is_empty() => {
                let field = entropy.below(fields.len());
                (Step::Field(field as u32), fields.swap_remove(field))
            }
            _ => break,
        };
        steps.push(step);
    }
    let mut chain = Chain {
        root,
        base,
        first,
        steps,
    };
    if spoil {
        let stray = match entropy.below(3) {
            0 => Step::Element(Index::variable(32, 0)),
            1 => Step::Field(entropy.range(0..=5) as u32),
            _ => Step::Field(near_wrap(entropy, 1) as u32),
        };
        // From a random depth upwards, the first place where it makes the chain invalid.
        let places = (0..=entropy.range(0..=MAX_DEPTH).min(chain.steps.len())).rev();
        let mut spoilt = places.map(|place| Chain {
            steps: [&chain.steps[..place], &[stray]].concat(),
            ..chain.clone()
        });
        chain = spoilt.find(|chain| matches!(chain.terms(), Err(NoAddress::Invalid(_))))?;
    }
    Some(chain)
}

/// A number that comes near a power of two, of either sign, when multiplied by `scale`.
fn near_wrap(entropy: &mut Entropy<'_>, scale: i128) -> i128 {
    let magnitude = (1 << entropy.pick(&WRAPS)) / scale.max(1) + entropy.pick(&[0, -1, 1, -2]);
    if entropy.one_in(3) {
        -magnitude
    } else {
        magnitude
    }
}

fn number(entropy: &mut Entropy<'_>, scale: i128) -> i128 {
    match entropy.below(8) {
        0..3 => entropy.range(0..=9) as i128,
        3 => -(entropy.range(1..=9) as i128),
        4 => near_wrap(entropy, 1),
        5 | 6 => near_wrap(entropy, scale),
        _ => (entropy.u64() as i64 >> entropy.below(64)).into(),
    }
}

/// An index whose elements are `scale` bytes apart, and which stays below `bound` if there is one.
fn index(entropy: &mut Entropy<'_>, scale: i128, bound: Option<u64>) -> Index {
    let bits = entropy.pick(&Index::WIDTHS);
    let mut value = wrap(number(entropy, scale), bits).into();
    if let Some(bound) = bound {
        value = i128::rem_euclid(value, i128::from(bound).clamp(1, 1 << (bits - 1)));
    }
    match entropy.below(4) {
        0 | 1 => Index::variable(bits, value),
        2 => Index::constant(bits, value),
        _ => {
            let constant = wrap(number(entropy, scale), bits);
            Index {
                constant,
                ..Index::variable(bits, value - i128::from(constant))
            }
        }
    }
}

/// A length or a gap: mostly small, and sometimes near a wrap.
fn extent(entropy: &mut Entropy<'_>, scale: i128) -> u64 {
    match entropy.below(6) {
        0 => near_wrap(entropy, scale).unsigned_abs() as u64,
        1 => 1 << entropy.below(34),
        _ => entropy.range(0..=12) as u64,
    }
}

fn any_type(entropy: &mut Entropy<'_>, depth: usize) -> Type {
    let dtype = entropy.pick(DType::ALL);
    let drawn = match entropy.below(if depth == 0 { 1 } else { 8 }) {
        0 => Type::Scalar(dtype),
        1 => Type::Vector(dtype, entropy.pick(&Type::VECTOR_LENGTHS)),
        2..5 => {
            let element = any_type(entropy, depth - 1);
            let size = element.size();
            let stride = entropy.one_in(4).then(|| {
                extent(entropy, 1)
                    .max(size as u64)
                    .saturating_add(entropy.pick(&[0, 0, 1, 4]))
            });
            Type::Array {
                element: element.into(),
                length: extent(entropy, size),
                stride,
            }
        }
        _ => {
            let count = entropy.weighted(&[(4, 2), (3, 3), (2, 1), (1, 4), (1, 0)]);
            let fields: Vec<_> = (0..count)
                .map(|_| {
                    let depth = entropy.range(0..=depth - 1);
                    any_type(entropy, depth)
                })
                .collect();
            let mut end = 0u64;
            let placement = match entropy.below(5) {
                0..3 => Placement::Natural,
                3 => Placement::Packed,
                _ => Placement::At(
                    fields
                        .iter()
                        .map(|field| {
                            let start = end.saturating_add(extent(entropy, 1));
                            end = start.saturating_add(field.size() as u64);
                            start
                        })
                        .collect(),
                ),
            };
            Type::Struct(fields, placement)
        }
    };
    if drawn.flaw().is_none() {
        drawn
    } else {
        Type::Scalar(dtype)
    }
}
