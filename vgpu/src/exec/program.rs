//! A kernel in the form that runs: blocks of operations on numbered registers.

use std::ops::Range;
use std::sync::Arc;

use super::context::{Context, Step};
use super::handler::Handler;
use super::warp::Warp;
use crate::ptx::Space;
use crate::race::Strength;
use crate::report::SourceLine;

pub type Reg = u32;
/// Holds zero, and stands for an absent operand.
pub const ZERO: Reg = 0;
/// The address of the running function's frame.
pub const FRAME: Reg = 1;
/// Holds what a lane offers to its warp while it waits for the others.
pub const EXCHANGE: Reg = 2;

/// How a register is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Predicate,
    /// Up to 32 bits. Bits above the declared width mean nothing.
    Narrow,
    Wide,
}

impl Class {
    pub fn of(bits: u32) -> Self {
        match bits {
            1 => Self::Predicate,
            ..=32 => Self::Narrow,
            _ => Self::Wide,
        }
    }
}

/// A value that a register has before the first instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Seed {
    Constant(u64),
    Param {
        offset: u32,
        bytes: u32,
    },
    GridSize(usize),
    BlockSize(usize),
    DynamicSharedBytes,
    /// The address of the zeroed bytes through which a whole grid synchronises.
    GridWorkspace,
    BlockIndex(usize),
    ThreadIndex(usize),
    Lane,
    Warp,
    Frame,
    /// It may be read before it is written.
    Unwritten,
}

/// Carries out an operation for the given lanes.
pub type Action = Box<dyn Fn(&mut Warp, &mut Context, &Op, u32) -> Step + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Guard {
    pub predicate: Reg,
    pub negated: bool,
}

#[repr(C)]
pub struct Op {
    /// A fast way for common cases, which leaves the others to `action`.
    pub handler: Handler,
    pub guard: Option<Guard>,
    /// Whether its result is the same throughout a launch, and nothing else overwrites it.
    pub invariant: bool,
    /// The lanes whose old outputs matter when they sit this operation out: all or none.
    pub preserve: u32,
    /// Its place in the program.
    pub index: u32,
    pub outputs: [Reg; Self::MAX_OUTPUTS],
    pub inputs: [Reg; Self::MAX_INPUTS],
    pub access: Access,
    /// The whole meaning of the operation.
    pub action: Action,
    /// Whether it does nothing but set its outputs from its own lane's inputs.
    pub pure: bool,
    pub origin: Origin,
    pub meaning: super::meaning::Meaning,
}

impl Op {
    pub const MAX_INPUTS: usize = 15;
    pub const MAX_OUTPUTS: usize = 4;
}

/// What a load or a store moves. The address is its first input plus `offset`.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub offset: i64,
    pub space: Space,
    pub strength: Strength,
    /// Bytes in each element.
    pub element: u8,
    pub count: u8,
}

