//! Whole kernels from nvcc and Triton. Like the conformance suite, these also run on a card.

use cudarc::driver::{DeviceRepr, LaunchConfig, PushKernelArg};
use half::f16;

use crate::bench::{Bench, shape};

const PROGRAMS: &str = include_str!("../kernels/ptx/programs.ptx");

/// Runs two blocks of 64 threads.
fn results(kernel: &str) -> Vec<i32> {
    let bench = Bench::any_device();
    let (function, mut x) = (
        bench.function(PROGRAMS, kernel),
        bench.stream.alloc_zeros::<i32>(128).unwrap(),
    );
    // SAFETY: each thread has an element.
    unsafe {
        bench
            .stream
            .launch_builder(&function)
            .arg(&mut x)
            .arg(&128)
            .launch_cooperative(shape(2, 64))
    }
    .unwrap();
    let results = bench.stream.clone_dtoh(&x).unwrap();
    bench.assert_quiet();
    results
}

macro_rules! programs {
    ($($kernel:ident: $expected:expr,)*) => {$(
        #[test]
        fn $kernel() {
            assert_eq!(results(stringify!($kernel)), Vec::from_iter((0..128usize).map($expected).map(|value| value as i32)));
        }
    )*};
}

programs! {
    recursion: |i| [0u8, 1, 1, 2, 3, 5, 8, 13, 21][i % 9],
    structs_by_value: |i| if i % 2 == 0 { i % 100 * 1000 + 21 } else { 3002 + i % 100 * 10 },
    module_variables: |i| [2i64, -1][i % 2] * ([4, 9, 16][i % 3] + [2, 3, 5, 0][i % 4]),
    jump_table: |i| [10u8, 20, 0][i % 3],
    stack_and_heap: |i| (i % 5 + 2) * 2,
    wide_integers: |i| ((i as u128 + 128) << 90 | 12345) * 3 / (128 << 80 | 1),
    spin_lock: |i| i,
    named_barriers: |i| 16 + if i % 64 < 32 { 0 } else { 3 * (63 - i % 64) },
    cooperative_groups_sums: |i| if i < 64 { 120..128usize } else { 56..64 }.sum::<usize>(),
    asynchronous_barrier: |i| i ^ 63,
}

#[test]
fn math_library() {
    for (i, result) in (0..).map(f64::from).zip(results("math_library")) {
        let exact = 1e4 * ((1e6 * i).sin() + 1.01f64.powf(i) + (i + 1.0).ln() + (i / 64.0).tanh());
        // Half a unit for the rounding, and the documented errors of `logf` and `tanhf`.
        assert!(
            (f64::from(result) - exact).abs() < 0.51,
            "{i}: {result}, not {exact}"
        );
    }
}

/// A supervised device prints nothing, so the kernel runs in a child process.
#[test]
fn printing() {
    const CHILD: &str = "STRIDEFUZZ_TEST_PRINTING";
    if std::env::var_os(CHILD).is_some() {
        let bench = Bench::unsupervised();
        bench.launch(
            &bench.function(PROGRAMS, "printing"),
            1,
            2,
            &mut bench.stream.alloc_zeros::<i32>(1).unwrap(),
            12,
        );
        return bench.stream.synchronize().unwrap();
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let output = child
        .args(["--exact", "programs::printing"])
        .env(CHILD, "1")
        .output()
        .unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(
        printed.contains(&"<  -12|ff  |1|1099511627776|A|12.06|1e-09|abc|%>\n".repeat(2)),
        "{printed}"
    );
}

fn triton<T: DeviceRepr>(
    ptx: &str,
    name: &str,
    grid: u32,
    [a, b]: [&[T]; 2],
    len: usize,
    n: i32,
) -> Vec<f32> {
    let bench = Bench::any_device();
    let (function, stream) = (bench.function(ptx, name), &bench.stream);
    let (a, b, mut c) = (
        stream.clone_htod(a).unwrap(),
        stream.clone_htod(b).unwrap(),
        stream.alloc_zeros(len).unwrap(),
    );
    let mut launch = stream.launch_builder(&function);
    // Triton adds two pointers to scratch memory, which these kernels do not use.
    launch
        .arg(&a)
        .arg(&b)
        .arg(&mut c)
        .arg(&n)
        .arg(&0u64)
        .arg(&0u64);
    // SAFETY: the sizes are those that the kernel is written for.
    unsafe {
        launch.launch(LaunchConfig {
            shared_mem_bytes: 16 << 10,
            ..shape(grid, 128)
        })
    }
    .unwrap();
    let results = stream.clone_dtoh(&c).unwrap();
    bench.assert_quiet();
    results
}

fn small_integers(len: usize, step: usize) -> Vec<f32> {
    (0..len).map(|at| (at * step % 11) as f32 - 5.0).collect()
}

#[test]
fn triton_add() {
    let (a, b) = (small_integers(1001, 3), small_integers(1001, 7));
    let sums = triton(
        include_str!("../triton/add.ptx"),
        "add",
        4,
        [&a, &b],
        1001,
        1001,
    );
    assert_eq!(sums, Vec::from_iter(a.iter().zip(b).map(|(a, b)| a + b)));
}

#[test]
fn triton_softmax() {
    let (a, b) = (small_integers(3 * 201, 3), small_integers(3 * 201, 7));
    let results = triton(
        include_str!("../triton/softmax.ptx"),
        "softmax",
        3,
        [&a, &b],
        3 * 201,
        201,
    );
    let powers: Vec<f64> = a
        .iter()
        .zip(b)
        .map(|(a, b)| f64::from(a + b).exp())
        .collect();
    for (at, result) in results.into_iter().enumerate() {
        let exact = powers[at] / powers[at / 201 * 201..][..201].iter().sum::<f64>();
        // An exponent of up to 29 is rounded to 24 bits, and so are eight levels of sums.
        assert!(
            (f64::from(result) / exact - 1.0).abs() < 40.0 * f64::from(f32::EPSILON),
            "{at}: {result}, not {exact}"
        );
    }
}

#[test]
fn triton_matmul() {
    let (a, b) = (small_integers(32 * 160, 3), small_integers(160 * 32, 7));
    let halves = [&a, &b]
        .map(|values| Vec::from_iter(values.iter().map(|&value| f16::from_f32(value).to_bits())));
    let product = triton(
        include_str!("../triton/matmul.ptx"),
        "matmul",
        1,
        [&halves[0], &halves[1]],
        32 * 32,
        160,
    );
    let exact = (0..32 * 32).map(|at| {
        (0..160)
            .map(|k| a[at / 32 * 160 + k] * b[k * 32 + at % 32])
            .sum()
    });
    assert_eq!(product, Vec::<f32>::from_iter(exact));
}
