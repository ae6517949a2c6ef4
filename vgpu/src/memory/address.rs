//! The layout of the address space.
//!
//! Each allocation has a slot of 1 TiB and starts in its middle, so a stray address, even one
//! from a wrapped 32-bit index, still tells which allocation it came from. Shared arrays lie
//! apart in the same way within their 32 bits.

const SLOT_BITS: u32 = 40;
/// Host addresses, which pinned and managed memory have, end below this slot.
const FIRST_SPECIAL_SLOT: u64 = 0x100;
const FIRST_GLOBAL_SLOT: u64 = 0x200;
const SHARED_SLOT_BITS: u32 = 22;

const fn middle(slot: u64) -> u64 {
    slot << SLOT_BITS | 1 << (SLOT_BITS - 1)
}

/// The generic address of shared address 0.
pub const SHARED: u64 = middle(FIRST_SPECIAL_SLOT);
/// The start of each thread's stack.
pub const LOCAL: u64 = middle(FIRST_SPECIAL_SLOT + 1);
/// The start of the kernel's parameters.
pub const PARAM: u64 = middle(FIRST_SPECIAL_SLOT + 2);
/// The address of a module's first function.
pub const FUNCTIONS: u64 = middle(FIRST_SPECIAL_SLOT + 3);

/// The first slot stays empty, and one is kept for the driver's own array.
pub const MAX_SHARED_ARRAYS: usize = (1 << (32 - SHARED_SLOT_BITS)) - 2;

/// What a generic address points into, or near.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    Host,
    Global(usize),
    Shared(usize),
    Local,
    Param,
    Nowhere,
}

impl Window {
    #[inline]
    pub fn of(address: u64) -> Self {
        match address >> SLOT_BITS {
            slot @ FIRST_GLOBAL_SLOT.. => Self::Global((slot - FIRST_GLOBAL_SLOT) as usize),
            FIRST_SPECIAL_SLOT => Self::Shared(
                (address.wrapping_sub(SHARED) >> SHARED_SLOT_BITS).wrapping_sub(1) as usize,
            ),
            ..FIRST_SPECIAL_SLOT => Self::Host,
            slot if slot == LOCAL >> SLOT_BITS => Self::Local,
            slot if slot == PARAM >> SLOT_BITS => Self::Param,
            _ => Self::Nowhere,
        }
    }
}

pub fn global(slot: usize) -> u64 {
    middle(FIRST_GLOBAL_SLOT + slot as u64)
}

/// The shared address of a block's `index`th array.
pub fn shared(index: usize) -> u64 {
    (index as u64 + 1) << SHARED_SLOT_BITS | 1 << (SHARED_SLOT_BITS - 1)
}
