//! One allocation or shared array: sparse pages over a background.

mod huge;

use std::ops::Range;

use super::lazy::{Content, Extent, Extents};
use super::page::{PAGE, Page, Pool, State, Table};

/// What the bytes of an untouched page are.
#[derive(Clone, Copy, Debug)]
pub enum Background {
    Unwritten,
    /// These four bytes, repeated.
    Pattern([u8; 4]),
    /// The host's bytes from `base` on, which `fetch` copies from an address.
    Mirror {
        base: u64,
        fetch: fn(u64, &mut [u8]),
    },
}

impl Background {
    /// Produces the bytes from `offset` on.
    pub(super) fn produce(self, offset: u64, data: &mut [u8]) -> State {
        match self {
            Self::Unwritten => {
                data.fill(0);
                State::Unwritten
            }
            Self::Pattern(pattern) => {
                repeat(pattern, offset, data);
                State::Defined
            }
            Self::Mirror { base, fetch } => {
                fetch(base + offset, data);
                State::Defined
            }
        }
    }
}

fn repeat(mut pattern: [u8; 4], offset: u64, data: &mut [u8]) {
    pattern.rotate_left((offset % 4) as usize);
    let (words, tail) = data.as_chunks_mut();
    words.fill(pattern);
    tail.copy_from_slice(&pattern[..tail.len()]);
}

pub struct Allocation {
    /// The generic address of the first byte.
    pub base: u64,
    pub len: u64,
    pub freed: bool,
    /// Whether a kernel may store to it.
    pub writable: bool,
    /// How a report names it, as in "shared array `tile`".
    pub label: Option<std::sync::Arc<str>>,
    pub(super) fence: Option<Box<super::fence::Fence>>,
    background: Background,
    extents: Extents,
    pages: Table,
}

/// Splits `len` bytes from `offset` at page boundaries, giving for each piece its page, its
/// range in that page and its range in the whole.
fn pieces(offset: u64, len: usize) -> impl Iterator<Item = (u64, Range<usize>, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let at = offset + done as u64;
        let start = at as usize % PAGE;
        let size = (PAGE - start).min(len - done);
        done += size;
        (size > 0).then(|| (at / PAGE as u64, start..start + size, done - size..done))
    })
}

impl Allocation {
    pub fn new(base: u64, len: u64) -> Self {
        Self {
            base,
            len,
            freed: false,
            writable: true,
            label: None,
            fence: None,
            background: Background::Unwritten,
            extents: Extents::default(),
            pages: Table::default(),
        }
    }

    /// The offset of `address`, if `len` bytes from there are live and inside.
    #[inline(always)]
    pub fn offset_of(&self, address: u64, len: u64) -> Option<u64> {
        let offset = address.wrapping_sub(self.base);
        (!self.freed && offset <= self.len && len <= self.len - offset).then_some(offset)
    }

    /// Forgets every byte.
    pub fn reset(&mut self, background: Background, pool: &mut Pool) {
        self.background = background;
        self.extents = Extents::default();
        self.pages.clear(pool);
    }

    /// A page that lies at least partly inside, which comes to exist if it did not.
    #[inline(always)]
    pub fn page(&mut self, index: u64, pool: &mut Pool) -> &mut Page {
        let (len, background) = (self.len, (&self.extents, self.background));
        self.pages
            .entry(index)
            .get_or_insert_with(|| new_page(index, len, background, pool))
    }

    /// Whether the running launch may have changed the page that holds `address`.
    #[inline]
    pub fn is_stored_to(&self, address: u64, order: &crate::race::Order) -> bool {
        let page = self
            .pages
            .get(address.wrapping_sub(self.base) / PAGE as u64);
        page.is_none_or(|page| page.history.has_store(order))
    }

    pub fn write(&mut self, offset: u64, data: &[u8], pool: &mut Pool) {
        for (index, inside, whole) in pieces(offset, data.len()) {
            let page = self.page(index, pool);
            page.define(inside.start, inside.len());
            page.data[inside].copy_from_slice(&data[whole]);
        }
    }

    pub fn write_states(&mut self, offset: u64, states: &[State], pool: &mut Pool) {
        for (index, inside, whole) in pieces(offset, states.len()) {
            self.page(index, pool)
                .set_states(inside.start, &states[whole]);
        }
    }

    /// Fills with `pattern`, whose first byte belongs at offsets that are multiples of four.
    pub fn fill(&mut self, offset: u64, len: u64, pattern: [u8; 4], pool: &mut Pool) {
        if len == self.len && !matches!(self.background, Background::Mirror { .. }) {
            return self.reset(Background::Pattern(pattern), pool);
        }
        if self.can_defer(len) {
            let content = Content::Plain(Background::Pattern(pattern));
            return self.overlay(Extent::new(offset..offset + len, content), pool);
        }
        for (index, inside, _) in pieces(offset, len as usize) {
            let page = self.page(index, pool);
            page.define(inside.start, inside.len());
            repeat(pattern, inside.start as u64, &mut page.data[inside]);
        }
    }

    /// Copies bytes out, and tells `undefined` the index and state of each that is not defined.
    pub fn read(&self, offset: u64, data: &mut [u8], mut undefined: impl FnMut(usize, State)) {
        for (index, inside, whole) in pieces(offset, data.len()) {
            let Some(page) = self.pages.get(index) else {
                let start = whole.start;
                self.extents.produce(
                    self.background,
                    offset + start as u64,
                    &mut data[whole],
                    |part, state| {
                        if state != State::Defined {
                            part.for_each(|at| undefined(start + at, state));
                        }
                    },
                );
                continue;
            };
            data[whole.clone()].copy_from_slice(&page.data[inside.clone()]);
            if page.undefined != 0 {
                let states = whole.zip(&page.states[inside]);
                states
                    .filter(|(_, state)| **state != State::Defined)
                    .for_each(|(at, &state)| undefined(at, state));
            }
        }
    }
}

#[inline(never)]
fn new_page(
    index: u64,
    len: u64,
    (extents, background): (&Extents, Background),
    pool: &mut Pool,
) -> Box<Page> {
    let start = index * PAGE as u64;
    let used = (len - start).min(PAGE as u64) as usize;
    let mut page = pool.take();
    page.undefined = 0;
    extents.produce(background, start, &mut page.data[..used], |part, state| {
        page.undefined += if state == State::Defined {
            0
        } else {
            part.len()
        };
        page.states[part].fill(state);
    });
    page.history.reset(used);
    page
}
