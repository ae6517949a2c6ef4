#![no_main]

stridefuzz::fuzz_target!("reshape", stridefuzz::builtin::attach);
