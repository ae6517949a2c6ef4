//! One lane's access to memory, with every check and every message.

use super::context::{Context, Step, Stop, coordinates};
use super::program::{Access, Op};
use super::undefined::Undefined;
use super::warp::Warp;
use crate::lanes::WARP;
use crate::memory::address::{self, Window};
use crate::memory::{self, Allocation, PAGE, Pool, State, amount};
use crate::ptx::Space;
use crate::race::{Conflict, Order, Record, Strength, Visit};
use crate::report::FaultKind;

/// The bytes of one access.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Chunk {
    pub data: [u8; Self::MAX],
    pub states: [State; Self::MAX],
}

impl Chunk {
    pub const MAX: usize = 16;

    pub fn of(data: &[u8], states: &[State]) -> Self {
        let mut chunk = Self::default();
        chunk.data[..data.len()].copy_from_slice(data);
        chunk.states[..states.len()].copy_from_slice(states);
        chunk
    }

    /// The `index`th value of `bytes`, as loaded by `op`.
    #[inline]
    pub fn get(&self, index: usize, bytes: usize, op: u32) -> (u64, Undefined) {
        let value = (u128::from_le_bytes(self.data) >> (8 * index * bytes)) as u64
            & u64::MAX >> (64 - 8 * bytes);
        let mut undefined = Undefined {
            op,
            ..Undefined::NONE
        };
        if self.states != [State::Defined; Self::MAX] {
            for (at, &state) in self.states[index * bytes..][..bytes].iter().enumerate() {
                undefined.bits |= u64::from(state != State::Defined) * (0xff << (8 * at));
                undefined.state = undefined.state.max(state);
            }
        }
        (value, undefined)
    }

    /// Its unknown bytes get the values that they have in `old`.
    #[inline]
    fn over(mut self, old: &Self) -> Self {
        if self.states != [State::Defined; Self::MAX] {
            for at in (0..Self::MAX).filter(|&at| self.states[at] == State::Unknown) {
                self.data[at] = old.data[at];
            }
        }
        self
    }

    /// Undefined bytes are stored as zeros, so that two stores of junk count as the same value.
    ///
    /// A state is a whole byte's. One that is partly written, as by a bit field, counts as defined,
    /// and its other bits get a pattern that shows in a result.
    #[inline]
    pub fn set(&mut self, index: usize, bytes: usize, value: u64, undefined: Undefined) {
        for at in 0..bytes {
            let [byte, bits] = [value, undefined.bits].map(|word| (word >> (8 * at)) as u8);
            let is_defined = bits == 0 || bits != u8::MAX && undefined.state == State::Unwritten;
            (
                self.data[index * bytes + at],
                self.states[index * bytes + at],
            ) = match is_defined {
                true => (byte & !bits | 0xa5 & bits, State::Defined),
                false => (0, undefined.state),
            };
        }
    }
}

/// The generic form of an address in `space`.
#[inline(always)]
pub fn generic(space: Space, address: u64) -> u64 {
    if space == Space::Shared {
        address::SHARED + u64::from(address as u32)
    } else {
        address
    }
}

/// The allocation or shared array that a generic address lies in or strayed from, if an
/// instruction for `space` can reach it.
#[inline(always)]
pub fn region<'a>(
    global: &'a mut memory::Allocations,
    shared: &'a mut [Allocation],
    space: Space,
    address: u64,
) -> Option<&'a mut Allocation> {
    match (Window::of(address), space) {
        (Window::Shared(index), Space::Shared | Space::Generic) => shared.get_mut(index),
        (_, Space::Generic | Space::Global | Space::Const) => global.near(address),
        _ => None,
    }
}

/// A called function's parameters are on the stack too.
#[inline(always)]
pub fn reaches_stack(space: Space) -> bool {
    matches!(space, Space::Local | Space::Generic | Space::Param)
}

/// The range of an aligned access among the `len` bytes from `base`.
#[inline(always)]
pub fn inside(address: u64, size: usize, base: u64, len: usize) -> Option<std::ops::Range<usize>> {
    let at = address.wrapping_sub(base) as usize;
    (at <= len && size <= len - at && at & (size - 1) == 0).then(|| at..at + size)
}

/// One lane's access by one operation.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub op: &'a Op,
    pub lane: usize,
    /// Generic.
    pub address: u64,
    pub access: Access,
}

