//! Arrays that are put together from pieces of others.

use stridefuzz_oracles::array::Step;
use stridefuzz_oracles::array::ops::{
    Assign, Concatenate, Pad, PadMode, Repeat, Run, Side, Slice, SlidingWindows, Stack, Tile,
    Triangle, Update, UpdateOp,
};
use strum::VariantArray;

use super::{
    Builder, MOSTLY_EXACT, OFTEN_SPECIAL, Row, axis, request, row, shape_of, shape_to_grow, shapes,
    slices,
};

pub const ROWS: &[Row] = &[
    row(4, MOSTLY_EXACT, concatenate).shaped(shape_to_grow),
    row(2, MOSTLY_EXACT, stack).shaped(shape_to_grow),
    row(2, MOSTLY_EXACT, repeat).shaped(shape_to_grow),
    row(2, MOSTLY_EXACT, tile).shaped(shape_to_grow),
    row(4, MOSTLY_EXACT, pad).shaped(shape_to_grow),
    row(3, MOSTLY_EXACT, assign),
    row(2, OFTEN_SPECIAL, triangle),
    row(2, MOSTLY_EXACT, sliding_windows),
    row(4, MOSTLY_EXACT, update),
];

/// `x` among others, whose shapes `shape` draws. Now and then they are more than one launch takes.
fn pieces(
    b: &mut Builder<'_, '_>,
    x: usize,
    mut shape: impl FnMut(&mut Builder<'_, '_>) -> Vec<usize>,
) -> Option<Vec<usize>> {
    let mut pieces = vec![x];
    for _ in 0..b.entropy.weighted(&[(1, 0), (8, 1), (4, 2), (1, 4)]) {
        let shape = shape(b);
        pieces.push(b.another(b.layout(x).dtype, shape)?);
    }
    if b.layout(x).len() < 100 && b.entropy.one_in(12) {
        let count = b.entropy.pick(&[8, 9, 16, 17, 33, 65, 129]);
        pieces = pieces.into_iter().cycle().take(count).collect();
    }
    let first = b.entropy.below(pieces.len());
    pieces.rotate_left(first);
    Some(pieces)
}

fn concatenate(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let (position, axis) = axis(b, x, |_| true)?;
    let piece = |b: &mut Builder<'_, '_>| {
        let (mut shape, growth) = (shape_of(b, x), b.growth(b.layout(x).len()));
        let length = shape[position];
        shape[position] = match (growth, b.entropy.below(12)) {
            (Some(factor), 0..=8) => length * (factor - 1),
            (_, 0..=3) => length,
            (_, 11) => 0,
            _ => shapes::length(b.entropy, length + 3, shapes::MAX_ELEMENTS),
        };
        shape
    };
    request(Concatenate { axis }, &pieces(b, x, piece)?)
}

fn stack(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let rank = b.layout(x).rank() + 1;
    let axis = b.entropy.below(rank);
    let axis = shapes::spell_axis(b.entropy, axis, rank);
    request(Stack { axis }, &pieces(b, x, |b| shape_of(b, x))?)
}

/// How many copies to make of `x`.
fn copies(b: &mut Builder<'_, '_>, x: usize) -> usize {
    let count = b.layout(x).len();
    b.growth(count)
        .unwrap_or_else(|| match b.entropy.below(16) {
            0..=11 => b.entropy.range(1..=4),
            15 => 0,
            _ => shapes::length(b.entropy, 2100 / count.max(1), shapes::MAX_ELEMENTS),
        })
}

fn repeat(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let (axis, repeats) = (axis(b, x, |_| true)?.1, copies(b, x));
    request(Repeat { repeats, axis }, &[x])
}

fn tile(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let rank = b.layout(x).rank();
    let fewer = b.entropy.range(0..=rank);
    let count = b.entropy.pick(&[rank, rank, rank + 1, fewer]);
    let mut reps: Vec<_> = (0..count).map(|_| b.entropy.pick(&[1, 1, 1, 2])).collect();
    if count > 0 {
        reps[b.entropy.below(count)] = copies(b, x);
    }
    request(Tile { reps }, &[x])
}

