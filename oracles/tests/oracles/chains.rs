//! Chains whose steps the subject does not show, and size formulas.

use stridefuzz_oracles::array::{Answer, Chain, Conventions};
use stridefuzz_oracles::syntax::{Formula, parse_expression};
use stridefuzz_oracles::{DType, Number};

use crate::program;

/// The inputs of `steps` as f32, and the answer for the first element of the last step.
fn judge(steps: &str) -> (Vec<Vec<f32>>, Answer) {
    let program = program(steps);
    let floats = |array: &stridefuzz_oracles::array::Array| {
        array
            .bits()
            .iter()
            .map(|&bits| array.layout.dtype.decode(bits).to_f64() as f32)
            .collect()
    };
    let results = program
        .evaluate(&Conventions::default())
        .unwrap()
        .iter()
        .map(floats)
        .collect();
    let chain = Chain {
        shown: vec![program.steps.len() - 1],
        program,
        rounded_literals: Vec::new(),
    };
    (
        results,
        chain.evaluate(&Conventions::default(), |_| None).unwrap()[0].answer(0),
    )
}

fn accepts(answer: &Answer, x: f32) -> bool {
    answer.accepts(DType::F32, x.to_bits().into())
}

#[test]
fn order_fusion_and_width_are_free_on_real_data() {
    for seed in 0..600 {
        let n = 1 + seed % 9;
        let (x, answer) = judge(&format!(
            "a = input(f32, [{n}], data=real, seed={seed})\nb = input(f32, [{n}], data=real, seed=1{seed})\nc = input(f32, [], data=real, seed=2{seed})\nsum(a * b) + c"
        ));
        let (pairs, c) = (|| x[0].iter().zip(&x[1]), x[2][0]);
        let ways = [
            pairs().map(|(a, b)| a * b).sum::<f32>() + c,
            pairs().rev().fold(c, |sum, (a, b)| sum + a * b),
            pairs().fold(c, |sum, (a, &b)| a.mul_add(b, sum)),
            pairs().fold(f64::from(c), |sum, (&a, &b)| {
                sum + f64::from(a) * f64::from(b)
            }) as f32,
        ];
        assert!(
            ways.iter().all(|&way| accepts(&answer, way)),
            "{ways:?} {answer:?}"
        );
        assert!(!accepts(
            &answer,
            ways[0] + 1e-4 * pairs().fold(c.abs(), |sum, (a, b)| sum + (a * b).abs())
        ));
    }
}

#[test]
fn a_long_exact_chain_shows_one_dropped_unit() {
    let (x, answer) = judge("a = input(f32, [5000])\nb = input(f32, [5000])\nsum(a * b - a) * 0.5");
    let right = x.last().unwrap()[0];
    assert!(
        accepts(&answer, right)
            && !accepts(&answer, right.next_up())
            && !accepts(&answer, right - 0.5)
    );
}

#[test]
fn a_half_accumulator_is_wrong_behind_a_cast() {
    let (_, answer) =
        judge("x = input(f16, [4096], values=1..2)\nastype(sum(astype(x, f32)), f16)");
    let accepts = |x| answer.accepts(DType::F16, DType::F16.encode(Number::Float(x)));
    assert!(accepts(4096.0) && !accepts(2048.0) && !accepts(4094.0));
}

#[test]
fn only_a_comparison_that_rounding_can_turn_is_open() {
    let against = |bound: f32| {
        judge(&format!(
            "x = input(f32, [3], values=[0.1, 0.2, 0.3])\nastype(sum(x) > {bound}, i32) + 1"
        ))
        .1
    };
    assert_eq!(
        [against(0.59), against(0.6), against(0.61)],
        [Answer::Bits(2), Answer::Any, Answer::Bits(1)]
    );
}

