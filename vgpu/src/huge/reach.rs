//! Which bytes each operation of a launch can reach, whichever thread runs it. That is what a
//! thread that does not run may have stored to.

mod guards;

use std::ops::Range;

use self::guards::Guards;
use super::flow::{Flow, may_be_global, outputs};
use super::interval::Interval;
use crate::exec::context::Context;
use crate::exec::meaning::{Kind, Meaning};
use crate::exec::program::{Class, Exit, Op, Program, Reg, Seed};
use crate::exec::registers::Registers;
use crate::memory::address::{self, Window};
use crate::ptx::{Space, Type};

/// All that a register may hold.
#[derive(Clone, Copy, PartialEq)]
struct Value {
    /// The allocations that it derives from, as a set of places in `Reach::allocations`.
    targets: u64,
    /// Whether it may derive from a pointer that was in memory instead.
    foreign: bool,
    /// A pointer's are counted from the start of its allocation.
    bounds: Interval,
    /// How many of its low bits are zero.
    zeros: u32,
}

impl Value {
    const INTEGER: Self = Self {
        targets: 0,
        foreign: false,
        bounds: Interval::ANY,
        zeros: 0,
    };
    const LOADED: Self = Self {
        foreign: true,
        ..Self::INTEGER
    };

    fn within(bounds: Interval) -> Self {
        Self {
            bounds,
            ..Self::INTEGER
        }
    }

    fn join(self, other: Self) -> Self {
        Self {
            targets: self.targets | other.targets,
            foreign: self.foreign || other.foreign,
            bounds: self.bounds.join(other.bounds),
            zeros: self.zeros.min(other.zeros),
        }
    }

    fn plus(self, other: Self, sign: i128) -> Self {
        let bounds = match other.targets {
            1.. if self.targets != 0 || sign < 0 => Interval::ANY,
            _ => self.bounds.combine(other.bounds, |a, b| a + sign * b),
        };
        let sum = self.join(other);
        // What is added to a known pointer is an index.
        let is_pointer = |value: Self| value.targets != 0 && !value.foreign;
        Self {
            bounds,
            foreign: sum.foreign && !is_pointer(self) && !is_pointer(other),
            ..sum
        }
    }
}

pub struct Reach {
    /// The addresses of those that the parameters and the constants point into.
    allocations: Vec<Range<u64>>,
    values: Vec<Option<Value>>,
    /// The allocations that may be stored to.
    written: u64,
}

impl Reach {
    /// `registers` are those of a warp that has just started.
    pub fn new(context: &mut Context, flow: &Flow, registers: &Registers) -> Self {
        let (program, launch) = (context.program, context.launch);
        let mut reach = Self {
            allocations: Vec::new(),
            values: vec![None; program.classes.len()],
            written: 0,
        };
        for reg in (0..registers.count()).filter(|&reg| flow.writers[reg as usize].is_empty()) {
            reach.values[reg as usize] = Some(reach.constant(context, registers.get(reg, 0)));
        }
        for &(reg, seed) in program.launch_seeds.iter().chain(&program.warp_seeds) {
            let count = match seed {
                Seed::BlockIndex(axis) => launch.grid[axis],
                Seed::ThreadIndex(axis) => launch.block[axis],
                Seed::Lane | Seed::Warp => 32,
                _ => continue,
            };
            reach.values[reg as usize] =
                Some(Value::within(Interval::new(0, i128::from(count) - 1)));
        }
        let mut changed = true;
        for pass in 0.. {
            if !std::mem::take(&mut changed) {
                break;
            }
            for op in &program.ops {
                let Some(new) = reach.result(context, op) else {
                    continue;
                };
                for reg in outputs(op).map(|reg| reg as usize) {
                    let mut new = match reach.values[reg] {
                        Some(old) if old.join(new) == old => continue,
                        Some(old) => old.join(new),
                        None => new,
                    };
                    // What still grows is a counter.
                    if pass > 0 && flow.writers[reg].len() > 1 || pass > 16 {
                        new.bounds = Interval::ANY;
                    }
                    (reach.values[reg], changed) = (Some(new), true);
                }
            }
            if pass == 0 {
                let is_call = |&op: &u32| {
                    let block = &program.blocks[flow.block_of[op as usize] as usize];
                    block.last == op as usize && matches!(block.exit, Exit::Call(_))
                };
                for (value, writers) in reach.values.iter_mut().zip(&flow.writers) {
                    if writers.iter().any(is_call) {
                        (*value, changed) = (
                            Some(value.unwrap_or(Value::LOADED).join(Value::LOADED)),
                            true,
                        );
                    }
                }
            }
        }
        for op in program
            .ops
            .iter()
            .filter(|op| op.meaning.kind.writes() && may_be_global(op))
        {
            let address = reach.values[op.inputs[0] as usize].unwrap_or(Value::INTEGER);
            reach.written |= if address.foreign {
                u64::MAX
            } else {
                address.targets
            };
        }
        reach
    }

