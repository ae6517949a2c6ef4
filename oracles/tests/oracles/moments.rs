//! The bounds of `var` and the norms admit the usual forms in `f32`, and show a dropped element.

use stridefuzz_oracles::array::{Conventions, Expected};
use stridefuzz_oracles::{DType, Number};

use crate::{last_step, program};

/// The mean and the variance.
type Form = fn(&[f32]) -> (f32, f32);

fn mean(x: impl ExactSizeIterator<Item = f32>) -> f32 {
    let share = (x.len() as f32).recip();
    x.sum::<f32>() * share
}

fn two_pass(x: &[f32]) -> (f32, f32) {
    let centre = mean(x.iter().copied());
    (centre, mean(x.iter().map(|x| (x - centre) * (x - centre))))
}

fn one_pass(x: &[f32]) -> (f32, f32) {
    let centre = mean(x.iter().copied());
    (centre, mean(x.iter().map(|x| x * x)) - centre * centre)
}

fn welford(x: &[f32]) -> (f32, f32) {
    let (mut centre, mut squares) = (0.0, 0.0);
    for (i, x) in x.iter().enumerate() {
        let distance = x - centre;
        centre += distance / (i + 1) as f32;
        squares += distance * (x - centre);
    }
    (centre, squares / x.len() as f32)
}

const FORMS: [Form; 3] = [two_pass, one_pass, welford];

/// The elements of `x`, and the answers for `call` with weights of 1 and biases of 0.
fn judge(n: usize, fill: &str, call: &str) -> (Vec<f32>, Expected) {
    let steps = format!(
        "x = input(f32, [{n}], {fill})\nw = input(f32, [{n}], values=1..2)\nb = w - w\n{call}"
    );
    let (_, expected, results) = last_step(&program(&steps), &Conventions::default()).unwrap();
    let x = results[0]
        .bits()
        .iter()
        .map(|&bits| f32::from_bits(bits as u32));
    (x.collect(), expected)
}

fn accepts(expected: &Expected, got: impl IntoIterator<Item = f32>) -> bool {
    let got: Vec<_> = got.into_iter().map(|x| x.to_bits().into()).collect();
    expected.mismatches(DType::F32, &got).is_empty()
}

fn normalised(x: &[f32], (centre, spread): (f32, f32)) -> impl Iterator<Item = f32> {
    let scale = (spread + 1e-5).sqrt().recip();
    x.iter().map(move |x| x * scale - centre * scale)
}

fn mean_square(x: &[f32]) -> (f32, f32) {
    (0.0, mean(x.iter().map(|x| x * x)))
}

#[test]
fn every_form_is_admitted() {
    let fills = [
        "data=exact",
        "data=real",
        "values=1000.0..1001.0",
        "values=7..8",
        "values=1e-22..1e-19",
    ];
    for (seed, fill) in (0..60).flat_map(|seed| fills.map(|fill| (seed, fill))) {
        let (n, fill) = (
            [1, 2, 3, 17, 300, 5000][seed % 6],
            format!("{fill}, seed={seed}"),
        );
        let (x, var) = judge(n, &fill, "var(x)");
        let (layer, rms) = (
            judge(n, &fill, "layer_norm(x, w, b)").1,
            judge(n, &fill, "rms_norm(x, w)").1,
        );
        for form in FORMS {
            assert!(accepts(&var, [form(&x).1]), "{n} of {fill}");
            assert!(accepts(&layer, normalised(&x, form(&x))), "{n} of {fill}");
        }
        assert!(
            accepts(&rms, normalised(&x, mean_square(&x))),
            "{n} of {fill}"
        );
    }
}

#[test]
fn a_dropped_element_shows() {
    for n in [2, 33, 257, 1025] {
        let (x, var) = judge(n, "seed=0", "var(x)");
        // The first element is 48, an ordinary size among these.
        let dropped = [&[0.0], &x[1..]].concat();
        assert!(!accepts(&var, [two_pass(&dropped).1]), "{n}");
        let (layer, rms) = (
            judge(n, "seed=0", "layer_norm(x, w, b)").1,
            judge(n, "seed=0", "rms_norm(x, w)").1,
        );
        assert!(!accepts(&layer, normalised(&x, two_pass(&dropped))), "{n}");
        assert!(!accepts(&rms, normalised(&x, mean_square(&dropped))), "{n}");
    }
}

#[test]
fn only_sums_need_more_than_a_half_type() {
    for (seed, dtype) in (0..400).zip([DType::F16, DType::BF16].into_iter().cycle()) {
        let (n, low) = ([2, 3, 17, 300, 40][seed % 5], [-6.0, 3.0, 0.0][seed % 3]);
        let judge = |call: &str| {
            let steps = format!(
                "x = input({dtype}, [{n}], values={low:?}..6.0, seed={seed})\nw = input({dtype}, [{n}], values=1..2)\n{call}"
            );
            let (_, expected, results) =
                last_step(&program(&steps), &Conventions::default()).unwrap();
            (
                Vec::from_iter(
                    results[0]
                        .bits()
                        .iter()
                        .map(|&bits| dtype.decode(bits).to_f64()),
                ),
                expected,
            )
        };
        let bits = |x: f64| dtype.encode(Number::Float(x));
        let round = |x: f64| dtype.decode(bits(x)).to_f64();
        let each =
            |x: &[f64], f: &dyn Fn(f64) -> f64| Vec::from_iter(x.iter().map(|&x| round(f(x))));
        let mean = |x: &[f64]| round(round(x.iter().sum()) * round(1.0 / f64::from(n)));
        let normalised = |x: &[f64]| {
            let spread = round(mean(&each(x, &|x| x * x)) + 1e-3);
            each(x, &|x| x * round(round(spread.sqrt()).recip()))
        };

        let x = judge("x").0;
        let (centre, max) = (mean(&x), x.iter().copied().fold(f64::MIN, f64::max));
        let (centred, powers) = (
            each(&x, &|x| x - centre),
            each(&x, &|x| round(x - max).exp()),
        );
        let share = round(powers.iter().sum::<f64>().recip());
        let results = [
            ("var(x)", vec![mean(&each(&centred, &|x| x * x))]),
            ("rms_norm(x, w, eps=1e-3)", normalised(&x)),
            ("layer_norm(x, w, w - w, eps=1e-3)", normalised(&centred)),
            ("softmax(x)", each(&powers, &|x| x * share)),
        ];
        for (call, got) in results {
            let wrong = judge(call)
                .1
                .mismatches(dtype, &Vec::from_iter(got.into_iter().map(bits)));
            assert_eq!(wrong, [0; 0], "{call} of {dtype} {x:?}");
        }
    }
}

#[test]
fn a_mean_may_scale_first_or_run() {
    for (seed, fill) in
        (0..60).flat_map(|seed| ["data=exact", "data=real", "values=7..8"].map(|fill| (seed, fill)))
    {
        let n = [1, 3, 7, 33, 300, 1025][seed % 6];
        let (x, expected) = judge(n, &format!("{fill}, seed={seed}"), "mean(x)");
        let scaled = x.iter().map(|x| x * (n as f32).recip()).sum();
        assert!(
            accepts(&expected, [scaled]) && accepts(&expected, [welford(&x).0]),
            "{n} of {fill}"
        );
        let largest = x.iter().copied().fold(0.0, |a: f32, b| a.max(b.abs()));
        assert!(
            largest == 0.0 || !accepts(&expected, [scaled - largest / n as f32]),
            "{n} of {fill}"
        );
    }
}
