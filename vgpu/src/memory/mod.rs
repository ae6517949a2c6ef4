//! Device memory: sparse, with a state for every byte, and never handed out as a host pointer.

pub mod address;
mod allocation;
mod describe;
mod fence;
mod lazy;
mod page;

use std::collections::{BTreeMap, VecDeque};

use address::Window;
pub use allocation::{Allocation, Background};
pub use describe::{amount, describe, stray};
pub use fence::refusal;
pub use lazy::{Content, merge};
pub use page::{PAGE, Page, PageBytes, Pool, State};

use crate::report::{Fault, FaultKind};

/// The most that can be allocated at once: far more than a card has, because it costs nothing
/// until it is touched.
pub const CAPACITY: u64 = 1 << 40;
/// Leaves 2^38 bytes of its slot free on each side.
pub const MAX_ALLOCATION: u64 = 1 << 38;
/// A freed address stays invalid for this many later frees.
const QUARANTINE: usize = 4096;
const MAX_SLOTS: usize = 1 << 22;

#[derive(Default)]
pub struct Memory {
    pub allocations: Allocations,
    pub pool: Pool,
    /// Whether unknown bytes have been copied out.
    pub has_read_unknown: bool,
    freed: VecDeque<usize>,
    used: u64,
}

/// Every allocation that a global address can reach.
#[derive(Default)]
pub struct Allocations {
    slots: Vec<Allocation>,
    /// Those that mirror host memory, by their address there.
    pub mirrors: BTreeMap<u64, Allocation>,
}

impl Allocations {
    /// The addresses of each allocation that has not been freed.
    pub fn live(&self) -> impl Iterator<Item = std::ops::Range<u64>> {
        let live = self
            .slots
            .iter()
            .chain(self.mirrors.values())
            .filter(|allocation| !allocation.freed);
        live.map(|allocation| allocation.base..allocation.base + allocation.len)
    }

    /// The allocation, live or freed, that `address` lies in or strayed from.
    #[inline(always)]
    pub fn near(&mut self, address: u64) -> Option<&mut Allocation> {
        match Window::of(address) {
            Window::Global(slot) => self.slots.get_mut(slot),
            Window::Host => self.mirror_near(address),
            _ => None,
        }
    }

    #[inline(never)]
    fn mirror_near(&mut self, address: u64) -> Option<&mut Allocation> {
        let (_, mirror) = self.mirrors.range_mut(..=address).next_back()?;
        (address - mirror.base < mirror.len + PAGE as u64).then_some(mirror)
    }

    /// The allocation that holds `len` bytes from `address`, and their offset in it. A fault's
    /// detail starts with `action`, as in "a copy to the host reads".
    pub fn range(
        &mut self,
        address: u64,
        len: u64,
        action: &str,
    ) -> Result<(&mut Allocation, u64), Box<Fault>> {
        let near = self.near(address);
        match near
            .as_ref()
            .and_then(|allocation| allocation.offset_of(address, len))
        {
            Some(offset) => Ok((near.expect("it has an offset"), offset)),
            None => {
                let (kind, place) = stray(near.as_deref(), address, len, None);
                Err(Box::new(Fault::new(
                    kind,
                    format!("{action} {}{place}", amount(len)),
                )))
            }
        }
    }
}

impl Memory {
    /// The bytes allocated and not freed.
    pub fn used(&self) -> u64 {
        self.used
    }

    /// A new allocation of undefined bytes, unless memory has run out.
    pub fn allocate(&mut self, len: u64) -> Option<&mut Allocation> {
        let slots = &mut self.allocations.slots;
        if len > MAX_ALLOCATION || self.used + len > CAPACITY {
            return None;
        }
        let slot = if self.freed.len() > QUARANTINE {
            self.freed.pop_front()?
        } else {
            slots.len()
        };
        let allocation = Allocation::new(address::global(slot), len);
        match slots.get_mut(slot) {
            Some(old) => *old = allocation,
            None if slot == MAX_SLOTS => return None,
            None => slots.push(allocation),
        }
        self.used += len;
        slots.get_mut(slot)
    }

