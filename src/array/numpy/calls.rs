//! Each operation in NumPy.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::Op;
use stridefuzz_oracles::array::ops::*;

use super::{input, type_name};

/// NumPy's spelling of `op` on the `operands`, the first of which has `dtype`.
pub fn call(op: &Op, operands: &[String], dtype: DType) -> Result<String, String> {
    let (name, all) = (op.name(), operands.join(", "));
    let x = operands.first().map_or("", String::as_str);
    // NumPy would add integers in 64 bits, and the half types in their own.
    let wide = |x: &str| {
        if matches!(dtype, DType::F16 | DType::BF16) {
            format!("{x}.astype(np.float32)")
        } else {
            x.into()
        }
    };
    let all_wide = Vec::from_iter(operands.iter().map(|x| wide(x))).join(", ");
    let narrow = format!(".astype({x}.dtype)");
    let python = |flag: bool| if flag { "True" } else { "False" };
    Ok(match op {
        Op::Input(op) => input(op)?,
        Op::Arange(op) => format!(
            "np.arange({}, {}, {}).astype({})",
            op.start,
            op.stop,
            op.step,
            type_name(op.dtype)
        ),
        Op::Reshape(op) => {
            let copy = match op.copy {
                CopyMode::IfNeeded => "",
                CopyMode::Never => ", copy=False",
                CopyMode::Always => ", copy=True",
            };
            format!(
                "np.reshape({x}, {:?}, order=\"{}\"{copy})",
                op.shape, op.order
            )
        }
        Op::Copy(op) => format!("np.array({x}, order=\"{}\")", op.order),
        Op::Permute(op) => format!("np.transpose({x}, {:?})", op.axes),
        Op::Slice(op) => format!("{x}{}", index(op)),
        Op::Flip(op) => format!("np.flip({x}, tuple({:?}))", op.axes),
        Op::Broadcast(op) => format!("np.broadcast_to({x}, {:?})", op.shape),
        Op::Squeeze(op) => format!("np.squeeze({x}, ({},))", op.axis),
        Op::Expand(op) => format!("np.expand_dims({x}, {})", op.axis),
        Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Where(_) => format!("np.{name}({all})"),
        Op::Cast(op) => format!("{x}.astype({})", type_name(op.dtype)),
        Op::Reduce(op) => {
            let (axes, keep) = (&op.axes, python(op.keep_dims));
            match (op.kind, &axes[..]) {
                (Reduction::ArgMax | Reduction::ArgMin, [axis]) => {
                    format!("np.{name}({x}, {axis}, keepdims={keep})")
                }
                // NumPy takes only one axis.
                (Reduction::ArgMax | Reduction::ArgMin, _) => {
                    let shape = format!("np.max({x}, tuple({axes:?}), keepdims={keep}).shape");
                    format!("merge_axes({x}, {axes:?}).{name}(-1).reshape({shape})")
                }
                _ => format!("np.{name}({all_wide}, tuple({axes:?}), keepdims={keep}){narrow}"),
            }
        }
        Op::Var(Var {
            axes,
            ddof,
            keep_dims,
        }) => {
            let keep = python(*keep_dims);
            format!("np.var({all_wide}, tuple({axes:?}), ddof={ddof}, keepdims={keep}){narrow}")
        }
        Op::Lanewise(Lanewise { kind, axis }) => match kind {
            LaneOp::Softmax => format!("softmax({all_wide}, {axis}){narrow}"),
            LaneOp::ArgSort => format!("np.argsort({all_wide}, {axis}, stable=True)"),
            LaneOp::CumSum | LaneOp::Sort => format!("np.{name}({all_wide}, {axis}){narrow}"),
        },
        Op::Norm(op) => format!("{name}({all_wide}, {:?}){narrow}", op.eps),
        Op::Concatenate(Concatenate { axis }) | Op::Stack(Stack { axis }) => {
            format!("np.{name}([{all}], {axis})")
        }
        Op::Repeat(op) => format!("np.repeat({x}, {}, {})", op.repeats, op.axis),
        Op::Tile(op) => format!("np.tile({x}, {:?}).copy()", op.reps),
        Op::Pad(op) if op.widths.is_empty() => format!("np.copy({x})"),
        Op::Pad(op) => format!("np.pad({x}, {:?}, \"{}\")", op.widths, op.mode),
        // NumPy's own arithmetic on `k` overflows.
        Op::Triangle(op) => format!("np.{name}({x}, {})", op.k.clamp(-1 << 40, 1 << 40)),
        Op::SlidingWindows(op) => format!("windows({x}, {}, {}, {})", op.size, op.axis, op.step),
        Op::Assign(op) => format!("assign({x}, np.s_{}, {})", index(&op.to), operands[1]),
        Op::Update(op) => {
            let (to, from) = (index(&op.to), index(&op.from));
            match op.op {
                UpdateOp::Copy => format!("assign({x}, np.s_{to}, {x}{from})"),
                UpdateOp::Add => format!("assign({x}, np.s_{to}, {x}{to} + {x}{from})"),
            }
        }
        Op::Take(op) => format!(
            "np.take({x}, {}.astype(np.int64), {})",
            operands[1], op.axis
        ),
        Op::Gather(Gather { axis }) | Op::IndexAdd(IndexAdd { axis }) => {
            format!("{name}({all}, {axis})")
        }
        Op::Scatter(op) => {
            let combine = match op.reduce {
                ScatterOp::Set => "None",
                ScatterOp::Add => "np.add",
                ScatterOp::Min => "np.minimum",
                ScatterOp::Max => "np.maximum",
            };
            format!("scatter({all}, {}, {combine})", op.axis)
        }
        Op::MaskedFill(_) => {
            format!(
                "np.where(np.broadcast_to({}, {x}.shape), {}, {x})",
                operands[1], operands[2]
            )
        }
        Op::Matmul(_) => format!("np.matmul({all_wide}){narrow}"),
        Op::Conv(op) => format!(
            "conv({all_wide}, {:?}, {:?}, {:?}, {}){narrow}",
            op.stride, op.padding, op.dilation, op.groups
        ),
        Op::ConvTranspose(op) => format!(
            "conv_transpose({all_wide}, {:?}, {:?}, {:?}, {:?}, {}){narrow}",
            op.stride, op.padding, op.output_padding, op.dilation, op.groups
        ),
        Op::Pool(Pool {
            kind,
            size,
            stride,
            padding,
        }) => {
            let (fill, method) = match kind {
                PoolKind::Max => ("-np.inf", "max"),
                PoolKind::Avg => ("0", "mean"),
            };
            let moves = format!(
                "{size:?}, {stride:?}, {padding:?}, {:?}",
                vec![1; size.len()]
            );
            format!("patches({all_wide}, {moves}, {fill}).{method}(-1){narrow}")
        }
        Op::Resize(op) => {
            let corners = python(op.align_corners);
            format!(
                "resize({all_wide}, {:?}, \"{}\", {corners}){narrow}",
                op.size, op.mode
            )
        }
        &Op::BinaryConv(BinaryConv {
            channels,
            stride,
            dilation,
            padding,
            clamp,
            output,
        }) => {
            let signs = format!("signs({x}, {channels}), signs({}, {channels})", operands[1]);
            let dots = format!("binary_dots({signs}, {stride:?}, {dilation:?}, \"{padding}\")");
            binary_output(
                &dots,
                &BinaryMatmul {
                    channels,
                    clamp,
                    output,
                },
                operands,
            )
        }
        Op::BinaryMatmul(op) => {
            let dots = format!(
                "(signs({x}, {0}) @ signs({1}, {0}).T)",
                op.channels, operands[1]
            );
            binary_output(&dots, op, operands)
        }
        Op::Excerpt(_) => return Err(format!("{name} is no step of a case")),
    })
}

/// The index that a slice is, as a value.
fn index(slice: &Slice) -> String {
    let axes: String = slice.axes.iter().map(|axis| format!("{axis}, ")).collect();
    format!("[{axes}...]")
}

/// A binary layer's result, from the `dots` of its signs.
fn binary_output(dots: &str, op: &BinaryMatmul, operands: &[String]) -> String {
    let [_, w, first, rest @ ..] = operands else {
        unreachable!("a binary layer has three operands or four");
    };
    let [bias] = rest else {
        let depth = format!("np.prod({w}.shape[1:-1]) * {}", op.channels);
        return format!("pack_bits(({depth} - {dots}) // 2 > {first})");
    };
    let clamp = op
        .clamp
        .map_or(String::new(), |[low, high]| format!(".clip({low}, {high})"));
    let value = format!("{dots}{clamp}.astype(np.float32) * {first} + {bias}");
    match op.output {
        BinaryOutput::I8 => format!("round_to_int8({value})"),
        _ => value,
    }
}
