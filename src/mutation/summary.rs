//! What became of the mutants, for people and for scripts.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::hunt::{Fate, Outcome};
use super::module::Mutant;
use crate::coverage::File;
use crate::report::printable;
use crate::source;

#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub seed: u64,
    /// How many mutants the sample was drawn from.
    pub possible: usize,
    pub budget_seconds: f64,
    pub killed: usize,
    /// Over the killed mutants.
    pub median_seconds: Option<f64>,
    pub mutants: Vec<Judged>,
}

#[derive(Serialize, Deserialize)]
pub struct Judged {
    #[serde(flatten)]
    pub mutant: Mutant,
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl Summary {
    pub fn new(seed: u64, possible: usize, budget_seconds: f64, mutants: Vec<Judged>) -> Self {
        let killed = mutants.iter().filter(|it| it.outcome.fate == Fate::Killed);
        let mut times: Vec<_> = killed.map(|it| it.outcome.cpu_seconds).collect();
        times.sort_by(f64::total_cmp);
        Self {
            seed,
            possible,
            budget_seconds,
            killed: times.len(),
            median_seconds: times.get(times.len() / 2).copied(),
            mutants,
        }
    }

    pub fn survivors(&self) -> impl Iterator<Item = &Judged> {
        self.mutants
            .iter()
            .filter(|it| it.outcome.fate != Fate::Killed)
    }

    pub fn count(&self, fate: Fate) -> usize {
        self.mutants
            .iter()
            .filter(|it| it.outcome.fate == fate)
            .count()
    }
}

fn heading(file: Option<&str>, line: Option<u32>) -> String {
    let Some((file, line)) = file.zip(line) else {
        return "no source line".into();
    };
    let code = File::text(file).and_then(|text| source::line_of(&text, line));
    format!(
        "{}   {}",
        source::short_name(file, line),
        code.unwrap_or_default()
    )
}

impl Display for Judged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Mutant {
            kernel,
            fault,
            ptx_line,
            original,
            mutated,
            ..
        } = &self.mutant;
        let fate = match (self.outcome.fate, self.outcome.cases) {
            (Fate::NeverLaunched, _) => "never launched".into(),
            (Fate::NeverReached, _) => "never reached".into(),
            (_, cases) => format!("survived {cases} cases"),
        };
        let mut kernel = printable(&source::demangle(kernel));
        kernel.extend(
            self.mutant
                .form
                .iter()
                .map(|form| format!(" (form {form})")),
        );
        let change = match mutated.as_str() {
            "" => format!("without {original}"),
            _ => format!("{original}  =>  {mutated}"),
        };
        writeln!(f, "  {fault} in {kernel}, PTX line {ptx_line}: {fate}")?;
        writeln!(f, "    {}", printable(&change))
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = BTreeMap::<_, Vec<_>>::new();
        for judged in self.survivors() {
            let place = (judged.mutant.file.as_deref(), judged.mutant.line);
            lines.entry(place).or_default().push(judged);
        }
        for ((file, line), mut survivors) in lines {
            writeln!(f, "{}", printable(heading(file, line).trim_end()))?;
            survivors.sort_by_key(|it| (&it.mutant.kernel, it.mutant.ptx_line));
            survivors.iter().try_for_each(|judged| judged.fmt(f))?;
            writeln!(f)?;
        }
        let mut faults = BTreeMap::<_, [usize; 2]>::new();
        for Judged { mutant, outcome } in &self.mutants {
            let [killed, all] = faults.entry(mutant.fault).or_default();
            (*killed, *all) = (
                *killed + usize::from(outcome.fate == Fate::Killed),
                *all + 1,
            );
        }
        for (fault, [killed, all]) in faults {
            writeln!(f, "{fault:<16} {killed} of {all} killed")?;
        }
        let (killed, all) = (self.killed, self.mutants.len());
        let share = 100.0 * killed as f64 / all as f64;
        write!(f, "{killed} of {all} mutants killed ({share:.1}%)")?;
        if let Some(median) = self.median_seconds {
            write!(f, ", in a median of {median:.3} CPU-seconds")?;
        }
        let [survived, unreached, unlaunched] =
            [Fate::Survived, Fate::NeverReached, Fate::NeverLaunched].map(|fate| self.count(fate));
        writeln!(
            f,
            "; {survived} survived, {unreached} never reached, {unlaunched} never launched"
        )
    }
}
