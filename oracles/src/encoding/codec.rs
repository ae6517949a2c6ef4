//! The 64 bits of a DS instruction.

use super::table::UNDOCUMENTED_OPCODE;
use super::{Definition, Gds, Instruction, Isa, Modifier, Offsets, Register, swizzle, table};

/// An instruction's bytes, as they lie in memory.
///
/// ```
/// # use stridefuzz_oracles::encoding::*;
/// let word: Word = [0x00, 0x00, 0x24, 0xd8, 0x02, 0x04, 0x00, 0x00];
/// assert_eq!(Isa::Vi.opcode_of(word), Some(18));
/// ```
pub type Word = [u8; 8];

/// What a tool has to do with a request.
///
/// ```
/// # use stridefuzz_oracles::encoding::*;
/// let instruction = "ds_min_f32 v2, v4, v6".parse().unwrap();
/// assert!(matches!(Isa::Vi.assemble(&instruction), Answer::Refuse(_)));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer<T> {
    /// It has to give this.
    Must(T),
    /// It may refuse, since the ISA does not settle that. Otherwise it gives this.
    May(T),
    /// It has to refuse, for this reason.
    Refuse(&'static str),
    /// The table has nothing to say.
    Unknown,
}

/// Bits 26 to 31 of every DS instruction.
const DS: u64 = 0b110110;

/// The bytes that hold vdst, addr, data0 and data1.
const REGISTER_BYTES: [usize; 4] = [7, 4, 5, 6];

impl<T> Answer<T> {
    fn new(value: T, is_settled: bool) -> Self {
        if is_settled {
            Self::Must(value)
        } else {
            Self::May(value)
        }
    }

    /// What a tool gives if it does not refuse.
    ///
    /// ```
    /// # use stridefuzz_oracles::encoding::*;
    /// assert_eq!(Answer::May(1).value(), Some(&1));
    /// ```
    pub fn value(&self) -> Option<&T> {
        match self {
            Self::Must(value) | Self::May(value) => Some(value),
            Self::Refuse(_) | Self::Unknown => None,
        }
    }
}

impl Isa {
    /// The opcode lies just above it.
    fn gds_bit(self) -> u32 {
        if matches!(self, Self::Vi | Self::Gfx9) {
            16
        } else {
            17
        }
    }

    /// An instruction with no operand bits set.
    #[doc(hidden)]
    pub fn bare_word(self, opcode: u8, gds: bool) -> Word {
        (DS << 26 | (u64::from(opcode) << 1 | u64::from(gds)) << self.gds_bit()).to_le_bytes()
    }

    /// The opcode field, if this is a DS instruction.
    ///
    /// ```
    /// # use stridefuzz_oracles::encoding::*;
    /// assert_eq!(Isa::Vi.opcode_of([0; 8]), None);
    /// ```
    pub fn opcode_of(self, word: Word) -> Option<u8> {
        let bits = u64::from_le_bytes(word);
        (bits >> 26 & 63 == DS).then_some((bits >> (self.gds_bit() + 1)) as u8)
    }

    #[doc(hidden)]
    pub fn definition_of(self, word: Word) -> Option<&'static Definition> {
        let opcode = self.opcode_of(word)?;
        table().iter().find(|row| row.opcode(self) == Some(opcode))
    }

    /// What an assembler has to do with an instruction.
    ///
    /// ```
    /// # use stridefuzz_oracles::encoding::*;
    /// let word = [0x00, 0x00, 0x24, 0xd8, 0x02, 0x04, 0x00, 0x00];
    /// assert_eq!(Isa::Vi.assemble(&"ds_min_f32 v2, v4".parse().unwrap()), Answer::Must(word));
    /// ```
    pub fn assemble(self, instruction: &Instruction) -> Answer<Word> {
        instruction
            .definition()
            .map_or(Answer::Unknown, |row| row.encode(self, instruction))
    }

    /// What a disassembler has to do with a word.
    ///
    /// ```
    /// # use stridefuzz_oracles::encoding::*;
    /// let answer = Isa::Vi.disassemble([0x00, 0x00, 0x24, 0xd8, 0x02, 0x04, 0x00, 0x00]);
    /// assert_eq!(answer.value().unwrap().to_string(), "ds_min_f32 v2, v4");
    /// ```
    pub fn disassemble(self, word: Word) -> Answer<Instruction> {
        match (self.definition_of(word), self.opcode_of(word)) {
            (Some(row), _) => row.decode(self, word),
            (_, None) => Answer::Unknown,
            (_, Some(UNDOCUMENTED_OPCODE)) if matches!(self, Self::Ci | Self::Vi) => {
                Answer::Unknown
            }
            _ => Answer::Refuse("no instruction has this opcode"),
        }
    }
}

