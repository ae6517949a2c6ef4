//! The side that the harness links: it loads the driver library and talks to it.

mod huge;
mod install;
mod journal;
mod library;

use std::ffi::c_void;
use std::sync::OnceLock;

pub use install::install;
pub use journal::Journal;
use library::Library;

use crate::report::{Edge, FeedbackHooks, KernelEdges, KernelInfo, ModuleReach, Report};
use crate::wire::{self, Sink, Wire};

/// Why the virtual GPU is not this process's driver.
#[derive(Clone, Debug)]
pub struct LoadError(String);

impl std::fmt::Display for LoadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "cannot load the virtual GPU: {}", self.0)
    }
}

impl std::error::Error for LoadError {}

/// All that passes between the harness and the virtual GPU besides the driver API.
#[derive(Debug)]
pub struct VirtualGpu {
    huge: huge::Functions,
    supervise: extern "C" fn(),
    set_poison: extern "C" fn(u8),
    set_step_budget: extern "C" fn(u64),
    set_feedback: extern "C" fn(FeedbackHooks),
    take_report: unsafe extern "C" fn(Sink, *mut c_void),
    take_reach: unsafe extern "C" fn(Sink, *mut c_void),
    last_kernel: unsafe extern "C" fn(Sink, *mut c_void),
    describe_buffer:
        unsafe extern "C" fn(u64, *const u8, usize, bool, u64, u64, *const [u64; 2], usize),
    inspect: unsafe extern "C" fn(*const u8, usize, *const u8, usize, Sink, *mut c_void),
    swap: unsafe extern "C" fn(u64, *const u8, usize, *const u8, usize, Sink, *mut c_void),
    edges: unsafe extern "C" fn(*const u8, usize, Sink, *mut c_void),
}

