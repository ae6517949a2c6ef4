//! Barriers in shared memory, on which `cuda::barrier` and `cuda::pipeline` are built. Arriving
//! is a fence and an atomic, and waiting polls.

use super::atomic::emit_fence;
use super::builder::Builder;
use super::instruction::{Inst, Lowered};
use super::memory::scope;
use crate::exec::access::{Chunk, Request};
use crate::exec::copies;
use crate::exec::program::{Access, Class, Reg};
use crate::exec::undefined::Undefined;
use crate::lanes::{self, WARP};
use crate::ptx::Type::*;
use crate::ptx::{Operand, Space};
use crate::race::Strength;

/// The 64 bits of a barrier hold its phase, and how many arrivals a phase needs and still needs.
#[derive(Clone, Copy)]
struct Counts {
    phase: u64,
    expected: u64,
    pending: u64,
}

impl Counts {
    const MASK: u64 = (1 << 20) - 1;

    fn of(bits: u64) -> Self {
        Self {
            phase: bits >> 63,
            expected: bits >> 20 & Self::MASK,
            pending: bits & Self::MASK,
        }
    }

    fn bits(self) -> u64 {
        self.phase << 63 | (self.expected & Self::MASK) << 20 | self.pending & Self::MASK
    }

    fn arrive(self, count: u64) -> Self {
        match self.pending.saturating_sub(count) {
            0 => Self {
                phase: self.phase ^ 1,
                pending: self.expected,
                ..self
            },
            pending => Self { pending, ..self },
        }
    }
}

/// From the barrier and an operand: the barrier afterwards, and the result.
type Change = fn(Counts, u64) -> (Counts, u64);

const ARRIVE: Change = |old, count| (old.arrive(count), old.bits());

fn emit(
    b: &mut Builder,
    output: Reg,
    address: &Operand,
    space: Space,
    operand: Reg,
    starts: bool,
    change: Change,
) -> Lowered {
    let (base, offset) = b.address(address, space)?;
    let op = b.emit(
        &[output],
        &[base, operand],
        move |warp, context, op, lanes| {
            let changes = context.changes;
            for lane in lanes::each(lanes) {
                let (operand, mut result) =
                    (warp.registers.get(op.inputs[1], lane), (0, Undefined::NONE));
                context.update(
                    warp,
                    Request::new(warp, context, op, lane, 0, op.access)?,
                    |chunk| {
                        let (old, undefined) = chunk.get(0, 8, op.index);
                        let (new, answer) = change(Counts::of(old), operand);
                        result = (
                            answer,
                            if starts {
                                Undefined::NONE
                            } else {
                                undefined.or(Undefined::NONE)
                            },
                        );
                        let mut chunk = Chunk::default();
                        chunk.set(0, 8, new.bits(), result.1);
                        chunk
                    },
                )?;
                warp.registers.set(op.outputs[0], lane, result.0, result.1);
                context.order.acquire(warp.index * WARP + lane);
            }
            warp.polled |= context.changes == changes;
            Ok(())
        },
    );
    let strength = if starts {
        Strength::Plain
    } else {
        Strength::Atomic
    };
    op.access = Access {
        offset,
        strength,
        ..Access::plain(space, 8)
    };
    Ok(())
}

pub fn mbarrier(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let action = inst
        .one_of(&[
            "init",
            "inval",
            "arrive",
            "arrive_drop",
            "test_wait",
            "try_wait",
        ])
        .unwrap_or_default();
    let (space, by_parity) = (inst.space(), inst.flag("parity"));
    while inst
        .one_of(&["b64", "noComplete", "acquire", "release"])
        .is_some()
    {}
    scope(inst);
    inst.finish()?;
    match (action, inst.operands) {
        ("init", [address, count]) => {
            let (count, unused) = (b.source(count, U32)?, b.register(Class::Wide));
            emit(b, unused, address, space, count, true, |_, count| {
                (
                    Counts {
                        phase: 0,
                        expected: count,
                        pending: count,
                    },
                    0,
                )
            })
        }
        ("inval", [_]) => Ok(()),
        ("arrive" | "arrive_drop", [state, address, count @ ..]) => {
            let (state, count) = (
                b.target(state, B64)?,
                b.source(count.first().unwrap_or(&Operand::Integer(1)), U32)?,
            );
            let leave: Change = |old, count| {
                ARRIVE(
                    Counts {
                        expected: old.expected.saturating_sub(count),
                        ..old
                    },
                    count,
                )
            };
            emit_fence(b);
            emit(
                b,
                state,
                address,
                space,
                count,
                false,
                if action == "arrive" { ARRIVE } else { leave },
            )
        }
        ("test_wait" | "try_wait", [done, address, phase, ..]) => {
            let (done, phase) = (
                b.target(done, Pred)?,
                b.source(phase, if by_parity { U32 } else { B64 })?,
            );
            let since_parity: Change = |now, parity| (now, now.phase ^ parity & 1);
            let since_state: Change = |now, state| (now, now.phase ^ Counts::of(state).phase);
            emit(
                b,
                done,
                address,
                space,
                phase,
                false,
                if by_parity { since_parity } else { since_state },
            )
        }
        _ => inst.unsupported(),
    }
}

/// `cp.async.mbarrier.arrive`: the thread's copies land at once.
pub fn arrive_after_copies(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let (space, counts) = (inst.space(), inst.flag("noinc"));
    while inst
        .one_of(&["async", "mbarrier", "arrive", "b64"])
        .is_some()
    {}
    let [address] = inst.exactly()?;
    b.emit(&[], &[], |warp, context, _, lanes| {
        copies::wait(warp, context, lanes, None)
    });
    emit_fence(b);
    let (count, unused) = (b.constant(counts.into(), U32), b.register(Class::Wide));
    emit(b, unused, address, space, count, false, ARRIVE)
}
