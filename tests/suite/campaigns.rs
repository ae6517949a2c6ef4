//! Campaigns on kernel files. Those on subjects that crash, hang or leak are in `tests/planted`.

use std::fs;
use std::path::Path;

use tempfile::tempdir;

use crate::{Output, stridefuzz};

/// Writes `KIND.toml` for a kernel of `tests/kernels`, with this contract.
fn kernel_file(folder: &Path, kind: &str, name: &str, require: &str) {
    let from = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/kernels")
        .join(kind);
    fs::copy(
        from.join(format!("ptx/{name}.ptx")),
        folder.join(format!("{kind}.ptx")),
    )
    .unwrap();
    let text = fs::read_to_string(from.join(format!("{name}.toml"))).unwrap();
    let mut lines: Vec<_> = text.lines().collect();
    lines.retain(|line| !line.starts_with("source") && !line.starts_with("require"));
    let text = format!(
        "{}\nsource = '{kind}.ptx'\nrequire = ['{require}']",
        lines.join("\n")
    );
    fs::write(folder.join(format!("{kind}.toml")), text).unwrap();
}

fn fuzz(folder: &Path, arguments: &[&str]) -> Output {
    stridefuzz(
        folder,
        &[&["fuzz", "--cases", "1000", "--seed", "1"], arguments].concat(),
    )
}

#[track_caller]
fn assert_says(output: Output, status: i32, words: &str) {
    assert!(
        output.status == status && output.stdout.contains(words),
        "{output:#?}"
    );
}

#[test]
fn huge_cases_that_never_reach_their_end_are_no_pass() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    kernel_file(
        folder,
        "correct",
        "row_argmax",
        "R == 1 && (0 < L < 100 || L > 1073741824)",
    );
    assert_says(
        fuzz(folder, &["correct.toml"]),
        3,
        "of row_argmax past 2^31 could be run",
    );
    // Atomics leave no value to compare once a block is skipped, however right the kernel is.
    kernel_file(folder, "correct", "histogram", "N >= 0");
    assert_says(
        fuzz(folder, &["correct.toml"]),
        0,
        "histogram was checked for safety only",
    );
}

#[test]
fn a_saved_finding_counts_only_against_its_own_file_and_contract() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    for kind in ["faulty", "correct"] {
        kernel_file(folder, kind, "group_mean", "L < 1000");
    }
    assert_says(fuzz(folder, &["faulty.toml"]), 1, "L = 0");
    assert_says(
        fuzz(folder, &["correct.toml"]),
        0,
        "left out 1 of the findings",
    );
    kernel_file(folder, "faulty", "group_mean", "G == 1 && 500 < L < 1000");
    let output = stridefuzz(folder, &["fuzz", "faulty.toml", "--cases", "0"]);
    assert_says(output, 3, "group_mean-divide-by-zero.case no longer fits");
}

#[test]
fn a_new_finding_does_not_shrink_into_a_known_one() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    kernel_file(folder, "faulty", "group_mean", "L < 1000");
    let known = "[[known]]\nkernel = 'group_mean'\nkind = 'divide-by-zero'\nwhen = 'L == 0'\nissue = 'i/412'";
    fs::write(folder.join("known.toml"), known).unwrap();
    let output = fuzz(folder, &["faulty.toml", "--known", "known.toml"]);
    assert!(
        output.stdout.contains("L = 0, G = 1;") && output.stdout.contains("i/412"),
        "{output:#?}"
    );
    assert_says(output, 1, "L = 1, G = 1;");
}

#[test]
fn merged_findings_still_lead_to_their_kernel_file() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    kernel_file(folder, "faulty", "group_mean", "L < 1000");
    for (shard, out) in [("1/2", "a"), ("2/2", "far/down/b")] {
        assert_eq!(
            fuzz(folder, &["faulty.toml", "--shard", shard, "--out", out]).status,
            1
        );
    }
    assert_says(
        stridefuzz(folder, &["merge", "far/down/b", "a"]),
        0,
        "name its kernel file",
    );
    assert_says(
        stridefuzz(folder, &["merge", "stridefuzz-out", "faulty.toml"]),
        0,
        "inputs\n",
    );
    let merged = folder.join("stridefuzz-out/findings");
    assert_eq!(fs::read_dir(&merged).unwrap().count(), 1);
    let text = fs::read_to_string(merged.join("group_mean-divide-by-zero.case")).unwrap();
    assert!(
        text.contains("file=\"../../faulty.toml\"") && text.ends_with("state: shrunk\n"),
        "{text}"
    );
    let corpus = [
        "replay",
        "stridefuzz-out/corpus/group_mean",
        "--target",
        "faulty.toml",
    ];
    assert_says(stridefuzz(folder, &corpus), 1, "divide-by-zero");
}