fn pad(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let (shape, mode) = (shape_of(b, x), b.entropy.pick(PadMode::VARIANTS));
    let mut widths = vec![[0, 0]; shape.len()];
    let padded = b.entropy.range(1..=3);
    for axis in shapes::permutation(b.entropy, shape.len())
        .into_iter()
        .take(padded)
    {
        let length = shape[axis];
        widths[axis] = [(); 2].map(|()| match b.entropy.below(8) {
            // A reflection reaches the far edge, and turns again.
            7 if length < 40 => (length * b.entropy.range(1..=2) + b.entropy.below(3)).max(1) - 1,
            _ => b.entropy.below(4),
        });
    }
    if let Some(factor) = b.growth(b.layout(x).len()).filter(|_| !shape.is_empty()) {
        let axis = b.entropy.below(shape.len());
        widths[axis][b.entropy.below(2)] = shape[axis] * (factor - 1);
    }
    request(Pad { widths, mode }, &[x])
}

fn assign(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let shape = shape_of(b, x);
    let axes = slices::slices(b.entropy, &shape);
    let to = Slice { axes };
    let mut shape: Vec<_> = to.resolve(&shape).ok()?.iter().map(|run| run.len).collect();
    if b.entropy.one_in(3) {
        shape = shapes::narrowed(b.entropy, &shape);
    }
    request(Assign { to }, &[x, b.another(b.layout(x).dtype, shape)?])
}

fn triangle(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let &[rows, columns] = b.layout(x).shape.last_chunk()?;
    let within = b.entropy.range(0..=rows + columns) as i64 - rows as i64;
    let far = b
        .entropy
        .pick(&[1 << 31, -(1 << 32), 1 << 32, i64::MAX, i64::MIN]);
    let k = b
        .entropy
        .weighted(&[(4, 0), (2, 1), (2, -1), (7, within), (1, far)]);
    let side = b.entropy.pick(&[Side::Upper, Side::Lower]);
    request(Triangle { side, k }, &[x])
}

fn sliding_windows(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let (position, axis) = axis(b, x, |_| true)?;
    let length = b.layout(x).shape[position];
    let size = match b.entropy.below(16) {
        0 | 1 => length,
        15 => 0,
        _ => shapes::length(b.entropy, length.min(9), length).min(length),
    };
    let far = b.entropy.range(1..=length + 1);
    let step = b
        .entropy
        .weighted(&[(5, 1), (2, 2), (1, 3), (1, size.max(1)), (2, far)]);
    request(SlidingWindows { size, axis, step }, &[x])
}

/// Two parts of one array with one shape, which mostly overlap.
fn update(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let (mut to, mut from) = (Vec::new(), Vec::new());
    let shape = shape_of(b, x);
    let moved = b.entropy.below(shape.len().max(1));
    for (axis, length) in shape.into_iter().enumerate() {
        let whole = Run {
            first: 0,
            len: length,
            step: 1,
        };
        let runs = if length == 0 || (axis != moved && !b.entropy.one_in(4)) {
            [whole; 2]
        } else {
            overlapping_runs(b, length)
        };
        to.push(runs[0].to_slice(length));
        from.push(runs[1].to_slice(length));
    }
    let [to, from] = [to, from].map(|axes| Slice { axes });
    let op = b.entropy.pick(UpdateOp::VARIANTS);
    request(Update { to, from, op }, &[x])
}

fn overlapping_runs(b: &mut Builder<'_, '_>, length: usize) -> [Run; 2] {
    let steps = match b.entropy.below(4) {
        0 | 1 => [1, 1],
        2 => [slices::step(b.entropy); 2],
        _ => [(); 2].map(|()| slices::step(b.entropy)),
    };
    let widest = steps[0].abs().max(steps[1].abs()) as usize;
    let most = length.div_ceil(widest);
    // Nearly all of the axis leaves room only for a shift of a few places.
    let len = match b.entropy.below(3) {
        0 => b.entropy.range(1..=most),
        _ => most - b.entropy.below(most.min(5)),
    };
    steps.map(|step| slices::run(b.entropy, length, len, step))
}
