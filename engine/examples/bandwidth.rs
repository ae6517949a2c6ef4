//! Times the engine on a card, beside a plain device copy:
//!
//! ```sh
//! cargo run --release -p stridefuzz-engine --example bandwidth
//! ```

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

use cudarc::driver::{CudaContext, result, sys};
use stridefuzz_engine::{Array, Binary, DType, Device, Order, Reduction, Slice, Unary};

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Each f32 array takes 1 GiB, far more than any card's cache.
const SIDE: usize = 1 << 14;
const REPEATS: u32 = 50;

/// Seconds for one call of `work`, after a first that loads its kernel.
fn time(device: &Device, mut work: impl FnMut() -> Outcome<()>) -> Outcome<f64> {
    work()?;
    device.synchronize()?;
    let start = Instant::now();
    for _ in 0..REPEATS {
        work()?;
    }
    device.synchronize()?;
    Ok(start.elapsed().as_secs_f64() / f64::from(REPEATS))
}

fn main() -> ExitCode {
    match measure() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

/// By default the driver's pool gives freed memory back at every wait, and mapping a gibibyte
/// again takes longer than copying it.
fn keep_freed_memory(context: &CudaContext) -> Outcome<()> {
    let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    let mut bytes = u64::MAX;
    // SAFETY: the device is open, and this attribute is a u64.
    unsafe {
        let pool = result::device::get_default_mem_pool(context.cu_device())?;
        Ok(result::mem_pool::set_attribute(
            pool,
            threshold,
            (&raw mut bytes).cast(),
        )?)
    }
}

fn bytes(array: &Array) -> usize {
    array.len() * array.dtype().size()
}

fn measure() -> Outcome<()> {
    let device = Device::open(0)?;
    let values: Vec<f32> = (0..SIDE * SIDE).map(|k| (k % 251) as f32).collect();
    let x = device.upload(&values, &[SIDE, SIDE])?;

    let context = CudaContext::new(0)?;
    keep_freed_memory(&context)?;
    let stream = context.default_stream();
    let (from, mut to) = (
        stream.clone_htod(&values)?,
        stream.alloc_zeros::<f32>(values.len())?,
    );
    let plain = 2.0 * bytes(&x) as f64 / time(&device, || Ok(stream.memcpy_dtod(&from, &mut to)?))?;
    println!("{}, arrays of {SIDE} x {SIDE}", device.name()?);
    println!("{:<28}{:>6.0} GB/s", "plain device copy", plain / 1e9);

    // `read` is the bytes that the operation must read; those of its result are added.
    let report = |name: &str, read: usize, work: &dyn Fn() -> stridefuzz_engine::Result<Array>| {
        let moved = read + bytes(&work()?);
        let rate = moved as f64 / time(&device, || Ok(work().map(drop)?))?;
        println!(
            "{name:<28}{:>6.0} GB/s {:>4.0}%",
            rate / 1e9,
            100.0 * rate / plain
        );
        Outcome::Ok(())
    };
    let row = device.upload(&values[..SIDE], &[SIDE])?;
    let ids: Vec<u32> = (0..SIDE).map(|k| (k * 7919 % SIDE) as u32).collect();
    let ids = device.upload(&ids, &[SIDE])?;
    for dtype in [DType::F32, DType::F16, DType::U8] {
        let (x, y, row) = (x.astype(dtype)?, x.astype(dtype)?, row.astype(dtype)?);
        let shifted = x.slice(&[
            Slice::ALL,
            Slice {
                start: Some(1),
                ..Slice::ALL
            },
        ])?;
        let n = bytes(&x);
        println!("{dtype}");
        report("  copy", n, &|| x.copy(Order::C))?;
        report("  copy of x[:, 1:]", n, &|| shifted.copy(Order::C))?;
        report("  permuted copy", n, &|| x.transpose().copy(Order::C))?;
        report("  square", n, &|| x.unary(Unary::Square))?;
        report("  add", 2 * n, &|| x.binary(Binary::Add, &y))?;
        report("  add a row", n, &|| x.binary(Binary::Add, &row))?;
        report("  cast to bf16", n, &|| x.astype(DType::BF16))?;
        report("  take rows", n, &|| x.take(&ids, 0))?;
        report("  sum of all", n, &|| {
            x.reduce(Reduction::Sum, &[0, 1], false)
        })?;
        report("  sum of rows", n, &|| {
            x.reduce(Reduction::Sum, &[1], false)
        })?;
        report("  sum of rows of x[:, 1:]", n, &|| {
            shifted.reduce(Reduction::Sum, &[1], false)
        })?;
        report("  sum of columns", n, &|| {
            x.reduce(Reduction::Sum, &[0], false)
        })?;
        report("  argmax of rows", n, &|| {
            x.reduce(Reduction::ArgMax, &[1], false)
        })?;
    }
    Ok(())
}
