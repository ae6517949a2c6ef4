//! Prints how many chains or instructions each tool is checked on in a second of processor time,
//! counting the generator, the oracle and the tool's own process.

use stridefuzz::oracles::scramble;
use stridefuzz::{Device, Harness, SubjectError, Verdict, family};

/// This process's time and that of its finished children, in the kernel's ticks of 10 ms.
fn cpu_seconds() -> Result<f64, SubjectError> {
    let status = std::fs::read_to_string("/proc/self/stat")?;
    let fields = status
        .rsplit(')')
        .next()
        .unwrap_or_default()
        .split_whitespace();
    Ok(fields
        .skip(11)
        .take(4)
        .map(str::parse::<f64>)
        .sum::<Result<f64, _>>()?
        / 100.0)
}

fn measure(name: &str, mut harness: Harness) -> Result<(), SubjectError> {
    let (target, started, mut checked) = (harness.targets().remove(0), cpu_seconds()?, 0);
    for seed in 0..60u64 {
        // A case with a finding adds to the time, and not to the count.
        if let Some(case) = harness.generate(&target, &scramble(seed).to_le_bytes())
            && let Verdict::Agree(_) = harness.check(&case)
        {
            checked += family::profile(&case).weight;
        }
    }
    println!(
        "{name:<8} {:>7.0} a second",
        checked as f64 / (cpu_seconds()? - started)
    );
    Ok(())
}

fn main() -> Result<(), SubjectError> {
    measure(
        "llvm-mc",
        Harness::open(Device::Virtual, llvm::attach_assembler)?,
    )?;
    for evaluator in llvm::chains::evaluators()? {
        let name = evaluator.name();
        let mut harness = Harness::open(Device::Virtual, |_| Ok(()))?;
        harness.access_chains(vec![evaluator]);
        measure(name, harness)?;
    }
    Ok(())
}
