//! Sources that are compiled: `ci/cuda` installs what these tests need.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::tempdir;

use super::{edit, root};

const SOURCE: &str = r#"
#include <cstdint>
#include "factor.h"

template <typename T>
__global__ void twice(const T* __restrict__ x, T* y, int64_t n)
{
    int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = FACTOR * x[i];
}
"#;

/// From a draft to an exported finding, with the compiler that `variable` names.
fn draft_fuzz_and_export(variable: &str, within_toolkit: &str) {
    let toolkit = String::from_utf8(
        Command::new(root().join("ci/cuda"))
            .output()
            .unwrap()
            .stdout,
    )
    .unwrap();
    let (toolkit, scratch) = (Path::new(toolkit.trim()), tempdir().unwrap());
    let folder = scratch.path().join("mes noyaux à tester");
    let run = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stridefuzz"));
        command
            .env_remove("NVCC")
            .env(variable, toolkit.join(within_toolkit))
            .env("XDG_CACHE_HOME", scratch.path());
        let output = command
            .args(arguments)
            .current_dir(&folder)
            .output()
            .unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    };
    let fuzz = || run(&["fuzz", "twice.toml", "--cases", "100", "--seed", "1"]);
    fs::create_dir_all(folder.join("headers")).unwrap();
    fs::write(
        folder.join("twice.cu"),
        format!("\u{feff}{}", SOURCE.replace('\n', "\r\n")),
    )
    .unwrap();
    fs::write(
        folder.join("headers/factor.h"),
        "#pragma once\n#define FACTOR 2\n",
    )
    .unwrap();

    let (status, said) = run(&["init", "twice.cu"]);
    assert!(status == 2 && said.contains("factor.h"), "{said}");
    let (status, said) = run(&["init", "twice.cu", "--", "-Iheaders"]);
    assert_eq!(status, 0, "{said}");
    edit(&folder.join("twice.toml"), "# expect ", "expect ");
    let (status, said) = fuzz();
    assert_eq!(status, 0, "{said}");

    edit(&folder.join("headers/factor.h"), "2", "3");
    let (status, said) = fuzz();
    assert!(status == 1 && said.contains("wrong-value"), "{said}");
    let (status, program) = run(&[
        "export",
        "stridefuzz-out/findings/twice-float-wrong-value.case",
    ]);
    assert_eq!(status, 0, "{program}");
    fs::write(scratch.path().join("repro.cu"), program).unwrap();
    assert!(
        Command::new(toolkit.join("bin/nvcc"))
            .args(["-c", "repro.cu"])
            .current_dir(&scratch)
            .status()
            .unwrap()
            .success()
    );
}

#[test]
#[ignore = "needs the CUDA toolkit"]
fn nvcc_compiles_a_kernel_and_notices_a_changed_header() {
    draft_fuzz_and_export("NVCC", "bin/nvcc");
}

#[test]
#[ignore = "needs the CUDA toolkit"]
fn nvrtc_compiles_a_kernel_and_notices_a_changed_header() {
    draft_fuzz_and_export("NVRTC", "lib/libnvrtc.so.13");
}
