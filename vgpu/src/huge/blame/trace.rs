//! The exact value of an integer, beside the bits that are left of it.
//!
//! Addition and multiplication do not say whether they are signed, and a wrap alone does no harm.
//! So both readings are followed, and a wrap counts once an operation that does have a sign reads
//! another value than the exact one.

use std::sync::{Arc, OnceLock};

use crate::exec::meaning::{Kind, Meaning};
use crate::exec::program::Op;
use crate::ptx::Type;
use crate::report::Overflow;

/// No count of elements or bytes is as large as this. What is larger is a hash.
const LARGEST_INDEX: i128 = 1 << 44;
/// Hashes and random generators multiply by an odd constant that is larger than this.
const LARGEST_PITCH: u64 = 1 << 15;

#[derive(Clone)]
pub struct Wrap {
    pub op: u32,
    meaning: Meaning,
    operands: [i128; 3],
    exact: i128,
    /// Whether it was arithmetic on loaded values, which may be meant to wrap.
    pub of_data: bool,
    /// Whether nothing wrapped, but an integer that may be negative was zero-extended.
    pub is_a_guess: bool,
    /// Set before its launch ends, if it may be asked about afterwards.
    pub placed: OnceLock<Overflow>,
}

impl Wrap {
    /// The same, once it has reached an address, which no data is meant to do by wrapping.
    pub fn of_an_address(self: Arc<Self>) -> Arc<Self> {
        if self.of_data {
            Self {
                of_data: false,
                ..Self::clone(&self)
            }
            .into()
        } else {
            self
        }
    }
}

pub type Cause = Option<Arc<Wrap>>;

/// The first cause that is no guess, or else the first.
pub fn strongest<'a>(causes: impl IntoIterator<Item = &'a Cause>) -> Cause {
    causes
        .into_iter()
        .flatten()
        .min_by_key(|wrap| wrap.is_a_guess)
        .cloned()
}

#[derive(Clone, Default)]
pub struct Trace {
    /// The value if the integers that it came from were unsigned, and if they were signed.
    /// `None` if it is just what its bits say.
    pub exact: Option<[i128; 2]>,
    /// For each reading, the operation at which that left the range of the register.
    pub strayed: [Cause; 2],
    /// A wrap that has changed what it is.
    pub harm: Cause,
    pub is_data: bool,
}

/// One lane's input to an operation.
pub struct Input<'a> {
    pub bits: u64,
    pub is_literal: bool,
    pub trace: &'a Trace,
}

fn extend(bits: u64, width: u32, signed: bool) -> i128 {
    let spare = 128 - width;
    let shifted = i128::from(bits) << spare;
    if signed {
        shifted >> spare
    } else {
        (shifted as u128 >> spare) as i128
    }
}

impl Input<'_> {
    /// An offset can be negative in unsigned arithmetic too, if it is a literal or has 64 bits.
    fn exact(&self, ty: Type, signed: bool) -> i128 {
        match self.trace.exact {
            Some(exact) => exact[usize::from(signed)],
            None => extend(
                self.bits,
                ty.bits(),
                signed || self.is_literal || ty.bits() == 64,
            ),
        }
    }

    /// The wrap because of which its bits, read as a `ty`, are not its exact value.
    fn misread(&self, ty: Type) -> &Cause {
        let differs = self.exact(ty, ty.is_signed()) != ty.integer(self.bits);
        if differs {
            &self.trace.strayed[usize::from(ty.is_signed())]
        } else {
            &None
        }
    }
}

impl Trace {
    /// That of a register of `meaning.to` that should hold `exact`.
    pub fn of(
        op: u32,
        meaning: Meaning,
        exact: [i128; 2],
        operands: [[i128; 3]; 2],
        earlier: [Cause; 2],
        is_data: bool,
    ) -> Self {
        let width = meaning.to.bits();
        let strayed = [0, 1].map(|sign| {
            let new = || Wrap {
                op,
                meaning,
                operands: operands[sign],
                exact: exact[sign],
                of_data: is_data,
                is_a_guess: false,
                placed: OnceLock::new(),
            };
            let fits = extend(exact[sign] as u64, width, sign == 1) == exact[sign];
            (!fits).then(|| earlier[sign].clone().unwrap_or_else(|| new().into()))
        });
        Self {
            exact: Some(exact),
            strayed,
            harm: None,
            is_data,
        }
    }

