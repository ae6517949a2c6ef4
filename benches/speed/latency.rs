//! How long a user waits: for a replay, and for the first case.

use std::process::Command;

use crate::measure::{agreeing, corpus, engine, in_checkout, scratch, stridefuzz, usage};

pub fn run() {
    println!("| Median of 9 | Milliseconds | By the clock |");
    let mut harness = engine();
    let targets = harness.targets();
    let each = 1000usize.div_ceil(targets.len());
    let cases = targets
        .iter()
        .flat_map(|target| agreeing(&mut harness, target, each));
    let folder = corpus(cases.take(1000));
    row("Replay of 1,000 cases of all targets", |command| {
        command.arg("replay").arg(folder.path())
    });
    row("First case, built-in engine", |command| {
        command.args(["fuzz", "elementwise", "--cases", "1"])
    });
    let kernel_file = in_checkout("examples/scale.toml");
    row("First case, kernel file", |command| {
        command
            .args(["fuzz", "--cases", "2", "--seed", "1"])
            .arg(&kernel_file)
    });
}

fn row(name: &str, arguments: impl Fn(&mut Command) -> &mut Command) {
    let runs = [(); 9].map(|()| usage(arguments(&mut stridefuzz(scratch().path())), 0));
    let [processor, clock] = [
        runs.each_ref().map(|run| run.seconds),
        runs.map(|run| run.clock_seconds),
    ]
    .map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[4] * 1e3
    });
    println!("| {name} | {processor:.0} | {clock:.0} |");
}
