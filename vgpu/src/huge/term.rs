//! Values that step by a constant from one iteration of a loop to the next.

use super::interval::Interval;
use crate::exec::meaning::{Kind, Meaning};
use crate::exec::program::Op;
use crate::exec::registers::Registers;
use crate::lanes;
use crate::ptx::Type;

pub const ALWAYS: u64 = u64::MAX;

/// How a register changes, alike in every lane.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// What each iteration adds, modulo the register's width.
    pub slope: i64,
    /// For how many iterations, from the next one on, that is certain.
    pub lasts: u64,
    /// Whether it keeps its value even beyond that, for ever.
    pub fixed: bool,
    /// Set if it is for ever the extension of a counter of this type.
    counter: Option<Type>,
}

impl Term {
    pub const INVARIANT: Self = Self::stepping(0);

    pub const fn stepping(slope: i64) -> Self {
        Self {
            slope,
            lasts: ALWAYS,
            fixed: slope == 0,
            counter: None,
        }
    }

    pub fn is_invariant(&self) -> bool {
        self.slope == 0 && self.lasts == ALWAYS
    }
}

/// The inputs of an operation that is about to run.
pub struct Operands<'a> {
    pub op: &'a Op,
    pub terms: [Term; 4],
    pub registers: &'a Registers,
    pub lanes: u32,
}

/// The value that `lanes` share in `reg`.
pub fn uniform(registers: &Registers, reg: u32, lanes: u32) -> Option<u64> {
    let first = registers.get(reg, lanes::first(lanes));
    (registers.tag(reg).uniform().is_some()
        || lanes::each(lanes).all(|lane| registers.get(reg, lane) == first))
    .then_some(first)
}

/// `slope` as a signed integer of the width of `ty`.
pub fn signed(slope: i64, ty: Type) -> i64 {
    slope << (64 - ty.bits()) >> (64 - ty.bits())
}

/// For how many iterations all of `values` stay within `bounds`.
fn stay(values: impl Iterator<Item = i128>, slope: i128, bounds: Interval) -> u64 {
    let room = values.map(|value| {
        if slope > 0 {
            bounds.high - value
        } else {
            value - bounds.low
        }
    });
    let steps = room.min().and_then(|room| room.checked_div(slope.abs()));
    steps.map_or(ALWAYS, |steps| u64::try_from(steps + 1).unwrap_or(ALWAYS))
}

