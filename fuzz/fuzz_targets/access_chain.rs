#![no_main]

stridefuzz::fuzz_target!("access_chain", stridefuzz::builtin::attach);
