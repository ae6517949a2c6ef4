#![no_main]

stridefuzz::fuzz_target!("reduce", stridefuzz::builtin::attach);
