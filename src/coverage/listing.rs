//! From edges to lines of source, for every kernel of a run's modules, launched or not.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, anyhow};
use serde::Serialize;
use stridefuzz_vgpu::{Edge, KernelEdges, SourceLine, VirtualGpu};

use super::{Coverage, Module};
use crate::entropy::hash;
use crate::source;

#[cfg(feature = "engine")]
use stridefuzz_engine::sources as engine;

#[cfg(not(feature = "engine"))]
mod engine {
    pub static MODULES: &[&str] = &[];
    pub static FILES: &[(&str, &str)] = &[];
}

/// A report is passed round, and PTX may name any file at all. Only these are copied into one.
const SOURCE_EXTENSIONS: [&str; 16] = [
    "c", "cc", "cl", "cpp", "cu", "cuh", "cxx", "h", "hh", "hpp", "hxx", "inc", "inl", "py", "rs",
    "tpp",
];

#[derive(Debug, Default)]
pub struct Listing {
    /// By the path that the compiler recorded.
    pub files: BTreeMap<String, File>,
    pub kernels: Vec<Kernel>,
}

#[derive(Debug, Default)]
pub struct File {
    /// The lines that have instructions.
    pub lines: BTreeMap<u32, Line>,
}

#[derive(Debug, Default)]
pub struct Line {
    has_run: bool,
    /// Whether any branch on the line has gone both ways, if it has one.
    went_both_ways: Option<bool>,
    /// The kernels that start on this line and were never launched.
    pub never_launched: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    Reached,
    /// It ran, but its branch always went one way, or one of its kernels was never launched.
    Partly,
    Unreached,
}

#[derive(Debug)]
pub struct Kernel {
    pub name: String,
    /// Its first line, if its module has line information.
    pub start: Option<SourceLine>,
    pub launched: bool,
    pub edges: usize,
    pub edges_taken: usize,
}

impl Line {
    pub fn reach(&self) -> Reach {
        match self.went_both_ways == Some(false) || !self.never_launched.is_empty() {
            _ if !self.has_run => Reach::Unreached,
            true => Reach::Partly,
            false => Reach::Reached,
        }
    }
}

impl File {
    pub fn lines_reached(&self) -> usize {
        self.lines.values().filter(|line| line.has_run).count()
    }

    /// The text at `path`, if it is at hand.
    pub fn text(path: &str) -> Option<Cow<'static, str>> {
        if let Some(&(_, text)) = engine::FILES.iter().find(|(own, _)| *own == path) {
            return Some(text.into());
        }
        let (path, extension) = (Path::new(path), Path::new(path).extension()?.to_str()?);
        let is_source = SOURCE_EXTENSIONS.contains(&&*extension.to_lowercase()) && path.is_file();
        let bytes = is_source.then(|| std::fs::read(path).ok())??;
        Some(source::decode(&bytes).into())
    }
}

impl Listing {
    /// It loads the virtual GPU, if any kernel ran on one.
    pub fn of(coverage: &Coverage) -> Result<Self> {
        let loaded = coverage.modules.values();
        let loaded = loaded.filter_map(|module| Some((module.ptx.as_deref()?, module)));
        // The engine loads a module at its first launch, and the rest must show as unreached.
        let own = engine::MODULES.iter().map(|ptx| ptx.trim_end_matches('\0'));
        let (used, unused): (Vec<_>, Vec<_>) =
            own.partition(|ptx| coverage.modules.contains_key(&hash(ptx.as_bytes())));
        let unused = unused.into_iter().filter(|_| !used.is_empty());
        let (mut listing, nothing) = (Self::default(), Module::default());
        for (ptx, module) in loaded.chain(unused.map(|ptx| (ptx, &nothing))) {
            let kernels = VirtualGpu::load()?.edges(ptx).map_err(|(line, why)| {
                anyhow!("cannot list a module's kernels: PTX line {line}: {why}")
            })?;
            for kernel in kernels {
                listing.add(&kernel, module.launched.get(&kernel.name));
            }
        }
        listing.kernels.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(listing)
    }

    fn line(&mut self, at: &SourceLine) -> &mut Line {
        let file = self.files.entry(at.file.clone()).or_default();
        file.lines.entry(at.line).or_default()
    }

    fn add(&mut self, KernelEdges { name, edges }: &KernelEdges, taken: Option<&BTreeSet<u32>>) {
        let is_taken = |edge: &&Edge| taken.is_some_and(|taken| taken.contains(&edge.number));
        // A block's last edge is the one that takes its exit.
        for block in edges.split_inclusive(|edge| edge.taken) {
            let ways = block.iter().filter(is_taken).count();
            for at in &block[0].lines {
                self.line(at).has_run |= ways > 0;
            }
            if let ([branch, _], true) = (block, ways > 0)
                && let Some(at) = &branch.source
            {
                *self.line(at).went_both_ways.get_or_insert(false) |= ways == 2;
            }
        }
        let kernel = Kernel {
            name: source::demangle(name),
            start: edges.iter().flat_map(|edge| &edge.lines).next().cloned(),
            launched: taken.is_some(),
            edges: edges.len(),
            edges_taken: edges.iter().filter(is_taken).count(),
        };
        if let (Some(at), false) = (&kernel.start, kernel.launched) {
            self.line(at).never_launched.push(kernel.name.clone());
        }
        self.kernels.push(kernel);
    }
}
