//! Each thread's stack, and the jumps whose target differs from thread to thread.

use super::access::Chunk;
use super::context::{Context, Step, Stop};
use super::program::{Call, Exit, FRAME, Op, Reg, Slot};
use super::undefined::Undefined;
use super::warp::{Group, Warp};
use crate::lanes;
use crate::memory::{State, address};
use crate::report::FaultKind;

const MAX_CALL_DEPTH: usize = 1024;
/// What a card allows a thread.
pub const MAX_STACK_BYTES: usize = 512 << 10;

/// Of each frame, and of what `alloca` gives.
const ALIGNMENT: usize = 64;

#[derive(Default)]
pub struct Stack {
    pub data: Vec<u8>,
    pub states: Vec<State>,
    frames: Vec<Frame>,
    /// Where the running function's variables end, and what `alloca` gives begins.
    floor: usize,
}

struct Frame {
    function: usize,
    /// The block that ends with the call.
    caller: u32,
    /// The caller's frame, floor and top of the stack.
    outer: [usize; 3],
    /// The registers of an earlier call of the same function.
    saved: Vec<(Reg, u64, Undefined)>,
}

impl Stack {
    pub fn reset(&mut self, bytes: u32) {
        self.frames.clear();
        self.resize(0);
        self.floor = bytes as usize;
        self.resize(self.floor);
    }

    fn resize(&mut self, bytes: usize) {
        self.data.resize(bytes, 0);
        self.states.resize(bytes, State::Unwritten);
    }
}

impl std::hash::Hash for Stack {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.data.hash(hasher);
        for frame in &self.frames {
            frame.caller.hash(hasher);
            frame
                .saved
                .iter()
                .for_each(|(_, value, _)| value.hash(hasher));
        }
    }
}

/// An argument or a result on its way.
type Value = (Vec<u8>, Vec<State>);

impl Warp {
    /// The block and the call depth that `lane` goes to.
    #[inline(never)]
    pub fn destination(
        &mut self,
        context: &Context,
        exit: &Exit,
        op: &Op,
        from: Group,
        lane: usize,
    ) -> Step<(u32, u32)> {
        context.require_defined(self, op, 1 << lane, op.inputs[0], "branches on")?;
        let choice = self.registers.get(op.inputs[0], lane);
        let stray =
            |warp: &Warp, detail| context.fault(warp, op, lane, FaultKind::OutOfBounds, detail);
        match exit {
            Exit::Table(blocks) => match blocks.get(choice as usize) {
                Some(&block) => Ok((block, from.depth)),
                None => Err(stray(
                    self,
                    format!("jumps to entry {choice} of a table of {}", blocks.len()),
                )),
            },
            Exit::Call(call) => match context.program.functions[1..]
                .iter()
                .position(|f| f.address == choice)
            {
                Some(index) => Ok((
                    self.call(context, call, index + 1, from.block, lane)?,
                    from.depth + 1,
                )),
                None => Err(stray(
                    self,
                    format!("calls {choice:#x}, which is not a function"),
                )),
            },
            _ => Ok((self.return_from_call(context, lane), from.depth - 1)),
        }
    }

    fn call(
        &mut self,
        context: &Context,
        call: &Call,
        function: usize,
        caller: u32,
        lane: usize,
    ) -> Step<u32> {
        let callee = &context.program.functions[function];
        let frame = self.frame(lane);
        let outer = [frame, self.stacks[lane].floor, self.stacks[lane].data.len()];
        let inner = outer[2].next_multiple_of(ALIGNMENT);
        let top = inner + callee.frame_bytes as usize;
        let frames = &self.stacks[lane].frames;
        if frames.len() == MAX_CALL_DEPTH || top > MAX_STACK_BYTES {
            return Err(overflow(context));
        }
        let recursive = frames.iter().any(|frame| frame.function == function);
        let save = |&reg| {
            (
                reg,
                self.registers.get(reg, lane),
                self.registers.undefined(reg, lane),
            )
        };
        let saved = callee
            .registers
            .iter()
            .filter(|_| recursive)
            .map(save)
            .collect();
        let arguments = self.read_slots(&call.arguments, frame, lane);
        self.stacks[lane].frames.push(Frame {
            function,
            caller,
            outer,
            saved,
        });
        self.stacks[lane].floor = top;
        self.stacks[lane].resize(top);
        self.enter_frame(&callee.params, arguments, inner, lane);
        Ok(callee.entry)
    }

