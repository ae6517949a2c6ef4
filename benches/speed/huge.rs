//! The cost of one checked elementwise case past 2^32 elements, and at eight times that size.

use stridefuzz::{Case, Verdict};

use crate::measure::{corpus, engine, footprint, rate};

pub fn run() {
    let mut harness = engine();
    println!("| Elements | Milliseconds a case | Megabytes of a replay |");
    for dtype in ["f32", "u8"] {
        for count in [(1u64 << 32) + 5, (1 << 35) + 40] {
            let text = format!(
                "stridefuzz 1 array\ninput({dtype}, [{count}]) - input({dtype}, [{count}])"
            );
            let case: Case = text.parse().expect("the case is well-formed");
            let cases = rate(|| {
                let verdict = harness.check(&case);
                assert!(matches!(verdict, Verdict::Agree(_)), "{verdict:?}");
                1
            });
            let folder = corpus([case].into_iter());
            let (_, megabytes) = footprint(folder.path(), &["replay", "."]);
            println!(
                "| {count} of {dtype} | {:.2} | {:.0} |",
                1e3 / cases,
                megabytes
            );
        }
    }
}