    /// The address of a new allocation of zeros.
    pub fn allocate_zeroed(&mut self, len: u64) -> Option<u64> {
        let allocation = self.allocate(len)?;
        allocation.reset(Background::Pattern([0; 4]), &mut Pool::default());
        Some(allocation.base)
    }

    pub fn free(&mut self, address: u64) -> Result<(), Box<Fault>> {
        let fault = |kind, detail| Err(Box::new(Fault::new(kind, detail)));
        match (Window::of(address), self.allocations.near(address)) {
            (Window::Global(slot), Some(allocation)) if allocation.base == address => {
                if allocation.freed {
                    let detail = format!("the host frees {} twice", describe(allocation, None));
                    return fault(FaultKind::UseAfterFree, detail);
                }
                allocation.freed = true;
                allocation.reset(Background::Unwritten, &mut self.pool);
                self.used -= allocation.len;
                self.freed.push_back(slot);
                Ok(())
            }
            _ => fault(
                FaultKind::OutOfBounds,
                "the host frees an address at which no allocation starts".into(),
            ),
        }
    }

    pub fn write(&mut self, address: u64, data: &[u8]) -> Result<(), Box<Fault>> {
        let (allocation, offset) =
            self.allocations
                .range(address, data.len() as u64, "a copy to the device writes")?;
        allocation.write(offset, data, &mut self.pool);
        Ok(())
    }

    /// Copies bytes out, undefined ones as `poison`, and returns the worst state among them.
    pub fn read(&mut self, address: u64, data: &mut [u8], poison: u8) -> Result<State, Box<Fault>> {
        let (allocation, offset) =
            self.allocations
                .range(address, data.len() as u64, "a copy to the host reads")?;
        let mut worst = State::Defined;
        let mut runs: Vec<std::ops::Range<usize>> = Vec::new();
        allocation.read(offset, data, |at, state| {
            if state == State::Unknown {
                self.has_read_unknown = true;
                return;
            }
            worst = worst.max(state);
            match runs.last_mut() {
                Some(run) if run.end == at => run.end += 1,
                _ => runs.push(at..at + 1),
            }
        });
        runs.into_iter().for_each(|run| data[run].fill(poison));
        Ok(worst)
    }

    /// Fills with `pattern`, whose first byte belongs at addresses that are multiples of four.
    pub fn fill(&mut self, address: u64, len: u64, pattern: [u8; 4]) -> Result<(), Box<Fault>> {
        let (allocation, offset) = self.allocations.range(address, len, "a memset writes")?;
        allocation.fill(offset, len, pattern, &mut self.pool);
        Ok(())
    }

    /// Copies bytes with their states.
    pub fn copy(&mut self, to: u64, from: u64, len: u64) -> Result<(), Box<Fault>> {
        const READS: &str = "a copy on the device reads";
        const WRITES: &str = "a copy on the device writes";
        let is_large = self.allocations.range(from, len, READS)?.0.can_defer(len);
        let (target, place) = self.allocations.range(to, len, WRITES)?;
        if is_large && target.can_defer(len) {
            let (source, offset) = self.allocations.range(from, len, READS)?;
            let snapshot = source.snapshot(offset..offset + len, place);
            self.allocations
                .range(to, len, WRITES)?
                .0
                .restore(snapshot, &mut self.pool);
            return Ok(());
        }
        let mut data = [0; PAGE];
        for done in (0..len).step_by(PAGE) {
            let size = (len - done).min(PAGE as u64);
            let data = &mut data[..size as usize];
            let mut states = Vec::new();
            let (source, offset) = self.allocations.range(from + done, size, READS)?;
            source.read(offset, data, |at, state| {
                states.resize(at, State::Defined);
                states.push(state);
            });
            let (target, offset) = self.allocations.range(to + done, size, WRITES)?;
            target.write(offset, data, &mut self.pool);
            target.write_states(offset, &states, &mut self.pool);
        }
        Ok(())
    }
}
