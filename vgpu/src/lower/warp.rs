//! Instructions by which the lanes of a warp meet and exchange values.

use super::builder::Builder;
use super::instruction::{Inst, Lowered, pair};
use crate::exec::context::{Context, Step};
use crate::exec::handler::{FastPath, Handler};
use crate::exec::program::{Exit, Op, Reg, ZERO};
use crate::exec::simd::Simd;
use crate::exec::undefined::Undefined;
use crate::exec::warp::Warp;
use crate::lanes::{self, WARP};
use crate::memory::State;
use crate::ptx::Operand;
use crate::ptx::Type::{self, *};

/// The registers of `d` or `d|p`.
fn outputs(b: &mut Builder, operand: &Operand, ty: Type) -> Lowered<[Reg; 2]> {
    let (value, flag) = pair(operand);
    Ok([
        b.target(value, ty)?,
        flag.map_or(Ok(ZERO), |flag| b.target(flag, Pred))?,
    ])
}

pub fn synchronise(b: &mut Builder, inst: &mut Inst) -> Lowered {
    inst.flag("warp");
    inst.flag("sync");
    inst.finish()?;
    let [members] = inst.exactly()?;
    let members = b.source(members, B32)?;
    b.emit(&[], &[members], |warp, context, op, mut lanes| {
        while lanes != 0 {
            let lane = lanes::first(lanes);
            let members = warp.registers.get(op.inputs[0], lane) as u32 | 1 << lane;
            // A lane that has ended counts as arrived.
            context
                .order
                .warp_barrier(warp.index, members, warp.alive & !members == 0);
            lanes &= !members;
        }
        Ok(())
    });
    b.close_block(Exit::Meet("bar.warp.sync"));
    Ok(())
}

pub fn active_mask(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let ([output], ty) = (inst.exactly()?, inst.integer_type()?);
    let output = b.target(output, ty)?;
    b.emit(&[output], &[], |warp, _, op, lanes| {
        warp.registers
            .set_same(op.outputs[0], lanes.into(), warp.keep(op, lanes));
        Ok(())
    });
    Ok(())
}

/// Elects the lowest of the members.
pub fn elect(b: &mut Builder, inst: &mut Inst) -> Lowered {
    inst.flag("sync");
    let members = b.inputs(inst, &[B32])?[0].0;
    let outputs = outputs(b, &inst.operands[0], B32)?;
    b.emit(&outputs, &[members], |warp, _, op, lanes| {
        let (registers, met) = (&mut warp.registers, warp.meeting.0);
        for lane in lanes::each(lanes) {
            let leader = lanes::first(registers.get(op.inputs[0], lane) as u32 & met);
            let results = op
                .outputs
                .into_iter()
                .zip([leader as u64, (leader == lane).into()]);
            for (output, value) in results.filter(|&(output, _)| output != ZERO) {
                registers.set(output, lane, value, Undefined::NONE);
            }
        }
        Ok(())
    });
    b.close_block(Exit::Meet("elect"));
    Ok(())
}

const UP: u8 = 0;
const DOWN: u8 = 1;
const BUTTERFLY: u8 = 2;
const INDEX: u8 = 3;

/// The inputs are the members, the value, the lane or distance, and the clamp with its segment mask.
struct Shuffle<const MODE: u8>;

impl<const MODE: u8> FastPath for Shuffle<MODE> {
    #[inline(always)]
    fn run(_: Simd, warp: &mut Warp, context: &mut Context, op: &Op, lanes: u32) -> Step {
        Self::exchange(warp, context, op, lanes)
    }
}

impl<const MODE: u8> Shuffle<MODE> {
    #[inline(always)]
    fn exchange(warp: &mut Warp, _: &mut Context, op: &Op, lanes: u32) -> Step {
        let ((met, offers), keep) = (warp.meeting, warp.keep(op, lanes));
        let registers = &mut warp.registers;
        let [members, _, distance, clamp, ..] = op.inputs;
        for reg in [members, distance, clamp] {
            registers.spread::<u32>(reg);
        }
        let words = |reg| registers.row(reg).words::<u32>();
        let (members, distances, clamps) = (words(members), words(distance), words(clamp));
        let wanted = lanes::map(|lane| {
            let (own, b, segment) = (
                lane as i32,
                distances[lane] as i32 & 31,
                clamps[lane] as i32 >> 8 & 31,
            );
            let bound = own & segment | clamps[lane] as i32 & 31 & !segment;
            let from = [own - b, own + b, own ^ b, own & segment | b & !segment][usize::from(MODE)];
            if if MODE == UP {
                from >= bound
            } else {
                from <= bound
            } {
                from
            } else {
                -1
            }
        });
        let from = lanes::map(|lane| {
            if wanted[lane] < 0 {
                lane as u32
            } else {
                wanted[lane] as u32 % 32
            }
        });
        let offered = registers.all(offers);
        let values = lanes::map(|lane| offered[from[lane] as usize % WARP] as u32);
        let sound = met & !registers.tag(offers).undefined;
        let aimless = registers.tag(distance).undefined | registers.tag(clamp).undefined;
        let unsound = lanes
            & (aimless
                | lanes::such_that(|lane| (sound & members[lane]) >> (from[lane] % 32) & 1 == 0));
        let mut shadows = Vec::new();
        for lane in lanes::each(unsound) {
            let from = from[lane] as usize;
            let took_part = lanes::has(met & members[lane], from) && !lanes::has(aimless, lane);
            shadows.push((
                lane,
                if took_part {
                    registers.undefined(offers, from)
                } else {
                    Undefined::new(State::Unwritten, op.index)
                },
            ));
        }
        registers.set_words(op.outputs[0], &values, keep);
        for (lane, shadow) in shadows {
            registers.set_undefined(op.outputs[0], lane, shadow);
        }
        if op.outputs[1] != ZERO {
            registers.set_predicate(
                op.outputs[1],
                lanes::such_that(|lane| wanted[lane] >= 0),
                keep,
            );
        }
        Ok(())
    }
}

