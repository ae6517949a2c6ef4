//! Kernel files: fuzzing one kernel from a table that says how it is launched and what it computes.
//!
//! `file` reads a table into a `spec`. `generate` draws sizes, which `solve` moves into the
//! contract, and a `plan` holds the numbers that follow. `launch` runs a plan on `buffers`, and
//! `judge` holds the results against `expect`.

mod buffers;
mod case;
pub mod compile;
mod draft;
mod driver;
mod entry;
mod expect;
mod export;
mod extent;
mod file;
mod generate;
mod judge;
mod launch;
mod locate;
mod plan;
mod scope;
mod solve;
mod spec;
mod triton;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
pub(crate) use case::{describe, is_launched, profile, simpler};
pub use draft::draft;
pub use export::export;
use stridefuzz_oracles::Case;
pub use stridefuzz_oracles::kernel::{Choice, KernelCase, Texture};
use stridefuzz_vgpu::VirtualGpu;

use self::driver::Driver;
use self::entry::Entry;
use self::generate::Generator;
use self::launch::Loaded;
use self::plan::Plan;
use self::spec::Spec;
pub use self::triton::executable as python_executable;
use crate::entropy::Entropy;
use crate::{Checker, Monitor, Verdict, source};

/// A kernel file, one of its tables, and the build of that.
type BuildId = (String, String, usize);

/// Checks the cases of any kernel file, and generates them for the files that it was given.
#[derive(Default)]
pub struct Kernels {
    targets: Vec<(String, Generator)>,
    /// Opened with the first kernel, so that other families need no device.
    driver: Option<Driver>,
    loaded: HashMap<BuildId, Result<Loaded, Verdict>>,
}

impl Kernels {
    /// Each table of the files becomes a target. A kernel is compiled when its first case is checked.
    pub fn open(files: &[PathBuf]) -> Result<Self> {
        let mut kernels = Self::default();
        for (name, spec) in named_tables(files)? {
            let origin = spec.origin.clone();
            kernels.targets.push((
                name,
                Generator::new(spec).map_err(|error| origin.report(error))?,
            ));
        }
        Ok(kernels)
    }

    /// Opens the device now, so that a missing one is an error and not a verdict.
    pub fn on_device(self) -> Result<Self, crate::SubjectError> {
        Ok(Self {
            driver: Some(Driver::open()?),
            ..self
        })
    }

    fn load(&mut self, plan: &Plan<'_>, monitor: &mut Monitor) -> Result<Loaded, Verdict> {
        let spec = plan.spec;
        let unsupported =
            |why: &dyn std::fmt::Display| Verdict::Unsupported(format!("{}: {why:#}", spec.name));
        let entry = Entry::of(spec, plan.build).map_err(|error| unsupported(&error))?;
        if let Some(gpu) = monitor.gpu() {
            entry
                .check_signature(spec, gpu)
                .map_err(|error| unsupported(&error))?;
        }
        let driver = self
            .driver
            .take()
            .map_or_else(Driver::open, Ok)
            .map_err(|error| unsupported(&error))?;
        let driver = self.driver.insert(driver);
        match monitor.call("load", || {
            Ok(driver.function(&entry.ptx, &entry.name, entry.max_shared)?)
        }) {
            Ok(function) => Ok(Loaded {
                function,
                name: source::demangle(&entry.name),
                conventions: entry.conventions(spec),
            }),
            Err(crate::Failure::Error(why)) => Err(unsupported(&why)),
            Err(failure) => Err(failure.into_verdict("load")),
        }
    }

    fn check_case(&mut self, case: &KernelCase, monitor: &mut Monitor) -> Verdict {
        let spec = match file::spec_of(case) {
            Ok(spec) => spec,
            Err(error) => return Verdict::Unsupported(format!("{error:#}")),
        };
        let plan = match Plan::of(&spec, case) {
            Ok(plan) => plan,
            Err(why) => return Verdict::Inconclusive(why),
        };
        let id = (case.file.clone(), case.table.clone(), plan.build);
        if !self.loaded.contains_key(&id) {
            let loaded = self.load(&plan, monitor);
            self.loaded.insert(id.clone(), loaded);
        }
        match &self.loaded[&id] {
            Ok(kernel) => {
                let driver = self.driver.as_ref().expect("a kernel is loaded");
                launch::check(driver, kernel, &plan, monitor)
            }
            Err(verdict) => verdict.clone(),
        }
    }
}

