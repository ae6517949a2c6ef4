//! The oracle against NumPy, its rules for judging values, and the text form.

mod chains;
mod collective;
mod judging;
mod moments;
mod numpy;
mod text;
mod validity;
mod windows;

use stridefuzz_oracles::Case;
use stridefuzz_oracles::array::{Array, Conventions, Expected, Layout, NoResult, Program};

fn program(steps: &str) -> Program {
    let text = if Case::has_header(steps) {
        steps.into()
    } else {
        format!("stridefuzz 1 array\n{steps}")
    };
    match text
        .parse()
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
    {
        Case::Array(program) => program,
        other => panic!("not an array case: {other}"),
    }
}

/// The last step's layout and answers, and the results of the steps before it.
fn last_step(
    program: &Program,
    conventions: &Conventions,
) -> Result<(Layout, Expected, Vec<Array>), NoResult> {
    let (last, before) = program.steps.split_last().unwrap();
    let results = Program {
        steps: before.to_vec(),
    }
    .evaluate(conventions)?;
    let (layout, expected) = last.op.evaluate(&last.pick(&results), conventions)?;
    Ok((layout, expected, results))
}
