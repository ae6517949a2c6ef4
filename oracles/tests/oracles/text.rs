//! Reading and writing cases.

use stridefuzz_oracles::array::Conventions;
use stridefuzz_oracles::{Case, MAX_CASE_BYTES};

use crate::program;

const CLEAN: &str = "stridefuzz 1 array\na = input(f32, [3, 4])\nb = flip(transpose(a), axis=0)\nc = reshape(b, [2, -1], order=F)\n";

fn error(text: &str) -> String {
    text.parse::<Case>().unwrap_err().to_string()
}

#[test]
fn nested_calls_are_written_a_step_a_line() {
    let written = "stridefuzz 1 array\na = input(f32, [3, 4])\nb = transpose(a, [1, 0])\nc = flip(b, axis=0)\nd = reshape(c, [2, -1], order=F)\n";
    assert_eq!(CLEAN.parse::<Case>().unwrap().to_string(), written);
}

#[test]
fn the_way_a_file_was_saved_makes_no_difference() {
    let variants = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace(' ', " \t\u{a0}"),
        CLEAN
            .replace(", ", ",\n  # a comment\n")
            .replace(" = ", "="),
        format!("\n# a comment\n{}", CLEAN.trim_end()),
    ];
    for text in variants {
        assert!(Case::has_header(&text));
        assert_eq!(text.parse::<Case>(), CLEAN.parse(), "{text:?}");
    }
}

#[test]
fn operators_bind_as_in_python() {
    let results = program("x = input(i32, [2], values=[2, 5])\ny = 10 - x * 2 - -x[::-1]")
        .evaluate(&Conventions::default());
    assert_eq!(results.unwrap().last().unwrap().bits(), [11, 2]);
}

#[test]
fn subscripts_powers_and_bit_operators_read_as_in_numpy() {
    let answers: [(&str, &[usize], &[i32]); 8] = [
        ("x[0]", &[3], &[1, 2, 3]),
        ("x[:, -1]", &[2], &[3, 6]),
        ("x[None, 1, None, ::2, None]", &[1, 1, 2, 1], &[4, 6]),
        ("-x[1, 0] ** 3", &[], &[-64]),
        ("x[0] | 8 ^ x[1] & x[0] << 1", &[3], &[9, 14, 15]),
        ("~x[0] >> 1", &[3], &[-1, -2, -2]),
        ("-x[1] // 4 * 10 + -x[1] % 4", &[3], &[-10, -17, -18]),
        ("assign(x, 0, to=[:, 1:])", &[2, 3], &[1, 0, 0, 4, 0, 0]),
    ];
    for (text, shape, values) in answers {
        let steps = format!("x = input(i32, [2, 3], values=[1, 2, 3, 4, 5, 6])\n{text}");
        let result = program(&steps)
            .evaluate(&Conventions::default())
            .unwrap()
            .pop()
            .unwrap();
        let got: Vec<_> = result.bits().iter().map(|&bits| bits as i32).collect();
        assert_eq!(
            (&result.layout.shape[..], &got[..]),
            (shape, values),
            "{text}"
        );
    }
}

#[test]
fn errors_name_the_place_and_the_cause() {
    let cases = [
        ("b = flip(c)", "line 3, column 10: `c` is not defined"),
        (
            "b = flop(a)",
            "line 3, column 5: there is no operation named `flop`",
        ),
        (
            "b = flip(a, axes=0)",
            "line 3, column 13: unexpected argument: flip takes x, axis",
        ),
        (
            "b = reshape(a)",
            "line 3, column 5: reshape needs its `shape` argument",
        ),
        (
            "b = copy(a, order=K)",
            "line 3, column 19: expected one of C, F, A",
        ),
        ("b = exp(a)", "line 3, column 5: exp is not defined for u8"),
        (
            "b = a + 256",
            "line 3, column 9: expected a number that u8 can hold",
        ),
        (
            "b = input(u8, [2], values=[1])",
            "line 3, column 27: [2] has 2 elements, not 1",
        ),
        (
            "b = a[-3]",
            "line 3, column 5: index -3 is out of range for length 2",
        ),
        (
            "b = a[2]",
            "line 3, column 5: index 2 is out of range for length 2",
        ),
        (
            "b = a ** 9",
            "line 3, column 10: an exponent is 0.5, -0.5, -1, or a whole number from 1 to 8",
        ),
        (
            "b = stack([])",
            "line 3, column 11: expected at least one array",
        ),
        (
            "b = assign(a, 1, to=[1])",
            "line 3, column 21: expected slices, such as [1:3, ::2]",
        ),
        (
            "b = assign(a, 1, to=[1:, 2])",
            "line 3, column 27: expected `:`, as in x[1:2]",
        ),
        (
            "b = pad(a, [[1]])",
            "line 3, column 13: expected a list of two integers",
        ),
        ("b = a a", "line 3, column 7: expected the end of the line"),
        (
            "b = flip(a, 1)\nc = a",
            "line 4, column 5: no step can follow an invalid request: axis 1 is out of range for rank 1",
        ),
    ];
    for (line, message) in cases {
        assert_eq!(
            error(&format!("stridefuzz 1 array\na = input(u8, [2])\n{line}")),
            message
        );
    }
    assert!(error("").contains("expected a header"));
    assert!(error("stridefuzz 1 array").contains("no steps"));
    assert!(
        error("stridefuzz 2 array\n{ new syntax }").contains("format 2 needs a newer stridefuzz")
    );
}

#[test]
fn input_past_a_limit_is_refused() {
    let with = |steps: String| error(&format!("stridefuzz 1 array\na = input(u8, [2])\n{steps}"));
    assert!(with("(".repeat(100_000)).contains("limited to 128 levels"));
    assert!(with("a + ".repeat(100_000)).contains("limited to 128 levels"));
    assert!(with("a = -a\n".repeat(2000)).contains("limited to 1024 steps"));
    assert!(with(format!("input(u8, {:?})", [1; 33])).contains("limited to 32 axes"));
    assert!(with(" ".repeat(MAX_CASE_BYTES)).contains("limited to 4 MiB"));
}

/// Stored cases name their contents by formula, so these values are part of the format.
#[test]
fn the_fill_formulas_do_not_change() {
    let spelt = |input: &str| {
        let array = program(input)
            .evaluate(&Conventions::default())
            .unwrap()
            .remove(0);
        array
            .bits()
            .iter()
            .map(|&bits| array.layout.dtype.spell(bits))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let inputs = [
        "i8, [6]",
        "u16, [4], seed=9",
        "bool, [6]",
        "f32, [3], data=real",
        "f16, [8], data=special",
        "i64, [4], data=special",
        "u8, [6], values=2..5",
    ];
    assert_eq!(
        inputs.map(|arguments| spelt(&format!("input({arguments})"))),
        [
            "48 23 -40 -19 26 35",
            "108 1 22 45",
            "1 0 1 1 1 0",
            "301.848 -9.319766 0.685931",
            "48.0 nan -40.0 -19.0 26.0 5.9604645e-8 -52.0 -13.0",
            "48 0 -40 -19",
            "2 3 3 4 4 4"
        ]
    );
}
