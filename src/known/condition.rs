//! `when`: a size expression over the numbers of a failing case.

use serde::{Deserialize, Serialize};
use stridefuzz_oracles::FORMAT_VERSION;
use stridefuzz_oracles::array::{Layout, Program};
use stridefuzz_oracles::syntax::{self, Formula, Kind, Statement, SyntaxError};
use strum::VariantArray;

use crate::{Case, DType, Finding};

/// How many of an array's axes have a name.
const NAMED_AXES: usize = 8;

type Variables = Vec<(String, u64)>;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Condition {
    text: String,
    formula: Formula,
    /// What each of the formula's variables is called.
    names: Vec<String>,
}

impl TryFrom<String> for Condition {
    type Error = SyntaxError;

    fn try_from(text: String) -> Result<Self, SyntaxError> {
        let mut names = Vec::new();
        let formula = Formula::read(&syntax::parse_expression(&text)?, &mut |name, _| {
            names.push(name.to_owned());
            Ok(Formula::Variable(names.len() - 1))
        })?;
        Ok(Self {
            text,
            formula,
            names,
        })
    }
}

impl From<Condition> for String {
    fn from(condition: Condition) -> Self {
        condition.text
    }
}

impl Condition {
    /// An error says which name the case lacks.
    pub fn holds(&self, case: &Case, finding: &Finding) -> Result<bool, String> {
        match case {
            Case::Kernel(case) => self.holds_for(&case.sizes),
            Case::Array(program) => steps(program, finding.op.as_deref())
                .iter()
                .try_fold(false, |so_far, step| Ok(so_far || self.holds_for(step)?)),
            _ => self.holds_for(&named_integers(case)),
        }
    }

    fn holds_for(&self, variables: &Variables) -> Result<bool, String> {
        let value = |name: &String| {
            let found = variables.iter().find(|(known, _)| known == name);
            found.map(|&(_, value)| value).ok_or_else(|| {
                let known = variables.iter().map(|(known, _)| known.as_str());
                format!("this case has no `{name}`{}", syntax::hint(name, known))
            })
        };
        let values: Result<Vec<_>, _> = self.names.iter().map(value).collect();
        Ok(self.formula.holds(&values?))
    }
}

/// The variables of each step that does `op`, or else of the last.
fn steps(program: &Program, op: Option<&str>) -> Vec<Variables> {
    let layouts = program.layouts();
    let mut reached = program.steps.iter().enumerate().take(layouts.len() + 1);
    let mut chosen: Vec<_> = (reached.clone())
        .filter(|(_, step)| Some(step.op.name()) == op)
        .collect();
    if chosen.is_empty() {
        chosen.extend(reached.next_back());
    }
    chosen
        .into_iter()
        .filter_map(|(position, step)| {
            let result = layouts.get(position);
            let operand = step.pick(&layouts).first().copied().or(result)?;
            Some(of_step(operand, result))
        })
        .collect()
}

fn of_step(operand: &Layout, result: Option<&Layout>) -> Variables {
    let plain = [
        ("dtype", operand.dtype as usize),
        ("rank", operand.rank()),
        ("size", operand.len()),
        ("offset", operand.offset as usize),
        ("contiguous", operand.is_contiguous().into()),
        ("result_size", result.map_or(0, Layout::len)),
    ];
    let length = |axis| operand.shape.get(axis).copied().unwrap_or(1);
    let axes = (0..NAMED_AXES).map(|axis| (format!("shape{axis}"), length(axis)));
    let dtypes = (DType::VARIANTS.iter()).map(|&dtype| (dtype.to_string(), dtype as usize));
    (plain.into_iter())
        .map(|(name, value)| (name.to_owned(), value))
        .chain(axes)
        .chain(dtypes)
        .map(|(name, value)| (name, value as u64))
        .collect()
}

/// Each `name = 7` and `name(7)` in a case's text.
fn named_integers(case: &Case) -> Variables {
    fn collect(statements: &[Statement], caller: Option<&String>, found: &mut Variables) {
        for Statement { name, value, .. } in statements {
            let name = name.as_ref().or(caller.filter(|_| statements.len() == 1));
            match &value.kind {
                Kind::Call(function, arguments) => collect(arguments, Some(function), found),
                _ => found.extend(name.cloned().zip(value.int().ok())),
            }
        }
    }
    let mut found = Vec::new();
    if let Ok(document) = syntax::parse_document(&case.to_string(), FORMAT_VERSION) {
        collect(&document.statements, None, &mut found);
    }
    found
}
