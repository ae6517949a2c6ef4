//! Instructions from a fuzzer's choices. About one in ten is a near miss.

use stridefuzz_oracles::encoding::{
    Answer, Definition, Direction, Gds, Instruction, Isa, Listing, Modifier, Register, Request,
    Word, table,
};
use strum::VariantArray;

use super::Subject;
use crate::batch;
use crate::entropy::Entropy;

pub fn supported(subject: &impl Subject) -> impl Iterator<Item = (Isa, Direction)> + Clone {
    let all = Isa::VARIANTS.iter().flat_map(|&isa| {
        Direction::VARIANTS
            .iter()
            .map(move |&direction| (isa, direction))
    });
    all.filter(|&(isa, direction)| subject.supports(isa, direction))
}

pub fn generate(subject: &impl Subject, entropy: &mut Entropy<'_>) -> Option<Listing> {
    let (isa, direction) = entropy.weighted_from(supported(subject).map(|pair| (1, pair)))?;
    // A case keeps to a run of the table, and may have no near miss, so that one bug hides no other.
    let count = entropy.range(1..=table().len());
    let start = entropy.below(table().len());
    let has_near_misses = entropy.one_in(2);
    let requests = batch::fill(entropy, subject.batch(), |entropy| {
        let row = &table()[(start + entropy.below(count)) % table().len()];
        let spoil = has_near_misses && entropy.one_in(5);
        match direction {
            Direction::Assemble => line(entropy, isa, row, spoil).map(Request::Assemble),
            Direction::Disassemble => word(entropy, isa, row, spoil).map(Request::Disassemble),
        }
    });
    (!requests.is_empty()).then_some(Listing { isa, requests })
}

/// A number up to `max`, often at either end or beside a power of two.
fn up_to(entropy: &mut Entropy<'_>, max: usize) -> usize {
    match entropy.below(4) {
        0 => entropy.range(0..=8),
        1 => max - entropy.range(0..=2),
        2 => max.min((1 << entropy.range(0..=max.ilog2() as usize)) - entropy.range(0..=1)),
        _ => entropy.range(0..=max),
    }
}

fn valid(entropy: &mut Entropy<'_>, row: &Definition) -> Instruction {
    let operands = row
        .operands()
        .map(|(_, count)| Register::vector(up_to(entropy, 256 - usize::from(count)) as u64, count));
    let mut instruction = Instruction {
        mnemonic: row.mnemonic.clone(),
        operands: operands.collect(),
        offsets: [None; 3],
        gds: false,
    };
    for &modifier in row.modifiers() {
        instruction.offsets[modifier as usize] =
            (!entropy.one_in(3)).then(|| up_to(entropy, (1 << modifier.field().1) - 1) as i64);
    }
    instruction.gds = row.gds == Gds::Required || (row.gds == Gds::Optional && entropy.one_in(4));
    instruction
}

fn line(entropy: &mut Entropy<'_>, isa: Isa, row: &Definition, spoil: bool) -> Option<Instruction> {
    let mut instruction = valid(entropy, row);
    match (row.opcode(isa), spoil) {
        (None, _) | (_, false) => {
            return (row.opcode(isa).is_none() == spoil).then_some(instruction);
        }
        (Some(_), true) => {}
    }
    let operands = &mut instruction.operands;
    let at = entropy.below(operands.len().max(1));
    match entropy.below(9) {
        0 => operands.push(operands.last().copied().unwrap_or(Register::vector(0, 1))),
        1 => drop(operands.pop()?),
        2 => {
            // Just past the last register, or one that is in range only when truncated.
            let register = operands.get_mut(at)?;
            let wraps = 1 << entropy.pick(&[8, 9, 10, 16, 32]);
            let shift = if entropy.one_in(2) {
                256 - register.last
            } else {
                wraps
            };
            (register.first, register.last) = (register.first + shift, register.last + shift);
        }
        3 => {
            let register = operands.get_mut(at)?;
            register.last = register
                .last
                .checked_add_signed(entropy.pick(&[1, -1, 2, 1 << 32]))?;
        }
        4 => operands.get_mut(at)?.scalar = true,
        5 => instruction.gds ^= true,
        6 => {
            instruction.offsets[entropy.pick(Modifier::VARIANTS) as usize] =
                Some(entropy.range(0..=255) as i64)
        }
        _ => {
            let modifier =
                entropy.weighted_from(row.modifiers().iter().map(|&modifier| (1, modifier)))?;
            let limit = 1 << entropy.pick(&[modifier.field().1, modifier.field().1, 16, 31, 32]);
            let offset = instruction.offsets[modifier as usize].get_or_insert(0);
            *offset = entropy.pick(&[limit, limit + *offset, -1, *offset - limit]);
        }
    }
    Some(instruction)
}

fn word(entropy: &mut Entropy<'_>, isa: Isa, row: &Definition, spoil: bool) -> Option<Word> {
    let mut word = *row.encode(isa, &valid(entropy, row)).value()?;
    if spoil {
        word = match entropy.below(3) {
            0 => isa.bare_word(entropy.range(0..=255) as u8, entropy.one_in(4)),
            1 => (u64::from_le_bytes(word) ^ 1 << entropy.below(64)).to_le_bytes(),
            _ => (u64::from_le_bytes(word) | 0xff << (8 * entropy.range(4..=7))).to_le_bytes(),
        };
    }
    (isa.disassemble(word) != Answer::Unknown).then_some(word)
}
