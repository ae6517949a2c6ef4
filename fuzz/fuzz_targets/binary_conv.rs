#![no_main]

stridefuzz::fuzz_target!("binary_conv", stridefuzz::builtin::attach);
