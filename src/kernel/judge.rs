//! Holding a launch's results against the oracle's answers.

use stridefuzz_oracles::array::Expected;

use super::plan::Plan;
use crate::array::{compare_values, describe_undefined};
use crate::{Finding, Kind, Verdict};

/// What a buffer holds after the launch.
pub struct Output {
    /// The argument's position.
    pub index: usize,
    /// In row-major order.
    pub bits: Vec<u64>,
    /// The positions among those whose value is undefined.
    pub undefined: Vec<usize>,
    pub has_quotient_by_zero: bool,
}

/// The verdict, unless it is agreement.
pub fn judge(
    kernel: &str,
    plan: &Plan<'_>,
    outputs: &[Output],
    answers: &[(usize, Expected)],
) -> Result<(), Verdict> {
    for output in outputs.iter().filter(|output| !output.bits.is_empty()) {
        let arg = &plan.spec.args[output.index];
        let layout = plan.extents[output.index]
            .layout(arg.dtype)
            .map_err(|why| Verdict::Inconclusive(why.to_string()))?;
        let in_argument = |finding: Box<Finding>| Finding {
            title: format!("{} in {}", finding.title, arg.name),
            ..*finding
        };
        if let (true, Some(&first)) = (output.has_quotient_by_zero, output.undefined.first()) {
            let title = format!(
                "{kernel} stores a quotient by zero in {}{:?}",
                arg.name,
                layout.index_of(first)
            );
            return Err(Finding::new(Kind::DivideByZero, title).into());
        }
        describe_undefined(kernel, &layout, output.undefined.iter().copied())
            .map_err(in_argument)?;
        if let Some((_, expected)) = answers.iter().find(|(index, _)| *index == output.index) {
            let compared = compare_values(kernel, &layout, expected, &output.bits);
            compared.map_err(|finding| Finding {
                title: finding
                    .title
                    .replacen(" at [", &format!(" at {}[", arg.name), 1),
                ..*finding
            })?;
        }
    }
    if !answers.is_empty() && answers.iter().all(|(_, expected)| expected.is_open()) {
        return Err(Verdict::Inconclusive(
            "overflow or rounding leaves every expected value open".into(),
        ));
    }
    Ok(())
}
