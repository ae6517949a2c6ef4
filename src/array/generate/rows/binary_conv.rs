//! Convolutions and products of bit-packed signs.

use stridefuzz_oracles::array::ops::{BinaryConv, BinaryMatmul, BinaryOutput, BinaryPadding};
use stridefuzz_oracles::array::{Data, Fill, Step};
use stridefuzz_oracles::{DType, Number};

use strum::VariantArray;

use super::{Builder, DataMix, Row, keep_depth, request, row, shape_of, shapes};
use crate::array::generate::windows::{self, Filter, each};

pub const ROWS: &[Row] = &[
    row(3, ALL_BITS, binary_conv).on(is_word).shaped(images),
    row(1, ALL_BITS, binary_matmul).on(is_word).shaped(rows),
];

/// Small integers have their upper bits clear.
const ALL_BITS: DataMix = [(0, Data::Exact), (7, Data::Real), (1, Data::Special)];

const WORD: usize = 32;

/// Depths at which a count of 16 bits runs out: signed, with room for a last partial tile,
/// unsigned, and well past.
const DEPTH_LIMITS: [(usize, usize); 4] = [
    (1, 1 << 15),
    (3, (1 << 16) - 512),
    (3, 1 << 16),
    (1, 70_000),
];

/// More words than this in an image's pixels, and a filter is to take them all in at once.
const DEEP: usize = 900;

fn is_word(dtype: DType) -> bool {
    dtype == DType::U32
}

fn words(b: &mut Builder<'_, '_>) -> usize {
    let most = b.entropy.weighted(&[(8, 2), (6, 5), (3, 18), (1, 70)]);
    shapes::length(b.entropy, most, 4096)
}

/// Now and then, the words that bring this many taps to a limit of the depth.
fn deep_words(b: &mut Builder<'_, '_>, taps: usize) -> Option<usize> {
    let words = b.entropy.weighted(&DEPTH_LIMITS) / WORD / taps + b.entropy.pick(&[0, 0, 1]);
    (b.huge_count.is_none() && b.entropy.one_in(40)).then_some(words)
}

fn images(b: &mut Builder<'_, '_>) -> Vec<usize> {
    let [height, width] = b.entropy.pick(&[[1, 1], [1, 1], [1, 2], [2, 2], [3, 3]]);
    if let Some(words) = deep_words(b, height * width) {
        return vec![b.entropy.range(1..=2), height, width, words];
    }
    let words = words(b);
    // The budget is for floats, and a word costs as much as a few of them.
    let mut shape = windows::images(b.entropy, 2 * words, 2);
    shape[1] = shape[1].div_ceil(2);
    shape[1..].rotate_left(1);
    enlarged(b, shape, &[0, 1, 2])
}

fn rows(b: &mut Builder<'_, '_>) -> Vec<usize> {
    let shape = match deep_words(b, 1) {
        Some(words) => vec![b.entropy.range(1..=3), words],
        None if b.entropy.one_in(40) => vec![shapes::near_limit(b.entropy), 1],
        None => vec![shapes::tiled_length(b.entropy, 140), words(b)],
    };
    enlarged(b, shape, &[0])
}

fn enlarged(b: &mut Builder<'_, '_>, mut shape: Vec<usize>, axes: &[usize]) -> Vec<usize> {
    if let Some(count) = b.huge_count {
        let count = shapes::part_of(b.entropy, count);
        shapes::enlarge(b.entropy, &mut shape, axes, count);
    }
    shape
}

fn binary_conv(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let [_, height, width, words] = shape_of(b, x).try_into().ok()?;
    let padding = b.entropy.pick(BinaryPadding::VARIANTS);
    let is_deep = height * width <= 9 && height * width * words > DEEP;
    let filters = windows::filters(b.entropy, 2)
        .into_iter()
        .zip([height, width]);
    let fit = |(filter, length): (Filter, usize)| match padding {
        _ if is_deep => Filter {
            size: length,
            dilation: 1,
            ..filter
        },
        BinaryPadding::Valid => Filter {
            padding: 0,
            ..filter
        }
        .fit(b.entropy, length),
        // It may be larger than the image.
        _ => filter,
    };
    let filters: Vec<_> = filters.map(fit).collect();
    let takes_bits = padding != BinaryPadding::SameZero;
    let (
        operands,
        BinaryMatmul {
            channels,
            clamp,
            output,
        },
    ) = layer(b, x, &each(&filters, |f| f.size), takes_bits)?;
    let op = BinaryConv {
        channels,
        stride: [filters[0].stride, filters[1].stride],
        dilation: [filters[0].dilation, filters[1].dilation],
        padding,
        clamp,
        output,
    };
    request(op, &operands)
}

