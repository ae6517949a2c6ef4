//! Who has touched a page in this launch.
//!
//! A page is divided into cells as large as its smallest access. A cell keeps its last store and
//! two reads, which is enough to have one by a thread other than whichever stores next. Atomics
//! tolerate each other, so it also keeps a store that one of them has covered. Reads of
//! a page that nobody is storing to, which is most reads, are only logged.

use super::{Conflict, Order, Record, Strength};
use crate::lanes::{self, WARP};

/// A page's log holds this many warp-wide reads. Further reads of global memory that nobody has
/// stored to go unrecorded.
const MAX_LOG: usize = 512;

/// One read by some lanes of a warp.
#[derive(Clone, Copy)]
pub struct Visit {
    /// Lane 0's record.
    pub record: Record,
    pub lanes: u32,
    pub size: u8,
    /// Whether the lanes are adjacent, and read one place after another.
    pub is_run: bool,
    pub offsets: [u16; WARP],
}

#[derive(Default)]
pub struct History {
    launch: u64,
    /// The bytes of the page that are in use.
    len: usize,
    /// The logarithm of the cell size.
    shift: u32,
    last_store: u32,
    log: Vec<Visit>,
    stores: Vec<Record>,
    /// Empty until an atomic is recorded.
    covered: Vec<Record>,
    /// Empty until a read is recorded.
    reads: [Vec<Record>; 2],
}

impl History {
    pub fn reset(&mut self, len: usize) {
        self.len = len;
        self.launch = 0;
    }

    pub fn has_store(&self, order: &Order) -> bool {
        self.launch == order.launch && self.last_store != 0
    }

    /// Drops what is from another launch, or logged before the clock `horizon`.
    #[inline(always)]
    fn refresh(&mut self, order: &Order, horizon: u32) {
        if self.launch != order.launch {
            self.launch = order.launch;
            self.last_store = 0;
            self.log.clear();
            self.stores.clear();
            self.covered.clear();
            self.reads.iter_mut().for_each(Vec::clear);
        } else if self
            .log
            .last()
            .is_some_and(|visit| visit.record.clock() < horizon)
        {
            self.log.clear();
        }
    }

    /// Makes cells no larger than `size`.
    #[inline(always)]
    fn divide(&mut self, size: usize) {
        let shift = size.trailing_zeros();
        if self.stores.is_empty() {
            self.shift = shift;
            self.stores
                .resize((self.len + size - 1) >> shift, Record::default());
        } else if shift < self.shift {
            self.split(shift);
        }
    }

    #[inline(never)]
    fn split(&mut self, shift: u32) {
        fn repeat_each<T: Copy>(cells: &mut Vec<T>, by: u32) {
            let len = cells.len();
            cells.extend_from_within(..);
            if let Some(&any) = cells.first() {
                cells.resize(len << by, any);
            }
            (0..cells.len())
                .rev()
                .for_each(|at| cells[at] = cells[at >> by]);
        }
        repeat_each(&mut self.stores, self.shift - shift);
        repeat_each(&mut self.covered, self.shift - shift);
        self.reads
            .iter_mut()
            .for_each(|reads| repeat_each(reads, self.shift - shift));
        self.shift = shift;
    }

    /// Checks and records a read. A race comes with the lane that is part of it. The visit is made
    /// where it is needed, because copying one into the log stalls the processor.
    #[inline(always)]
    pub fn read(
        &mut self,
        order: &Order,
        shared: bool,
        visit: impl Fn() -> Visit,
    ) -> Result<(), (usize, Conflict)> {
        let horizon = horizon(order, shared);
        self.refresh(order, horizon);
        if self.last_store >= horizon {
            return self.check_read(order, &visit());
        }
        if self.log.len() == MAX_LOG {
            if !shared {
                return Ok(());
            }
            self.replay(order);
        }
        self.log.push(visit());
        Ok(())
    }

