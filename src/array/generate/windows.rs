//! How a filter moves over an image, for convolutions and pools.

use super::shapes::{self, MAX_ELEMENTS};
use crate::entropy::Entropy;

/// A filter along one spatial axis.
#[derive(Clone, Copy)]
pub struct Filter {
    pub size: usize,
    pub stride: usize,
    pub padding: usize,
    pub dilation: usize,
}

impl Filter {
    fn any(entropy: &mut Entropy<'_>) -> Self {
        let size = entropy.size(64, |entropy| {
            entropy.weighted(&[(6, 1), (5, 2), (8, 3), (1, 4), (1, 5), (1, 7)])
        });
        let dilation = entropy.weighted(&[(12, 1), (3, 2), (1, 3)]);
        // Enough to keep the image's size, or so much that some windows hold nothing else.
        let (same, beyond) = (dilation * (size / 2), dilation * size + 1);
        Self {
            size: size.max(1),
            stride: entropy.weighted(&[(10, 1), (6, 2), (2, 3), (1, 5)]),
            padding: entropy.weighted(&[(8, 0), (4, 1), (4, same), (1, 2), (1, beyond)]),
            dilation,
        }
    }

    /// Shortens the filter until it fits in a padded axis, or lengthens it now and then to fill it.
    pub fn fit(mut self, entropy: &mut Entropy<'_>, length: usize) -> Self {
        let most = (length + 2 * self.padding).div_ceil(self.dilation).max(1);
        if self.size > most || (most <= 40 && entropy.one_in(16)) {
            self.size = most;
        }
        self
    }
}

/// A filter for each of `count` axes: often one and the same, which is all that some libraries take.
pub fn filters(entropy: &mut Entropy<'_>, count: usize) -> Vec<Filter> {
    let (first, are_alike) = (Filter::any(entropy), entropy.one_in(2));
    let filter = |axis| match axis {
        0 => first,
        _ if are_alike && !entropy.one_in(3) => first,
        _ if are_alike => Filter {
            size: Filter::any(entropy).size,
            ..first
        },
        _ => Filter::any(entropy),
    };
    (0..count).map(filter).collect()
}

/// One of a filter's numbers, for each axis.
pub fn each(filters: &[Filter], number: fn(&Filter) -> usize) -> Vec<usize> {
    filters.iter().map(number).collect()
}

/// A batch of images, as `[batch, channels, lengths..]`.
pub fn images(entropy: &mut Entropy<'_>, channels: usize, spatial_axes: usize) -> Vec<usize> {
    let batch = entropy.weighted(&[(30, 1), (12, 2), (5, 3), (1, 0)]);
    let budget = entropy.weighted(&[(60, 100), (32, 500), (8, 2500)]);
    let pixels = (budget / (batch * channels).max(1)).max(6);
    let side = if spatial_axes == 1 {
        pixels.min(300)
    } else {
        pixels.isqrt() * 3 / 2
    };
    let mut shape = vec![batch, channels];
    shape.extend((0..spatial_axes).map(|_| shapes::length(entropy, side, MAX_ELEMENTS)));
    let (rank, any) = (shape.len(), entropy.below(shape.len()));
    match entropy.below(100) {
        0..=19 => shape[rank - 1] = shape[2],
        // Every axis as long as the channels hides a mix-up of two, or lets one pass a shape check.
        20..=27 => shape = vec![channels.clamp(1, 5); rank],
        28..=30 => {
            shape
                .iter_mut()
                .for_each(|length| *length = (*length).min(2));
            shape[any] = shapes::near_limit(entropy);
        }
        99 => shape[any] = 0,
        _ => {}
    }
    shape
}
