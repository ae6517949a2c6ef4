//! The plain data that passes from the virtual GPU to the harness.

/// Everything that happened since the last report was taken.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// What the checks found, in order.
    pub faults: Vec<Fault>,
    /// The first instruction or driver call that is not modelled, by name.
    pub unsupported: Option<String>,
    /// Why a launch was stopped without a verdict.
    pub inconclusive: Option<String>,
    /// How many kernels were launched.
    pub launches: u64,
    /// Whether undefined bytes were copied to the host.
    pub downloaded_undefined: bool,
    /// Whether some of those came from a division by zero.
    pub downloaded_quotient_by_zero: bool,
    /// Whether unknown bytes were copied to the host. They read as the last value they had.
    pub downloaded_unknown: bool,
    /// How many blocks were launched.
    pub blocks: u64,
    /// How many of them sampling did not leave out.
    pub blocks_run: u64,
    /// Whether sampling skipped iterations of a loop.
    pub skipped_loops: bool,
}

/// What a program that nobody supervises writes in the [`Journal`](crate::Journal).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// A kernel was launched.
    Launch,
    /// A check failed.
    Fault(Fault),
    /// An instruction or a driver call is not modelled.
    Unsupported(String),
    /// A launch was stopped without a verdict.
    Inconclusive(String),
}

/// The environment variable that names the journal's file.
pub const JOURNAL_VARIABLE: &str = "STRIDEFUZZ_JOURNAL";

/// One failed check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// Which check failed.
    pub kind: FaultKind,
    /// The kernel's mangled name; `None` for a copy or a free made by the host.
    pub kernel: Option<String>,
    /// The line of the faulting instruction in its module, which identifies the cause.
    pub ptx_line: Option<u32>,
    /// Where that instruction came from, if the module has line information.
    pub source: Option<SourceLine>,
    /// The faulting thread's `blockIdx`.
    pub block: Option<[u32; 3]>,
    /// The faulting thread's `threadIdx`.
    pub thread: Option<[u32; 3]>,
    /// What happened, worded to follow the kernel's name: "reads 4 bytes, 0 bytes past the end
    /// of argument 2 (an allocation of 400 bytes)".
    pub detail: String,
    /// In the slow mode: the wrap that reached its address or its branch.
    pub overflow: Option<Overflow>,
}

/// An integer that wrapped, was truncated or was wrongly extended, and then did harm.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overflow {
    /// Where, if the module has line information.
    pub source: Option<SourceLine>,
    /// The next line to compute with its result. A compiler that moves an operation out of a loop
    /// may leave it under the line before.
    pub used_at: Option<SourceLine>,
    /// The line of the instruction in its module.
    pub ptx_line: u32,
    /// As in "2 * 1073741824 wraps in 32 bits".
    pub detail: String,
}

/// What is known of a byte of device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ByteState {
    /// It has the value that it would have on a card.
    Defined,
    /// It was never written, or came from such a byte or from a division by zero.
    Undefined,
    /// It depends on something that sampling left out.
    Unknown,
}

impl Fault {
    /// A fault that no instruction caused.
    pub fn new(kind: FaultKind, detail: String) -> Self {
        Self {
            kind,
            kernel: None,
            ptx_line: None,
            source: None,
            block: None,
            thread: None,
            detail,
            overflow: None,
        }
    }
}

/// A line of the user's own source, not of a CUDA header inlined into it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    /// The path as the compiler recorded it.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
}

/// The checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    /// An access outside its allocation or array.
    OutOfBounds,
    /// An address that is not a multiple of the access's size.
    Misaligned,
    /// An undefined value reached an address or a branch.
    Uninitialized,
    /// An access to freed memory, or a second free.
    UseAfterFree,
    /// Two unordered accesses to one byte, at least one of them a store.
    Race,
    /// Live threads wait at different barriers.
    BarrierDivergence,
    /// A quotient by zero reached an address, a branch or the host.
    DivideByZero,
    /// A launch that cannot end.
    Hang,
    /// A grid, a block or shared memory larger than a card allows.
    LaunchLimit,
    /// A `trap` instruction or a failed device assertion.
    Trap,
}

impl FaultKind {
    /// The name used in findings.
    pub fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::Misaligned => "misaligned",
            Self::Uninitialized => "uninitialized",
            Self::UseAfterFree => "use-after-free",
            Self::Race => "race",
            Self::BarrierDivergence => "barrier-divergence",
            Self::DivideByZero => "divide-by-zero",
            Self::Hang => "hang",
            Self::LaunchLimit => "launch-limit",
            Self::Trap => "trap",
        }
    }
}

/// How kernels guide a fuzzer.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FeedbackHooks {
    /// Receives a kernel's edge counters, once, at its first launch after the hooks are set.
    /// The counters live for ever.
    pub register_counters: extern "C" fn(start: *mut u8, len: usize),
    /// Receives one lane's operands of an integer comparison, at most a few times for each site
    /// and launch. `site` is stable across runs.
    pub compare: extern "C" fn(site: u32, bytes: u8, a: u64, b: u64),
}

/// How the detail of a `Trap` starts when it is an `assert` that failed.
pub const FAILED_ASSERTION: &str = "fails the assertion";

/// What `cuDeviceGetName` answers.
pub const DEVICE_NAME: &str = "stridefuzz virtual GPU";

/// A kernel of a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelInfo {
    /// Mangled.
    pub name: String,
    /// In order.
    pub params: Vec<Parameter>,
    /// The size of its static shared arrays.
    pub shared_bytes: u64,
    /// What it, or a function that it calls, uses and is not modelled: the PTX line and the name.
    pub unsupported: Vec<(u32, String)>,
}

/// The edges of one kernel, and of the functions that it calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelEdges {
    /// Mangled.
    pub name: String,
    /// In the order of the code.
    pub edges: Vec<Edge>,
}

/// A way out of a basic block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// Within its kernel, as in a [`ModuleReach`].
    pub number: u32,
    /// The source lines of the block.
    pub lines: Vec<SourceLine>,
    /// Of the instruction that ends the block.
    pub ptx_line: u32,
    /// Likewise, if the module has line information.
    pub source: Option<SourceLine>,
    /// Whether it takes that instruction, or passes it by because its guard is false.
    pub taken: bool,
    /// Whether any thread has gone this way.
    pub reached: bool,
}

/// What the kernels of one module have done since this was last asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModuleReach {
    /// Tells it from the process's other modules.
    pub handle: u64,
    /// Its text, the first time.
    pub ptx: Option<String>,
    /// Each launched kernel's mangled name, with the numbers of the edges that it took.
    pub launched: Vec<(String, Vec<u32>)>,
}

/// A parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// As in the PTX.
    pub name: String,
    /// Its PTX type, such as `u64`; `b8` for a struct.
    pub ty: String,
    /// Where it starts among the parameter bytes.
    pub offset: u32,
    /// Its size.
    pub bytes: u32,
}

/// What an allocation is to a kernel. Sizes are in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Buffer<'a> {
    /// How reports name it, as in "argument x".
    pub label: &'a str,
    /// Whether kernels may store to its elements. They never may to its other bytes.
    pub writable: bool,
    /// Where it starts. The bytes before are out of bounds.
    pub start: u64,
    /// The size of each stretch of elements without gaps.
    pub run: u64,
    /// How the runs repeat: a count and a stride, the shortest stride first.
    pub steps: &'a [[u64; 2]],
}
