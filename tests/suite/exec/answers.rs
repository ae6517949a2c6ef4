//! Calls, right and wrong, whose answers are in `answers/`. Those follow NVIDIA's documents, and
//! have not been compared with a card.
//!
//! With `STRIDEFUZZ_DEVICE=cuda` the same tests run on a card. `STRIDEFUZZ_RECORD=FOLDER` writes
//! the answers there instead of comparing them.

use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use super::cuda::{KERNELS, Word, add, download, kernel, on_host, start, text, upload};

/// Prints a call with its status, and with the value after `;` once the call is made.
macro_rules! ask {
    ($name:ident $arguments:tt $(; $then:expr)?) => {{
        let call: String = stringify!($name $arguments).split_whitespace().collect();
        print!("{}: {}", call.replace("&mut", "&"), call!($name $arguments));
        $(print!(", {:?}", $then);)?
        println!();
    }};
}
pub(super) use ask;

pub fn check_answers(name: &str, program: impl FnOnce()) {
    let on_card = std::env::var("STRIDEFUZZ_DEVICE").is_ok_and(|device| device == "cuda");
    let output = super::run_in(
        if on_card {
            Command::new("env")
        } else {
            super::exec()
        },
        program,
    );
    let file = format!("{name}.txt");
    if let Some(folder) = std::env::var_os("STRIDEFUZZ_RECORD") {
        std::fs::write(Path::new(&folder).join(file), &output.stdout).unwrap();
        return;
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/exec/answers");
    let recorded = std::fs::read_to_string(folder.join(file)).unwrap();
    let pairs = recorded.lines().zip(output.stdout.lines());
    let different: Vec<_> = pairs.filter(|(right, got)| right != got).collect();
    assert!(different.is_empty(), "{different:#?}");
    assert_eq!(
        output.stdout.lines().count(),
        recorded.lines().count(),
        "{}",
        output.stderr
    );
}

#[test]
fn contexts() {
    check_answers("contexts", || {
        let (mut out, mut flags, mut active) = (0u64, 0u32, 0u32);
        ask!(cuDeviceGetCount(&mut out));
        ask!(cuCtxGetCurrent(&mut out));
        ask!(cuInit(1));
        ask!(cuInit(0));
        ask!(cuDeviceGet(&mut out, 99));
        ask!(cuDeviceGet(0, 0));
        ask!(cuDeviceGetAttribute(&mut out, 0, 0));
        ask!(cuCtxGetCurrent(&mut out); out);
        ask!(cuMemAlloc_v2(&mut out, 4));
        ask!(cuMemAllocAsync(&mut out, 4, 0));
        ask!(cuMemAllocManaged(&mut out, 4, 1));
        ask!(cuMemHostAlloc(&mut out, 4, 0));
        ask!(cuStreamCreate(&mut out, 0));
        ask!(cuEventCreate(&mut out, 0));
        ask!(cuModuleLoadData(&mut out, &*text(KERNELS)));
        ask!(cuStreamSynchronize(0));
        ask!(cuCtxSynchronize());
        ask!(cuCtxPopCurrent_v2(&mut out));
        ask!(cuDevicePrimaryCtxGetState(0, &mut flags, &mut active); active);
        ask!(cuDevicePrimaryCtxRelease_v2(0));
        let primary = start();
        ask!(cuDevicePrimaryCtxGetState(0, &mut flags, &mut active); active);
        for limit in [0, 2, 99] {
            ask!(cuCtxGetLimit(&mut out, limit); out);
        }
        ask!(cuCtxSetLimit(0, 4096); get!(cuCtxGetLimit(0)));
        ask!(cuCtxSetCacheConfig(2); get!(cuCtxGetCacheConfig()));
        ask!(cuCtxSetCacheConfig(9));
        ask!(cuCtxCreate_v2(&mut out, 3, 0));
        let own = get!(cuCtxCreate_v2(0, 0));
        ask!(cuCtxGetCurrent(&mut out); out == own);
        ask!(cuCtxPopCurrent_v2(&mut out); get!(cuCtxGetCurrent()) == primary);
        ask!(cuCtxPushCurrent_v2(0));
        ask!(cuCtxPushCurrent_v2(own));
        ask!(cuCtxDestroy_v2(own); get!(cuCtxGetCurrent()) == primary);
        ask!(cuCtxDestroy_v2(0));
        ask!(cuCtxDestroy_v2(primary));
        let (stream, x, add) = (get!(cuStreamCreate(1)), upload(&[1u32]), kernel("add"));
        let without_context = move || {
            ask!(cuCtxGetCurrent(&mut out); out);
            ask!(cuMemAllocAsync(&mut out, 4, stream));
            ask!(cuMemFreeAsync(out, stream));
            ask!(cuLaunchKernel(
                add,
                1,
                1,
                1,
                1,
                1,
                1,
                0,
                stream,
                &[&x, &1u64],
                0
            ));
            ask!(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, 0, &[&x, &1u64], 0));
            ask!(cuStreamSynchronize(stream));
        };
        std::thread::spawn(without_context).join().unwrap();
        ask!(cuGetErrorName(12345, &mut out));
        ask!(cuGetProcAddress_v2(&*text("cuMemAlloc"), &mut out, 12000, 0, &mut flags); (out != 0, flags));
        ask!(cuGetProcAddress_v2(&*text("cuNothing"), &mut out, 12000, 0, &mut flags); (out != 0, flags));
        ask!(cuGetProcAddress_v2(
            &*text("cuInit"),
            &mut out,
            99000,
            0,
            &mut flags
        ));
    });
}

