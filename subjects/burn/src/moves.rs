//! Operations that move elements, and compute none but a scatter's.

use burn_tensor::{IndexingUpdateOp, Int, ops};
use stridefuzz::array::ops::{PadMode, Run, Side, Slice};
use stridefuzz::array::{Host, Op, broadcast_shapes};
use stridefuzz::{DType, Number};

use crate::layers::array;
use crate::release::{self, Tensor};
use crate::value::{Value, position};

/// Evaluates `$body` as `typed!` does, for an operation that adds an axis: `E` is the new rank.
macro_rules! growing {
    ($x:expr, $body:expr) => {
        typed!($x, [Float, Int, Bool], [1, 2, 3, 4, 5], {
            const E: usize = D + 1;
            $body
        })
    };
}

/// The operations with one operand.
pub fn rearrange(op: &Op, x: Value) -> Value {
    let rank = x.shape.len();
    match op {
        // Only a list can hold -1.
        Op::Reshape(op) if op.shape.iter().any(|&length| length < 0) => typed!(x, {
            let x = x.take::<T>();
            with_rank!(
                E = op.shape.len(),
                x.reshape(array::<_, E>(&op.shape)).into()
            )
        }),
        Op::Reshape(op) => x.reshape(&Vec::from_iter(op.shape.iter().map(|&n| n as usize))),
        Op::Permute(op) => typed!(x, x.take::<T>().permute(array(&op.axes)).into()),
        Op::Slice(op) => {
            let slices = slices(&runs(op, &x));
            typed!(x, x.take::<T>().slice(&slices).into())
        }
        Op::Flip(op) => {
            let axes = Vec::from_iter(op.axes.iter().map(|&axis| axis as isize));
            typed!(x, {
                let x = x.take::<T>();
                with_rank!(N = axes.len(), x.flip(array::<_, N>(&axes)).into())
            })
        }
        Op::Broadcast(op) => x.expand(&op.shape),
        Op::Squeeze(_) if rank == 1 => x,
        Op::Squeeze(op) => {
            let axis = x.axis(op.axis);
            typed!(x, [Float, Int, Bool], [2, 3, 4, 5, 6], {
                x.take::<T>().squeeze_dim::<{ D - 1 }>(axis).into()
            })
        }
        Op::Expand(op) => {
            let axis = position(op.axis, rank + 1);
            growing!(x, x.take::<T>().unsqueeze_dim::<E>(axis).into())
        }
        Op::SlidingWindows(op) => growing!(x, {
            x.take::<T>()
                .unfold::<E, _>(op.axis, op.size, op.step)
                .into()
        }),
        Op::Tile(op) => {
            let x = x.lift(op.reps.len());
            let reps = [&vec![1; x.shape.len() - op.reps.len()][..], &op.reps].concat();
            typed!(x, x.take::<T>().repeat(&reps).into())
        }
        Op::Pad(op) => {
            let mode = match op.mode {
                PadMode::Constant => ops::PadMode::Constant(0.0),
                PadMode::Edge => ops::PadMode::Edge,
                PadMode::Reflect => ops::PadMode::Reflect,
            };
            release::pad(x, &op.widths, mode)
        }
        Op::Triangle(op) => typed!(
            x,
            [Float, Int],
            match op.side {
                Side::Upper => x.take::<T>().triu(op.k).into(),
                Side::Lower => x.take::<T>().tril(op.k).into(),
            }
        ),
        _ => unreachable!("`supports` lets no {} through", op.name()),
    }
}

fn runs(op: &Slice, x: &Value) -> Vec<Run> {
    op.resolve(&x.shape)
        .expect("`supports` lets only valid slices through")
}

/// A negative step walks burn's range from its end.
fn slices(runs: &[Run]) -> Vec<burn_tensor::Slice> {
    let slice = |run: &Run| {
        let (start, end) = match run.len {
            0 => (0, 0),
            _ => (run.lowest(), run.lowest() + run.reach() + 1),
        };
        burn_tensor::Slice::new(start as isize, Some(end as isize), run.step as isize)
    };
    runs.iter().map(slice).collect()
}

