//! libFuzzer's C interface.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU8, Ordering};

#[cfg(feature = "cli")]
use libfuzzer_sys::Corpus;
use stridefuzz_vgpu::{FeedbackHooks, VirtualGpu};

use super::mutate;

unsafe extern "C" {
    fn __sanitizer_cov_8bit_counters_init(start: *mut u8, end: *mut u8);
    fn __sanitizer_cov_pcs_init(start: *const usize, end: *const usize);
    safe fn __sanitizer_cov_trace_cmp8(a: u64, b: u64);
    safe fn _exit(status: c_int) -> !;
}

/// libFuzzer clears and scans every counter on every run, so there are only about as many as there
/// are features.
static FEATURES: [AtomicU8; 4096] = [const { AtomicU8::new(0) }; 4096];

pub fn count_feature(feature: u64) {
    FEATURES[feature as usize % FEATURES.len()].store(1, Ordering::Relaxed);
}

/// Hands libFuzzer the feature counters, and the kernels' edges and comparisons as they come.
pub fn connect(gpu: Option<&VirtualGpu>) {
    register_counters(FEATURES.as_ptr().cast_mut().cast(), FEATURES.len());
    if let Some(gpu) = gpu {
        gpu.set_feedback(FeedbackHooks {
            register_counters,
            compare,
        });
    }
}

extern "C" fn register_counters(start: *mut u8, len: usize) {
    // libFuzzer wants an address and flags for each counter. Nothing reads these as code.
    let table: &[usize] = (0..len)
        .flat_map(|i| [start.addr() + i, 0])
        .collect::<Vec<_>>()
        .leak();
    // SAFETY: both callers pass counters that live, like the table, as long as the process.
    unsafe {
        __sanitizer_cov_8bit_counters_init(start, start.add(len));
        __sanitizer_cov_pcs_init(table.as_ptr_range().start, table.as_ptr_range().end);
    }
}

extern "C" fn compare(site: u32, _bytes: u8, a: u64, b: u64) {
    mutate::remember_comparison(site, a, b);
    // Sizes are eight bytes wide in the input, whatever their width in the kernel.
    __sanitizer_cov_trace_cmp8(a, b);
}

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate::mutate(data, size, max_size, seed)
});

/// Ends the process without the exit handler in which libFuzzer would call that a crash.
pub fn exit_now(status: i32) -> ! {
    _exit(status)
}

/// Runs libFuzzer with these flags, until `test` ends the process.
#[cfg(feature = "cli")]
pub fn run_driver(flags: &[String], test: impl FnMut(&[u8]) -> Corpus + 'static) -> ! {
    use std::cell::RefCell;
    use std::ffi::{CString, c_char};

    type Test = Box<dyn FnMut(&[u8]) -> Corpus>;
    thread_local!(static TEST: RefCell<Test> = RefCell::new(Box::new(|_| Corpus::Keep)));

    extern "C" fn callback(data: *const u8, size: usize) -> c_int {
        let input = if size == 0 {
            &[]
        } else {
            // SAFETY: libFuzzer passes a buffer of `size` bytes that it owns during the call.
            unsafe { std::slice::from_raw_parts(data, size) }
        };
        TEST.with_borrow_mut(|test| test(input)).to_libfuzzer_code()
    }
    unsafe extern "C" {
        fn LLVMFuzzerRunDriver(
            argc: *mut c_int,
            argv: *mut *mut *const c_char,
            callback: extern "C" fn(*const u8, usize) -> c_int,
        ) -> c_int;
    }

    TEST.set(Box::new(test));
    let flags: Vec<_> = (flags.iter())
        .map(|flag| CString::new(flag.as_str()).expect("a flag holds no NUL"))
        .collect();
    let mut argv: Vec<_> = flags
        .iter()
        .map(|flag| flag.as_ptr())
        .chain([std::ptr::null()])
        .collect();
    // SAFETY: `argv` holds `flags.len()` C strings and a null, all of which outlive the call.
    exit_now(unsafe {
        LLVMFuzzerRunDriver(
            &mut (flags.len() as c_int),
            &mut argv.as_mut_ptr(),
            callback,
        )
    })
}
