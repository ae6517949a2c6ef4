//! Many kernels start by working through their parameters, the same way in every thread. The
//! first warp of a launch does that, and the others start from where it got to.

use super::context::Context;
use super::program::{Op, Reg};
use super::registers::Registers;
use crate::memory::PAGE;

/// What the first warp had when it left the prologue.
#[derive(Default)]
pub struct Prologue {
    /// The block that it went on to, once it has.
    exit: Option<u32>,
    /// Whether it cannot be used again in this launch.
    spoiled: bool,
    /// Each register that it set, and whether that is invariant.
    written: Vec<(Reg, bool)>,
    values: Vec<u64>,
    /// An address in each page that it read.
    read: Vec<u64>,
    steps: u64,
}

impl Prologue {
    pub fn start_launch(&mut self, wanted: bool) {
        (self.exit, self.spoiled) = (None, !wanted);
        self.written.clear();
        self.values.clear();
        self.read.clear();
    }

    pub fn is_wanted(&self) -> bool {
        self.exit.is_none() && !self.spoiled
    }

    /// Called before each of the first warp's operations in it.
    pub fn note(&mut self, op: &Op, registers: &Registers) {
        // Beyond this, remembering costs more than it saves.
        self.spoiled |= self.written.len() > 256 || self.read.len() > 16;
        if self.spoiled {
            return;
        }
        for &reg in &op.outputs[..op.access.count.into()] {
            if !self.written.contains(&(reg, op.invariant)) {
                self.written.push((reg, op.invariant));
            }
        }
        let address = registers
            .get(op.inputs[0], 0)
            .wrapping_add_signed(op.access.offset);
        if !op.pure
            && !self
                .read
                .iter()
                .any(|known| known / PAGE as u64 == address / PAGE as u64)
        {
            self.read.push(address);
        }
    }

    pub fn finish(&mut self, registers: &Registers, lanes: u32, exit: u32, steps: u64) {
        let value = |&(reg, _): &(Reg, bool)| {
            registers
                .shared_value(reg, lanes)
                .filter(|_| registers.tag(reg).undefined & lanes == 0)
        };
        self.written
            .sort_unstable_by_key(|&(_, invariant)| invariant);
        self.values.extend(self.written.iter().map_while(value));
        self.spoiled |= self.values.len() != self.written.len();
        (self.exit, self.steps) = (Some(exit), steps);
    }
}

/// Gives `registers` what the prologue would, and returns the block to start at. Once anything
/// that it read may have been stored to, each warp runs it, so that the race check sees that.
#[inline(always)]
pub fn skip(context: &mut Context, registers: &mut Registers, has_invariants: bool) -> u32 {
    let prologue = &*context.prologue;
    let Some(exit) = prologue.exit.filter(|_| !prologue.spoiled) else {
        return 0;
    };
    for &address in &prologue.read {
        let allocation = context.memory.allocations.near(address);
        if allocation.is_some_and(|allocation| allocation.is_stored_to(address, context.order)) {
            return 0;
        }
    }
    let stale = prologue
        .written
        .iter()
        .take_while(|&&(_, invariant)| !(invariant && has_invariants));
    stale
        .zip(&prologue.values)
        .for_each(|(&(reg, _), &value)| registers.set_same(reg, value, 0));
    context.steps += prologue.steps;
    exit
}