    #[inline(always)]
    fn check_read(&mut self, order: &Order, visit: &Visit) -> Result<(), (usize, Conflict)> {
        self.record_read(order, visit, true);
        if let Some((record, cells)) = self.run(visit)
            && self.covered.is_empty()
            && all_precede(order, record, 0, &self.stores[cells])
        {
            return Ok(());
        }
        for lane in lanes::each(visit.lanes) {
            let read = visit.record.plus(lane);
            let cells = self.cells(visit.offsets[lane].into(), visit.size as usize);
            let covered = self.covered.get(cells.clone()).unwrap_or_default();
            for &earlier in self.stores[cells].iter().chain(covered) {
                if !order.precedes(earlier, read.thread())
                    && !earlier.strength().tolerates_read(read.strength())
                {
                    return Err((
                        lane,
                        Conflict {
                            earlier,
                            wrote: true,
                        },
                    ));
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn cells(&self, offset: usize, size: usize) -> std::ops::Range<usize> {
        offset >> self.shift..(offset + size) >> self.shift
    }

    /// The first thread's record and the cells of a read that has one cell after another.
    #[inline(always)]
    fn run(&self, visit: &Visit) -> Option<(Record, std::ops::Range<usize>)> {
        let first = lanes::first(visit.lanes);
        let start = usize::from(visit.offsets[first]) >> self.shift;
        (visit.is_run && visit.size == 1 << self.shift).then(|| {
            (
                visit.record.plus(first),
                start..start + visit.lanes.count_ones() as usize,
            )
        })
    }

    /// `present` says that the read is by the block that is running.
    #[inline(always)]
    fn record_read(&mut self, order: &Order, visit: &Visit, present: bool) {
        self.divide(visit.size as usize);
        if self.reads[0].is_empty() {
            self.reads
                .iter_mut()
                .for_each(|reads| reads.resize(self.stores.len(), Record::default()));
        }
        let keep = |read: Record, older: &mut Record, newer: &mut Record| {
            let superseded =
                (older.clock() == 0) | present & order.plainly_precedes(*older, read.thread());
            (*older, *newer) = if superseded {
                (read, *newer)
            } else {
                (*older, read)
            };
        };
        if let Some((record, cells)) = self.run(visit) {
            let [older, newer] = &mut self.reads;
            for (lane, (older, newer)) in older[cells.clone()]
                .iter_mut()
                .zip(&mut newer[cells])
                .enumerate()
            {
                keep(record.plus(lane), older, newer);
            }
            return;
        }
        for lane in lanes::each(visit.lanes) {
            for cell in self.cells(visit.offsets[lane].into(), visit.size.into()) {
                let [older, newer] = &mut self.reads;
                keep(visit.record.plus(lane), &mut older[cell], &mut newer[cell]);
            }
        }
    }

    #[inline(always)]
    fn replay(&mut self, order: &Order) {
        let mut log = std::mem::take(&mut self.log);
        for visit in log.drain(..) {
            self.record_read(order, &visit, visit.record.clock() >= order.block.epoch);
        }
        self.log = log;
    }

    /// Readies the page for stores of `size` bytes.
    #[inline(always)]
    pub fn expect_stores(&mut self, order: &Order, shared: bool, size: usize) {
        self.refresh(order, horizon(order, shared));
        if !self.log.is_empty() {
            self.replay(order);
        }
        self.divide(size);
        self.last_store = order.now;
    }

    /// Records stores by `count` threads in a row to adjacent places, if they plainly race with
    /// nothing. `record` is the first thread's.
    #[inline(always)]
    pub fn claim(
        &mut self,
        order: &Order,
        record: Record,
        offset: usize,
        size: usize,
        count: usize,
    ) -> bool {
        let cells = self.cells(offset, size * count);
        let per_thread = size.trailing_zeros() - self.shift;
        let mut clear = self.covered.is_empty()
            && all_precede(order, record, per_thread, &self.stores[cells.clone()]);
        for reads in &self.reads {
            clear &= all_precede(
                order,
                record,
                per_thread,
                reads.get(cells.clone()).unwrap_or_default(),
            );
        }
        if clear {
            for (cell, store) in self.stores[cells].iter_mut().enumerate() {
                *store = record.plus(cell >> per_thread);
            }
        }
        clear
    }

    /// Checks and records one thread's store. `unchanged` says whether it leaves a range of the
    /// page as it is.
    #[inline(always)]
    pub fn store(
        &mut self,
        order: &Order,
        record: Record,
        offset: usize,
        size: usize,
        unchanged: impl Fn(std::ops::Range<usize>) -> bool,
    ) -> Result<(), Conflict> {
        let is_atomic = record.strength().is_atomic();
        if is_atomic && self.covered.is_empty() {
            self.covered.resize(self.stores.len(), Record::default());
        }
        for cell in self.cells(offset, size) {
            let unordered = |earlier| !order.precedes(earlier, record.thread());
            let store = self.stores[cell];
            let mut stores = [store].into_iter().chain(self.covered.get(cell).copied());
            let races = |&earlier: &Record| {
                unordered(earlier) && !record.strength().tolerates(earlier.strength())
            };
            let conflict = if let Some(earlier) = stores.find(races) {
                Some(Conflict {
                    earlier,
                    wrote: true,
                })
            } else {
                let mut reads = self.reads.iter().filter_map(|reads| reads.get(cell));
                let read = reads.find(|&&read| {
                    unordered(read)
                        && !order.met_since(read, record.thread())
                        && !order.is_same_program(read)
                        && !record.strength().tolerates_read(read.strength())
                });
                read.map(|&earlier| Conflict {
                    earlier,
                    wrote: false,
                })
            };
            if let Some(covered) = self.covered.get_mut(cell) {
                *covered = match store.strength() {
                    _ if !is_atomic => Record::default(),
                    Strength::Plain => store,
                    Strength::Atomic if conflict.is_none() && unordered(store) => store,
                    _ => *covered,
                };
            }
            self.stores[cell] = match conflict {
                None => record,
                Some(_) if unchanged(cell << self.shift..(cell + 1) << self.shift) => {
                    record.silenced()
                }
                Some(conflict) => return Err(conflict),
            };
        }
        Ok(())
    }
}

/// The clock before which every access to a page happens before every access from now on.
#[inline(always)]
fn horizon(order: &Order, shared: bool) -> u32 {
    if shared { order.block.epoch } else { 1 }
}

/// Whether each of `cells` plainly precedes its thread. The threads count up from that of
/// `first`, with `2^per_thread` cells each.
#[inline(always)]
fn all_precede(order: &Order, first: Record, per_thread: u32, cells: &[Record]) -> bool {
    let mut all = true;
    for (cell, &earlier) in cells.iter().enumerate() {
        all &= order.plainly_precedes(earlier, first.thread() + (cell >> per_thread));
    }
    all
}
