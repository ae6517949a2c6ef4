//! Finding and reading the cases in files and folders.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use stridefuzz_oracles::{Case, MAX_CASE_BYTES};
use walkdir::WalkDir;

use super::Sandbox;
use crate::{kernel, source};

/// `path` itself, or the cases under it: `.case` files, and libFuzzer's, which have no extension.
pub fn files_under(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let entries = WalkDir::new(path)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    for entry in entries.filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    }) {
        let entry =
            entry.map_err(|error| anyhow::anyhow!("cannot read {}: {error}", path.display()))?;
        let is_case = entry.depth() == 0
            || entry
                .path()
                .extension()
                .is_none_or(|extension| extension.eq_ignore_ascii_case("case"));
        if is_case && !entry.file_type().is_dir() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    // Enough of a file that is too long for the parser to say so, even in UTF-16.
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| {
        file.take(2 * MAX_CASE_BYTES as u64 + 4)
            .read_to_end(&mut bytes)
    });
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

/// The case that the file at `path` has as its `text`.
pub fn parse(text: &str, path: &Path) -> Result<Case> {
    let name = || path.display().to_string();
    let mut case = text.parse().with_context(name)?;
    if let Case::Kernel(case) = &mut case {
        kernel::resolve(case, path.parent().unwrap_or(path)).with_context(name)?;
    }
    Ok(case)
}

/// The case in a file. `None` for a raw input that stands for no case of this subject.
pub fn load(path: &Path, target: Option<&str>, sandbox: &mut Sandbox) -> Result<Option<Case>> {
    let bytes = read(path)?;
    let text = source::decode(&bytes);
    let is_named_as_text = path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("case") || target.is_none());
    if Case::has_header(&text) || is_named_as_text {
        return parse(&text, path).map(Some);
    }
    let folder = std::path::absolute(path)?
        .parent()
        .and_then(Path::file_name)
        .map(|name| name.to_string_lossy().into_owned());
    let targets = sandbox.targets()?;
    match target.map(String::from).or(folder) {
        Some(target) if targets.contains(&target) => sandbox.generate(&target, &bytes),
        _ => bail!(
            "{} is not a case file; if it is libFuzzer's, give --target with one of {}",
            path.display(),
            targets.join(", ")
        ),
    }
}