    /// That of a narrow load of the low half of `whole`.
    pub fn cut(op: u32, whole: u64, is_data: bool) -> Option<Self> {
        let meaning = Meaning {
            kind: Kind::Resize,
            from: Type::S64,
            to: Type::S32,
        };
        let whole = Type::S64.integer(whole);
        (whole.abs() < LARGEST_INDEX).then(|| {
            Self::of(
                op,
                meaning,
                [whole; 2],
                [[whole, 0, 0]; 2],
                [None, None],
                is_data,
            )
        })
    }

    /// Takes it `distance` iterations on, in each of which `op` adds `step`.
    pub fn advance(&mut self, op: &Op, step: i128, distance: i128) {
        let Some(exact) = self.exact.filter(|_| step != 0) else {
            return;
        };
        let exact = exact.map(|value| {
            value + (step * distance).clamp(-LARGEST_INDEX << 32, LARGEST_INDEX << 32)
        });
        let meaning = Meaning {
            kind: Kind::Add,
            ..op.meaning
        };
        let operands = exact.map(|value| [value - step, step, 0]);
        let later = Self::of(
            op.index,
            meaning,
            exact,
            operands,
            self.strayed.clone(),
            self.is_data,
        );
        (self.exact, self.strayed) = (later.exact, later.strayed);
    }

    /// That of the result of a pure operation.
    pub fn through(op: &Op, inputs: &[Input; 3]) -> Self {
        let Meaning { kind, from, to } = op.meaning;
        let [a, b, c] = inputs;
        if kind == Kind::Select {
            let chosen = if c.bits != 0 { a } else { b }.trace;
            return Self {
                harm: strongest([&chosen.harm, &c.trace.harm]),
                ..chosen.clone()
            };
        }
        let is_data = inputs.iter().any(|input| input.trace.is_data);
        let mixes_with_itself = kind == Kind::Xor
            && a.trace
                .harm
                .as_ref()
                .zip(b.trace.harm.as_ref())
                .is_some_and(|(a, b)| Arc::ptr_eq(a, b));
        let harm = strongest(
            inputs
                .iter()
                .map(|input| &input.trace.harm)
                .filter(|_| !mixes_with_itself),
        );
        if !from.is_integer() {
            return Self {
                harm,
                is_data,
                ..Self::default()
            };
        }
        let harm = strongest([&harm, &consequence(op, inputs, is_data)]);
        let scrambles = |factor: &Input| {
            factor.is_literal
                && factor.bits % 2 == 1
                && extend(factor.bits, from.bits(), true).unsigned_abs() > LARGEST_PITCH.into()
        };
        let operands = [false, true].map(|signed| {
            [
                a.exact(from, signed),
                b.exact(from, signed),
                c.exact(to, signed),
            ]
        });
        let widens = to.bits() > from.bits();
        let exact = |[a_exact, b_exact, c_exact]: [i128; 3]| {
            let value = match kind {
                _ if widens || to.bits() < 16 || to.bits() == 16 && is_data => None,
                Kind::Mul | Kind::Mad if scrambles(a) || scrambles(b) => None,
                Kind::Resize => Some(a_exact),
                Kind::Add => a_exact.checked_add(b_exact),
                Kind::Sub => a_exact.checked_sub(b_exact),
                Kind::Neg => a_exact.checked_neg(),
                Kind::Mul | Kind::Mad => a_exact.checked_mul(b_exact)?.checked_add(c_exact),
                Kind::Shl if b.bits < from.bits().into() => a_exact.checked_mul(1 << b.bits),
                // These round, and leave the high bits alone.
                Kind::And if b.is_literal && (-LARGEST_INDEX..0).contains(&b_exact) => {
                    Some(a_exact & b_exact)
                }
                Kind::Or
                    if [a_exact, b_exact]
                        .iter()
                        .any(|low| (0..1 << 16).contains(low)) =>
                {
                    Some(a_exact | b_exact)
                }
                _ => None,
            }?;
            (value.unsigned_abs() < (LARGEST_INDEX as u128) << to.bits().saturating_sub(32))
                .then_some(value)
        };
        let exact = match operands.map(exact) {
            [Some(unsigned), Some(signed)] => [unsigned, signed],
            // The other reading took a negative number for a huge one.
            [Some(only), None] | [None, Some(only)] => [only; 2],
            [None, None] => {
                return Self {
                    harm,
                    is_data,
                    ..Self::default()
                };
            }
        };
        let earlier =
            [0, 1].map(|sign| strongest(inputs.iter().map(|input| &input.trace.strayed[sign])));
        Self {
            harm,
            ..Self::of(op.index, op.meaning, exact, operands, earlier, is_data)
        }
    }
}

