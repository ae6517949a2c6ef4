//! What the operations on `[batch, channel, length]` and `[batch, channel, height, width]` share.

use super::require_dtype;
use crate::array::layout::checked_length;
use crate::array::{Layout, NoResult, invalid};
use crate::syntax::{Arguments, Expr, Kind, SyntaxError};

/// Reads a list with an entry for each spatial axis, or one number for them all.
pub(super) fn per_axis(text: &Expr, rank: usize) -> Result<Vec<usize>, SyntaxError> {
    match text.kind {
        Kind::List(_) => text.ints(),
        _ => Ok(vec![text.int()?; rank.saturating_sub(2)]),
    }
}

pub(super) fn per_axis_or(
    arguments: &mut Arguments<'_>,
    name: &'static str,
    default: usize,
    rank: usize,
) -> Result<Vec<usize>, SyntaxError> {
    arguments.or(name, vec![default; rank.saturating_sub(2)], |text| {
        per_axis(text, rank)
    })
}

/// The lengths of the spatial axes of a float array, for which each of `lists` must have an entry.
pub(super) fn spatial_axes<'a>(
    name: &str,
    x: &'a Layout,
    lists: &[&[usize]],
) -> Result<&'a [usize], NoResult> {
    require_dtype(name, x.dtype, x.dtype.is_float())?;
    if !(3..=4).contains(&x.rank()) {
        return invalid(format!("{name} takes rank 3 or 4, not {}", x.rank()));
    }
    match lists.iter().find(|list| list.len() != x.rank() - 2) {
        Some(list) => invalid(format!(
            "{list:?} does not have an entry for each spatial axis of {:?}",
            x.shape
        )),
        None => Ok(&x.shape[2..]),
    }
}

/// The height and width in a list of one or two entries. One entry is the width of a single row.
pub(super) fn plane<T: Copy>(list: &[T], row: T) -> [T; 2] {
    list.last_chunk().copied().unwrap_or([row, list[0]])
}

/// A padded length or a span, which some libraries hold in a signed integer.
pub(super) fn checked_coordinate(length: Option<usize>) -> Result<usize, NoResult> {
    match checked_length(length)? {
        length if i64::try_from(length).is_ok() => Ok(length),
        _ => Err(NoResult::Undefined(
            "libraries differ on a padded length between 2^63 and 2^64".into(),
        )),
    }
}

/// A filter that moves along one axis.
#[derive(Clone, Copy)]
pub(super) struct Sweep {
    pub taps: usize,
    pub stride: usize,
    pub dilation: usize,
    /// Before the first element.
    pub padding: usize,
}

impl Sweep {
    /// The one tap on a single row.
    pub const STILL: Self = Self {
        taps: 1,
        stride: 1,
        dilation: 1,
        padding: 0,
    };

    /// The length that the filter covers.
    pub fn span(self) -> Result<usize, NoResult> {
        if [self.taps, self.stride, self.dilation].contains(&0) {
            return invalid("a filter's size, stride or dilation is 0");
        }
        checked_coordinate(
            (self.taps - 1)
                .checked_mul(self.dilation)
                .and_then(|n| n.checked_add(1)),
        )
    }

    /// How many places the filter has on an axis that is padded at both ends.
    pub fn places(self, length: usize) -> Result<usize, NoResult> {
        let padded = checked_coordinate(
            self.padding
                .checked_mul(2)
                .and_then(|n| n.checked_add(length)),
        )?;
        match padded.checked_sub(self.span()?) {
            Some(room) => Ok(room / self.stride + 1),
            None => invalid(format!(
                "a filter that covers {} does not fit in {padded}",
                self.span()?
            )),
        }
    }

    /// The index under a tap of the filter at a place, unless that is padding.
    pub fn under(self, place: usize, tap: usize, length: usize) -> Option<usize> {
        let index = (place * self.stride + tap * self.dilation).checked_sub(self.padding)?;
        (index < length).then_some(index)
    }

    /// The place, of `places`, from which a tap lies over `index`.
    pub fn over(self, index: usize, tap: usize, places: usize) -> Option<usize> {
        let distance = (index + self.padding).checked_sub(tap * self.dilation)?;
        (distance.is_multiple_of(self.stride) && distance / self.stride < places)
            .then_some(distance / self.stride)
    }
}