impl Access {
    pub fn plain(space: Space, bytes: u8) -> Self {
        Self {
            offset: 0,
            space,
            strength: Strength::Plain,
            element: bytes,
            count: 1,
        }
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        usize::from(self.element) * usize::from(self.count)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    pub ptx_line: u32,
    /// The number of a source file, and a line in it; line 0 is none.
    pub source: (u32, u32),
    /// Whether the compiler moved it, as out of a loop, and dropped its line.
    pub is_moved: bool,
}

/// Operations that run one after another.
pub struct Block {
    pub ops: Range<usize>,
    /// The operation that ends the block, whose guard picks the lanes that take `exit`. The
    /// other lanes go on to the next block.
    pub last: usize,
    pub exit: Exit,
    /// Whether it is the same for every warp that has run only such blocks.
    pub in_prologue: bool,
}

pub enum Exit {
    Jump(u32),
    /// Jumps to the entry that the first input picks.
    Table(Vec<u32>),
    /// The threads end.
    End,
    /// Calls the function whose address is the first input.
    Call(Box<Call>),
    Return,
    /// Waits for the lanes in the first input, then runs the action, which finds what they offer
    /// in the second. Only exits with the same tag meet.
    Meet(&'static str),
    /// The inputs are the barrier's number, its thread count or zero, and a predicate to reduce.
    Barrier(Barrier),
}

#[derive(Clone, Copy, Debug)]
pub struct Barrier {
    pub waits: bool,
    /// Whether all threads must arrive by the same instruction.
    pub aligned: bool,
    /// Makes the output from how many threads gave a true predicate, and how many arrived.
    pub reduce: Option<fn(u32, u32) -> u64>,
}

/// Where an argument or a result is kept.
#[derive(Clone, Copy, Debug)]
pub enum Slot {
    Register(Reg),
    Frame { offset: u32, bytes: u32 },
}

pub struct Call {
    pub arguments: Vec<Slot>,
    pub results: Vec<Slot>,
}

pub struct Function {
    pub address: u64,
    pub entry: u32,
    pub params: Vec<Slot>,
    pub results: Vec<Slot>,
    pub frame_bytes: u32,
    /// The registers that a recursive call must save.
    pub registers: Vec<Reg>,
}

pub struct SharedArray {
    pub label: Arc<str>,
    /// `None` for the dynamic one.
    pub bytes: Option<u64>,
    /// Whether it is the driver's own, which starts as zeros and counts toward no limit.
    pub reserved: bool,
}

pub struct Program {
    pub name: Arc<str>,
    pub ops: Vec<Op>,
    pub blocks: Vec<Block>,
    /// The kernel first.
    pub functions: Vec<Function>,
    pub classes: Vec<Class>,
    /// Those that are the same throughout a launch.
    pub launch_seeds: Vec<(Reg, Seed)>,
    pub warp_seeds: Vec<(Reg, Seed)>,
    pub shared: Vec<SharedArray>,
    pub uses_stack: bool,
    pub uses_grid_workspace: bool,
    /// Where each parameter lies among the parameter bytes.
    pub params: Vec<Range<usize>>,
    /// Where the parameters start that are each one 64-bit integer.
    pub wide_params: Vec<usize>,
    pub files: std::collections::HashMap<u64, String>,
    /// What the kernel or its callees use that is not modelled, and on which line.
    pub unsupported: Vec<(u32, String)>,
}

impl Program {
    /// The blocks that each block can follow.
    pub fn predecessors(&self) -> Vec<Vec<u32>> {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for (from, block) in (0..).zip(&self.blocks) {
            let (targets, goes_on) = match &block.exit {
                Exit::Jump(to) => (std::slice::from_ref(to), false),
                Exit::Table(table) => (&table[..], false),
                Exit::End | Exit::Return => (&[][..], false),
                Exit::Call(_) | Exit::Meet(_) | Exit::Barrier(_) => (&[][..], true),
            };
            let next = (goes_on || self.ops[block.last].guard.is_some()).then_some(from + 1);
            targets
                .iter()
                .copied()
                .chain(next)
                .for_each(|to| predecessors[to as usize].push(from));
        }
        predecessors
    }

    pub fn static_shared_bytes(&self) -> u64 {
        self.shared
            .iter()
            .filter(|array| !array.reserved)
            .filter_map(|array| array.bytes)
            .sum()
    }

    pub fn source(&self, origin: Origin) -> Option<SourceLine> {
        let (file, line) = origin.source;
        let file = self.files.get(&file.into()).filter(|_| line != 0)?;
        Some(SourceLine {
            file: file.clone(),
            line,
        })
    }

    /// Names an operation inside a sentence, as in "scan.cu:12".
    pub fn place(&self, op: u32) -> String {
        let origin = self.ops[op as usize].origin;
        match self.source(origin) {
            Some(SourceLine { file, line }) => {
                format!(
                    "{}:{line}",
                    file.rsplit(['/', '\\']).next().unwrap_or_default()
                )
            }
            None => format!("PTX line {}", origin.ptx_line),
        }
    }
}