#[test]
fn a_bound_follows_its_element_through_views_and_where() {
    let steps = "x = input(f32, [2], values=[0.1, 3])\ny = flip(x * x + x)\n";
    assert_eq!(
        judge(&format!("{steps}where(x > 0, y, x)")).1,
        Answer::Bits(12f32.to_bits().into())
    );
    assert!(
        matches!(judge(&format!("{steps}y[1:]")).1, Answer::Near { bound, .. } if bound > 0.0 && bound < 1e-7)
    );
}

#[test]
fn sizes_are_unbounded_and_round_down() {
    let value = |text: &str| {
        Formula::read(&parse_expression(text).unwrap(), &mut |_, _| {
            Ok(Formula::Variable(0))
        })
        .unwrap()
        .value(&[1 << 60])
    };
    let answers = [
        ("N * N * N / (N * N)", Some(1 << 60)),
        ("-7 / 2", Some(-4)),
        ("-7 % 2", Some(1)),
        ("7 % -2", Some(-1)),
        ("-6 / 2", Some(-3)),
        ("ceil_div(7, 2) + ceil_div(-7, 2)", Some(1)),
        ("min(N, 9, 4)", Some(4)),
        ("1 <= N <= 5", Some(0)),
        ("(1 <= N) <= 5", Some(1)),
        ("!(N > 0) && 1 / 0", Some(0)),
        ("N % 0", None),
    ];
    for (text, answer) in answers {
        assert_eq!(value(text), answer, "{text}");
    }
}

#[test]
fn a_bound_is_carried_through_joins_and_layers() {
    let calls = [
        "concatenate([y, x], axis=2)",
        "pad(y, [[0, 0], [0, 0], [0, 2]])",
        "masked_fill(y, x > 1000, 0)",
        "update(y, to=[:, :, :-1], from=[:, :, 1:], op=add)",
        "conv(y, flip(y), padding=1)",
        "conv_transpose(y, reshape(y, [2, 1, 6]))",
        "max_pool(y, 2)",
        "avg_pool(y, 3, padding=1)",
        "resize(y, 12)",
        "resize(y, 5, bilinear)",
        "prod(y)",
        "var(y, ddof=1)",
        "rms_norm(y, w)",
        "layer_norm(y, w, w)",
        "index_add(y, input(u8, [6], values=0..2), y, axis=2)",
    ];
    for (call, seed) in calls
        .iter()
        .flat_map(|call| (0..20).map(move |seed| (call, seed)))
    {
        let steps = |dtype: &str| {
            format!(
                "x = astype(input(f32, [1, 2, 6], values=0.5..9.0, seed={seed}), {dtype})\nw = astype(input(f32, [6], values=1.0..2.0), {dtype})\ny = x * x + x\n{call} * 3"
            )
        };
        let (narrow, answer) = judge(&steps("f32"));
        let [narrow, wide] =
            [narrow, judge(&steps("f64")).0].map(|results| results.last().unwrap()[0]);
        assert!(
            accepts(&answer, narrow) && accepts(&answer, wide),
            "{call}: {answer:?}"
        );
        assert!(
            !accepts(&answer, wide + 0.01 * wide.abs().max(1.0)),
            "{call}: {answer:?}"
        );
    }
}

#[test]
fn tf32_may_cut_the_operands_of_a_product_and_no_more() {
    let accepted = |operand: &str, tf32_products| {
        let program = program(&format!(
            "a = input(f32, [1, 1], values=[{operand}])\nmatmul(a, input(f32, [1, 1], values=[1]))"
        ));
        let chain = Chain {
            shown: vec![program.steps.len() - 1],
            program,
            rounded_literals: Vec::new(),
        };
        let rules = Conventions {
            tf32_products,
            ..Conventions::default()
        };
        let answer = chain.evaluate(&rules, |_| None).unwrap()[0].answer(0);
        [2047.0, 2048.0, 2049.0, 2052.0].map(|x| accepts(&answer, x))
    };
    assert_eq!(accepted("2049", false), [false, false, true, false]);
    assert_eq!(accepted("2049", true), [true, true, true, false]);
    assert_eq!(accepted("2048", true), [false, true, false, false]);
}
