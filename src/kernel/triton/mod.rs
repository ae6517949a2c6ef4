//! Triton kernels, which the Python beside this file compiles ahead of time.
//!
//! Triton compiles a kernel again for each launch that it can specialise for. Each such form is a
//! [`Build`] here, with the conditions on the sizes under which it runs.

mod python;

use std::collections::BTreeMap;
use std::path::Path;

pub use python::{ask, executable};
use serde::{Deserialize, Serialize};
use stridefuzz_oracles::syntax::Formula::{self, Constant, Variable};
use stridefuzz_oracles::syntax::Operator::{Add, And, Equal, Multiply, Or};
use stridefuzz_oracles::syntax::{self, SyntaxError};

use super::scope::Scope;
use super::spec::Build;

/// The size variable that picks among several choices of constants, from 1. It is the first.
pub const CONFIG: &str = "config_number";

pub fn is_python(source: &Path) -> bool {
    source.extension().is_some_and(|end| end == "py")
}

#[derive(Debug, Serialize)]
pub struct Request<'a> {
    pub source: &'a Path,
    pub entry: &'a str,
    /// The values to try for each, as Python expressions.
    pub constants: BTreeMap<String, Vec<String>>,
    pub arguments: Vec<Argument>,
}

#[derive(Debug, Serialize)]
pub struct Argument {
    pub name: String,
    /// As Triton spells it.
    pub r#type: String,
    pub is_size: bool,
    pub fixed: Option<i64>,
    pub is_aligned: bool,
}

#[derive(Deserialize)]
pub struct Compiled {
    configs: Vec<Config>,
    /// The arguments that the compiler made constants of.
    pub folded: Vec<String>,
}

/// One choice of constants.
#[derive(Deserialize)]
struct Config {
    numbers: BTreeMap<String, serde_json::Number>,
    /// The most specialised come first.
    builds: Vec<Form>,
    /// Whether some build runs for any sizes.
    is_whole: bool,
}

#[derive(Deserialize)]
struct Form {
    when: Vec<String>,
    ptx: String,
    entry: String,
    constants: String,
    threads: u32,
    shared: u32,
    hidden: usize,
}

impl Compiled {
    /// How many pointers to scratch memory follow the kernel's own parameters.
    pub fn hidden_parameters(&self) -> usize {
        self.configs[0].builds[0].hidden
    }

    fn is_config(&self, index: usize) -> Option<Formula> {
        (self.configs.len() > 1).then(|| Variable(0).with(Equal, Constant(index as i128 + 1)))
    }

    /// The constants, as names that the rest of the table may use.
    pub fn scope(&self) -> Scope {
        let mut scope = Scope::default();
        if self.configs.len() > 1 {
            scope.variables.push(CONFIG.into());
        }
        for (name, first) in &self.configs[0].numbers {
            let values = || self.configs.iter().map(|config| config.numbers.get(name));
            let integers: Option<Vec<_>> = values().map(|value| value?.as_i128()).collect();
            if let Some(integers) = integers {
                let differences = (integers.iter().enumerate())
                    .filter(|&(_, &value)| value != integers[0])
                    .filter_map(|(index, value)| {
                        Some(
                            self.is_config(index)?
                                .with(Multiply, Constant(value - integers[0])),
                        )
                    });
                let formula =
                    differences.fold(Constant(integers[0]), |sum, term| sum.with(Add, term));
                scope.derived.push((name.clone(), formula));
            } else if values().all(|value| value == Some(first)) {
                scope
                    .reals
                    .extend(first.as_f64().map(|x| (name.clone(), x)));
            }
        }
        scope
    }

    /// The builds, and the condition that one of them runs, unless one always does.
    pub fn into_builds(self, scope: &Scope) -> Result<(Vec<Build>, Option<Formula>), SyntaxError> {
        let all = |parts: &[Formula]| {
            let both = |all: Formula, part| all.with(And, part);
            parts.iter().cloned().reduce(both).unwrap_or(Constant(1))
        };
        let picks: Vec<_> = (0..self.configs.len()).map(|i| self.is_config(i)).collect();
        let (mut builds, mut covered) = (Vec::new(), Vec::new());
        for (config, pick) in self.configs.into_iter().zip(picks) {
            covered.extend(pick.clone().filter(|_| config.is_whole));
            for form in config.builds {
                let mut when = Vec::from_iter(pick.clone());
                for text in &form.when {
                    when.push(scope.formula(&syntax::parse_expression(text)?)?);
                }
                covered.extend((!config.is_whole).then(|| all(&when)));
                builds.push(Build {
                    when,
                    ptx: form.ptx,
                    entry: form.entry,
                    constants: form.constants,
                    threads: form.threads,
                    shared: form.shared,
                });
            }
        }
        let either = |any: Formula, part| any.with(Or, part);
        Ok((builds, covered.into_iter().reduce(either)))
    }
}
