//! The fast path of `ld`.

use std::marker::PhantomData;

use super::share::{Addresses, Share};
use super::{Element, load, stack_range};
use crate::exec::access::{generic, region};
use crate::exec::context::{Context, Step};
use crate::exec::handler::FastPath;
use crate::exec::program::Op;
use crate::exec::registers::Word;
use crate::exec::simd::{Simd, Words};
use crate::exec::warp::Warp;
use crate::lanes::{self, WARP};
use crate::memory::address::{self, Window};
use crate::memory::{Memory, PAGE, PageBytes, State};
use crate::ptx::Space;
use crate::race::{Record, Strength, Visit};

pub struct Load<E>(PhantomData<E>);

impl<E: Element> Load<E> {
    /// The low and the high half of the element at each offset. Stray lanes get junk.
    #[inline(always)]
    fn gather(page: &PageBytes, offsets: Words) -> [Words; 2] {
        let low = offsets
            .gather(page)
            .and(u32::MAX >> 32usize.saturating_sub(8 * E::SIZE));
        [
            low,
            if E::SIZE == 8 {
                offsets.plus(4).gather(page)
            } else {
                low.and(0)
            },
        ]
    }

    /// Serves a warp that reads one defined place, and says whether it did.
    #[inline(always)]
    fn broadcast(
        warp: &mut Warp,
        context: &mut Context,
        op: &Op,
        lanes: u32,
        address: u64,
    ) -> bool {
        let (access, size) = (op.access, op.access.size());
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
            let Some(allocation) = region(allocations, &mut context.shared, access.space, address)
            else {
                return false;
            };
            let Some(offset) = allocation
                .offset_of(address, size as u64)
                .filter(|_| allocation.admits_all(false))
            else {
                return false;
            };
            let (page, at) = (
                allocation.page(offset / PAGE as u64, pool),
                offset as usize % PAGE,
            );
            if page.undefined != 0
                && page.states[at..at + size]
                    .iter()
                    .any(|&state| state != State::Defined)
            {
                return false;
            }
            // Two readers are enough to differ from whichever thread stores next.
            let ends = lanes & lanes.wrapping_neg() | 1 << lanes.ilog2();
            let record = Record::new(
                context.order.now,
                op.index,
                Strength::Plain,
                warp.index * WARP,
            );
            let visit = || Visit {
                record,
                lanes: ends,
                size: size as u8,
                is_run: false,
                offsets: [at as u16; WARP],
            };
            let shared = matches!(Window::of(address), Window::Shared(_));
            page.history
                .read(context.order, shared, visit)
                .ok()
                .map(|()| &page.data[at..at + size])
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

    /// Serves a warp whose every lane reads defined bytes of its own stack, and says whether it did.
    #[inline(always)]
    fn from_stacks(warp: &mut Warp, op: &Op, lanes: u32, addresses: &Addresses) -> bool {
        let (mut words, count) = (
            [[E::Word::default(); WARP]; Op::MAX_OUTPUTS],
            op.access.count.into(),
        );
        for lane in lanes::each(lanes) {
            let stack = &warp.stacks[lane];
            let Some(range) = stack_range(stack, op.access, addresses.get(lane)) else {
                return false;
            };
            let elements = stack.data[range.clone()]
                .chunks_exact(E::SIZE)
                .zip(stack.states[range].chunks_exact(E::SIZE));
            for (words, (bytes, states)) in words.iter_mut().zip(elements) {
                if states != &[State::Defined; 8][..E::SIZE] {
                    return false;
                }
                words[lane] = E::read(bytes);
            }
        }
        let keep = warp.keep(op, lanes);
        op.outputs
            .iter()
            .zip(&words)
            .take(count)
            .for_each(|(&output, words)| warp.registers.set_words(output, words, keep));
        true
    }
}

impl<E: Element> FastPath for Load<E> {
    #[inline(always)]
    fn run(simd: Simd, warp: &mut Warp, context: &mut Context, op: &Op, lanes: u32) -> Step {
        let base = warp.registers.tag(op.inputs[0]);
        if base.undefined & lanes != 0 {
            return load(warp, context, op, lanes);
        }
        if let Some(base) = base.uniform()
            && Self::broadcast(
                warp,
                context,
                op,
                lanes,
                generic(op.access.space, base.wrapping_add_signed(op.access.offset)),
            )
        {
            return Ok(());
        }
        let addresses = Addresses::of(simd, &mut warp.registers, op, lanes);
        let outputs = &op.outputs[..op.access.count.into()];
        let record = Record::new(
            context.order.now,
            op.index,
            Strength::Plain,
            warp.index * WARP,
        );
        let (mut keep, mut left) = (warp.keep(op, lanes), lanes);
        while left & addresses.lanes != 0 {
            let Some(mut share) = Share::find(
                context.memory,
                &mut context.shared,
                op.access,
                &addresses,
                left & addresses.lanes,
                false,
            ) else {
                if left == addresses.lanes
                    && left == lanes
                    && Self::from_stacks(warp, op, lanes, &addresses)
                {
                    return Ok(());
                }
                break;
            };
            let (page, size) = (share.page, op.access.size());
            let run = share
                .run_start
                .map(|at| at..at + size * share.lanes.count_ones() as usize);
            if page.undefined != 0
                && run.is_none_or(|run| {
                    page.state_bytes()[run]
                        .iter()
                        .fold(0, |any, state| any | state)
                        != 0
                })
            {
                share.run_start = None;
                for index in 0..outputs.len() {
                    let [low, high] = Self::gather(
                        page.state_bytes(),
                        share.offsets.plus((index * E::SIZE) as u32),
                    );
                    share.lanes &= low.zeros() & high.zeros();
                }
            }
            if share.lanes == 0 {
                break;
            }
            let offsets = share.offsets.narrowed();
            let read = page.history.read(
                context.order,
                share.shared,
                #[inline(always)]
                || Visit {
                    record,
                    lanes: share.lanes,
                    size: size as u8,
                    is_run: share.run_start.is_some(),
                    offsets,
                },
            );
            if read.is_err() {
                break;
            }
            left &= !share.lanes;
            // An output may be the address register, which the general way will need.
            let unserved = if left != 0 && outputs.contains(&op.inputs[0]) {
                left
            } else {
                0
            };
            let in_a_row = share
                .run_start
                .filter(|_| outputs.len() == 1 && share.lanes & 1 != 0);
            if let Some(bytes) = in_a_row.and_then(|at| page.data.get(at..at + WARP * E::SIZE)) {
                let words = lanes::map(|lane| E::read(&bytes[lane * E::SIZE..]));
                warp.registers
                    .set_words(outputs[0], &words, keep | unserved);
            } else {
                for (index, &output) in outputs.iter().enumerate() {
                    let [low, high] =
                        Self::gather(&page.data, share.offsets.plus((index * E::SIZE) as u32));
                    let (low, high) = (low.array(), high.array());
                    let words = lanes::map(|lane| {
                        E::Word::truncate(u64::from(high[lane]) << 32 | u64::from(low[lane]))
                    });
                    warp.registers.set_words(output, &words, keep | unserved);
                }
            }
            keep |= share.lanes;
        }
        if left == 0 {
            Ok(())
        } else {
            load(warp, context, op, left)
        }
    }
}
