//! Buffers as the bytes that are watched: all of a small one, and of a large one its elements and
//! the bytes around them.

use std::ops::{Index, IndexMut, Range};

use super::{Block, Element, Side};
use crate::scramble;

/// How many bytes are watched on each side of an element. Element 0 starts this far into a buffer.
///
/// ```
/// # use stridefuzz_oracles::{Case, collective::*};
/// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
/// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
/// assert_eq!(call.buffer_len(1, Side::Send), MARGIN + 3 + MARGIN);
/// ```
pub const MARGIN: usize = 64;

/// A buffer up to this long is watched whole.
const WHOLE: usize = 16 << 10;

/// The watched bytes of one buffer. Nothing is said of the others, which need no real memory.
///
/// ```
/// # use stridefuzz_oracles::{Case, collective::*};
/// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
/// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
/// let Memory { send: mut image, .. } = call.before().remove(1);
/// assert_eq!(image.len, call.buffer_len(1, Side::Send));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// The bytes to allocate, with a [`MARGIN`] at each end.
    pub len: usize,
    /// Ascending, and apart from each other.
    pub windows: Vec<Range<usize>>,
    /// The contents of the windows, end to end.
    pub bytes: Vec<u8>,
    /// Where in `bytes` each window starts.
    positions: Vec<usize>,
}

/// A rank's two buffers.
///
/// ```
/// # use stridefuzz_oracles::{Case, collective::*};
/// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
/// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
/// let memory: Vec<Memory> = call.before();
/// assert_eq!(memory[0][Side::Send], memory[0].send);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Memory {
    /// MPI's `sendbuf`.
    pub send: Image,
    /// MPI's `recvbuf`.
    pub receive: Image,
}

impl Element {
    /// The bytes of a buffer that a block's data lies in.
    #[doc(hidden)]
    pub fn runs(self, block: Block) -> impl Iterator<Item = Range<usize>> {
        let per_run = if self.is_dense() {
            block.count.max(1)
        } else {
            1
        };
        (block.start..block.end())
            .step_by(per_run)
            .map(move |index| {
                let start = MARGIN + index * self.extent;
                start..start + per_run * self.size()
            })
    }
}

impl Image {
    /// A buffer for `blocks`, filled with noise.
    pub(super) fn new(element: Element, blocks: impl Iterator<Item = Block>, seed: u64) -> Self {
        let runs = blocks.flat_map(|block| element.runs(block));
        let mut windows: Vec<_> = runs
            .map(|run| run.start - MARGIN..run.end + MARGIN)
            .collect();
        windows.push(0..2 * MARGIN);
        windows.sort_by_key(|window| window.start);
        let len = windows.iter().fold(0, |len, window| window.end.max(len));
        windows.dedup_by(|next, window| {
            let joins = next.start <= window.end || len <= WHOLE;
            if joins {
                window.end = window.end.max(next.end);
            }
            joins
        });
        let (mut positions, mut watched) = (Vec::new(), 0);
        for window in &windows {
            positions.push(watched);
            watched += window.len();
        }
        let noise =
            (0..watched.div_ceil(8) as u64).map(|word| scramble(!seed << 32 ^ word).to_le_bytes());
        let mut bytes = noise.collect::<Vec<_>>().into_flattened();
        bytes.truncate(watched);
        Self {
            len,
            windows,
            bytes,
            positions,
        }
    }

    /// Each window's offset in the buffer, with its contents.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, collective::*};
    /// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
    /// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
    /// let Memory { send: mut image, .. } = call.before().remove(1);
    /// let mut buffer = vec![0; image.len];
    /// for (offset, bytes) in image.pieces() {
    ///     buffer[offset..][..bytes.len()].copy_from_slice(bytes);
    /// }
    /// assert_eq!(buffer, image.bytes);
    /// ```
    pub fn pieces(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.windows
            .iter()
            .map(|window| (window.start, &self[window.clone()]))
    }

    /// Has `read` fill each window, given its offset in the buffer.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, collective::*};
    /// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
    /// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
    /// let Memory { send: mut image, .. } = call.before().remove(1);
    /// let buffer = vec![7; image.len];
    /// let read = |offset: usize, bytes: &mut [u8]| {
    ///     bytes.copy_from_slice(buffer.get(offset..offset + bytes.len()).ok_or("too short")?);
    ///     Ok::<_, &str>(())
    /// };
    /// image.refill(read).unwrap();
    /// assert_eq!(image[MARGIN..MARGIN + 1], [7]);
    /// ```
    pub fn refill<E>(
        &mut self,
        mut read: impl FnMut(usize, &mut [u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut windows = self.windows.iter().zip(&self.positions);
        windows.try_for_each(|(window, &at)| {
            read(window.start, &mut self.bytes[at..at + window.len()])
        })
    }

    /// The data of a block, packed.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, collective::*};
    /// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
    /// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
    /// let Memory { send: mut image, .. } = call.before().remove(1);
    /// assert_eq!(image.load(call.element, call.role(1).inputs[0]).len(), 3);
    /// ```
    pub fn load(&self, element: Element, block: Block) -> Vec<u8> {
        element
            .runs(block)
            .map(|run| &self[run])
            .collect::<Vec<_>>()
            .concat()
    }

    /// Writes packed data to a block.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, collective::*};
    /// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
    /// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
    /// let Memory { send: mut image, .. } = call.before().remove(1);
    /// image.store(call.element, Block { start: 1, count: 2 }, &[7, 9]);
    /// assert_eq!(image[MARGIN + 1..MARGIN + 3], [7, 9]);
    /// ```
    pub fn store(&mut self, element: Element, block: Block, mut data: &[u8]) {
        for run in element.runs(block) {
            let (head, rest) = data.split_at(run.len());
            self[run].copy_from_slice(head);
            data = rest;
        }
    }

    fn locate(&self, range: Range<usize>) -> Range<usize> {
        let index = self
            .windows
            .partition_point(|window| window.end < range.end);
        let start = self.positions[index] + (range.start - self.windows[index].start);
        start..start + range.len()
    }
}

/// By offsets in the buffer, which must lie within one window.
impl Index<Range<usize>> for Image {
    type Output = [u8];

    fn index(&self, range: Range<usize>) -> &[u8] {
        &self.bytes[self.locate(range)]
    }
}

impl IndexMut<Range<usize>> for Image {
    fn index_mut(&mut self, range: Range<usize>) -> &mut [u8] {
        let range = self.locate(range);
        &mut self.bytes[range]
    }
}

impl Index<Side> for Memory {
    type Output = Image;

    fn index(&self, side: Side) -> &Image {
        match side {
            Side::Send => &self.send,
            Side::Receive => &self.receive,
        }
    }
}

impl IndexMut<Side> for Memory {
    fn index_mut(&mut self, side: Side) -> &mut Image {
        match side {
            Side::Send => &mut self.send,
            Side::Receive => &mut self.receive,
        }
    }
}
