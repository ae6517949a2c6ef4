//! `ld` and `st`. The fast paths serve, a page at a time, the lanes whose accesses are valid
//! and defined, and leave every other lane to the general way.

mod load;
mod share;
mod store;

use std::ops::Range;

use load::Load;
use store::Store;

use super::access::{Chunk, Request, inside, reaches_stack};
use super::calls::Stack;
use super::context::{Context, Step};
use super::handler::Handler;
use super::lane::Number;
use super::program::{Access, Op};
use super::warp::Warp;
use crate::lanes;
use crate::memory::address;
use crate::race::Strength;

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

/// Where a valid access to local memory lies in a thread's stack.
#[inline(always)]
fn stack_range(stack: &Stack, access: Access, address: u64) -> Option<Range<usize>> {
    inside(address, access.size(), address::LOCAL, stack.data.len())
        .filter(|_| reaches_stack(access.space))
}
