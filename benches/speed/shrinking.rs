//! Shrinking small and large failing cases: of a kernel file, and of an array subject.

use std::fs;

use cpu_time::ProcessTime;
use stridefuzz::{Failing, Verdict, family};

use crate::measure::{cases, in_checkout, scratch, stridefuzz, usage};
use crate::views::Ndarray;

pub fn run() {
    println!("| Failing case | Milliseconds to shrink |");
    for (rows, length, stride) in [(5, 7, 1 << 30), (4001, 997, 600_011)] {
        let (folder, file) = (scratch(), in_checkout("examples/rowsum.toml"));
        let text = format!(
            "stridefuzz 1 kernel\nkernel(\"rowsum\", file={file:?})\nR = {rows}\nL = {length}\nS = {stride}\n"
        );
        fs::write(folder.path().join("found.case"), text).expect("there is room");
        let used = usage(stridefuzz(folder.path()).args(["shrink", "found.case"]), 1);
        println!(
            "| rowsum, {rows} rows of {length} | {:.0} |",
            used.seconds * 1e3
        );
    }

    let mut harness = Ndarray {
        ignores_order: true,
    }
    .open();
    let drawn = Vec::from_iter(cases(&harness, "program").take(5000));
    let mut failing = Vec::from_iter(drawn.into_iter().filter_map(
        |case| match harness.check(&case) {
            Verdict::Finding(finding) => Some(Failing {
                case,
                finding: *finding,
            }),
            _ => None,
        },
    ));
    failing.sort_by_key(|failing| family::profile(&failing.case).weight);
    for at in [failing.len() / 2, failing.len() - 1] {
        let (weight, started) = (
            family::profile(&failing[at].case).weight,
            ProcessTime::now(),
        );
        harness.shrink(failing[at].clone());
        println!(
            "| Chain of views, {weight} elements in all | {:.1} |",
            started.elapsed().as_secs_f64() * 1e3
        );
    }
}
