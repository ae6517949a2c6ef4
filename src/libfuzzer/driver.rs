//! libFuzzer as a library. It chooses inputs and judges their coverage; it gets no files to keep,
//! since it writes them in place and says nothing when the disk is full.

use std::fs::File;
use std::os::fd::AsRawFd;

use libfuzzer_sys::Corpus;
use nix::sys::memfd::{MFdFlags, memfd_create};

use super::{Session, ffi};
use crate::entropy::MAX_INPUT;

/// What follows from running one input.
pub struct Step {
    /// Whether libFuzzer may keep the input for its coverage.
    pub counts: bool,
    /// The next input, where that is not left to the mutator.
    pub next: Option<Vec<u8>>,
}

/// Calls `test` until that ends the process, with each input and whether the one before it was
/// kept. The first two inputs are libFuzzer's own.
pub fn drive(seed: u64, mut test: impl FnMut(&mut Session, &[u8], bool) -> Step + 'static) -> ! {
    // libFuzzer tells of a kept input only by adding it to its graph of mutations.
    let graph = memfd_create("stridefuzz-graph", MFdFlags::MFD_CLOEXEC);
    let graph = File::from(graph.expect("a process may make a file in memory"));
    let flags = flags(seed, &graph);
    ffi::run_driver(&flags, move |input| {
        let was_kept = graph.metadata().is_ok_and(|graph| graph.len() > 0);
        if was_kept {
            graph.set_len(0).expect("a file in memory can be emptied");
        }
        Session::with(|session| {
            let Step { counts, next } = test(session, input, was_kept);
            session.dictated = next;
            if counts { Corpus::Keep } else { Corpus::Reject }
        })
    })
}

fn flags(seed: u64, graph: &File) -> Vec<String> {
    // The supervisor watches for signals, hangs, exits and memory.
    let signals = [
        "segv", "bus", "abrt", "ill", "fpe", "int", "term", "trap", "xfsz", "usr1", "usr2",
    ];
    let fixed = [
        "-timeout=0",
        "-rss_limit_mb=0",
        // AddressSanitizer would take seconds to poison a larger block.
        "-malloc_limit_mb=4096",
        // These two would bring in what the harness itself compares, which varies with addresses.
        "-use_cmp=0",
        "-use_memmem=0",
        // Weighing inputs by their rare features would take a fifth of the time.
        "-entropic=0",
        "-verbosity=0",
        "-print_funcs=0",
        "-reload=0",
        "-detect_leaks=0",
        "-exact_artifact_path=/dev/null",
    ];
    let mut flags = vec![
        "stridefuzz".into(),
        format!("-seed={}", (seed as u32).max(1)),
        format!("-max_len={MAX_INPUT}"),
        format!("-mutation_graph_file=/proc/self/fd/{}", graph.as_raw_fd()),
    ];
    flags.extend(fixed.map(String::from));
    flags.extend(signals.map(|signal| format!("-handle_{signal}=0")));
    flags
}
