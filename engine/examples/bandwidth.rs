//! Times the engine on a card, beside a plain device copy. `beside_torch.py` runs this, and adds
//! PyTorch's figures for the same cases.
//!
//! ```sh
//! cargo run --release -p stridefuzz-engine --example bandwidth
//! ```

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

use cudarc::driver::{CudaContext, result, sys};
use stridefuzz_engine::{
    Array, Binary, Comparison, Copying, DType, Device, Order, Reduction, Slice, Unary,
};

type Outcome<T> = Result<T, Box<dyn Error>>;
type Computed = stridefuzz_engine::Result<Array>;

/// Each f32 array takes 1 GiB, and each u8 array several times the largest card's cache.
const SIDE: usize = 1 << 14;
const REPEATS: u32 = 20;

fn main() -> ExitCode {
    match measure() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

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
    let context = CudaContext::new(0)?;
    keep_freed_memory(&context)?;
    let values: Vec<u8> = (0..SIDE * SIDE).map(|k| (k % 251) as u8).collect();
    let x = device.upload(&values, &[SIDE, SIDE])?;

    let stream = context.default_stream();
    let from = stream.alloc_zeros::<f32>(x.len())?;
    let mut to = stream.alloc_zeros::<f32>(x.len())?;
    let seconds = time(&device, || Ok(stream.memcpy_dtod(&from, &mut to)?))?;
    let plain = 2.0 * from.num_bytes() as f64 / seconds;
    println!(
        "{}: a plain device copy moves {:.0} GB/s",
        device.name()?,
        plain / 1e9
    );
    println!("group\tcase\tdtype\tresult\tbytes\tmicroseconds\t% of plain");

    for dtype in [DType::F32, DType::F16, DType::U8] {
        cases(&x.astype(dtype)?, &|group, name, read, work| {
            let result = work()?;
            let moved = read + bytes(&result);
            let seconds = time(&device, || Ok(work().map(drop)?))?;
            let (shape, share) = (result.shape(), 100.0 * moved as f64 / seconds / plain);
            println!(
                "{group}\t{name}\t{dtype}\t{shape:?}\t{moved}\t{:.1}\t{share:.1}",
                seconds * 1e6
            );
            Ok(())
        })?;
    }
    Ok(())
}

/// Takes a case's group, its name, the bytes that it must read, and the work.
type Report<'a> = dyn Fn(&str, &str, usize, &dyn Fn() -> Computed) -> Outcome<()> + 'a;

#[rustfmt::skip]
fn cases(x: &Array, report: &Report) -> Outcome<()> {
    // The first elements of `x`, in another shape.
    let shaped = |shape: &[isize]| -> Computed {
        let first = Slice { stop: Some(shape.iter().product()), ..Slice::ALL };
        let flat = x.reshape(&[-1], Order::C, Copying::Never)?;
        flat.slice(&[first])?.reshape(shape, Order::C, Copying::Never)
    };
    let (y, side) = (x.copy(Order::C)?, SIDE as isize);
    let shifted = x.slice(&[Slice::ALL, Slice { start: Some(1), ..Slice::ALL }])?;
    let (row, column) = (shaped(&[side])?, shaped(&[side, 1])?);
    let (batch, per_channel) = (shaped(&[256, 64, 128, 128])?, shaped(&[64, 1, 1])?);
    let (pixels, planes, rgb) = (shaped(&[64, 1 << 20, 3])?, shaped(&[64, 3, 1 << 20])?, shaped(&[3])?);
    let (n, image) = (bytes(x), bytes(&pixels));
    let permuted = |x: &Array, axes: &[isize]| x.permute(axes)?.copy(Order::C);
    let sum = |x: &Array, axes: &[isize]| x.reduce(Reduction::Sum, axes, false);

    report("copy", "x", n, &|| x.copy(Order::C))?;
    report("copy", "x[:, 1:]", n, &|| shifted.copy(Order::C))?;

    report("elementwise", "square(x)", n, &|| x.unary(Unary::Square))?;
    report("elementwise", "x + y", 2 * n, &|| x.binary(Binary::Add, &y))?;
    report("elementwise", "x < y", 2 * n, &|| x.compare(Comparison::Less, &y))?;
    report("elementwise", "x to bf16", n, &|| x.astype(DType::BF16))?;

    report("reduce", "sum(x)", n, &|| sum(x, &[0, 1]))?;
    for axis in 0..2 {
        report("reduce", &format!("sum(x, {axis})"), n, &|| sum(x, &[axis]))?;
        report("reduce", &format!("max(x, {axis})"), n, &|| x.reduce(Reduction::Max, &[axis], false))?;
        report("reduce", &format!("argmax(x, {axis})"), n, &|| x.reduce(Reduction::ArgMax, &[axis], false))?;
    }
    report("reduce", "sum(x[:, 1:], 1)", n, &|| sum(&shifted, &[1]))?;
    for axis in 0..4 {
        report("reduce", &format!("sum(batch, {axis})"), n, &|| sum(&batch, &[axis]))?;
    }

    report("permuted", "x.T", n, &|| permuted(x, &[1, 0]))?;
    report("permuted", "batch to 0 2 3 1", n, &|| permuted(&batch, &[0, 2, 3, 1]))?;
    report("permuted", "batch to 0 3 1 2", n, &|| permuted(&batch, &[0, 3, 1, 2]))?;
    report("permuted", "batch to 0 2 1 3", n, &|| permuted(&batch, &[0, 2, 1, 3]))?;
    report("permuted", "pixels to planes", image, &|| permuted(&pixels, &[0, 2, 1]))?;
    report("permuted", "planes to pixels", image, &|| permuted(&planes, &[0, 2, 1]))?;
    report("permuted", "x + y.T", 2 * n, &|| x.binary(Binary::Add, &y.transpose()))?;

    report("broadcast", "x + row", n, &|| x.binary(Binary::Add, &row))?;
    report("broadcast", "x + column", n, &|| x.binary(Binary::Add, &column))?;
    report("broadcast", "column + row", 0, &|| column.binary(Binary::Add, &row))?;
    report("broadcast", "row to x's shape", 0, &|| row.broadcast_to(x.shape())?.copy(Order::C))?;
    report("broadcast", "batch + per channel", n, &|| batch.binary(Binary::Add, &per_channel))?;
    report("broadcast", "pixels + rgb", image, &|| pixels.binary(Binary::Add, &rgb))?;

    report("lanes", "cumsum(x, 1)", n, &|| x.cumsum(1))?;
    report("lanes", "cumsum(x, 0)", n, &|| x.cumsum(0))?;
    report("lanes", "sort(x, 1)", n, &|| x.sort(1))?;
    if x.dtype().is_float() {
        report("lanes", "var(x, 1)", n, &|| x.var(&[1], 0, false))?;
        report("lanes", "softmax(x, 1)", n, &|| x.softmax(1))?;
        report("lanes", "layer_norm(x)", n, &|| x.layer_norm(&row, &row, 1e-5))?;
    }
    Ok(())
}
