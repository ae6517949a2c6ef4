//! The user's own headers behind a source file. The toolkit's and the system's are left out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Job, read};

pub struct Includes {
    /// The source, and files that flags name.
    roots: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

/// What follows `#include`, if the line is such a directive.
fn included(line: &str) -> Option<&str> {
    Some(
        line.trim_start()
            .strip_prefix('#')?
            .trim_start()
            .strip_prefix("include")?
            .trim_start(),
    )
}

impl Includes {
    pub fn new(job: &Job<'_>) -> Self {
        let words = job
            .flags
            .iter()
            .flat_map(|flag| flag.split(['=', ',']))
            .map(|word| word.strip_prefix("-I").unwrap_or(word));
        let variables = ["CPATH", "CPLUS_INCLUDE_PATH"]
            .into_iter()
            .filter_map(std::env::var_os);
        let paths = words
            .filter(|word| !word.is_empty())
            .map(PathBuf::from)
            .chain(variables.flat_map(|list| Vec::from_iter(std::env::split_paths(&list))));
        let (folders, mut roots): (Vec<_>, Vec<_>) = paths
            .filter_map(|path| job.folder.join(path).canonicalize().ok())
            .partition(|path| path.is_dir());
        roots.push(job.source.into());
        Self { roots, folders }
    }

    /// A job's flags, without those that say where headers are.
    pub fn other_flags<'a>(job: &Job<'a>) -> impl Iterator<Item = &'a String> {
        let folder = job.folder;
        let starts = [
            "-I",
            "--include-path",
            "-isystem",
            "-include",
            "--pre-include",
        ];
        job.flags.iter().filter(move |flag| {
            !starts.iter().any(|start| flag.starts_with(start)) && !folder.join(flag).exists()
        })
    }

    pub fn folders(&self) -> &[PathBuf] {
        &self.folders
    }

    /// The header that a line of `file` includes, if it is the user's.
    fn resolve(&self, line: &str, file: &Path) -> Option<PathBuf> {
        let operand = included(line)?;
        let name = operand.strip_prefix(['"', '<'])?.split(['"', '>']).next()?;
        let beside = file.parent().filter(|_| operand.starts_with('"'));
        let mut candidates = beside
            .into_iter()
            .chain(self.folders.iter().map(PathBuf::as_path))
            .map(|folder| folder.join(name));
        candidates.find(|path| path.is_file())?.canonicalize().ok()
    }

    /// The text of every file that may be read. `None` if a macro names one.
    pub fn all_files(&self) -> Result<Option<BTreeMap<PathBuf, String>>> {
        let (mut files, mut pending) = (BTreeMap::new(), self.roots.clone());
        while let Some(file) = pending.pop() {
            if files.contains_key(&file) {
                continue;
            }
            let text = read(&file)?;
            if text
                .lines()
                .filter_map(included)
                .any(|operand| !operand.starts_with(['"', '<']))
            {
                return Ok(None);
            }
            pending.extend(text.lines().filter_map(|line| self.resolve(line, &file)));
            files.insert(file, text);
        }
        Ok(Some(files))
    }

    /// The source as one text, with each header in the place where it is first included.
    pub fn flattened(&self) -> Result<String> {
        let mut seen = Vec::new();
        self.roots
            .iter()
            .map(|root| self.flatten(root, &mut seen))
            .collect()
    }

    fn flatten(&self, file: &Path, seen: &mut Vec<PathBuf>) -> Result<String> {
        if seen.iter().any(|known| known == file) {
            return Ok(String::new());
        }
        seen.push(file.into());
        let place =
            |line: usize| format!("#line {line} {:?}\n", file.file_name().unwrap_or_default());
        let mut text = place(1);
        for (number, line) in (1..).zip(read(file)?.lines()) {
            match self.resolve(line, file) {
                Some(header) => text += &(self.flatten(&header, seen)? + &place(number + 1)),
                None if line.split_whitespace().eq(["#pragma", "once"]) => text.push('\n'),
                None => text.extend([line, "\n"]),
            }
        }
        Ok(text)
    }
}
