//! An instruction as assembly spells it. It may be one that no assembler should take.

use std::fmt;
use std::str::FromStr;

use strum::{Display, EnumString, VariantArray};

use super::swizzle;

/// A DS instruction as assembly spells it. It need not be a valid one.
///
/// ```
/// # use stridefuzz_oracles::encoding::*;
/// let instruction: Instruction = "ds_read_b32 v1, v2 offset:16".parse().unwrap();
/// assert_eq!(instruction.offsets, [Some(16), None, None]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Its name.
    pub mnemonic: String,
    /// In the order in which they are written.
    pub operands: Vec<Register>,
    /// `offset`, `offset0` and `offset1`, where they are written.
    pub offsets: [Option<i64>; 3],
    /// Whether it works on the global data share.
    pub gds: bool,
}

/// `v7` or `v[6:7]`.
///
/// ```
/// # use stridefuzz_oracles::encoding::*;
/// let pair = Register { scalar: false, first: 6, last: 7 };
/// assert_eq!(pair.to_string(), "v[6:7]");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    /// A scalar register, which no DS instruction takes.
    pub scalar: bool,
    /// The number of the first register.
    pub first: u64,
    /// The number of the last, which may be the first.
    pub last: u64,
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Modifier {
    Offset,
    Offset0,
    Offset1,
}

impl Modifier {
    /// Its lowest bit in the instruction, and its width.
    pub fn field(self) -> (u32, u32) {
        match self {
            Self::Offset => (0, 16),
            Self::Offset0 => (0, 8),
            Self::Offset1 => (8, 8),
        }
    }
}

impl Register {
    /// `count` vector registers from `first` on.
    #[doc(hidden)]
    pub fn vector(first: u64, count: u8) -> Self {
        Self {
            scalar: false,
            first,
            last: first + u64::from(count) - 1,
        }
    }
}

impl Instruction {
    /// The offsets that are written out.
    #[doc(hidden)]
    pub fn modifiers(&self) -> impl Iterator<Item = (Modifier, i64)> {
        let all = Modifier::VARIANTS.iter().zip(self.offsets);
        all.filter_map(|(&modifier, value)| Some((modifier, value?)))
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            scalar,
            first,
            last,
        } = *self;
        let file = if scalar { 's' } else { 'v' };
        if first == last {
            write!(f, "{file}{first}")
        } else {
            write!(f, "{file}[{first}:{last}]")
        }
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.mnemonic)?;
        for (position, operand) in self.operands.iter().enumerate() {
            write!(f, "{} {operand}", if position == 0 { "" } else { "," })?;
        }
        for (modifier, value) in self.modifiers() {
            write!(f, " {modifier}:{value}")?;
        }
        f.write_str(if self.gds { " gds" } else { "" })
    }
}

impl FromStr for Instruction {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_lowercase();
        let mut words = words(&text).into_iter();
        let mut instruction = Self {
            mnemonic: words.next().ok_or("there is no instruction")?,
            operands: Vec::new(),
            offsets: [None; 3],
            gds: false,
        };
        for word in words {
            let malformed = || format!("`{word}` is not a register, an offset or gds");
            let modifier = word
                .split_once(':')
                .and_then(|(name, value)| Some((name.parse::<Modifier>().ok()?, value)));
            if let Some((modifier, value)) = modifier {
                let value = number(value)
                    .or_else(|| swizzle::read(value))
                    .ok_or_else(malformed)?;
                if instruction.offsets[modifier as usize]
                    .replace(value)
                    .is_some()
                {
                    return Err(format!("{modifier} is given twice"));
                }
            } else if word == "gds" {
                instruction.gds = true;
            } else {
                instruction
                    .operands
                    .push(register(&word).ok_or_else(malformed)?);
            }
        }
        Ok(instruction)
    }
}

/// Splits at blanks and commas, but not inside brackets or after a colon.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut depth) = (Vec::new(), String::new(), 0);
    for c in text.chars().chain([',']) {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        if c.is_whitespace() && (depth > 0 || word.ends_with(':')) {
            continue;
        }
        if depth > 0 || !(c.is_whitespace() || c == ',') {
            word.push(c);
        } else {
            words.push(std::mem::take(&mut word));
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

fn number(text: &str) -> Option<i64> {
    match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

fn register(word: &str) -> Option<Register> {
    let numbers = word.strip_prefix(['v', 's'])?;
    let range = numbers
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    let (first, last) = range.map_or((numbers, numbers), |range| {
        range.split_once(':').unwrap_or((range, range))
    });
    Some(Register {
        scalar: word.starts_with('s'),
        first: first.parse().ok()?,
        last: last.parse().ok()?,
    })
}
