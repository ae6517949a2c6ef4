//! Whole cases per CPU-second on the virtual GPU: generate, run, oracle, compare.

use std::time::Duration;

use cpu_time::ProcessTime;
use stridefuzz::oracles::scramble;
use stridefuzz::{Case, Device, Harness, Verdict, builtin, family};

const SPAN: Duration = Duration::from_secs(2);

fn main() {
    let mut harness = Harness::open(Device::Virtual, builtin::attach).expect("the engine opens");
    let inputs = (0..u64::MAX).map(|seed| scramble(seed).to_le_bytes());
    let sized = inputs.clone().filter(|input| {
        harness
            .generate("elementwise", input)
            .as_ref()
            .is_some_and(about_100)
    });
    let sized: Vec<_> = sized.take(5000).collect();
    let rate = measure(&mut harness, "elementwise", sized.into_iter().cycle());
    println!(
        "{:<40}{rate:>8.0} cases/s",
        "elementwise, 80 to 120 elements"
    );
    for target in harness.targets() {
        let rate = measure(&mut harness, &target, inputs.clone());
        println!(
            "{:<40}{rate:>8.0} cases/s",
            format!("{target}, as generated")
        );
    }
}

/// Whether a case is valid, is not huge, and has a result of about 100 elements.
fn about_100(case: &Case) -> bool {
    let Case::Array(program) = case else {
        return false;
    };
    let layouts = program.layouts();
    let result = layouts.get(program.steps.len() - 1);
    result.is_some_and(|result| (80..=120).contains(&result.len())) && !family::profile(case).huge
}

fn measure(harness: &mut Harness, target: &str, mut inputs: impl Iterator<Item = [u8; 8]>) -> f64 {
    let (started, mut compared) = (ProcessTime::now(), 0);
    while started.elapsed() < SPAN {
        for input in inputs.by_ref().take(100) {
            match harness
                .generate(target, &input)
                .map(|case| harness.check(&case))
            {
                Some(Verdict::Agree(_)) => compared += 1,
                Some(Verdict::Finding(finding)) => panic!("{}", finding.title),
                _ => {}
            }
        }
    }
    f64::from(compared) / started.elapsed().as_secs_f64()
}
