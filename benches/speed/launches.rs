//! One host program's launches on the virtual GPU, on Oclgrind and as loops under AddressSanitizer.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::measure::{in_checkout, scratch, usage};

pub fn run() {
    let folder = scratch();
    let built = |name| folder.path().join(name);
    let driver = stridefuzz::vgpu::install(folder.path()).expect("the driver can be written");
    let search = format!("-Wl,-rpath,{}", driver.with_file_name("").display());
    compile(
        &built("driver"),
        &["host.c", "driver.c", &driver.to_string_lossy(), &search],
    );
    compile(&built("opencl"), &["host.c", "opencl.c", "-lOpenCL"]);
    compile(
        &built("loops"),
        &["host.c", "loops.c", "-fsanitize=address"],
    );

    println!("| Launches a second | Virtual GPU | Oclgrind | Ratio | C loops under ASan | Ratio |");
    let mut ratios = Vec::new();
    for kernel in ["strided_add", "block_sum", "tiled_matmul"] {
        for size in ["small", "large"] {
            let rate = |command: &mut Command| printed_rate(command.args([kernel, size]));
            let ours = rate(Command::new(built("driver")).arg("ptx/kernels.ptx"));
            let peer = rate(oclgrind().arg(built("opencl")).arg("kernels.cl"));
            let loops = rate(Command::new(built("loops")).arg("-"));
            let (to_peer, to_loops) = (ours / peer, ours / loops);
            println!(
                "| {kernel}, {size} | {ours:.1} | {peer:.3} | {to_peer:.0} | {loops:.1} | {to_loops:.2} |"
            );
            ratios.push([to_peer, to_loops]);
        }
    }
    let mean = |at: usize| (ratios.iter().map(|row| row[at].ln()).sum::<f64>() / 6.0).exp();
    println!("| Geometric mean | | | {:.0} | | {:.2} |", mean(0), mean(1));
}

/// Whole cases a second of Hypothesis driving Oclgrind.
pub fn hypothesis() -> f64 {
    let folder = scratch();
    let library = folder.path().join("opencl.so");
    compile(&library, &["-shared", "-fPIC", "opencl.c", "-lOpenCL"]);
    let mut command = oclgrind();
    command.env("HYPOTHESIS_STORAGE_DIRECTORY", folder.path());
    printed_rate(
        command
            .args(["python", "hypothesis_cases.py"])
            .arg(library)
            .arg("kernels.cl"),
    )
}

fn sources() -> PathBuf {
    in_checkout("benches/launches")
}

fn compile(output: &Path, arguments: &[&str]) {
    let mut cc = Command::new("cc");
    usage(
        cc.current_dir(sources())
            .args(["-O2", "-o"])
            .arg(output)
            .args(arguments),
        0,
    );
}

fn oclgrind() -> Command {
    let mut command = Command::new("oclgrind");
    command.args(["--data-races", "--num-threads", "1"]);
    command
}

fn printed_rate(command: &mut Command) -> f64 {
    let printed = usage(command.current_dir(sources()), 0).stdout;
    printed.trim().parse().expect("it prints one number")
}
