//! A rank's memory, and runs of elements in it.

use std::ops::Range;

use super::Collectives;
use crate::driver::Buffer;
use crate::{Device, Error, Result};

/// Bytes on a device that belong to one rank. Unlike an array's, they change.
#[derive(Debug)]
pub struct RankBuffer {
    buffer: Buffer,
    bytes: usize,
}

/// Evenly spaced elements of a [`RankBuffer`]. No collective touches the bytes between them.
#[derive(Debug, Clone, Copy)]
pub struct Span<'a> {
    buffer: &'a RankBuffer,
    offset: usize,
    pub(super) count: usize,
    pub(super) extent: usize,
}

impl RankBuffer {
    /// The contents are undefined until they are written.
    pub fn new(device: &Device, bytes: usize) -> Result<Self> {
        Ok(Self {
            buffer: Buffer::unfilled(device, bytes)?,
            bytes,
        })
    }

    /// Where it starts in device memory.
    pub fn address(&self) -> u64 {
        self.buffer.address()
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.require_inside(offset, bytes.len())?;
        self.buffer.write(offset, bytes)
    }

    /// Waits for the work queued so far.
    pub fn read(&self, offset: usize, len: usize) -> Result<Vec<u8>> {
        self.require_inside(offset, len)?;
        // SAFETY: the elements are not bools.
        unsafe { self.buffer.download(offset, len) }
    }

    fn require_inside(&self, offset: usize, len: usize) -> Result<()> {
        if offset.checked_add(len).is_none_or(|end| end > self.bytes) {
            return Err(Error::OutsideBuffer {
                offset,
                len,
                bytes: self.bytes,
            });
        }
        Ok(())
    }
}

impl Collectives {
    /// `count` elements that start `offset` bytes into `buffer`, and `extent` bytes apart.
    pub fn span<'a>(
        &self,
        buffer: &'a RankBuffer,
        offset: usize,
        count: usize,
        extent: usize,
    ) -> Result<Span<'a>> {
        let span = Span {
            buffer,
            offset,
            count,
            extent,
        };
        self.require_valid(span).map(|()| span)
    }

    /// Asked again before each launch, since a span may have been made for a smaller element.
    pub(super) fn require_valid(&self, span: Span) -> Result<()> {
        let Span {
            buffer,
            offset,
            count,
            extent,
        } = span;
        if *buffer.buffer.device() != self.device {
            return Err(Error::DifferentDevices);
        }
        if extent < self.size || !(offset | extent).is_multiple_of(self.dtype.size()) {
            return Err(Error::BadSpan { offset, extent });
        }
        let Some(last) = count.checked_sub(1) else {
            return Ok(());
        };
        buffer.require_inside(
            offset,
            last.saturating_mul(extent).saturating_add(self.size),
        )
    }

    /// Room for `count` packed elements.
    pub(super) fn scratch(&self, count: usize) -> Result<RankBuffer> {
        RankBuffer::new(
            &self.device,
            count.checked_mul(self.size).ok_or(Error::TooLarge)?,
        )
    }

    pub(super) fn packed<'a>(&self, scratch: &'a RankBuffer, count: usize) -> Span<'a> {
        Span {
            buffer: scratch,
            offset: 0,
            count,
            extent: self.size,
        }
    }
}

impl Span<'_> {
    /// The elements in `range`, which lies within the span.
    pub(super) fn part(self, range: Range<usize>) -> Self {
        let skipped = if range.is_empty() { 0 } else { range.start };
        Self {
            offset: self.offset + skipped * self.extent,
            count: range.len(),
            ..self
        }
    }

    pub(super) fn address(self) -> u64 {
        self.buffer.address().wrapping_add(self.offset as u64)
    }

    /// Whether both begin with the same elements.
    pub(super) fn is(self, other: Span) -> bool {
        (self.address(), self.extent) == (other.address(), other.extent)
    }
}
