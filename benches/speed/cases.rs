//! Whole cases of about 100 elements on the virtual GPU: generate, run, oracle, compare.

use stridefuzz::{Case, family};

use crate::launches;
use crate::measure::{engine, inputs, whole_cases};

pub fn run() {
    let (mut harness, peer) = (engine(), launches::hypothesis());
    println!("| Cases of 80 to 120 elements | A second | Ratio |");
    println!("| Hypothesis driving Oclgrind | {peer:.0} | 1 |");
    for target in [
        "elementwise",
        "reshape",
        "strides",
        "reduce",
        "index",
        "matmul",
    ] {
        let is_sized = |input: &[u8; 8]| {
            harness
                .generate(target, input)
                .as_ref()
                .is_some_and(about_100)
        };
        let sized = Vec::from_iter(inputs().filter(is_sized).take(2000));
        let ours = whole_cases(&mut harness, target, sized.into_iter().cycle());
        println!("| {target} | {ours:.0} | {:.0} |", ours / peer);
    }
}

/// Whether a case is valid and not huge, and the largest array of its last step has about 100 elements.
fn about_100(case: &Case) -> bool {
    let Case::Array(program) = case else {
        return false;
    };
    let (layouts, last) = (program.layouts(), program.steps.len() - 1);
    let arrays = program.steps[last].operands.iter().chain([&last]);
    layouts.len() > last
        && arrays
            .map(|&step| layouts[step].len())
            .max()
            .is_some_and(|len| (80..=120).contains(&len))
        && !family::profile(case).huge
}
