//! `ld` and `st`. The fast paths serve, a page at a time, the lanes whose accesses are valid
//! and defined, and leave every other lane to the general way.

use std::marker::PhantomData;

use super::access::{Chunk, Request, generic, region};
use super::context::{Context, Step};
use super::handler::{FastPath, Handler};
use super::lane::Number;
use super::program::{Access, Op};
use super::warp::Warp;
use crate::lanes::{self, WARP};
use crate::memory::address::{self, Window};
use crate::memory::{Allocation, Memory, PAGE, Page};
use crate::ptx::Space;
use crate::race::{Record, Strength, Visit};

/// Loads the outputs from the address in the first input.
pub fn load(warp: &mut Warp, context: &mut Context, op: &Op, lanes: u32) -> Step {
    for lane in lanes::each(lanes) {
        let chunk = context.load(warp, Request::new(warp, context, op, lane, 0, op.access)?)?;
        for (index, &output) in op.outputs[..op.access.count.into()].iter().enumerate() {
            let (value, undefined) = chunk.get(index, op.access.element.into(), op.index);
            warp.registers.set(output, lane, value, undefined);
        }
    }
    Ok(())
}

/// Stores the other inputs at the address in the first.
pub fn store(warp: &mut Warp, context: &mut Context, op: &Op, lanes: u32) -> Step {
    for lane in lanes::each(lanes) {
        let mut chunk = Chunk::default();
        for (index, &input) in values(op).iter().enumerate() {
            let (value, undefined) = (
                warp.registers.get(input, lane),
                warp.registers.undefined(input, lane),
            );
            chunk.set(index, op.access.element.into(), value, undefined);
        }
        context.store(
            warp,
            Request::new(warp, context, op, lane, 0, op.access)?,
            &chunk,
        )?;
    }
    Ok(())
}

#[inline(always)]
fn values(op: &Op) -> &[u32] {
    &op.inputs[1..=op.access.count.into()]
}

pub fn handler(access: Access, stores: bool) -> Handler {
    fn pick<E: Element>(stores: bool) -> Handler {
        if stores {
            Handler::fast::<Store<E>>()
        } else {
            Handler::fast::<Load<E>>()
        }
    }
    match access.element {
        _ if access.strength != Strength::Plain => Handler::GENERAL,
        1 => pick::<u8>(stores),
        2 => pick::<u16>(stores),
        4 => pick::<u32>(stores),
        _ => pick::<u64>(stores),
    }
}

trait Element: Number {
    const SIZE: usize = size_of::<Self>();
    fn read(bytes: &[u8]) -> Self::Word;
    fn write(word: Self::Word, bytes: &mut [u8]);
}

macro_rules! elements {
    ($($element:ty),*) => {$(
        impl Element for $element {
            #[inline(always)]
            fn read(bytes: &[u8]) -> Self::Word {
                Self::from_le_bytes(*bytes.first_chunk().expect("pages have spare bytes")).into_word()
            }
            #[inline(always)]
            fn write(word: Self::Word, bytes: &mut [u8]) {
                bytes[..Self::SIZE].copy_from_slice(&Self::from_word(word).to_le_bytes());
            }
        }
    )*};
}
elements!(u8, u16, u32, u64);

/// The lanes of an access that are valid and fall in one page.
struct Share<'a> {
    page: &'a mut Page,
    shared: bool,
    lanes: u32,
    offsets: [u32; WARP],
}

impl<'a> Share<'a> {
    /// The share of the first of `lanes`, if that lane's access is valid.
    #[inline(always)]
    fn find(
        memory: &'a mut Memory,
        shared: &'a mut [Allocation],
        access: Access,
        addresses: &[u64; WARP],
        lanes: u32,
        stores: bool,
    ) -> Option<Self> {
        let (first, size) = (addresses[lanes::first(lanes)], access.size() as u64);
        let allocation = region(&mut memory.allocations, shared, access.space, first)?;
        let offset = allocation.offset_of(first, size)?;
        if offset & (size - 1) != 0 || stores && !allocation.writable {
            return None;
        }
        let start = offset - offset % PAGE as u64;
        let last = ((allocation.len - start).min(PAGE as u64) - size) as u32;
        let origin = allocation.base + start;
        let stray_bits = !(PAGE as u64 - size);
        let offsets = lanes::map(|lane| {
            let offset = addresses[lane].wrapping_sub(origin);
            let stray = offset & stray_bits;
            if (stray >> 32) as u32 | stray as u32 == 0 {
                offset as u32
            } else {
                PAGE as u32
            }
        });
        Some(Self {
            page: allocation.page(start / PAGE as u64, &mut memory.pool),
            shared: matches!(Window::of(first), Window::Shared(_)),
            lanes: lanes & lanes::such_that(|lane| offsets[lane] <= last),
            offsets,
        })
    }

