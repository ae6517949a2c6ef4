#![no_main]

stridefuzz::fuzz_target!("conv", stridefuzz::builtin::attach);