/// Changes the text of a file in `folder`.
fn edit(folder: &Path, file: &str, old: &str, new: &str) {
    let text = fs::read_to_string(folder.join(file)).unwrap();
    assert!(text.contains(old), "{text}");
    fs::write(folder.join(file), text.replace(old, new)).unwrap();
}

const SAVED: &str = "stridefuzz-out/findings/group_mean-divide-by-zero.case";

fn count_saved(folder: &Path, out: &str) -> usize {
    fs::read_dir(folder.join(out).join("findings"))
        .unwrap()
        .count()
}

#[test]
fn a_known_finding_that_stops_every_case_is_no_pass() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("known.toml"), "[[known]]\nissue = 'i'").unwrap();
    let arguments = ["faulty.toml", "--known", "known.toml"];
    kernel_file(folder, "faulty", "group_mean", "L < 1000");
    assert_says(fuzz(folder, &arguments), 0, "stopped at a known finding");
    // Without a group nothing is launched, which shows nothing.
    kernel_file(folder, "faulty", "group_mean", "L == 0 && G < 100");
    assert_says(
        fuzz(folder, &arguments),
        3,
        "no case of group_mean got past",
    );
}

#[test]
fn kernel_files_whose_sources_have_one_name_keep_their_own_findings() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    for name in ["a", "b"] {
        fs::create_dir(folder.join(name)).unwrap();
        kernel_file(&folder.join(name), "faulty", "group_mean", "L < 9 && G < 9");
        for out in ["in-turn", &format!("{name}-out")] {
            assert_eq!(
                fuzz(folder, &[&format!("{name}/faulty.toml"), "--out", out]).status,
                1
            );
        }
    }
    assert_says(
        fuzz(folder, &["a/faulty.toml", "b/faulty.toml"]),
        1,
        "2 findings",
    );
    edit(folder, SAVED, "\n", "  \n");
    assert_eq!(
        stridefuzz(
            folder,
            &["merge", "a-out", "b-out", "stridefuzz-out", "--out", "all"]
        )
        .status,
        0
    );
    assert_eq!(
        ["in-turn", "stridefuzz-out", "all"].map(|out| count_saved(folder, out)),
        [2; 3]
    );
}

#[test]
fn one_cause_fails_every_target_that_meets_it() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    kernel_file(folder, "faulty", "vec_add", "N < 100");
    let table = fs::read_to_string(folder.join("faulty.toml")).unwrap();
    let twin = table.replace("[vec_add]", "[twin]\nentry = 'vec_add'");
    fs::write(folder.join("faulty.toml"), format!("{table}\n{twin}")).unwrap();
    assert_says(
        fuzz(folder, &["faulty.toml", "--junit", "run.xml"]),
        1,
        "1 finding",
    );
    let report = fs::read_to_string(folder.join("run.xml")).unwrap();
    assert_eq!(
        report.matches("<testcase").count(),
        report.matches("<failure").count(),
        "{report}"
    );
}

#[test]
fn a_saved_finding_outlasts_another_cause_and_a_lost_kernel_file() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    kernel_file(folder, "faulty", "group_mean", "L < 9 && G < 9");
    assert_eq!(fuzz(folder, &["faulty.toml"]).status, 1);
    edit(folder, SAVED, "# cause: ", "# cause: an earlier ");
    let before = fs::read(folder.join(SAVED)).unwrap();
    for _ in 0..2 {
        assert_says(
            fuzz(folder, &["faulty.toml"]),
            1,
            "now fails by another cause",
        );
        assert_eq!(count_saved(folder, "stridefuzz-out"), 2);
    }
    assert_eq!(fs::read(folder.join(SAVED)).unwrap(), before);

    fs::remove_file(folder.join("faulty.toml")).unwrap();
    kernel_file(folder, "correct", "group_mean", "L < 9 && G < 9");
    assert_says(
        fuzz(folder, &["correct.toml"]),
        3,
        "cannot find the kernel file",
    );
}