#[test]
fn streams_and_events() {
    static GATE: Mutex<()> = Mutex::new(());
    extern "C" fn wait_at_the_gate(_: usize) {
        drop(GATE.lock());
    }
    check_answers("streams", || {
        start();
        let (mut out, mut number, mut time) = (0u64, 0i32, 0f32);
        ask!(cuStreamCreate(&mut out, 2));
        let stream = get!(cuStreamCreateWithPriority(1, -100));
        ask!(cuStreamGetPriority(stream, &mut number); number);
        ask!(cuStreamGetFlags(stream, &mut number); number);
        ask!(cuStreamIsCapturing(stream, &mut number); number);
        ask!(cuStreamDestroy_v2(0));
        ask!(cuEventCreate(&mut out, 8));
        ask!(cuEventCreate(&mut out, 4));
        let [first, second, untimed] = [0, 0, 2].map(|flags| get!(cuEventCreate(flags)));
        ask!(cuEventQuery(first));
        ask!(cuEventQuery(0));
        ask!(cuEventRecord(0, stream));
        ask!(cuStreamWaitEvent(stream, first, 0));
        ask!(cuStreamWaitEvent(stream, first, 2));
        ask!(cuEventElapsedTime(&mut time, first, second));
        ask!(cuLaunchHostFunc(stream, 0, 0));
        ask!(cuEventRecord(first, stream));
        ask!(cuEventRecord(untimed, stream));
        let gate = GATE.lock();
        must!(cuLaunchHostFunc(
            stream,
            wait_at_the_gate as *const () as u64,
            0
        ));
        ask!(cuEventRecord(second, stream));
        ask!(cuEventSynchronize(first));
        ask!(cuEventQuery(second));
        ask!(cuStreamQuery(stream));
        ask!(cuEventElapsedTime(&mut time, first, second));
        drop(gate);
        ask!(cuStreamSynchronize(stream));
        ask!(cuEventQuery(second));
        ask!(cuEventElapsedTime(&mut time, first, second); time > 0.0);
        ask!(cuEventElapsedTime(&mut time, second, first); time < 0.0);
        ask!(cuEventElapsedTime(&mut time, first, untimed));
        ask!(cuEventDestroy_v2(first));
        ask!(cuStreamDestroy_v2(stream));
    });
}

