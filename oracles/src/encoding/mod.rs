//! The `encoding` family: AMDGPU DS instructions, from text to bytes and back.

mod assembly;
mod codec;
mod swizzle;
mod table;
mod text;

use strum::{Display, EnumString, VariantArray};

pub use assembly::{Instruction, Modifier, Register};
pub use codec::{Answer, Word};
pub use table::{Definition, Gds, Offsets, table};
pub use text::hex;

/// A generation of the instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Isa {
    Si,
    Ci,
    Vi,
    Gfx9,
    /// RDNA 1: GFX10.3 drops the `src2` instructions.
    Gfx10,
}

/// Requests to the tools of one generation.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    pub isa: Isa,
    pub requests: Vec<Request>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Assemble(Instruction),
    Disassemble(Word),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Direction {
    Assemble,
    Disassemble,
}

impl Request {
    pub fn direction(&self) -> Direction {
        match self {
            Self::Assemble(_) => Direction::Assemble,
            Self::Disassemble(_) => Direction::Disassemble,
        }
    }
}
