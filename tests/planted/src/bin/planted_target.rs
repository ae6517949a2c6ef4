//! A libFuzzer binary like those that `cargo fuzz` builds.
#![no_main]

stridefuzz::fuzz_target!(
    &std::env::var("PLANTED_TARGET").unwrap_or_else(|_| "reshape".into()),
    stridefuzz_planted::attach_named
);
