//! Simpler cases: fewer chains, shallower types, plainer indices.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::access_chain::{Chain, Chains, Index, NoAddress, Placement, Step, Type};

use crate::batch::{self, smaller};

pub fn simpler(case: &Chains) -> impl Iterator<Item = Chains> + use<> {
    let (addressing, via) = (case.addressing, case.via.clone());
    let lists = batch::simpler(&case.chains, move |chain| {
        let mut chains = simpler_chains(chain);
        chains.retain(|chain| !matches!(chain.address(addressing), Err(NoAddress::Undefined(_))));
        chains
    });
    lists.map(move |chains| Chains {
        addressing,
        via: via.clone(),
        chains,
    })
}

fn simpler_chains(chain: &Chain) -> Vec<Chain> {
    let with_steps = |steps: Vec<Step>| Chain {
        steps,
        ..chain.clone()
    };
    let mut chains: Vec<_> = (0..chain.steps.len())
        .map(|kept| with_steps(chain.steps[..kept].to_vec()))
        .collect();
    if let Some((step, rest)) = chain.steps.split_first() {
        chains.extend(without_outer_level(chain, *step, rest));
    }
    chains.extend(smaller(chain.base.into()).into_iter().filter_map(|base| {
        Some(Chain {
            base: base.try_into().ok()?,
            ..chain.clone()
        })
    }));
    for root in simpler_types(&chain.root) {
        // With a field gone, the later ones have lower numbers.
        let renumbered = chain
            .steps
            .iter()
            .enumerate()
            .filter_map(|(at, step)| match step {
                Step::Field(field @ 1..) if count(&root) < count(&chain.root) => {
                    Some(replace(&chain.steps, at, Step::Field(field - 1)))
                }
                _ => None,
            });
        let steps = std::iter::once(chain.steps.clone()).chain(renumbered);
        chains.extend(steps.map(|steps| Chain {
            root: root.clone(),
            ..with_steps(steps)
        }));
    }
    chains.extend(simpler_indices(chain.first).map(|first| Chain {
        first,
        ..chain.clone()
    }));
    for (at, step) in chain.steps.iter().enumerate() {
        let steps: Vec<_> = match *step {
            Step::Element(index) => simpler_indices(index).map(Step::Element).collect(),
            Step::Field(field) => smaller(field.into())
                .into_iter()
                .flat_map(u32::try_from)
                .map(Step::Field)
                .collect(),
        };
        chains.extend(
            steps
                .into_iter()
                .map(|step| with_steps(replace(&chain.steps, at, step))),
        );
    }
    // A valid chain stays valid: a refusal says nothing of a wrong address.
    let is_valid = chain.terms().is_ok();
    chains.retain(|simpler| simpler.root.flaw().is_none() && simpler.terms().is_ok() == is_valid);
    chains
}

/// The chain from the part that its first step enters, by either of the two indices.
fn without_outer_level(chain: &Chain, step: Step, rest: &[Step]) -> Vec<Chain> {
    let (root, firsts) = match (&chain.root, step) {
        (Type::Struct(fields, _), Step::Field(field)) => {
            (fields.get(field as usize).cloned(), vec![chain.first])
        }
        (Type::Array { element, .. }, Step::Element(index)) => {
            (Some((**element).clone()), vec![chain.first, index])
        }
        (Type::Vector(dtype, _), Step::Element(index)) => {
            (Some(Type::Scalar(*dtype)), vec![chain.first, index])
        }
        _ => return Vec::new(),
    };
    let rebuilt = |first| {
        Some(Chain {
            root: root.clone()?,
            base: chain.base,
            first,
            steps: rest.to_vec(),
        })
    };
    firsts.into_iter().filter_map(rebuilt).collect()
}

fn simpler_indices(index: Index) -> impl Iterator<Item = Index> {
    let (bits, value) = (index.bits, i128::from(index.value()));
    let mut indices = Vec::new();
    if index.variable.is_none() || index.constant != 0 {
        indices.push(Index::variable(bits, value));
    }
    if bits != 32 && i32::try_from(value).is_ok() && index.constant == 0 {
        indices.push(Index {
            bits: 32,
            variable: index.variable.map(|_| value as i64),
            constant: 0,
        });
    }
    let nearer = |number: i64| {
        smaller(number.into())
            .into_iter()
            .map(|number| number as i64)
    };
    let variables = index.variable.into_iter().flat_map(nearer);
    indices.extend(variables.map(|variable| Index {
        variable: Some(variable),
        ..index
    }));
    indices.extend(nearer(index.constant).map(|constant| Index { constant, ..index }));
    // The magnitude of the least integer does not fit its type.
    let fits = move |number: i64| Index::constant(bits, number.into()).constant == number;
    indices.into_iter().filter(move |simpler| {
        *simpler != index && fits(simpler.constant) && simpler.variable.is_none_or(fits)
    })
}

fn simpler_types(outer: &Type) -> Vec<Type> {
    let plain = [DType::I8, DType::I16, DType::I32, DType::I64].map(Type::Scalar);
    let mut types: Vec<_> = plain
        .into_iter()
        .take_while(|plain| plain != outer)
        .collect();
    let less = |number: u64| smaller(number.into()).into_iter().flat_map(u64::try_from);
    match outer {
        Type::Scalar(_) => {}
        Type::Vector(dtype, length) => {
            types.push(Type::array(Type::Scalar(*dtype), (*length).into()))
        }
        Type::Array {
            element,
            length,
            stride,
        } => {
            let array = |element: &Type, length, stride| Type::Array {
                element: element.clone().into(),
                length,
                stride,
            };
            let strides = stride
                .iter()
                .flat_map(|&stride| std::iter::once(None).chain(less(stride).map(Some)));
            types.extend(strides.map(|stride| array(element, *length, stride)));
            types.extend(
                less(*length)
                    .filter(|&length| length > 0)
                    .map(|length| array(element, length, *stride)),
            );
            types.extend(
                simpler_types(element)
                    .iter()
                    .map(|element| array(element, *length, *stride)),
            );
        }
        Type::Struct(fields, placement) => {
            if *placement != Placement::Natural {
                types.push(Type::Struct(fields.clone(), Placement::Natural));
            }
            for (at, field) in fields.iter().enumerate() {
                let (mut fewer, mut places) = (fields.clone(), placement.clone());
                fewer.remove(at);
                if let Placement::At(offsets) = &mut places {
                    let moved =
                        less(offsets[at]).map(|offset| Placement::At(replace(offsets, at, offset)));
                    types.extend(moved.map(|moved| Type::Struct(fields.clone(), moved)));
                    offsets.remove(at);
                }
                types.push(Type::Struct(fewer, places));
                types.extend(
                    simpler_types(field)
                        .into_iter()
                        .map(|field| Type::Struct(replace(fields, at, field), placement.clone())),
                );
            }
        }
    }
    types
}

fn replace<T: Clone>(items: &[T], at: usize, item: T) -> Vec<T> {
    [&items[..at], &[item], &items[at + 1..]].concat()
}

/// How many types make up this one.
fn count(outer: &Type) -> usize {
    1 + outer.parts().iter().map(count).sum::<usize>()
}