    pub fn is_read_only(&self, load: &Op) -> bool {
        self.values[load.inputs[0] as usize]
            .is_some_and(|address| !address.foreign && address.targets & self.written == 0)
    }

    fn constant(&mut self, context: &mut Context, bits: u64) -> Value {
        let zeros = bits.trailing_zeros();
        let Some(allocation) = context.memory.allocations.near(bits) else {
            return Value {
                zeros,
                ..Value::within(Interval::point((bits as i64).into()))
            };
        };
        let range = allocation.base..allocation.base + allocation.len;
        let bounds = Interval::point(i128::from(bits) - i128::from(range.start));
        let known = self.allocations.iter().position(|known| *known == range);
        let place = known.unwrap_or(self.allocations.len());
        match 1u64.checked_shl(place as u32) {
            Some(targets) => {
                self.allocations.extend(known.is_none().then_some(range));
                Value {
                    targets,
                    foreign: false,
                    bounds,
                    zeros,
                }
            }
            None => Value::LOADED,
        }
    }

    /// `None` until each input has a value.
    fn result(&mut self, context: &mut Context, op: &Op) -> Option<Value> {
        if context.program.classes[op.outputs[0] as usize] == Class::Predicate {
            return Some(Value::INTEGER);
        }
        if op.pure {
            return apply(op, context, |reg| self.values[reg as usize]);
        }
        if op.meaning.kind != Kind::Load || op.access.space != Space::Param {
            return Some(Value::LOADED);
        }
        // A field of a struct that is indexed at run time. Such an index stays in its struct.
        let mut base = op.inputs[0];
        let program = context.program;
        while let Some(writer) = program.ops[..op.index as usize]
            .iter()
            .rfind(|op| op.outputs[0] == base)
            && matches!(writer.meaning.kind, Kind::Resize | Kind::Add)
            && writer.inputs[0] < base
        {
            base = writer.inputs[0];
        }
        let fixed = self.values[base as usize]?.bounds.low as u64;
        if program.functions.len() > 1 && Window::of(fixed) != Window::Param {
            return Some(Value::LOADED);
        }
        let at = fixed.wrapping_sub(address::PARAM) as usize;
        let param = program.params.iter().find(|param| param.contains(&at));
        let params = context.launch.params;
        let words = param
            .map_or(params, |param| &params[param.clone()])
            .as_chunks()
            .0;
        Some(words.iter().fold(Value::INTEGER, |all, &word| {
            all.join(self.constant(context, u64::from_le_bytes(word)))
        }))
    }

    /// Whether `op` loads 32 bits from an array of 64-bit words, as far as can be told: no load of
    /// less than 64 bits takes any other part of such a word there.
    pub fn loads_half_of_a_word(&self, program: &Program, op: &Op) -> bool {
        let takes_low_half = |op: &Op| {
            let is_aligned =
                self.values[op.inputs[0] as usize].is_some_and(|address| address.zeros >= 3);
            is_aligned
                && op.access.offset % 8 == 0
                && (op.access.element, op.access.count) == (4, 1)
        };
        let shares = |other: &&Op| {
            (1..8).contains(&other.access.element) && self.targets(other) & self.targets(op) != 0
        };
        op.meaning.kind == Kind::Load
            && self.targets(op) != 0
            && takes_low_half(op)
            && program.ops.iter().filter(shares).all(takes_low_half)
    }

