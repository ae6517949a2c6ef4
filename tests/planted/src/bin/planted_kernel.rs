//! A libFuzzer binary that carries its kernel, as one for ClusterFuzz must.
#![no_main]

stridefuzz::fuzz_kernel!(
    "rowsum",
    [
        "../../../../examples/rowsum.toml",
        "../../../../examples/ptx/rowsum.ptx"
    ],
    known = "[[known]]\nkind = 'wrong-value'\nissue = 'reported'"
);
