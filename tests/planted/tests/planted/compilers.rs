//! The families `access_chain` and `encoding`.

use stridefuzz::{Device, Harness, property};

use crate::Run;

/// The one chain of the one finding.
fn wrong_chain(bug: &str) -> String {
    let run = Run::fuzz(&format!("chains:{bug}"), "access_chain", 300);
    let lines = run.steps(run.only("wrong-value"));
    let chains = Vec::from_iter(lines.into_iter().filter(|line| line.starts_with("chain(")));
    assert_eq!(chains.len(), 1, "{}", run.stdout);
    chains[0].clone()
}

#[test]
fn a_zero_extended_index_is_found() {
    let chain = wrong_chain("zero-extends");
    assert!(
        chain.starts_with("chain(i8, [i") && chain.ends_with("(-1)])"),
        "{chain}"
    );
}

#[test]
fn scaling_before_extension_is_found() {
    let chain = wrong_chain("scales-before-extending");
    assert!(chain.len() < 60 && !chain.contains("i64("), "{chain}");
}

#[test]
fn the_first_index_rule_is_found_and_named() {
    let run = Run::fuzz("chains:first-index-rule", "access_chain", 300);
    run.only("wrong-value");
    assert!(
        run.stdout
            .contains("the first_index rule would give that address"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_second_data_operand_is_found_in_both_directions() {
    let run = Run::fuzz("assembler:min-takes-two", "encoding", 2000);
    let requests = Vec::from_iter(
        run.findings()
            .iter()
            .flat_map(|finding| run.steps(finding).split_off(1)),
    );
    assert_eq!(requests.len(), run.findings().len(), "{}", run.stdout);
    for expected in ["assemble(\"ds_min_f32 v0, v0\")", "disassemble(\"00 00 "] {
        assert!(
            requests.iter().any(|request| request.starts_with(expected)),
            "{}",
            run.stdout
        );
    }
}

#[test]
fn the_sound_twins_agree() {
    for (subject, target) in [
        ("chains:none", "access_chain"),
        ("assembler:none", "encoding"),
    ] {
        let mut harness = Harness::open(Device::Virtual, |harness| {
            stridefuzz_planted::attach(subject, harness)
        })
        .unwrap();
        property::assert_agrees(&mut harness, target, 3000, 1);
    }
}

#[test]
fn the_corpus_of_encodings_passes_the_sound_assembler_and_fails_the_other() {
    let corpus = concat!(env!("CARGO_MANIFEST_DIR"), "/../../corpus/encoding");
    for (subject, expected) in [("assembler:none", 0), ("assembler:min-takes-two", 1)] {
        let (status, output) = Run::fuzz(subject, "encoding", 1).again(&["replay", corpus]);
        assert!(
            status == expected && output.contains(" 0 unsupported"),
            "{output}"
        );
    }
}
