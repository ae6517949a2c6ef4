//! Simpler cases: fewer instructions, lower registers, smaller offsets.

use stridefuzz_oracles::encoding::{Answer, Instruction, Isa, Listing, Request, Word};

use crate::batch::{self, smaller};

pub fn simpler(listing: &Listing) -> impl Iterator<Item = Listing> + use<> {
    let isa = listing.isa;
    let lists = batch::simpler(&listing.requests, move |request| match request {
        Request::Assemble(instruction) => simpler_lines(instruction)
            .into_iter()
            .map(Request::Assemble)
            .collect(),
        Request::Disassemble(word) => simpler_words(isa, *word)
            .map(Request::Disassemble)
            .collect(),
    });
    lists.map(move |requests| Listing { isa, requests })
}

fn simpler_lines(instruction: &Instruction) -> Vec<Instruction> {
    let mut lines = Vec::new();
    let mut edit = |edit: &dyn Fn(&mut Instruction)| {
        let mut line = instruction.clone();
        edit(&mut line);
        lines.extend((line != *instruction).then_some(line));
    };
    edit(&|line| line.gds = false);
    for (modifier, value) in instruction.modifiers() {
        let values = smaller(value.into())
            .into_iter()
            .flat_map(i64::try_from)
            .map(Some);
        for value in std::iter::once(None).chain(values) {
            edit(&|line| line.offsets[modifier as usize] = value);
        }
    }
    for (at, register) in instruction.operands.iter().enumerate() {
        let lowest = register.first.min(register.last);
        for lower in smaller(lowest.into()).into_iter().flat_map(u64::try_from) {
            edit(&|line| {
                line.operands[at].first -= lowest - lower;
                line.operands[at].last -= lowest - lower;
            });
        }
    }
    lines
}

/// With a byte or a bit cleared.
fn simpler_words(isa: Isa, word: Word) -> impl Iterator<Item = Word> {
    let bits = u64::from_le_bytes(word);
    let masks = (0..8)
        .map(|byte| 0xff << (8 * byte))
        .chain((0..64).rev().map(|bit| 1 << bit));
    let words = masks.map(move |mask: u64| (bits & !mask).to_le_bytes());
    words.filter(move |&simpler| simpler != word && isa.disassemble(simpler) != Answer::Unknown)
}
