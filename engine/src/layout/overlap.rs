//! Whether positions share elements. An exact answer is NP-hard, so these err towards yes.

use std::ops::RangeInclusive;

use super::{Layout, PerAxis};

impl Layout {
    /// Whether two positions may be the same element. It is false for every slice, flip, permutation
    /// and reshape of a dense array.
    pub fn may_repeat_elements(&self) -> bool {
        let mut axes: PerAxis<_> = self.moving_axes().collect();
        axes.sort_by_key(|&(_, stride)| stride.unsigned_abs());
        let mut reach = 0;
        !self.is_empty()
            && axes.into_iter().any(|(length, stride)| {
                let falls_short = stride.unsigned_abs() <= reach;
                reach += (length - 1) * stride.unsigned_abs();
                falls_short
            })
    }

    /// Whether two layouts of one storage may share an element. They cannot if one ends before the
    /// other starts, or if they interleave at a spacing that every stride keeps to.
    pub fn may_overlap(&self, other: &Layout) -> bool {
        let (ours, theirs) = (self.span(), other.span());
        let strides = self.moving_axes().chain(other.moving_axes());
        let spacing = strides.fold(0, |spacing, (_, stride)| {
            gcd(spacing, stride.unsigned_abs())
        });
        !self.is_empty()
            && !other.is_empty()
            && ours.start() <= theirs.end()
            && theirs.start() <= ours.end()
            && self.offset.abs_diff(other.offset).is_multiple_of(spacing)
    }

    fn moving_axes(&self) -> impl Iterator<Item = (usize, isize)> + Clone {
        self.axes().filter(|&(length, _)| length > 1)
    }

    /// The least and the greatest offset.
    fn span(&self) -> RangeInclusive<isize> {
        let ends = self
            .moving_axes()
            .map(|(length, stride)| (length - 1) as isize * stride);
        let reach =
            |pick: fn(isize, isize) -> isize| ends.clone().map(|end| pick(end, 0)).sum::<isize>();
        self.offset + reach(isize::min)..=self.offset + reach(isize::max)
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn offsets(layout: &Layout) -> Vec<isize> {
        layout
            .axes()
            .fold(vec![layout.offset], |offsets, (length, stride)| {
                let along = |offset| (0..length as isize).map(move |k| offset + k * stride);
                offsets.into_iter().flat_map(along).collect()
            })
    }

    #[test]
    fn no_shared_element_is_missed() {
        let axes = || (0..4).flat_map(|length| [-3, 0, 1, 2, 4].map(|stride| (length, stride)));
        let layouts = |offset| {
            axes().flat_map(move |a| axes().map(move |b| Layout::new([a, b], offset).unwrap()))
        };
        for layout in layouts(20) {
            let own: HashSet<_> = offsets(&layout).into_iter().collect();
            assert!(
                own.len() == layout.len() || layout.may_repeat_elements(),
                "{layout:?}"
            );
            for other in layouts(20).chain(layouts(23)) {
                let is_shared = offsets(&other).iter().any(|offset| own.contains(offset));
                assert!(
                    !is_shared || layout.may_overlap(&other),
                    "{layout:?} {other:?}"
                );
            }
        }
    }

    #[test]
    fn halves_and_interleaved_views_are_apart() {
        let line = |offset, stride| Layout::new([(4, stride)], offset).unwrap();
        assert!(!line(0, 1).may_overlap(&line(7, -1)));
        assert!(!line(0, 2).may_overlap(&line(1, 2)));
        assert!(
            !Layout::new([(2, 3), (3, -1)], 2)
                .unwrap()
                .may_repeat_elements()
        );
    }
}
