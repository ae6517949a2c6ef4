//! A target's corpus: a folder of the fuzzer's inputs, each named by its hash.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use stridefuzz_oracles::scramble;

use super::files;
use crate::entropy::{MAX_INPUT, hash};

/// The inputs in these folders.
pub fn list(folders: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>> {
    let mut inputs = Vec::new();
    for folder in folders {
        inputs.extend(files::visible_in(folder.as_ref())?);
    }
    Ok(inputs)
}

/// A worker that is lost before it has run them all leaves the next one others to begin with.
pub fn shuffled(folders: &[impl AsRef<Path>], seed: u64) -> Result<Vec<PathBuf>> {
    let mut inputs = list(folders)?;
    inputs.sort_by_cached_key(|path| {
        scramble(seed ^ hash(path.file_name().unwrap_or_default().as_encoded_bytes()))
    });
    Ok(inputs)
}

/// Each name once, in an order that does not depend on the folders.
pub fn smallest_first(folders: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>> {
    let key = |path: &PathBuf| {
        let size = fs::metadata(path).map_or(0, |metadata| metadata.len());
        (size, path.file_name().map(ToOwned::to_owned))
    };
    let mut inputs: Vec<_> = (list(folders)?.into_iter())
        .map(|path| (key(&path), path))
        .collect();
    inputs.sort();
    inputs.dedup_by(|a, b| a.0 == b.0);
    Ok(inputs.into_iter().map(|(_, path)| path).collect())
}

/// Empty if a merge has pruned it since it was listed.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut input = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_INPUT as u64).read_to_end(&mut input)) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot read {}", path.display()))
        }
        _ => Ok(input),
    }
}

/// Writes an input whole or not at all, and gives its path.
pub fn add(folder: &Path, input: &[u8]) -> Result<PathBuf> {
    let path = folder.join(format!("{:016x}", hash(input)));
    files::write_cached(&path, input).map(|()| path)
}
