//! Pages of bytes, each byte with its state, and the tables that hold them.

use std::collections::HashMap;

pub const PAGE: usize = 4096;

/// The spare bytes let a warp's access be masked into range instead of checked lane by lane.
pub type PageBytes = [u8; PAGE + 64];

/// What is known of a byte.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum State {
    #[default]
    Defined,
    /// On its way by a `cp.async` that has not been waited for.
    InFlight,
    /// Never written, or computed from such a byte.
    Unwritten,
    /// Computed from a division by zero.
    Quotient,
    /// Depends on something that sampling left out. It comes last, so that it hides the others.
    Unknown,
}

#[repr(C, align(64))]
pub struct Page {
    pub data: PageBytes,
    pub states: [State; PAGE + 64],
    /// How many of the bytes in use are not defined.
    pub undefined: usize,
    pub history: crate::race::History,
}

impl Page {
    /// The states as numbers, so that several can be tested at once.
    #[inline(always)]
    pub fn state_bytes(&self) -> &PageBytes {
        // SAFETY: `State` is `repr(u8)`, and the borrow is shared.
        unsafe { &*std::ptr::from_ref(&self.states).cast() }
    }

    /// Marks `len` bytes from `at` as defined.
    #[inline(always)]
    pub fn define(&mut self, at: usize, len: usize) {
        if self.undefined != 0 {
            let states = &mut self.states[at..at + len];
            self.undefined -= count_undefined(states);
            states.fill(State::Defined);
        }
    }

    pub fn set_states(&mut self, at: usize, states: &[State]) {
        let own = &mut self.states[at..at + states.len()];
        self.undefined = self.undefined - count_undefined(own) + count_undefined(states);
        own.copy_from_slice(states);
    }
}

#[inline(always)]
pub fn count_undefined(states: &[State]) -> usize {
    // Sums of bytes vectorise far better than sums of words.
    let count = |chunk: &[State]| {
        chunk
            .iter()
            .map(|&s| u8::from(s != State::Defined))
            .sum::<u8>()
    };
    states
        .chunks(128)
        .map(|chunk| usize::from(count(chunk)))
        .sum()
}

/// Pages that are free to use again, with whatever they held.
#[derive(Default)]
pub struct Pool(Vec<Box<Page>>);

impl Pool {
    /// About 32 MiB.
    const MAX_PAGES: usize = 4096;
    /// A history's buffers grow to twenty times the page, so only this many pages keep theirs.
    const MAX_HISTORIES: usize = 256;

    pub fn take(&mut self) -> Box<Page> {
        self.0.pop().unwrap_or_else(|| {
            Box::new(Page {
                data: [0; _],
                states: [State::Defined; _],
                undefined: 0,
                history: Default::default(),
            })
        })
    }

    pub fn give(&mut self, mut page: Box<Page>) {
        if self.0.len() >= Self::MAX_HISTORIES {
            page.history = Default::default();
        }
        if self.0.len() < Self::MAX_PAGES {
            self.0.push(page);
        }
    }
}

/// The pages of one allocation that have been touched.
#[derive(Default)]
pub struct Table {
    first: Option<Box<Page>>,
    near: Vec<Option<Box<Page>>>,
    far: HashMap<u64, Option<Box<Page>>>,
}

impl Table {
    /// Pages past 16 MiB are hashed, so that a huge allocation costs only what is touched.
    const NEAR: u64 = 4096;

    #[inline(always)]
    pub fn entry(&mut self, index: u64) -> &mut Option<Box<Page>> {
        if index == 0 {
            &mut self.first
        } else if index < self.near.len() as u64 {
            &mut self.near[index as usize]
        } else {
            self.new_entry(index)
        }
    }

    #[inline(never)]
    fn new_entry(&mut self, index: u64) -> &mut Option<Box<Page>> {
        if index < Self::NEAR {
            self.near.resize_with(index as usize + 1, || None);
            &mut self.near[index as usize]
        } else {
            self.far.entry(index).or_default()
        }
    }

    pub fn get(&self, index: u64) -> Option<&Page> {
        match index {
            0 => self.first.as_deref(),
            1..Self::NEAR => self.near.get(index as usize)?.as_deref(),
            _ => self.far.get(&index)?.as_deref(),
        }
    }

    pub fn indices(&self) -> impl Iterator<Item = u64> {
        let all = (0..self.near.len().max(1) as u64).chain(self.far.keys().copied());
        all.filter(|&index| self.get(index).is_some())
    }

    pub fn clear(&mut self, pool: &mut Pool) {
        let pages = self
            .first
            .take()
            .into_iter()
            .chain(std::mem::take(&mut self.near).into_iter().flatten());
        pages.for_each(|page| pool.give(page));
        if !self.far.is_empty() {
            std::mem::take(&mut self.far)
                .into_values()
                .flatten()
                .for_each(|page| pool.give(page));
        }
    }
}
