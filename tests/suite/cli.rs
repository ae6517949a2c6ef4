//! The command line, end to end.

use std::fs;

use serde_json::Value;
use tempfile::tempdir;

use crate::stridefuzz;

const CASE: &str = "stridefuzz 1 array\na = input(f32, [3, 4])\nb = sum(a[:, ::2], axis=0)\n";

fn report(arguments: &[&str]) -> (String, Value) {
    let folder = tempdir().unwrap();
    let output = stridefuzz(
        &folder,
        &[arguments, &["--json", "reports/run.json"]].concat(),
    );
    assert_eq!(output.status, 0, "{output:#?}");
    (
        output.stderr,
        serde_json::from_slice(&fs::read(folder.path().join("reports/run.json")).unwrap()).unwrap(),
    )
}

#[test]
fn a_bare_fuzz_covers_every_target_and_logs_plain_lines() {
    let (log, report) = report(&["fuzz", "--cases", "1801", "--jobs", "2"]);
    for target in [
        "reshape",
        "strides",
        "elementwise",
        "reduce",
        "index",
        "matmul",
        "conv",
        "binary_conv",
        "program",
    ] {
        assert!(log.lines().any(|line| line.starts_with(target)), "{log}");
    }
    assert!(!log.contains(['\r', '\x1b']), "{log:?}");
    assert_eq!(report["cases"], 1801);
    assert!(
        report["compared"].as_u64().unwrap() > 1700 && report["refused"].as_u64().unwrap() > 0,
        "{report}"
    );
}

#[test]
fn a_seed_repeats_its_run() {
    let counts = |seed| {
        let (_, report) = report(&[
            "fuzz", "program", "index", "--cases", "4000", "--seed", seed,
        ]);
        ["compared", "refused", "inconclusive"].map(|key| report[key].clone())
    };
    assert_eq!(counts("7"), counts("7"));
    assert_ne!(counts("7"), counts("8"));
}

#[test]
fn a_run_that_checks_nothing_is_not_green() {
    let folder = tempdir().unwrap();
    assert_eq!(stridefuzz(&folder, &["fuzz", "--cases", "0"]).status, 3);
    let too_few = stridefuzz(&folder, &["fuzz", "reshape", "index", "--cases", "1"]);
    assert!(
        too_few.status == 3 && too_few.stdout.contains("no case of index was compared"),
        "{too_few:#?}"
    );
}

#[test]
fn wrong_usage_names_its_cause() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("good.case"), CASE).unwrap();
    fs::write(folder.path().join("typo.case"), CASE.replace("sum", "sun")).unwrap();
    fs::write(folder.path().join("new.case"), CASE.replace('1', "99")).unwrap();
    fs::create_dir(folder.path().join("empty")).unwrap();
    fs::write(folder.path().join("empty/format.txt"), "").unwrap();
    fs::write(folder.path().join("crash-0"), [1, 2, 3]).unwrap();
    let cases: [(&[&str], &str); 14] = [
        (&["fuzz", "--shard", "3/2"], "I from 1 to N"),
        (&["replay", "--known", "none.toml"], "cannot read none.toml"),
        (&["merge", "typo.toml"], "cannot find typo.toml"),
        (&["fuzz", "--out", "empty"], "format.txt is damaged"),
        (&["merge", "."], "not the --out folder of a campaign"),
        (&["fuzz", "--device", "cuda"], "CUDA"),
        (&["replay", "--device", "cuda", "good.case"], "CUDA"),
        (&["fuzz", "reshap"], "no target `reshap`; it has reshape"),
        (&["fuzz", "--time", "soon"], "--time"),
        (&["fuzz", "--out", "good.case"], "cannot write to good.case"),
        (
            &["fuzz", "--json", "good.case/x.json"],
            "cannot write good.case/x.json",
        ),
        (
            &["replay", "typo.case"],
            "typo.case: line 3, column 5: there is no operation named `sun`",
        ),
        (
            &["replay", "new.case"],
            "new.case: line 1, column 12: format 99 needs a newer stridefuzz",
        ),
        (&["replay", "crash-0"], "give --target"),
    ];
    for (arguments, message) in cases {
        let output = stridefuzz(&folder, arguments);
        assert!(
            output.status == 2 && output.stderr.contains(message),
            "{arguments:?}: {output:#?}"
        );
    }
}

#[test]
fn case_files_replay_however_they_were_saved() {
    let folder = tempdir().unwrap();
    let windows = format!("\u{feff}{}", CASE.replace('\n', "\r\n"));
    fs::write(folder.path().join("utf-8 é.case"), &windows).unwrap();
    fs::write(
        folder.path().join("utf-16.CASE"),
        windows
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    )
    .unwrap();
    fs::write(folder.path().join("README.md"), "not a case").unwrap();
    let output = stridefuzz(&folder, &["replay", "."]);
    assert!(
        output.status == 0 && output.stdout.starts_with("2 cases: 2 compared"),
        "{output:#?}"
    );
}

#[test]
fn a_case_that_passes_is_not_shrunk() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("good.case"), CASE).unwrap();
    let output = stridefuzz(&folder, &["shrink", "good.case"]);
    assert!(
        output.status == 0 && output.stderr.contains("nothing to shrink"),
        "{output:#?}"
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}