impl<'a> Request<'a> {
    /// At the address in `op`'s `input`, plus the offset of `access`.
    pub fn new(
        warp: &Warp,
        context: &Context,
        op: &'a Op,
        lane: usize,
        input: usize,
        access: Access,
    ) -> Step<Self> {
        let reg = op.inputs[input];
        context.require_defined(warp, op, 1 << lane, reg, "takes an address from")?;
        let address = generic(
            access.space,
            warp.registers
                .get(reg, lane)
                .wrapping_add_signed(access.offset),
        );
        Ok(Self {
            op,
            lane,
            address,
            access,
        })
    }

    fn record(&self, warp: &Warp, order: &Order) -> Record {
        Record::new(
            order.now,
            self.op.index,
            self.access.strength,
            warp.index * WARP + self.lane,
        )
    }

    fn is_local(&self) -> bool {
        Window::of(self.address) == Window::Local && reaches_stack(self.access.space)
    }

    fn is_param(&self) -> bool {
        Window::of(self.address) == Window::Param
            && matches!(self.access.space, Space::Generic | Space::Param)
    }

    fn is_shared(&self) -> bool {
        matches!(Window::of(self.address), Window::Shared(_))
    }

    /// The range of the access among the `len` bytes from `base`.
    fn inside(&self, base: u64, len: usize) -> Option<std::ops::Range<usize>> {
        inside(self.address, self.access.size(), base, len)
    }
}

