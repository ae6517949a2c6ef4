//! `cp.async`. A copy reads when it starts and lands when its thread waits for it. In between
//! its target is undefined, so a missing wait shows.

use std::collections::VecDeque;

use super::access::{Chunk, Request};
use super::context::{Context, Step};
use super::program::{Access, Op};
use super::warp::Warp;
use crate::lanes::{self, WARP};
use crate::memory::State;
use crate::ptx::Space;

struct Copy {
    op: u32,
    address: u64,
    chunk: Chunk,
    /// How many groups its thread had committed before it.
    group: u64,
}

#[derive(Default)]
struct Queue {
    copies: VecDeque<Copy>,
    committed: u64,
}

/// A queue for each lane, once any has copied.
#[derive(Default)]
pub struct Copies(Vec<Queue>);

impl Copies {
    #[inline(always)]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    fn queue(&mut self, lane: usize) -> &mut Queue {
        self.0.resize_with(WARP, Queue::default);
        &mut self.0[lane]
    }

    pub fn commit(&mut self, lanes: u32) {
        lanes::each(lanes).for_each(|lane| self.queue(lane).committed += 1);
    }
}

/// The inputs are the target, the source, and how many bytes to read; zeros fill the rest.
pub fn start(
    warp: &mut Warp,
    context: &mut Context,
    op: &Op,
    lanes: u32,
    source_offset: i64,
) -> Step {
    context.require_defined(warp, op, lanes, op.inputs[2], "takes a size from")?;
    let size = op.access.size();
    for lane in lanes::each(lanes) {
        let wanted = (warp.registers.get(op.inputs[2], lane) as usize).min(size);
        let piece = if wanted == size { size } else { 1 };
        let mut chunk = Chunk::default();
        for at in (0..wanted).step_by(piece) {
            let offset = source_offset.wrapping_add(at as i64);
            let access = Access {
                offset,
                ..Access::plain(Space::Global, piece as u8)
            };
            let read = context.load(warp, Request::new(warp, context, op, lane, 1, access)?)?;
            chunk.data[at..at + piece].copy_from_slice(&read.data[..piece]);
            chunk.states[at..at + piece].copy_from_slice(&read.states[..piece]);
        }
        let target = Request::new(warp, context, op, lane, 0, op.access)?;
        context.store(
            warp,
            target,
            &Chunk {
                states: chunk.states.map(|state| state.max(State::InFlight)),
                ..chunk
            },
        )?;
        let queue = warp.copies.queue(lane);
        queue.copies.push_back(Copy {
            op: op.index,
            address: target.address,
            chunk,
            group: queue.committed,
        });
    }
    Ok(())
}

/// Lands every committed group but the latest `pending`; with no number, every copy.
pub fn wait(warp: &mut Warp, context: &mut Context, lanes: u32, pending: Option<u64>) -> Step {
    for lane in lanes::each(lanes) {
        let committed = warp.copies.queue(lane).committed;
        let done = pending.map_or(u64::MAX, |pending| committed.saturating_sub(pending));
        while let Some(copy) = warp
            .copies
            .queue(lane)
            .copies
            .pop_front_if(|copy| copy.group < done)
        {
            let op = &context.program.ops[copy.op as usize];
            context.store(
                warp,
                Request {
                    op,
                    lane,
                    address: copy.address,
                    access: op.access,
                },
                &copy.chunk,
            )?;
        }
    }
    Ok(())
}