/// The wrap, if any, that makes an operation give another result than exact integers would.
fn consequence(op: &Op, [a, b, _]: &[Input; 3], of_data: bool) -> Cause {
    let Meaning { kind, from, to } = op.meaning;
    let either = || strongest([a.misread(from), b.misread(from)]);
    let here = |value: i128, is_a_guess| {
        let meaning = Meaning {
            kind: Kind::Resize,
            from,
            to: Type::U32,
        };
        Some(
            Wrap {
                op: op.index,
                meaning,
                operands: [value, 0, 0],
                exact: value,
                of_data,
                is_a_guess,
                placed: OnceLock::new(),
            }
            .into(),
        )
    };
    match kind {
        Kind::Resize | Kind::Mul | Kind::Mad if to.bits() > from.bits() => either().or_else(|| {
            let value = a.exact(from, true);
            (from == Type::U32 && !a.is_literal && (-(1 << 30)..0).contains(&value))
                .then(|| here(value, true))?
        }),
        Kind::Shr | Kind::IntegerToFloat => a.misread(from).clone(),
        Kind::Div | Kind::Rem | Kind::Min | Kind::Max => either(),
        Kind::Other if matches!(from, Type::S32 | Type::U32) => either(),
        Kind::Less | Kind::LessOrEqual => {
            let exact = [a, b].map(|side| {
                if side.misread(from).is_some() {
                    side.exact(from, from.is_signed())
                } else {
                    from.integer(side.bits)
                }
            });
            // An unsigned comparison is how a compiler tests both ends of a range at once.
            let is_range_test = !from.is_signed() && exact[0].min(exact[1]) < 0;
            let differs =
                exact[0].cmp(&exact[1]) != from.integer(a.bits).cmp(&from.integer(b.bits));
            either().filter(|_| differs && !is_range_test)
        }
        // A compiler cuts and extends in one step with a mask, perhaps after it has scaled.
        Kind::And
            if b.is_literal
                && from.bits() == 64
                && b.bits.unbounded_shr(b.bits.trailing_zeros()) == u32::MAX.into() =>
        {
            let value = a.exact(from, true) >> b.bits.trailing_zeros();
            // The high bits may come from a negative term that it has zero-extended, and now drops.
            let is_a_guess = a.trace.harm.as_ref().is_some_and(|wrap| wrap.is_a_guess);
            (value >> 32 != 0 && value.abs() < LARGEST_INDEX).then(|| here(value, is_a_guess))?
        }
        _ => None,
    }
}

impl std::fmt::Display for Wrap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let ([a, b, c], bits) = (self.operands, self.meaning.to.bits());
        let plus = |term: i128| format!("{} {}", if term < 0 { '-' } else { '+' }, term.abs());
        let expression = match self.meaning.kind {
            Kind::Add => format!("{a} {}", plus(b)),
            Kind::Sub => format!("{a} {}", plus(-b)),
            Kind::Neg => format!("-({a})"),
            Kind::Mad if c != 0 => format!("{a} * {b} {}", plus(c)),
            Kind::Mul | Kind::Mad => format!("{a} * {b}"),
            Kind::Shl if b == 32 => return write!(f, "{a} is cut to 32 bits"),
            Kind::Shl => format!("{a} * {}", 1u64 << b),
            _ if self.exact < 0 => a.to_string(),
            _ => return write!(f, "{a} is cut to {bits} bits"),
        };
        if self.exact < 0 && extend(self.exact as u64, bits, true) == self.exact {
            write!(f, "{expression} is negative, and is used as unsigned")
        } else {
            write!(f, "{expression} wraps in {bits} bits")
        }
    }
}
