//! The race check. Each page keeps a [`History`] of who touched it in this launch, and the
//! launch's [`Order`] says which of those accesses happened before the present one.

mod history;
mod order;

pub use history::{History, Visit};
pub use order::{BlockOrder, Order};

/// How an access takes part in the memory model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Plain,
    Volatile,
    Atomic,
    /// A compare-and-swap. Its loop starts from a plain read, which it then validates.
    Swap,
    /// A store of the value that was there already, which no reader can tell from no store.
    Silent,
}

impl Strength {
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::Atomic | Self::Swap)
    }

    /// Whether two accesses may be unordered, whichever of them store.
    fn tolerates(self, other: Self) -> bool {
        let strong = |s: Self| s.is_atomic() || s == Self::Volatile;
        strong(self) && strong(other) && (self.is_atomic() || other.is_atomic())
    }

    /// Whether this store and a read may be unordered.
    fn tolerates_read(self, read: Self) -> bool {
        self.tolerates(read) || matches!(self, Self::Swap | Self::Silent)
    }
}

/// One thread's access: its clock, instruction, strength and thread, from the highest bits down.
/// Zero is no access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Record(u64);

impl Record {
    pub const MAX_OPS: usize = 1 << 21;
    pub const MAX_CLOCK: u32 = (1 << 30) - 1;

    #[inline(always)]
    pub fn new(clock: u32, op: u32, strength: Strength, thread: usize) -> Self {
        Self(u64::from(clock) << 34 | u64::from(op) << 13 | (strength as u64) << 10 | thread as u64)
    }

    /// The same access by the thread `lanes` further on.
    #[inline(always)]
    pub fn plus(self, lanes: usize) -> Self {
        Self(self.0 + lanes as u64)
    }

    #[inline(always)]
    pub fn clock(self) -> u32 {
        (self.0 >> 34) as u32
    }

    pub fn op(self) -> u32 {
        (self.0 >> 13) as u32 % Self::MAX_OPS as u32
    }

    /// Within its block.
    #[inline(always)]
    pub fn thread(self) -> usize {
        self.0 as usize % 1024
    }

    pub fn strength(self) -> Strength {
        use Strength::*;
        [Plain, Volatile, Atomic, Swap, Silent][(self.0 >> 10 & 7) as usize]
    }

    fn silenced(self) -> Self {
        Self::new(self.clock(), self.op(), Strength::Silent, self.thread())
    }
}

/// The earlier of two accesses that race.
#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    pub earlier: Record,
    pub wrote: bool,
}
