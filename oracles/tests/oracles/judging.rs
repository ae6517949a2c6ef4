//! The rules accept what a correct engine may give, and nothing else.

use stridefuzz_oracles::array::ops::Broadcast;
use stridefuzz_oracles::array::{Conventions, FloatToInt, NanRule, Tie};
use stridefuzz_oracles::array::{Layout, NoResult, Op};
use stridefuzz_oracles::{DType, Number};

use crate::{last_step, program};

fn accepts_under(conventions: Conventions, steps: &str, got: f64) -> bool {
    let (layout, expected, _) = last_step(&program(steps), &conventions).unwrap();
    assert_eq!(layout.len(), 1);
    expected
        .mismatches(layout.dtype, &[layout.dtype.encode(Number::Float(got))])
        .is_empty()
}

fn accepts(steps: &str, got: f64) -> bool {
    accepts_under(Conventions::default(), steps, got)
}

#[test]
fn a_half_sum_must_use_a_wider_accumulator() {
    let sum = "sum(input(bf16, [3], values=[256, 1, 1]))";
    assert!(accepts(sum, 258.0));
    assert!(!accepts(sum, 256.0));
}

#[test]
fn a_long_sum_of_small_integers_shows_one_dropped_unit() {
    let sum = "sum(input(f32, [65536], values=100..101))";
    assert!(accepts(sum, 6_553_600.0));
    assert!(!accepts(sum, 6_553_599.0));
}

#[test]
fn a_sum_of_reals_may_be_taken_in_any_order() {
    let terms = program("input(f32, [3000], data=real)")
        .evaluate(&Conventions::default())
        .unwrap();
    let mut terms: Vec<_> = terms[0]
        .bits()
        .iter()
        .map(|&bits| f32::from_bits(bits as u32))
        .collect();
    let sum = "sum(input(f32, [3000], data=real))";
    assert!(accepts(sum, terms.iter().sum::<f32>().into()));
    terms.sort_by(f32::total_cmp);
    assert!(accepts(sum, terms.iter().sum::<f32>().into()));
    assert!(!accepts(sum, terms[1..].iter().sum::<f32>().into()));
}

#[test]
fn only_sums_and_extrema_leave_the_sign_of_zero_free() {
    assert!(accepts("sum(input(f32, [2], values=[1, -1]))", -0.0));
    assert!(accepts("maximum(input(f32, [], values=[0]), -0.0)", -0.0));
    assert!(!accepts("-input(f32, [], values=[0])", 0.0));
    assert!(!accepts("copy(input(f32, [], values=[-0.0]))", 0.0));
}

#[test]
fn a_transcendental_is_held_to_a_few_ulps() {
    let (exp, e) = ("exp(input(f32, [], values=[1]))", std::f32::consts::E);
    assert!(accepts(exp, f32::from_bits(e.to_bits() + 2).into()));
    assert!(!accepts(exp, f32::from_bits(e.to_bits() + 5).into()));
    assert!(!accepts(exp, f64::NAN) && !accepts(exp, f64::INFINITY));
    let overflow = "exp(input(f32, [], values=[100]))";
    assert!(accepts(overflow, f64::INFINITY));
    assert!(!accepts(overflow, f64::NEG_INFINITY) && !accepts(overflow, f32::MAX.into()));
}

#[test]
fn conventions_decide_ties_nans_and_casts() {
    let under = |tie, nan, float_to_int| Conventions {
        tie,
        nan,
        float_to_int,
        ..Conventions::default()
    };
    let tie = |tie| under(tie, NanRule::Propagate, FloatToInt::Unspecified);
    let argmax = "argmax(input(i32, [3], values=[7, 1, 7]))";
    let taken =
        |conventions| [0.0, 1.0, 2.0].map(|index| accepts_under(conventions, argmax, index));
    assert_eq!(taken(tie(Tie::First)), [true, false, false]);
    assert_eq!(taken(tie(Tie::Last)), [false, false, true]);
    assert_eq!(taken(tie(Tie::Any)), [true, false, true]);

    let (max, other) = (
        "max(input(f32, [2], values=[nan, 3]))",
        under(Tie::First, NanRule::Ignore, FloatToInt::Saturate),
    );
    assert!(accepts(max, f64::NAN) && !accepts(max, 3.0));
    assert!(accepts_under(other, max, 3.0) && !accepts_under(other, max, f64::NAN));

    let cast = "astype(input(f32, [], values=[300]), u8)";
    assert!(accepts(cast, 44.0));
    assert!(accepts_under(other, cast, 255.0) && !accepts_under(other, cast, 44.0));
}

#[test]
fn flushing_opens_only_subnormal_elements() {
    let flushes = Conventions {
        flushes_subnormals: true,
        ..Conventions::default()
    };
    let tiny = "input(f32, [], values=[1e-40]) * 2";
    assert!(accepts_under(flushes, tiny, 0.0) && !accepts(tiny, 0.0));
    assert!(!accepts_under(
        flushes,
        "input(f32, [], values=[1e-30]) * 2",
        0.0
    ));
}

#[test]
fn half_types_round_once() {
    // Just above a tie: by way of f32 it would round down to even.
    let above_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
    assert_eq!(DType::F16.encode(Number::Float(above_tie)), 0x3c01);
    assert_eq!(
        DType::BF16.encode(Number::Int((1 << 60) + (1 << 52) + 1)),
        0x5d81
    );
    assert_eq!(DType::F16.encode(Number::Float(65520.0)), 0x7c00);
    for dtype in [DType::F16, DType::BF16] {
        for bits in (0..=0xffff).filter(|&bits| !dtype.decode(bits).is_nan()) {
            assert_eq!(dtype.encode(dtype.decode(bits)), bits);
        }
    }
}

#[test]
fn a_count_that_fits_only_unsigned_is_held_against_no_one() {
    let stretch = |shape| {
        let op = Op::from(Broadcast { shape });
        op.layout(&[&Layout::dense(DType::U8, vec![]).unwrap()])
    };
    assert!(stretch(vec![1 << 31, (1 << 32) - 1]).is_ok());
    assert!(matches!(
        stretch(vec![1 << 31, 1 << 32]),
        Err(NoResult::Undefined(_))
    ));
    assert!(matches!(
        stretch(vec![1 << 32, 1 << 32]),
        Err(NoResult::Invalid(_))
    ));
}
