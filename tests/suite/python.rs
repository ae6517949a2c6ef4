//! `--python`, on NumPy and on modules that wrap it.

use std::fs;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use tempfile::TempDir;

use crate::{Output, stridefuzz};

/// NumPy, but noisy, and noting each interpreter that imports it.
const PRELUDE: &str = r#"
import ctypes, os, sys
import numpy as np
from numpy import *
from numpy import __array_api_version__
print("{ hello", flush=True), os.write(1, b"\xff\0."), sys.stdin.read()
with open("pids", "a") as file:
    print(os.getpid(), file=file)
"#;

/// A folder with the module `mine`.
fn module(functions: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("mine.py"), [PRELUDE, functions].concat()).unwrap();
    folder
}

fn run(folder: &TempDir, line: &str) -> Output {
    stridefuzz(folder, &Vec::from_iter(line.split_whitespace()))
}

#[track_caller]
fn assert_says(output: &Output, status: i32, words: &[&str]) {
    let text = [&output.stdout[..], &output.stderr].concat();
    let says_all = words.iter().all(|word| text.contains(word));
    assert!(
        output.status == status && says_all,
        "{}: {text}",
        output.status
    );
}

fn write_case(folder: &TempDir, steps: &str) {
    fs::write(
        folder.path().join("a.case"),
        format!("stridefuzz 1 array\n{steps}"),
    )
    .unwrap();
}

#[track_caller]
fn assert_no_interpreter_is_left(folder: &TempDir) {
    for pid in fs::read_to_string(folder.path().join("pids"))
        .unwrap()
        .lines()
    {
        // One that is dying or dead has no command line.
        let is_gone = || {
            fs::read(format!("/proc/{pid}/cmdline"))
                .unwrap_or_default()
                .is_empty()
        };

        let mut tries = (0..12_000).inspect(|_| sleep(Duration::from_millis(5)));
        assert!(tries.any(|_| is_gone()));
    }
}

#[test]
fn a_missing_interpreter_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_stridefuzz"));
    command
        .args(["fuzz", "--python", "numpy"])
        .current_dir(&folder);
    let output = Output::of(command.env("PYTHON", "/no/such/python"));
    assert_says(&output, 2, &["cannot run /no/such/python"]);
}

#[test]
#[ignore = "needs NumPy and array-api-compat in the Python that PYTHON names"]
fn numpy_gives_no_finding() {
    let folder = tempfile::tempdir().unwrap();
    let output = run(&folder, "fuzz --python numpy --cases 3500 --seed 1");
    assert_says(&output, 0, &["matmul", " 0 unsupported"]);
}

#[test]
#[ignore = "needs NumPy and array-api-compat in the Python that PYTHON names"]
fn a_module_that_cannot_be_tested_never_passes() {
    let folder = module("raise RuntimeError('no licence')");
    assert_says(
        &run(&folder, "fuzz --python absent"),
        2,
        &["No module named 'absent'"],
    );
    assert_says(&run(&folder, "fuzz --python mine"), 2, &["no licence"]);
    assert_says(&run(&folder, "fuzz --python math"), 3, &["not checked"]);
    write_case(&folder, "sum(input(f32, [2]))");
    assert_says(
        &run(&folder, "replay a.case --python math"),
        3,
        &["not checked"],
    );
    let absent = "raise ModuleNotFoundError(\"No module named 'array_api_compat'\")";
    fs::write(folder.path().join("array_api_compat.py"), absent).unwrap();
    assert_says(
        &run(&folder, "fuzz --python numpy"),
        2,
        &["pip install numpy array-api-compat"],
    );
}

