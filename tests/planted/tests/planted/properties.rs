//! Through proptest, in this process.

use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};
use std::cell::RefCell;
use stridefuzz::shrink::Failing;
use stridefuzz::{Device, Harness, Kind, property};

fn open(subject: &str) -> Harness {
    Harness::open(Device::Virtual, |harness| {
        stridefuzz_planted::attach(subject, harness)
    })
    .unwrap()
}

fn found(subject: &str, seed: u64) -> Failing {
    property::search(&mut open(subject), "reshape", 5000, seed).expect("a finding")
}

const MERGED_TRANSPOSE: &str = "stridefuzz 1 array
a = input(f32, [2, 2], values=[1.0, 2.0, 3.0, 4.0])
b = transpose(a, [1, 0])
c = reshape(b, [4])
";

#[test]
fn a_view_that_does_not_exist_shrinks_to_a_few_elements_from_any_start() {
    let cases: Vec<_> = (0..20)
        .map(|seed| found("strided:merges-any-axes", seed))
        .collect();
    assert!(
        cases
            .iter()
            .any(|failing| failing.case.to_string() == MERGED_TRANSPOSE)
    );
    for Failing { case, finding } in cases {
        assert_eq!(finding.title, "reshape gives a view where it must copy");
        assert!(
            stridefuzz::family::profile(&case).weight <= 3 * 12,
            "{case}"
        );
    }
}

#[test]
fn a_promised_view_must_be_one() {
    assert_eq!(
        found("strided:never-views", 1).finding.title,
        "reshape copies although a view exists"
    );
}

#[test]
fn a_count_that_wraps_must_be_refused() {
    let mut harness = open("strided:wraps-the-count");
    let wraps = (0..20_000u32).filter_map(|seed| {
        let case = harness.generate("reshape", &seed.to_le_bytes())?;
        harness
            .check(&case)
            .finding()
            .filter(|finding| finding.kind == Kind::AcceptedInvalid)
            .cloned()
    });
    assert!(
        wraps
            .take(1)
            .any(|finding| finding.title.ends_with("overflows"))
    );
}

#[test]
fn blind_generation_misses_the_one_wrong_size() {
    property::assert_agrees(
        &mut open("negate:wrong_at_one_size"),
        "elementwise",
        20_000,
        1,
    );
}

#[test]
#[should_panic(expected = "uninitialized: negative leaves element [] undefined")]
fn a_failing_property_shows_the_shrunk_finding() {
    property::assert_agrees(&mut open("negate:tail_unwritten"), "elementwise", 100, 1);
}

#[test]
fn the_strategy_shrinks_under_proptest_itself() {
    let harness = RefCell::new(open("negate:tail_unwritten"));
    let config = Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let strategy = property::cases(|input| harness.borrow().generate("elementwise", input));
    let outcome = TestRunner::new(config).run(&strategy, |case| {
        harness
            .borrow_mut()
            .check(&case)
            .finding()
            .map_or(Ok(()), |_| Err(TestCaseError::fail("found")))
    });
    let Err(TestError::Fail(_, case)) = outcome else {
        panic!("{outcome:?}")
    };
    assert_eq!(
        case.to_string(),
        "stridefuzz 1 array\na = input(f32, [], values=[1.0])\nb = negative(a)\n"
    );
}

mod in_a_worker;
