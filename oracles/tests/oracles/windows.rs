//! A window's answers are those of the whole result.

use stridefuzz_oracles::array::{Answer, Chain, Conventions, Data, Fill, Window};
use stridefuzz_oracles::{DType, Number, scramble};

use crate::{last_step, numpy, program};

#[test]
fn a_window_has_the_answers_of_the_whole() {
    let rules = numpy::conventions();
    for (seed, program) in (0..).zip(numpy::programs()) {
        let Ok((layout, whole, _)) = last_step(&program, &rules) else {
            continue;
        };
        let (count, last) = (layout.len() as u64, program.steps.len() - 1);
        let positions: Vec<_> = (0..count.min(9))
            .map(|i| scramble(seed * 9 + i) % count)
            .collect();
        let window =
            Window::new(&program, &program.layouts(), &[]).expected(last, &positions, &rules);
        let chain = Chain {
            program: program.clone(),
            shown: vec![last],
            rounded_literals: Vec::new(),
        };
        let chain_window = chain.evaluate_at((last, &positions), 1 << 16, &rules, &|_, _| None);
        let chain_whole = chain.evaluate(&rules, |_| None).unwrap().remove(0);
        for (window, whole) in [(window, whole), (chain_window, chain_whole)] {
            let window = window.unwrap_or_else(|| panic!("no window of\n{program}"));
            for (i, &position) in positions.iter().enumerate() {
                assert_eq!(
                    window.answer(i),
                    whole.answer(position as usize),
                    "at {position} of\n{program}"
                );
            }
        }
    }
}

/// The answer for the last element of the last step, if a window can give it.
fn last_element(steps: &str) -> Option<(DType, Answer)> {
    let program = program(steps);
    let layouts = program.layouts();
    let (last, layout) = (layouts.len() - 1, layouts.last().unwrap());
    let rules = Conventions {
        resizes_in_integers: true,
        ..Conventions::default()
    };
    let window =
        Window::new(&program, &layouts, &[]).expected(last, &[layout.len() as u64 - 1], &rules)?;
    Some((layout.dtype, window.answer(0)))
}

#[test]
fn a_window_reaches_past_2_to_the_32() {
    // Each request, and one on a few elements that has the same last element.
    let pairs = [
        ("concatenate([x, flip(x, 2)], axis=2)", "x[:, :, :1]"),
        ("stack([-x, x], axis=3)", "end"),
        ("repeat(x, 3, axis=2)", "end"),
        ("tile(x, [2, 1, 2])", "end"),
        (
            "pad(x, [[0, 0], [0, 0], [5, 2]], reflect)",
            "end[:, :, :-2]",
        ),
        ("triu(x)", "end"),
        ("sliding_windows(x, 2, axis=2, step=2)", "end"),
        ("assign(x, end, to=[:, :, -1:-5:-1])", "end[:, :, :1]"),
        (
            "update(x, to=[:, :, 1:], from=[:, :, :-1], op=add)",
            "end[:, :, 2:3] + end[:, :, 3:]",
        ),
        ("masked_fill(x, x > 1000, 0)", "end"),
        (
            "index_add(x, input(i64, [4], values=4294967299..4294967300), end, 2)",
            "sum(end, 2) + end[:, :, 3:]",
        ),
        ("var(reshape(x, [-1, 4]), axis=1)", "var(end, axis=2)"),
        (
            "layer_norm(reshape(x, [-1, 4]), w, w)",
            "layer_norm(end, w, w)",
        ),
        (
            "conv(x, reshape(w, [1, 2, 2]), padding=1, dilation=2)",
            "conv(end, reshape(w, [1, 2, 2]), padding=1, dilation=2)",
        ),
        (
            "conv_transpose(x, reshape(w, [2, 1, 2]), stride=2)",
            "conv_transpose(end, reshape(w, [2, 1, 2]), stride=2)",
        ),
        ("max_pool(x, 4)", "max(end, axis=2)"),
        ("resize(x, 2147483650)", "end[:, :, :3]"),
    ];
    let inputs = "x = input(f32, [1, 2, 4294967300])\nend = x[:, :, -4:]\nw = input(f32, [4])";
    for (huge, small) in pairs {
        let [huge, small] = [huge, small].map(|call| {
            let (dtype, answer) = last_element(&format!("{inputs}\ncopy({call})")).expect(call);
            dtype.decode(answer.nominal(dtype))
        });
        assert!(
            huge == small && huge != Number::Float(0.0),
            "{huge:?} is not {small:?}"
        );
    }
}

#[test]
fn a_window_that_needs_too_much_is_declined() {
    let x = "x = input(f32, [1, 1, 4294967296])";
    for call in [
        "conv(x, x)",
        "avg_pool(x, 4294967296)",
        "var(x)",
        "rms_norm(x, reshape(x, [-1]))",
        "scatter(x, input(u8, [1, 1, 4294967296]), x, 2)",
    ] {
        assert_eq!(last_element(&format!("{x}\n{call}")), None, "{call}");
    }
}

#[test]
fn a_sparse_lane_has_the_answers_of_the_whole() {
    let operands = [
        "x",
        "flip(x)",
        "x[:, 3::2]",
        "x * y",
        "-abs(x[::-1]) + y[:1]",
        "transpose(transpose(x)[::-1])",
    ];
    let rules = Conventions::default();
    for (name, operand) in [
        "sum", "mean", "prod", "min", "max", "argmin", "argmax", "any", "all",
    ]
    .into_iter()
    .flat_map(|name| operands.iter().map(move |x| (name, x)))
    {
        let condition = if matches!(name, "any" | "all") {
            "> 0"
        } else {
            ""
        };
        let program = program(&format!(
            "x = input(f32, [2, 300], data=sparse)\ny = input(f32, [2, 300], data=sparse)\n{name}({operand} {condition}, axis=1)"
        ));
        let (layout, whole, _) = last_step(&program, &rules).unwrap();
        let last = program.steps.len() - 1;
        let chain = Chain {
            program,
            shown: vec![last],
            rounded_literals: Vec::new(),
        };
        // The limit is below a lane's length.
        let window = chain.evaluate_at((last, &[0, 1]), 100, &rules, &|_, _| None);
        let got = window
            .unwrap_or_else(|| panic!("{name} of {operand}"))
            .into_nominal(layout.dtype);
        assert_eq!(
            whole.mismatches(layout.dtype, &got),
            [0; 0],
            "{name} of {operand}"
        );
    }
}

#[test]
fn a_sparse_lane_may_pass_2_to_the_32() {
    let x = "x = input(f64, [4294967301], data=sparse)";
    let fill = Fill::Formula {
        data: Data::Sparse,
        seed: 0,
    };
    let around =
        (0..=256u64).flat_map(|n| (n << 24).saturating_sub(20)..((n << 24) + 20).min(4294967301));
    let values: Vec<_> = around
        .map(|at| (f64::from_bits(fill.element(DType::F64, at)), at))
        .collect();
    let sum: f64 = values.iter().map(|(x, _)| x).sum();
    let (max, at) = *values
        .iter()
        .rev()
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .unwrap();
    assert!(at >= 1 << 32);
    for (call, value) in [
        ("sum(x)", sum),
        ("mean(x)", sum / 4294967301.0),
        ("max(x)", max),
        ("argmax(x)", at as f64),
    ] {
        let (dtype, answer) = last_element(&format!("{x}\n{call}")).expect(call);
        assert_eq!(
            dtype.decode(answer.nominal(dtype)).to_f64(),
            value,
            "{call}"
        );
    }
    assert_eq!(last_element(&format!("{x}\nsum(x + 1)")), None);
}
