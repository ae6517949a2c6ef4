#![no_main]

stridefuzz::fuzz_target!("program", stridefuzz::builtin::attach);
