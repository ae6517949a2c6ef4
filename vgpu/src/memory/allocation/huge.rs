//! What an allocation does in a time that does not depend on its length.

use std::ops::Range;

use super::Allocation;
use crate::memory::lazy::{Content, Extent};
use crate::memory::{Background, PAGE, Pool, State, merge};

/// A lazy copy of a range: its extents, and the bytes of its pages, placed for their target.
pub struct Snapshot {
    extents: Vec<Extent>,
    pages: Vec<(u64, Vec<u8>, Vec<State>)>,
}

impl Allocation {
    /// Whether a fill or a copy of `len` bytes is worth putting off. Host memory cannot wait.
    pub fn can_defer(&self, len: u64) -> bool {
        len >= 16 * PAGE as u64
            && matches!(
                self.background,
                Background::Unwritten | Background::Pattern(_)
            )
    }

    pub fn has_page(&self, offset: u64) -> bool {
        self.pages.get(offset / PAGE as u64).is_some()
    }

    /// The parts of `range` that are in pages, one for each.
    fn touched(&self, range: &Range<u64>) -> Vec<Range<u64>> {
        let starts = self.pages.indices().map(|index| index * PAGE as u64);
        starts
            .map(|start| start.max(range.start)..(start + PAGE as u64).min(range.end))
            .filter(|part| !part.is_empty())
            .collect()
    }

    /// The bytes in `range`, and the state of each.
    pub fn bytes(&self, range: &Range<u64>) -> (Vec<u8>, Vec<State>) {
        let len = (range.end - range.start) as usize;
        let (mut data, mut states) = (vec![0; len], vec![State::Defined; len]);
        self.read(range.start, &mut data, |at, state| states[at] = state);
        (data, states)
    }

    /// Replaces the bytes in an extent's range.
    pub fn overlay(&mut self, extent: Extent, pool: &mut Pool) {
        for part in self.touched(&extent.range) {
            let (at, len) = (part.start as usize % PAGE, (part.end - part.start) as usize);
            let page = self.page(part.start / PAGE as u64, pool);
            let state = extent.produce(part.start, &mut page.data[at..at + len]);
            page.set_states(at, &[state; PAGE][..len]);
        }
        self.extents.insert(extent);
    }

    pub fn back(&mut self, content: Content, pool: &mut Pool) {
        self.reset(Background::Unwritten, pool);
        self.overlay(Extent::new(0..self.len, content), pool);
    }

    /// Makes unknown those of its bytes that are among `addresses`. They keep their values.
    pub fn veil(&mut self, addresses: &Range<u64>, pool: &mut Pool) {
        let offset = |address: u64| address.saturating_sub(self.base).min(self.len);
        let range = offset(addresses.start)..offset(addresses.end);
        if range.is_empty() || self.freed || !self.writable {
            return;
        }
        for part in self.touched(&range) {
            let states = &[State::Unknown; PAGE][..(part.end - part.start) as usize];
            self.write_states(part.start, states, pool);
        }
        let mut extents = Vec::new();
        self.extents
            .cover(range, self.background, |extent| extents.push(extent));
        for extent in extents {
            self.extents.insert(Extent {
                unknown: true,
                ..extent
            });
        }
    }

    /// A copy of `range`, for the offset `to` of some allocation.
    pub fn snapshot(&self, range: Range<u64>, to: u64) -> Snapshot {
        let moved = |offset: u64| offset - range.start + to;
        let mut extents = Vec::new();
        self.extents
            .cover(range.clone(), self.background, |extent| {
                extents.push(Extent {
                    range: moved(extent.range.start)..moved(extent.range.end),
                    shift: extent.shift.wrapping_add(range.start).wrapping_sub(to),
                    ..extent
                });
            });
        let page = |part: Range<u64>| {
            let (data, states) = self.bytes(&part);
            (moved(part.start), data, states)
        };
        Snapshot {
            extents,
            pages: self.touched(&range).into_iter().map(page).collect(),
        }
    }

    pub fn restore(&mut self, snapshot: Snapshot, pool: &mut Pool) {
        for extent in snapshot.extents {
            self.overlay(extent, pool);
        }
        for (offset, data, states) in snapshot.pages {
            self.write(offset, &data, pool);
            self.write_states(offset, &states, pool);
        }
    }

    /// The ranges that differ from what lies beneath the pages, and are not unknown. A byte can
    /// be stored and not differ, so all the defined bytes of a page count if any of them differs.
    pub fn stored_ranges(&self) -> Vec<Range<u64>> {
        let mut ranges = Vec::new();
        for part in self.touched(&(0..self.len)) {
            let page = self
                .pages
                .get(part.start / PAGE as u64)
                .expect("it is touched");
            let mut beneath = [0; PAGE];
            let beneath = &mut beneath[..(part.end - part.start) as usize];
            let mut parts = Vec::new();
            self.extents
                .produce(self.background, part.start, beneath, |range, state| {
                    parts.push((range, state))
                });
            for (range, old) in parts {
                let same = page.data[range.clone()] == beneath[range.clone()];
                let mut at = part.start + range.start as u64;
                for run in page.states[range].chunk_by(|a, b| a == b) {
                    if run[0] != State::Unknown && (run[0] != old || old == State::Defined && !same)
                    {
                        ranges.push(at..at + run.len() as u64);
                    }
                    at += run.len() as u64;
                }
            }
        }
        merge(ranges)
    }
}