    fn return_from_call(&mut self, context: &Context, lane: usize) -> u32 {
        let Frame {
            function,
            caller,
            outer: [frame, floor, top],
            saved,
        } = self.stacks[lane].frames.pop().expect("only callees return");
        let Exit::Call(call) = &context.program.blocks[caller as usize].exit else {
            unreachable!("frames are made by calls");
        };
        let inner = self.frame(lane);
        let results = self.read_slots(&context.program.functions[function].results, inner, lane);
        for (reg, value, undefined) in saved {
            self.registers.set(reg, lane, value, undefined);
        }
        self.stacks[lane].floor = floor;
        self.stacks[lane].resize(top);
        self.enter_frame(&call.results, results, frame, lane);
        caller + 1
    }

    fn frame(&self, lane: usize) -> usize {
        (self.registers.get(FRAME, lane) - address::LOCAL) as usize
    }

    fn read_slots(&self, slots: &[Slot], frame: usize, lane: usize) -> Vec<Value> {
        let read = |slot: &Slot| match *slot {
            Slot::Register(reg) => {
                let mut chunk = Chunk::default();
                chunk.set(
                    0,
                    8,
                    self.registers.get(reg, lane),
                    self.registers.undefined(reg, lane),
                );
                (chunk.data.to_vec(), chunk.states.to_vec())
            }
            Slot::Frame { offset, bytes } => {
                let (stack, at) = (&self.stacks[lane], frame + offset as usize);
                (
                    stack.data[at..][..bytes as usize].to_vec(),
                    stack.states[at..][..bytes as usize].to_vec(),
                )
            }
        };
        slots.iter().map(read).collect()
    }

    /// Makes `frame` the running one, and puts `values` in its `slots`.
    fn enter_frame(&mut self, slots: &[Slot], values: Vec<Value>, frame: usize, lane: usize) {
        self.registers
            .set(FRAME, lane, address::LOCAL + frame as u64, Undefined::NONE);
        for (slot, (mut data, mut states)) in slots.iter().zip(values) {
            let bytes = match *slot {
                Slot::Register(_) => 8,
                Slot::Frame { bytes, .. } => bytes as usize,
            };
            data.resize(bytes, 0);
            states.resize(bytes, State::Defined);
            match *slot {
                Slot::Register(reg) => {
                    let (value, undefined) = Chunk::of(&data, &states).get(0, 8, Undefined::NO_OP);
                    self.registers.set(reg, lane, value, undefined);
                }
                Slot::Frame { offset, .. } => {
                    let (stack, at) = (&mut self.stacks[lane], frame + offset as usize);
                    stack.data[at..][..bytes].copy_from_slice(&data);
                    stack.states[at..][..bytes].copy_from_slice(&states);
                }
            }
        }
    }
}

fn overflow(context: &Context) -> Box<Stop> {
    Box::new(Stop::Unsupported(format!(
        "a stack in {} past the limit of {MAX_CALL_DEPTH} calls or {} KiB",
        context.program.name,
        MAX_STACK_BYTES >> 10,
    )))
}

/// Grows the stack by the bytes in the input, and gives their address.
pub fn allocate(warp: &mut Warp, context: &mut Context, op: &Op, lanes: u32) -> Step {
    context.require_defined(warp, op, lanes, op.inputs[0], "takes a size from")?;
    for lane in lanes::each(lanes) {
        let start = warp.stacks[lane].data.len().next_multiple_of(ALIGNMENT);
        let top = start.saturating_add(warp.registers.get(op.inputs[0], lane) as usize);
        if top > MAX_STACK_BYTES {
            return Err(overflow(context));
        }
        warp.stacks[lane].resize(top);
        warp.registers.set(
            op.outputs[0],
            lane,
            address::LOCAL + start as u64,
            Undefined::NONE,
        );
    }
    Ok(())
}

/// Cuts the stack back to the address in the input.
pub fn restore(warp: &mut Warp, context: &mut Context, op: &Op, lanes: u32) -> Step {
    context.require_defined(warp, op, lanes, op.inputs[0], "takes an address from")?;
    for lane in lanes::each(lanes) {
        let top = warp
            .registers
            .get(op.inputs[0], lane)
            .wrapping_sub(address::LOCAL) as usize;
        let stack = &mut warp.stacks[lane];
        stack.resize(top.clamp(stack.floor, stack.data.len()));
    }
    Ok(())
}
