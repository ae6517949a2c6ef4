//! The `--out` folder: `findings/` with a case file for each cause, and libFuzzer's `corpus/`.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::shrink::Failing;
use crate::{Case, kernel, report};

pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// Fails now, and not at the first finding, if the folder cannot be written.
    pub fn open(folder: &Path) -> Result<Self> {
        writable(&folder.join("findings"))?;
        Ok(Self {
            folder: folder.into(),
        })
    }

    pub fn corpus(&self, target: &str) -> Result<PathBuf> {
        let folder = self.folder.join("corpus").join(file_name(target));
        writable(&folder)?;
        Ok(folder)
    }

    /// The file for a finding's cause. It is written with this case, unless an earlier run left one.
    pub fn keep(&self, failing: &Failing) -> Result<PathBuf> {
        let finding = &failing.finding;
        let what = finding
            .op
            .as_ref()
            .or(finding.kernel.as_ref())
            .map_or(failing.case.family(), String::as_str);
        let (stem, text) = (
            file_name(&format!("{what}-{}", finding.kind)),
            case_file(failing, &self.folder.join("findings")),
        );
        let mut number = 0;
        loop {
            number += 1;
            let suffix = if number == 1 {
                String::new()
            } else {
                format!("-{number}")
            };
            let path = self
                .folder
                .join("findings")
                .join(format!("{stem}{suffix}.case"));
            if fs::read_to_string(&path)
                .is_ok_and(|old| old.lines().any(|line| line == cause_line(failing)))
            {
                return Ok(path);
            }
            match staged(&path, text.as_bytes())?.persist_noclobber(&path) {
                Err(error) if error.error.kind() == std::io::ErrorKind::AlreadyExists => {}
                result => {
                    return result
                        .with_context(|| format!("cannot write {}", path.display()))
                        .map(|_| path);
                }
            }
        }
    }
}

fn writable(folder: &Path) -> Result<()> {
    let probe = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    probe
        .map(drop)
        .with_context(|| format!("cannot write to {}", folder.display()))
}

/// A case's text for a file in `folder`, followed by its finding as comments.
pub fn case_file(failing: &Failing, folder: &Path) -> String {
    let case = match &failing.case {
        Case::Kernel(case) => &Case::Kernel(kernel::portable(case, folder)),
        case => case,
    };
    let report = report::describe(&failing.finding, None);
    let comments: String = report.lines().map(|line| format!("# {line}\n")).collect();
    format!("{case}\n{comments}{}\n", cause_line(failing))
}

fn cause_line(failing: &Failing) -> String {
    format!("# cause: {}", failing.finding.cause().escape_debug())
}

/// Writes a file whole or not at all.
pub fn write_whole(path: &Path, contents: &[u8]) -> Result<()> {
    // A pipe or a device such as /dev/stdout cannot be replaced, and a link must stay a link.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let written = match fs::metadata(path) {
        Ok(metadata)
            if !metadata.is_file()
                || path.parent() == Some("/dev".as_ref())
                || path.starts_with("/dev/fd") =>
        {
            fs::File::options()
                .append(true)
                .open(path)
                .and_then(|mut file| file.write_all(contents))
        }
        _ => staged(&target, contents)?
            .persist(&target)
            .map(drop)
            .map_err(|error| error.error),
    };
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Creates the folder that `path` is in, and fails if the file could not be written there.
pub fn make_room_for(path: &Path) -> Result<()> {
    anyhow::ensure!(!path.is_dir(), "{} is a folder", path.display());
    if !path.exists() {
        fs::create_dir_all(path.parent().unwrap_or(path))
            .with_context(|| format!("cannot write {}", path.display()))?;
        staged(path, b"")?;
    }
    Ok(())
}

/// A temporary file beside `path`, with the contents on disk.
fn staged(path: &Path, contents: &[u8]) -> Result<tempfile::NamedTempFile> {
    let stage = || {
        let mut builder = tempfile::Builder::new();
        let mut file = builder
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(path.parent().unwrap_or(path))?;
        file.write_all(contents)?;
        file.as_file().sync_data().map(|()| file)
    };
    stage().with_context(|| format!("cannot write {}", path.display()))
}

/// A name from a subject or a user, made fit for one component of a path.
fn file_name(name: &str) -> String {
    let words = name
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty());
    words
        .collect::<Vec<_>>()
        .join("-")
        .chars()
        .take(60)
        .collect()
}
