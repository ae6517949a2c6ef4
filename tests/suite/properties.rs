//! The engine agrees with the oracle on seeded cases of each target.

use stridefuzz::array::Target;
use stridefuzz::oracles::scramble;
use stridefuzz::{Case, Device, Harness, Verdict, builtin, family, property};
use strum::VariantArray;

macro_rules! agrees_on {
    ($($target:ident)*) => {$(
        #[test]
        fn $target() {
            let mut harness = Harness::open(Device::Virtual, builtin::attach).unwrap();
            property::assert_agrees(&mut harness, stringify!($target), 3000, 1);
        }
    )*};
}

agrees_on!(reshape strides elementwise reduce index matmul conv binary_conv program collective access_chain);

fn is_valid(case: &Case) -> bool {
    matches!(case, Case::Array(program) if program.layouts().len() == program.steps.len())
}

#[test]
fn values_are_compared_in_most_huge_cases_of_every_array_target() {
    let mut harness = Harness::open(Device::Virtual, builtin::attach).unwrap();
    for target in Target::VARIANTS.iter().map(Target::to_string) {
        let cases = (0..u64::MAX)
            .filter_map(|seed| harness.generate(&target, &scramble(seed).to_le_bytes()));
        let huge: Vec<_> = cases
            .filter(|case| family::profile(case).huge && is_valid(case))
            .take(200)
            .collect();
        let verdicts: Vec<_> = huge.iter().map(|case| harness.check(case)).collect();
        assert_eq!(verdicts.iter().find_map(Verdict::finding), None);
        let compared = verdicts
            .iter()
            .filter(|verdict| matches!(verdict, Verdict::Agree(_)))
            .count();

        println!("{target}: {compared} of 200");
        assert!(compared >= 160, "{target}: {compared} of 200");
    }
}

#[test]
fn a_small_copy_of_what_skipped_blocks_wrote_is_no_finding() {
    let case = "stridefuzz 1 array
        b = copy(input(f32, [21183, 66]), order=F)
        e = reshape(b[:][21182:], [3, 22], copy=always)";
    let mut harness = Harness::open(Device::Virtual, builtin::attach).unwrap();
    let verdict = harness.check(&case.parse().unwrap());
    assert_eq!(verdict.finding(), None);
}

mod strategies;
