//! What one run leaves to the next: saved findings, corpora, and the list of known ones.

use std::fs;

use crate::Run;

const FINDINGS: &str = "stridefuzz-out/findings";

#[test]
fn a_saved_finding_fails_each_run_until_it_is_fixed() {
    let mut run = Run::fuzz("negate:wrong_at_one_size", "elementwise", 2000);
    let path = run.case_path(run.only("wrong-value"));
    fs::write(&path, fs::read_to_string(&path).unwrap() + "# a note\n").unwrap();
    let saved = run.files(FINDINGS);
    let one_case = ["fuzz", "elementwise", "--cases", "1", "--seed", "2"];
    run.with_report(&one_case);
    assert_eq!(run.case_path(run.only("wrong-value")), path);

    run.subject = "negate:right".into();
    let (status, output) = run.again(&one_case);
    assert!(
        status == 0 && output.contains("wrong-value.case no longer reproduces"),
        "{output}"
    );
    run.subject = "strided:none".into();
    let (status, output) = run.again(&["fuzz", "reshape", "--cases", "9"]);
    assert!(
        status == 0 && output.contains("left out 1 of the findings"),
        "{output}"
    );
    assert_eq!(run.files(FINDINGS), saved);
}

#[test]
fn a_file_that_cannot_be_read_is_an_error_and_is_never_replaced() {
    let mut run = Run::fuzz("negate:tail_over_read", "elementwise", 50);
    let path = run.case_path(run.only("out-of-bounds"));
    let newer = fs::read_to_string(&path).unwrap().replacen('1', "2", 1);
    fs::write(&path, &newer).unwrap();
    let fuzz = ["fuzz", "elementwise", "--cases", "200"];
    run.with_report(&fuzz);
    let error = "out-of-bounds.case: line 1, column 12: format 2 needs a newer stridefuzz";
    assert!(
        run.status == 2 && run.stdout.contains(error),
        "{}",
        run.stdout
    );
    assert_eq!(
        (run.kinds(), run.files(FINDINGS).len()),
        (vec!["out-of-bounds"], 2)
    );
    assert_eq!(fs::read_to_string(&path).unwrap(), newer);

    run.write("stridefuzz-out/format.txt", "stridefuzz-out 2\n");
    for arguments in [&fuzz[..], &["merge", "stridefuzz-out", "--out", "merged"]] {
        let (status, output) = run.again(arguments);
        assert!(
            status == 2 && output.contains("format.txt: `stridefuzz-out 2` needs"),
            "{output}"
        );
    }
}

#[test]
fn a_finding_that_does_not_happen_again_is_kept_as_flaky() {
    let run = Run::fuzz("unruly:tires", "reshape", 100);
    let finding = run.only("crash");
    assert_eq!(finding["flaky"], true);
    let text = fs::read_to_string(run.case_path(finding)).unwrap();
    assert!(text.ends_with("# state: flaky\n"), "{text}");
}

#[test]
fn a_known_bug_hides_no_new_one_with_its_cause() {
    let mut run = Run::new("negate:tail_over_read");
    let list =
        |when| format!("[[known]]\nkernel = 'tail_over_read'\nwhen = '{when}'\nissue = 'i/1'");
    let fuzz = [
        "fuzz",
        "elementwise",
        "--cases",
        "300",
        "--seed",
        "1",
        "--known",
        "known.toml",
    ];
    run.write("known.toml", &list("size < 100"));
    run.with_report(&fuzz);
    assert_eq!(
        (run.status, run.kinds()),
        (1, vec!["out-of-bounds"; 2]),
        "{}",
        run.stdout
    );
    let find = |known: bool| {
        run.findings()
            .iter()
            .find(|finding| finding["known"] == known)
            .unwrap()
    };
    assert!(
        run.steps(find(true))[0].starts_with("a = input(f32, [],"),
        "{}",
        run.stdout
    );
    for (known, status) in [(true, 0), (false, 1)] {
        let case = find(known)["case"].as_str().unwrap();
        let (replayed, output) = run.again(&["replay", case, "--known", "known.toml"]);
        assert_eq!(replayed, status, "{output}");
        assert_eq!(
            output.contains("known entry 1 no longer reproduces"),
            !known,
            "{output}"
        );
    }

    run.write("known.toml", &list("size % 4 != 0"));
    run.with_report(&fuzz);
    assert_eq!((run.status, run.findings().len()), (0, 1), "{}", run.stdout);
    run.write("known.toml", "[[known]]\nkind = 'oob'\nissue = 'i/1'");
    let (status, output) = run.again(&fuzz);
    assert!(
        status == 2 && output.contains("known.toml") && output.contains("`oob`"),
        "{output}"
    );
}

#[test]
fn shards_differ_and_merge_into_one_finding_and_a_smaller_corpus() {
    let run = Run::new("strided:merges-any-axes");
    let inputs = |out: &str| run.files(&format!("{out}/corpus/reshape"));
    for (shard, out) in [("1/2", "a"), ("2/2", "b"), ("0/2", "c")] {
        let fuzz = [
            "fuzz", "reshape", "--cases", "2000", "--seed", "1", "--shard", shard, "--out", out,
        ];
        assert_eq!(run.again(&fuzz).0, 1);
    }
    assert!(
        inputs("a")
            .keys()
            .all(|name| !inputs("b").contains_key(name))
    );
    assert_eq!(inputs("b"), inputs("c"));

    let (status, output) = run.again(&["merge", "a", "b", "--out", "c"]);
    assert_eq!((status, run.files("c/findings").len()), (0, 1), "{output}");
    let merged = inputs("c");
    let has_some_of = |out| inputs(out).keys().any(|name| merged.contains_key(name));
    assert!(has_some_of("a") && has_some_of("b"));
    assert!(
        merged.len() < inputs("a").len() + inputs("b").len() / 2,
        "{output}"
    );
    // What was dropped adds nothing to what was kept.
    assert_eq!(run.again(&["merge", "a", "b", "c", "--out", "c"]).0, 0);
    assert_eq!(inputs("c"), merged);
    assert_eq!(run.again(&["replay", "c/findings"]).0, 1);
}

#[test]
fn a_resumed_run_adds_only_what_its_corpus_lacks() {
    let run = Run::fuzz("strided:none", "reshape", 3000);
    let count = || run.files("stridefuzz-out/corpus/reshape").len();
    let first = count();
    assert_eq!(
        run.again(&["fuzz", "reshape", "--cases", "3000", "--seed", "2"])
            .0,
        0
    );
    assert!(
        first > 20 && (first..first * 5 / 4).contains(&count()),
        "{first}, {}",
        count()
    );
}

#[test]
fn subjects_that_share_a_folder_keep_their_own_findings() {
    let run = Run::fuzz("negate:tail_over_read", "elementwise", 50);
    let first = run.files(FINDINGS);
    for _ in 0..2 {
        let mut other = run.command(crate::PLANTED);
        other.env("STRIDEFUZZ_COMMAND", "subjects/run other");
        assert_eq!(
            crate::output(other.args(["fuzz", "elementwise", "--cases", "2"])).0,
            1
        );
    }
    let (_, output) = run.again(&["replay", FINDINGS]);
    assert!(
        output.contains("found with `run other` was replayed with `planted`"),
        "{output}"
    );
    let both = run.files(FINDINGS);
    assert!(both.len() == 2 && first.iter().all(|(name, text)| both[name] == *text));
}
