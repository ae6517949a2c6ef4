//! What a dead worker's output says of its death.

use crate::{Finding, Kind, source};

/// How many lines a finding quotes.
const MAX_LINES: usize = 6;

/// How libFuzzer and the test harness greet.
const BANNERS: [&str; 4] = [
    "INFO: ",
    "WARNING: Failed to find function",
    "WARNING: no interesting inputs",
    "running 1 test",
];

/// From Rust's allocator, libFuzzer's limit, C++ and AddressSanitizer.
const OUT_OF_MEMORY: [&str; 5] = [
    "memory allocation of",
    "out-of-memory",
    "std::bad_alloc",
    "allocation-size-too-big",
    "AddressSanitizer: out of memory",
];

const SANITIZER: &str = "ERROR: AddressSanitizer: ";

/// Frames in the sanitizer or in a standard library say nothing of whose bug it is.
const NOT_THE_SUBJECT: [&str; 8] = [
    "/rustc/",
    "/rustlib/",
    "/compiler-rt/",
    "/libsanitizer/",
    "/include/c++/",
    "/sysdeps/",
    " in __asan_",
    " in __interceptor_",
];

pub fn is_out_of_memory(finding: &Finding) -> bool {
    let says_so = |line: &String| OUT_OF_MEMORY.iter().any(|words| line.contains(words));
    finding.details.iter().any(says_so)
}

/// Adds to `crash` what `output` knows of it.
pub fn explain(crash: Finding, output: &str) -> Finding {
    if let Some((_, report)) = output.rsplit_once(SANITIZER) {
        return sanitized(crash, report);
    }
    let is_banner = |line: &str| BANNERS.iter().any(|start| line.starts_with(start));
    let lines = output.lines().rev();
    let lines = lines.filter(|line| !line.trim().is_empty() && !is_banner(line));
    let mut details: Vec<_> = lines.take(MAX_LINES).map(String::from).collect();
    details.reverse();
    Finding { details, ..crash }
}

fn sanitized(crash: Finding, report: &str) -> Finding {
    let summary = report.split_once("SUMMARY: AddressSanitizer: ");
    let mut words = summary.map_or(report, |(_, rest)| rest).split_whitespace();
    let error = words.next().unwrap_or_default().trim_end_matches(':');
    let kind = match error {
        _ if error.contains("buffer-") || error == "container-overflow" => Kind::OutOfBounds,
        _ if error.contains("use-after-") || error == "double-free" => Kind::UseAfterFree,
        _ => Kind::Crash,
    };
    let lines = || report.lines().map(str::trim);
    let is_frame = |line: &&str| line.starts_with('#');
    // The first stack is that of the access. Those of the allocation follow it.
    let frames: Vec<_> = (lines().skip_while(|line| !is_frame(line)))
        .take_while(is_frame)
        .filter(|frame| !NOT_THE_SUBJECT.iter().any(|words| frame.contains(words)))
        .filter_map(place)
        .take(MAX_LINES / 2)
        .collect();
    let access = lines().find(|line| line.starts_with("READ of") || line.starts_with("WRITE of"));
    let access = access.and_then(|line| line.split(" at ").next());
    let region = lines().find_map(|line| line.split_once(" is located ")?.1.split(" [").next());
    let facts: Vec<_> = [Some(error), access, region]
        .into_iter()
        .flatten()
        .collect();
    let site = frames.first().map(|(site, _)| site.clone());
    let mut details = vec![format!("AddressSanitizer: {}", facts.join(", "))];
    details.extend((frames.iter()).map(|(site, function)| format!("{site}   {function}")));
    let who = crash.op.as_deref().unwrap_or("the subject");
    Finding {
        kind,
        title: format!("{who} is stopped by AddressSanitizer: {error}"),
        details,
        source: site.clone(),
        site,
        ..crash.told_apart_by(error)
    }
}

/// The place and the function in `#1 0x55d0 in function /path/file.rs:12:5`.
fn place(frame: &str) -> Option<(String, &str)> {
    let (function, location) = frame.split_once(" in ")?.1.rsplit_once(' ')?;
    let mut parts = location.split(':');
    let (file, line) = (parts.next()?, parts.next()?.parse().ok()?);
    Some((source::short_name(file, line), function))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn explained(output: &str) -> Finding {
        let crash = Finding {
            op: Some("flip".into()),
            ..Finding::new(Kind::Crash, "flip ends the process")
        };
        explain(crash, output)
    }

    #[test]
    fn a_sanitizer_s_report_gives_the_kind_and_the_subject_s_line() {
        let finding = explained(
            "==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x502 at pc 0x55
READ of size 4 at 0x502 thread T0
    #0 0x51 in __asan_memcpy (/bin/subject+0x11)
    #1 0x52 in core::ptr::read /rustc/abc/library/core/src/ptr/mod.rs:1700:9
    #2 0x53 in <T as lib::Flip>::run /home/a/lib/src/flip.rs:41:17

0x502 is located 0 bytes after 12-byte region [0x4f6,0x502)
allocated by thread T0 here:
    #0 0x54 in lib::new /home/a/lib/src/new.rs:3:1

SUMMARY: AddressSanitizer: heap-buffer-overflow (/bin/subject+0x11) in __asan_memcpy",
        );
        assert_eq!(finding.cause(), "out-of-bounds flip.rs:41 flip");
        assert_eq!(
            finding.details,
            [
                "AddressSanitizer: heap-buffer-overflow, READ of size 4, 0 bytes after 12-byte region",
                "flip.rs:41   <T as lib::Flip>::run"
            ]
        );
        assert!(!is_out_of_memory(&finding));
    }

    #[test]
    fn a_sanitizer_s_refusal_to_allocate_is_a_lack_of_memory() {
        assert!(is_out_of_memory(&explained(
            "==7==ERROR: AddressSanitizer: requested allocation size 0x20000000000 exceeds maximum
SUMMARY: AddressSanitizer: allocation-size-too-big in malloc"
        )));
    }
}
