//! Filling and reading buffers that are too large to pass through the subject.

mod card;

use stridefuzz_oracles::array::Fill;
use stridefuzz_oracles::{DType, scramble};
use stridefuzz_vgpu::{ByteState, VirtualGpu};

use crate::SubjectError;
use crate::array::Host;

/// Bytes that are filled at a time, since an element's bits take up to eight times its size.
const PIECE: usize = 4096;

/// The memory of the virtual GPU, or with `None` of the card whose context is current.
#[derive(Clone, Copy)]
pub struct DeviceMemory(pub Option<&'static VirtualGpu>);

/// An element as it lies in device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Bits(u64),
    Undefined,
    /// A block or a loop that was skipped may have written it.
    Unknown,
}

/// The most byte ranges, and the most elements from each end of one, that are looked at.
const MAX_RANGES: usize = 64;
const ELEMENTS_PER_END: u64 = 24;

/// Positions that are always worth reading among `count` elements: the ends, those around 2^31 and
/// 2^32, and some at random.
pub fn landmarks(count: u64, dtype: DType) -> Vec<u64> {
    let size = dtype.size() as u64;
    let edges = [
        0,
        count,
        (1 << 31) / size,
        (1 << 32) / size,
        1 << 31,
        1 << 32,
    ];
    let near = edges
        .into_iter()
        .flat_map(|edge| edge.saturating_sub(32)..edge + 32);
    let random = (0..64).map(|i| scramble(i) % count.max(1));
    near.chain(random)
        .filter(|&position| position < count)
        .collect()
}

impl DeviceMemory {
    /// Gives the `count` elements of the allocation at `address` their values. The virtual GPU
    /// computes only those that are read.
    pub fn fill(
        self,
        address: u64,
        dtype: DType,
        count: u64,
        fill: Fill,
    ) -> Result<(), SubjectError> {
        self.fill_from(address, 0, dtype, count, fill)
    }

    /// The same for elements that begin `start` bytes into their allocation.
    pub fn fill_from(
        self,
        address: u64,
        start: u64,
        dtype: DType,
        count: u64,
        fill: Fill,
    ) -> Result<(), SubjectError> {
        let size = dtype.size() as u64;
        let source = move |offset: u64, bytes: &mut [u8]| {
            let skip = (offset % size) as usize;
            for (piece, offset) in bytes.chunks_mut(PIECE).zip((offset..).step_by(PIECE)) {
                let mut bits = vec![0; (skip + piece.len()).div_ceil(size as usize)];
                fill.elements(dtype, offset / size, &mut bits);
                let whole = Host::from_bits(dtype, &[], &bits).bytes;
                piece.copy_from_slice(&whole[skip..][..piece.len()]);
            }
        };
        let elements = source.clone();
        let shifted = move |offset: u64, bytes: &mut [u8]| {
            let before = (start.saturating_sub(offset) as usize).min(bytes.len());
            elements(offset.saturating_sub(start), &mut bytes[before..]);
        };
        match self.0 {
            Some(gpu) if gpu.back(address, Box::new(shifted)) => Ok(()),
            Some(_) => {
                Err(crate::Unsupported("a huge tensor must start its own allocation".into()).into())
            }
            None => card::fill(address + start, count * size, &source),
        }
    }

    pub fn read(self, address: u64, dtype: DType) -> Result<Element, SubjectError> {
        let (mut bytes, mut states, size) = ([0; 8], [ByteState::Defined; 8], dtype.size());
        match self.0 {
            Some(gpu) if gpu.read_window(address, &mut bytes[..size], &mut states[..size]) => {}
            Some(_) => return Err("a result lies outside its buffer".into()),
            None => card::read(address, &mut bytes[..size])?,
        }
        Ok(match states {
            _ if states.contains(&ByteState::Unknown) => Element::Unknown,
            _ if states.contains(&ByteState::Undefined) => Element::Undefined,
            _ => Element::Bits(u64::from_le_bytes(bytes)),
        })
    }

    /// Offsets, in elements, of a sample of what the threads that ran stored in an allocation.
    pub fn stored(self, address: u64, dtype: DType) -> Vec<u64> {
        let (ranges, size) = (
            self.0
                .map(|gpu| gpu.stored_ranges(address))
                .unwrap_or_default(),
            dtype.size() as u64,
        );
        let chosen = ranges
            .iter()
            .rev()
            .step_by(ranges.len().div_ceil(MAX_RANGES).max(1));
        let sample = chosen.flat_map(|range| {
            let (first, end) = (range.start.div_ceil(size), range.end / size);
            let inside =
                (first..end).step_by((end.saturating_sub(first) / ELEMENTS_PER_END) as usize | 1);
            let ends = (first..end)
                .take(ELEMENTS_PER_END as usize)
                .chain((first..end).rev().take(ELEMENTS_PER_END as usize));
            ends.chain(inside)
        });
        sample.collect()
    }
}