fn binary_matmul(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let [_, _] = shape_of(b, x).try_into().ok()?;
    let (operands, op) = layer(b, x, &[], true)?;
    request(op, &operands)
}

/// The operands and arguments that do not depend on how a filter of this size moves.
fn layer(
    b: &mut Builder<'_, '_>,
    x: usize,
    size: &[usize],
    takes_bits: bool,
) -> Option<(Vec<usize>, BinaryMatmul)> {
    let (count, words) = (b.layout(x).len(), *b.layout(x).shape.last()?);
    let taps: usize = size.iter().product();
    is_word(b.layout(x).dtype).then_some(())?;
    keep_depth(b, taps * words)?;
    let any = b.entropy.below(WORD);
    let spare = b
        .entropy
        .weighted(&[(3, 0), (1, 1), (1, WORD - 1), (4, any)]);
    let channels = (WORD * words).saturating_sub(spare);
    let terms = b
        .entropy
        .weighted(&[(12, 30_000), (7, 100_000), (1, 600_000)]);
    let filters = match b.growth(count) {
        Some(factor) => words * factor,
        None if b.huge_count.is_some() => shapes::channels(b.entropy, 4 * words),
        None => shapes::channels(b.entropy, (terms / (count * taps).max(1)).max(9)),
    };
    let w = b.another(DType::U32, [&[filters], size, &[words]].concat())?;

    // Random bits differ in about half of their places. Only opposite ones fill an accumulator.
    let depth = (taps * channels) as i128;
    let is_opposite = b.entropy.one_in(if taps * words > DEEP { 2 } else { 16 });
    if is_opposite {
        let few = b.entropy.pick(&[1, 1, 2]);
        let (clear, set) = (b.range(0, few), b.range((1 << WORD) - few, 1 << WORD));
        b.refill(x, clear);
        b.refill(w, set);
    }
    let (mismatches, spread) = (
        if is_opposite { depth } else { depth / 2 },
        depth.isqrt() + 1,
    );

    let output = b.entropy.weighted(&[
        (3, BinaryOutput::F32),
        (2, BinaryOutput::I8),
        (3 * usize::from(takes_bits), BinaryOutput::Bits),
    ]);
    let op = |clamp| BinaryMatmul {
        channels,
        clamp,
        output,
    };
    if output == BinaryOutput::Bits {
        let fill = match b.entropy.below(8) {
            0 => Fill::Formula {
                data: Data::Special,
                seed: b.seed(),
            },
            1 => b.range(-1, depth + 2),
            _ => b.range(mismatches - spread, mismatches + spread),
        };
        let threshold = b.operand(DType::I32, vec![filters], &fill)?;
        return Some((vec![x, w, threshold], op(None)));
    }
    let largest = if is_opposite { depth + 1 } else { 2 * spread };
    let multiplier = per_filter(b, filters, 100.0 / largest as f64)?;
    let bias = per_filter(b, filters, 20.0)?;
    let bound = b.entropy.range(0..=largest.min(1 << 30) as usize) as i32;
    let clamps = [
        (5, None),
        (1, Some([0, i32::MAX])),
        (1, Some([0, 6])),
        (2, Some([-bound, bound / 2])),
    ];
    Some((
        vec![x, w, multiplier, bias],
        op(b.entropy.weighted(&clamps)),
    ))
}

/// Multipliers or biases. Up to `most`, they keep the results within an `i8`.
fn per_filter(b: &mut Builder<'_, '_>, filters: usize, most: f64) -> Option<usize> {
    let fill = match b.entropy.below(8) {
        0 => Fill::Formula {
            data: Data::Special,
            seed: b.seed(),
        },
        1 => b.range(-3, 4),
        _ => b.between(-most, most),
    };
    let operand = b.operand(DType::F32, vec![filters], &fill)?;
    if b.entropy.one_in(3) {
        // Quarters, so that results are exact and some lie halfway between two integers.
        b.spell_out(operand, |hash| {
            Number::Float((hash % 17) as f64 / 4.0 - 2.0)
        });
    }
    Some(operand)
}
