#![no_main]

stridefuzz::fuzz_target!("elementwise", stridefuzz::builtin::attach);
