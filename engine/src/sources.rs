//! The kernels as text, for a report of what a run reached and what it did not.

macro_rules! sources {
    (modules: $($module:literal)*; headers: $($header:literal)*;) => {
        /// The PTX of every module, with a NUL at its end.
        pub static MODULES: &[&str] =
            &[$(concat!(include_str!(concat!("../kernels/ptx/", $module, ".ptx")), "\0")),*];

        /// Each source file, by the path that the PTX gives it.
        pub static FILES: &[(&str, &str)] = &[$(sources!($module ".cu"),)* $(sources!($header ".cuh")),*];
    };
    ($stem:literal $end:literal) => {
        (concat!("engine/kernels/", $stem, $end), include_str!(concat!("../kernels/", $stem, $end)))
    };
}

sources! {
    modules:
        "accumulate" "binary" "cast" "columns" "combine" "compare" "conv_dots" "conv_tiles"
        "conv_transpose" "copy" "gather" "matmul_dots" "matmul_tiles" "merge" "norm" "pad"
        "pool" "popcount" "records" "reduce" "resize" "scan" "scatter" "select" "softmax" "sort"
        "transpose" "triangle" "unary";
    headers:
        "bits" "divisor" "element" "fold" "ids" "image" "integers" "lanes" "matrices" "merging"
        "pack" "patches" "product" "sweep" "tile" "walk";
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_file_is_listed() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels")).unwrap();
        let files = folder.filter(|entry| entry.as_ref().unwrap().path().is_file());
        assert_eq!(files.count(), super::FILES.len());
    }
}
