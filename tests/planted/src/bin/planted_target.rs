//! A libFuzzer binary like those that `cargo fuzz` builds.
#![no_main]

stridefuzz::fuzz_target!("reshape", stridefuzz_planted::attach_named);
