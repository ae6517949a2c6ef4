//! Operations on each element, and along axes.

use burn_tensor::Int;
use burn_tensor::activation::softmax;
use stridefuzz::DType;
use stridefuzz::array::Op;
use stridefuzz::array::ops::{Binary, Compare, LaneOp, Lanewise, Reduce, Reduction, Unary, Var};

use crate::release::{Tensor, cast, device};
use crate::value::Value;

/// Calls the method that `$op` stands for, on the tensor in `$x`.
macro_rules! methods {
    ($op:expr, $x:ident $arguments:tt, $kinds:tt, { $($pattern:pat => $method:ident,)* }) => {
        typed!($x, $kinds, match $op {
            $($pattern => $x.take::<T>().$method $arguments.into(),)*
            #[allow(unreachable_patterns)]
            op => unreachable!("`supports` lets no {op:?} of {} through", $x.dtype),
        })
    };
}

pub fn arange(op: &Op) -> Value {
    let Op::Arange(op) = op else {
        unreachable!("{} has operands", op.name())
    };
    Tensor::<1, Int>::arange_step(op.start..op.stop, op.step as usize, &device()).into()
}

pub fn unary(op: Unary, x: Value) -> Value {
    use Unary::*;
    match op {
        Invert if x.dtype == DType::Bool => typed!(x, [Bool], x.take::<T>().bool_not().into()),
        Invert => typed!(x, [Int], x.take::<T>().bitwise_not().into()),
        Negative | Abs | Sign => methods!(op, x(), [Float, Int], {
            Negative => neg,
            Abs => abs,
            Sign => sign,
        }),
        _ => methods!(op, x(), [Float], {
            Square => square,
            Floor => floor,
            Ceil => ceil,
            Sqrt => sqrt,
            Reciprocal => recip,
            Exp => exp,
            Log => log,
            Tanh => tanh,
        }),
    }
}

pub fn of_one_rank(x: Value, y: Value) -> (Value, Value) {
    let rank = x.shape.len().max(y.shape.len());
    (x.lift(rank), y.lift(rank))
}

pub fn binary(op: Binary, x: Value, y: Value) -> Value {
    use Binary::*;
    let (x, y) = of_one_rank(x, y);
    match op {
        _ if x.dtype == DType::Bool => methods!(op, x(y.take()), [Bool], {
            BitwiseAnd => bool_and,
            BitwiseOr => bool_or,
            BitwiseXor => bool_xor,
        }),
        BitwiseAnd | BitwiseOr | BitwiseXor | LeftShift | RightShift => {
            methods!(op, x(y.take()), [Int], {
                BitwiseAnd => bitwise_and,
                BitwiseOr => bitwise_or,
                BitwiseXor => bitwise_xor,
                LeftShift => bitwise_left_shift,
                RightShift => bitwise_right_shift,
            })
        }
        _ => methods!(op, x(y.take()), [Float, Int], {
            Add => add,
            Subtract => sub,
            Multiply => mul,
            Divide | FloorDivide => div,
            Remainder => remainder,
            Maximum => max_pair,
            Minimum => min_pair,
        }),
    }
}

pub fn compare(op: Compare, x: Value, y: Value) -> Value {
    use Compare::*;
    let (x, y) = of_one_rank(x, y);
    match op {
        Equal | NotEqual => methods!(op, x(y.take()), [Float, Int, Bool], {
            Equal => equal,
            NotEqual => not_equal,
        }),
        _ => methods!(op, x(y.take()), [Float, Int], {
            Less => lower,
            LessEqual => lower_equal,
            Greater => greater,
            GreaterEqual => greater_equal,
        }),
    }
}

pub fn reduce(op: &Reduce, x: Value) -> Value {
    use Reduction::*;
    let axes: Vec<_> = op.axes.iter().map(|&axis| x.axis(axis)).collect();
    let is_total = !op.keep_dims && axes.iter().copied().eq(0..x.shape.len());
    let kept = match op.kind {
        ArgMax | ArgMin => positions(methods!(op.kind, x(axes[0]), [Float, Int], {
            ArgMax => argmax,
            ArgMin => argmin,
        })),
        Any | All if is_total => {
            return methods!(op.kind, x(), [Bool], {
                Any => any,
                All => all,
            });
        }
        Any | All => methods!(op.kind, x(axes[0]), [Bool], {
            Any => any_dim,
            All => all_dim,
        }),
        _ if is_total => {
            return methods!(op.kind, x(), [Float, Int], {
                Sum => sum,
                Mean => mean,
                Prod => prod,
                Min => min,
                Max => max,
            });
        }
        _ => methods!(op.kind, x(&axes), [Float, Int], {
            Sum => sum_dims,
            Mean => mean_dims,
            Prod => prod_dims,
            Min => min_dims,
            Max => max_dims,
        }),
    };
    if op.keep_dims {
        kept
    } else {
        without(kept, &axes)
    }
}

pub fn var(op: &Var, x: Value) -> Value {
    let axis = x.axis(op.axes[0]);
    let kept = methods!(op.ddof, x(axis), [Float], {
        0 => var_bias,
        1 => var,
    });
    if op.keep_dims {
        kept
    } else {
        without(kept, &[axis])
    }
}

/// Positions in an integer tensor come in that tensor's dtype.
fn positions(x: Value) -> Value {
    cast(x, DType::I64)
}

/// burn keeps every reduced axis.
fn without(x: Value, axes: &[usize]) -> Value {
    let others = (0..x.shape.len()).filter(|axis| !axes.contains(axis));
    let shape: Vec<_> = others.map(|axis| x.shape[axis]).collect();
    x.regroup(&shape)
}

pub fn lanewise(op: &Lanewise, x: Value) -> Value {
    let axis = x.axis(op.axis);
    match op.kind {
        LaneOp::Softmax => typed!(x, [Float], softmax(x.take::<T>(), axis).into()),
        LaneOp::ArgSort => positions(typed!(x, [Float, Int], x.take::<T>().argsort(axis).into())),
        kind => methods!(kind, x(axis), [Float, Int], {
            LaneOp::CumSum => cumsum,
            LaneOp::Sort => sort,
        }),
    }
}
