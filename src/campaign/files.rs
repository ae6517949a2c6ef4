//! Files that are written whole or not at all, whenever the process ends.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// The file that writing to `path` replaces: a link must stay a link. `None` for a pipe or a
/// device such as /dev/stdout, which cannot be replaced.
fn replaced_by(path: &Path) -> Option<PathBuf> {
    let is_device = path.parent() == Some("/dev".as_ref()) || path.starts_with("/dev/fd");
    let is_stream = fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() || is_device);
    (!is_stream).then(|| fs::canonicalize(path).unwrap_or_else(|_| path.into()))
}

/// Writes a file whole or not at all.
pub fn write_whole(path: &Path, contents: &[u8]) -> Result<()> {
    let written = match replaced_by(path) {
        Some(target) => on_disk(&target, contents)
            .and_then(|file| Ok(file.persist(&target)?))
            .map(drop),
        None => (fs::File::options().append(true).open(path))
            .and_then(|mut file| file.write_all(contents)),
    };
    written.with_context(|| cannot_write(path))
}

/// The same, unless the file exists. Says whether it was written.
pub fn write_new(path: &Path, contents: &[u8]) -> Result<bool> {
    match on_disk(path, contents).and_then(|file| Ok(file.persist_noclobber(path)?)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        written => written.map(|_| true).with_context(|| cannot_write(path)),
    }
}

/// Writes one of many small files, which are not worth a wait for the disk.
pub fn write_cached(path: &Path, contents: &[u8]) -> Result<()> {
    let written = staged(path, contents).and_then(|file| Ok(file.persist(path)?));
    written.map(drop).with_context(|| cannot_write(path))
}

/// Creates the folder that `path` is in, and fails if the file could not be written there.
pub fn make_room_for(path: &Path) -> Result<()> {
    anyhow::ensure!(!path.is_dir(), "{} is a folder", path.display());
    if let Some(target) = replaced_by(path) {
        fs::create_dir_all(target.parent().unwrap_or(&target))
            .and_then(|()| staged(&target, b""))
            .with_context(|| cannot_write(path))?;
    }
    Ok(())
}

/// Creates a folder, and fails if it takes no files.
pub fn writable(folder: &Path) -> Result<()> {
    let probe = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    probe
        .map(drop)
        .with_context(|| format!("cannot write to {}", folder.display()))
}

/// What a folder holds, if it exists, by name. A file that is still being written is hidden.
pub fn visible_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.and_then(Iterator::collect::<io::Result<Vec<_>>>),
    };
    let entries = entries.with_context(|| format!("cannot read {}", folder.display()))?;
    let mut names: Vec<_> = entries.iter().map(fs::DirEntry::file_name).collect();
    names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
    names.sort_unstable();
    Ok(names.iter().map(|name| folder.join(name)).collect())
}

/// A temporary file beside `path`.
fn staged(path: &Path, contents: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(path))?;
    file.as_file_mut().write_all(contents).map(|()| file)
}

fn on_disk(path: &Path, contents: &[u8]) -> io::Result<NamedTempFile> {
    let file = staged(path, contents)?;
    file.as_file().sync_data().map(|()| file)
}

/// A name from a subject or a user, made fit for one component of a path.
pub fn file_name(name: &str) -> String {
    let words = name
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("-");
    // A long name is mostly a path, whose end tells it from others.
    name.chars()
        .skip(name.chars().count().saturating_sub(60))
        .collect()
}
