//! Through the command line, with its workers.

use crate::Run;

#[test]
fn the_sound_twins_give_no_finding() {
    for (subject, target) in [("strided:none", "reshape"), ("negate:right", "elementwise")] {
        let run = Run::fuzz(subject, target, 3000);
        assert_eq!((run.status, run.findings().len()), (0, 0), "{}", run.stdout);
        assert_eq!(run.report["compared"], 3000);
    }
}

#[test]
fn the_reshape_loop_that_never_ends_is_a_hang() {
    let run = Run::fuzz("strided:loops-on-zero", "reshape", 500);
    let steps = run.steps(run.only("hang"));
    assert!(
        steps.len() == 2 && steps[0].contains('0') && steps[1].starts_with("b = reshape(a"),
        "{steps:?}"
    );
    assert_eq!(run.report["cases"], 500, "the run goes on past the hang");
}

#[test]
fn a_segfault_costs_one_worker_and_hides_no_other_bug() {
    let run = Run::fuzz("strided:segfaults-and-merges", "reshape", 5000);
    assert_eq!(run.kinds(), ["crash", "wrong-shape"], "{}", run.stdout);
    assert!(
        run.stdout.contains("crash: reshape dies of SIGSEGV"),
        "{}",
        run.stdout
    );
    assert_eq!(run.report["cases"], 5000);
    assert!(
        run.report["avoided"].as_u64().unwrap() > 0 && run.stdout.contains("like a recorded crash")
    );
}

#[test]
fn a_tail_over_read_is_found_shrunk_and_replayed() {
    let run = Run::fuzz("negate:tail_over_read", "elementwise", 200);
    let finding = run.only("out-of-bounds");
    assert_eq!(
        (&finding["kernel"], &finding["source"]),
        (&"tail_over_read".into(), &"negate.cu:20".into())
    );
    assert_eq!(
        run.steps(finding),
        ["a = input(f32, [], values=[1.0])", "b = negative(a)"]
    );
    let (status, output) = run.again(&["replay", finding["case"].as_str().unwrap()]);
    assert!(
        status == 1 && output.starts_with("out-of-bounds: tail_over_read reads 16 bytes"),
        "{output}"
    );
}

#[test]
fn an_unwritten_output_is_found() {
    let run = Run::fuzz("negate:tail_unwritten", "elementwise", 200);
    let finding = run.only("uninitialized");
    assert_eq!(
        (&finding["op"], &finding["kernel"]),
        (&"negative".into(), &"tail_unwritten".into())
    );
}

/// `properties::blind_generation_misses_the_one_wrong_size` is the other half of this test.
#[test]
fn kernel_feedback_finds_the_one_wrong_size() {
    let run = Run::fuzz("negate:wrong_at_one_size", "elementwise", 2000);
    assert!(
        run.steps(run.only("wrong-value"))[0].starts_with("a = input(f32, [7919]"),
        "{}",
        run.stdout
    );
}

#[test]
fn shrink_keeps_the_original_and_writes_the_smallest() {
    let run = Run::fuzz("strided:segfaults-on-zero", "reshape", 1);
    let large = "stridefuzz 1 array\na = input(i16, [5, 0, 7])\nb = transpose(a)\nc = reshape(b, [0, 9, 4])\n";
    let path = run.folder.path().join("it's large.case");
    std::fs::write(&path, large).unwrap();
    let (status, output) = run.again(&["shrink", "it's large.case"]);
    assert!(
        status == 1 && output.contains(r"replay 'it'\''s large.min.case'"),
        "{output}"
    );
    assert_eq!(std::fs::read_to_string(&path).unwrap(), large);
    let smallest = std::fs::read_to_string(path.with_extension("min.case")).unwrap();
    assert!(
        smallest.contains("a = input(f32, [0, 2], values=[])\nb = reshape(a, [0])\n"),
        "{smallest}"
    );
}

#[test]
fn an_overwritten_operand_is_found() {
    let run = Run::fuzz("negate:overwrites_operand", "elementwise", 50);
    assert_eq!(
        run.only("wrong-value")["title"],
        "after negative, its input gives -1.0 at [], not 1.0"
    );
}

#[test]
fn a_bad_file_hides_no_finding_and_costs_no_report() {
    let run = Run::fuzz("negate:tail_over_read", "elementwise", 50);
    std::fs::write(
        run.folder.path().join("stridefuzz-out/findings/a.case"),
        "stridefuz 1 array",
    )
    .unwrap();
    let (status, output) = run.again(&[
        "replay",
        "stridefuzz-out/findings",
        "--target",
        "elementwise",
        "--json",
        "replay.json",
    ]);
    assert!(
        status == 2 && output.contains("a.case: line 1, column 1: expected a header"),
        "{output}"
    );
    let report = std::fs::read_to_string(run.folder.path().join("replay.json")).unwrap();
    assert!(
        report.contains("out-of-bounds") && report.contains("a.case"),
        "{report}"
    );
}

#[test]
fn a_regression_case_that_the_subject_declines_is_not_a_pass() {
    let run = Run::fuzz("negate:right", "elementwise", 1);
    for op in ["negative", "abs"] {
        std::fs::write(
            run.folder
                .path()
                .join(format!("stridefuzz-out/findings/{op}.case")),
            format!("stridefuzz 1 array\n{op}(input(f32, [2]))"),
        )
        .unwrap();
    }
    let (status, output) = run.again(&["replay", "stridefuzz-out/findings"]);
    assert!(
        status == 3 && output.contains("not checked: stridefuzz-out/findings/abs.case"),
        "{output}"
    );
}

#[test]
fn a_32_bit_index_is_found_blamed_and_shrunk_to_its_threshold() {
    let run = Run::fuzz("negate:narrow_read", "elementwise", 1000);
    let finding = run.only("wrong-value");
    assert_eq!(finding["overflow"], "negate.cu:44", "{}", run.stdout);
    assert!(
        run.steps(finding)[0].starts_with("a = input(f32, [4294967297]"),
        "{}",
        run.stdout
    );
    assert!(
        run.stdout
            .contains("passes with a = input(f32, [4294967296]"),
        "{}",
        run.stdout
    );
}
