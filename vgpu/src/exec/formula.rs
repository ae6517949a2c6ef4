//! Operations that compute one output from their own lane's inputs.
//!
//! Each is declared once, as a function of scalars. From that come its action, which follows
//! undefined bits, and for the common ones a vectorised fast path.

use std::marker::PhantomData;

use super::context::{Context, Step};
use super::handler::{FastPath, Handler, conjure};
use super::lane::Lane;
use super::program::{Action, Op};
use super::simd::Simd;
use super::undefined::{Spread, Undefined};
use super::warp::Warp;
use crate::lanes::{self, WARP};
use crate::memory::State;

pub struct Formula {
    pub handler: Handler,
    scalar: Box<dyn Fn([u64; 4]) -> u64 + Send + Sync>,
    spread: Spread,
    /// The size of the integers, if it compares two.
    observed: Option<u8>,
}

impl Formula {
    /// One that runs a lane at a time. Its inputs come with zeros above their types' widths.
    pub fn scalar(scalar: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Self {
        Self {
            handler: Handler::GENERAL,
            scalar: Box::new(scalar),
            spread: Spread::Everywhere,
            observed: None,
        }
    }

    /// One that treats the two halves of 32 bits apart.
    pub fn halves(each: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Self {
        let both = move |inputs: [u64; 4]| {
            let [a, b, c, _] = inputs;
            each([a & 0xffff, b & 0xffff, c & 0xffff, 0]) & 0xffff
                | each([a >> 16, b >> 16, c >> 16, 0]) << 16
        };
        Self::scalar(both).spreading(Spread::Halves)
    }

    pub fn unary<A: Lane, D: Lane>(f: impl Fn(A) -> D + Closure) -> Self {
        Self::ternary(move |a, (), ()| f(a))
    }

    pub fn binary<A: Lane, B: Lane, D: Lane>(f: impl Fn(A, B) -> D + Closure) -> Self {
        Self::ternary(move |a, b, ()| f(a, b))
    }

    pub fn ternary<A: Lane, B: Lane, C: Lane, D: Lane>(f: impl Fn(A, B, C) -> D + Closure) -> Self {
        Self::vectorised::<_, _, _, _, _, PLAIN>(f)
    }

    /// A quotient or a remainder. `f` must not panic on a zero divisor.
    pub fn division<A: Lane>(f: impl Fn(A, A) -> A + Closure) -> Self {
        Self::vectorised::<_, _, _, _, _, DIVISION>(move |a, b, ()| f(a, b))
            .spreading(Spread::Quotient)
    }

    /// A comparison of integers, which feedback and the search for hangs observe.
    pub fn comparison<A: Lane>(f: impl Fn(A, A) -> bool + Closure) -> Self {
        let formula = Self::vectorised::<_, _, _, _, _, COMPARISON>(move |a, b, ()| f(a, b));
        Self {
            observed: Some(size_of::<A>() as u8),
            ..formula
        }
    }

    fn vectorised<
        A: Lane,
        B: Lane,
        C: Lane,
        D: Lane,
        F: Fn(A, B, C) -> D + Closure,
        const ROLE: u8,
    >(
        f: F,
    ) -> Self {
        let scalar = move |[a, b, c, _]: [u64; 4]| {
            f(A::from_bits(a), B::from_bits(b), C::from_bits(c)).into_bits()
        };
        Self {
            handler: Handler::fast::<Vectorised<(A, B, C, D), F, ROLE>>(),
            ..Self::scalar(scalar)
        }
    }

    /// Whether defined inputs always give a defined result.
    pub fn is_total(&self) -> bool {
        self.spread != Spread::Quotient
    }

    pub fn spreading(self, spread: Spread) -> Self {
        Self { spread, ..self }
    }

    /// The masks give the bits that the output and each input have.
    pub fn into_action(self, output: u64, inputs: [u64; 4]) -> Action {
        let Self {
            scalar,
            spread,
            observed,
            ..
        } = self;
        Box::new(move |warp, context, op, lanes| {
            if let Some(bytes) = observed {
                context.observe(warp, op, lanes, bytes);
            }
            let keep = warp.keep(op, lanes);
            let registers = &mut warp.registers;
            let [a, b, c, d, ..] = op.inputs;
            let regs = [a, b, c, d];
            let mut suspect = regs
                .iter()
                .fold(0, |any, &reg| any | registers.tag(reg).undefined)
                & lanes;
            let is_uniform = regs
                .iter()
                .all(|&reg| registers.shared_value(reg, lanes).is_some());
            let first = lanes::first(lanes);
            let value = |at: usize| registers.get(regs[at], first) & inputs[at];
            if suspect == 0 && is_uniform && (spread != Spread::Quotient || value(1) != 0) {
                let value = scalar(four(value));
                registers.set_same(op.outputs[0], value, keep);
                return Ok(());
            }
            let rows = [
                registers.all(a),
                registers.all(b),
                registers.all(c),
                registers.all(d),
            ];
            let values = |lane: usize| four(|at| rows[at][lane] & inputs[at]);
            if spread == Spread::Quotient {
                suspect |= lanes::such_that(|lane| rows[1][lane] & inputs[1] == 0) & lanes;
            }
            let mut results = [0; WARP];
            lanes::each(lanes).for_each(|lane| results[lane] = scalar(values(lane)));
            if suspect == 0 {
                registers.set_all(op.outputs[0], &results, keep);
                return Ok(());
            }
            let mut shadows = [Undefined::NONE; WARP];
            let sources = four(|at| registers.shadows(regs[at]));
            for lane in lanes::each(suspect) {
                let parts = four(|at| match sources[at] {
                    (undefined, Some(shadows)) if lanes::has(undefined, lane) => {
                        shadows[lane].within(inputs[at])
                    }
                    _ => Undefined::NONE,
                });
                let values = values(lane);
                let shadow = if spread == Spread::Quotient && parts[1].bits == 0 && values[1] == 0 {
                    Undefined::new(State::Quotient, op.index)
                } else {
                    let cause = parts[0].or(parts[1]).or(parts[2]).or(parts[3]);
                    cause.within(spread.through(&scalar, values, four(|at| parts[at].bits)))
                };
                shadows[lane] = shadow.within(output);
            }
            registers.set_all(op.outputs[0], &results, keep);
            registers.set_shadows(op.outputs[0], suspect, &shadows);
            Ok(())
        })
    }
}

/// A value for each input. Unlike `array::from_fn`, this always inlines.
#[inline(always)]
fn four<T>(value: impl Fn(usize) -> T) -> [T; 4] {
    [value(0), value(1), value(2), value(3)]
}

/// A closure that captures nothing.
pub trait Closure: Copy + Send + Sync + 'static {}
impl<F: Copy + Send + Sync + 'static> Closure for F {}

const PLAIN: u8 = 0;
const DIVISION: u8 = 1;
const COMPARISON: u8 = 2;

struct Vectorised<Types, F, const ROLE: u8>(PhantomData<(Types, F)>);

impl<A: Lane, B: Lane, C: Lane, D: Lane, F: Fn(A, B, C) -> D + Closure, const ROLE: u8> FastPath
    for Vectorised<(A, B, C, D), F, ROLE>
{
    #[inline(always)]
    fn run(_: Simd, warp: &mut Warp, context: &mut Context, op: &Op, lanes: u32) -> Step {
        if ROLE == COMPARISON {
            context.observe(warp, op, lanes, size_of::<A>() as u8);
        }
        let f = conjure::<F>();
        let keep = warp.keep(op, lanes);
        let registers = &mut warp.registers;
        let [a, b, c, ..] = op.inputs;
        if (A::undefined(registers, a) | B::undefined(registers, b) | C::undefined(registers, c))
            & lanes
            != 0
        {
            return (op.action)(warp, context, op, lanes);
        }
        if let Some(a) = A::shared(registers, a, lanes)
            && let Some(b) = B::shared(registers, b, lanes)
            && let Some(c) = C::shared(registers, c, lanes)
            && (ROLE != DIVISION || b.into_bits() != 0)
        {
            f(a, b, c).set_shared(registers, op.outputs[0], keep);
            return Ok(());
        }
        A::spread(registers, a);
        B::spread(registers, b);
        C::spread(registers, c);
        let (a, b, c) = (
            A::view(registers, a),
            B::view(registers, b),
            C::view(registers, c),
        );
        if ROLE == DIVISION && lanes::such_that(|lane| B::at(b, lane).into_bits() == 0) & lanes != 0
        {
            return (op.action)(warp, context, op, lanes);
        }
        let results = D::pack(
            #[inline(always)]
            |lane| f(A::at(a, lane), B::at(b, lane), C::at(c, lane)),
        );
        D::set(registers, op.outputs[0], &results, keep);
        Ok(())
    }
}
