//! Which accesses happen before which.
//!
//! One clock runs through a launch and ticks at every event that orders anything. Barriers are
//! tracked exactly. A fence and an atomic are tracked without their address: whatever a thread
//! has released is taken to be known to any thread that acquires later. That can miss a race but
//! cannot invent one.

use std::collections::HashMap;

use super::Record;
use crate::lanes::{self, WARP};

/// Whose accesses a release covers: a block, and in it a range of threads.
type Releaser = (u64, std::ops::Range<usize>);

#[derive(Clone, Copy)]
struct Release {
    /// Accesses before this clock are covered.
    covers: u32,
    at: u32,
}

#[derive(Default)]
pub struct Order {
    /// Counts launches, from 1.
    pub launch: u64,
    pub now: u32,
    pub block: BlockOrder,
    /// Whether several threads may load what one goes on to use, as in Triton's kernels. There a
    /// block is one program, whose tensors are repeated until every thread holds a part.
    pub repeats_loads: bool,
    /// When each turn of a block began, and which block's it was.
    turns: Vec<(u32, u64)>,
    /// When the present turn began.
    turn: u32,
    /// When all the lanes of each warp last met, as for a shuffle.
    met: [u32; WARP],
    releases: HashMap<Releaser, Vec<Release>>,
}

/// What the threads of one block know.
#[derive(Default)]
pub struct BlockOrder {
    index: u64,
    /// The last barrier of the whole block, or its start.
    pub epoch: u32,
    acquired: u32,
    has_fenced: bool,
    /// Grown when a warp first synchronises.
    warps: Vec<WarpOrder>,
}

#[derive(Clone, Default)]
struct WarpOrder {
    /// For each warp, the clock before which all its accesses are known to this whole warp.
    warps: [u32; WARP],
    /// The same between this warp's lanes; empty until part of the warp synchronises.
    lanes: Vec<[u32; WARP]>,
    fenced: [u32; WARP],
    acquired: [u32; WARP],
}

impl BlockOrder {
    fn warp(&mut self, warp: usize) -> &mut WarpOrder {
        if self.warps.len() <= warp {
            self.warps.resize_with(warp + 1, WarpOrder::default);
        }
        &mut self.warps[warp]
    }
}

fn join(into: &mut [u32; WARP], from: &[u32; WARP]) {
    *into = lanes::map(|at| into[at].max(from[at]));
}

impl Order {
    pub fn start_launch(&mut self) {
        self.launch += 1;
        self.now = 0;
        self.turns.clear();
        self.releases.clear();
        self.met = [0; WARP];
    }

    fn tick(&mut self) -> u32 {
        self.now += 1;
        self.now
    }

    pub fn start_block(&mut self, index: u64) {
        let mut warps = std::mem::take(&mut self.block.warps);
        warps.clear();
        self.resume_block(BlockOrder {
            index,
            epoch: self.now + 1,
            warps,
            ..BlockOrder::default()
        });
    }

    pub fn resume_block(&mut self, block: BlockOrder) {
        self.turn = self.tick();
        self.turns.push((self.turn, block.index));
        self.block = block;
    }

    /// The linear index of the block that made an access.
    pub fn block_of(&self, record: Record) -> u64 {
        self.turns[self.turns.partition_point(|turn| turn.0 <= record.clock()) - 1].1
    }

    pub fn block_barrier(&mut self) {
        self.block.epoch = self.tick();
        let acquired = self.block.warps.iter().flat_map(|warp| warp.acquired);
        self.block.acquired = acquired.fold(self.block.acquired, u32::max);
    }

    /// Adds what a warp knows to a barrier of only some warps.
    pub fn arrive(&mut self, warp: usize, barrier: &mut [u32; WARP]) {
        barrier[warp] = self.tick();
        join(barrier, &self.block.warp(warp).warps);
    }

    /// Tells a warp what such a barrier has gathered.
    pub fn depart(&mut self, warp: usize, barrier: &[u32; WARP]) {
        let members = self
            .block
            .warps
            .iter()
            .zip(barrier)
            .filter(|(_, at)| **at != 0);
        let acquired = members
            .flat_map(|(warp, _)| warp.acquired)
            .max()
            .unwrap_or(0);
        let own = self.block.warp(warp);
        join(&mut own.warps, barrier);
        join(&mut own.acquired, &[acquired; WARP]);
    }

