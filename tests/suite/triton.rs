//! Triton kernels, from their source. `$PYTHON` must have Triton.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::{Output, stridefuzz};

const DOUBLE: &str = "\
import triton
import triton.language as tl
from factor import FACTOR

@triton.jit
def double(x_ptr, y_ptr, n_elements, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    source = x_ptr + at
    tl.store(y_ptr + at, FACTOR * tl.load(source, at < n_elements), at < n_elements)
";

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/kernels/triton")
        .join(name)
}

fn fuzz(folder: &Path, file: &Path, cases: &str) -> Output {
    let options = ["--cases", cases, "--seed", "1", "--json", "report.json"];
    stridefuzz(
        folder,
        &[&["fuzz", file.to_str().unwrap()], &options[..]].concat(),
    )
}

fn report(folder: &Path) -> Value {
    serde_json::from_slice(&fs::read(folder.join("report.json")).unwrap()).unwrap()
}

fn set_factor(folder: &Path, factor: &str) {
    let text = format!("import triton.language as tl\nFACTOR = tl.constexpr({factor})\n");
    fs::write(folder.join("factor.py"), text).unwrap();
}

/// A folder with `double.py`, as an editor on Windows saves it, and its drafted kernel file.
fn drafted() -> (TempDir, String) {
    let folder = tempfile::Builder::new()
        .prefix("mes noyaux à ")
        .tempdir()
        .unwrap();
    let text = format!("\u{feff}{}", DOUBLE.replace('\n', "\r\n"));
    fs::write(folder.path().join("double.py"), text).unwrap();
    set_factor(folder.path(), "2");
    let output = stridefuzz(&folder, &["init", "double.py"]);
    assert_eq!(output.status, 0, "{output:?}");
    let draft = fs::read_to_string(folder.path().join("double.toml")).unwrap();
    (folder, draft.replace("# expect ", "expect "))
}

#[test]
#[ignore = "needs Triton"]
fn each_fault_is_found_at_its_line() {
    let folder = tempdir().unwrap();
    assert_eq!(fuzz(folder.path(), &sample("wrong.toml"), "2400").status, 1);
    let report = report(folder.path());
    let findings = report["findings"].as_array().unwrap();
    let source = fs::read_to_string(sample("wrong.py")).unwrap();
    let marks = (1..).zip(source.lines()).filter_map(|(number, line)| {
        let (kernel, mark) = line.split_once("  # ")?.1.split_once(": ")?;
        Some((
            kernel,
            mark,
            format!("wrong.py:{number}"),
            line.starts_with("def "),
        ))
    });
    let marks: Vec<_> = marks.collect();
    assert_eq!(marks.len(), 10);
    for (kernel, mark, place, has_no_line) in marks {
        let shows = |finding: &Value| match mark {
            "overflow" => finding["overflow"] == place,
            kind => finding["kind"] == kind && (has_no_line || finding["source"] == place),
        };
        let is_shown = findings
            .iter()
            .any(|it| it["kernel"] == kernel && shows(it));
        assert!(is_shown, "{kernel} has no {mark} at {place}: {report:#}");
    }
}

#[test]
#[ignore = "needs Triton"]
fn correct_kernels_are_quiet() {
    let folder = tempdir().unwrap();
    let output = fuzz(folder.path(), &sample("right.toml"), "720");
    assert_eq!(output.status, 0, "{output:?}");
    assert!(
        report(folder.path())["compared"].as_u64().unwrap() > 680,
        "{output:?}"
    );
}

#[test]
#[ignore = "needs Triton"]
fn a_draft_runs_and_a_changed_import_is_noticed() {
    let (folder, draft) = drafted();
    let (folder, file) = (folder.path(), Path::new("double.toml"));
    fs::write(folder.join(file), &draft).unwrap();
    let output = fuzz(folder, file, "100");
    assert_eq!(output.status, 0, "{output:?}");

    set_factor(folder, "3.0");
    assert_eq!(fuzz(folder, file, "100").status, 1);
    let program = stridefuzz(
        folder,
        &["export", "stridefuzz-out/findings/double-wrong-value.case"],
    );
    assert!(program.stdout.contains(".entry double("), "{program:?}");

    fs::write(
        folder.join(file),
        draft
            .replacen("f32[n_elements]", "f32[n_elements / 2]", 1)
            .replace("expect ", "# "),
    )
    .unwrap();
    let output = fuzz(folder, file, "100");
    assert!(
        output.stdout.contains("double.py:9   tl.store("),
        "{output:?}"
    );
}

