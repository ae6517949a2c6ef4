//! What an operation can reach besides its warp, and how it stops a launch.

use super::feedback::Probe;
use super::launch::Launch;
use super::program::{Op, Program, Reg};
use super::progress::Watch;
use super::undefined::Undefined;
use super::warp::Warp;
use crate::lanes::{self, WARP};
use crate::memory::{Allocation, Memory, State};
use crate::race::Order;
use crate::report::{Fault, FaultKind};

/// Why a launch ended early.
#[derive(Debug)]
pub enum Stop {
    Fault(Fault),
    Unsupported(String),
    Inconclusive(String),
}

pub type Step<T = ()> = Result<T, Box<Stop>>;

pub struct Context<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch<'a>,
    pub memory: &'a mut Memory,
    pub order: &'a mut Order,
    pub probe: &'a mut Probe,
    pub prologue: &'a mut super::prologue::Prologue,

    /// What the kernel has printed.
    pub output: &'a mut Vec<u8>,
    pub grid_workspace: u64,
    /// The running block's `blockIdx` and shared arrays.
    pub block: [u32; 3],
    pub shared: Vec<Allocation>,
    /// Warp-instructions so far.
    pub steps: u64,
    /// Counts events after which an unchanged warp may behave differently, such as stores.
    pub changes: u64,
    pub watch: Option<Watch>,
    pub observer: Option<Box<crate::huge::Observer>>,
    /// The operands of the matrix product that is under way.
    pub matrices: [super::matrix::Matrix; 3],
}

/// The coordinates of the `index`th of `size`, x fastest.
pub fn coordinates(index: u64, size: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = size.map(u64::from);
    if index < x {
        return [index as u32, 0, 0];
    }
    [index % x, index / x % y, index / x / y].map(|c| c as u32)
}

impl Context<'_> {
    #[cold]
    pub fn fault(
        &self,
        warp: &Warp,
        op: &Op,
        lane: usize,
        kind: FaultKind,
        detail: String,
    ) -> Box<Stop> {
        self.fault_in_thread(warp.index * WARP + lane, op, kind, detail)
    }

    pub fn fault_in_thread(
        &self,
        thread: usize,
        op: &Op,
        kind: FaultKind,
        detail: String,
    ) -> Box<Stop> {
        Box::new(Stop::Fault(Fault {
            kind,
            kernel: Some(self.program.name.to_string()),
            ptx_line: Some(op.origin.ptx_line),
            source: self.program.source(op.origin),
            block: Some(self.block),
            thread: Some(coordinates(thread as u64, self.launch.block)),
            detail,
            overflow: None,
        }))
    }

    /// Names a thread of the running block inside a sentence.
    pub fn thread_name(&self, thread: usize) -> String {
        let [x, y, z] = coordinates(thread as u64, self.launch.block);
        format!("thread ({x},{y},{z})")
    }

    /// Faults if `reg` is undefined in any of `lanes`. `usage` is as in "branches on".
    #[inline(always)]
    pub fn require_defined(&self, warp: &Warp, op: &Op, lanes: u32, reg: Reg, usage: &str) -> Step {
        match warp.registers.tag(reg).undefined & lanes {
            0 => Ok(()),
            undefined => Err(self.undefined_use(warp, op, lanes::first(undefined), reg, usage)),
        }
    }

    pub fn depends_on_unknown(&self, op: &Op) -> String {
        let (name, place) = (&self.program.name, self.program.place(op.index));
        format!("what {name} does at {place} depends on threads or iterations that were left out")
    }

    #[cold]
    fn undefined_use(&self, warp: &Warp, op: &Op, lane: usize, reg: Reg, usage: &str) -> Box<Stop> {
        let undefined = warp.registers.undefined(reg, lane);
        let (kind, what) = match undefined.state {
            State::Unknown => return Box::new(Stop::Inconclusive(self.depends_on_unknown(op))),
            State::Quotient => (FaultKind::DivideByZero, "the result of a division by zero"),
            State::InFlight => (
                FaultKind::Uninitialized,
                "a copy that has not been waited for",
            ),
            State::Unwritten | State::Defined => (FaultKind::Uninitialized, "an undefined value"),
        };
        let from = match undefined.op {
            Undefined::NO_OP => "a variable that was never set".into(),
            op => self.program.place(op),
        };
        self.fault(warp, op, lane, kind, format!("{usage} {what}, from {from}"))
    }

    /// Those of `lanes` that an operation's guard lets through.
    #[inline(always)]
    pub fn guarded(&self, warp: &Warp, op: &Op, lanes: u32) -> Step<u32> {
        let Some(guard) = op.guard else {
            return Ok(lanes);
        };
        self.require_defined(warp, op, lanes, guard.predicate, "branches on")?;
        let set = warp.registers.tag(guard.predicate).value as u32;
        Ok(lanes & (set ^ u32::from(guard.negated).wrapping_neg()))
    }

    /// Shows a comparison of two integers of `bytes` to whoever is looking.
    #[inline(always)]
    pub fn observe(&mut self, warp: &Warp, op: &Op, lanes: u32, bytes: u8) {
        if self.probe.wants(op) {
            self.probe.compare(warp, op, lanes, bytes);
        }
        if let Some(watch) = &mut self.watch {
            watch.compare(warp, op, lanes, bytes);
        }
    }
}
