//! The driver's side of `VirtualGpu`.

use std::ffi::c_void;

use super::pointers::Host;
use super::state::lock;
use crate::exec::feedback::Feedback;
use crate::report::{FeedbackHooks, Report};
use crate::wire::{self, Sink, Wire};

/// Enough for any small case, and about a second of work.
const SUPERVISED_STEP_BUDGET: u64 = 1 << 26;

pub(super) unsafe fn answer(value: impl Wire, sink: Sink, receiver: *mut c_void) {
    let bytes = &mut lock().scratch;
    bytes.clear();
    value.encode(bytes);
    // SAFETY: the caller vouches for the sink and its receiver.
    unsafe { sink(receiver, bytes.as_ptr(), bytes.len()) };
}

#[unsafe(no_mangle)]
pub extern "C" fn stridefuzz_version() -> u32 {
    wire::VERSION
}

#[unsafe(no_mangle)]
pub extern "C" fn stridefuzz_supervise() {
    let mut driver = lock();
    (driver.supervised, driver.sticky) = (true, None);
    if driver.device.step_budget == u64::MAX {
        driver.device.step_budget = SUPERVISED_STEP_BUDGET;
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn stridefuzz_set_poison(byte: u8) {
    lock().poison = byte;
}

#[unsafe(no_mangle)]
pub extern "C" fn stridefuzz_set_step_budget(steps: u64) {
    lock().device.step_budget = steps;
}

#[unsafe(no_mangle)]
pub extern "C" fn stridefuzz_set_feedback(hooks: FeedbackHooks) {
    lock()
        .device
        .executor
        .feedback
        .get_or_insert_with(|| Feedback::new(hooks));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn stridefuzz_take_report(sink: Sink, receiver: *mut c_void) {
    let report = {
        let mut driver = lock();
        driver.halted = false;
        driver.gather_tally();
        std::mem::take(&mut driver.report)
    };
    // The harness asks after every call into a subject, and most calls leave nothing to say.
    if report != Report::default() {
        // SAFETY: the caller vouches for the sink and its receiver.
        unsafe { answer(report, sink, receiver) };
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn stridefuzz_last_kernel(sink: Sink, receiver: *mut c_void) {
    let name = lock().last_kernel.as_deref().map(String::from);
    // SAFETY: the caller vouches for the sink and its receiver.
    unsafe { answer(name, sink, receiver) };
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn stridefuzz_inspect(
    text: Host<u8>,
    len: usize,
    name: Host<u8>,
    name_len: usize,
    sink: Sink,
    receiver: *mut c_void,
) {
    let name = String::from_utf8_lossy(name.slice(name_len).unwrap_or_default());
    let text = String::from_utf8_lossy(text.slice(len).unwrap_or_default());
    let kernels = crate::device::inspect(&text, Some(&*name).filter(|name| !name.is_empty()));
    // SAFETY: the caller vouches for the sink and its receiver.
    unsafe {
        answer(
            kernels.map_err(|error| (error.line, error.message)),
            sink,
            receiver,
        )
    };
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn stridefuzz_edges(
    text: Host<u8>,
    len: usize,
    sink: Sink,
    receiver: *mut c_void,
) {
    let text = String::from_utf8_lossy(text.slice(len).unwrap_or_default());
    let kernels = crate::device::edges(&text, lock().device.executor.feedback.as_ref())
        .map_err(|error| (error.line, error.message));
    // SAFETY: the caller vouches for the sink and its receiver.
    unsafe { answer(kernels, sink, receiver) };
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn stridefuzz_take_reach(sink: Sink, receiver: *mut c_void) {
    let reach = lock().take_reach();
    // SAFETY: the caller vouches for the sink and its receiver.
    unsafe { answer(reach, sink, receiver) };
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn stridefuzz_swap(
    module: u64,
    name: Host<u8>,
    name_len: usize,
    text: Host<u8>,
    len: usize,
    sink: Sink,
    receiver: *mut c_void,
) {
    let name = String::from_utf8_lossy(name.slice(name_len).unwrap_or_default());
    let text = String::from_utf8_lossy(text.slice(len).unwrap_or_default());
    let edges = lock().swap(module as usize, &name, &text);
    // SAFETY: the caller vouches for the sink and its receiver.
    unsafe { answer(edges, sink, receiver) };
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn stridefuzz_describe_buffer(
    address: u64,
    label: Host<u8>,
    label_len: usize,
    writable: bool,
    start: u64,
    run: u64,
    steps: Host<[u64; 2]>,
    count: usize,
) {
    let label = &String::from_utf8_lossy(label.slice(label_len).unwrap_or_default());
    let steps = steps.slice(count).unwrap_or_default();
    if let Some(allocation) = lock().device.memory.allocations.near(address) {
        allocation.describe_as(&crate::report::Buffer {
            label,
            writable,
            start: start.min(allocation.len),
            run,
            steps,
        });
    }
}
