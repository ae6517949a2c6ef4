//! Tells `stridefuzz exec` what happens, or else the terminal.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

use crate::report::{Entry, JOURNAL_VARIABLE};
use crate::wire::Wire;

pub fn write(entry: &Entry) {
    static PATH: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| std::env::var_os(JOURNAL_VARIABLE).map(PathBuf::from));
    // The file is opened each time because a program may close descriptors that are not its own,
    // and written in one call so that the entries of several processes never mingle.
    let append = |path| {
        let mut bytes = Vec::new();
        entry.encode(&mut bytes);
        File::options().append(true).open(path)?.write_all(&bytes)
    };
    if PATH.as_ref().is_none_or(|path| append(path).is_err()) {
        print(entry);
    }
}

fn print(entry: &Entry) {
    match entry {
        Entry::Launch => {}
        Entry::Fault(fault) => {
            let kernel = fault.kernel.as_ref().map(|kernel| format!("{kernel} "));
            let source = fault
                .source
                .as_ref()
                .map(|at| format!(" ({}:{})", at.file, at.line));
            let (kernel, source) = (kernel.unwrap_or_default(), source.unwrap_or_default());
            eprintln!(
                "stridefuzz: {}: {kernel}{}{source}",
                fault.kind.name(),
                fault.detail
            );
        }
        Entry::Unsupported(what) => eprintln!("stridefuzz: unsupported: {what}"),
        Entry::Inconclusive(why) => eprintln!("stridefuzz: inconclusive: {why}"),
    }
}
