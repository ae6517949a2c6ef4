//! An instruction while it is lowered. Its modifiers are taken as they are understood, and one
//! that is left over makes it unsupported.

use crate::float::{Format, Rounding};
use crate::ptx::{Instruction, Operand, Space, Type};

pub enum Refusal {
    /// A card would not take it either.
    Malformed(String),
    Unsupported(String),
}

pub type Lowered<T = ()> = Result<T, Refusal>;

pub fn malformed<T>(message: impl Into<String>) -> Lowered<T> {
    Err(Refusal::Malformed(message.into()))
}

pub struct Inst<'a> {
    pub opcode: &'a str,
    pub name: &'a str,
    pub operands: &'a [Operand<'a>],
    modifiers: Vec<&'a str>,
}

impl<'a> Inst<'a> {
    pub fn new(instruction: &'a Instruction<'a>) -> Self {
        let mut parts = instruction.opcode.split('.');
        let name = parts.next().unwrap_or_default();
        Self {
            opcode: instruction.opcode,
            name,
            operands: &instruction.operands,
            modifiers: parts.collect(),
        }
    }

    pub fn unsupported<T>(&self) -> Lowered<T> {
        Err(Refusal::Unsupported(self.opcode.into()))
    }

    pub fn unsupported_feature(&self, feature: &str) -> Refusal {
        Refusal::Unsupported(format!("{} ({feature})", self.opcode))
    }

    /// Refuses the instruction if a modifier was not understood.
    pub fn finish(&self) -> Lowered {
        if self.modifiers.is_empty() {
            Ok(())
        } else {
            self.unsupported()
        }
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    pub fn is_float(&self) -> bool {
        self.modifiers
            .iter()
            .any(|modifier| Type::named(modifier).and_then(Format::of).is_some())
    }

    /// Takes the first modifier that `meaning` knows.
    pub fn take<T>(&mut self, meaning: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (at, found) = self
            .modifiers
            .iter()
            .enumerate()
            .find_map(|(at, m)| Some((at, meaning(m)?)))?;
        self.modifiers.remove(at);
        Some(found)
    }

    pub fn one_of(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        self.take(|modifier| choices.iter().copied().find(|&choice| choice == modifier))
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.take(|modifier| (modifier == name).then_some(()))
            .is_some()
    }

    /// Takes the next type. No instruction computes on 128 bits.
    pub fn ty(&mut self) -> Lowered<Type> {
        self.take(Type::named)
            .filter(|&ty| ty != Type::B128)
            .map_or_else(|| self.unsupported(), Ok)
    }

    /// Takes the next type, which must be an integer of 16 bits or more.
    pub fn integer_type(&mut self) -> Lowered<Type> {
        let ty = self.ty()?;
        if ty.is_integer() && ty.bits() >= 16 {
            Ok(ty)
        } else {
            self.unsupported()
        }
    }

    pub fn space(&mut self) -> Space {
        self.take(Space::named).unwrap_or(Space::Generic)
    }

    /// Takes a rounding mode, which ends in `suffix`.
    pub fn rounding(&mut self, suffix: &str) -> Option<Rounding> {
        self.take(|modifier| match modifier.strip_suffix(suffix)? {
            "rn" => Some(Rounding::NearestEven),
            "rna" => Some(Rounding::NearestAway),
            "rz" => Some(Rounding::Zero),
            "rm" => Some(Rounding::Down),
            "rp" => Some(Rounding::Up),
            _ => None,
        })
    }

    pub fn exactly<const N: usize>(&self) -> Lowered<&'a [Operand<'a>; N]> {
        self.operands.try_into().or_else(|_| self.wrong_count(N))
    }

    pub fn wrong_count<T>(&self, count: usize) -> Lowered<T> {
        malformed(format!(
            "`{}` takes {count} operands, not {}",
            self.opcode,
            self.operands.len()
        ))
    }
}

/// The two sides of `d|p`, or just `d`.
pub fn pair<'o, 'a>(operand: &'o Operand<'a>) -> (&'o Operand<'a>, Option<&'o Operand<'a>>) {
    match operand {
        Operand::Pair(sides) => (&sides[0], Some(&sides[1])),
        _ => (operand, None),
    }
}