#[test]
fn device_memory() {
    check_answers("memory", || {
        start();
        let (mut out, mut size, mut number) = (0u64, 0u64, 0u32);
        ask!(cuMemAlloc_v2(&mut out, 0));
        ask!(cuMemAllocAsync(&mut out, 0, 0));
        ask!(cuMemAlloc_v2(&mut out, 1u64 << 50));
        ask!(cuMemAlloc_v2(0, 4));
        ask!(cuMemFree_v2(0));
        ask!(cuMemAllocPitch_v2(&mut out, &mut size, 100, 3, 4); size);
        ask!(cuMemAllocPitch_v2(&mut out, &mut size, 100, 3, 3));
        let x = upload(&[0u8; 16]);
        ask!(cuMemGetAddressRange_v2(&mut out, &mut size, x + 5); (out == x, size));
        ask!(cuMemGetAddressRange_v2(&mut out, &mut size, 4096));
        ask!(cuPointerGetAttribute(&mut number, 2, x); number);
        ask!(cuPointerGetAttribute(&mut out, 4, x));
        ask!(cuPointerGetAttribute(&mut number, 2, &size));
        ask!(cuMemcpyHtoD_v2(0, 0, 0));
        ask!(cuMemcpyHtoD_v2(x, 0, 4));
        ask!(cuMemcpyHtoD_v2(x, &[0u8; 17], 17));
        ask!(cuMemcpyDtoH_v2(&mut [0u8; 17], x, 17));
        ask!(cuMemsetD8_v2(x, 0, 17));
        ask!(cuMemsetD32_v2(x + 2, 0, 1));
        ask!(cuMemsetD16_v2(x + 2, 0x0201, 3); download::<u8>(x, 16));
        ask!(cuMemsetD32_v2(x + 8, 0x0605_0403, 2); download::<u8>(x, 16));
        ask!(cuMemsetD2D8_v2(x + 1, 4, 9, 2, 3); download::<u8>(x, 16));
        ask!(cuMemsetD2D8_v2(x, 1, 9, 2, 3));
        ask!(cuMemsetD2D16_v2(x, 8, 0x0708, 2, 2); download::<u8>(x, 16));
        let source: [u8; 16] = std::array::from_fn(|at| 100 + at as u8);
        // Each side is x, y, kind of memory, host address, device address, array and pitch.
        let rows = |pitch| {
            [
                1,
                1,
                1,
                (&source).word(),
                0,
                0,
                pitch,
                2,
                0,
                2,
                0,
                x,
                0,
                8,
                3,
                2,
            ]
        };
        ask!(cuMemcpy2D_v2(&rows(4)); download::<u8>(x, 16));
        ask!(cuMemcpy2D_v2(&rows(2)));
        let boxes = [
            1,
            0,
            0,
            0,
            1,
            (&source).word(),
            0,
            0,
            0,
            2,
            2,
            0,
            1,
            0,
            0,
            2,
            0,
            x,
            0,
            0,
            2,
            4,
            1,
            2,
            2,
        ];
        ask!(cuMemcpy3D_v2(&boxes); download::<u8>(x, 16));
        ask!(cuMemcpy(x, &source, 2); download::<u8>(x, 16));
        ask!(cuMemcpy(&mut out, x, 8); out);
        ask!(cuMemPoolDestroy(get!(cuDeviceGetDefaultMemPool(0))));
        ask!(cuMemPoolGetAttribute(get!(cuDeviceGetMemPool(0)), 4, &mut out); out);
        ask!(cuMemFree_v2(x + 1));
        ask!(cuMemFree_v2(x));
        ask!(cuMemFree_v2(x));
    });
}

