//! Each operation as a call of one of the standard's functions.

use serde_json::{Value, json};
use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::ops::*;
use stridefuzz_oracles::array::{Layout, Op, Order, axis_index};

use crate::python::Request;

/// The standard's real dtypes, in the order of `adapter.py`.
pub const DTYPES: [(DType, &str); 11] = [
    (DType::Bool, "bool"),
    (DType::I8, "int8"),
    (DType::I16, "int16"),
    (DType::I32, "int32"),
    (DType::I64, "int64"),
    (DType::U8, "uint8"),
    (DType::U16, "uint16"),
    (DType::U32, "uint32"),
    (DType::U64, "uint64"),
    (DType::F32, "float32"),
    (DType::F64, "float64"),
];

fn name_of(dtype: DType) -> Option<&'static str> {
    let found = DTYPES.iter().find(|entry| entry.0 == dtype);
    found.map(|entry| entry.1)
}

/// The standard's name for an operation, if it has one.
pub fn function(op: &Op) -> Option<&'static str> {
    Some(match op {
        Op::Reshape(Reshape {
            order: Order::C, ..
        }) => "reshape",
        Op::Input(_) | Op::Copy(Copy { order: Order::C }) => "asarray",
        Op::Permute(_) => "permute_dims",
        Op::Slice(_) => "__getitem__",
        Op::Assign(_) => "__setitem__",
        Op::Concatenate(_) => "concat",
        Op::Gather(_) => "take_along_axis",
        Op::Unary(Unary::Invert) => "bitwise_invert",
        Op::Binary(Binary::LeftShift) => "bitwise_left_shift",
        Op::Binary(Binary::RightShift) => "bitwise_right_shift",
        Op::Lanewise(op) if op.kind == LaneOp::Softmax => return None,
        Op::Lanewise(op) if op.kind == LaneOp::CumSum => "cumulative_sum",
        Op::Flip(_) | Op::Broadcast(_) | Op::Squeeze(_) | Op::Expand(_) => op.name(),
        Op::Stack(_) | Op::Repeat(_) | Op::Tile(_) | Op::Triangle(_) => op.name(),
        Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Where(_) | Op::Cast(_) => op.name(),
        Op::Reduce(_) | Op::Var(_) | Op::Lanewise(_) => op.name(),
        Op::Take(_) | Op::Matmul(_) | Op::Arange(_) => op.name(),
        _ => return None,
    })
}

/// The request that puts an array in `slot`.
pub fn upload(slot: usize, dtype: DType, shape: &[usize], bytes: Vec<u8>) -> Request {
    Request::new(&("upload", slot, name_of(dtype), shape), bytes)
}

pub fn download(slot: usize) -> Request {
    Request::new(&("download", slot), Vec::new())
}

/// The request that puts in `slot` the result of `op`, whose first operand is like `x`.
pub fn call(slot: usize, op: &Op, operands: &[usize], x: Option<&Layout>) -> Request {
    let (positional, named) = arguments(op, x.map(|x| x.dtype), x.map_or(0, Layout::rank));
    let value = ("call", slot, function(op), operands, positional, named);
    Request::new(&value, Vec::new())
}

/// What follows the operands, by position and by keyword.
fn arguments(op: &Op, dtype: Option<DType>, rank: usize) -> (Value, Value) {
    let positional = |values| (values, json!({}));
    let named = |values| (json!([]), values);
    // Otherwise small integers are added in the default integer type.
    let own = dtype.and_then(name_of);
    match op {
        Op::Reshape(Reshape { shape, copy, .. }) => match copy {
            CopyMode::IfNeeded => positional(json!([shape])),
            _ => (json!([shape]), json!({"copy": *copy == CopyMode::Always})),
        },
        Op::Copy(_) => named(json!({"copy": true})),
        Op::Permute(op) => {
            // Only the latest edition has negative axes here.
            let plain = |&axis: &i64| axis_index(axis, rank).map_or(axis, |axis| axis as i64);
            positional(json!([Vec::from_iter(op.axes.iter().map(plain))]))
        }
        Op::Slice(slice) | Op::Assign(Assign { to: slice }) => {
            let axes = slice.axes.iter().map(|a| (a.start, a.stop, a.step));
            positional(json!([Vec::from_iter(axes)]))
        }
        Op::Flip(op) => named(json!({"axis": axis_or_tuple(&op.axes)})),
        Op::Broadcast(op) => positional(json!([op.shape])),
        Op::Tile(op) => positional(json!([op.reps])),
        Op::Repeat(op) => (json!([op.repeats]), json!({"axis": op.axis})),
        Op::Triangle(op) => named(json!({"k": op.k})),
        Op::Cast(op) => positional(json!([name_of(op.dtype)])),
        Op::Arange(op) => (
            json!([op.start, op.stop, op.step]),
            json!({"dtype": name_of(op.dtype)}),
        ),
        Op::Reduce(op) => {
            let mut keywords = reduced(&op.axes, op.keep_dims, rank);
            if matches!(op.kind, Reduction::Sum | Reduction::Prod) {
                keywords["dtype"] = own.into();
            }
            named(keywords)
        }
        Op::Var(op) => {
            let mut keywords = reduced(&op.axes, op.keep_dims, rank);
            keywords["correction"] = op.ddof.into();
            named(keywords)
        }
        Op::Lanewise(Lanewise { kind, axis }) => named(match kind {
            LaneOp::CumSum => json!({"axis": axis, "dtype": own}),
            LaneOp::ArgSort => json!({"axis": axis, "stable": true}),
            _ => json!({"axis": axis}),
        }),
        Op::Squeeze(Squeeze { axis })
        | Op::Expand(Expand { axis })
        | Op::Concatenate(Concatenate { axis })
        | Op::Stack(Stack { axis })
        | Op::Take(Take { axis })
        | Op::Gather(Gather { axis }) => named(json!({"axis": axis})),
        _ => positional(json!([])),
    }
}

fn axis_or_tuple(axes: &[i64]) -> Value {
    match axes {
        [axis] => json!(axis),
        _ => json!(axes),
    }
}

/// Whether `axes` are sent as `None`, which is the one way to give `argmax` more than one.
pub fn are_all(axes: &[i64], rank: usize) -> bool {
    rank != 1 && axes.iter().copied().eq(0..rank as i64)
}

fn reduced(axes: &[i64], keep_dims: bool, rank: usize) -> Value {
    let axis = (!are_all(axes, rank)).then(|| axis_or_tuple(axes));
    json!({"axis": axis, "keepdims": keep_dims})
}
