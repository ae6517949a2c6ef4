//! The driver's side of what `VirtualGpu` offers for huge cases.

use std::ffi::c_void;
use std::sync::Arc;

use super::control::answer;
use super::state::{Driver, lock};
use crate::huge::Record;
use crate::memory::{Content, State};
use crate::report::ByteState;
use crate::wire::{Callback, Sink};

impl Driver {
    /// Moves into the report what the device has counted.
    pub fn gather_tally(&mut self) {
        let tally = std::mem::take(&mut self.device.executor.huge.tally);
        self.report.blocks = tally.blocks;
        self.report.blocks_run = tally.blocks_run;
        self.report.skipped_loops = tally.skipped_loops;
        self.report.downloaded_unknown = std::mem::take(&mut self.device.memory.has_read_unknown);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn stridefuzz_back(address: u64, source: Callback) -> bool {
    let memory = &mut lock().device.memory;
    let near = memory.allocations.near(address);
    let Some(allocation) =
        near.filter(|near| near.base == address && !near.freed && near.can_defer(u64::MAX))
    else {
        return false;
    };
    let source = Arc::new(move |offset, bytes: &mut [u8]| source.fill(offset, bytes));
    allocation.back(Content::Formula(source), &mut memory.pool);
    true
}

#[unsafe(no_mangle)]
pub extern "C" fn stridefuzz_set_sampling(on: bool, seed: u64) {
    lock().device.executor.huge.sampling = on.then_some(seed);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn stridefuzz_read_window(
    address: u64,
    bytes: *mut u8,
    states: *mut ByteState,
    len: usize,
) -> bool {
    // SAFETY: the caller lends two slices of this length.
    let (bytes, states) = unsafe {
        (
            std::slice::from_raw_parts_mut(bytes, len),
            std::slice::from_raw_parts_mut(states, len),
        )
    };
    let memory = &mut lock().device.memory;
    let Ok((allocation, offset)) = memory.allocations.range(address, len as u64, "") else {
        return false;
    };
    states.fill(ByteState::Defined);
    allocation.read(offset, bytes, |at, state| {
        states[at] = if state == State::Unknown {
            ByteState::Unknown
        } else {
            ByteState::Undefined
        };
    });
    true
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn stridefuzz_stored_ranges(address: u64, sink: Sink, receiver: *mut c_void) {
    let ranges = lock()
        .device
        .memory
        .allocations
        .near(address)
        .map(|allocation| allocation.stored_ranges());
    let ends: Vec<_> = ranges
        .into_iter()
        .flatten()
        .map(|range| (range.start, range.end))
        .collect();
    // SAFETY: the caller vouches for the sink and its receiver.
    unsafe { answer(ends, sink, receiver) };
}

#[unsafe(no_mangle)]
pub extern "C" fn stridefuzz_set_blame(on: bool) {
    let huge = &mut lock().device.executor.huge;
    if on && !huge.blame {
        huge.record = Record::default();
    }
    huge.blame = on;
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn stridefuzz_blame(
    address: u64,
    len: u64,
    sink: Sink,
    receiver: *mut c_void,
) {
    let overflow = lock().device.executor.huge.record.blame(address, len);
    // SAFETY: the caller vouches for the sink and its receiver.
    unsafe { answer(overflow, sink, receiver) };
}
