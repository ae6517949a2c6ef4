//! Case files and kernel files: what they keep through text, and what they refuse.

use std::fs;
use std::path::Path;

use stridefuzz::kernel::Kernels;
use stridefuzz::{Case, Device, Harness};
use tempfile::tempdir;

use crate::stridefuzz;

fn list(item: &str, count: usize) -> String {
    format!("[{}]", vec![item; count].join(", "))
}

/// `step` applied to `start`, `count` times over.
fn nested(start: &str, count: usize, step: impl Fn(&str) -> String) -> String {
    (0..count).fold(start.into(), |inner, _| step(&inner))
}

#[track_caller]
fn assert_refused(folder: &Path, arguments: &[&str], limit: &str) {
    let output = stridefuzz(folder, arguments);
    let names_it = output.stderr.contains(limit) && output.stderr.contains(arguments[1]);
    assert!(output.status == 2 && names_it, "{limit}: {output:?}");
}

#[test]
fn a_case_past_a_limit_is_refused_by_name() {
    let folder = tempdir().unwrap();
    let array = |steps: String| format!("stridefuzz 1 array\na = input(u8, [2])\n{steps}");
    let tall = |step: &str| nested("a", 60, |inner| format!("({inner}{})", step.repeat(60)));
    let types = nested("i8", 200, |inner| format!("array({inner}, 1)"));
    let cases = [
        ("stridefuzz 2 array\n$".into(), "needs a newer stridefuzz"),
        (array(tall(" + a")), "limited to 128 levels"),
        (array(tall("[:]")), "limited to 128 levels"),
        (
            array(format!("reshape(a, {})", list("1", 500_000)).replacen("[1", "[2", 1)),
            "32 axes",
        ),
        (
            array(format!("stack({})", list("a", 1025))),
            "1024 operands",
        ),
        (array("#".repeat(5 << 20)), "limited to 4 MiB"),
        (
            format!("stridefuzz 1 access_chain\nrule = llvm\nchain({types}, [i8(0)])"),
            "128 levels",
        ),
    ];
    for (text, limit) in cases {
        fs::write(folder.path().join("past.case"), text).unwrap();
        assert_refused(folder.path(), &["replay", "past.case"], limit);
    }
}

#[test]
fn a_kernel_file_past_a_limit_is_refused_by_name() {
    let folder = tempdir().unwrap();
    let table = |args: &str, rest: &str| {
        format!("[k]\nsource = 'k.ptx'\ngrid = 'N'\nblock = 1\nargs = [{args}]\n{rest}")
    };
    let require = |condition: String| table("'N: i32'", &format!("require = '{condition}'"));
    let each = |count, item: fn(usize) -> String| String::from_iter((0..count).map(item));
    let files = [
        (table("", &"#".repeat(256 << 10)), "limited to 256 KiB"),
        (
            table("", &format!("require = {}", list("'N > 0'", 257))),
            "256 items",
        ),
        (
            table(
                &format!("'p: {{ {} }}'", each(257, |i| format!("a{i}: f32,"))),
                "",
            ),
            "256 arguments",
        ),
        (
            table(&each(65, |i| format!("'n{i}: i32',")), ""),
            "64 size variables",
        ),
        (
            table(&format!("'x: in f32{}'", list("N", 33)), ""),
            "32 axes",
        ),
        (
            table(&format!("'x: in i32[] = {}'", list("N", 4097)), ""),
            "4096 values",
        ),
        (
            table(
                &format!("'{}'", nested("n: i32", 17, |it| format!("p: {{ {it} }}"))),
                "",
            ),
            "16 levels",
        ),
        (
            table(
                &each(9, |i| format!("'d{0}: i64 = d{i} + d{i}',", i + 1)),
                "",
            )
            .replace("d0", "N"),
            "256 terms",
        ),
        (
            require(nested("N", 20, |inner| format!("0 < ({inner}) < 5"))),
            "2048 terms",
        ),
        (
            require(nested("N", 200, |inner| format!("({inner})"))),
            "128 levels",
        ),
    ];
    for (text, limit) in files {
        fs::write(folder.path().join("past.toml"), text).unwrap();
        assert_refused(folder.path(), &["fuzz", "past.toml"], limit);
    }
}

#[test]
fn an_endless_file_is_refused() {
    let folder = tempdir().unwrap();
    let commands = [
        (["replay", "zero.case"], "4 MiB"),
        (["fuzz", "zero.toml"], "256 KiB"),
        (["inspect", "zero.ptx"], "256 MiB"),
    ];
    for (arguments, limit) in commands {
        std::os::unix::fs::symlink("/dev/zero", folder.path().join(arguments[1])).unwrap();
        let output = stridefuzz(&folder, &arguments);
        assert!(
            output.status == 2 && output.stderr.contains(limit),
            "{output:?}"
        );
    }
}

/// Encodings need an assembler, so `compilers` holds theirs to the same.
#[test]
fn every_generated_case_reads_back_as_it_was_written() {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/scale.toml");
    let harness = Harness::open(Device::Virtual, |harness| {
        harness.add(Kernels::open(&[example])?);
        stridefuzz::builtin::attach(harness)
    });
    let (harness, mut families) = (harness.unwrap(), Vec::new());
    for target in harness.targets() {
        for case in (0..200u64).filter_map(|seed| harness.generate(&target, &seed.to_le_bytes())) {
            let saved = format!("\u{feff}{}", case.to_string().replace('\n', " \r\n"));
            assert_eq!(saved.parse::<Case>().as_ref(), Ok(&case), "{case}");
            families.push(case.family());
        }
    }
    families.dedup();
    families.sort_unstable();
    assert_eq!(families, ["access_chain", "array", "collective", "kernel"]);
}
