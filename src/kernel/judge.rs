//! Holding a launch's results against the oracle's answers.

use stridefuzz_oracles::array::Expected;

use super::plan::Plan;
use crate::array::{compare_values_at, describe_undefined};
use crate::{Finding, Kind, Verdict};

/// What a buffer holds after the launch.
pub struct Output {
    /// The argument's position.
    pub index: usize,
    /// In row-major order.
    pub bits: Vec<u64>,
    /// The row-major number of each, unless they are all there.
    pub numbers: Option<Vec<u64>>,
    /// The row-major numbers of the elements whose value is undefined.
    pub undefined: Vec<usize>,
    pub has_quotient_by_zero: bool,
}

/// The verdict, unless it is agreement. `blame` completes a finding about an element of an argument.
pub fn judge(
    kernel: &str,
    plan: &Plan<'_>,
    outputs: &[Output],
    answers: &[(usize, Expected)],
    blame: impl Fn(Finding, usize, u64) -> Finding,
) -> Result<(), Verdict> {
    for output in outputs
        .iter()
        .filter(|output| !(output.bits.is_empty() && output.undefined.is_empty()))
    {
        let arg = &plan.spec.args[output.index];
        let layout = plan.extents[output.index]
            .layout(arg.dtype)
            .map_err(|why| Verdict::Inconclusive(why.to_string()))?;
        let bound = if output.numbers.is_some() {
            "at least "
        } else {
            ""
        };
        let in_argument = |finding: Box<Finding>| Finding {
            details: finding
                .details
                .iter()
                .map(|count| format!("{bound}{count}"))
                .collect(),
            title: format!("{} in {}", finding.title, arg.name),
            ..*finding
        };
        if let (true, Some(&first)) = (output.has_quotient_by_zero, output.undefined.first()) {
            let title = format!(
                "{kernel} stores a quotient by zero in {}{:?}",
                arg.name,
                layout.index_of(first)
            );
            return Err(blame(
                Finding::new(Kind::DivideByZero, title),
                output.index,
                first as u64,
            )
            .into());
        }
        describe_undefined(kernel, &layout, output.undefined.iter().copied()).map_err(
            |finding| {
                blame(
                    in_argument(finding),
                    output.index,
                    output.undefined[0] as u64,
                )
            },
        )?;
        if let Some((_, expected)) = answers.iter().find(|(index, _)| *index == output.index) {
            let number = |at: usize| {
                output
                    .numbers
                    .as_ref()
                    .map_or(at as u64, |numbers| numbers[at])
            };
            let compared = compare_values_at(kernel, &layout, expected, &output.bits, |at| {
                number(at) as usize
            });
            compared
                .map_err(|finding| Finding {
                    title: finding
                        .title
                        .replacen(" at [", &format!(" at {}[", arg.name), 1),
                    ..*finding
                })
                .map_err(|finding| {
                    blame(
                        finding,
                        output.index,
                        number(expected.mismatches(arg.dtype, &output.bits)[0]),
                    )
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
