//! Chains as LLVM's text.

use stridefuzz::DType;
use stridefuzz::access_chain::{Addressing, Chain, Index, Placement, Step, Type, wrap};

use super::plain::plain;

/// A chain's instructions, and the values that it takes at run time.
pub struct Code {
    /// Each ends its line. They leave the address in `%PREFIXaddress`, an i64.
    pub instructions: String,
    /// The width and value of the base, and of each index that is not constant.
    pub inputs: Vec<(u32, i64)>,
}

pub struct Style<'a> {
    /// Starts the name of every value. Input `k` is `%PREFIXin{k}`.
    pub prefix: &'a str,
    pub pointer: &'a str,
    pub pointer_bits: u32,
    /// Writes the inputs' values in place of their names.
    pub constant: bool,
    /// Makes one `getelementptr` for each step, as a C compiler does.
    pub stepwise: bool,
}

pub fn data_layout(addressing: Addressing) -> String {
    let Addressing {
        pointer_bits: bits,
        index_bits,
        ..
    } = addressing;
    format!("target datalayout = \"e-p:{bits}:{bits}:{bits}:{index_bits}-i64:64\"\n")
}

pub fn code(chain: &Chain, style: &Style<'_>) -> Code {
    let Style {
        prefix,
        pointer,
        pointer_bits,
        ..
    } = *style;
    let chain = plain(chain);
    let (mut lines, mut inputs) = (Vec::new(), Vec::new());
    let mut input = |bits: u32, value: i64| {
        inputs.push((bits, value));
        if style.constant {
            value.to_string()
        } else {
            format!("%{prefix}in{}", inputs.len() - 1)
        }
    };
    let base = input(pointer_bits, wrap(chain.base.into(), pointer_bits));
    lines.push(format!(
        "%{prefix}p0 = inttoptr i{pointer_bits} {base} to {pointer}"
    ));
    let steps = std::iter::once(Step::Element(chain.first)).chain(chain.steps.iter().copied());
    let operands: Vec<_> = steps
        .enumerate()
        .map(|(at, step)| match step {
            Step::Field(field) => format!("i32 {}", field as i32),
            Step::Element(Index {
                bits,
                variable: None,
                constant,
            }) => format!("i{bits} {constant}"),
            Step::Element(Index {
                bits,
                variable: Some(value),
                constant: 0,
            }) => format!("i{bits} {}", input(bits, value)),
            Step::Element(Index {
                bits,
                variable: Some(value),
                constant,
            }) => {
                lines.push(format!(
                    "%{prefix}sum{at} = add i{bits} {}, {constant}",
                    input(bits, value)
                ));
                format!("i{bits} %{prefix}sum{at}")
            }
        })
        .collect();
    let pieces = if style.stepwise {
        stepwise(&chain, &operands)
    } else {
        vec![(&chain.root, operands.join(", "))]
    };
    for (from, (outer, operands)) in pieces.iter().enumerate() {
        lines.push(format!(
            "%{prefix}p{} = getelementptr {}, {pointer} %{prefix}p{from}, {operands}",
            from + 1,
            spell(outer)
        ));
    }
    lines.push(format!(
        "%{prefix}address = ptrtoint {pointer} %{prefix}p{} to i64\n",
        pieces.len()
    ));
    Code {
        instructions: lines.join("\n"),
        inputs,
    }
}

/// The type and the operands of each step of a valid chain.
fn stepwise<'a>(chain: &'a Chain, operands: &[String]) -> Vec<(&'a Type, String)> {
    let (mut outer, mut pieces) = (&chain.root, vec![(&chain.root, operands[0].clone())]);
    for (step, operand) in chain.steps.iter().zip(&operands[1..]) {
        pieces.push((outer, format!("i32 0, {operand}")));
        let part = if let Step::Field(field) = step {
            *field as usize
        } else {
            0
        };
        outer = outer.parts().get(part).unwrap_or(outer);
    }
    pieces
}

fn spell(outer: &Type) -> String {
    match outer {
        Type::Scalar(DType::F16) => "half".into(),
        Type::Scalar(DType::BF16) => "bfloat".into(),
        Type::Scalar(DType::F32) => "float".into(),
        Type::Scalar(DType::F64) => "double".into(),
        Type::Scalar(dtype) => format!("i{}", 8 * dtype.size()),
        Type::Vector(dtype, length) => format!("<{length} x {}>", spell(&Type::Scalar(*dtype))),
        Type::Array {
            element, length, ..
        } => format!("[{length} x {}]", spell(element)),
        Type::Struct(fields, placement) => {
            let fields = fields.iter().map(spell).collect::<Vec<_>>().join(", ");
            if *placement == Placement::Natural {
                format!("{{{fields}}}")
            } else {
                format!("<{{{fields}}}>")
            }
        }
    }
}
