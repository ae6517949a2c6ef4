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
///
/// ```
/// # use stridefuzz_oracles::{Case, encoding::*};
/// assert_eq!("gfx9".parse(), Ok(Isa::Gfx9));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Isa {
    /// Southern Islands, GFX6.
    Si,
    /// Sea Islands, GFX7.
    Ci,
    /// Volcanic Islands, GFX8.
    Vi,
    /// Vega.
    Gfx9,
    /// RDNA 1: GFX10.3 drops the `src2` instructions.
    Gfx10,
}

/// Requests to the tools of one generation.
///
/// ```
/// # use stridefuzz_oracles::{Case, encoding::*};
/// let text = "stridefuzz 1 encoding\nisa = vi\nassemble(\"ds_min_f32 v2, v4\")";
/// let Ok(Case::Encoding(listing)) = text.parse() else { panic!() };
/// assert_eq!(listing.isa, Isa::Vi);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    /// The generation that they are for.
    pub isa: Isa,
    /// They are independent of each other.
    pub requests: Vec<Request>,
}

/// One instruction to translate.
///
/// ```
/// # use stridefuzz_oracles::{Case, encoding::*};
/// let text = "stridefuzz 1 encoding\nisa = vi\nassemble(\"ds_min_f32 v2, v4\")";
/// let Ok(Case::Encoding(listing)) = text.parse() else { panic!() };
/// assert!(matches!(&listing.requests[0], Request::Assemble(x) if x.mnemonic == "ds_min_f32"));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// This instruction, to bytes.
    Assemble(Instruction),
    /// These bytes, to text.
    Disassemble(Word),
}

/// Which way a tool translates.
///
/// ```
/// # use stridefuzz_oracles::{Case, encoding::*};
/// assert_eq!(Request::Disassemble([0; 8]).direction(), Direction::Disassemble);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Direction {
    /// From text to bytes.
    Assemble,
    /// From bytes to text.
    Disassemble,
}

impl Request {
    /// Which tool it is for.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, encoding::*};
    /// assert_eq!(Request::Disassemble([0; 8]).direction(), Direction::Disassemble);
    /// ```
    pub fn direction(&self) -> Direction {
        match self {
            Self::Assemble(_) => Direction::Assemble,
            Self::Disassemble(_) => Direction::Disassemble,
        }
    }
}
