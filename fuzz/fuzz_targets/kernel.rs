#![no_main]

stridefuzz::fuzz_kernel!(
    "scale_f16",
    ["../../examples/scale.toml", "../../examples/ptx/scale.ptx"]
);