    /// The first lane's offset, if the lanes are a run and access one place after another.
    #[inline(always)]
    fn run_start(&self, size: usize) -> Option<usize> {
        let first = lanes::first(self.lanes);
        let origin = self.offsets[first].wrapping_sub((first * size) as u32);
        let in_step = lanes::such_that(|lane| {
            self.offsets[lane] == origin.wrapping_add(lane as u32 * size as u32)
        });
        let run = self.lanes >> first;
        (self.lanes & !in_step == 0 && run & run.wrapping_add(1) == 0)
            .then_some(self.offsets[first] as usize)
    }
}

#[inline(always)]
fn addresses(warp: &Warp, op: &Op) -> [u64; WARP] {
    let bases = warp.registers.all(op.inputs[0]);
    let Access { offset, space, .. } = op.access;
    lanes::map(|lane| generic(space, bases[lane].wrapping_add_signed(offset)))
}

struct Load<E>(PhantomData<E>);

impl<E: Element> Load<E> {
    /// Each lane's `index`th element. Lanes outside the share get junk.
    #[inline(always)]
    fn gather(bytes: &[u8; PAGE + 64], offsets: &[u32; WARP], index: usize) -> [E::Word; WARP] {
        lanes::map(|lane| E::read(&bytes[(offsets[lane] as usize + index * E::SIZE) % PAGE..]))
    }

    /// Serves a warp that reads one defined place, and says whether it did.
    #[inline(always)]
    fn broadcast(warp: &mut Warp, context: &mut Context, op: &Op, lanes: u32, base: u64) -> bool {
        let (access, size) = (op.access, op.access.size());
        let address = generic(access.space, base.wrapping_add_signed(access.offset));
        if address & (size as u64 - 1) != 0 {
            return false;
        }
        let bytes = if access.space == Space::Param {
            let at = address.wrapping_sub(address::PARAM) as usize;
            context.launch.params.get(at..at.wrapping_add(size))
        } else {
            let Memory {
                allocations, pool, ..
            } = context.memory;
            region(allocations, &mut context.shared, access.space, address).and_then(|allocation| {
                let offset = allocation.offset_of(address, size as u64)?;
                let (page, at) = (
                    allocation.page(offset / PAGE as u64, pool),
                    offset as usize % PAGE,
                );
                if page.undefined != 0
                    && page.state_bytes()[at..at + size]
                        .iter()
                        .any(|&state| state != 0)
                {
                    return None;
                }
                // Two readers are enough to differ from whichever thread stores next.
                let ends = lanes & lanes.wrapping_neg() | 1 << lanes.ilog2();
                let record = Record::new(
                    context.order.now,
                    op.index,
                    Strength::Plain,
                    warp.index * WARP,
                );
                let visit = Visit {
                    record,
                    lanes: ends,
                    size: size as u32,
                    offsets: [at as u16; WARP],
                };
                let shared = matches!(Window::of(address), Window::Shared(_));
                page.history.read(context.order, shared, visit).ok()?;
                Some(&page.data[at..at + size])
            })
        };
        let keep = warp.keep(op, lanes);
        for (&output, element) in op
            .outputs
            .iter()
            .zip(bytes.unwrap_or_default().chunks_exact(E::SIZE))
        {
            warp.registers.set_uniform(output, E::read(element), keep);
        }
        bytes.is_some()
    }
}

