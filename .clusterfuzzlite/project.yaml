language: rust
sanitizers:
  - address
fuzzing_engines:
  - libfuzzer
architectures:
  - x86_64