#[test]
fn memory_on_the_host() {
    check_answers("pinned", || {
        start();
        let (mut out, mut number) = (0u64, 0u32);
        ask!(cuMemHostAlloc(&mut out, 0, 0));
        ask!(cuMemHostAlloc(&mut out, 4, 64));
        ask!(cuMemAllocManaged(&mut out, 0, 1));
        ask!(cuMemAllocManaged(&mut out, 4, 0));
        let mut own = vec![0u32; 2048];
        let registered = (&mut own[..]).word();
        ask!(cuMemHostUnregister(registered));
        ask!(cuMemHostRegister_v2(registered, 8192, 2));
        ask!(cuMemHostRegister_v2(registered + 64, 64, 2));
        let (pinned, managed) = (
            get!(cuMemHostAlloc(8192, 0)),
            get!(cuMemAllocManaged(8192, 1)),
        );
        for memory in [pinned, managed, registered] {
            ask!(cuPointerGetAttribute(&mut number, 2, memory); number);
            ask!(cuPointerGetAttribute(&mut number, 8, memory); number);
            // The three elements lie on two pages.
            let across = memory + 4092;
            on_host(across, 3).copy_from_slice(&[1, 2, 3]);
            add(across, 2);
            ask!(cuCtxSynchronize(); on_host(across, 3));
            on_host(across, 3)[0] = 10;
            add(across, 3);
            ask!(cuCtxSynchronize(); on_host(across, 3));
            must!(cuMemsetD8_v2(memory, 1, 8192));
            ask!(cuCtxSynchronize(); on_host(across, 3));
        }
        ask!(cuMemHostGetDevicePointer_v2(&mut out, pinned + 4, 0); out - pinned);
        ask!(cuMemHostGetDevicePointer_v2(&mut out, &number, 0));
        ask!(cuMemHostGetFlags(&mut number, pinned); number);
        ask!(cuStreamAttachMemAsync(0, managed, 0, 4));
        ask!(cuStreamAttachMemAsync(
            get!(cuStreamCreate(1)),
            managed,
            0,
            4
        ));
        ask!(cuMemPrefetchAsync(managed, 8192, 0, 0));
        ask!(cuMemPrefetchAsync(upload(&[0u32]), 4, 0, 0));
        ask!(cuCtxSynchronize());
        ask!(cuMemHostUnregister(registered));
        ask!(cuMemFreeHost(0));
        ask!(cuMemFreeHost(pinned));
        ask!(cuMemFreeHost(pinned));
        ask!(cuMemFree_v2(managed));
    });
}

