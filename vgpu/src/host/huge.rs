//! What makes cases past 2^31 cheap, and names the integer that wrapped in them.

use std::ffi::c_void;
use std::ops::Range;

use super::library::Library;
use super::{LoadError, VirtualGpu, receive};
use crate::report::{ByteState, Overflow};
use crate::wire::{Callback, Sink, Source};

#[derive(Debug)]
pub struct Functions {
    back: extern "C" fn(u64, Callback) -> bool,
    set_sampling: extern "C" fn(bool, u64),
    read_window: unsafe extern "C" fn(u64, *mut u8, *mut ByteState, usize) -> bool,
    stored_ranges: unsafe extern "C" fn(u64, Sink, *mut c_void),
    set_blame: extern "C" fn(bool),
    blame: unsafe extern "C" fn(u64, u64, Sink, *mut c_void),
}

impl Functions {
    /// # Safety
    /// The library must have this crate's version.
    pub unsafe fn find(library: &Library) -> Result<Self, LoadError> {
        // SAFETY: the types are those in `driver::huge`.
        unsafe {
            Ok(Self {
                back: library.function(c"stridefuzz_back")?,
                set_sampling: library.function(c"stridefuzz_set_sampling")?,
                read_window: library.function(c"stridefuzz_read_window")?,
                stored_ranges: library.function(c"stridefuzz_stored_ranges")?,
                set_blame: library.function(c"stridefuzz_set_blame")?,
                blame: library.function(c"stridefuzz_blame")?,
            })
        }
    }
}

impl VirtualGpu {
    /// Defines the live allocation that starts at `address` by `source(byte_offset, bytes_to_fill)`,
    /// which is called only for what is touched, with any offset and length. It is dropped when the
    /// allocation and its lazy copies are gone. Neither it nor its drop may call the driver.
    pub fn back(&self, address: u64, source: Source) -> bool {
        (self.huge.back)(address, Callback::new(source))
    }

    /// With a seed, a grid that is too large to run whole runs chosen blocks, and long loops skip
    /// ahead. What was left out may have stored becomes [`ByteState::Unknown`]. Off by default.
    pub fn set_sampling(&self, seed: Option<u64>) {
        (self.huge.set_sampling)(seed.is_some(), seed.unwrap_or(0));
    }

    /// Reads bytes and their states, unless they are not inside a live allocation.
    ///
    /// # Panics
    /// If the slices differ in length.
    pub fn read_window(&self, address: u64, bytes: &mut [u8], states: &mut [ByteState]) -> bool {
        assert_eq!(bytes.len(), states.len(), "each byte has one state");
        // SAFETY: both slices have this length.
        unsafe {
            (self.huge.read_window)(
                address,
                bytes.as_mut_ptr(),
                states.as_mut_ptr(),
                bytes.len(),
            )
        }
    }

    /// The ranges of offsets, in order, at which the allocation that starts at `address` holds
    /// what the threads that ran stored there. They hold no unknown byte, and may hold known
    /// bytes near such stores.
    pub fn stored_ranges(&self, address: u64) -> Vec<Range<u64>> {
        // SAFETY: `receive` gives a sink with its own receiver.
        let ends: Vec<(u64, u64)> =
            receive(|sink, receiver| unsafe { (self.huge.stored_ranges)(address, sink, receiver) });
        ends.into_iter().map(|(start, end)| start..end).collect()
    }

    /// Turns the slow mode on or off. In it, launches follow integers that wrap, are truncated or
    /// are wrongly extended, and a fault names the one that reached its address or its branch.
    pub fn set_blame(&self, on: bool) {
        (self.huge.set_blame)(on);
    }

    /// After a run in the slow mode, and before that is turned on again: the wrap that reached the
    /// value in these bytes, or the address that it was loaded from or stored to, or else a wrap
    /// that left them unwritten.
    pub fn blame(&self, address: u64, len: u64) -> Option<Overflow> {
        // SAFETY: `receive` gives a sink with its own receiver.
        receive(|sink, receiver| unsafe { (self.huge.blame)(address, len, sink, receiver) })
    }
}