impl Operands<'_> {
    fn value(&self, input: usize, lane: usize) -> i128 {
        self.op
            .meaning
            .from
            .integer(self.registers.get(self.op.inputs[input], lane))
    }

    fn values(&self, input: usize) -> impl Iterator<Item = i128> {
        lanes::each(self.lanes).map(move |lane| self.value(input, lane))
    }

    fn constant(&self, input: usize) -> Option<i128> {
        let bits = uniform(self.registers, self.op.inputs[input], self.lanes)?;
        (self.terms[input].slope == 0).then(|| self.op.meaning.from.integer(bits))
    }

    /// For how many iterations an input does not wrap in the type that the operation reads.
    fn unwrapped(&self, input: usize) -> u64 {
        let ty = self.op.meaning.from;
        stay(
            self.values(input),
            signed(self.terms[input].slope, ty).into(),
            Interval::of(ty),
        )
    }

    pub fn result(&self) -> Option<Term> {
        let Meaning { kind, from, to } = self.op.meaning;
        let lasts = self.terms.iter().map(|term| term.lasts).min()?;
        if self.terms.iter().all(|term| term.slope == 0) {
            let fixed = self.terms.iter().all(|term| term.fixed);
            return Some(Term {
                lasts,
                fixed,
                ..Term::INVARIANT
            });
        }
        if kind.compares() {
            let lasts = lasts.min(self.outcome_lasts());
            return Some(Term {
                lasts,
                fixed: self.outcome_is_fixed(),
                ..Term::INVARIANT
            });
        }
        let [a, b] = [0, 1].map(|input| signed(self.terms[input].slope, from));
        let widens = to.bits() > from.bits();
        let (slope, limit) = match kind {
            Kind::Resize if widens || to.bits() >= 16 => {
                (a, if widens { self.unwrapped(0) } else { ALWAYS })
            }
            Kind::Add => (a.wrapping_add(b), ALWAYS),
            Kind::Sub => (a.wrapping_sub(b), ALWAYS),
            Kind::Neg => (a.wrapping_neg(), ALWAYS),
            Kind::Mul | Kind::Mad => {
                let (moving, slope) = if a == 0 { (1, b) } else { (0, a) };
                let factor = if slope == 0 {
                    0
                } else {
                    self.constant(1 - moving)? as i64
                };
                let limit = if widens {
                    self.unwrapped(moving)
                } else {
                    ALWAYS
                };
                (
                    slope.wrapping_mul(factor).wrapping_add(self.terms[2].slope),
                    limit,
                )
            }
            Kind::Shl => (a.unbounded_shl(self.constant(1)? as u32), ALWAYS),
            Kind::Shr => {
                let by = self.constant(1)? as u32;
                (
                    a.checked_shr(by).filter(|_| a.trailing_zeros() >= by)?,
                    self.unwrapped(0),
                )
            }
            Kind::And => {
                let mask = self.constant(1)?;
                let span = (mask as u128 + 1).next_power_of_two() as i128 - 1;
                let low_bits = (1 << a.trailing_zeros().min(64)) - 1;
                match i128::from(a) & span {
                    0 => (0, ALWAYS),
                    _ if (mask | low_bits) & span != span => return None,
                    _ => (
                        a,
                        stay(
                            self.values(0).map(|value| value & span),
                            a.into(),
                            Interval::new(0, span),
                        ),
                    ),
                }
            }
            Kind::Or
                if b == 0
                    && self
                        .values(1)
                        .all(|bits| bits >> a.trailing_zeros().min(64) == 0) =>
            {
                (a, ALWAYS)
            }
            _ => return None,
        };
        let counter = match kind {
            Kind::Resize if widens && lasts == ALWAYS => Some(from),
            Kind::And if lasts == ALWAYS && self.constant(1) == Some(u32::MAX.into()) => {
                Some(Type::U32)
            }
            Kind::Resize if from.bits() == to.bits() => self.terms[0].counter,
            _ => None,
        };
        Some(Term {
            slope: signed(slope, to),
            lasts: lasts.min(limit),
            fixed: false,
            counter,
        })
    }

    fn gaps(&self) -> (impl Iterator<Item = i128>, i128) {
        let [a, b] =
            [0, 1].map(|input| i128::from(signed(self.terms[input].slope, self.op.meaning.from)));
        (
            lanes::each(self.lanes).map(|lane| self.value(0, lane) - self.value(1, lane)),
            a - b,
        )
    }

    fn outcome_lasts(&self) -> u64 {
        let Meaning { kind, from, .. } = self.op.meaning;
        let (gaps, slope) = self.gaps();
        if matches!(kind, Kind::Equal | Kind::Unequal) {
            let ring = i128::from(from.mask());
            let apart = Interval::new(1, ring);
            let gaps: Vec<_> = gaps.map(|gap| gap & ring).collect();
            return if slope != 0 && gaps.contains(&0) {
                1
            } else {
                stay(gaps.into_iter(), slope, apart)
            };
        }
        // The outcome changes when the gap passes between this and the next integer.
        let edge = -i128::from(kind == Kind::Less);
        let nearing = gaps.filter(|&gap| (gap <= edge) == (slope > 0));
        let bounds = Interval {
            low: edge + 1,
            high: edge,
        };
        stay(nearing, slope, bounds)
            .min(self.unwrapped(0))
            .min(self.unwrapped(1))
    }

    /// Whether one side is a counter, none of whose values compares otherwise than its present one.
    fn outcome_is_fixed(&self) -> bool {
        let Meaning { kind, from, .. } = self.op.meaning;
        let moving = usize::from(self.terms[0].slope == 0);
        let term = self.terms[moving];
        let ty = term.counter.or((term.lasts == ALWAYS).then_some(from));
        let Some(ty) = ty.filter(|ty| ty.bits() <= 32 && self.terms[1 - moving].fixed) else {
            return false;
        };
        let (all, spacing) = (
            Interval::of(ty),
            1 << term.slope.trailing_zeros().min(ty.bits()),
        );
        lanes::each(self.lanes).all(|lane| {
            let (value, bound) = (self.value(moving, lane), self.value(1 - moving, lane));
            if matches!(kind, Kind::Equal | Kind::Unequal) {
                return (bound - value) % spacing != 0
                    || from.integer(ty.integer(bound as u64) as u64) != bound;
            }
            let holds = |value: i128| {
                let value = from.integer(value as u64);
                (if moving == 0 {
                    value - bound
                } else {
                    bound - value
                }) < i128::from(kind == Kind::LessOrEqual)
            };
            let low = all.low + (value - all.low).rem_euclid(spacing);
            let high = all.high - (all.high - value).rem_euclid(spacing);
            let around_zero = [
                value.rem_euclid(spacing),
                (value.rem_euclid(spacing) - spacing).max(low),
            ];
            [low, high]
                .into_iter()
                .chain(around_zero)
                .all(|extreme| holds(extreme) == holds(value))
        })
    }
}
