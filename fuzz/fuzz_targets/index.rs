#![no_main]

stridefuzz::fuzz_target!("index", stridefuzz::builtin::attach);
