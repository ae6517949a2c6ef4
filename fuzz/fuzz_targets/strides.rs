#![no_main]

stridefuzz::fuzz_target!("strides", stridefuzz::builtin::attach);
