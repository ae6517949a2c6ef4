//! Through a libFuzzer binary, as under `cargo fuzz`.

use std::process::Command;

use crate::Run;

fn libfuzzer(run: &Run, arguments: &[&str]) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_planted_target"));
    let output = command
        .args(arguments)
        .env("PLANTED", &run.subject)
        .current_dir(&run.folder)
        .output()
        .unwrap();
    (
        output.status.success(),
        String::from_utf8_lossy(&output.stderr).into(),
    )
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
fn an_artifact_replays_and_becomes_a_case_that_the_target_replays() {
    let run = Run::fuzz("strided:merges-any-axes", "reshape", 1);
    std::fs::create_dir(run.folder.path().join("reshape")).unwrap();
    let (passed, output) = libfuzzer(
        &run,
        &[
            "-runs=20000",
            "-seed=1",
            "-exact_artifact_path=reshape/crash-1",
        ],
    );
    assert!(!passed && output.contains("smallest case"), "{output}");
    assert_eq!(run.again(&["replay", "reshape"]).0, 1);
    assert_eq!(
        run.again(&["shrink", "reshape/crash-1", "--output", "corpus/view.case"])
            .0,
        1
    );
    let (passed, output) = libfuzzer(&run, &["corpus/view.case"]);
    assert!(
        !passed && output.contains("reshape gives a view where it must copy"),
        "{output}"
    );
}
