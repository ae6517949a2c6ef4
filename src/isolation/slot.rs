//! Memory that a worker shares with the supervisor, and that outlives the worker: what it was
//! doing when it died, and how much it had done.

use std::fs::File;
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{
    AtomicBool, AtomicU8, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed,
};

use memmap2::MmapRaw;

use super::Tally;
use crate::entropy::MAX_INPUT;

#[repr(C)]
pub struct Shared {
    /// Changes with every case and every call into the subject, so that standing still shows.
    pub beat: AtomicU64,
    /// Set by the supervisor to end the job after this case.
    pub stop: AtomicBool,
    /// Whether `input` is that of a case that has started and not finished.
    pub in_case: AtomicBool,
    /// The bytes that the worker may hold during this case, or 0 for the usual limit.
    pub memory_limit: AtomicU64,
    /// How many files of the corpus have been taken up.
    pub resumed: AtomicUsize,
    /// A process that does the subject's work, so that its time is the worker's; or 0.
    pub helper: AtomicU32,
    pub input: Bytes<MAX_INPUT>,
    pub activity: Bytes<64>,
    counts: [AtomicU64; Tally::FIELDS],
}

#[repr(C)]
pub struct Bytes<const N: usize> {
    len: AtomicUsize,
    bytes: [AtomicU8; N],
}

pub struct Slot(MmapRaw);

/// This process's slot, if it is a worker.
pub static OWN: OnceLock<Slot> = OnceLock::new();

/// Records which of the subject's operations is running, or with "" that none is.
pub fn note_activity(op: &str) {
    if let Some(slot) = OWN.get() {
        slot.activity.set(op.as_bytes());
        slot.beat.store(slot.beat.load(Relaxed) + 1, Relaxed);
    }
}

/// Names the child process in which the subject runs.
pub fn note_helper(pid: u32) {
    if let Some(slot) = OWN.get() {
        slot.helper.store(pid, Relaxed);
    }
}

impl Slot {
    pub fn map(file: &File) -> io::Result<Self> {
        file.set_len(size_of::<Shared>() as u64)?;
        MmapRaw::map_raw(file).map(Self)
    }
}

impl std::ops::Deref for Slot {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        // SAFETY: the mapping is page-aligned, as long as `Shared`, and lives as long as `self`.
        // `Shared` is all atomics, which start as zeros and may be shared between processes.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

impl Shared {
    pub fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        tally
            .fields()
            .into_iter()
            .zip(&self.counts)
            .for_each(|(field, count)| *field = count.load(Relaxed));
        tally
    }

    pub fn publish(&self, mut tally: Tally) {
        tally
            .fields()
            .into_iter()
            .zip(&self.counts)
            .for_each(|(field, count)| count.store(*field, Relaxed));
    }
}

impl<const N: usize> Bytes<N> {
    pub fn set(&self, bytes: &[u8]) {
        self.bytes
            .iter()
            .zip(bytes)
            .for_each(|(cell, &byte)| cell.store(byte, Relaxed));
        self.len.store(bytes.len(), Relaxed);
    }

    pub fn get(&self) -> Vec<u8> {
        self.bytes
            .iter()
            .take(self.len.load(Relaxed))
            .map(|cell| cell.load(Relaxed))
            .collect()
    }
}