#[test]
fn modules_and_launches() {
    check_answers("launches", || {
        start();
        let (mut out, mut size, mut number, mut block) = (0u64, 0u64, 0i32, 0i32);
        ask!(cuModuleLoad(&mut out, &*text("no such file")));
        ask!(cuModuleLoadData(
            &mut out,
            &*text(&KERNELS.replace(".global", ".globe"))
        ));
        let module = get!(cuModuleLoadData(&*text(KERNELS)));
        ask!(cuModuleGetFunction(&mut out, module, &*text("absent")));
        ask!(cuModuleGetGlobal_v2(
            &mut out,
            &mut size,
            module,
            &*text("absent")
        ));
        ask!(cuModuleGetGlobal_v2(&mut out, &mut size, module, &*text("table")); (size, download::<u32>(out, 3)));
        let (add, narrow, x, n) = (kernel("add"), kernel("narrow"), upload(&[0u32; 2]), 2u64);
        for attribute in [0, 1, 8, 9, 99] {
            ask!(cuFuncGetAttribute(&mut number, attribute, narrow); (attribute, number));
        }
        ask!(cuFuncGetParamInfo(add, 1, &mut out, &mut size); (out, size));
        ask!(cuFuncGetParamInfo(add, 2, &mut out, &mut size));
        ask!(cuFuncSetAttribute(add, 0, 64));
        ask!(cuFuncSetAttribute(add, 8, 1 << 20));
        ask!(cuFuncSetAttribute(add, 9, 101));
        for threads in [0, 1, 100, 1024, 1025] {
            ask!(cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut number, add, threads, 0); (threads, number));
        }
        ask!(cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut number, add, 32, 50_000); number);
        ask!(cuOccupancyMaxPotentialBlockSize(&mut number, &mut block, add, 0, 0, 0); block);
        ask!(cuOccupancyMaxPotentialBlockSize(&mut number, &mut block, add, 0, 0, 100); block);
        ask!(cuOccupancyAvailableDynamicSMemPerBlock(&mut size, add, 1, 32); size);
        ask!(cuOccupancyAvailableDynamicSMemPerBlock(
            &mut size, add, 3, 1024
        ));
        let arguments = &[&x, &n];
        ask!(cuLaunchKernel(0, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0));
        ask!(cuLaunchKernel(add, 0, 1, 1, 1, 1, 1, 0, 0, arguments, 0));
        ask!(cuLaunchKernel(
            add, 1, 65536, 1, 1, 1, 1, 0, 0, arguments, 0
        ));
        ask!(cuLaunchKernel(add, 1, 1, 1, 1025, 1, 1, 0, 0, arguments, 0));
        ask!(cuLaunchKernel(add, 1, 1, 1, 64, 32, 1, 0, 0, arguments, 0));
        ask!(cuLaunchKernel(narrow, 1, 1, 1, 65, 1, 1, 0, 0, 0, 0));
        ask!(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0));
        ask!(cuLaunchKernel(
            add, 1, 1, 1, 1, 1, 1, 50_000, 0, arguments, 0
        ));
        ask!(cuFuncSetAttribute(add, 8, 50_000));
        ask!(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 50_000, 0, arguments, 0); download::<u32>(x, 2));
        let (packed, len) = ([x, n], 12u64);
        let extra = &[1, (&packed).word(), 2, (&len).word(), 0];
        ask!(cuLaunchKernel(add, 1, 1, 1, 2, 1, 1, 0, 0, 0, extra); download::<u32>(x, 2));
        ask!(cuLaunchKernel(
            add, 1, 1, 1, 2, 1, 1, 0, 0, arguments, extra
        ));
        let config = [1u32, 1, 1, 2, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0];
        ask!(cuLaunchKernelEx(&config, add, arguments, 0); download::<u32>(x, 2));
        ask!(cuLaunchCooperativeKernel(add, 1, 1, 1, 2, 1, 1, 0, 0, arguments); download::<u32>(x, 2));
        ask!(cuLaunchCooperativeKernel(
            add, 9999, 1, 1, 2, 1, 1, 0, 0, arguments
        ));
        ask!(cuModuleUnload(module));
    });
}

/// What later calls answer once `fail` has launched a kernel that fails.
fn after_a_failure(name: &str, fail: impl FnOnce(u64) -> u32) {
    check_answers(name, || {
        start();
        let (x, mut out) = (upload(&[0u32; 2]), 0u64);
        println!("the launch: {}", fail(x));
        ask!(cuCtxSynchronize());
        ask!(cuStreamSynchronize(0));
        ask!(cuMemAlloc_v2(&mut out, 4));
        ask!(cuMemcpyDtoH_v2(&mut out, x, 4));
        ask!(cuMemFree_v2(x));
        ask!(cuDeviceGetCount(&mut out));
    });
}

#[test]
fn an_illegal_address_sticks() {
    after_a_failure("illegal", |_| add(0, 1));
}

#[test]
fn a_misaligned_address_sticks() {
    after_a_failure("misaligned", |x| add(x + 1, 1));
}

#[test]
fn a_trap_sticks() {
    after_a_failure("trap", |_| {
        call!(cuLaunchKernel(kernel("stop"), 1, 1, 1, 1, 1, 1, 0, 0, 0, 0))
    });
}