impl Instruction {
    #[doc(hidden)]
    pub fn definition(&self) -> Option<&'static Definition> {
        table().iter().find(|row| row.mnemonic == self.mnemonic)
    }

    /// Whether the two differ at most in spelling: offsets of zero, or equivalent swizzles.
    #[doc(hidden)]
    pub fn means_the_same(&self, other: &Self) -> bool {
        let is_swizzle = self
            .definition()
            .is_some_and(|row| row.offsets == Offsets::Swizzle);
        let offsets = |instruction: &Self| {
            let mut offsets = instruction.offsets.map(|offset| offset.unwrap_or(0));
            let is_pattern = is_swizzle && u16::try_from(offsets[0]).is_ok();
            (
                is_pattern.then(|| swizzle::lanes(std::mem::take(&mut offsets[0]))),
                offsets,
            )
        };
        (&self.mnemonic, &self.operands, self.gds, offsets(self))
            == (&other.mnemonic, &other.operands, other.gds, offsets(other))
    }
}

impl Definition {
    /// The offsets that the instruction takes.
    pub fn modifiers(&self) -> &'static [Modifier] {
        match self.offsets {
            Offsets::None => &[],
            Offsets::One | Offsets::Swizzle => &[Modifier::Offset],
            Offsets::Two => &[Modifier::Offset0, Modifier::Offset1],
        }
    }

    /// Each operand's byte in the instruction, and how many registers it names.
    pub fn operands(&self) -> impl Iterator<Item = (usize, u8)> {
        REGISTER_BYTES
            .into_iter()
            .zip(self.registers)
            .filter(|&(_, count)| count > 0)
    }

    pub fn encode(&self, isa: Isa, instruction: &Instruction) -> Answer<Word> {
        let Some(opcode) = self.opcode(isa) else {
            return Answer::Refuse("this generation lacks the instruction");
        };
        match instruction.operands.len().cmp(&self.operands().count()) {
            std::cmp::Ordering::Less => return Answer::Refuse("an operand is missing"),
            std::cmp::Ordering::Greater => return Answer::Refuse("there is an operand too many"),
            std::cmp::Ordering::Equal => {}
        }
        let mut word = isa.bare_word(opcode, instruction.gds || self.gds == Gds::Required);
        for ((byte, count), register) in self.operands().zip(&instruction.operands) {
            if register.scalar {
                return Answer::Refuse("an operand is not a vector register");
            } else if register.first.max(register.last) > 255 {
                return Answer::Refuse("a register is out of range");
            } else if *register != Register::vector(register.first, count) {
                return Answer::Refuse("an operand has the wrong number of registers");
            }
            word[byte] = register.first as u8;
        }
        let mut bits = u64::from_le_bytes(word);
        let mut is_settled = self.disputed != Some(isa)
            && match self.gds {
                Gds::Optional => true,
                Gds::Required => instruction.gds,
                Gds::Meaningless => !instruction.gds,
            };
        for (modifier, value) in instruction.modifiers() {
            let (lowest, width) = modifier.field();
            if !(0..1 << width).contains(&value) {
                return Answer::Refuse("an offset does not fit its field");
            } else if modifier != Modifier::Offset
                && instruction.offsets[Modifier::Offset as usize].is_some()
            {
                return Answer::Refuse("two offsets are given for one field");
            }
            // Every instruction has the bits, whatever it calls them.
            is_settled &= self.modifiers().contains(&modifier);
            bits |= (value as u64) << lowest;
        }
        Answer::new(bits.to_le_bytes(), is_settled)
    }

    pub fn decode(&self, isa: Isa, word: Word) -> Answer<Instruction> {
        let bits = u64::from_le_bytes(word);
        let mut instruction = Instruction {
            mnemonic: self.mnemonic.clone(),
            operands: self
                .operands()
                .map(|(byte, count)| Register::vector(word[byte].into(), count))
                .collect(),
            offsets: [None; 3],
            gds: bits >> isa.gds_bit() & 1 == 1,
        };
        for &modifier in self.modifiers() {
            let (lowest, width) = modifier.field();
            instruction.offsets[modifier as usize] =
                Some((bits >> lowest) as i64 & ((1 << width) - 1)).filter(|&value| value != 0);
        }
        match self.encode(isa, &instruction) {
            Answer::Refuse(why) => Answer::Refuse(why),
            // Bits that the instruction does not use may be ignored, or may be taken for an error.
            answer => Answer::new(instruction, answer == Answer::Must(word)),
        }
    }
}
