//! A loaded module's text, and the mutants of its kernels.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use stridefuzz_oracles::scramble;
use stridefuzz_vgpu::VirtualGpu;

use super::faults::{self, Fault};
use crate::entropy::hash;

pub struct Module {
    pub handle: u64,
    pub ptx: String,
}

/// One fault in one kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mutant {
    /// Mangled.
    pub kernel: String,
    /// Tells apart the compiled forms of a Triton kernel, which share its name.
    pub form: Option<String>,
    pub fault: Fault,
    pub ptx_line: u32,
    pub original: String,
    /// Empty if the instruction is removed.
    pub mutated: String,
    /// Its source file and line, where the PTX tells them.
    pub file: Option<String>,
    pub line: Option<u32>,
    #[serde(skip)]
    pub module: u64,
    /// Where `original` is in the module's text, with its `;`.
    #[serde(skip)]
    span: Range<usize>,
}

impl Mutant {
    /// The same in every run on the same PTX.
    pub fn id(&self) -> u64 {
        let Self {
            kernel,
            ptx_line,
            original,
            mutated,
            ..
        } = self;
        let form = self.form.as_deref().unwrap_or_default();
        hash(format!("{kernel}{form} {ptx_line} {original} {mutated}").as_bytes())
    }

    /// Its module's text with the fault. Every line keeps its number.
    pub fn planted_in(&self, ptx: &str) -> String {
        let is_whole =
            self.mutated.is_empty() || self.mutated.ends_with('}') && self.mutated.starts_with('{');
        let (before, after) = (&ptx[..self.span.start], &ptx[self.span.end..]);
        [
            before,
            &self.mutated,
            if is_whole { "" } else { ";" },
            after,
        ]
        .concat()
    }
}

/// A line without its comment.
struct Line<'a> {
    number: u32,
    start: usize,
    code: &'a str,
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !(c.is_alphanumeric() || "_$.".contains(c)))
        .filter(|word| !word.is_empty())
}

/// The lines of each function, by its name. What follows the last one has no instructions.
fn functions(ptx: &str) -> HashMap<&str, Vec<Line<'_>>> {
    let (mut functions, mut current, mut start) = (HashMap::<_, Vec<_>>::new(), "", 0);
    let mut awaits_name = false;
    for (number, text) in (1..).zip(ptx.split_inclusive('\n')) {
        let code = text.split("//").next().unwrap_or(text);
        awaits_name |= words(code).any(|word| word == ".entry" || word == ".func");
        // A function's result is declared, in brackets, before its name.
        let after_result = code
            .split_once(".func")
            .and_then(|(_, rest)| Some(rest.trim_start().strip_prefix('(')?.split_once(')')?.1));
        let name = words(after_result.unwrap_or(code)).find(|word| !word.starts_with('.'));
        if let Some(name) = name.filter(|_| awaits_name) {
            (current, awaits_name) = (name, false);
        }
        functions.entry(current).or_default().push(Line {
            number,
            start,
            code,
        });
        start += text.len();
    }
    functions
}

impl Line<'_> {
    /// Each statement that lies whole on the line, with where it starts.
    fn statements(&self) -> impl Iterator<Item = (usize, &str)> {
        let mut end = self.start;
        self.code.split_inclusive(';').filter_map(move |piece| {
            end += piece.len();
            let unlabelled = piece.split_once(": ").map_or(piece, |(_, rest)| rest);
            let statement =
                unlabelled.trim_start_matches(|c: char| c.is_whitespace() || c == '{' || c == '}');
            Some((end - statement.len(), statement.strip_suffix(';')?))
        })
    }

    /// The two operands that follow a directive.
    fn directive(&self, name: &str) -> Option<(&str, &str)> {
        let operands = self.code.trim_start().strip_prefix(name)?;
        let (first, rest) = operands
            .strip_prefix([' ', '\t'])?
            .trim()
            .split_once([' ', '\t'])?;
        Some((first, rest.trim_start()))
    }
}

impl Module {
    /// The mutants of each kernel that `is_wanted`, with those in the functions that it calls.
    pub fn mutants(
        &self,
        gpu: &VirtualGpu,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<Mutant>> {
        let kernels = gpu.edges(&self.ptx);
        let kernels = kernels.map_err(|(line, why)| anyhow!("PTX line {line}: {why}"))?;
        let functions = functions(&self.ptx);
        // The virtual GPU names no line of a toolkit's header, but the line that called it.
        let edges = kernels.iter().flat_map(|kernel| &kernel.edges);
        let own: HashSet<_> = edges
            .flat_map(|edge| &edge.lines)
            .map(|at| &at.file)
            .collect();
        let files: HashMap<_, _> = (functions.values().flatten())
            .filter_map(|line| line.directive(".file"))
            .filter_map(|(number, rest)| {
                Some((number, *own.get(&rest.split('"').nth(1)?.to_owned())?))
            })
            .collect();

        let mut mutants = Vec::new();
        for kernel in kernels.iter().map(|it| &it.name).filter(|it| is_wanted(it)) {
            let (mut pending, mut seen) = (vec![kernel.as_str()], HashSet::from([kernel.as_str()]));
            let mut source = None;
            while let Some(name) = pending.pop() {
                for line in functions.get(name).into_iter().flatten() {
                    let callees = words(line.code).filter(|word| functions.contains_key(word));
                    pending.extend(callees.filter(|callee| seen.insert(callee)));
                    let location = line.directive(".loc").and_then(|(file, rest)| {
                        let number = words(rest).next()?.parse().ok().filter(|&n| n > 0)?;
                        Some((*files.get(file)?, number))
                    });
                    source = location.or(source);
                    for (start, statement) in line.statements() {
                        mutants.extend(faults::plant(statement).into_iter().map(
                            |(fault, mutated)| Mutant {
                                kernel: kernel.clone(),
                                form: None,
                                fault,
                                ptx_line: line.number,
                                original: Vec::from_iter(statement.split_whitespace()).join(" "),
                                mutated,
                                file: source.map(|(file, _)| file.clone()),
                                line: source.map(|(_, number)| number),
                                module: self.handle,
                                span: start..start + statement.len() + 1,
                            },
                        ));
                    }
                }
            }
        }
        if own.iter().any(|file| file.ends_with(".py")) {
            let code = mutants.iter().fold(0, |code, it| scramble(code ^ it.id()));
            let form = format!("{:06x}", code >> 40);
            mutants
                .iter_mut()
                .for_each(|it| it.form = Some(form.clone()));
        }
        Ok(mutants)
    }
}
