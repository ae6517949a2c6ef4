//! What an operation does, as far as the analyses of huge launches need to know.

use crate::ptx::Type;

#[derive(Clone, Copy, Debug)]
pub struct Meaning {
    pub kind: Kind,
    /// The types of a pure operation's first input and of its output.
    pub from: Type,
    pub to: Type,
}

impl Meaning {
    pub const NONE: Self = Self {
        kind: Kind::Other,
        from: Type::B64,
        to: Type::B64,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Touches only registers, in a way that is not followed.
    Other,
    /// Copies, extends or cuts an integer.
    Resize,
    Add,
    Sub,
    Neg,
    /// The low half of a product, or all of it if `to` is wider than `from`.
    Mul,
    Mad,
    Shl,
    Shr,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Min,
    Max,
    Select,
    /// Integer comparisons. The smaller side comes first.
    Less,
    LessOrEqual,
    Equal,
    Unequal,
    IntegerToFloat,
    Load,
    Store,
    Atomic,
    /// Reads near the address in its first input.
    Gather,
    /// Writes near the address in its first input.
    Scatter,
    /// Copies from the address in its second input to that in its first.
    Copy,
    Fence,
    Trap,
    /// Has some other effect.
    Opaque,
}

impl Kind {
    pub fn writes(self) -> bool {
        matches!(
            self,
            Self::Store | Self::Atomic | Self::Scatter | Self::Copy
        )
    }

    pub fn compares(self) -> bool {
        matches!(
            self,
            Self::Less | Self::LessOrEqual | Self::Equal | Self::Unequal
        )
    }
}
