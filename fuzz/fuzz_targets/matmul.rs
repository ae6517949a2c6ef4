#![no_main]

stridefuzz::fuzz_target!("matmul", stridefuzz::builtin::attach);
