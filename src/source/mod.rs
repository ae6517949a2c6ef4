//! Names and lines of the subject's source, as a report shows them.

mod culprit;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cpp_demangle::{DemangleOptions, Symbol};
pub(crate) use culprit::culprit;

/// For source files, headers and PTX.
pub const MAX_SOURCE_BYTES: u64 = 256 << 20;

/// `file:line`, without the folders, which differ from machine to machine.
pub fn short_name(file: &str, line: u32) -> String {
    let name = Path::new(file).file_name().unwrap_or_default();
    format!("{}:{line}", name.display())
}

/// The text of a line, if the file is at hand.
pub fn quote(file: &str, line: u32) -> Option<String> {
    line_of(&read(file)?, line)
}

/// A line's text, as a report shows it.
pub fn line_of(text: &str, line: u32) -> Option<String> {
    let line = text.lines().nth(line.checked_sub(1)? as usize)?;
    Some(line.trim().chars().take(100).collect())
}

fn read(file: &str) -> Option<String> {
    let path = Path::new(file);
    read_text(
        path.is_file().then_some(path)?,
        "a source file",
        MAX_SOURCE_BYTES,
    )
    .ok()
}

/// The text of a file of some `kind`, of which no more than `limit` bytes are read.
pub fn read_text(path: &Path, kind: &str, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    let most = match limit >> 20 {
        0 => format!("{} KiB", limit >> 10),
        mebibytes => format!("{mebibytes} MiB"),
    };
    ensure!(
        bytes.len() as u64 <= limit,
        "{}: {kind} is limited to {most}",
        path.display()
    );
    Ok(decode(&bytes))
}

/// The text of a file as editors save it: UTF-8, or whatever its byte-order mark says.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// A kernel's name as its source spells it.
pub fn demangle(kernel: &str) -> String {
    let options = DemangleOptions::new().no_params().no_return_type();
    let symbol = Symbol::new(kernel)
        .ok()
        .filter(|_| kernel.starts_with("_Z"));
    symbol
        .and_then(|symbol| symbol.demangle_with_options(&options).ok())
        .unwrap_or_else(|| kernel.into())
}
