//! CUDA's libraries as a C program sees them: found by name, with numbers for codes and handles.

use std::ffi::CString;
use std::sync::LazyLock;

use libloading::Library;

/// Calls a function by name, and gives its status. Integers and pointers all pass as 64 bits, which
/// the calling conventions of Linux allow; a float is marked `=>`.
macro_rules! call {
    ($name:ident($($argument:expr),* $(=> $($float:expr),*)?)) => {{
        type Function = extern "C" fn($(call!(@as u64, $argument)),* $($(, call!(@as f32, $float))*)?) -> u32;
        $crate::exec::cuda::function::<Function>(stringify!($name))($($crate::exec::cuda::Word::word($argument)),* $($(, $float)*)?)
    }};
    (@as $ty:ty, $unused:expr) => { $ty };
}

/// Calls a function that must succeed.
macro_rules! must {
    ($name:ident $arguments:tt) => {
        assert_eq!(call!($name $arguments), 0, stringify!($name))
    };
}

/// Calls a function that must succeed, and gives what it writes to its first parameter.
macro_rules! get {
    ($name:ident($($argument:expr),*)) => {{
        let mut result = 0u64;
        must!($name(&mut result $(, $argument)*));
        result
    }};
}

pub fn function<F: Copy>(name: &str) -> F {
    static LIBRARIES: [(&str, LazyLock<Library>); 3] = [
        ("cublas", LazyLock::new(|| open("libcublas.so.13"))),
        ("curand", LazyLock::new(|| open("libcurand.so.10"))),
        ("cu", LazyLock::new(|| open("libcuda.so.1"))),
    ];
    let (_, library) = LIBRARIES
        .iter()
        .find(|(prefix, _)| name.starts_with(prefix))
        .unwrap();
    // SAFETY: each call follows NVIDIA's prototype, in a process of its own.
    *unsafe { library.get(name) }.unwrap()
}

fn open(name: &str) -> Library {
    // SAFETY: these libraries ask nothing of whoever loads them.
    unsafe { Library::new(name) }.unwrap()
}

/// An argument.
pub trait Word {
    fn word(self) -> u64;
}

impl Word for u64 {
    fn word(self) -> u64 {
        self
    }
}

impl Word for i32 {
    fn word(self) -> u64 {
        self as u64
    }
}

impl<T: ?Sized> Word for &T {
    fn word(self) -> u64 {
        std::ptr::from_ref(self).expose_provenance() as u64
    }
}

impl<T: ?Sized> Word for &mut T {
    fn word(self) -> u64 {
        std::ptr::from_mut(self).expose_provenance() as u64
    }
}

/// `add(x, n)` adds 1 to `x[i]` for each thread `i < n`. `narrow` has launch bounds
/// and shared memory. `stop` traps.
pub const KERNELS: &str = r#"
.version 8.0
.target sm_80
.address_size 64
.global .align 4 .u32 table[3] = {7, 8, 9};
.visible .entry add(.param .u64 x, .param .u32 n) {
    .reg .b32 %r<3>; .reg .b64 %rd<2>; .reg .pred %p;
    ld.param.u64 %rd0, [x];
    ld.param.u32 %r0, [n];
    mov.u32 %r1, %tid.x;
    setp.ge.u32 %p, %r1, %r0;
    @%p ret;
    mad.wide.u32 %rd1, %r1, 4, %rd0;
    .loc 1 2 5
    ld.u32 %r2, [%rd1];
    add.u32 %r2, %r2, 1;
    st.u32 [%rd1], %r2;
    ret;
}
.visible .entry narrow() .maxntid 64, 1, 1 {
    .shared .align 4 .b8 tile[256];
    st.volatile.shared.u32 [tile], 0;
    ret;
}
.visible .entry stop() { trap; }
.file 1 "add.cu"
"#;

/// Makes the primary context current, and gives it.
pub fn start() -> u64 {
    must!(cuInit(0));
    let context = get!(cuDevicePrimaryCtxRetain(0));
    must!(cuCtxSetCurrent(context));
    context
}

pub fn text(text: &str) -> CString {
    CString::new(text).unwrap()
}

pub fn kernel(name: &str) -> u64 {
    get!(cuModuleGetFunction(
        get!(cuModuleLoadData(&*text(KERNELS))),
        &*text(name)
    ))
}

/// Launches one block of `add`.
pub fn add(x: u64, n: i32) -> u32 {
    call!(cuLaunchKernel(
        kernel("add"),
        1,
        1,
        1,
        32,
        1,
        1,
        0,
        0,
        &[&x, &(n as u64)],
        0
    ))
}

pub fn upload<T>(values: &[T]) -> u64 {
    let bytes = size_of_val(values) as u64;
    let address = get!(cuMemAlloc_v2(bytes));
    must!(cuMemcpyHtoD_v2(address, values, bytes));
    address
}

pub fn download<T: Copy + Default>(address: u64, len: usize) -> Vec<T> {
    let mut values = vec![T::default(); len];
    must!(cuMemcpyDtoH_v2(
        &mut values[..],
        address,
        (len * size_of::<T>()) as u64
    ));
    values
}

/// Pinned or managed memory, as the host sees it.
pub fn on_host(address: u64, len: usize) -> &'static mut [u32] {
    // SAFETY: the tests give a live allocation, and drop the slice before their next call.
    unsafe {
        std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(address as usize), len)
    }
}
