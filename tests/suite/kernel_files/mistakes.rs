//! A mistake in a kernel file is an error that points at it, and says what to write.

use super::{edit, sample};
use crate::stridefuzz;

/// An edit to `row_sum.toml`, the line and column of the error, and a part of its message.
const MISTAKES: [(&str, &str, &str, &str); 20] = [
    (
        "require",
        "requires",
        "6:1",
        "no key named `requires`; did you mean `require`?",
    ),
    ("block   = 32\n", "", "1:2", "needs `block`"),
    ("block   = 32", "block   = 3 2", "5:11", ""),
    ("row_sum.ptx", "rowsum.ptx", "2:11", "there is no file"),
    (
        "[row_sum]",
        "[rowsum]",
        "1:2",
        "no kernel named `rowsum`; did you mean `row_sum`?",
    ),
    ("in f32", "in float", "3:19", "write `f32`"),
    (
        "y: out f32",
        "y: f32",
        "3:47",
        "say whether `y` is in, out, inout or scratch",
    ),
    ("strides", "stride", "3:29", "did you mean `strides`?"),
    ("[S, 1]", "[S]", "3:37", "the shape has 2 axes"),
    (
        ", \"S: i32\"",
        "",
        "3:11",
        "row_sum takes 4 arguments, not 3",
    ),
    (
        "L: i32",
        "L: i64",
        "3:64",
        "`L` is i64, but argument 3 of row_sum is i32 or u32",
    ),
    (
        "grid    = \"R\"",
        "grid    = \"r\"",
        "4:12",
        "did you mean `R`?",
    ),
    (
        "grid    = \"R\"",
        "grid    = \"ceildiv(R, 2)\"",
        "4:12",
        "did you mean `ceil_div`?",
    ),
    ("S >= L", "S >= Len", "6:18", "no size named `Len`"),
    (
        "S >= L",
        "L < 0",
        "6:13",
        "no sizes were found that satisfy this",
    ),
    (
        "y = sum",
        "yy = sum",
        "7:12",
        "no output named `yy`; did you mean `y`?",
    ),
    ("sum(x,", "summ(x,", "7:16", "did you mean `sum`?"),
    ("sum(x,", "sum(xs,", "7:20", "did you mean `x`?"),
    (
        "axis=1",
        "axis=0",
        "7:16",
        "this has the shape [3], but `y` has [2] when R = 2, L = 3",
    ),
    (
        "sum(x,",
        "sum(x + transpose(x),",
        "7:20",
        "do not broadcast",
    ),
];

#[test]
fn each_mistake_is_shown_where_it_is() {
    for (old, new, place, message) in MISTAKES {
        let folder = sample("correct", "row_sum");
        edit(&folder.path().join("row_sum.toml"), old, new);
        let output = stridefuzz(&folder, &["fuzz", "row_sum.toml", "--cases", "1"]);
        let is_shown = output.stderr.contains(&format!("row_sum.toml:{place}\n"))
            && output.stderr.contains(message);
        assert!(output.status == 2 && is_shown, "{new}: {}", output.stderr);
    }
}

#[test]
fn a_case_outside_the_contract_is_refused() {
    let folder = sample("correct", "row_sum");
    let case =
        "stridefuzz 1 kernel\nkernel(\"row_sum\", file=\"row_sum.toml\")\nR = 2\nL = 5\nS = 4\n";
    std::fs::write(folder.path().join("old.case"), case).unwrap();
    let output = stridefuzz(&folder, &["replay", "old.case"]);
    assert!(
        output.status == 2 && output.stderr.contains("outside the contract"),
        "{output:#?}"
    );
}
