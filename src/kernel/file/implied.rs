//! The conditions that no kernel file needs to state. They steer the generator as `require` does.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::syntax::Formula::{self, Constant};
use stridefuzz_oracles::syntax::Operator::{
    Add, And, CeilDiv, Divide, Equal, GreaterEqual, Less, LessEqual, Min, Multiply, Or, Remainder,
    Subtract,
};
use stridefuzz_oracles::syntax::Span;

use crate::kernel::scope::Value;
use crate::kernel::spec::{Access, Arg, Buffer, Condition, Contents, Param, Role};
use crate::sizes::MAX_CASE_BYTES;

pub fn by_arguments(args: &[Arg], params: &[Param], all: Span) -> Vec<Condition> {
    let mut conditions = Vec::new();
    let mut total = Constant(0);
    for arg in args {
        let (name, dtype) = (&arg.name, arg.dtype);
        let mut add = |formula: Formula, demand: &str| {
            conditions.push(Condition {
                formula,
                span: params[arg.param].span.clone(),
                demand: demand.into(),
            });
        };
        let given = match (&arg.role, arg.contents()) {
            (Role::Given(values), _) | (_, Some(Contents::Listed(values))) => &values[..],
            _ => &[],
        };
        for value in given {
            if let (Value::Size(formula), false) = (value, dtype.is_float()) {
                add(
                    fits(formula, formula, dtype),
                    &format!("let `{name}` fit {dtype}"),
                );
            }
        }
        let is_empty = arg
            .buffer()
            .map_or(Constant(0), |buffer| count(buffer).with(Equal, Constant(0)));
        if let Some(Contents::Range(Value::Size(low), Value::Size(high))) = arg.contents() {
            let last = high.clone().with(Subtract, Constant(1));
            let is_sound = low
                .clone()
                .with(Less, high.clone())
                .with(And, fits(low, &last, dtype));
            add(
                is_sound.with(Or, is_empty.clone()),
                &format!("give `{name}` a range of values that is not empty and fits {dtype}"),
            );
        }
        let Some(buffer) = arg.buffer() else { continue };
        let extents = buffer
            .shape
            .iter()
            .chain(buffer.strides.iter().flatten())
            .chain([&buffer.pad]);
        for extent in
            extents.filter(|extent| !matches!(extent, Formula::Variable(_) | Constant(0..)))
        {
            add(
                extent.clone().with(GreaterEqual, Constant(0)),
                &format!("keep the shape and strides of `{name}` from being negative"),
            );
        }
        if let (Some(strides), true) = (&buffer.strides, buffer.access != Access::In) {
            for apart in no_overlap(&buffer.shape, strides) {
                add(
                    apart.with(Or, is_empty.clone()),
                    &format!("keep the elements of `{name}` from overlapping"),
                );
            }
        }
        total = total.with(
            Add,
            span(buffer)
                .with(Multiply, Constant(dtype.size() as i128))
                .with(Add, buffer.pad.clone()),
        );
    }
    let demand = format!("keep the buffers within {} GiB", MAX_CASE_BYTES >> 30);
    conditions.push(Condition {
        formula: total.with(LessEqual, Constant(MAX_CASE_BYTES.into())),
        span: all,
        demand,
    });
    conditions
}

pub fn no_division_by_zero(formula: Formula, span: Span) -> Option<Condition> {
    let may_be_zero = |part: &Formula| matches!(part, Formula::Apply(Divide | Remainder | CeilDiv, _, by) if !matches!(**by, Constant(1..)));
    let divides = formula.parts().any(may_be_zero);
    divides.then(|| Condition {
        formula: formula.clone().with(Equal, formula),
        span,
        demand: "keep this from dividing by zero".into(),
    })
}

fn fits(low: &Formula, high: &Formula, dtype: DType) -> Formula {
    let (least, most) = dtype.int_range().into_inner();
    let below = high.clone().with(LessEqual, Constant(most));
    match low {
        Formula::Variable(_) => below,
        _ => below.with(And, low.clone().with(GreaterEqual, Constant(least))),
    }
}

fn count(buffer: &Buffer) -> Formula {
    buffer
        .shape
        .iter()
        .cloned()
        .reduce(|count, length| count.with(Multiply, length))
        .unwrap_or(Constant(1))
}

/// The elements from the first to the last, gaps included.
fn span(buffer: &Buffer) -> Formula {
    let Some(strides) = &buffer.strides else {
        return count(buffer);
    };
    let reach = |(length, stride): (&Formula, &Formula)| {
        length
            .clone()
            .with(Subtract, Constant(1))
            .with(Multiply, stride.clone())
    };
    let span = buffer
        .shape
        .iter()
        .zip(strides)
        .map(reach)
        .fold(Constant(1), |span, reach| span.with(Add, reach));
    span.with(Multiply, count(buffer).with(Min, Constant(1)))
}

/// Of any two axes that are longer than 1, one steps over the whole of the other.
fn no_overlap(shape: &[Formula], strides: &[Formula]) -> Vec<Formula> {
    let is_short = |i: usize| shape[i].clone().with(LessEqual, Constant(1));
    let clears = |i: usize, j: usize| {
        strides[i].clone().with(
            GreaterEqual,
            strides[j].clone().with(Multiply, shape[j].clone()),
        )
    };
    let mut conditions = Vec::new();
    for (i, stride) in strides.iter().enumerate() {
        conditions.push(
            stride
                .clone()
                .with(GreaterEqual, Constant(1))
                .with(Or, is_short(i)),
        );
        conditions.extend((0..i).map(|j| {
            clears(i, j)
                .with(Or, clears(j, i))
                .with(Or, is_short(i))
                .with(Or, is_short(j))
        }));
    }
    conditions
}
