//! What `exec` prints, and the status that it gives.

use std::process::Command;

use stridefuzz_vgpu::VirtualGpu;

use super::cuda::{KERNELS, add, download, on_host, start, text, upload};
use super::{exec, run, run_in};

const OVERRUN: &str = "\
out-of-bounds: add reads 4 bytes, 0 bytes past the end of argument 1 (an allocation of 8 bytes)
  add.cu:2   block (0,0,0), thread (2,0,0)
";

/// Ignores the error, as a careless program would.
fn overrun() {
    start();
    add(upload(&[0u32; 2]), 3);
}

#[test]
fn a_right_program_keeps_its_output_and_its_status() {
    let output = run(|| {
        let threads = [0u32, 10, 20].map(|first| {
            std::thread::spawn(move || {
                start();
                let x = upload(&[first, 5]);
                assert!((0..20).all(|_| add(x, 1) == 0));
                download::<u32>(x, 2)
            })
        });
        println!("{:?}", threads.map(|thread| thread.join().unwrap()));
        std::process::exit(7);
    });
    assert_eq!(output.stdout, "[[20, 5], [30, 5], [40, 5]]\n");
    assert_eq!(
        (output.status, &*output.stderr),
        (
            7,
            "stridefuzz: 60 launches on the virtual GPU, 0 findings\n"
        )
    );
}

#[test]
fn a_finding_of_several_child_processes_prints_once() {
    let mut twice = exec();
    twice.args(["sh", "-c", r#""$@" & "$@"; wait"#, "sh"]);
    let output = run_in(twice, overrun);
    assert_eq!(
        output.stderr,
        format!("{OVERRUN}stridefuzz: 2 launches on the virtual GPU, 1 finding\n")
    );
    assert_eq!(output.status, 1);
}

#[test]
fn a_finding_outlives_a_crash() {
    let output = run(|| {
        overrun();
        std::process::abort();
    });
    assert!(
        output.status == 1 && output.stderr.starts_with(OVERRUN),
        "{output:?}"
    );
}

#[test]
fn a_program_that_supervises_takes_its_own_faults() {
    let mut quiet = Command::new(exec().get_program());
    quiet
        .args(["exec", "--quiet", "--"])
        .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    let output = run_in(quiet, || {
        let gpu = VirtualGpu::load().unwrap();
        gpu.supervise();
        overrun();
        call!(cuGraphCreate(&mut 0u64, 0));
        let report = gpu.take_report();
        print!("{} {:?}", report.faults.len(), report.unsupported);
    });
    assert_eq!(
        (output.status, &*output.stdout, &*output.stderr),
        (0, "1 Some(\"cuGraphCreate\")", "")
    );
}

#[test]
fn pinned_and_managed_memory_have_bounds() {
    let output = run(|| {
        start();
        let (pinned, managed) = (get!(cuMemHostAlloc(8, 0)), get!(cuMemAllocManaged(8, 1)));
        add(managed, 2);
        print!("{:?}", on_host(managed, 2));
        call!(cuMemcpyDtoH_v2(pinned, upload(&[0u32; 3]), 12));
        must!(cuMemFreeHost(pinned));
        call!(cuMemsetD8_v2(pinned, 0, 4));
        add(managed, 3);
    });
    assert_eq!(output.stdout, "[1, 1]");
    assert_eq!(
        output.stderr,
        "\
out-of-bounds: a copy writes 12 bytes, 4 of them past the end of pinned memory (8 bytes)
use-after-free: a memset writes 4 bytes of pinned memory (8 bytes), which has been freed
out-of-bounds: add reads 4 bytes, 0 bytes past the end of managed memory (8 bytes)
  add.cu:2   block (0,0,0), thread (2,0,0)
stridefuzz: 2 launches on the virtual GPU, 3 findings
"
    );
}

#[test]
fn what_is_not_modelled_is_named() {
    let output = run(|| {
        start();
        let statuses = [
            call!(cuGraphCreate(&mut 0u64, 0)),
            call!(cuGraphCreate(&mut 0u64, 0)),
            call!(cublasStrsm_v2()),
            // A table that the CUDA runtime does not need.
            call!(cuGetExportTable(&mut 0u64, &[1u8; 16])),
            call!(cuModuleLoadData(&mut 0u64, c"\x7fELF")),
        ];
        print!("{statuses:?}");
    });
    assert_eq!(
        (output.status, &*output.stdout),
        (3, "[801, 801, 15, 801, 209]")
    );
    assert_eq!(
        output.stderr,
        "\
unsupported: cuGraphCreate
unsupported: cublasStrsm_v2
unsupported: a module with no PTX in it: build it with `nvcc --ptx`, or NVRTC's `--gpu-architecture=compute_80`
stridefuzz: 0 launches on the virtual GPU, 0 findings, 3 unsupported or inconclusive
"
    );
}

#[test]
fn malformed_ptx_reaches_the_error_log() {
    let output = run(|| {
        start();
        let (mut log, broken) = ([0u8; 8], text(&KERNELS.replace(".global", ".globe")));
        let values = [log.as_mut_ptr().expose_provenance(), log.len()];
        let status = call!(cuModuleLoadDataEx(
            &mut 0u64,
            &*broken,
            2,
            &[5u32, 6],
            &values
        ));
        print!("{status} {:?}", String::from_utf8_lossy(&log));
    });
    assert_eq!((output.status, &*output.stdout), (3, "218 \"line 5:\\0\""));
}

#[test]
#[ignore = "needs nvcc, which ci/cuda installs"]
fn a_fat_binary_runs_if_its_ptx_can_be_read() {
    let output = run(|| {
        let folder = tempfile::tempdir().unwrap();
        let toolkit =
            crate::Output::of(Command::new("ci/cuda").env_remove("XDG_CACHE_HOME")).stdout;
        std::fs::write(folder.path().join("add.ptx"), KERNELS).unwrap();
        start();
        for flags in [
            &["-arch=sm_80", "--no-compress"][..],
            &["-arch=sm_80"],
            &["-arch=compute_80", "-code=sm_80"],
        ] {
            let mut nvcc = Command::new(format!("{}/bin/nvcc", toolkit.trim()));
            assert!(
                nvcc.args(["--fatbin", "add.ptx"])
                    .args(flags)
                    .current_dir(&folder)
                    .status()
                    .unwrap()
                    .success()
            );
            let (image, mut module) = (
                std::fs::read(folder.path().join("add.fatbin")).unwrap(),
                0u64,
            );
            print!("{} ", call!(cuModuleLoadData(&mut module, &image[..])));
            print!("{} ", call!(cuModuleGetFunction(&mut 0u64, module, c"add")));
        }
    });
    assert_eq!(output.stdout, "0 0 209 400 209 400 ");
    assert!(
        output.stderr.contains("--no-compress") && output.stderr.contains("no PTX"),
        "{output:?}"
    );
}
