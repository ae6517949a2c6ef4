//! An array case as a NumPy script.

mod calls;

use std::fmt::Write;

use stridefuzz_oracles::array::{Input, Program};
use stridefuzz_oracles::{DType, Number};

use self::calls::call;

const FUNCTIONS: &str = include_str!("functions.py");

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
        let line = format!(
            "{} = {}",
            Program::name(position),
            call(&step.op, &names, dtype)?
        );
        // An invalid request is not made: NumPy may fill all memory before it notices an overflow.
        let _ = match step.op.layout(&step.pick(&layouts)) {
            Ok(_) => writeln!(body, "{line}"),
            Err(why) => writeln!(body, "# {line}\nraise ValueError({:?})", why.to_string()),
        };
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
    if layouts.len() == program.steps.len() {
        let _ = writeln!(body, "print({last}.dtype, {last}.shape, {last}.tolist())");
    }
    let functions = functions_for(&body);
    Ok(format!(
        "{comment}{imports}import numpy as np\n\n{functions}{body}"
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

/// The definitions in [`FUNCTIONS`] that `body` calls, itself or through another.
fn functions_for(body: &str) -> String {
    let (mut callers, mut used) = (body.to_owned(), Vec::new());
    // A function calls only those above it.
    for definition in FUNCTIONS.trim_end().rsplit("\n\n\n") {
        let name = definition
            .strip_prefix("def ")
            .and_then(|rest| rest.split('(').next());
        let is_call =
            |(at, _)| !callers[..at].ends_with(|c: char| c.is_alphanumeric() || "._".contains(c));
        if name.is_some_and(|name| callers.match_indices(&format!("{name}(")).any(is_call)) {
            callers += definition;
            used.push(format!("\n{definition}\n\n"));
        }
    }
    let gap = if used.is_empty() { "" } else { "\n" };
    used.into_iter().rev().chain([gap.into()]).collect()
}