impl Context<'_> {
    /// The page and the range in it of a valid access to global or shared memory.
    fn place<'c>(
        (global, pool): (&'c mut memory::Allocations, &mut Pool),
        shared: &'c mut [Allocation],
        request: Request,
        stores: bool,
    ) -> Option<(&'c mut memory::Page, std::ops::Range<usize>)> {
        let allocation = region(global, shared, request.access.space, request.address)?;
        let range = request.inside(allocation.base, allocation.len as usize)?;
        let at = range.start % PAGE;
        (!allocation.freed && allocation.admits(range.start as u64, range.len() as u64, stores))
            .then(|| {
                (
                    allocation.page((range.start / PAGE) as u64, pool),
                    at..at + range.len(),
                )
            })
    }

    pub fn load(&mut self, warp: &mut Warp, request: Request) -> Step<Chunk> {
        let params = self.launch.params;
        if request.is_local() {
            let stack = &warp.stacks[request.lane];
            if let Some(range) = request.inside(address::LOCAL, stack.data.len()) {
                return Ok(Chunk::of(&stack.data[range.clone()], &stack.states[range]));
            }
        } else if request.is_param()
            && let Some(range) = request.inside(address::PARAM, params.len())
        {
            return Ok(Chunk::of(&params[range], &[]));
        }
        let memory = (&mut self.memory.allocations, &mut self.memory.pool);
        let Some((page, range)) = Self::place(memory, &mut self.shared, request, false) else {
            return Err(self.invalid(warp, request, "reads"));
        };
        let mut chunk = Chunk::of(&page.data[range.clone()], &page.states[range.clone()]);
        let visit = Visit {
            record: request.record(warp, self.order),
            lanes: 1,
            size: range.len() as u8,
            is_run: true,
            offsets: [range.start as u16; WARP],
        };
        if let Err((_, conflict)) = page.history.read(self.order, request.is_shared(), || visit) {
            if !self.order.is_same_program(conflict.earlier) {
                return Err(self.race(warp, request, "reads", conflict));
            }
            // It does no harm unless this thread uses it.
            chunk.states[..range.len()].fill(State::Unwritten);
        }
        if request.access.strength != Strength::Plain {
            warp.polled = true;
            self.order.acquire(visit.record.thread());
        }
        Ok(chunk)
    }

    pub fn store(&mut self, warp: &mut Warp, request: Request, chunk: &Chunk) -> Step {
        self.update(warp, request, |_| *chunk).map(drop)
    }

    /// Replaces what is in memory in one step, and returns what was there.
    pub fn update(
        &mut self,
        warp: &mut Warp,
        request: Request,
        change: impl FnOnce(&Chunk) -> Chunk,
    ) -> Step<Chunk> {
        let size = request.access.size();
        if request.is_local() {
            let stack = &mut warp.stacks[request.lane];
            if let Some(range) = request.inside(address::LOCAL, stack.data.len()) {
                let old = Chunk::of(&stack.data[range.clone()], &stack.states[range.clone()]);
                let new = change(&old);
                stack.data[range.clone()].copy_from_slice(&new.data[..size]);
                stack.states[range].copy_from_slice(&new.states[..size]);
                self.changes += u64::from(new != old);
                return Ok(old);
            }
        }
        let memory = (&mut self.memory.allocations, &mut self.memory.pool);
        let Some((page, range)) = Self::place(memory, &mut self.shared, request, true) else {
            return Err(self.invalid(warp, request, "writes"));
        };
        let old = Chunk::of(&page.data[range.clone()], &page.states[range.clone()]);
        let new = change(&old).over(&old);
        let record = request.record(warp, self.order);
        page.history
            .expect_stores(self.order, request.is_shared(), size);
        let unchanged = |cell: std::ops::Range<usize>| {
            let part = cell.start - range.start..cell.end - range.start;
            // Two threads may copy the same bytes, and one copy may land before the other.
            let byte =
                |chunk: &Chunk, at: usize| (chunk.data[at], chunk.states[at] > State::InFlight);
            let unknown = |at: usize| old.states[at].max(new.states[at]) == State::Unknown;
            part.into_iter()
                .all(|at| byte(&old, at) == byte(&new, at) || unknown(at))
        };
        if let Err(conflict) = page
            .history
            .store(self.order, record, range.start, size, unchanged)
            // Shared memory is Triton's own. All lanes store their copy of a sum there, and the
            // copies can differ in a rounding.
            && !(request.is_shared() && self.order.is_same_program(conflict.earlier))
        {
            return Err(self.race(warp, request, "writes", conflict));
        }
        page.data[range.clone()].copy_from_slice(&new.data[..size]);
        page.set_states(range.start, &new.states[..size]);
        self.changes += u64::from(new != old);
        if request.access.strength != Strength::Plain {
            self.order.release(record.thread());
        }
        Ok(old)
    }

    /// The first parameter, counted from 1, that points into the same allocation as `address`.
    fn argument(&self, address: u64) -> Option<usize> {
        let points_there =
            |word: &[u8; 8]| Window::of(u64::from_le_bytes(*word)) == Window::of(address);
        let mut params = self
            .program
            .params
            .iter()
            .map(|range| &self.launch.params[range.clone()]);
        let index = params.position(|bytes| bytes.as_chunks().0.iter().any(points_there))?;
        matches!(Window::of(address), Window::Global(_)).then_some(index + 1)
    }

    #[cold]
    fn invalid(&mut self, warp: &Warp, request: Request, verb: &str) -> Box<Stop> {
        let (address, size) = (request.address, request.access.size() as u64);
        let argument = self.argument(address);
        let private = |base, len: usize, label: &str| {
            let mut allocation = Allocation::new(base, len as u64);
            (allocation.label, allocation.writable) = (Some(label.into()), base == address::LOCAL);
            allocation
        };
        let private = if request.is_local() {
            Some(private(
                address::LOCAL,
                warp.stacks[request.lane].data.len(),
                "its local memory",
            ))
        } else {
            request
                .is_param()
                .then(|| private(address::PARAM, self.launch.params.len(), "its parameters"))
        };
        let near = region(
            &mut self.memory.allocations,
            &mut self.shared,
            request.access.space,
            address,
        );
        let near = private.or(near.map(|near| near.trimmed()));
        let near = near.as_ref();
        let (kind, place) = match near.and_then(|near| Some((near, near.offset_of(address, size)?)))
        {
            None if near.is_none() && request.is_shared() => (
                FaultKind::OutOfBounds,
                ", outside every shared array".into(),
            ),
            None => memory::stray(near, address, size, argument),
            Some((near, offset)) => memory::refusal(near, offset, size, argument),
        };
        self.fault(
            warp,
            request.op,
            request.lane,
            kind,
            format!("{verb} {}{place}", amount(size)),
        )
    }

    #[cold]
    pub fn race(
        &mut self,
        warp: &Warp,
        request: Request,
        verb: &str,
        conflict: Conflict,
    ) -> Box<Stop> {
        let argument = self.argument(request.address);
        let near = region(
            &mut self.memory.allocations,
            &mut self.shared,
            request.access.space,
            request.address,
        );
        let near = &near.expect("only valid accesses race").trimmed();
        let (offset, name) = (
            request.address - near.base,
            memory::describe(near, argument),
        );
        let mut other = self.thread_name(conflict.earlier.thread());
        let block @ [x, y, z] =
            coordinates(self.order.block_of(conflict.earlier), self.launch.grid);
        if block != self.block {
            other += &format!(" of block ({x},{y},{z})");
        }
        let detail = format!(
            "{verb} {} at offset {offset} of {name}, unordered with a {} by {other} at {}",
            amount(request.access.size() as u64),
            if conflict.wrote { "write" } else { "read" },
            self.program.place(conflict.earlier.op()),
        );
        self.fault(warp, request.op, request.lane, FaultKind::Race, detail)
    }
}
