#![no_main]

use stridefuzz::Case;

// Any text is refused or read, and what is read is written in a form that reads back the same.
libfuzzer_sys::fuzz_target!(|text: &str| {
    let families = ["array", "collective", "access_chain", "encoding", "kernel"];
    let with_header = families.map(|family| format!("stridefuzz 1 {family}\n{text}"));
    for text in with_header.iter().map(String::as_str).chain([text]) {
        if let Ok(case) = text.parse::<Case>() {
            let written = case.to_string();
            let again = written.parse::<Case>().map(|case| case.to_string());
            assert_eq!(again.as_ref(), Ok(&written));
        }
    }
});