impl Checker for Kernels {
    fn targets(&self) -> Vec<String> {
        self.targets.iter().map(|(name, _)| name.clone()).collect()
    }

    fn generate(&self, target: &str, entropy: &mut Entropy<'_>) -> Option<Case> {
        let (_, generator) = self.targets.iter().find(|(name, _)| name == target)?;
        Some(Case::Kernel(generator.generate(entropy)?.to_case()))
    }

    fn check(&mut self, case: &Case, monitor: &mut Monitor) -> Option<Verdict> {
        let Case::Kernel(case) = case else {
            return None;
        };
        Some(self.check_case(case, monitor))
    }

    fn still_works(&mut self, monitor: &mut Monitor) -> bool {
        self.driver.as_ref().is_none_or(|driver| {
            monitor
                .call("synchronize", || Ok(driver.synchronize()?))
                .is_ok()
        })
    }
}

/// Each table with its name as a target: its own, after its file's where that would not be unique.
fn named_tables(files: &[PathBuf]) -> Result<Vec<(String, Arc<Spec>)>> {
    let mut specs: Vec<Arc<Spec>> = Vec::new();
    for path in files {
        let is_new = |spec: &Arc<Spec>| {
            specs
                .iter()
                .all(|known| known.origin.path != spec.origin.path)
        };
        let new: Vec<_> = file::load(path)?.into_iter().filter(is_new).collect();
        specs.extend(new);
    }
    let name = |spec: &Spec| {
        let is_builtin = spec.name.parse::<crate::array::Target>().is_ok();
        match specs.iter().filter(|other| other.name == spec.name).count() {
            1 if !is_builtin => spec.name.clone(),
            _ => format!("{}:{}", locate::for_display(&spec.origin.path), spec.name),
        }
    };
    Ok(specs
        .iter()
        .map(|spec| (name(spec), spec.clone()))
        .collect())
}

/// Compiles a table's kernel and holds the table against it. It loads the virtual GPU, so a
/// process that goes on to use a card must leave this to another.
fn verify(spec: &Spec) -> Result<()> {
    if spec.verified.get().is_none() {
        Entry::of(spec, 0)?.check_signature(spec, VirtualGpu::load()?)?;
        spec.verified.get_or_init(|| ());
    }
    Ok(())
}

/// Finds every mistake that the files can have before they are fuzzed, and gives their targets.
pub fn prepare(files: &[PathBuf]) -> Result<Vec<String>> {
    if let Some(source) = files.iter().find(|file| {
        file.extension()
            .is_some_and(|end| end == "cu" || end == "ptx" || end == "py")
    }) {
        anyhow::bail!(
            "{0} is not a kernel file; `stridefuzz init {0}` drafts one",
            source.display()
        );
    }
    let targets = Kernels::open(files)?.targets();
    named_tables(files)?
        .iter()
        .try_for_each(|(_, spec)| verify(spec))?;
    Ok(targets)
}

/// Makes a case that was read from `folder` ready to be checked: finds its kernel file, and every
/// mistake in that or in the case.
pub fn resolve(case: &mut KernelCase, folder: &Path) -> Result<()> {
    let found = locate::find(Path::new(&case.file), folder);
    let found = found.with_context(|| {
        format!(
            "cannot find the kernel file {}; correct `file=` in the case",
            case.file
        )
    })?;
    case.file = found.to_string_lossy().into();
    let spec = file::spec_of(case)?;
    Plan::of(&spec, case).map_err(|why| anyhow!(why))?;
    verify(&spec)
}

/// A case as it is written to `folder`, from where it finds its kernel file wherever both move.
pub fn portable(case: &KernelCase, folder: &Path) -> KernelCase {
    KernelCase {
        file: locate::relative(Path::new(&case.file), folder)
            .to_string_lossy()
            .into(),
        ..case.clone()
    }
}

/// The name of the first device, which is a card unless the virtual GPU has been loaded.
pub fn card_name() -> Result<String, crate::SubjectError> {
    Ok(Driver::open()?.device_name()?)
}
