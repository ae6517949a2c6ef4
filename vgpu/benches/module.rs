//! The processor time from a module's text to its first kernel being ready to launch.
//!
//! `cargo bench -p stridefuzz-vgpu --bench module -- FILE.ptx KERNEL`. With no arguments, the
//! module is at least 2.4 MB of the engine's kernels.

use cpu_time::ProcessTime;
use cudarc::driver::CudaContext;
use cudarc::nvrtc::Ptx;
use stridefuzz_vgpu::VirtualGpu;

const BYTES: usize = 2_400_000;
const RUNS: usize = 21;

/// A module of the engine, with its kernels repeated under new names, and the first of them.
fn repeated() -> (String, String) {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../engine/kernels/ptx/binary.ptx"
    );
    let mut module = std::fs::read_to_string(path).expect("the engine is beside this crate");
    let entry = ".visible .entry ";
    let kernels = module[module.find(entry).expect("it has kernels")..].to_owned();
    let first = kernels[entry.len()..]
        .split('(')
        .next()
        .expect("it has a name")
        .into();
    while module.len() < BYTES {
        module += &kernels.replace(entry, &format!("{entry}copy{}_", module.len()));
    }
    (module, first)
}

fn main() {
    let arguments: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    let (text, kernel) = match &arguments[..] {
        [file, kernel] => (
            std::fs::read_to_string(file).expect("the file can be read"),
            kernel.clone(),
        ),
        _ => repeated(),
    };
    VirtualGpu::load().expect("the virtual GPU loads");
    let context = CudaContext::new(0).expect("it has a device");
    let mut times = [(); RUNS].map(|()| {
        let (ptx, start) = (Ptx::from_src(&text), ProcessTime::now());
        let module = context.load_module(ptx).expect("the module loads");
        let _function = module.load_function(&kernel).expect("it has the kernel");
        start.elapsed().as_secs_f64() * 1e3
    });
    let first = times[0];
    times.sort_by(f64::total_cmp);
    let megabytes = text.len() as f64 / 1e6;
    println!(
        "{kernel}, in {megabytes:.1} MB: ready in {first:.1} ms at first, and {:.1} ms in the median",
        times[RUNS / 2]
    );
}