pub fn shuffle(b: &mut Builder, inst: &mut Inst) -> Lowered {
    fn emit<const MODE: u8>(b: &mut Builder, outputs: &[Reg], inputs: &[Reg], tag: &'static str) {
        b.emit(outputs, inputs, Shuffle::<MODE>::exchange).handler =
            Handler::fast::<Shuffle<MODE>>();
        b.close_block(Exit::Meet(tag));
    }
    let (true, true, Some(mode)) = (
        inst.flag("sync"),
        inst.flag("b32"),
        inst.one_of(&["up", "down", "bfly", "idx"]),
    ) else {
        return inst.unsupported();
    };
    inst.finish()?;
    let sources = b.inputs(inst, &[B32; 4])?;
    let (outputs, inputs) = (
        outputs(b, &inst.operands[0], B32)?,
        [3, 0, 1, 2].map(|at| sources[at].0),
    );
    match mode {
        "up" => emit::<UP>(b, &outputs, &inputs, mode),
        "down" => emit::<DOWN>(b, &outputs, &inputs, mode),
        "bfly" => emit::<BUTTERFLY>(b, &outputs, &inputs, mode),
        _ => emit::<INDEX>(b, &outputs, &inputs, mode),
    }
    Ok(())
}

/// What the members of one lane offer.
struct Poll<'a> {
    ty: Type,
    own: u64,
    members: u32,
    offers: &'a [u64; WARP],
}

impl Poll<'_> {
    fn giving(&self, value: u64) -> u32 {
        self.members & lanes::such_that(|lane| self.offers[lane] == value)
    }

    fn reduce(&self, combine: fn(i128, i128) -> i128) -> u64 {
        lanes::each(self.members)
            .map(|lane| self.ty.integer(self.offers[lane]))
            .reduce(combine)
            .unwrap_or(0) as u64
    }
}

/// `vote`, `match` and `redux`: each lane gets a summary of what its members offer.
pub fn poll(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let ty = inst.ty()?;
    let mode = inst
        .one_of(&[
            "all", "any", "uni", "ballot", "add", "min", "max", "and", "or", "xor",
        ])
        .unwrap_or_default();
    let (output, input, summary): (_, _, fn(&Poll) -> u64) = match (inst.name, mode) {
        _ if !inst.flag("sync") || ty != Pred && !ty.is_integer() => return inst.unsupported(),
        ("vote", "all") => (Pred, Pred, |poll| (poll.giving(0) == 0).into()),
        ("vote", "any") => (Pred, Pred, |poll| (poll.giving(1) != 0).into()),
        ("vote", "uni") => (Pred, Pred, |poll| {
            (poll.giving(poll.own) == poll.members).into()
        }),
        ("vote", "ballot") => (B32, Pred, |poll| poll.giving(1).into()),
        ("match", "any") => (B32, ty, |poll| poll.giving(poll.own).into()),
        ("match", "all") => (B32, ty, |poll| {
            if poll.giving(poll.own) == poll.members {
                poll.members.into()
            } else {
                0
            }
        }),
        ("redux", "add") => (ty, ty, |poll| poll.reduce(|a, b| a + b)),
        ("redux", "min") => (ty, ty, |poll| poll.reduce(i128::min)),
        ("redux", "max") => (ty, ty, |poll| poll.reduce(i128::max)),
        ("redux", "and") => (ty, ty, |poll| poll.reduce(|a, b| a & b)),
        ("redux", "or") => (ty, ty, |poll| poll.reduce(|a, b| a | b)),
        ("redux", "xor") => (ty, ty, |poll| poll.reduce(|a, b| a ^ b)),
        _ => return inst.unsupported(),
    };
    inst.finish()?;
    let sources = b.inputs(inst, &[input, B32])?;
    let outputs = outputs(b, &inst.operands[0], output)?;
    let bit_by_bit = mode == "ballot";
    b.emit(
        &outputs,
        &[sources[1].0, sources[0].0],
        move |warp, _, op, lanes| {
            let ((met, offered), keep) = (warp.meeting, warp.keep(op, lanes));
            let registers = &mut warp.registers;
            let offers = registers.all(offered).map(|offer| offer & input.mask());
            let members = registers
                .all(op.inputs[0])
                .map(|members| members as u32 & met);
            let (mut results, mut shadows) = ([0; WARP], Vec::new());
            for lane in lanes::each(lanes) {
                results[lane] = summary(&Poll {
                    ty: input,
                    own: offers[lane],
                    members: members[lane],
                    offers: &offers,
                });
                let unsound = members[lane] & registers.tag(offered).undefined;
                if unsound != 0 {
                    let bits = if bit_by_bit {
                        unsound.into()
                    } else {
                        output.mask()
                    };
                    shadows.push((
                        lane,
                        Undefined {
                            bits,
                            ..registers.undefined(offered, lanes::first(unsound))
                        },
                    ));
                }
            }
            let flags = results.map(|result| (result != 0).into());
            for (&reg, values) in op
                .outputs
                .iter()
                .zip([&results, &flags])
                .filter(|(reg, _)| **reg != ZERO)
            {
                registers.set_all(reg, values, keep);
                shadows
                    .iter()
                    .for_each(|&(lane, shadow)| registers.set_undefined(reg, lane, shadow));
            }
            Ok(())
        },
    );
    b.close_block(Exit::Meet(mode));
    Ok(())
}
