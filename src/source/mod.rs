//! Names and lines of the subject's source, as a report shows them.

mod culprit;

use std::path::Path;

use cpp_demangle::{DemangleOptions, Symbol};
pub(crate) use culprit::culprit;

/// `file:line`, without the folders, which differ from machine to machine.
pub fn short_name(file: &str, line: u32) -> String {
    let name = Path::new(file).file_name().unwrap_or_default();
    format!("{}:{line}", name.display())
}

/// The text of a line, if the file is at hand.
pub fn quote(file: &str, line: u32) -> Option<String> {
    let text = read(file)?;
    let line = text.lines().nth(line.checked_sub(1)? as usize)?;
    Some(line.trim().chars().take(100).collect())
}

fn read(file: &str) -> Option<String> {
    let bytes = Path::new(file).is_file().then(|| std::fs::read(file))?;
    Some(decode(&bytes.ok()?))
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
