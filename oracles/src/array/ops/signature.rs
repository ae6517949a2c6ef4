//! How each function of the text form is read.

use super::*;
use crate::syntax::{Arguments, Expr, SELECT, SyntaxError};

/// Reads the arguments after the operands, given the rank of the first operand.
type ReadArguments = Box<dyn FnOnce(&mut Arguments<'_>, usize) -> Result<Op, SyntaxError>>;
type Signature = (&'static [&'static str], ReadArguments);

/// The name of a parameter that is a list of operands.
pub(in crate::array) const ARRAYS: &str = "arrays";

/// The operands that the function `name` takes, and how to read its other arguments. `output` is
/// the argument of that name, on which a binary layer's operands depend.
pub(in crate::array) fn signature(name: &str, output: Option<&Expr>) -> Option<Signature> {
    fn row<T: Into<Op>>(
        operands: &'static [&'static str],
        read: impl FnOnce(&mut Arguments<'_>, usize) -> Result<T, SyntaxError> + 'static,
    ) -> Option<Signature> {
        Some((
            operands,
            Box::new(|arguments, rank| read(arguments, rank).map(T::into)),
        ))
    }
    let every = |rank: usize| (0..rank as i64).collect::<Vec<_>>();
    let binary: &[&str] = match output.map(Expr::word) {
        Some(Ok(BinaryOutput::Bits)) => &["x", "w", "threshold"],
        _ => &["x", "w", "multiplier", "bias"],
    };
    match name {
        "reshape" => row(&["x"], |a, _| Reshape::read(a)),
        "copy" => row(&["x"], |a, _| Copy::read(a)),
        "transpose" => row(&["x"], |a, rank| {
            Ok(Permute {
                axes: a.or("axes", (0..rank as i64).rev().collect(), Expr::ints)?,
            })
        }),
        "flip" => row(&["x"], move |a, rank| {
            Ok(Flip {
                axes: a.or("axis", every(rank), Expr::ints)?,
            })
        }),
        "broadcast_to" => row(&["x"], |a, _| {
            Ok(Broadcast {
                shape: a.required("shape")?.ints()?,
            })
        }),
        "squeeze" => row(&["x"], |a, _| {
            Ok(Squeeze {
                axis: a.required("axis")?.int()?,
            })
        }),
        "expand_dims" => row(&["x"], |a, _| {
            Ok(Expand {
                axis: a.required("axis")?.int()?,
            })
        }),
        "where" => row(&["condition", "x", "y"], |_, _| Ok(Where)),
        "astype" => row(&["x"], |a, _| {
            Ok(Cast {
                dtype: a.required("dtype")?.word()?,
            })
        }),
        "take" => row(&["x", "ids"], |a, _| {
            Ok(Take {
                axis: a.required("axis")?.int()?,
            })
        }),
        "gather" => row(&["x", "ids"], |a, _| {
            Ok(Gather {
                axis: a.required("axis")?.int()?,
            })
        }),
        "matmul" => row(&["a", "b"], |_, _| Ok(Matmul)),
        "var" => row(&["x"], Var::read),
        "layer_norm" => row(&["x", "weight", "bias"], |a, _| {
            Norm::read(NormKind::Layer, a)
        }),
        "rms_norm" => row(&["x", "weight"], |a, _| Norm::read(NormKind::Rms, a)),
        "concatenate" => row(&[ARRAYS], |a, _| {
            Ok(Concatenate {
                axis: a.or("axis", 0, Expr::int)?,
            })
        }),
        "stack" => row(&[ARRAYS], |a, _| {
            Ok(Stack {
                axis: a.or("axis", 0, Expr::int)?,
            })
        }),
        "repeat" => row(&["x"], |a, _| {
            Ok(Repeat {
                repeats: a.required("repeats")?.int()?,
                axis: a.required("axis")?.int()?,
            })
        }),
        "tile" => row(&["x"], |a, _| {
            Ok(Tile {
                reps: a.required("reps")?.ints()?,
            })
        }),
        "pad" => row(&["x"], |a, _| Pad::read(a)),
        "triu" => row(&["x"], |a, _| Triangle::read(Side::Upper, a)),
        "tril" => row(&["x"], |a, _| Triangle::read(Side::Lower, a)),
        "sliding_windows" => row(&["x"], |a, _| SlidingWindows::read(a)),
        "assign" => row(&["x", "y"], |a, _| {
            Ok(Assign {
                to: Slice::read(a.required("to")?)?,
            })
        }),
        "update" => row(&["x"], |a, _| Update::read(a)),
        "scatter" => row(&["x", "ids", "src"], |a, _| Scatter::read(a)),
        "index_add" => row(&["x", "ids", "src"], |a, _| {
            Ok(IndexAdd {
                axis: a.required("axis")?.int()?,
            })
        }),
        "masked_fill" => row(&["x", "mask", "value"], |_, _| Ok(MaskedFill)),
        "conv" => row(&["x", "w"], Conv::read),
        "conv_transpose" => row(&["x", "w"], ConvTranspose::read),
        "max_pool" => row(&["x"], |a, rank| Pool::read(PoolKind::Max, a, rank)),
        "avg_pool" => row(&["x"], |a, rank| Pool::read(PoolKind::Avg, a, rank)),
        "resize" => row(&["x"], Resize::read),
        "binary_conv" => row(binary, |a, _| BinaryConv::read(a)),
        "binary_matmul" => row(binary, |a, _| BinaryMatmul::read(a)),
        "arange" => row(&[], |a, _| Arange::read(a)),
        _ if let Ok(kind) = name.parse() => {
            row(&["x"], move |a, rank| Lanewise::read(kind, a, rank))
        }
        _ if let Ok(op) = name.parse::<Unary>() => row(&["x"], move |_, _| Ok(op)),
        _ if let Ok(op) = name.parse::<Binary>() => row(&["x", "y"], move |_, _| Ok(op)),
        _ if let Ok(op) = name.parse::<Compare>() => row(&["x", "y"], move |_, _| Ok(op)),
        _ if let Ok(kind) = name.parse() => row(&["x"], move |a, rank| {
            let axes = a.or("axis", every(rank), Expr::ints)?;
            Ok(Reduce {
                kind,
                axes,
                keep_dims: a.or("keepdims", false, Expr::flag)?,
            })
        }),
        _ => None,
    }
}

/// The names of the operands of the function `name`, if the text form has it. `output` is the
/// argument of that name.
#[doc(hidden)]
pub fn operands_of(name: &str, output: Option<&Expr>) -> Option<&'static [&'static str]> {
    match name {
        SELECT => Some(&["x"]),
        _ => signature(name, output).map(|(operands, _)| operands),
    }
}
