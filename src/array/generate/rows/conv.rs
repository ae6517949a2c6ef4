//! Convolutions, pools and resizing.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::Step;
use stridefuzz_oracles::array::ops::{Conv, ConvTranspose, Pool, PoolKind, Resize, ResizeMode};
use strum::VariantArray;

use super::{Builder, MOSTLY_EXACT, Row, VARIED, keep_depth, request, row, shape_of, shapes};
use crate::array::generate::windows::{self, Filter, each};

pub const ROWS: &[Row] = &[
    row(5, MOSTLY_EXACT, conv)
        .on(DType::is_float)
        .shaped(images),
    row(3, MOSTLY_EXACT, conv_transpose)
        .on(DType::is_float)
        .shaped(images),
    row(2, VARIED, pool).on(DType::is_float).shaped(images),
    row(2, MOSTLY_EXACT, resize)
        .on(DType::is_float)
        .shaped(images),
];

fn images(b: &mut Builder<'_, '_>) -> Vec<usize> {
    let entropy = &mut *b.entropy;
    let room = if b.huge_count.is_some() { 4 } else { 70 };
    let groups = entropy.weighted(&[(6, 1), (2, 2), (1, 3)]);
    let (channels, axes) = (
        shapes::channels(entropy, room / groups),
        entropy.pick(&[2, 2, 1]),
    );
    let mut shape = windows::images(entropy, groups * channels, axes);
    if let Some(count) = b.huge_count {
        let count = shapes::part_of(entropy, count);
        let last = shape.len() - 1;
        shapes::enlarge(entropy, &mut shape, &[0, 0, 1, 2, 2, last, last], count);
    }
    shape
}

/// The channels of `x` and its spatial lengths, if it is a batch of images.
fn split(b: &Builder<'_, '_>, x: usize) -> Option<(usize, Vec<usize>)> {
    let (x, shape) = (b.layout(x), shape_of(b, x));
    (x.dtype.is_float() && (3..=4).contains(&x.rank())).then(|| (shape[1], shape[2..].to_vec()))
}

/// The number of groups, and each group's output channels, for a convolution of `x`.
fn groups_and_outputs(
    b: &mut Builder<'_, '_>,
    x: usize,
    filters: &[Filter],
) -> Option<(usize, usize)> {
    let (channels, count) = (b.layout(x).shape[1], b.layout(x).len());
    let divisors = (2..=channels.clamp(3, 64)).filter(|&n| channels.is_multiple_of(n));
    let some = b.entropy.weighted_from(divisors.map(|n| (64 / n, n)));
    let depthwise = channels.max(1);
    let groups = match b.entropy.below(8) {
        _ if channels > shapes::MAX_ELEMENTS => depthwise,
        0..=3 => 1,
        4..=6 => some.unwrap_or(1),
        _ => depthwise,
    };
    let (inputs, taps) = (
        channels / groups,
        filters.iter().map(|f| f.size).product::<usize>(),
    );
    keep_depth(b, inputs * taps)?;
    let terms = b
        .entropy
        .weighted(&[(12, 20_000), (7, 100_000), (1, 600_000)]);
    let outputs = match b.growth(count) {
        Some(factor) => inputs * factor,
        None if b.entropy.one_in(8) => inputs,
        None => shapes::channels(b.entropy, (terms / (count * taps).max(1)).max(2)),
    };
    Some((groups, outputs))
}

fn weights(b: &mut Builder<'_, '_>, x: usize, lead: [usize; 2], of: &[Filter]) -> Option<usize> {
    let shape = [&lead[..], &each(of, |f| f.size)].concat();
    let w = b.another(b.layout(x).dtype, shape)?;
    if b.entropy.one_in(8) {
        // Products of one sign, which a half type cannot add up.
        for operand in [x, w] {
            let fill = b.range(1, 16);
            b.refill(operand, fill);
        }
    }
    Some(w)
}

fn conv(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let (channels, lengths) = split(b, x)?;
    let filters = windows::filters(b.entropy, lengths.len())
        .into_iter()
        .zip(lengths);
    let filters: Vec<_> = filters
        .map(|(f, length)| f.fit(b.entropy, length))
        .collect();
    let (groups, outputs) = groups_and_outputs(b, x, &filters)?;
    let w = weights(b, x, [groups * outputs, channels / groups], &filters)?;
    let op = Conv {
        stride: each(&filters, |f| f.stride),
        padding: each(&filters, |f| f.padding),
        dilation: each(&filters, |f| f.dilation),
        groups,
    };
    request(op, &[x, w])
}

fn conv_transpose(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let (channels, lengths) = split(b, x)?;
    let mut filters = windows::filters(b.entropy, lengths.len());
    let (mut output_padding, choice) = (Vec::new(), b.entropy.below(6));
    for (f, length) in filters.iter_mut().zip(lengths) {
        let extra = choice % f.stride.max(f.dilation);
        // Padding is cut from both ends of the result, and must leave something.
        let last = length.saturating_sub(1) * f.stride + f.dilation * (f.size - 1) + extra;
        f.padding = f.padding.min(last / 2);
        output_padding.push(extra);
    }
    let (groups, outputs) = groups_and_outputs(b, x, &filters)?;
    let w = weights(b, x, [channels, outputs], &filters)?;
    let op = ConvTranspose {
        stride: each(&filters, |f| f.stride),
        padding: each(&filters, |f| f.padding),
        output_padding,
        dilation: each(&filters, |f| f.dilation),
        groups,
    };
    request(op, &[x, w])
}

fn pool(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let (_, lengths) = split(b, x)?;
    let mut filters = windows::filters(b.entropy, lengths.len());
    let (is_padded, tiles) = (b.entropy.one_in(2), b.entropy.one_in(4));
    for (f, length) in filters.iter_mut().zip(lengths) {
        let padding = if is_padded {
            f.padding.clamp(1, 3).min(f.size / 2)
        } else {
            0
        };
        *f = Filter {
            padding,
            dilation: 1,
            ..*f
        }
        .fit(b.entropy, length);
        if tiles {
            f.stride = f.size;
        }
    }
    let op = Pool {
        kind: b.entropy.pick(&[PoolKind::Max, PoolKind::Avg]),
        size: each(&filters, |f| f.size),
        stride: each(&filters, |f| f.stride),
        padding: each(&filters, |f| f.padding),
    };
    request(op, &[x])
}

fn resize(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let (_, lengths) = split(b, x)?;
    let length = |length: usize| match b.entropy.below(8) {
        0 => length,
        1 => 2 * length,
        2 => length.div_ceil(2),
        3 if length > shapes::MAX_ELEMENTS => length + 1,
        _ => shapes::length(b.entropy, 2 * length + 5, shapes::MAX_ELEMENTS),
    };
    let mut size: Vec<_> = lengths.into_iter().map(length).collect();
    if let Some(factor) = b.growth(b.layout(x).len()) {
        let axis = b.entropy.below(size.len());
        size[axis] = b.layout(x).shape[2 + axis] * factor + b.entropy.below(2);
    }
    let mode = b.entropy.pick(ResizeMode::VARIANTS);
    let align_corners = mode == ResizeMode::Bilinear && b.entropy.one_in(2);
    request(
        Resize {
            size,
            mode,
            align_corners,
        },
        &[x],
    )
}