#[test]
#[ignore = "needs Triton"]
fn mistakes_are_named() {
    let (folder, draft) = drafted();
    let mistakes = [
        ("[double]", "[doubel]", "did you mean `double`?"),
        ("BLOCK = 128", "BLOK = 128", "did you mean `BLOCK`?"),
        ("BLOCK = 128", "", "each constexpr needs a value"),
        ("BLOCK = 128", "BLOCK = 100", "must be a power of 2"),
        (
            "\"n_elements: i32\",",
            "",
            "takes 3 arguments besides its constants, not 2",
        ),
        (
            "x_ptr: in",
            "y_ptr: in",
            "`y_ptr` stands where the kernel has `x_ptr`",
        ),
        (
            "grid ",
            "block = 64\ngrid ",
            "`block` is not for a Triton kernel",
        ),
    ];
    for (old, new, said) in mistakes {
        fs::write(folder.path().join("double.toml"), draft.replace(old, new)).unwrap();
        let output = fuzz(folder.path(), Path::new("double.toml"), "1");
        assert!(
            output.status == 2 && output.stderr.contains(said),
            "{output:?}"
        );
    }
}

#[test]
#[ignore = "needs Triton"]
fn whatever_sets_a_constant_is_run_and_noticed() {
    let (folder, draft) = drafted();
    let folder = folder.path();
    let settings = "\
import absent_module, os
FACTOR = tl.constexpr(1)
def configure():
    global FACTOR
    FACTOR = tl.constexpr(int(os.environ.get('FACTOR') or open('factor.txt').read()))
configure()
absent_module.benchmark()
";
    let source = DOUBLE.replace("from factor import FACTOR\n", settings);
    fs::write(folder.join("double.py"), source).unwrap();
    fs::write(folder.join("double.toml"), draft).unwrap();
    let status = |variable: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stridefuzz"));
        let out = tempdir().unwrap();
        command.args([
            "fuzz",
            "double.toml",
            "--cases",
            "20",
            "--seed",
            "1",
            "--out",
        ]);
        let command = command
            .arg(out.path())
            .current_dir(folder)
            .env("FACTOR", variable);
        Output::of(command).status
    };
    fs::write(folder.join("factor.txt"), "2").unwrap();
    assert_eq!([status("2"), status("3"), status("")], [0, 1, 0]);
    fs::write(folder.join("factor.txt"), "30").unwrap();
    assert_eq!(status(""), 1);
}

#[test]
#[ignore = "needs Triton"]
fn a_root_may_flush_subnormals() {
    let (folder, draft) = drafted();
    let load = "tl.load(source, at < n_elements)";
    let source = DOUBLE.replace(
        &format!("FACTOR * {load}"),
        &format!("tl.sqrt(tl.abs({load}))"),
    );
    let table = draft.replacen("[n_elements]", "[n_elements] values any", 1);
    let table = table.replace("2 * x_ptr", "sqrt(abs(x_ptr))");
    fs::write(folder.path().join("double.py"), source).unwrap();
    fs::write(folder.path().join("double.toml"), table).unwrap();
    let output = fuzz(folder.path(), Path::new("double.toml"), "300");
    assert_eq!(output.status, 0, "{output:?}");
}

#[test]
#[ignore = "needs Triton"]
fn each_compiled_form_has_its_own_mutants() {
    let (folder, draft) = drafted();
    // With several elements to a thread, aligned sizes bring vector loads.
    let table = draft.replace("BLOCK = 128", "BLOCK = 512");
    fs::write(folder.path().join("double.toml"), table).unwrap();
    let arguments = [
        "mutate",
        "double.toml",
        "--budget",
        "1ms",
        "--json",
        "report.json",
    ];
    assert_eq!(stridefuzz(&folder, &arguments).status, 0);
    let report = report(folder.path());
    let mutants = report["mutants"].as_array().unwrap();
    let forms: BTreeSet<_> = mutants.iter().map(|it| it["form"].as_str()).collect();
    assert!(forms.len() == 2 && !forms.contains(&None), "{forms:?}");
}
