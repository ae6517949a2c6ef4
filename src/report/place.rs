//! Where a finding lies, by paths that mean the same on another machine.

use std::path::{Path, PathBuf};

use stridefuzz_vgpu::SourceLine;

use crate::Finding;
use crate::coverage::Listing;

/// The lines of a finding, each in the file that the compiler recorded.
pub struct Places {
    pub source: Option<SourceLine>,
    pub overflow: Option<SourceLine>,
    /// The first line of its kernel.
    pub kernel: Option<SourceLine>,
}

impl Places {
    pub fn of(finding: &Finding, listing: &Listing) -> Self {
        let at = |file: &Option<String>, short: &Option<String>| {
            let line = short.as_ref()?.rsplit_once(':')?.1.parse().ok()?;
            file.clone().map(|file| SourceLine { file, line })
        };
        // Two files may each have a kernel of this name, and no line is better than the wrong one.
        let kernels = listing.kernels.iter();
        let starts = kernels
            .filter(|kernel| kernel.launched && Some(&kernel.name) == finding.kernel.as_ref())
            .map(|kernel| kernel.start.clone());
        Self {
            source: at(&finding.source_file, &finding.source),
            overflow: at(&finding.overflow_file, &finding.overflow),
            kernel: starts
                .reduce(|a, b| a.filter(|a| Some(a) == b.as_ref()))
                .flatten(),
        }
    }
}

/// The top of the Git checkout that the current folder is in, or else that folder.
pub struct Root(PathBuf);

impl Root {
    pub fn find() -> Self {
        let here = std::env::current_dir().unwrap_or_default();
        let top = here.ancestors().find(|folder| folder.join(".git").exists());
        Self(top.unwrap_or(&here).into())
    }

    /// `path` from the root if it lies under that. It stays as it is if there is no such file.
    pub fn shorten(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        let whole = path.canonicalize().unwrap_or_else(|_| path.into());
        whole.strip_prefix(&self.0).unwrap_or(&whole).into()
    }
}
