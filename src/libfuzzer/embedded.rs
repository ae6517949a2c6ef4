//! A kernel file and its sources, carried inside a fuzz target.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

pub struct Embedded {
    pub kernel_file: PathBuf,
    _folder: TempDir,
}

impl Embedded {
    /// Writes the files to a temporary folder, laid out as their paths say. The first is the
    /// kernel file.
    pub fn unpack(files: &[(&str, &[u8])]) -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot make a folder for the kernel's files")?;
        // Deep enough for no `..` to lead out of the folder.
        let ups = files.iter().map(|(path, _)| path.matches("..").count());
        let start = folder.path().join("in/".repeat(ups.max().unwrap_or(0)));
        fs::create_dir_all(&start)?;
        let place = |path: &str| {
            let parts = Path::new(path).components();
            start.join(PathBuf::from_iter(
                parts.filter(|part| *part != Component::RootDir),
            ))
        };
        for (path, contents) in files {
            let path = place(path);
            fs::create_dir_all(path.parent().unwrap_or(&start))
                .and_then(|()| fs::write(&path, contents))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(Self {
            kernel_file: place(files[0].0).canonicalize()?,
            _folder: folder,
        })
    }
}
