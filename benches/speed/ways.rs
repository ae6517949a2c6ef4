//! Every target through every way in, with the sizes that its generator draws.

use std::process::Command;

use stridefuzz::property;

use crate::measure::{
    agreeing, corpus, engine, in_checkout, inputs, rate, scratch, stridefuzz, usage, whole_cases,
};

const CASES: u32 = 10_000;
const REPLAYED: usize = 2000;

pub fn run() {
    println!(
        "| Cases a second | Library | Command line | cargo fuzz | proptest | Replay | NumPy |"
    );
    let mut harness = engine();
    for target in harness.targets() {
        let library = whole_cases(&mut harness, &target, inputs());
        let mut seed = 0;
        let proptest = rate(|| {
            seed += 1;
            property::assert_agrees(&mut harness, &target, 500, seed);
            500
        });
        let folder = corpus(agreeing(&mut harness, &target, REPLAYED).into_iter());
        let replay =
            REPLAYED as f64 / usage(stridefuzz(folder.path()).args(["replay", "."]), 0).seconds;
        let python = match target.as_str() {
            "conv" | "binary_conv" | "collective" | "access_chain" => String::new(),
            _ => format!("{:.0}", command_line(&[&target, "--python", "numpy"])),
        };
        println!(
            "| {target} | {library:.0} | {:.0} | {:.0} | {proptest:.0} | {replay:.0} | {python} |",
            command_line(&[&target]),
            cargo_fuzz(&target),
        );
    }
}

fn command_line(arguments: &[&str]) -> f64 {
    let folder = scratch();
    let mut command = stridefuzz(folder.path());
    command.args([
        "fuzz",
        "--seed",
        "1",
        "--json",
        "run.json",
        "--cases",
        &CASES.to_string(),
    ]);
    usage(command.args(arguments), 0);
    let report = std::fs::read(folder.path().join("run.json")).expect("it was asked for");
    let report: serde_json::Value = serde_json::from_slice(&report).expect("it is JSON");
    let number = |key: &str| report[key].as_f64().expect("it is a number");
    number("compared") / number("cpu_seconds")
}

fn cargo_fuzz(target: &str) -> f64 {
    let folder = scratch();
    let mut command =
        Command::new(in_checkout("fuzz/target/x86_64-unknown-linux-gnu/release").join(target));
    command
        .current_dir(folder.path())
        .args(["-seed=1", &format!("-runs={CASES}")]);
    f64::from(CASES) / usage(&mut command, 0).seconds
}
