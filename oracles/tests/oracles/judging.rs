//! The rules accept what a correct engine may give, and nothing else.

use stridefuzz_oracles::array::ops::Broadcast;
use stridefuzz_oracles::array::{Conventions, FloatToInt, IntDivision, NanRule, Tie};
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
fn overflow_and_the_place_of_a_nan_can_be_left_open() {
    let loose = Conventions {
        wraps_integers: false,
        orders_nans: false,
        ..Conventions::default()
    };
    for (steps, got) in [
        ("input(i8, [1], values=[100]) * 2", 127.0),
        ("sum(input(i8, [3], values=[100, 100, -100]))", 27.0),
        ("prod(input(u8, [2], values=[16, 16]))", 255.0),
        ("astype(input(i16, [1], values=[300]), u8)", 255.0),
        ("argmax(input(f32, [2], values=[nan, 1]))", 1.0),
    ] {
        assert!(accepts_under(loose, steps, got) && !accepts(steps, got));
    }
    for steps in [
        "sum(input(i8, [2], values=[100, -27]))",
        "max(input(f32, [2], values=[nan, 1]))",
    ] {
        assert!(!accepts_under(loose, steps, 1.0));
    }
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

/// Whether the last step may give these elements.
fn accepts_all(conventions: Conventions, steps: &str, got: &[f64]) -> bool {
    let (layout, expected, _) = last_step(&program(steps), &conventions).unwrap();
    let got: Vec<_> = got
        .iter()
        .map(|&x| layout.dtype.encode(Number::Float(x)))
        .collect();
    assert_eq!(layout.len(), got.len());
    expected.mismatches(layout.dtype, &got).is_empty()
}

fn is_open(steps: &str) -> bool {
    last_step(&program(steps), &Conventions::default())
        .unwrap()
        .1
        .is_open()
}

#[test]
fn integer_division_rounds_by_convention_and_is_open_where_hardware_differs() {
    let truncates = Conventions {
        int_division: IntDivision::Truncate,
        ..Conventions::default()
    };
    for (name, floored, truncated) in [("floor_divide", -4.0, -3.0), ("remainder", 1.0, -1.0)] {
        let steps = format!("{name}(input(i8, [], values=[-7]), 2)");
        assert!(accepts(&steps, floored) && !accepts(&steps, truncated));
        assert!(
            accepts_under(truncates, &steps, truncated)
                && !accepts_under(truncates, &steps, floored)
        );
        assert!(is_open(&format!("{name}(input(i8, [3]), 0)")));
        assert!(is_open(&format!(
            "{name}(input(i8, [], values=[-128]), -1)"
        )));
    }
    assert!(is_open("left_shift(input(i8, [3]), 8)") && is_open("right_shift(input(i8, [3]), -1)"));
    assert!(!is_open("left_shift(input(i8, [3]), 7)"));
}

#[test]
fn a_product_is_exact_while_it_fits_and_open_where_order_decides() {
    let product = |values: &str| format!("prod(input(f32, [3], values=[{values}]))");
    assert!(accepts(&product("255, -0.25, 257"), -16383.75));
    assert!(!accepts(
        &product("255, -0.25, 257"),
        (-16383.75f32).next_up().into()
    ));
    assert!(accepts(&product("1e30, -1e30, 2"), f64::NEG_INFINITY));
    assert!(!accepts(&product("1e30, -1e30, 2"), f64::INFINITY));
    assert!(is_open(&product("1e30, 1e30, 1e-30")) && is_open(&product("1e30, 1e30, 0")));
    let tiny = product("1e-30, 1e-30, 1e30");
    assert!(accepts(&tiny, 0.0) && accepts(&tiny, 1e-30) && !accepts(&tiny, 1.0));
}

#[test]
fn an_unstable_argsort_must_still_give_each_position_once() {
    let steps = "argsort(input(f32, [4], values=[0, nan, -0.0, -1]))";
    let unstable = Conventions {
        stable_sort: false,
        ..Conventions::default()
    };
    let orders = [
        [3.0, 0.0, 2.0, 1.0],
        [3.0, 2.0, 0.0, 1.0],
        [3.0, 2.0, 2.0, 1.0],
        [0.0, 3.0, 2.0, 1.0],
    ];
    let taken = |rules| orders.map(|order| accepts_all(rules, steps, &order));
    assert_eq!(taken(Conventions::default()), [true, false, false, false]);
    assert_eq!(taken(unstable), [true, true, false, false]);
    assert_eq!(
        program(steps).evaluate(&unstable).unwrap()[1].bits(),
        [3, 0, 2, 1]
    );
}

#[test]
fn a_scatter_takes_any_duplicate_and_orders_zeros_by_convention() {
    let scatter = |own: &str, sent: &str, op: &str| {
        format!(
            "scatter(input(bf16, [1], values=[{own}]), input(u8, [2], values=[0, 0]), input(bf16, [2], values=[{sent}]), 0, {op})"
        )
    };
    let set = scatter("1", "2, 3", "set");
    assert_eq!(
        [1.0, 2.0, 3.0].map(|x| accepts(&set, x)),
        [false, true, true]
    );
    let (short, long) = (scatter("100", "1, 1", "add"), scatter("256", "1, 1", "add"));
    assert!(accepts(&short, 102.0) && !accepts(&short, 101.5));
    assert!(accepts(&long, 256.0) && accepts(&long, 258.0) && !accepts(&long, 252.0));

    let ordered = Conventions {
        scatter_orders_zeros: true,
        ..Conventions::default()
    };
    for (op, winner) in [("max", 0.0), ("min", -0.0)] {
        let steps = scatter("-0.0", "0, -0.0", op);
        assert!(accepts(&steps, winner) && accepts(&steps, -winner));
        assert!(accepts_under(ordered, &steps, winner) && !accepts_under(ordered, &steps, -winner));
        assert!(!accepts(&scatter("1", "nan, 1", op), 1.0));
    }
    assert!(!accepts_under(
        ordered,
        &scatter("-1", "-0.0, -2", "max"),
        0.0
    ));
}

#[test]
fn only_a_weight_that_is_not_finite_makes_padding_matter() {
    let conv = |weights: &str| {
        format!(
            "conv(input(f32, [1, 1, 1], values=[2]), input(f32, [1, 1, 3], values=[{weights}]), padding=1)"
        )
    };
    assert!(is_open(&conv("inf, 3, 1")));
    assert!(accepts(&conv("1, inf, 1"), f64::INFINITY) && !accepts(&conv("1, inf, 1"), f64::NAN));
}

#[test]
fn a_float_scale_may_take_the_neighbour_only_where_it_can_round() {
    let resize = |n| format!("resize(input(f32, [1, 1, 2], values=[1, 2]), {n})");
    let integers = Conventions {
        resizes_in_integers: true,
        ..Conventions::default()
    };
    let (floor, late) = (
        [1.0, 1.0, 1.0, 2.0, 2.0, 2.0],
        [1.0, 1.0, 1.0, 1.0, 2.0, 2.0],
    );
    assert!(accepts_all(Conventions::default(), &resize(6), &late));
    assert!(accepts_all(integers, &resize(6), &floor) && !accepts_all(integers, &resize(6), &late));
    assert!(!accepts_all(
        Conventions::default(),
        &resize(6),
        &[1.0, 1.0, 2.0, 2.0, 2.0, 2.0]
    ));
    assert!(!accepts_all(
        Conventions::default(),
        &resize(4),
        &[1.0, 1.0, 1.0, 2.0]
    ));
}

#[test]
fn a_binary_dot_is_not_held_in_16_bits() {
    let steps = "binary_matmul(input(u32, [1, 2049], values=0..1), input(u32, [1, 2049], values=0xffffffff..0x100000000), input(f32, [1], values=[1]), input(f32, [1], values=[0]), channels=65537)";
    assert!(accepts(steps, -65537.0) && !accepts(steps, 65535.0));
}

#[test]
fn a_subject_may_declare_that_it_accumulates_in_the_half_type() {
    let narrow = Conventions {
        accumulates_in_f32: false,
        ..Conventions::default()
    };
    let x = "input(bf16, [3], values=[256, 1, 1])";
    for sum in [
        format!("sum({x})"),
        format!("matmul({x}, input(bf16, [3], values=[1, 1, 1]))"),
    ] {
        assert!(accepts_under(narrow, &sum, 256.0) && accepts_under(narrow, &sum, 258.0));
        assert!(!accepts_under(narrow, &sum, 250.0) && !accepts(&sum, 256.0));
    }
    let short = "sum(input(bf16, [3], values=[100, 1, 1]))";
    assert!(!accepts_under(narrow, short, 101.0));
}

#[test]
fn a_quotient_may_truncate_while_the_remainder_floors() {
    let mixed = Conventions {
        int_division: IntDivision::TruncateWithFloorRemainder,
        ..Conventions::default()
    };
    let x = "input(i32, [], values=[-7])";
    assert!(accepts_under(mixed, &format!("{x} // 2"), -3.0));
    assert!(accepts_under(mixed, &format!("{x} % 2"), 1.0));
}

#[test]
fn only_values_without_an_answer_excuse_a_refusal() {
    let may_refuse = |conventions: Conventions, steps: &str| {
        let program = program(steps);
        let (results, last) = (
            program.evaluate(&conventions).unwrap(),
            program.steps.last().unwrap(),
        );
        last.op
            .may_refuse(&last.pick(&results), &conventions)
            .is_some()
    };
    let plain = Conventions::default();
    let strict = Conventions {
        checked_casts: true,
        wraps_integers: false,
        ..plain
    };
    let x = "input(i16, [2], values=[1, 300])";
    assert!(may_refuse(plain, &format!("{x} // 0")) && !may_refuse(strict, &format!("{x} // 2")));
    for overflows in [format!("astype({x}, u8)"), format!("{x} * 300")] {
        assert!(may_refuse(strict, &overflows) && !may_refuse(plain, &overflows));
    }
    assert!(!may_refuse(strict, &format!("astype({x}, u16)")));
}

#[test]
fn result_dtypes_follow_the_declaration() {
    let numpy = Conventions {
        signed_sum_dtype: Some(DType::I64),
        unsigned_sum_dtype: Some(DType::U64),
        index_dtype: DType::U32,
        ..Conventions::default()
    };
    for (steps, dtype) in [
        ("sum(input(i8, [2]))", DType::I64),
        ("cumsum(input(u8, [2]), axis=0)", DType::U64),
        ("sum(input(f16, [2]))", DType::F16),
        ("max(input(i8, [2]))", DType::I8),
        ("argsort(input(f32, [2]), axis=0)", DType::U32),
    ] {
        let program = program(steps);
        let (op, ours) = (&program.steps[1].op, program.layouts()[1].dtype);
        assert_eq!(numpy.result_dtype(op, ours), dtype, "{steps}");
    }
}
