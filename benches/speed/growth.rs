//! Time and memory at the usual size of a launch, a corpus and a module, and at ten times that.

use std::fs;

use tempfile::TempDir;

use crate::measure::{agreeing, corpus, engine, footprint, in_checkout, scratch};

pub fn run() {
    println!("| | Seconds | At ten times | Megabytes | At ten times |");
    row("A launch of 100,000 elements", &["replay", "."], |scale| {
        let input = format!("input(f32, [{}, 1000])", 100 * scale);
        let text = format!("stridefuzz 1 array\na = {input}\nb = transpose(a)\nc = b * b");
        corpus([text.parse().expect("the case is well-formed")].into_iter())
    });
    let cases = agreeing(&mut engine(), "program", 1000);
    row("A corpus of 1,000 cases", &["replay", "."], |scale| {
        corpus(cases.iter().cycle().take(1000 * scale).cloned())
    });
    let fuzz = ["fuzz", "scale.toml", "--cases", "2", "--seed", "1"];
    row("A module of 2.4 MB", &fuzz, |scale| {
        padded_example(2_400_000 * scale)
    });
}

fn row(name: &str, arguments: &[&str], folder: impl Fn(usize) -> TempDir) {
    let [usual, large] = [1, 10].map(|scale| footprint(folder(scale).path(), arguments));
    println!(
        "| {name} | {:.3} | {:.3} | {:.0} | {:.0} |",
        usual.0, large.0, usual.1, large.1
    );
}

/// An example's kernel file, whose module repeats its kernels under new names.
fn padded_example(bytes: usize) -> TempDir {
    let mut module =
        fs::read_to_string(in_checkout("examples/ptx/scale.ptx")).expect("it is there");
    let entry = ".visible .entry ";
    let kernels = module[module.find(entry).expect("it has kernels")..].to_owned();
    while module.len() < bytes {
        module += &kernels.replace(entry, &format!("{entry}copy{}_", module.len()));
    }
    let folder = scratch();
    fs::create_dir(folder.path().join("ptx"))
        .and_then(|()| fs::write(folder.path().join("ptx/scale.ptx"), module))
        .and_then(|()| {
            fs::copy(
                in_checkout("examples/scale.toml"),
                folder.path().join("scale.toml"),
            )
        })
        .expect("there is room");
    folder
}
