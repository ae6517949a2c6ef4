//! Holding a subject's result against the oracle's.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::ops::CopyMode;
use stridefuzz_oracles::array::{Answer, Conventions, Expected, Layout, Op};

use super::{Host, Placement};
use crate::{Finding, Kind};

/// The finding, if a result's dtype or shape is not the oracle's.
pub fn compare_type(
    what: &str,
    expected: &Layout,
    dtype: DType,
    shape: &[usize],
) -> Result<(), Box<Finding>> {
    if dtype == expected.dtype && shape == expected.shape {
        return Ok(());
    }
    let title = format!(
        "{what} gives {dtype}{shape:?}, not {}{:?}",
        expected.dtype, expected.shape
    );
    Err(Finding::new(Kind::WrongShape, title).into())
}

/// The bits of a downloaded result, once it is known to be whole and of the right type.
pub fn unpack(what: &str, expected: &Layout, host: &Host) -> Result<Vec<u64>, Box<Finding>> {
    compare_type(what, expected, host.dtype, &host.shape)?;
    let size = expected.len() * expected.dtype.size();
    if host.bytes.len() != size {
        let title = format!(
            "{what} gives {} bytes for {}{:?}, not {size}",
            host.bytes.len(),
            host.dtype,
            host.shape
        );
        return Err(Finding::new(Kind::WrongShape, title).into());
    }
    Ok(host.bits())
}

/// The finding, if any of the elements that `what` gave is wrong.
pub fn compare_values(
    what: &str,
    layout: &Layout,
    expected: &Expected,
    got: &[u64],
) -> Result<(), Box<Finding>> {
    compare_values_at(what, layout, expected, got, |i| i)
}

/// The same for some of a result's elements, whose row-major positions `position` gives.
pub fn compare_values_at(
    what: &str,
    layout: &Layout,
    expected: &Expected,
    got: &[u64],
    position: impl Fn(usize) -> usize,
) -> Result<(), Box<Finding>> {
    let dtype = layout.dtype;
    let wrong = expected.mismatches(dtype, got);
    let Some(&first) = wrong.first() else {
        return Ok(());
    };
    let answer = expected.answer(first);
    let rule = match &answer {
        Answer::OneOf(choices) => format!("any of {} values would do", choices.len()),
        Answer::Near { bound, .. } if *bound > 0.0 => {
            format!("the operation's rounding allows {bound:.2e}")
        }
        _ => "compared exactly".into(),
    };
    let (right, index) = (
        dtype.spell(answer.nominal(dtype)),
        layout.index_of(position(first)),
    );
    let title = format!(
        "{what} gives {} at {index:?}, not {right}",
        dtype.spell(got[first])
    );
    let sampled = if got.len() < layout.len() {
        " sampled"
    } else {
        ""
    };
    let detail = format!(
        "{} of {}{sampled} elements differ; {rule}",
        wrong.len(),
        got.len()
    );
    Err(Finding::new(Kind::WrongValue, title).detail(detail).into())
}

/// The finding, if there are row-major positions at which the result is `undefined`.
pub fn describe_undefined(
    what: &str,
    layout: &Layout,
    mut undefined: impl Iterator<Item = usize>,
) -> Result<(), Box<Finding>> {
    let Some(first) = undefined.next() else {
        return Ok(());
    };
    let title = format!(
        "{what} leaves element {:?} undefined",
        layout.index_of(first)
    );
    let detail = format!(
        "{} of {} elements were never written, or come from memory that never was",
        undefined.count() + 1,
        layout.len()
    );
    Err(Finding::new(Kind::Uninitialized, title)
        .detail(detail)
        .into())
}

/// The finding, if a result lies wrongly in its operand's buffer, or shares it when it must not, or
/// does not when it must. `expected` is the oracle's layout for the operand as the subject has it.
pub fn compare_placement(
    op: &Op,
    operand: &Placement,
    expected: &Layout,
    got: &Placement,
    conventions: &Conventions,
) -> Result<(), Box<Finding>> {
    let (is_view, could_be) = (got.buffer == operand.buffer, op.is_view(&[&operand.layout]));
    let must_be = match op {
        Op::Reshape(reshape) => {
            could_be && (conventions.reshape_views || reshape.copy == CopyMode::Never)
        }
        _ => false,
    };
    let fault = match op {
        _ if expected.is_empty() => return Ok(()),
        _ if is_view && could_be && !got.layout.addresses_match(expected) => format!(
            "gives strides {:?} at offset {}, not {:?} at {}",
            got.layout.strides, got.layout.offset, expected.strides, expected.offset
        ),
        Op::Reshape(_) | Op::Copy(_) if is_view && !could_be => {
            "gives a view where it must copy".into()
        }
        _ if must_be && !is_view => "copies although a view exists".into(),
        _ => return Ok(()),
    };
    Err(
        Finding::new(Kind::WrongShape, format!("{} {fault}", op.name()))
            .told_apart_by(&fault)
            .into(),
    )
}
