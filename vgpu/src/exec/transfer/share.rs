//! Splits a warp's access by the pages that it falls in.

use crate::exec::access::{generic, region};
use crate::exec::program::{Access, Op};
use crate::exec::registers::Registers;
use crate::exec::simd::{Simd, Words};
use crate::lanes::{self, WARP};
use crate::memory::address::Window;
use crate::memory::{Allocation, Memory, PAGE, Page};
use crate::ptx::Space;

/// The addresses of the lanes that lie within 2 GiB of the first, which is nearly always all.
#[derive(Clone, Copy)]
pub struct Addresses {
    simd: Simd,
    /// Generic.
    anchor: u64,
    offsets: Words,
    pub lanes: u32,
}

impl Addresses {
    #[inline(always)]
    pub fn of(simd: Simd, registers: &mut Registers, op: &Op, lanes: u32) -> Self {
        let (base, Access { offset, space, .. }) = (op.inputs[0], op.access);
        if !registers.is_wide(base) {
            registers.spread::<u32>(base);
            let offsets = Words::new(simd, registers.row(base).words()).plus(offset as u32);
            return Self {
                simd,
                anchor: generic(space, 0),
                offsets,
                lanes: if space == Space::Shared { lanes } else { 0 },
            };
        }
        registers.spread::<u64>(base);
        let bases = registers.row(base).words::<u64>();
        if space == Space::Shared {
            let [offsets, _] = Words::halves(simd, bases, offset as u64);
            return Self {
                simd,
                anchor: generic(space, 0),
                offsets,
                lanes,
            };
        }
        let below = bases[lanes::first(lanes)].wrapping_sub(1 << 31);
        let [offsets, beyond] = Words::halves(simd, bases, below.wrapping_neg());
        Self {
            simd,
            anchor: below.wrapping_add_signed(offset),
            offsets,
            lanes: lanes & beyond.zeros(),
        }
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> u64 {
        self.anchor.wrapping_add(self.offsets.array()[lane].into())
    }
}

/// The lanes of an access that are valid and fall in one page.
pub struct Share<'a> {
    pub page: &'a mut Page,
    pub shared: bool,
    pub lanes: u32,
    pub offsets: Words,
    /// The first lane's offset, if the lanes are a run and access one place after another.
    pub run_start: Option<usize>,
}

impl<'a> Share<'a> {
    /// The share of the first of `lanes`, if that lane's access is valid.
    #[inline(always)]
    pub fn find(
        memory: &'a mut Memory,
        shared: &'a mut [Allocation],
        access: Access,
        addresses: &Addresses,
        lanes: u32,
        stores: bool,
    ) -> Option<Self> {
        let (first, size) = (lanes::first(lanes), access.size() as u64);
        // Offsets have 32 bits, so a page that straddles one end of them would take in lanes at the other.
        let past_the_end = addresses.offsets.array()[first].wrapping_add(PAGE as u32);
        if past_the_end < 2 * PAGE as u32 && access.space != Space::Shared {
            return None;
        }
        let address = addresses.get(first);
        let allocation = region(&mut memory.allocations, shared, access.space, address)?;
        let offset = allocation.offset_of(address, size)?;
        if offset & (size - 1) != 0 || !allocation.admits_all(stores) {
            return None;
        }
        let (start, at) = (offset - offset % PAGE as u64, offset as usize % PAGE);
        let last = ((allocation.len - start).min(PAGE as u64) - size) as u32;
        let offsets = addresses
            .offsets
            .plus(addresses.anchor.wrapping_sub(allocation.base + start) as u32);
        let lanes = lanes & offsets.equals(offsets.at_most(last).and(!(size as u32 - 1)));
        let steps = Words::new(addresses.simd, &STEPS[size.trailing_zeros() as usize]);
        let in_step =
            offsets.equals(steps.plus((at as u64).wrapping_sub(first as u64 * size) as u32));
        let run = lanes >> first;
        Some(Self {
            page: allocation.page(start / PAGE as u64, &mut memory.pool),
            shared: matches!(Window::of(address), Window::Shared(_)),
            lanes,
            offsets,
            run_start: (lanes & !in_step == 0 && run & run.wrapping_add(1) == 0).then_some(at),
        })
    }
}

/// Each lane's number times each size of access.
static STEPS: [[u32; WARP]; 5] = {
    let mut steps = [[0; WARP]; 5];
    let mut at = 0;
    while at < 5 * WARP {
        steps[at / WARP][at % WARP] = ((at % WARP) << (at / WARP)) as u32;
        at += 1;
    }
    steps
};