impl VirtualGpu {
    /// Makes the virtual GPU this process's CUDA driver, or attaches to the copy that already is.
    /// Call it before anything else looks for a driver.
    pub fn load() -> Result<&'static Self, LoadError> {
        static GPU: OnceLock<Result<VirtualGpu, LoadError>> = OnceLock::new();
        GPU.get_or_init(|| Self::attach(&Library::driver()?))
            .as_ref()
            .map_err(LoadError::clone)
    }

    fn attach(library: &Library) -> Result<Self, LoadError> {
        // SAFETY: the types are those in `driver::control`, at the version that is checked first.
        unsafe {
            if library.function::<extern "C" fn() -> u32>(c"stridefuzz_version")?() != wire::VERSION
            {
                return Err(LoadError("another version of it is loaded already".into()));
            }
            Ok(Self {
                huge: huge::Functions::find(library)?,
                supervise: library.function(c"stridefuzz_supervise")?,
                set_poison: library.function(c"stridefuzz_set_poison")?,
                set_step_budget: library.function(c"stridefuzz_set_step_budget")?,
                set_feedback: library.function(c"stridefuzz_set_feedback")?,
                take_report: library.function(c"stridefuzz_take_report")?,
                take_reach: library.function(c"stridefuzz_take_reach")?,
                last_kernel: library.function(c"stridefuzz_last_kernel")?,
                describe_buffer: library.function(c"stridefuzz_describe_buffer")?,
                inspect: library.function(c"stridefuzz_inspect")?,
                swap: library.function(c"stridefuzz_swap")?,
                edges: library.function(c"stridefuzz_edges")?,
            })
        }
    }

    /// Takes over the faults. From now on nothing is printed, and a fault or an unsupported
    /// instruction stops its launch without a driver error; later launches are skipped until the
    /// report is taken. Only a launch past a limit returns its error, and skips nothing.
    pub fn supervise(&self) {
        (self.supervise)();
    }

    /// Everything since the last call.
    pub fn take_report(&self) -> Report {
        // SAFETY: `receive` gives a sink with its own receiver.
        receive_any(|sink, receiver| unsafe { (self.take_report)(sink, receiver) })
            .unwrap_or_default()
    }

    /// The modules loaded and the edges taken since the last call. A module that was unloaded
    /// before the first call is left out.
    pub fn take_reach(&self) -> Vec<ModuleReach> {
        // SAFETY: `receive` gives a sink with its own receiver.
        receive(|sink, receiver| unsafe { (self.take_reach)(sink, receiver) })
    }

    /// Sets the byte that undefined bytes are copied to the host as.
    pub fn set_poison(&self, byte: u8) {
        (self.set_poison)(byte);
    }

    /// Limits each launch to this many warp-instructions. One that needs more is inconclusive,
    /// unless there is evidence of a hang.
    pub fn set_step_budget(&self, steps: u64) {
        (self.set_step_budget)(steps);
    }

    /// Lets kernels guide a fuzzer.
    pub fn set_feedback(&self, hooks: FeedbackHooks) {
        (self.set_feedback)(hooks);
    }

    /// The mangled name of the last kernel launched.
    pub fn last_kernel(&self) -> Option<String> {
        // SAFETY: `receive` gives a sink with its own receiver.
        receive(|sink, receiver| unsafe { (self.last_kernel)(sink, receiver) })
    }

    /// Names the allocation at `address` in reports, and holds kernels to its buffer's elements.
    pub fn describe_buffer(&self, address: u64, buffer: &crate::Buffer<'_>) {
        let crate::Buffer {
            label,
            writable,
            start,
            run,
            steps,
        } = *buffer;
        // SAFETY: the label and the steps outlast the call.
        unsafe {
            (self.describe_buffer)(
                address,
                label.as_ptr(),
                label.len(),
                writable,
                start,
                run,
                steps.as_ptr(),
                steps.len(),
            )
        }
    }

    /// Lists the kernels in `ptx`. An error is the line of malformed PTX and what is wrong there.
    pub fn inspect(&self, ptx: &str) -> Result<Vec<KernelInfo>, (u32, String)> {
        self.inspect_named(ptx, "")
    }

    /// The same for the kernel with this mangled name alone, which is much faster in a large module.
    pub fn inspect_named(&self, ptx: &str, name: &str) -> Result<Vec<KernelInfo>, (u32, String)> {
        // SAFETY: the texts outlast the call, and `receive` gives a sink with its own receiver.
        receive(|sink, receiver| unsafe {
            (self.inspect)(
                ptx.as_ptr(),
                ptx.len(),
                name.as_ptr(),
                name.len(),
                sink,
                receiver,
            )
        })
    }

    /// Makes a kernel of a loaded module run as `ptx` defines it, and gives its new edges. The
    /// module is a [`ModuleReach::handle`], and `ptx` is its text with a change to some function.
    pub fn swap(&self, module: u64, kernel: &str, ptx: &str) -> Result<Vec<Edge>, String> {
        let (name, text) = (kernel.as_ptr(), ptx.as_ptr());
        // SAFETY: the texts outlast the call, and `receive` gives a sink with its own receiver.
        receive(|sink, receiver| unsafe {
            (self.swap)(module, name, kernel.len(), text, ptx.len(), sink, receiver)
        })
    }

    /// Lists the edges of every kernel in `ptx`, launched or not. An edge is reached if its counter
    /// is not zero, so this needs [`Self::set_feedback`] with hooks that never clear one.
    pub fn edges(&self, ptx: &str) -> Result<Vec<KernelEdges>, (u32, String)> {
        // SAFETY: the text outlasts the call, and `receive` gives a sink with its own receiver.
        receive(|sink, receiver| unsafe { (self.edges)(ptx.as_ptr(), ptx.len(), sink, receiver) })
    }
}

/// Decodes the answer that `ask` gives to a sink.
fn receive<T: Wire>(ask: impl FnOnce(Sink, *mut c_void)) -> T {
    receive_any(ask).expect("both sides have the same version")
}

fn receive_any<T: Wire>(ask: impl FnOnce(Sink, *mut c_void)) -> Option<T> {
    unsafe extern "C" fn sink<T: Wire>(receiver: *mut c_void, bytes: *const u8, len: usize) {
        // SAFETY: the receiver is `answer` below, and the driver lends the bytes for this call.
        unsafe { *receiver.cast() = T::decode(&mut std::slice::from_raw_parts(bytes, len)) };
    }
    let mut answer: Option<T> = None;
    ask(sink::<T>, (&raw mut answer).cast());
    answer
}