    /// `members` meet; `whole` says that no other lane of the warp is alive.
    pub fn warp_barrier(&mut self, warp: usize, members: u32, whole: bool) {
        let now = self.tick();
        let own = self.block.warp(warp);
        let acquired = lanes::each(members)
            .map(|lane| own.acquired[lane])
            .max()
            .unwrap_or(0);
        lanes::each(members).for_each(|lane| own.acquired[lane] = acquired);
        if whole {
            own.warps[warp] = now;
            return;
        }
        own.lanes.resize(WARP, [0; WARP]);
        let mut known = lanes::map(|lane| if lanes::has(members, lane) { now } else { 0 });
        lanes::each(members).for_each(|lane| join(&mut known, &own.lanes[lane]));
        lanes::each(members).for_each(|lane| own.lanes[lane] = known);
    }

    #[inline(always)]
    pub fn meet(&mut self, warp: usize) {
        self.met[warp % WARP] = self.tick();
    }

    /// Whether an access and one by the running block are a single program's, in Triton's sense.
    pub fn is_same_program(&self, record: Record) -> bool {
        self.repeats_loads && self.block_of(record) == self.block.index
    }

    /// Whether a read was over before the warp that `thread` shares with it last met. A shuffle is
    /// no fence, but the lanes that take part have made their earlier loads.
    pub fn met_since(&self, read: Record, thread: usize) -> bool {
        read.thread() / WARP == thread / WARP
            && (self.turn..self.met[thread / WARP]).contains(&read.clock())
    }

    pub fn fence(&mut self, warp: usize, members: u32) {
        let now = self.tick();
        self.block.has_fenced = true;
        let own = self.block.warp(warp);
        lanes::each(members).for_each(|lane| own.fenced[lane] = now);
    }

    /// A thread has made an atomic or volatile store, which publishes what was fenced.
    pub fn release(&mut self, thread: usize) {
        if !self.block.has_fenced {
            return;
        }
        let at = self.tick();
        let (warp, lane) = (thread / WARP, thread % WARP);
        let (index, epoch) = (self.block.index, self.block.epoch);
        let own = self.block.warp(warp);
        let single = |thread| thread..thread + 1;
        let warps = (0..WARP).map(|other| (other * WARP..(other + 1) * WARP, own.warps[other]));
        let mates = own.lanes.get(lane).into_iter().flatten().zip(warp * WARP..);
        let covered = [(0..1024, epoch), (single(thread), own.fenced[lane])]
            .into_iter()
            .chain(warps)
            .chain(mates.map(|(&clock, mate)| (single(mate), clock)));
        for (threads, covers) in covered.filter(|(_, covers)| *covers != 0) {
            let releases = self.releases.entry((index, threads)).or_default();
            if releases.last().is_none_or(|last| last.covers < covers) {
                releases.push(Release { covers, at });
            }
        }
    }

    /// A thread has made an atomic or volatile load.
    pub fn acquire(&mut self, thread: usize) {
        if !self.releases.is_empty() {
            self.block.warp(thread / WARP).acquired[thread % WARP] = self.now;
        }
    }

    /// A quick test, without branches, that passes most of what [`Self::precedes`] does.
    #[inline(always)]
    pub fn plainly_precedes(&self, earlier: Record, thread: usize) -> bool {
        // Signed and wide, which is what vector comparisons are.
        let [clock, turn, epoch] = [
            i64::from(earlier.clock()),
            self.turn.into(),
            self.block.epoch.into(),
        ];
        (clock == 0) | (clock >= turn) & ((clock < epoch) | (earlier.thread() == thread))
    }

    /// Whether `earlier` happens before what `thread` of the present block does now.
    #[inline(always)]
    pub fn precedes(&self, earlier: Record, thread: usize) -> bool {
        self.plainly_precedes(earlier, thread) || self.synchronises(earlier, thread)
    }

    #[inline(never)]
    fn synchronises(&self, earlier: Record, thread: usize) -> bool {
        let (clock, other) = (earlier.clock(), earlier.thread());
        let block = if clock >= self.turn {
            self.block.index
        } else {
            self.block_of(earlier)
        };
        let own = self.block.warps.get(thread / WARP);
        if block == self.block.index {
            let by_barrier = own.map_or(0, |own| {
                let mates = own
                    .lanes
                    .get(thread % WARP)
                    .filter(|_| other / WARP == thread / WARP);
                own.warps[other / WARP].max(mates.map_or(0, |mates| mates[other % WARP]))
            });
            if other == thread || clock < by_barrier.max(self.block.epoch) {
                return true;
            }
        }
        let acquired = own
            .map_or(0, |own| own.acquired[thread % WARP])
            .max(self.block.acquired);
        let warp = other / WARP * WARP;
        acquired > clock
            && [0..1024, warp..warp + WARP, other..other + 1]
                .into_iter()
                .any(|threads| {
                    let releases = self
                        .releases
                        .get(&(block, threads))
                        .map_or(&[][..], Vec::as_slice);
                    let first = releases.partition_point(|release| release.covers <= clock);
                    releases
                        .get(first)
                        .is_some_and(|release| release.at <= acquired)
                })
    }
}
