//! The strategies and `Arbitrary` types, without a subject.

use std::fmt::Debug;

use stridefuzz::arbitrary::Unstructured;
use stridefuzz::array::{Layout, NoResult, Op};
use stridefuzz::oracles::scramble;
use stridefuzz::property::{self, AnyChain, AnyCount, AnyLayout, AnyReshape, AnyShape};
use stridefuzz::proptest::prelude::{Strategy, TestCaseError};
use stridefuzz::proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

/// What proptest reports for a property that fails wherever `fails` holds.
fn smallest<T: Debug>(strategy: impl Strategy<Value = T>, fails: impl Fn(&T) -> bool) -> T {
    let config = Config {
        cases: 5000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |value| match fails(&value) {
        true => Err(TestCaseError::fail("found")),
        false => Ok(()),
    });
    let Err(TestError::Fail(_, value)) = outcome else {
        panic!("{outcome:?}")
    };
    value
}

#[test]
fn shapes_reach_their_edges_and_shrink() {
    assert_eq!(smallest(property::shapes(), |x| x.contains(&0)), [0]);
    assert_eq!(smallest(property::shapes(), |x| x.len() > 5), [1; 6]);
    let long = smallest(property::shapes(), |x| x.iter().any(|&n| n > 1024));
    assert_eq!(long, [1025]);
}

#[test]
fn layouts_have_every_kind_of_stride_and_shrink() {
    let kinds: [fn(i64) -> bool; 3] = [|s| s < 0, |s| s == 0, |s| s > 1];
    for kind in kinds {
        let has_it =
            |x: &Layout| !x.is_empty() && x.long_axes().last().is_some_and(|(_, s)| kind(s));
        let layout = smallest(property::layouts(), has_it);
        assert!(layout.len() <= 4, "{layout:?}");
    }
}

#[test]
fn huge_layouts_wrap_a_32_bit_offset() {
    let wraps = |x: &Layout| x.buffer_len() > u32::MAX as usize;
    let layout = smallest(property::huge_layouts(), wraps);
    assert!(layout.buffer_len() < 1 << 33, "{layout:?}");
}

#[test]
fn reshapes_are_sometimes_invalid_and_shrink() {
    let (layout, reshape) = smallest(property::reshapes(), |(layout, reshape)| {
        matches!(reshape.resolve(layout.len()), Err(NoResult::Invalid(_)))
    });
    assert!(
        layout.len() <= 2 && reshape.shape.len() <= 2,
        "{layout:?} {reshape:?}"
    );
    let (layout, _) = smallest(property::reshapes(), |(layout, reshape)| {
        let op = Op::Reshape(reshape.clone());
        !layout.is_contiguous() && op.layout(&[layout]).is_ok() && op.is_view(&[layout])
    });
    assert!(layout.len() <= 4, "{layout:?}");
}

#[test]
fn counts_shrink_to_the_first_that_fails() {
    let too_large = |count: &usize| i32::try_from(*count).is_err();
    assert_eq!(smallest(property::counts(), too_large), 1 << 31);
    assert_eq!(smallest(property::counts(), |&count| count > 1000), 1001);
}

#[test]
fn collectives_and_chains_shrink() {
    let call = smallest(property::collectives(), |call| call.is_inter());
    assert_eq!(call.groups, [1, 1]);
    let (chain, _) = smallest(property::chains(), |(chain, _)| chain.first.value() < 0);
    assert_eq!((chain.first.value(), chain.steps.len()), (-1, 0));
}

#[test]
fn a_layout_reaches_the_end_of_its_buffer_and_no_further() {
    for seed in 0..500 {
        let bytes = scramble(seed).to_le_bytes();
        let AnyLayout(layout) = Unstructured::new(&bytes).arbitrary().unwrap();
        let ends = (0..layout.len() as u64).map(|position| layout.address(position) + 1);
        assert_eq!(ends.max().unwrap_or(0), layout.buffer_len() as u64);
    }
}

#[test]
fn any_bytes_make_a_value_and_leave_some_for_the_next() {
    type All = (AnyShape, AnyLayout, AnyReshape, AnyCount, AnyChain);
    for bytes in [&[][..], &[0; 2000], &[0xff; 2000]] {
        Unstructured::new(bytes).arbitrary::<All>().unwrap();
    }
    let bytes = Vec::from_iter((0..1000).map(|i| scramble(i) as u8));
    let [a, b, c]: [AnyLayout; 3] = Unstructured::new(&bytes).arbitrary().unwrap();
    assert!(a != b && b != c);
}
