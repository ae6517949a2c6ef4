//! The founding over-read of per-channel arrays, and a 16-bit count past its limit.

use serde_json::Value;
use stridefuzz::Case;
use stridefuzz::array::Op;

use crate::Run;

/// The number of filters in a finding's shrunk case, and the signs in each.
fn filters_and_depth(run: &Run, finding: &Value) -> (usize, usize) {
    let text = std::fs::read_to_string(run.case_path(finding)).unwrap();
    let Ok(Case::Array(program)) = text.parse() else {
        panic!("{text}")
    };
    let step = program.steps.last().unwrap();
    let Op::BinaryConv(conv) = &step.op else {
        panic!("{text}")
    };
    let filters = &program.layouts()[step.operands[1]].shape;
    (filters[0], filters[1] * filters[2] * conv.channels)
}

/// The filters in the last vector of eight, in the case that over-reads with this padding.
fn over_read_tail(padding: usize) -> usize {
    let run = Run::fuzz(&format!("signs:pads-{padding}"), "binary_conv", 200);
    let finding = run.only("out-of-bounds");
    assert_eq!(finding["source"], "signs.cu:32", "the load of multipliers");
    filters_and_depth(&run, finding).0 % 8
}

#[test]
fn with_no_padding_a_partial_vector_of_channels_over_reads() {
    assert_ne!(over_read_tail(0), 0);
}

#[test]
fn sixteen_bytes_of_padding_are_too_few_for_a_tail_of_up_to_three() {
    assert!((1..=3).contains(&over_read_tail(16)));
}

#[test]
fn twenty_four_bytes_are_too_few_for_a_tail_of_one() {
    assert_eq!(over_read_tail(24), 1);
}

#[test]
fn twenty_eight_bytes_are_enough() {
    let run = Run::fuzz("signs:pads-28", "binary_conv", 1500);
    assert_eq!((run.status, run.findings().len()), (0, 0), "{}", run.stdout);
    assert!(
        run.report["compared"].as_u64().unwrap() >= 1425,
        "{}",
        run.stdout
    );
}

#[test]
fn a_sixteen_bit_count_past_its_limit_is_found() {
    let run = Run::fuzz("signs:never-widens", "binary_conv", 6000);
    let (_, depth) = filters_and_depth(&run, run.only("wrong-value"));
    assert!(depth >= 1 << 16, "{}", run.stdout);
}
