//! Compiles this crate's own source as the driver library, so that it is optimised and free of
//! coverage instrumentation whatever the profile. A nested `cargo` would break `cargo package`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-check-cfg=cfg(driver_library)");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));

    let driver = out.join("libcuda.so.1");
    let mut flags = vec![
        "--cfg=driver_library",
        "-Copt-level=3",
        // A loop over 32 lanes vectorises well only if it has not been unrolled first.
        "-Cllvm-args=-unroll-full-max-count=8",
        "-Ccodegen-units=4",
        "-Cstrip=debuginfo",
        // Its own calls must not go to a real driver that was loaded earlier.
        "-Clink-arg=-Wl,-Bsymbolic",
    ];
    // Inlining across the units takes a fifth of the build, and an unoptimised harness hides its gain.
    if env::var("OPT_LEVEL").is_ok_and(|level| level == "0") {
        flags.push("-Clto=off");
    }
    shared_library(Path::new("src/lib.rs"), &driver, &flags);

    // Programs also ask for the driver as `libcuda.so`, and a library has only one name.
    let empty = out.join("empty.rs");
    std::fs::write(
        &empty,
        "#![no_std]\n#[panic_handler]\nfn panic(_: &core::panic::PanicInfo) -> ! { loop {} }",
    )
    .expect("OUT_DIR is writable");
    let small = ["-Cpanic=abort", "-Cstrip=symbols"];
    let needs_driver = format!("-Clink-arg={}", driver.display());
    let forwarding = [
        &small[..],
        &["-Clink-arg=-Wl,--no-as-needed", &needs_driver],
    ]
    .concat();
    shared_library(&empty, &out.join("libcuda.so"), &forwarding);
}

/// The library's SONAME is its file name.
fn shared_library(source: &Path, library: &Path, flags: &[&str]) {
    let name = library.file_name().expect("it is a file").display();
    let mut rustc = Command::new(env::var_os("RUSTC").expect("cargo sets RUSTC"));
    rustc
        .args([
            "--edition=2024",
            "--crate-type=cdylib",
            "--crate-name=stridefuzz_driver",
            "--cap-lints=allow",
        ])
        .args(["--target", &env::var("TARGET").expect("cargo sets TARGET")])
        .arg(format!("-Clink-arg=-Wl,-soname,{name}"))
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .args(flags)
        .arg(source)
        .arg("-o")
        .arg(library);
    assert!(
        rustc.status().expect("rustc starts").success(),
        "{name} did not compile"
    );
}
