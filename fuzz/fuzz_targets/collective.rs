#![no_main]

stridefuzz::fuzz_target!("collective", stridefuzz::builtin::attach);
