//! Exported scripts give the oracle's answers.

use std::collections::BTreeMap;
use std::process::Command;

use stridefuzz::array::{Program, Target, to_numpy};
use stridefuzz::oracles::Number;
use stridefuzz::{Case, family};

use super::features::{programs, rules};
use crate::Output;

/// Runs each script in the file, and prints a line of its result's elements or of its error.
const RUNNER: &str = r#"
import sys, warnings
warnings.simplefilter("ignore")
def show(dtype, shape, nested):
    flat = [nested]
    for _ in shape:
        flat = [item for row in flat for item in row]
    print(list(shape), "|", *(item + 0 if isinstance(item, int) else item for item in flat))
for script in open(sys.argv[1]).read().split("\0"):
    try:
        exec(script, {"print": show})
    except Exception as error:
        print("raises", repr(error))
"#;

fn number(text: &str) -> Number {
    let float = |_| Number::Float(text.parse().unwrap());
    text.parse().map_or_else(float, Number::Int)
}

/// What is wrong with the line that a program's script gave.
fn fault(program: &Program, line: &str) -> Option<String> {
    let Ok(results) = program.evaluate(&rules()) else {
        return (!line.starts_with("raises")).then(|| "no error".into());
    };
    let last = program.steps.last()?;
    let (layout, expected) = last.op.evaluate(&last.pick(&results), &rules()).ok()?;
    let Some(values) = line.strip_prefix(&format!("{:?} |", layout.shape)) else {
        return Some(line.chars().take(200).collect());
    };
    let bits: Vec<_> = values
        .split_whitespace()
        .map(|x| layout.dtype.encode(number(x)))
        .collect();
    let &first = expected.mismatches(layout.dtype, &bits).first()?;
    Some(format!(
        "{} at {first}, not {:?}",
        layout.dtype.spell(bits[first]),
        expected.answer(first)
    ))
}

#[test]
#[ignore = "needs NumPy and ml_dtypes in the Python that PYTHON names"]
fn numpy_agrees_with_the_oracle_on_exported_scripts() {
    use Target::{BinaryConv, Conv, Elementwise, Index, Matmul, Reduce, Reshape, Strides};
    let is_small = |program: &Program| family::profile(&Case::Array(program.clone())).weight < 1000;
    let cases: Vec<_> = [
        Reshape,
        Strides,
        Elementwise,
        Reduce,
        Index,
        Matmul,
        Conv,
        BinaryConv,
    ]
    .into_iter()
    .flat_map(|target| programs(target, false).filter(is_small).take(1000))
    .collect();
    let scripts: Vec<_> = cases
        .iter()
        .map(|case| to_numpy(case, &[]).unwrap())
        .collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, scripts.join("\0")).unwrap();
    let mut python = Command::new(std::env::var("PYTHON").unwrap_or("python3".into()));
    let output = Output::of(python.args(["-c", RUNNER]).arg(file.path()));
    assert_eq!(
        output.stdout.lines().count(),
        cases.len(),
        "{}",
        output.stderr
    );

    let mut faults = BTreeMap::<_, Vec<_>>::new();
    for (case, line) in cases.iter().zip(output.stdout.lines()) {
        if let Some(fault) = fault(case, line) {
            let op = case.steps.last().unwrap().op.name();
            faults.entry(op).or_default().push(format!("{case}{fault}"));
        }
    }
    let shortest = |all: &[String]| all.iter().min_by_key(|text| text.len()).cloned().unwrap();
    let report = faults
        .iter()
        .map(|(op, all)| format!("{} of {op}:\n{}\n", all.len(), shortest(all)));
    assert!(faults.is_empty(), "{}", report.collect::<String>());
}
