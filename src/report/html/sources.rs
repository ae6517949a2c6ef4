//! The kernels, and their source with each line's coverage.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::{Value, context};
use stridefuzz_vgpu::SourceLine;

use crate::campaign::Recorded;
use crate::coverage::{File, Kernel, Listing, Reach};
use crate::report::place::{Places, Root};
use crate::report::text::{shortened, visible};

/// The lines shown on either side of one that has instructions. The rest may be a whole library.
const CONTEXT: u32 = 8;

/// For each line, the numbers of its findings by their kind, or under "overflow".
type Marks = BTreeMap<u32, BTreeMap<String, Vec<usize>>>;

/// A place in words, with its anchor if the page shows its file.
pub fn link(at: &SourceLine, listing: &Listing, root: &Root) -> Value {
    let file = listing.files.keys().position(|path| *path == at.file);
    context! {
        place => visible(&format!("{}:{}", root.shorten(&at.file).display(), at.line)),
        anchor => file.map(|file| format!("file-{file}-{}", at.line)),
    }
}

/// Those that were never launched come first, and then the least covered.
pub fn kernels(listing: &Listing, root: &Root) -> Vec<Value> {
    let mut kernels = Vec::from_iter(&listing.kernels);
    kernels.sort_by_key(|kernel| {
        (
            kernel.launched,
            100 * kernel.edges_taken / kernel.edges.max(1),
        )
    });
    let view = |kernel: &Kernel| {
        context! {
            name => shortened(visible(&kernel.name)),
            launched => kernel.launched,
            edges => kernel.edges,
            taken => kernel.edges_taken,
            start => kernel.start.as_ref().map(|at| link(at, listing, root)),
        }
    };
    kernels.into_iter().map(view).collect()
}

pub fn files(listing: &Listing, findings: &[(&Recorded, Places)], root: &Root) -> Vec<Value> {
    let mut marks = BTreeMap::<&String, Marks>::new();
    for (number, (recorded, places)) in (1..).zip(findings) {
        let kind = recorded.finding.kind.to_string();
        for (at, what) in [(&places.source, &*kind), (&places.overflow, "overflow")] {
            if let Some(SourceLine { file, line }) = at {
                let on_line = marks.entry(file).or_default().entry(*line).or_default();
                on_line.entry(what.into()).or_default().push(number);
            }
        }
    }
    let view = |(path, file): (&String, &File)| {
        let (marks, text) = (marks.remove(path).unwrap_or_default(), File::text(path));
        context! {
            path => visible(&root.shorten(path).to_string_lossy()),
            reached => file.lines_reached(),
            partly => file.lines.values().filter(|line| line.reach() == Reach::Partly).count(),
            never_launched => file.lines.values().map(|line| line.never_launched.len()).sum::<usize>(),
            total => file.lines.len(),
            has_findings => !marks.is_empty(),
            has_text => text.is_some(),
            lines => lines(file, text.as_deref().unwrap_or_default(), &marks),
        }
    };
    listing.files.iter().map(view).collect()
}

fn lines(file: &File, text: &str, marks: &Marks) -> Vec<Value> {
    let code = Vec::from_iter(text.lines());
    let notable = || file.lines.keys().chain(marks.keys()).copied();
    let near = |line: u32| {
        line.saturating_sub(CONTEXT).max(1)..=line.saturating_add(CONTEXT).min(code.len() as u32)
    };
    let shown = BTreeSet::from_iter(notable().flat_map(near).chain(notable()));
    let view = |&number: &u32| {
        let (line, before) = (file.lines.get(&number), number.saturating_sub(1));
        let code = code.get(before as usize).copied().unwrap_or_default();
        let never_launched = line.iter().flat_map(|line| &line.never_launched);
        context! {
            number,
            after_gap => before > 0 && !shown.contains(&before),
            code => shortened(visible(&code.replace('\t', "    "))),
            reach => line.map(|line| line.reach()),
            never_launched => shortened(visible(&Vec::from_iter(never_launched.cloned()).join(", "))),
            findings => marks.get(&number).cloned().unwrap_or_default(),
        }
    };
    shown.iter().map(view).collect()
}