    /// The operation whose 32-bit result is the index in `reg`, if that may be as large as its type.
    /// It is looked for `depth` operations back.
    pub fn narrow_index<'a>(
        &self,
        program: &'a Program,
        flow: &Flow,
        reg: Reg,
        depth: u32,
    ) -> Option<&'a Op> {
        let writer = |reg: Reg| Some(&program.ops[*flow.writers[reg as usize].last()? as usize]);
        let op = writer(reg).filter(|op| op.pure)?;
        let Meaning { from, to, .. } = op.meaning;
        if (from.bits(), to.bits()) == (32, 64) {
            let is_full =
                self.values[op.inputs[0] as usize]?.bounds.read(from) == Interval::of(from);
            return writer(op.inputs[0]).filter(|index| is_full && index.pure);
        }
        let mut inputs = op.inputs[..3].iter().filter(|_| depth > 0);
        inputs.find_map(|&input| self.narrow_index(program, flow, input, depth - 1))
    }

    /// The allocations that `op` is known to access.
    pub fn targets(&self, op: &Op) -> u64 {
        self.values[op.inputs[0] as usize].map_or(0, |value| value.targets)
    }

    /// The global addresses that `op` may access.
    pub fn addresses(&self, context: &Context, flow: &Flow, op: &Op) -> Vec<Range<u64>> {
        let guards = Guards::new(self, context, flow, op);
        let Some(value) = guards
            .value(op.inputs[0], Guards::DEPTH)
            .filter(|_| may_be_global(op))
        else {
            return Vec::new();
        };
        if value.foreign {
            return context.memory.allocations.live().collect();
        }
        let bounds = match op.meaning.kind {
            Kind::Scatter => Interval::ANY,
            _ => value
                .bounds
                .combine(Interval::point(op.access.offset.into()), |a, b| a + b),
        };
        let Interval { low, high } = bounds.read(Type::S64);
        let chosen = self
            .allocations
            .iter()
            .enumerate()
            .filter(|(place, _)| value.targets >> place & 1 != 0);
        chosen
            .map(|(_, range)| {
                let clamp = |offset: i128| {
                    range.start + offset.clamp(0, (range.end - range.start).into()) as u64
                };
                clamp(low)..clamp(high + op.access.size() as i128)
            })
            .collect()
    }
}

/// The result of a pure operation.
fn apply(op: &Op, context: &Context, value: impl Fn(Reg) -> Option<Value>) -> Option<Value> {
    let Meaning { kind, from, to } = op.meaning;
    let [a, b, c] = [
        value(op.inputs[0])?,
        value(op.inputs[1])?,
        value(op.inputs[2])?,
    ];
    let read = |value: Value| {
        if value.targets == 0 {
            value.bounds.read(from)
        } else {
            Interval::of(from)
        }
    };
    let product = || {
        let [x, y] = [a, b].map(|factor| {
            if from == to {
                factor.bounds
            } else {
                read(factor)
            }
        });
        Value {
            zeros: (a.zeros + b.zeros).min(64),
            ..Value::within(x.combine(y, i128::saturating_mul))
        }
    };
    let (x, y) = (read(a), read(b));
    let is_integer = a.targets | b.targets == 0;
    let shifts = is_integer && y.low >= 0 && y.high < from.bits().into();
    let is_wide = |reg: Reg| reg != 0 && context.program.classes[reg as usize] == Class::Wide;
    let result = match kind {
        Kind::Resize if from.bits() == to.bits() => a,
        Kind::Resize => Value {
            zeros: a.zeros,
            ..Value::within(x.read(to))
        },
        Kind::Add => a.plus(b, 1),
        Kind::Sub => a.plus(b, -1),
        Kind::Select => a.join(b),
        Kind::Mul if is_integer => product(),
        Kind::Mad if is_integer => product().plus(c, 1),
        Kind::Shl if shifts => Value {
            zeros: (a.zeros + y.low as u32).min(64),
            ..Value::within(a.bounds.combine(y, |a, by| a.saturating_mul(1 << by)))
        },
        Kind::Shr if shifts => Value::within(x.combine(y, |a, by| a >> by)),
        Kind::Div if is_integer && y.low > 0 => Value::within(x.combine(y, |a, b| a / b)),
        Kind::Rem if is_integer && x.low >= 0 && y.low > 0 => {
            Value::within(Interval::new(0, x.high.min(y.high - 1)))
        }
        // A mask may also align a pointer.
        Kind::And if is_integer && (!(a.foreign || b.foreign) || x.high.min(y.high) < 1 << 40) => {
            Value {
                zeros: a.zeros.max(b.zeros),
                ..Value::within(Interval::new(0, x.high.min(y.high)))
            }
        }
        Kind::Or if is_integer && !(a.foreign || b.foreign) => {
            Value::within(Interval::new(x.low.max(y.low), x.high + y.high))
        }
        _ if !op.inputs.into_iter().any(is_wide) => Value::LOADED,
        _ => Value {
            bounds: Interval::ANY,
            zeros: 0,
            ..a.join(b).join(c)
        },
    };
    Some(match to.bits() {
        64 => result,
        _ if result.targets != 0 => Value::INTEGER,
        _ => Value {
            foreign: false,
            ..result
        },
    })
}
