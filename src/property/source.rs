//! Where the values of the strategies come from: the same generators and shrinkers as a campaign's.

use std::fmt::Debug;

use arbitrary::Unstructured;
use proptest::prelude::Strategy;
use stridefuzz_oracles::access_chain::Chains;
use stridefuzz_oracles::array::ops::Reshape;
use stridefuzz_oracles::array::{Conventions, Layout, Op, Program};
use stridefuzz_oracles::collective::Collective;
use stridefuzz_oracles::{DType, scramble};
use strum::VariantArray;

use super::shrinking::{Drawn, Simpler};
use crate::array::{Abilities, Target};
use crate::entropy::{Entropy, MAX_INPUT, hash, stretch};
use crate::sizes::{HUGE, huge_size};
use crate::{access_chain, array, batch, collective};

pub struct Source<T> {
    draw: fn(&mut Entropy<'_>) -> Option<T>,
    simpler: Simpler<T>,
}

impl<T: Clone + Debug> Source<T> {
    pub fn strategy(self) -> impl Strategy<Value = T> {
        Drawn {
            simpler: self.simpler,
            generate: move |input: &[u8]| Some(self.draw_from(input).0),
        }
    }

    /// Takes only the bytes that it reads, so that a struct can have several such fields.
    pub fn arbitrary(self, input: &mut Unstructured<'_>) -> arbitrary::Result<T> {
        let bytes = input.peek_bytes(input.len().min(MAX_INPUT)).unwrap_or(&[]);
        let (value, read) = self.draw_from(bytes);
        input.bytes(read.min(bytes.len()))?;
        Ok(value)
    }

    /// A value, and how many bytes were read for it. Choices that lead to none seed further tries.
    fn draw_from(&self, input: &[u8]) -> (T, usize) {
        let mut bytes = stretch(input);
        loop {
            let mut entropy = Entropy::new(&bytes);
            match (self.draw)(&mut entropy) {
                Some(value) => return (value, entropy.consumed()),
                None => bytes = stretch(&scramble(hash(&bytes)).to_le_bytes()),
            }
        }
    }
}

pub const PROGRAMS: Source<Program> = Source {
    draw: |entropy| {
        let target = entropy.pick(Target::VARIANTS);
        program(target, None, entropy)
    },
    simpler: |program| Box::new(array::simpler(program)),
};

/// Programs that end in a reshape.
pub const RESHAPES: Source<Program> = Source {
    draw: |entropy| program(Target::Reshape, None, entropy).filter(ends_in_reshape),
    simpler: |program| Box::new(array::simpler(program).filter(ends_in_reshape)),
};

/// Programs that only make an operand: an array, and views of it.
pub const VIEWS: Source<Program> = Source {
    draw: |entropy| operand(None, entropy),
    simpler: |program| Box::new(array::simpler(program).filter(is_valid)),
};

pub const HUGE_VIEWS: Source<Program> = Source {
    draw: |entropy| {
        operand(Some(1), entropy).filter(|program| {
            let layout = last_layout(program);
            layout.len().max(layout.buffer_len()) as u64 >= HUGE
        })
    },
    ..VIEWS
};

pub const COUNTS: Source<usize> = Source {
    draw: |entropy| {
        let element_bytes = entropy.pick(&[1, 2, 4, 8]);
        let room = entropy.pick(&[8, 70, 1100, 70_000, 1 << 25]);
        Some(match entropy.below(20) {
            0 => 0,
            1..=12 => array::usual_length(entropy, room),
            _ => huge_size(entropy, element_bytes),
        })
    },
    simpler: |&count| {
        // Steps that halve, down to 1, find the exact count at which a property starts to fail.
        let steps = std::iter::successors(Some(count), |step| Some(step / 2));
        let bold = batch::smaller(count as i128).into_iter();
        let near = steps
            .take_while(|&step| step > 0)
            .map(move |step| count - step);
        Box::new(bold.flat_map(usize::try_from).chain(near))
    },
};

pub const COLLECTIVES: Source<Collective> = Source {
    draw: |entropy| collective::generate(&|_| true, false, entropy),
    simpler: |call| Box::new(collective::simpler(call)),
};

/// Cases of one chain each, which has an address.
pub const CHAINS: Source<Chains> = Source {
    draw: access_chain::one_valid_chain,
    simpler: |case| {
        Box::new(access_chain::simpler(case).filter(
            |case| matches!(&case.chains[..], [chain] if chain.address(case.addressing).is_ok()),
        ))
    },
};

fn program(
    target: Target,
    huge_one_in: Option<usize>,
    entropy: &mut Entropy<'_>,
) -> Option<Program> {
    let abilities = Abilities {
        dtypes: DType::ALL.to_vec(),
        huge_one_in,
        negative_ids: Conventions::default().negative_ids,
        checks_ids: true,
    };
    array::generate(target, &abilities, &|_, _| true, entropy)
}

fn operand(huge_one_in: Option<usize>, entropy: &mut Entropy<'_>) -> Option<Program> {
    let mut program = program(Target::Reshape, huge_one_in, entropy)?;
    let operand = *program.steps.last()?.operands.first()?;
    program.steps.truncate(operand + 1);
    Some(program)
}

fn is_valid(program: &Program) -> bool {
    program.layouts().len() == program.steps.len()
}

fn ends_in_reshape(program: &Program) -> bool {
    last_reshape(program).is_some()
}

pub fn last_reshape(program: &Program) -> Option<(Layout, Reshape)> {
    let step = program.steps.last()?;
    let Op::Reshape(reshape) = &step.op else {
        return None;
    };
    Some((
        program.layouts().get(step.operands[0])?.clone(),
        reshape.clone(),
    ))
}

pub fn last_layout(program: &Program) -> Layout {
    program.layouts().pop().expect("a program has an input")
}
