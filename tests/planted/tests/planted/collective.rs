//! Bugs in one collective of many.

use crate::Run;

#[test]
fn a_byte_offset_in_an_i32_is_found_and_shrunk() {
    let run = Run::fuzz("shares:offset-in-i32", "collective", 3000);
    assert_eq!(
        run.steps(run.only("wrong-value")),
        [
            "ranks([1, 2])",
            "element(i64, extent=2147483648)",
            "reduce_scatter(counts=[2, 1, 1], op=sum, blocking=false)"
        ]
    );
}

#[test]
fn a_write_between_elements_is_found() {
    let run = Run::fuzz("shares:copies-gaps", "collective", 3000);
    assert_eq!(
        run.only("out-of-bounds")["title"],
        "ireduce_scatter overwrites byte 8 of rank 0's receive buffer"
    );
}

#[test]
fn their_sound_twin_is_left_alone() {
    let run = Run::fuzz("shares:sound", "collective", 3000);
    assert_eq!(
        (run.status, &run.report["compared"]),
        (0, &3000.into()),
        "{}",
        run.stdout
    );
    assert!(run.report["huge"].as_u64() > Some(200), "{}", run.report);
}

#[test]
fn a_count_in_a_u32_is_found_and_shrunk() {
    let run = Run::fuzz("relay:count-in-u32", "collective", 2000);
    let steps = run.steps(run.only("wrong-value"));
    assert_eq!(
        [&steps[0], &steps[2]],
        ["ranks(2)", "bcast(counts=4294967296, root=0)"]
    );
}

#[test]
fn a_count_in_64_bits_is_left_alone() {
    let run = Run::fuzz("relay:sound", "collective", 2000);
    assert_eq!(
        (run.status, &run.report["compared"]),
        (0, &2000.into()),
        "{}",
        run.stdout
    );
}
