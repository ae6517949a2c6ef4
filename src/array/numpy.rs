//! An array case as a NumPy script.

use std::fmt::Write;

use stridefuzz_oracles::array::ops::{CopyMode, LaneOp, Reduction};
use stridefuzz_oracles::array::{Input, Op, Program};
use stridefuzz_oracles::{DType, Number};

/// Inputs are spelt out, element by element.
const MAX_ELEMENTS: usize = 1 << 20;

/// A script that prints NumPy's result for the last step, or raises where the request is invalid.
/// `notes` become its opening comment. The error says what cannot be written.
pub fn to_numpy(program: &Program, notes: &[&str]) -> Result<String, String> {
    let layouts = program.layouts();
    let mut body = String::new();
    for (position, step) in program.steps.iter().enumerate() {
        let names: Vec<_> = step
            .operands
            .iter()
            .map(|&operand| Program::name(operand))
            .collect();
        let dtype = step
            .operands
            .first()
            .map_or(DType::F64, |&first| layouts[first].dtype);
        let _ = writeln!(
            body,
            "{} = {}",
            Program::name(position),
            call(&step.op, &names, dtype)?
        );
    }
    let last = Program::name(program.steps.len().saturating_sub(1));
    let comment: String = notes
        .iter()
        .map(|note| format!("# {}\n", crate::report::printable(note)))
        .collect();
    let imports = if body.contains("ml_dtypes") {
        "import ml_dtypes\n"
    } else {
        ""
    };
    Ok(format!(
        "{comment}{imports}import numpy as np\n\n{body}print({last}.dtype, {last}.shape, {last}.tolist())\n"
    ))
}

fn type_name(dtype: DType) -> String {
    match dtype {
        DType::Bool => "np.bool_".into(),
        DType::BF16 => "ml_dtypes.bfloat16".into(),
        _ if dtype.is_float() => format!("np.float{}", 8 * dtype.size()),
        _ => format!(
            "np.{}int{}",
            if dtype.is_signed() { "" } else { "u" },
            8 * dtype.size()
        ),
    }
}

fn input(input: &Input) -> Result<String, String> {
    if input.shape.iter().product::<usize>() > MAX_ELEMENTS {
        return Err(format!(
            "an input has over {MAX_ELEMENTS} elements; shrink the case first"
        ));
    }
    let spell = |bits| match input.dtype.decode(bits) {
        Number::Float(x) if !x.is_finite() => format!("float(\"{x}\")"),
        _ => input.dtype.spell(bits),
    };
    let values: Vec<_> = input.bits().into_iter().map(spell).collect();
    Ok(format!(
        "np.array([{}], {}).reshape({:?})",
        values.join(", "),
        type_name(input.dtype),
        input.shape
    ))
}

/// NumPy's spelling of `op` on the `operands`, the first of which has `dtype`.
fn call(op: &Op, operands: &[String], dtype: DType) -> Result<String, String> {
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
        Op::Slice(op) => format!(
            "{x}[{}...]",
            op.axes
                .iter()
                .map(|axis| format!("{axis}, "))
                .collect::<String>()
        ),
        Op::Flip(op) => format!("np.flip({x}, tuple({:?}))", op.axes),
        Op::Broadcast(op) => format!("np.broadcast_to({x}, {:?})", op.shape),
        Op::Squeeze(op) => format!("np.squeeze({x}, ({},))", op.axis),
        Op::Expand(op) => format!("np.expand_dims({x}, {})", op.axis),
        Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Where(_) => format!("np.{name}({all})"),
        Op::Cast(op) => format!("{x}.astype({})", type_name(op.dtype)),
        Op::Reduce(op) => {
            let (axes, keep) = (&op.axes, python(op.keep_dims));
            match (op.kind, &axes[..]) {
                (Reduction::ArgMax, [axis]) => format!("np.argmax({x}, {axis}, keepdims={keep})"),
                // NumPy takes one axis, so the reduced ones are moved to the end and merged.
                (Reduction::ArgMax, _) => {
                    let kept = format!("np.max({x}, tuple({axes:?}))");
                    let moved = format!(
                        "np.moveaxis({x}, sorted(i % {x}.ndim for i in {axes:?}), range(-{}, 0))",
                        axes.len()
                    );
                    let merged = format!(
                        "{moved}.reshape(*{kept}.shape, int(np.prod([{x}.shape[i] for i in {axes:?}])))"
                    );
                    format!(
                        "{merged}.argmax(-1).reshape(np.max({x}, tuple({axes:?}), keepdims={keep}).shape)"
                    )
                }
                _ => format!(
                    "np.{name}({}, tuple({axes:?}), keepdims={keep}){narrow}",
                    wide(x)
                ),
            }
        }
        Op::Take(op) => format!(
            "np.take({x}, {}.astype(np.int64), {})",
            operands[1], op.axis
        ),
        Op::Gather(op) => {
            let (ids, axis) = (&operands[1], op.axis);
            let corner = format!(
                "{x}[tuple(slice(None if i == {axis} % {x}.ndim else n) for i, n in enumerate({ids}.shape))]"
            );
            format!("np.take_along_axis({corner}, {ids}.astype(np.int64), {axis})")
        }
        Op::Lanewise(op) if op.kind == LaneOp::Softmax => {
            let (x, axis) = (wide(x), op.axis);
            let powers = format!("np.exp({x} - {x}.max({axis}, keepdims=True, initial=-np.inf))");
            format!("((powers := {powers}) / powers.sum({axis}, keepdims=True)){narrow}")
        }
        Op::Lanewise(op) => format!("np.{name}({}, {}){narrow}", wide(x), op.axis),
        Op::Matmul(_) => format!("np.matmul({}, {}){narrow}", wide(x), wide(&operands[1])),
        #[allow(unreachable_patterns)]
        _ => return Err(format!("{name} has no NumPy form")),
    })
}
