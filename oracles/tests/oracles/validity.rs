//! Requests that must be refused, and that NumPy and PyTorch cannot be asked.

use stridefuzz_oracles::Case;
use stridefuzz_oracles::array::{Conventions, NegativeIds, NoResult};

use crate::{last_step, program};

const INPUTS: &str = "x = input(f32, [1, 2, 4])
w = input(f32, [2, 2, 3])
p = input(u32, [1, 2, 2, 1])
m = input(f32, [1])
t = input(i32, [1])";

fn outcome(call: &str, rules: &Conventions) -> Result<Vec<usize>, NoResult> {
    let call = call
        .replace("HALF", "0x8000000000000000")
        .replace("MAX", "0xffffffffffffffff");
    last_step(&program(&format!("{INPUTS}\n{call}")), rules).map(|(layout, ..)| layout.shape)
}

#[test]
fn sizes_that_wrap_and_senseless_arguments_are_invalid() {
    let calls = [
        "repeat(x, HALF, axis=1)",
        "repeat(x, 0x4000000000000000, axis=0)",
        "tile(x, [HALF])",
        "pad(x, [[0, 0], [0, 0], [HALF, HALF]])",
        "pad(x, [[1, 1]])",
        "sliding_windows(x, 1, 2, step=0)",
        "masked_fill(x, x > 0, m)",
        "layer_norm(x, m, m)",
        "conv(x, w, padding=HALF)",
        "conv(x, w, dilation=HALF)",
        "conv(x, w, stride=0)",
        "conv(x, w, groups=0)",
        "conv(x, w, stride=[1, 1])",
        "conv(x, w[:, :, :0])",
        "conv(m, m)",
        "conv_transpose(x, w, stride=HALF)",
        "conv_transpose(x, w, padding=HALF)",
        "conv_transpose(x[:, :, :0], w)",
        "max_pool(x, MAX, padding=0x7fffffffffffffff)",
        "avg_pool(x, 0, stride=1)",
        "resize(x, MAX)",
        "resize(x, 3, nearest, align_corners=true)",
        "binary_conv(p, p, m, m, channels=33)",
        "binary_conv(p, p, m, m, channels=32, dilation=MAX, padding=same_one)",
        "binary_conv(p, p, m, m, channels=32, clamp=[1, 0])",
        "binary_conv(p, p, m, m[:0], channels=32)",
        "binary_conv(p, p, t, channels=32, padding=same_zero, output=bits)",
        "binary_conv(p, p, t, channels=32, clamp=[0, 1], output=bits)",
        "binary_matmul(p, p, m, m, channels=32)",
    ];
    for call in calls {
        let outcome = outcome(call, &Conventions::default());
        assert!(
            matches!(outcome, Err(NoResult::Invalid(_))),
            "{call}: {outcome:?}"
        );
    }
    let long = "l = broadcast_to(m, [0x4000000000000000])\nconcatenate([l, l, l, l])";
    assert_eq!(program(&format!("{INPUTS}\n{long}")).layouts().len(), 6);
}

#[test]
fn what_only_some_libraries_refuse_is_undefined() {
    for call in [
        "conv_transpose(x, w, stride=2, output_padding=2)",
        "avg_pool(x, 1, padding=1)",
        "avg_pool(x[:, :, :0], 2, padding=1)",
        "resize(x, 0)",
    ] {
        let case = format!("stridefuzz 1 array\n{INPUTS}\n{call}").parse::<Case>();
        assert!(case.unwrap_err().message.starts_with("libraries differ"));
    }
}

#[test]
fn empty_axes_and_steps_that_are_never_taken_are_valid() {
    let calls: [(&str, &[usize]); 9] = [
        ("conv(x[:, :0], w[:, :0])", &[1, 2, 2]),
        ("conv(x, w[:0])", &[1, 0, 2]),
        ("conv(x[:, :, :0], w, padding=2)", &[1, 2, 2]),
        ("conv(x, w, stride=MAX)", &[1, 2, 1]),
        ("conv_transpose(x[:, :0], w[:0])", &[1, 2, 6]),
        (
            "avg_pool(x, 0x4000000000000000, padding=0x2000000000000000)",
            &[1, 2, 1],
        ),
        ("sliding_windows(x, 2, 1, step=MAX)", &[1, 1, 4, 2]),
        (
            "binary_conv(p[:, :0], p, m, m, channels=1, padding=same_one)",
            &[1, 0, 2, 1],
        ),
        (
            "binary_conv(p[:, :, :, :0], p[:, :, :, :0], m, m, channels=0)",
            &[1, 1, 1, 1],
        ),
    ];
    for (call, shape) in calls {
        assert_eq!(
            outcome(call, &Conventions::default()).as_deref(),
            Ok(shape),
            "{call}"
        );
    }
}

#[test]
fn conventions_decide_a_negative_id() {
    for call in [
        "take(m, ID, 0)",
        "gather(m, ID, 0)",
        "scatter(m, ID, m, 0)",
        "index_add(m, ID, m, 0)",
    ] {
        let with = |id: i32, negative_ids| {
            let call = call.replace("ID", &format!("input(i8, [1], values=[{id}])"));
            outcome(
                &call,
                &Conventions {
                    negative_ids,
                    ..Conventions::default()
                },
            )
        };
        assert_eq!(with(-1, NegativeIds::Wrap), Ok(vec![1]));
        assert!(matches!(
            with(-1, NegativeIds::Unspecified),
            Err(NoResult::Undefined(_))
        ));
        for (id, rule) in [
            (-1, NegativeIds::Refuse),
            (-2, NegativeIds::Wrap),
            (1, NegativeIds::Wrap),
        ] {
            assert!(
                matches!(with(id, rule), Err(NoResult::Invalid(_))),
                "{call}"
            );
        }
    }
}

#[test]
fn a_padded_length_that_fits_only_unsigned_is_held_against_no_one() {
    let text = format!(
        "stridefuzz 1 array\n{INPUTS}\nconv(x, w, stride=0x80000000, padding=0x4000000000000000)"
    );
    let error = text.parse::<stridefuzz_oracles::Case>().unwrap_err();
    assert!(error.message.starts_with("libraries differ"), "{error}");
}
