//! What the threads that ran have stored in global memory, and what those that did not may have.

use std::collections::BTreeMap;
use std::ops::Range;

use super::flow::Scope;
use crate::memory::{Memory, merge};

/// In bytes. A smaller allocation may well hold a few partial results and room to spare.
const LARGE: u64 = 1 << 22;

/// Bytes that some lanes of a warp accessed, or would have.
struct Entry {
    addresses: Range<u64>,
    warp: usize,
}

pub struct Ledger {
    scope: Scope,
    stored: Vec<Entry>,
    /// What skipped iterations may have stored.
    stale: Vec<Entry>,
    /// Where the entries begin that the running block can know of.
    recent: (usize, usize),
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Ledger {
    pub fn new(scope: Scope) -> Self {
        Self {
            scope,
            stored: Vec::new(),
            stale: Vec::new(),
            recent: (0, 0),
        }
    }

    pub fn start_block(&mut self) {
        if self.scope < Scope::Grid {
            self.recent = (self.stored.len(), self.stale.len());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.stored.is_empty()
    }

    pub fn store(&mut self, warp: usize, addresses: Range<u64>) {
        match self.stored[self.recent.0..].last_mut() {
            Some(last) if last.warp == warp && last.addresses.end == addresses.start => {
                last.addresses.end = addresses.end
            }
            _ => self.stored.push(Entry { addresses, warp }),
        }
    }

    /// Gives up the stores to `addresses` that this warp could overwrite without a race.
    pub fn retract(&mut self, warp: usize, addresses: &Range<u64>) {
        let doubtful = |entry: &mut Entry| {
            (self.scope > Scope::Thread || entry.warp == warp)
                && overlap(&entry.addresses, addresses)
        };
        self.stored
            .extract_if(self.recent.0.., doubtful)
            .for_each(drop);
    }

    /// Notes that iterations which this warp skips may store to `addresses`.
    pub fn skip(&mut self, warp: usize, addresses: Range<u64>) {
        self.retract(warp, &addresses);
        self.stale.push(Entry { addresses, warp });
    }

    /// The parts of `addresses` where this warp could read, without a race, what was skipped.
    pub fn stale(&self, warp: usize, addresses: Range<u64>) -> impl Iterator<Item = &Range<u64>> {
        let visible = self.stale[self.recent.1..]
            .iter()
            .filter(move |entry| self.scope > Scope::Thread || entry.warp == warp);
        visible
            .map(|entry| &entry.addresses)
            .filter(move |stale| overlap(stale, &addresses))
    }

    /// Whether the stores to some large allocation, skipped ones included, all miss its last eighth.
    pub fn falls_short(&self, memory: &mut Memory) -> bool {
        let mut reaches_the_end = BTreeMap::new();
        for Entry { addresses, .. } in self.stored.iter().chain(&self.stale) {
            let near = memory.allocations.near(addresses.start);
            if let Some(large) = near.filter(|near| near.len > LARGE) {
                *reaches_the_end.entry(large.base).or_default() |=
                    addresses.end > large.base + large.len / 8 * 7;
            }
        }
        reaches_the_end.into_values().any(|reaches: bool| !reaches)
    }

    /// Makes unknown whatever is stale or in `doubtful`, but for what was stored there and is
    /// not in `contested`.
    pub fn close(self, memory: &mut Memory, doubtful: Vec<Range<u64>>, contested: Vec<Range<u64>>) {
        let addresses = |entries: Vec<Entry>| entries.into_iter().map(|entry| entry.addresses);
        let Memory {
            allocations, pool, ..
        } = memory;
        let mut kept = Vec::new();
        for range in merge(addresses(self.stored).collect()) {
            if self.scope < Scope::Grid
                && let Some(allocation) = allocations.near(range.start)
                && let Some(offset) = allocation.offset_of(range.start, range.end - range.start)
            {
                kept.push((
                    range.start,
                    allocation.bytes(&(offset..range.end - allocation.base)).1,
                ));
            }
        }
        let doubtful = merge(addresses(self.stale).chain(doubtful).collect());
        for (ranges, kept) in [(doubtful, kept), (merge(contested), Vec::new())] {
            for range in ranges {
                if let Some(allocation) = allocations.near(range.start) {
                    allocation.veil(&range, pool);
                }
            }
            for (address, states) in kept {
                let allocation = allocations.near(address).expect("it was just read");
                allocation.write_states(address - allocation.base, &states, pool);
            }
        }
    }
}
