//! Launches past 2^31: lazy memory, chosen blocks, skipped iterations and blame.

use std::sync::Arc;

use cudarc::driver::{CudaSlice, DevicePtr, PushKernelArg};
use stridefuzz_vgpu::{ByteState, FaultKind, Report};

use crate::bench::{Bench, shape};

const PTX: &str = include_str!("../kernels/ptx/huge.ptx");
const SOURCE: &str = include_str!("../kernels/huge.cu");
const PAST_31: u64 = (1 << 31) + 5;
const PAST_32: u64 = (1 << 32) + 5;

fn formula(offset: u64) -> u8 {
    (offset.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8
}

struct Huge(Bench);

struct Buffer {
    slice: CudaSlice<u8>,
    address: u64,
}

impl Drop for Huge {
    fn drop(&mut self) {
        self.0.gpu().set_sampling(None);
        self.0.gpu().set_blame(false);
    }
}

impl Huge {
    fn new() -> Self {
        let bench = Bench::new();
        bench.gpu().set_sampling(Some(1));
        Self(bench)
    }

    fn blank(&self, len: u64) -> Buffer {
        // SAFETY: any byte is a `u8`.
        let slice = unsafe { self.0.stream.alloc(len as usize) }.unwrap();
        let address = slice.device_ptr(&self.0.stream).0;
        Buffer { slice, address }
    }

    fn input(&self, len: u64) -> Buffer {
        let buffer = self.blank(len);
        let source = |offset, bytes: &mut [u8]| {
            (offset..)
                .zip(bytes)
                .for_each(|(at, byte)| *byte = formula(at))
        };
        assert!(self.0.gpu().back(buffer.address, Box::new(source)));
        buffer
    }

    fn launch(&self, kernel: &str, grid: u64, block: u32, x: &Buffer, y: &Buffer) -> Report {
        let (function, n) = (self.0.function(PTX, kernel), x.slice.len() as u64);
        let mut launch = self.0.stream.launch_builder(&function);
        // SAFETY: the virtual GPU checks every access.
        unsafe {
            launch
                .arg(&x.address)
                .arg(&y.address)
                .arg(&n)
                .launch(shape(grid as u32, block))
        }
        .unwrap();
        self.0.gpu().take_report()
    }

    /// Runs a kernel over `n` bytes, on at most `blocks` blocks, and gives its output.
    fn run(&self, kernel: &str, n: u64, blocks: u64) -> (Report, Buffer) {
        let y = self.blank(n);
        (
            self.launch(kernel, n.div_ceil(256).min(blocks), 256, &self.input(n), &y),
            y,
        )
    }

    fn byte(&self, buffer: &Buffer, offset: u64) -> (u8, ByteState) {
        let (mut bytes, mut states) = ([0], [ByteState::Defined]);
        assert!(
            self.0
                .gpu()
                .read_window(buffer.address + offset, &mut bytes, &mut states)
        );
        (bytes[0], states[0])
    }

    /// The stored offsets, split into those that hold what `right` says and those that do not.
    fn judge(&self, y: &Buffer, right: impl Fn(u64) -> u8) -> (Vec<u64>, Vec<u64>) {
        let stored = self.0.gpu().stored_ranges(y.address).into_iter().flatten();
        stored.partition(|&at| self.byte(y, at) == (right(at), ByteState::Defined))
    }
}

fn inverted(offset: u64) -> u8 {
    !formula(offset)
}

#[track_caller]
fn assert_quiet(report: &Report) {
    assert_eq!(
        (
            &report.faults[..],
            &report.inconclusive,
            &report.unsupported
        ),
        (&[][..], &None, &None)
    );
}

#[test]
fn fills_and_copies_stay_lazy_and_a_source_lasts_as_long_as_its_copies() {
    let huge = Huge::new();
    let (stream, token) = (&huge.0.stream, Arc::new(()));
    let (mut x, mut y, held) = (huge.blank(PAST_32), huge.blank(PAST_32 + 3), token.clone());
    huge.0.gpu().back(
        x.address,
        Box::new(move |offset, bytes| {
            assert!(Arc::strong_count(&held) > 1 && bytes.len() <= 4096);
            (offset..)
                .zip(bytes)
                .for_each(|(at, byte)| *byte = formula(at));
        }),
    );
    stream
        .memcpy_htod(&[9u8], &mut x.slice.slice_mut(1 << 32..))
        .unwrap();
    stream
        .memset_zeros(&mut x.slice.slice_mut(100..1 << 31))
        .unwrap();
    stream
        .memcpy_dtod(&x.slice, &mut y.slice.slice_mut(3..))
        .unwrap();
    drop(x);
    assert_eq!(huge.byte(&y, 2).1, ByteState::Undefined);
    for (offset, value) in [
        (99, formula(99)),
        (100, 0),
        ((1 << 31) - 1, 0),
        (1 << 31, formula(1 << 31)),
        (1 << 32, 9),
    ] {
        assert_eq!(
            huge.byte(&y, offset + 3),
            (value, ByteState::Defined),
            "{offset}"
        );
    }
    assert!(!huge.0.gpu().read_window(
        y.address + PAST_32 + 3,
        &mut [0],
        &mut [ByteState::Defined]
    ));
    drop(y);
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn a_huge_grid_runs_its_ends_and_its_crossings() {
    let huge = Huge::new();
    let n = 3 << 31;
    let (report, y) = huge.run("invert", n, u64::MAX);
    assert_quiet(&report);
    assert_eq!((report.blocks, report.blocks_run), (n / 256, 12));
    let (right, wrong) = huge.judge(&y, inverted);
    assert_eq!((right.len(), wrong.len()), (12 * 256, 0));
    assert!(
        [0, 1 << 31, 1 << 32, n - 1]
            .iter()
            .all(|at| right.contains(at))
    );
    assert_eq!(huge.byte(&y, 256).1, ByteState::Unknown);

    let (report, y) = huge.run("invert", 100 * 256, u64::MAX);
    assert_eq!(
        (report.blocks_run, huge.judge(&y, inverted).0.len()),
        (100, 100 * 256)
    );
}

#[test]
fn inputs_outlast_a_launch_and_unknown_values_are_no_finding() {
    let huge = Huge::new();
    let (x, y, z) = (
        huge.input(PAST_32),
        huge.blank(PAST_32),
        huge.blank(PAST_32),
    );
    let grid = PAST_32.div_ceil(256);
    huge.launch("invert", grid, 256, &x, &y);
    assert_eq!(huge.byte(&x, 999), (formula(999), ByteState::Defined));
    huge.0.gpu().set_sampling(Some(2));
    assert_quiet(&huge.launch("branch_on_input", grid, 256, &y, &z));
    let (right, wrong) = huge.judge(&z, formula);
    assert!(right.contains(&(1 << 32)) && wrong.is_empty());

    let (mut unknown, w) = (huge.blank(1 << 20), huge.blank(1 << 20));
    huge.0
        .stream
        .memcpy_dtod(&y.slice.slice(256..256 + (1 << 20)), &mut unknown.slice)
        .unwrap();
    let report = huge.launch("branch_on_input", 1 << 12, 256, &unknown, &w);
    assert!(
        report.faults.is_empty() && report.inconclusive.is_some(),
        "{report:?}"
    );
}

#[test]
fn bytes_that_no_thread_can_reach_stay_undefined() {
    let huge = Huge::new();
    for (kernel, last) in [
        ("unsigned_index", ByteState::Undefined),
        ("truncated_length", ByteState::Undefined),
        ("invert", ByteState::Defined),
    ] {
        let (report, y) = huge.run(kernel, PAST_32, u64::MAX);
        assert_quiet(&report);
        assert_eq!(huge.byte(&y, PAST_32 - 1).1, last, "{kernel}");
    }
    assert_eq!(
        huge.run("signed_index", PAST_31, u64::MAX).0.faults[0].kind,
        FaultKind::OutOfBounds
    );
}

#[test]
fn atomic_bytes_are_unknown_and_download_as_they_were() {
    let huge = Huge::new();
    let mut y = huge.blank(8);
    huge.0.stream.memset_zeros(&mut y.slice).unwrap();
    assert_quiet(&huge.launch(
        "total",
        PAST_31.div_ceil(256),
        256,
        &huge.input(PAST_31),
        &y,
    ));
    assert_eq!(
        [0, 4].map(|at| huge.byte(&y, at).1),
        [ByteState::Unknown, ByteState::Defined]
    );
    assert_eq!(huge.0.stream.clone_dtoh(&y.slice).unwrap()[3..], [0; 5]);
    let report = huge.0.gpu().take_report();
    assert!(report.downloaded_unknown && !report.downloaded_undefined);

    huge.0.stream.memset_zeros(&mut y.slice).unwrap();
    let report = huge.launch("wait_for_all_blocks", 1 << 20, 32, &y, &y);
    assert!(
        report.faults.is_empty() && report.inconclusive.is_some(),
        "{report:?}"
    );
}

#[test]
fn a_long_loop_skips_to_its_last_iterations() {
    let huge = Huge::new();
    for (kernel, blocks) in [
        ("stride", 128),
        ("stride", 1),
        ("double_buffered", 3),
        ("stride_unsigned", 128),
    ] {
        let n = if kernel == "stride_unsigned" {
            PAST_31
        } else {
            PAST_32
        };
        let (report, y) = huge.run(kernel, n, blocks);
        assert_quiet(&report);
        let (right, wrong) = huge.judge(&y, inverted);
        assert!(
            report.skipped_loops && wrong.is_empty(),
            "{kernel}: {wrong:?}"
        );
        assert!(
            right.contains(&0) && right.last() > Some(&(n - 256 * blocks)),
            "{kernel}"
        );
    }
    let (report, y) = huge.run("stride", 1 << 16, 2);
    assert_eq!(
        (report.skipped_loops, huge.judge(&y, inverted).0.len()),
        (false, 1 << 16)
    );
}

#[test]
fn what_skipped_iterations_would_change_is_unknown() {
    let huge = Huge::new();
    let y = huge.input(PAST_32);
    assert_quiet(&huge.launch("stride_in_place", 1, 256, &y, &y));
    let (right, wrong) = huge.judge(&y, inverted);
    assert!(right.contains(&(PAST_32 - 1)) && wrong.is_empty());

    let (report, y) = huge.run("two_passes", PAST_32, 1);
    assert_quiet(&report);
    assert_eq!(huge.judge(&y, inverted).1, []);

    let y = huge.blank(256);
    assert_quiet(&huge.launch("partial_sums", 1, 256, &huge.input(PAST_32), &y));
    assert_eq!(huge.byte(&y, 0).1, ByteState::Unknown);
}

#[test]
fn a_counter_that_cannot_reach_its_bound_is_a_hang_and_a_search_is_not() {
    let huge = Huge::new();
    for n in [PAST_32, (1 << 32) - 5] {
        assert_eq!(
            huge.run("stride_unsigned", n, 128).0.faults[0].kind,
            FaultKind::Hang
        );
    }
    assert_quiet(&huge.run("stride_unsigned", (1 << 32) - 128 * 256, 128).0);

    let mut zeros = huge.blank(PAST_32);
    huge.0.stream.memset_zeros(&mut zeros.slice).unwrap();
    let report = huge.launch("search", 1, 1, &zeros, &huge.blank(1));
    assert!(
        report.faults.is_empty() && report.inconclusive.is_some(),
        "{report:?}"
    );
}

#[test]
fn blame_names_the_line_that_wrapped() {
    let huge = Huge::new();
    huge.0.gpu().set_blame(true);
    let mut lines = Vec::new();
    let mut note = |kernel: &str, report: Report, y: &Buffer| {
        let wrong = huge
            .judge(y, inverted)
            .1
            .first()
            .copied()
            .unwrap_or(y.slice.len() as u64 - 1);
        let (what, overflow) = match report.faults.into_iter().next() {
            Some(fault) => (fault.kind.name(), fault.overflow),
            None => ("result", huge.0.gpu().blame(y.address + wrong, 1)),
        };
        let blamed = overflow.map_or("nothing wrapped".into(), |overflow| {
            let code = SOURCE
                .lines()
                .nth(overflow.source.unwrap().line as usize - 1)
                .unwrap();
            format!("{}\n    {}", overflow.detail, code.trim())
        });
        lines.push(format!("{kernel}, {what}: {blamed}"));
        [false, true]
            .into_iter()
            .for_each(|on| huge.0.gpu().set_blame(on));
    };
    for (kernel, n, blocks) in [
        ("invert", PAST_32, u64::MAX),
        ("signed_index", PAST_31, u64::MAX),
        ("unsigned_index", PAST_32, u64::MAX),
        ("truncated_source", PAST_32, u64::MAX),
        ("truncated_length", PAST_32, u64::MAX),
        ("stride_signed", PAST_31, 128),
        ("stride_unsigned", PAST_32, 128),
        ("negative_step", 1000, 1),
        ("hoisted_product", PAST_31, 32769),
        ("last_axis_first", PAST_32, u64::MAX),
    ] {
        let (report, y) = huge.run(kernel, n, blocks);
        note(kernel, report, &y);
    }
    let y = huge.blank(256);
    note(
        "hashed_past_the_end",
        huge.launch("hashed_past_the_end", 1, 256, &huge.input(2), &y),
        &y,
    );
    for (kernel, word) in [
        ("narrow_load", (1u64 << 32) + 300),
        ("two_words", (1 << 32) + 300),
    ] {
        let mut x = huge.blank(8);
        huge.0
            .stream
            .memcpy_htod(&word.to_le_bytes(), &mut x.slice)
            .unwrap();
        note(kernel, huge.launch(kernel, 1, 1, &x, &y), &y);
    }
    insta::assert_snapshot!(lines.join("\n"));
}
