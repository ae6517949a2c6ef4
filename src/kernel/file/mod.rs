//! Reading kernel files.

mod arguments;
mod declaration;
mod implied;
mod table;
mod triton;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anyhow::{Context, Result, anyhow, ensure};
use stridefuzz_oracles::kernel::KernelCase;
use stridefuzz_oracles::syntax::{SyntaxError, hint};
use toml::de::DeTable;

use super::spec::Spec;
use crate::source;

/// Room for a thousand kernels.
const MAX_FILE_BYTES: u64 = 256 << 10;

/// A kernel file's place and text.
pub struct Origin {
    /// Absolute.
    pub path: PathBuf,
    text: String,
}

impl Origin {
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// An error that quotes the place it is about.
    pub fn report(&self, error: SyntaxError) -> anyhow::Error {
        // An escape in a string moves what follows it.
        let span = self.text.floor_char_boundary(error.span.start)
            ..self.text.ceil_char_boundary(error.span.end);
        let path = super::locate::for_display(&self.path);
        let snippet = Snippet::source(&self.text)
            .path(&path)
            .annotation(AnnotationKind::Primary.span(span));
        let report = [Level::ERROR
            .no_name()
            .primary_title(&error.message)
            .element(snippet)];
        anyhow!(Renderer::plain().render(&report))
    }
}

/// The kernels that a file describes, in its order. A process reads each file once.
pub fn load(path: &Path) -> Result<Vec<Arc<Spec>>> {
    static LOADED: LazyLock<Mutex<HashMap<PathBuf, Vec<Arc<Spec>>>>> =
        LazyLock::new(Mutex::default);
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if !loaded.contains_key(path) {
        loaded.insert(path.into(), read(path)?);
    }
    Ok(loaded[path].clone())
}

/// The kernel that a case is about.
pub fn spec_of(case: &KernelCase) -> Result<Arc<Spec>> {
    let specs = load(Path::new(&case.file))?;
    let names = || specs.iter().map(|spec| spec.name.as_str());
    let spec = specs.iter().find(|spec| spec.name == case.table).cloned();
    spec.with_context(|| {
        format!(
            "{} has no table `{}`{}",
            case.file,
            case.table,
            hint(&case.table, names())
        )
    })
}

fn read(path: &Path) -> Result<Vec<Arc<Spec>>> {
    let text = source::read_text(path, "a kernel file", MAX_FILE_BYTES)?
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let path = std::fs::canonicalize(path)?;
    ensure!(
        path.to_str().is_some(),
        "{}: the path of a kernel file must be UTF-8",
        path.display()
    );
    let origin = Arc::new(Origin { path, text });
    tables(&origin).map_err(|error| origin.report(error))
}

fn tables(origin: &Arc<Origin>) -> Result<Vec<Arc<Spec>>, SyntaxError> {
    let document = DeTable::parse(&origin.text)
        .map_err(|error| SyntaxError::new(error.span().unwrap_or_default(), error.message()))?;
    let mut tables: Vec<_> = document.get_ref().iter().collect();
    tables.sort_by_key(|(name, _)| name.span().start);
    if tables.is_empty() {
        return Err(SyntaxError::new(
            0..0,
            "this file describes no kernel; `stridefuzz init FILE.cu` drafts one that does",
        ));
    }
    tables
        .into_iter()
        .map(|(name, value)| table::read(origin, name, value).map(Arc::new))
        .collect()
}
