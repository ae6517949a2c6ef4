//! The features of a program: its operations, dtypes and kinds of layout.

use stridefuzz_oracles::array::ops::{Conv, ConvTranspose};
use stridefuzz_oracles::array::{Layout, Op, Program};
use stridefuzz_oracles::scramble;

use super::anatomy::weight;
use crate::entropy::hash;
use crate::family::Profile;

/// Features are counters, of which there are few, so later operands share theirs.
const LAST_SLOT: usize = 3;

pub fn profile(program: &Program) -> Profile {
    let layouts = program.layouts();
    let mut profile = Profile {
        weight: weight(program, &layouts),
        huge: is_huge(&layouts),
        ..Profile::default()
    };
    for (position, step) in program.steps.iter().enumerate().take(layouts.len() + 1) {
        let result = layouts.get(position);
        let op = hash(step.op.name().as_bytes())
            ^ variant(&step.op) << 1
            ^ u64::from(result.is_some())
            ^ u64::from(profile.huge) << 7;
        let feature = |aspect: u64, value: u64| scramble(scramble(op ^ aspect << 8) ^ value);
        let mut request = op;
        for (slot, operand) in step.pick(&layouts).into_iter().enumerate() {
            profile
                .features
                .push(feature(2 + slot.min(LAST_SLOT) as u64, kind_of(operand)));
            request = scramble(request ^ kind_of(operand));
        }
        if let Some(result) = result {
            profile.features.extend([
                feature(0, result.dtype as u64),
                feature(1, result.rank() as u64),
            ]);
        }
        profile.requests.push((step.op.name(), request));
    }
    profile
}

pub(super) fn is_huge(layouts: &[Layout]) -> bool {
    layouts.iter().any(|layout| {
        (layout.len() as u64).saturating_mul(layout.dtype.size() as u64) >= crate::sizes::HUGE
    })
}

/// The arguments that send an operation down another path.
fn variant(op: &Op) -> u64 {
    match op {
        Op::Reshape(reshape) => reshape.order as u64 * 3 + reshape.copy as u64,
        Op::Copy(copy) => copy.order as u64,
        Op::Pad(pad) => pad.mode as u64,
        Op::Update(update) => update.op as u64,
        Op::Scatter(scatter) => scatter.reduce as u64,
        Op::Conv(Conv { groups, .. }) | Op::ConvTranspose(ConvTranspose { groups, .. }) => {
            u64::from(*groups > 1)
        }
        Op::Resize(resize) => resize.mode as u64 + u64::from(resize.align_corners),
        Op::BinaryConv(layer) => layer.padding as u64 * 3 + layer.output as u64,
        Op::BinaryMatmul(layer) => layer.output as u64,
        _ => 0,
    }
}

/// A bit for each way in which a layout can differ from a plain one.
fn kind_of(layout: &Layout) -> u64 {
    if layout.is_empty() {
        return 1;
    }
    let strides = || layout.long_axes().map(|(_, stride)| stride);
    let traits = [
        layout.offset != 0,
        !layout.is_contiguous(),
        strides().any(|stride| stride < 0),
        strides().any(|stride| stride == 0),
    ];
    traits
        .into_iter()
        .fold(0, |bits, has| bits << 1 | u64::from(has))
        << 1
}
