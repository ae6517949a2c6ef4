//! The fast path of `st`.

use std::marker::PhantomData;

use super::share::{Addresses, Share};
use super::{Element, stack_range, store, values};
use crate::exec::context::{Context, Step};
use crate::exec::handler::FastPath;
use crate::exec::program::Op;
use crate::exec::simd::Simd;
use crate::exec::warp::Warp;
use crate::lanes::{self, WARP};
use crate::memory::State;
use crate::race::{Record, Strength};

pub struct Store<E>(PhantomData<E>);

impl<E: Element> Store<E> {
    /// Serves the lanes that store to their own stacks, and returns the others.
    #[inline(always)]
    fn to_stacks(warp: &mut Warp, op: &Op, mut lanes: u32, addresses: &Addresses) -> u32 {
        for lane in lanes::each(lanes) {
            let stack = &mut warp.stacks[lane];
            let Some(range) = stack_range(stack, op.access, addresses.get(lane)) else {
                break;
            };
            for (&value, at) in values(op).iter().zip(range.step_by(E::SIZE)) {
                E::write(
                    warp.registers.row(value).words()[lane],
                    &mut stack.data[at..],
                );
                stack.states[at..at + E::SIZE].fill(State::Defined);
            }
            lanes &= !(1 << lane);
        }
        lanes
    }
}

impl<E: Element> FastPath for Store<E> {
    #[inline(always)]
    fn run(simd: Simd, warp: &mut Warp, context: &mut Context, op: &Op, lanes: u32) -> Step {
        let (values, size) = (values(op), op.access.size());
        let mut undefined = warp.registers.tag(op.inputs[0]).undefined;
        for &value in values {
            undefined |= warp.registers.tag(value).undefined;
            warp.registers.spread::<E::Word>(value);
        }
        let addresses = Addresses::of(simd, &mut warp.registers, op, lanes);
        let mut left = addresses.lanes & !undefined;
        let mut general = lanes & !left;
        let record = Record::new(
            context.order.now,
            op.index,
            Strength::Plain,
            warp.index * WARP,
        );
        while left != 0 {
            let Some(share) = Share::find(
                context.memory,
                &mut context.shared,
                op.access,
                &addresses,
                left,
                true,
            ) else {
                left = Self::to_stacks(warp, op, left, &addresses);
                break;
            };
            context.changes += 1;
            left &= !share.lanes;
            let (page, first, count) = (
                share.page,
                lanes::first(share.lanes),
                share.lanes.count_ones() as usize,
            );
            page.history
                .expect_stores(context.order, share.shared, size);
            if let Some(at) = share.run_start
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
                        let places = bytes.chunks_exact_mut(size);
                        places
                            .zip(words)
                            .for_each(|(to, &word)| E::write(word, &mut to[index * E::SIZE..]));
                    }
                }
                continue;
            }
            let offsets = share.offsets.array();
            for lane in lanes::each(share.lanes) {
                let at = offsets[lane] as usize;
                if page
                    .history
                    .store(context.order, record.plus(lane), at, size, |_| false)
                    .is_err()
                {
                    general |= 1 << lane;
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
        match left | general {
            0 => Ok(()),
            lanes => store(warp, context, op, lanes),
        }
    }
}