pub fn assign(to: &Slice, x: Value, y: Value) -> Value {
    let runs = runs(to, &x);
    let y = y.stretch(&Vec::from_iter(runs.iter().map(|run| run.len)));
    typed!(
        x,
        x.take::<T>().slice_assign(&slices(&runs), y.take()).into()
    )
}

pub fn join(op: &Op, x: Value, rest: Vec<Value>) -> Value {
    let rank = x.shape.len();
    let all = |x| std::iter::once(x).chain(rest);
    match op {
        Op::Stack(op) => growing!(x, {
            let tensors = all(x).map(Value::take).collect();
            T::stack::<E>(tensors, position(op.axis, rank + 1)).into()
        }),
        Op::Concatenate(op) => typed!(x, {
            T::cat(all(x).map(Value::take).collect(), position(op.axis, rank)).into()
        }),
        _ => unreachable!("{} is no join", op.name()),
    }
}

pub fn pick(op: &Op, x: Value, ids: Value) -> Value {
    let rank = x.shape.len();
    match op {
        Op::Take(op) if ids.shape.len() == 1 => {
            typed!(x, x.take::<T>().select(op.axis, ids.take()).into())
        }
        Op::Take(op) => {
            let ids = ids.take::<Tensor<2, Int>>();
            growing!(x, x.take::<T>().take::<2, E>(op.axis, ids).into())
        }
        Op::Gather(op) => typed!(x, {
            x.take::<T>()
                .gather(position(op.axis, rank), ids.take())
                .into()
        }),
        _ => unreachable!("{} picks nothing", op.name()),
    }
}

pub fn scatter(op: &Op, x: Value, ids: Value, src: Value) -> Value {
    match op {
        Op::Scatter(op) => {
            let axis = x.axis(op.axis);
            let update = release::update(op.reduce).expect("`supports` asked");
            typed!(x, [Float, Int], {
                x.take::<T>()
                    .scatter(axis, ids.take(), src.take(), update)
                    .into()
            })
        }
        Op::IndexAdd(op) => typed!(x, [Float, Int], {
            x.take::<T>()
                .select_assign(op.axis, ids.take(), src.take(), IndexingUpdateOp::Add)
                .into()
        }),
        _ => unreachable!("{} is no scatter", op.name()),
    }
}

/// `mask_where` does not promise to broadcast the tensor or the mask.
pub fn choose(condition: Value, x: Value, y: Value) -> Value {
    let shape = broadcast_shapes(&x.shape, &y.shape)
        .and_then(|shape| broadcast_shapes(&shape, &condition.shape))
        .expect("`supports` lets only valid shapes through");
    let (condition, x) = (condition.stretch(&shape), x.lift(shape.len()));
    let y = y.stretch(&shape);
    typed!(
        y,
        y.take::<T>().mask_where(condition.take(), x.take()).into()
    )
}

pub fn masked_fill(x: Value, mask: Value, value: Value) -> Value {
    let (dtype, mask) = (x.dtype, mask.lift(x.shape.len()));
    let (shape, bytes) = (Vec::new(), value.bytes());
    let number = dtype.decode(
        Host {
            dtype,
            shape,
            bytes,
        }
        .bits()[0],
    );
    typed!(x, {
        let (x, mask) = (x.take::<T>(), mask.take());
        match (number, dtype) {
            (Number::Float(value), _) => x.mask_fill(mask, value).into(),
            (Number::Int(value), DType::Bool) => x.mask_fill(mask, value != 0).into(),
            (Number::Int(value), DType::U64) => x.mask_fill(mask, value as u64).into(),
            (Number::Int(value), _) => x.mask_fill(mask, value as i64).into(),
        }
    })
}