impl<E: Element> FastPath for Load<E> {
    #[inline(always)]
    fn run(warp: &mut Warp, context: &mut Context, op: &Op, mut lanes: u32) -> Step {
        let base = warp.registers.tag(op.inputs[0]);
        if base.undefined & lanes != 0 {
            return load(warp, context, op, lanes);
        }
        if let Some(base) = base.uniform()
            && Self::broadcast(warp, context, op, lanes, base)
        {
            return Ok(());
        }
        let (addresses, size) = (addresses(warp, op), op.access.size());
        let outputs = &op.outputs[..op.access.count.into()];
        let record = Record::new(
            context.order.now,
            op.index,
            Strength::Plain,
            warp.index * WARP,
        );
        let mut keep = warp.keep(op, lanes);
        // An output may be the address register, which the lanes still to be served need.
        let mut pending = if outputs.contains(&op.inputs[0]) {
            u32::MAX
        } else {
            0
        };
        while lanes != 0 {
            let Some(mut share) = Share::find(
                context.memory,
                &mut context.shared,
                op.access,
                &addresses,
                lanes,
                false,
            ) else {
                break;
            };
            if share.page.undefined != 0 {
                for index in 0..outputs.len() {
                    let states = Self::gather(share.page.state_bytes(), &share.offsets, index);
                    share.lanes &= lanes::such_that(|lane| states[lane].into() == 0);
                }
            }
            let offsets = lanes::map(|lane| share.offsets[lane] as u16);
            let visit = Visit {
                record,
                lanes: share.lanes,
                size: size as u32,
                offsets,
            };
            if share.lanes == 0
                || share
                    .page
                    .history
                    .read(context.order, share.shared, visit)
                    .is_err()
            {
                break;
            }
            lanes &= !share.lanes;
            pending &= lanes;
            let in_a_row = if outputs.len() == 1 && share.lanes & 1 != 0 {
                share.run_start(size)
            } else {
                None
            };
            for (index, &output) in outputs.iter().enumerate() {
                let words =
                    match in_a_row.and_then(|at| share.page.data.get(at..at + WARP * E::SIZE)) {
                        Some(bytes) => lanes::map(|lane| E::read(&bytes[lane * E::SIZE..])),
                        None => Self::gather(&share.page.data, &share.offsets, index),
                    };
                warp.registers.set_words(output, &words, keep | pending);
            }
            keep |= share.lanes;
        }
        if lanes == 0 {
            Ok(())
        } else {
            load(warp, context, op, lanes)
        }
    }
}

struct Store<E>(PhantomData<E>);

impl<E: Element> FastPath for Store<E> {
    #[inline(always)]
    fn run(warp: &mut Warp, context: &mut Context, op: &Op, mut lanes: u32) -> Step {
        let (values, size) = (values(op), op.access.size());
        let mut undefined = warp.registers.tag(op.inputs[0]).undefined;
        for &value in values {
            undefined |= warp.registers.tag(value).undefined;
            warp.registers.spread::<E::Word>(value);
        }
        let mut left_over = lanes & undefined;
        lanes &= !undefined;
        let addresses = addresses(warp, op);
        let record = Record::new(
            context.order.now,
            op.index,
            Strength::Plain,
            warp.index * WARP,
        );
        while lanes != 0 {
            let Some(share) = Share::find(
                context.memory,
                &mut context.shared,
                op.access,
                &addresses,
                lanes,
                true,
            ) else {
                break;
            };
            context.changes += 1;
            lanes &= !share.lanes;
            let (first, count) = (lanes::first(share.lanes), share.lanes.count_ones() as usize);
            let run_start = share.run_start(size);
            let page = share.page;
            page.history
                .expect_stores(context.order, share.shared, size);
            if let Some(at) = run_start
                && page
                    .history
                    .claim(context.order, record.plus(first), at, size, count)
            {
                page.define(at, count * size);
                let bytes = &mut page.data[at..at + count * size];
                for (index, &value) in values.iter().enumerate() {
                    let words = &warp.registers.row(value).words()[first..];
                    if values.len() == 1 {
                        bytes
                            .chunks_exact_mut(E::SIZE)
                            .zip(words)
                            .for_each(|(to, &word)| E::write(word, to));
                    } else {
                        let places = bytes[index * E::SIZE..].chunks_mut(size);
                        places.zip(words).for_each(|(to, &word)| E::write(word, to));
                    }
                }
                continue;
            }
            for lane in lanes::each(share.lanes) {
                let at = share.offsets[lane] as usize;
                if page
                    .history
                    .store(context.order, record.plus(lane), at, size, |_| false)
                    .is_err()
                {
                    left_over |= 1 << lane;
                    continue;
                }
                for (index, &value) in values.iter().enumerate() {
                    page.define(at + index * E::SIZE, E::SIZE);
                    E::write(
                        warp.registers.row(value).words()[lane],
                        &mut page.data[at + index * E::SIZE..],
                    );
                }
            }
        }
        match lanes | left_over {
            0 => Ok(()),
            lanes => store(warp, context, op, lanes),
        }
    }
}
