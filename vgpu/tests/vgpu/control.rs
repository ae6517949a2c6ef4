//! What the harness relies on besides the driver API.

use std::sync::Mutex;

use stridefuzz_vgpu::{DEVICE_NAME, FaultKind, FeedbackHooks, Report};

use crate::bench::Bench;

/// Doubles the first `n` elements.
const DOUBLE: &str = "
.version 8.0
.target sm_80
.address_size 64
.visible .entry double(.param .u64 x, .param .u32 n) {
    .reg .b32 %r<3>; .reg .b64 %rd<2>; .reg .pred %p;
    ld.param.u64 %rd0, [x];
    ld.param.u32 %r0, [n];
    mov.u32 %r1, %tid.x;
    setp.ge.u32 %p, %r1, %r0;
    @%p ret;
    mad.wide.u32 %rd1, %r1, 4, %rd0;
    ld.global.u32 %r2, [%rd1];
    shl.b32 %r2, %r2, 1;
    st.global.u32 [%rd1], %r2;
    ret;
}";

#[test]
fn cudarc_reaches_the_virtual_gpu() {
    let bench = Bench::new();
    assert_eq!(bench.stream.context().name().unwrap(), DEVICE_NAME);
    let mut x = bench.stream.clone_htod(&[1u32, 2, 3]).unwrap();
    bench.launch(&bench.function(DOUBLE, "double"), 1, 64, &mut x, 3);
    assert_eq!(bench.stream.clone_dtoh(&x).unwrap(), [2, 4, 6]);
    assert_eq!(
        bench.gpu().take_report(),
        Report {
            launches: 1,
            blocks: 1,
            blocks_run: 1,
            ..Report::default()
        }
    );
    assert_eq!(bench.gpu().last_kernel().as_deref(), Some("double"));
}

#[test]
fn a_fault_skips_launches_until_it_is_taken() {
    let bench = Bench::new();
    let double = bench.function(DOUBLE, "double");
    let (mut short, mut x) = (
        bench.stream.clone_htod(&[1u32]).unwrap(),
        bench.stream.clone_htod(&[1u32]).unwrap(),
    );
    bench.launch(&double, 1, 32, &mut short, 2);
    bench.launch(&double, 1, 32, &mut x, 1);
    assert_eq!(bench.stream.clone_dtoh(&x).unwrap(), [1]);
    let faults = bench.gpu().take_report().faults;
    let [fault] = &faults[..] else {
        panic!("{faults:?}")
    };
    assert_eq!(
        (fault.kind, fault.ptx_line, fault.thread),
        (FaultKind::OutOfBounds, Some(13), Some([1, 0, 0]))
    );
    bench.launch(&double, 1, 32, &mut x, 1);
    assert_eq!(bench.stream.clone_dtoh(&x).unwrap(), [2]);
}

#[test]
fn undefined_bytes_reach_the_host_as_poison() {
    let bench = Bench::new();
    // SAFETY: any bytes make a `u32`.
    let mut x = unsafe { bench.stream.alloc::<u32>(2) }.unwrap();
    bench.stream.memcpy_htod(&[5u32], &mut x).unwrap();
    bench.launch(&bench.function(DOUBLE, "double"), 1, 32, &mut x, 2);
    bench.gpu().set_poison(0x11);
    // The lowest bit of a double is defined, and with it its byte.
    assert_eq!(bench.stream.clone_dtoh(&x).unwrap(), [10, 0x1111_11a4]);
    assert_eq!(
        bench.gpu().take_report(),
        Report {
            launches: 1,
            blocks: 1,
            blocks_run: 1,
            downloaded_undefined: true,
            ..Report::default()
        }
    );
}

#[test]
fn edges_and_comparisons_reach_the_hooks() {
    static COUNTERS: Mutex<(usize, usize)> = Mutex::new((0, 0));
    static COMPARED: Mutex<(u8, u64, u64)> = Mutex::new((0, 0, 0));
    extern "C" fn register_counters(start: *mut u8, len: usize) {
        *COUNTERS.lock().unwrap() = (start.expose_provenance(), len);
    }
    extern "C" fn compare(_: u32, bytes: u8, a: u64, b: u64) {
        *COMPARED.lock().unwrap() = (bytes, a.min(b), a.max(b));
    }
    let bench = Bench::new();
    bench.gpu().set_feedback(FeedbackHooks {
        register_counters,
        compare,
    });
    let guided = bench.function(&DOUBLE.replace("double", "guided"), "guided");
    let mut x = bench.stream.alloc_zeros::<u32>(32).unwrap();
    let mut edges_after = |n| {
        bench.launch(&guided, 1, 32, &mut x, n);
        let (start, len) = *COUNTERS.lock().unwrap();
        // SAFETY: the counters live for ever, and no kernel is running.
        let counters = unsafe {
            std::slice::from_raw_parts(std::ptr::with_exposed_provenance::<u8>(start), len)
        };
        counters.iter().filter(|&&count| count != 0).count()
    };
    assert_eq!([edges_after(0), edges_after(17)], [1, 3]);
    assert_eq!(*COMPARED.lock().unwrap(), (4, 0, 17));
}

#[test]
fn inspect_lists_parameters_and_what_cannot_run() {
    let bench = Bench::new();
    let kernels = bench
        .gpu()
        .inspect(&DOUBLE.replace("shl.b32 %r2, %r2, 1", "wgmma.fence.sync.aligned"))
        .unwrap();
    let params: Vec<_> = kernels[0]
        .params
        .iter()
        .map(|param| (&*param.ty, param.offset, param.bytes))
        .collect();
    assert_eq!(params, [("u64", 0, 8), ("u32", 8, 4)]);
    assert_eq!(
        kernels[0].unsupported,
        [(14, "wgmma.fence.sync.aligned (wgmma)".into())]
    );
}
