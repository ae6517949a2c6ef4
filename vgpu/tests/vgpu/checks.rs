//! Each check's failing kernels with their messages, and the legal kernels that look like them.

use std::fmt::Write;

use cudarc::driver::{LaunchConfig, PushKernelArg, sys};
use stridefuzz_vgpu::Report;

use crate::bench::{Bench, shape};

const PTX: &str = include_str!("../kernels/ptx/checks.ptx");
const SOURCE: &str = include_str!("../kernels/checks.cu");

/// A kernel, its grid and its block. It gets 64 zeros and `n` = 64.
type Case = (&'static str, u32, u32);

const FAILING: &[Case] = &[
    ("past_the_end", 1, 96),
    ("wrapped_index", 1, 1),
    ("vector_over_the_end", 1, 1),
    ("into_the_next_array", 1, 32),
    ("past_a_local_array", 1, 1),
    ("misaligned_vector", 1, 1),
    ("use_after_free", 1, 1),
    ("undefined_branch", 1, 32),
    ("undefined_address", 1, 32),
    ("shuffle_from_an_ended_lane", 1, 32),
    ("copy_not_waited_for", 1, 32),
    ("quotient_by_zero", 1, 1),
    ("volatile_exchange", 1, 32),
    ("exchange_past_the_warp", 1, 64),
    ("exchange_past_the_mask", 1, 32),
    ("overwritten_while_read", 1, 32),
    ("overwritten_before_a_later_block", 2, 64),
    ("published_by_a_shuffle", 1, 32),
    ("different_values", 2, 1),
    ("lost_update", 2, 32),
    ("read_among_atomics", 1, 32),
    ("cleared_among_atomics", 1, 64),
    ("read_after_own_atomic", 1, 64),
    ("handover_without_fence", 4, 32),
    ("two_barriers", 1, 64),
    ("mask_names_absent_lanes", 1, 32),
    ("doubling_zero", 1, 1),
    ("flag_never_set", 2, 64),
    ("counter_skips_its_bound", 1, 1),
    ("long_loop", 1, 1),
    ("failed_assertion", 1, 64),
    ("trap_instruction", 1, 64),
    ("lock_never_cleared", 1, 1),
    ("swap_loop_on_undefined", 1, 1),
];

const LEGAL: &[Case] = &[
    ("up_to_the_end", 1, 96),
    ("aligned_vector", 1, 1),
    ("use_before_free", 1, 2),
    ("undefined_discarded", 1, 32),
    ("undefined_bytes_masked_off", 1, 1),
    ("shuffle_discarded", 1, 32),
    ("copy_waited_for", 1, 32),
    ("quotient_discarded", 1, 32),
    ("warp_exchange", 1, 64),
    ("block_exchange", 1, 64),
    ("half_warp_exchange", 1, 64),
    ("overwritten_after_a_shuffle", 1, 32),
    ("same_value", 3, 64),
    ("adjacent_bytes", 5, 33),
    ("atomic_update", 3, 64),
    ("cleared_before_atomics", 1, 64),
    ("bit_field", 1, 64),
    ("swap_loop", 2, 64),
    ("swap_beside_undefined_bytes", 1, 64),
    ("atomic_byte_beside_undefined_bytes", 1, 64),
    ("handover_with_fence", 4, 32),
    ("two_unaligned_barriers", 1, 64),
    ("return_before_barrier", 1, 96),
    ("mask_names_present_lanes", 1, 32),
    ("flag_set_by_a_later_block", 2, 64),
    ("true_assertion", 1, 64),
    ("bounded", 1, 64),
];

fn run(bench: &Bench, &(kernel, grid, block): &Case) -> Report {
    bench.gpu().set_step_budget(1 << 20);
    bench.launch(
        &bench.function(PTX, kernel),
        grid,
        block,
        &mut bench.stream.alloc_zeros::<i32>(64).unwrap(),
        64,
    );
    bench.gpu().take_report()
}

fn render(report: &Report) -> String {
    let mut text = String::new();
    for fault in &report.faults {
        let kernel = fault
            .kernel
            .as_ref()
            .map_or(String::new(), |kernel| format!("{kernel} "));
        writeln!(text, "{}: {kernel}{}", fault.kind.name(), fault.detail).unwrap();
        if let (Some(source), Some(block), Some(thread)) =
            (&fault.source, fault.block, fault.thread)
        {
            let line = SOURCE.lines().nth(source.line as usize - 1).unwrap().trim();
            writeln!(
                text,
                "  block {block:?}, thread {thread:?}, line {}: {line}",
                source.line
            )
            .unwrap();
        }
    }
    text.extend(
        report
            .inconclusive
            .iter()
            .map(|why| format!("inconclusive: {why}\n")),
    );
    text.extend(
        report
            .unsupported
            .iter()
            .map(|what| format!("unsupported: {what}\n")),
    );
    text
}

#[test]
fn failing_kernels_are_reported() {
    let bench = Bench::new();
    let messages: Vec<_> = FAILING
        .iter()
        .map(|case| render(&run(&bench, case)))
        .collect();
    assert!(!messages.contains(&String::new()), "{messages:#?}");
    insta::assert_snapshot!(messages.concat());
}

#[test]
fn legal_kernels_are_quiet() {
    let bench = Bench::new();
    for case in LEGAL {
        assert_eq!(
            run(&bench, case),
            Report {
                launches: 1,
                blocks: case.1.into(),
                blocks_run: case.1.into(),
                ..Report::default()
            },
            "{case:?}"
        );
    }
}

#[test]
fn launches_past_a_limit_are_refused() {
    let bench = Bench::new();
    let (function, mut x) = (
        bench.function(PTX, "bounded"),
        bench.stream.alloc_zeros::<i32>(1).unwrap(),
    );
    let configs = [
        shape(0, 1),
        shape(1 << 31, 1),
        LaunchConfig {
            grid_dim: (1, 65536, 1),
            ..shape(1, 1)
        },
        LaunchConfig {
            block_dim: (1, 1, 65),
            ..shape(1, 1)
        },
        shape(1, 65),
        LaunchConfig {
            shared_mem_bytes: (48 << 10) + 1,
            ..shape(1, 1)
        },
    ];
    for config in configs {
        // SAFETY: the virtual GPU checks every access.
        let launched = unsafe {
            bench
                .stream
                .launch_builder(&function)
                .arg(&mut x)
                .arg(&1)
                .launch(config)
        };
        assert_eq!(
            launched.unwrap_err().0,
            sys::CUresult::CUDA_ERROR_INVALID_VALUE
        );
    }
    insta::assert_snapshot!(render(&bench.gpu().take_report()));
}

#[test]
fn freed_memory_is_reported() {
    let bench = Bench::new();
    let (function, address) = (
        bench.function(PTX, "same_value"),
        bench.stream.alloc_zeros::<i32>(3).unwrap().leak(),
    );
    // SAFETY: the virtual GPU checks every access.
    unsafe {
        cudarc::driver::result::free_sync(address).unwrap();
        bench
            .stream
            .launch_builder(&function)
            .arg(&address)
            .arg(&1)
            .launch(shape(1, 1))
            .unwrap();
        cudarc::driver::result::memcpy_dtoh_sync(&mut [0], address).unwrap();
        cudarc::driver::result::free_sync(address).unwrap();
    }
    insta::assert_snapshot!(render(&bench.gpu().take_report()));
}
