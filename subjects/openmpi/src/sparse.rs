//! Buffers in which only the watched bytes are real memory.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::NonNull;

use nix::sys::mman::{MapFlags, ProtFlags, mmap_anonymous, mprotect, munmap};
use nix::unistd::{SysconfVar, sysconf};
use stridefuzz::collective::MARGIN;

use crate::Result;
use crate::protocol::Contents;

/// Inaccessible bytes on each side of a mapped buffer. An offset that wraps in 32 bits lands in them.
const GUARD: usize = 1 << 32;

pub fn page_size() -> usize {
    sysconf(SysconfVar::PAGE_SIZE)
        .ok()
        .flatten()
        .expect("Linux has a page size") as usize
}

/// Room for one buffer at a time, between two guards.
pub struct Arena {
    mapping: NonNull<c_void>,
    len: usize,
}

impl Arena {
    /// Reads give zeros, and writes fault but in the pages of `writable`.
    pub fn new(len: usize, writable: &[Range<usize>]) -> Result<Self> {
        let (total, page) = ((len + 2 * GUARD).try_into()?, page_size());
        let flags = MapFlags::MAP_PRIVATE | MapFlags::MAP_NORESERVE;
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let mapping = unsafe { mmap_anonymous(None, total, ProtFlags::PROT_NONE, flags) }?;
        let arena = Self { mapping, len };
        let writable = writable
            .iter()
            .map(|range| (range.clone(), ProtFlags::PROT_WRITE));
        for (range, access) in [(0..len, ProtFlags::empty())].into_iter().chain(writable) {
            let first = range.start / page * page;
            // SAFETY: these pages are inside the mapping, which nothing uses yet.
            unsafe {
                mprotect(
                    arena.at(first..range.end),
                    range.end - first,
                    access | ProtFlags::PROT_READ,
                )
            }?;
        }
        Ok(arena)
    }

    /// The address of element 0.
    pub fn origin(&self) -> *mut c_void {
        self.at(MARGIN..MARGIN).as_ptr()
    }

    pub fn write(&self, contents: &Contents) {
        let mut rest = &contents.bytes[..];
        for window in &contents.windows {
            let bytes = rest
                .split_off(..window.len())
                .expect("each window has its bytes");
            // SAFETY: the window is inside the mapping, to which no reference exists.
            unsafe {
                self.at(window.clone())
                    .as_ptr()
                    .cast::<u8>()
                    .copy_from(bytes.as_ptr(), bytes.len())
            };
        }
    }

    pub fn read(&self, windows: &[Range<usize>]) -> Vec<u8> {
        // SAFETY: the window is inside the mapping and readable, and MPI is done with it.
        let bytes = |window: &Range<usize>| unsafe {
            std::slice::from_raw_parts(self.at(window.clone()).as_ptr().cast::<u8>(), window.len())
        };
        windows.iter().map(bytes).collect::<Vec<_>>().concat()
    }

    fn at(&self, range: Range<usize>) -> NonNull<c_void> {
        assert!(
            range.start <= range.end && range.end <= self.len,
            "a window lies inside its buffer"
        );
        // SAFETY: that was just checked.
        unsafe { self.mapping.byte_add(GUARD + range.start) }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: the mapping is this arena's alone.
        let _ = unsafe { munmap(self.mapping, self.len + 2 * GUARD) };
    }
}
