//! Stretches of an allocation whose bytes are made only when they are touched.

use std::ops::Range;
use std::sync::Arc;

use super::{Background, State};

/// Fills a slice with the bytes from an offset on.
pub type Source = Arc<dyn Fn(u64, &mut [u8]) + Send + Sync>;

#[derive(Clone)]
pub enum Content {
    Plain(Background),
    Formula(Source),
}

#[derive(Clone)]
pub struct Extent {
    pub range: Range<u64>,
    pub content: Content,
    /// What to add to an offset in the allocation to get that in the content.
    pub shift: u64,
    /// Whether something that did not run may have stored here since.
    pub unknown: bool,
}

impl Extent {
    pub fn new(range: Range<u64>, content: Content) -> Self {
        Self {
            range,
            content,
            shift: 0,
            unknown: false,
        }
    }

    fn cut(&self, range: Range<u64>) -> Self {
        Self {
            range,
            ..self.clone()
        }
    }

    /// Produces the bytes from `offset` on, which must lie inside.
    pub fn produce(&self, offset: u64, data: &mut [u8]) -> State {
        let offset = offset.wrapping_add(self.shift);
        let state = match &self.content {
            Content::Plain(background) => background.produce(offset, data),
            Content::Formula(source) => {
                source(offset, data);
                State::Defined
            }
        };
        if self.unknown { State::Unknown } else { state }
    }
}

/// Extents in order, none overlapping. Between them lies the allocation's background.
#[derive(Default)]
pub struct Extents(Vec<Extent>);

impl Extents {
    /// Produces the bytes from `offset` on, and tells `state` of each part of them.
    pub fn produce(
        &self,
        background: Background,
        offset: u64,
        data: &mut [u8],
        mut state: impl FnMut(Range<usize>, State),
    ) {
        if self.0.is_empty() {
            return state(0..data.len(), background.produce(offset, data));
        }
        self.cover(offset..offset + data.len() as u64, background, |extent| {
            let part = (extent.range.start - offset) as usize..(extent.range.end - offset) as usize;
            state(
                part.clone(),
                extent.produce(extent.range.start, &mut data[part]),
            );
        });
    }

    fn touching(&self, range: &Range<u64>) -> Range<usize> {
        self.0
            .partition_point(|extent| extent.range.end <= range.start)
            ..self
                .0
                .partition_point(|extent| extent.range.start < range.end)
    }

    /// Visits extents that make up exactly `range`.
    pub fn cover(&self, range: Range<u64>, background: Background, mut visit: impl FnMut(Extent)) {
        let gap = |range| Extent::new(range, Content::Plain(background));
        let mut at = range.start;
        for extent in &self.0[self.touching(&range)] {
            let part = extent.range.start.max(at)..extent.range.end.min(range.end);
            if at < part.start {
                visit(gap(at..part.start));
            }
            at = part.end;
            visit(extent.cut(part));
        }
        if at < range.end {
            visit(gap(at..range.end));
        }
    }

    pub fn insert(&mut self, new: Extent) {
        let touching = self.touching(&new.range);
        let (old, Range { start, end }) = (&self.0[touching.clone()], new.range.clone());
        let before = old.first().filter(|first| first.range.start < start);
        let after = old.last().filter(|last| last.range.end > end);
        let pieces = [
            before.map(|first| first.cut(first.range.start..start)),
            Some(new),
            after.map(|last| last.cut(end..last.range.end)),
        ];
        self.0.splice(touching, pieces.into_iter().flatten());
    }
}

/// The same members as `ranges` have, in order and in as few ranges as can hold them.
pub fn merge(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let joins = next.start <= last.end;
        if joins {
            last.end = last.end.max(next.end);
        }
        joins
    });
    ranges
}
