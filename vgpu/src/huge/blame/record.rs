//! The wraps that have reached memory, which outlast their launch.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::trace::{Cause, Wrap};
use crate::exec::access::Chunk;
use crate::exec::program::Program;
use crate::memory::address::Window;
use crate::report::Overflow;

#[derive(Default)]
pub struct Record {
    /// The size of each store, by its address, and the wrap that reached it.
    stores: BTreeMap<u64, (u64, Cause)>,
    /// The wraps of the running launch that may be asked about.
    unplaced: Vec<Arc<Wrap>>,
    /// The stores that went to a wrong address, by an address in their allocation.
    misplaced: Vec<(Window, Arc<Wrap>)>,
    /// The last wrap that decided a branch.
    steering: Cause,
}

pub fn describe(program: &Program, wrap: &Wrap) -> Overflow {
    let place = || {
        let origin = program.ops[wrap.op as usize].origin;
        Overflow {
            source: program.source(origin),
            ptx_line: origin.ptx_line,
            detail: wrap.to_string(),
        }
    };
    wrap.placed.get_or_init(place).clone()
}

impl Record {
    fn keep(&mut self, wrap: &Arc<Wrap>) -> Arc<Wrap> {
        if !self
            .unplaced
            .last()
            .is_some_and(|last| Arc::ptr_eq(last, wrap))
        {
            self.unplaced.push(wrap.clone());
        }
        wrap.clone()
    }

    pub fn steer(&mut self, wrap: &Arc<Wrap>) {
        self.steering = Some(self.keep(wrap));
    }

    /// `aim` is the wrap, if any, that reached the address.
    pub fn store(&mut self, address: u64, size: u64, harm: Cause, aim: Option<&Arc<Wrap>>) {
        let harm = harm.map(|wrap| self.keep(&wrap));
        self.stores.insert(address, (size, harm));
        let window = Window::of(address);
        if let Some(wrap) = aim.filter(|_| self.misplaced.iter().all(|known| known.0 != window)) {
            self.misplaced.push((window, wrap.clone()));
        }
    }

    fn overlapping(&self, address: u64, len: u64) -> impl Iterator<Item = &Cause> {
        let near = self
            .stores
            .range(address.saturating_sub(Chunk::MAX as u64)..address.saturating_add(len));
        near.filter(move |(start, (size, _))| start.saturating_add(*size) > address)
            .map(|(_, (_, harm))| harm)
    }

    /// The wrap that reached the value in these bytes.
    pub fn held(&self, address: u64, len: u64) -> Cause {
        self.overlapping(address, len).flatten().next().cloned()
    }

    pub fn end_launch(&mut self, program: &Program) {
        for wrap in self.unplaced.drain(..) {
            describe(program, &wrap);
        }
    }

    /// As `VirtualGpu::blame`.
    pub fn blame(&self, address: u64, len: u64) -> Option<Overflow> {
        let cause = if self.overlapping(address, len).next().is_some() {
            self.held(address, len)
        } else {
            let misplaced = self
                .misplaced
                .iter()
                .find(|known| known.0 == Window::of(address));
            misplaced
                .map(|known| known.1.clone())
                .or(self.steering.clone())
        };
        cause?.placed.get().cloned()
    }
}
