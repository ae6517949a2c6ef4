#![no_main]

stridefuzz::fuzz_target!("encoding", llvm::attach_assembler);