#[test]
#[ignore = "needs NumPy and array-api-compat in the Python that PYTHON names"]
fn a_planted_bug_is_found_shrunk_and_reproduced() {
    let folder = module(
        "
def sum(x, **options):
    print('summing', x.shape)
    reversed = [slice(None, None, -1 if stride < 0 else 1) for stride in x.strides]
    return np.sum(x[(*reversed, ...)], **options)",
    );
    let output = run(&folder, "fuzz reduce --python mine --cases 2000 --seed 1");
    assert_says(
        &output,
        1,
        &["wrong-value: sum gives", "smallest case", "1 finding"],
    );
    let (_, rest) = output.stdout.split_once(" replay ").unwrap();
    let arguments = rest.lines().next().unwrap();
    assert_says(
        &run(&folder, &format!("replay {arguments}")),
        1,
        &["sum gives"],
    );
    assert_says(
        &run(&folder, &format!("shrink {arguments}")),
        1,
        &["--python mine"],
    );
    let on_numpy = arguments.replace("mine", "numpy");
    assert_says(&run(&folder, &format!("replay {on_numpy}")), 0, &[]);
}

#[test]
#[ignore = "needs NumPy and array-api-compat in the Python that PYTHON names"]
fn views_are_judged_on_their_strides() {
    // All the elements are equal, so only the strides show it.
    let folder = module(
        "
def flip(x, axis): return x
def reshape(x, shape, copy=None): return np.reshape(x, shape, copy=True)",
    );
    for (steps, words) in [
        (
            "flip(input(f32, [2], values=[1, 1]))",
            "gives strides [1] at offset 0, not [-1] at 1",
        ),
        (
            "reshape(input(f32, [4]), [2, 2])",
            "copies although a view exists",
        ),
    ] {
        write_case(&folder, steps);
        assert_says(&run(&folder, "replay a.case --python mine"), 1, &[words]);
    }
}

#[test]
#[ignore = "needs NumPy and array-api-compat in the Python that PYTHON names"]
fn a_crash_an_exit_or_a_hang_is_held_against_its_step() {
    let folder = module(
        "
def floor(x): return ctypes.string_at(0) if x.size > 1 else np.floor(x)
def ceil(x): sys.exit(0)
def sqrt(x):
    while True: pass",
    );
    for (command, name, words) in [
        (
            "shrink",
            "floor",
            &["crash: floor dies of SIGSEGV", "mine.py", "f32, [2]"][..],
        ),
        ("replay", "ceil", &["crash: ceil ends the interpreter"]),
        ("replay", "sqrt", &["hang: sqrt never returns"]),
    ] {
        write_case(&folder, &format!("abs({name}(-input(f32, [4])))"));
        assert_says(
            &run(&folder, &format!("{command} a.case --python mine")),
            1,
            words,
        );
    }
    assert_no_interpreter_is_left(&folder);
}

#[test]
#[ignore = "needs NumPy and array-api-compat in the Python that PYTHON names"]
fn what_the_standard_leaves_open_is_no_finding() {
    let folder = module(
        "
def add(x, y):
    if x.dtype != np.int8: return np.add(x, y)
    return np.add(x, y, dtype=np.int16).clip(-128, 127).astype(np.int8)
def floor_divide(x, y):
    if not np.all(y): os.abort()
    return np.floor_divide(x, y)
def astype(x, dtype):
    if np.dtype(dtype).kind == 'i' and np.isnan(x).any(): raise ValueError
    return np.astype(x, dtype)
def argmax(x, **options):
    low = np.where(np.isnan(x), -np.inf, x) if x.dtype.kind == 'f' else x
    return np.argmax(low, **options).astype(np.int32)
def take(x, ids, axis): return np.take(x, ids.astype(np.int64), axis, mode='wrap')",
    );
    let line = "fuzz elementwise reduce index --python mine --cases 6000 --seed 1";
    assert_says(&run(&folder, line), 0, &[]);
}

#[test]
#[ignore = "needs NumPy and array-api-compat in the Python that PYTHON names"]
fn a_function_is_not_left_out_for_want_of_its_dtype() {
    let output = run(&module("del int64"), "fuzz reduce --python mine --cases 50");
    assert_says(&output, 2, &["argmax", "needs the dtype int64"]);
}

#[test]
fn a_module_beside_kernel_files_alone_is_refused() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/scale.toml");
    let arguments = ["fuzz", file, "--cases", "10", "--python", "numpy"];
    let folder = tempfile::tempdir().unwrap();
    let output = stridefuzz(&folder, &arguments);
    assert_says(&output, 2, &["--python numpy would not be tested"]);
}
