//! Through a libFuzzer binary, as under `cargo fuzz`.

use std::collections::BTreeSet;

use crate::Run;

const TARGET: &str = env!("CARGO_BIN_EXE_planted_target");

fn libfuzzer(run: &Run, arguments: &[&str]) -> (bool, String) {
    let (status, output) = crate::output(run.command(TARGET).args(arguments));
    (status == 0, output)
}

#[test]
fn a_panic_on_an_invalid_request_does_not_abort_the_target() {
    let run = Run::fuzz("strided:none", "reshape", 1);
    let invalid = "stridefuzz 1 array\nreshape(input(f32, [2]), [3])";
    std::fs::write(run.folder.path().join("invalid.case"), invalid).unwrap();
    for arguments in [&["invalid.case"][..], &["-runs=3000", "-seed=1"]] {
        let (passed, output) = libfuzzer(&run, arguments);
        assert!(passed && !output.contains("panicked"), "{output}");
    }
}

#[test]
fn an_artifact_becomes_a_regression_case_with_one_command() {
    for (subject, case) in [
        (
            "strided:merges-any-axes",
            "corpus/array/reshape-wrong-shape.case",
        ),
        (
            "strided:segfaults-on-zero",
            "corpus/array/reshape-crash.case",
        ),
    ] {
        let run = Run::new(subject);
        std::fs::create_dir(run.folder.path().join("reshape")).unwrap();
        let fuzz = [
            "-runs=20000",
            "-seed=1",
            "-exact_artifact_path=reshape/crash-1",
        ];
        assert!(!libfuzzer(&run, &fuzz).0);
        assert_eq!(run.again(&["replay", "reshape"]).0, 1);
        for _ in 0..2 {
            let (status, output) = run.again(&["shrink", "reshape/crash-1"]);
            assert!(
                status == 1 && output.contains(&format!("replay {case}")),
                "{output}"
            );
        }
        let steps = run.steps(&serde_json::json!({ "case": case }));
        assert!(
            steps.len() <= 3 && steps[0].starts_with("a = input(f32, ["),
            "{steps:?}"
        );
        assert!(!libfuzzer(&run, &[case]).0);
    }
}

#[test]
fn a_target_goes_on_past_a_known_finding() {
    let run = Run::new("strided:merges-any-axes");
    let fuzz = |list: &str| {
        run.write("known.toml", list);
        let mut command = run.command(TARGET);
        crate::output(
            command
                .env("STRIDEFUZZ_KNOWN", "known.toml")
                .args(["-runs=5000", "-seed=1"]),
        )
    };
    assert_eq!(fuzz("[[known]]\nop = 'reshape'\nissue = 'i'").0, 0);
    let (status, output) = fuzz("[[known]]\nwhen = 'size < 50'\nissue = 'i'");
    assert!(status != 0 && output.contains("smallest case"), "{output}");
    assert_eq!(fuzz("[[known]]").0, 2);
}

/// ClusterFuzz groups crashes by the first 80 characters of a failed assertion.
#[test]
fn clusterfuzz_can_tell_kernel_bugs_apart() {
    let signature = |kernel: &str, length: u32| {
        let run = Run::new(&format!("negate:{kernel}"));
        let case = format!("stridefuzz 1 array\nnegative(input(f32, [{length}]))");
        run.write("a.case", &case);
        let mut target = run.command(TARGET);
        let (_, output) = crate::output(target.env("PLANTED_TARGET", "elementwise").arg("a.case"));
        let line = output
            .lines()
            .find_map(|line| line.strip_prefix("ASSERTION FAILED: FuzzerHash="));
        line.expect(&output).split(' ').next().unwrap().to_owned()
    };
    let kernels = ["tail_over_read", "tail_unwritten", "overwrites_operand"];
    let signatures = kernels.map(|kernel| signature(kernel, 5));
    assert_eq!(BTreeSet::from(signatures.clone()).len(), 3);
    assert_eq!(kernels.map(|kernel| signature(kernel, 1003)), signatures);
}

#[test]
fn a_kernel_target_needs_no_files_and_its_artifact_becomes_a_case() {
    let run = Run::new("strided:none");
    let mut target = run.command(env!("CARGO_BIN_EXE_planted_kernel"));
    let (status, output) =
        crate::output(target.args(["-runs=20000", "-seed=1", "-exact_artifact_path=crash-1"]));
    assert!(
        status != 0 && output.contains("out-of-bounds: rowsum"),
        "{output}"
    );
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/rowsum.toml");
    let (status, output) = run.again(&["shrink", "crash-1", "--target", file]);
    let case = "corpus/kernel/rowsum-out-of-bounds.case";
    assert!(status == 1 && output.contains(case), "{output}");
    let (_, output) = crate::output(run.command(env!("CARGO_BIN_EXE_planted_kernel")).arg(case));
    assert!(output.contains("out-of-bounds: rowsum"), "{output}");
}
