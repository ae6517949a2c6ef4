//! PTX's fundamental types and state spaces.

macro_rules! types {
    ($($variant:ident $name:literal $bits:literal,)*) => {
        /// The type of a variable or an instruction.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Type { $($variant,)* }

        impl Type {
            /// Takes the name without its dot.
            pub fn named(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn bits(self) -> u32 {
                match self { $(Self::$variant => $bits,)* }
            }
        }
    };
}

types! {
    Pred "pred" 1,
    B8 "b8" 8, B16 "b16" 16, B32 "b32" 32, B64 "b64" 64, B128 "b128" 128,
    U8 "u8" 8, U16 "u16" 16, U32 "u32" 32, U64 "u64" 64,
    S8 "s8" 8, S16 "s16" 16, S32 "s32" 32, S64 "s64" 64,
    U16x2 "u16x2" 32, S16x2 "s16x2" 32,
    F16 "f16" 16, F16x2 "f16x2" 32, Bf16 "bf16" 16, Bf16x2 "bf16x2" 32,
    E4m3x2 "e4m3x2" 16, E5m2x2 "e5m2x2" 16,
    Tf32 "tf32" 32, F32 "f32" 32, F64 "f64" 64,
}

impl Type {
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::S8 | Self::S16 | Self::S32 | Self::S64)
    }

    /// Whether this is one integer of at most 64 bits, typed or not.
    pub fn is_integer(self) -> bool {
        use Type::*;
        self.is_signed() || matches!(self, B8 | B16 | B32 | B64 | U8 | U16 | U32 | U64)
    }

    /// The untyped type of this many bits.
    pub fn untyped(bits: u32) -> Option<Self> {
        [Self::B8, Self::B16, Self::B32, Self::B64]
            .into_iter()
            .find(|ty| ty.bits() == bits)
    }

    /// Ones in the bits that a value of this type has.
    pub fn mask(self) -> u64 {
        u64::MAX >> 64u32.saturating_sub(self.bits())
    }

    /// The integer that the low bits of `bits` stand for.
    pub fn integer(self, bits: u64) -> i128 {
        let spare = 64u32.saturating_sub(self.bits());
        if self.is_signed() {
            i128::from((bits << spare) as i64 >> spare)
        } else {
            i128::from(bits & self.mask())
        }
    }

    /// The integer of this type that is nearest to `value`, extended to 64 bits.
    pub fn saturate(self, value: i128) -> u64 {
        let top = i128::from(self.mask());
        if self.is_signed() {
            value.clamp(-(top / 2) - 1, top / 2) as u64
        } else {
            value.clamp(0, top) as u64
        }
    }
}

/// Where a variable lives or an address points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Reg,
    Generic,
    Global,
    Const,
    Shared,
    Local,
    Param,
}

impl Space {
    /// Takes the name without its dot.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "reg" => Self::Reg,
            "global" => Self::Global,
            "const" => Self::Const,
            "shared" | "shared::cta" => Self::Shared,
            "local" => Self::Local,
            "param" | "param::entry" | "param::func" => Self::Param,
            _ => return None,
        })
    }
}
