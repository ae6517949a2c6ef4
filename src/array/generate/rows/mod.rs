//! The operations that the generator knows: one row each.

mod assemble;
mod binary_conv;
mod conv;
mod elementwise;
mod index;
mod matmul;
mod reduce;
mod views;

use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::{Data, Op, Step};

use super::builder::{Builder, DataMix};
use super::{Target, shapes, slices};

/// Makes a valid request on the given first operand, building any others that it needs.
type Build = fn(&mut Builder<'_, '_>, usize) -> Option<Step>;

pub struct Row {
    pub weight: usize,
    pub data: DataMix,
    /// The dtypes that a new first operand may have.
    pub dtypes: fn(DType) -> bool,
    /// Draws the shape of a new first operand.
    pub shape: fn(&mut Builder<'_, '_>) -> Vec<usize>,
    pub build: Build,
}

const TABLE: [(Target, &[Row]); 9] = [
    (Target::Reshape, views::RESHAPE),
    (Target::Strides, views::ROWS),
    (Target::Strides, assemble::ROWS),
    (Target::Elementwise, elementwise::ROWS),
    (Target::Reduce, reduce::ROWS),
    (Target::Index, index::ROWS),
    (Target::Matmul, matmul::ROWS),
    (Target::Conv, conv::ROWS),
    (Target::BinaryConv, binary_conv::ROWS),
];

pub fn of(target: Target) -> impl Iterator<Item = &'static Row> + Clone {
    TABLE
        .iter()
        .filter(move |&&(own, _)| target == own || target == Target::Program)
        .flat_map(|&(_, rows)| rows)
}

const MOSTLY_EXACT: DataMix = [(4, Data::Exact), (1, Data::Real), (1, Data::Special)];

/// For rounding, and for extrema: among many small integers the largest occurs more than once,
/// which would hide a dropped element.
const VARIED: DataMix = [(1, Data::Exact), (2, Data::Real), (1, Data::Special)];

/// For an operation that must keep a NaN or an infinity out of its result, or let it through.
const OFTEN_SPECIAL: DataMix = [(3, Data::Exact), (1, Data::Real), (3, Data::Special)];

/// A row for any dtype and shape.
const fn row(weight: usize, data: DataMix, build: Build) -> Row {
    Row {
        weight,
        data,
        dtypes: |_| true,
        shape: any_shape,
        build,
    }
}

impl Row {
    const fn on(self, dtypes: fn(DType) -> bool) -> Self {
        Self { dtypes, ..self }
    }

    const fn shaped(self, shape: fn(&mut Builder<'_, '_>) -> Vec<usize>) -> Self {
        Self { shape, ..self }
    }
}

fn is_number(dtype: DType) -> bool {
    dtype != DType::Bool
}

fn any_shape(b: &mut Builder<'_, '_>) -> Vec<usize> {
    match b.huge_count {
        Some(count) => shapes::dense(b.entropy, count),
        None => shapes::shape(b.entropy),
    }
}

/// For an operation whose result can be far larger than its operand, so that either may be the
/// huge one.
fn shape_to_grow(b: &mut Builder<'_, '_>) -> Vec<usize> {
    match b.huge_count {
        Some(count) if !b.entropy.one_in(3) => {
            let count = shapes::part_of(b.entropy, count);
            shapes::dense(b.entropy, count)
        }
        _ => shapes::shape(b.entropy),
    }
}

fn request(op: impl Into<Op>, operands: &[usize]) -> Option<Step> {
    Some(Step {
        op: op.into(),
        operands: operands.to_vec(),
    })
}

fn shape_of(b: &Builder<'_, '_>, x: usize) -> Vec<usize> {
    b.layout(x).shape.clone()
}

/// One of `choices` that `takes` the operand's dtype.
fn suited<T: std::marker::Copy>(
    b: &mut Builder<'_, '_>,
    x: usize,
    choices: &[T],
    takes: fn(T, DType) -> bool,
) -> Option<T> {
    let dtype = b.layout(x).dtype;
    b.entropy.weighted_from(
        choices
            .iter()
            .map(|&op| (usize::from(takes(op, dtype)), op)),
    )
}

/// One of the operand's axes whose length is `wanted`: its position, and how the request spells it.
fn axis(b: &mut Builder<'_, '_>, x: usize, wanted: fn(usize) -> bool) -> Option<(usize, i64)> {
    let shape = shape_of(b, x);
    let axis = b
        .entropy
        .weighted_from((0..shape.len()).map(|axis| (usize::from(wanted(shape[axis])), axis)))?;
    Some((axis, shapes::spell_axis(b.entropy, axis, shape.len())))
}

/// A lane that is longer than a block takes several passes or a long loop. In a huge case it is
/// checked for faults, but its value can seldom be known, so few of them are kept.
fn keep_lane(b: &mut Builder<'_, '_>, length: usize) -> Option<()> {
    let longest = if b.huge_count.is_some() {
        1024
    } else {
        shapes::MAX_ELEMENTS
    };
    (length <= longest || b.entropy.one_in(8)).then_some(())
}

/// Likewise for the sum behind each element of a huge product or convolution. Every thread walks
/// all of it, so the virtual GPU skips ahead in far shorter ones.
fn keep_depth(b: &mut Builder<'_, '_>, depth: usize) -> Option<()> {
    (b.huge_count.is_none() || depth <= 300 || b.entropy.one_in(16)).then_some(())
}
