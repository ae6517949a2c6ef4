//! An access to memory in a sampled launch.

use std::ops::Range;

use super::flow::{may_be_global, outputs};
use super::observer::Observer;
use crate::exec::access::{Chunk, generic};
use crate::exec::context::{Context, Step};
use crate::exec::meaning::Kind;
use crate::exec::program::Op;
use crate::exec::undefined::Undefined;
use crate::exec::warp::Warp;
use crate::lanes::{self, WARP};
use crate::memory::address::Window;
use crate::memory::{MAX_ALLOCATION, PAGE, State};
use crate::ptx::Space;
use crate::race::Strength;

impl Observer {
    pub(super) fn access(
        &mut self,
        warp: &mut Warp,
        context: &mut Context,
        op: &Op,
        running: &mut u32,
        lanes: u32,
    ) -> Step {
        let (kind, size) = (op.meaning.kind, op.access.size() as u64);
        if matches!(kind, Kind::Gather | Kind::Copy)
            && self
                .ledger
                .stale(warp.index, around(warp, op, lanes))
                .next()
                .is_some()
        {
            self.give_up(warp, running, lanes, || context.depends_on_unknown(op));
            return Ok(());
        }
        if !may_be_global(op) && op.access.space != Space::Const {
            return op.handler.run(warp, context, op, lanes);
        }
        let addresses = addresses(warp, op);
        let span = hull(&addresses, lanes, size);
        let near = context.memory.allocations.near(span.start);
        let mut sparse = false;
        if let Some(allocation) = near
            && let Some(offset) = allocation.offset_of(span.start, span.end - span.start)
        {
            if allocation.len > 1 << 31 {
                self.chooser
                    .saw(allocation.base, offset..span.end - allocation.base);
            }
            let pages = ((span.end - span.start) / PAGE as u64 + 1).min(lanes.count_ones().into());
            if !allocation.has_page(offset) {
                sparse = pages > 4
                    && allocation.admits(offset, size, false)
                    && kind == Kind::Load
                    && self.is_read_only(op)
                    && warp.registers.tag(op.inputs[0]).undefined & lanes == 0
                    && lanes::each(lanes).all(|lane| addresses[lane].is_multiple_of(size));
                self.pages += if sparse { 0 } else { pages };
            }
        }
        if sparse {
            peek(warp, context, op, lanes, &addresses);
        } else {
            op.handler.run(warp, context, op, lanes)?;
        }
        if kind == Kind::Store {
            let global = lanes::each(lanes).filter(|&lane| {
                matches!(
                    Window::of(addresses[lane]),
                    Window::Global(_) | Window::Host
                )
            });
            global.for_each(|lane| {
                self.ledger
                    .store(warp.index, addresses[lane]..addresses[lane] + size)
            });
        } else if matches!(kind, Kind::Load | Kind::Atomic) {
            for stale in self.ledger.stale(warp.index, span) {
                for lane in lanes::each(lanes).filter(|&lane| {
                    addresses[lane] < stale.end && stale.start < addresses[lane] + size
                }) {
                    outputs(op).for_each(|reg| {
                        warp.registers.set_undefined(
                            reg,
                            lane,
                            Undefined::new(State::Unknown, op.index),
                        )
                    });
                }
            }
        }
        Ok(())
    }

    /// Whether no store of the launch can race with this load.
    fn is_read_only(&self, op: &Op) -> bool {
        op.access.strength == Strength::Plain
            && self
                .reach
                .as_ref()
                .is_some_and(|reach| reach.is_read_only(op))
    }
}

/// Loads from valid addresses without making their pages, which for lanes that lie far apart
/// would cost a thousand times more.
fn peek(warp: &mut Warp, context: &mut Context, op: &Op, lanes: u32, addresses: &[u64; WARP]) {
    for lane in lanes::each(lanes) {
        let allocation = context
            .memory
            .allocations
            .near(addresses[lane])
            .expect("it is valid");
        let Chunk {
            mut data,
            mut states,
        } = Chunk::default();
        allocation.read(
            addresses[lane] - allocation.base,
            &mut data[..op.access.size()],
            |at, state| states[at] = state,
        );
        for (index, &output) in op.outputs[..op.access.count.into()].iter().enumerate() {
            let (value, undefined) =
                Chunk { data, states }.get(index, op.access.element.into(), op.index);
            warp.registers.set(output, lane, value, undefined);
        }
    }
}

/// The generic address of each lane's access.
pub fn addresses(warp: &Warp, op: &Op) -> [u64; WARP] {
    let bases = warp.registers.all(op.inputs[0]);
    lanes::map(|lane| {
        generic(
            op.access.space,
            bases[lane].wrapping_add_signed(op.access.offset),
        )
    })
}

pub fn hull(addresses: &[u64; WARP], lanes: u32, size: u64) -> Range<u64> {
    let each = || lanes::each(lanes).map(|lane| addresses[lane]);
    each().min().unwrap_or(0)..each().max().unwrap_or(0).saturating_add(size)
}

/// All of the allocation that an operation reads from in ways of its own.
fn around(warp: &Warp, op: &Op, lanes: u32) -> Range<u64> {
    let address = warp.registers.get(
        op.inputs[usize::from(op.meaning.kind == Kind::Copy)],
        lanes::first(lanes),
    );
    address.saturating_sub(MAX_ALLOCATION)..address.saturating_add(MAX_ALLOCATION)
}
