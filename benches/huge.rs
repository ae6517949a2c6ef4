//! The cost of one checked elementwise case past 2^32 elements, and at eight times that size.

use cpu_time::ProcessTime;
use stridefuzz::{Case, Device, Harness, Verdict, builtin};

const RUNS: u32 = 100;

fn main() {
    let mut harness = Harness::open(Device::Virtual, builtin::attach).expect("the engine opens");
    for dtype in ["f32", "u8"] {
        for count in [(1u64 << 32) + 5, (1 << 35) + 40] {
            let text = format!(
                "stridefuzz 1 array\ninput({dtype}, [{count}]) - input({dtype}, [{count}])"
            );
            let case: Case = text.parse().expect("the case is well-formed");
            let started = ProcessTime::now();
            for _ in 0..RUNS {
                let verdict = harness.check(&case);
                assert!(matches!(verdict, Verdict::Agree(_)), "{verdict:?}");
            }
            let milliseconds = (started.elapsed() / RUNS).as_secs_f64() * 1e3;
            println!(
                "{dtype:<4}{count:>12} elements  {milliseconds:5.2} ms a case  peak memory {}",
                peak_memory()
            );
        }
    }
}

fn peak_memory() -> String {
    let status = std::fs::read_to_string("/proc/self/status").expect("this is Linux");
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .expect("it is listed")
        .trim()
        .into()
}
