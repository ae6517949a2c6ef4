//! The calls that differ between burn's releases.

use burn_tensor::module;
use burn_tensor::ops::{InterpolateMode, InterpolateOptions, PadMode};
use burn_tensor::{Float, IndexingUpdateOp};
use stridefuzz::DType;
use stridefuzz::array::ops::{Pool, PoolKind, ScatterOp};

use crate::value::{Kind, Value, to_burn};

pub const SINCE_0_21: bool = cfg!(feature = "since-0-21");
pub const SINCE_0_22: bool = cfg!(feature = "since-0-22");

cfg_select! {
    feature = "since-0-22" => {
        pub type Tensor<const D: usize, K = Float> = burn_tensor::Tensor<D, K>;

        #[expect(deprecated, reason = "this is the backend under test")]
        pub fn device() -> burn_tensor::Device {
            burn_tensor::Device::ndarray()
        }
    }
    _ => {
        pub type Tensor<const D: usize, K = Float> = burn_tensor::Tensor<burn_ndarray::NdArray, D, K>;

        pub fn device() -> burn_ndarray::NdArrayDevice {
            burn_ndarray::NdArrayDevice::Cpu
        }
    }
}

macro_rules! from_data {
    ($tensor:ty, $data:expr, $dtype:expr) => {
        cfg_select! {
            feature = "since-0-21" => { <$tensor>::from_data($data, (&release::device(), $dtype)) }
            _ => { <$tensor>::from_data_dtype($data, &release::device(), $dtype) }
        }
    };
}
pub(crate) use from_data;

/// Before 0.21, a cast to another kind gives that kind's default dtype.
pub fn has_cast(from: DType, to: DType) -> bool {
    match (Kind::of(from), Kind::of(to)) {
        (Kind::Bool, Kind::Bool) => false,
        (Kind::Float, Kind::Float) | (Kind::Int, Kind::Int) | (_, Kind::Bool) => true,
        _ => SINCE_0_21 || matches!(to, DType::F32 | DType::I64),
    }
}

pub fn cast(x: Value, to: DType) -> Value {
    let dtype = to_burn(to).expect("`supports` lets no half type through");
    let float = || burn_tensor::FloatDType::from(dtype);
    let int = || burn_tensor::IntDType::from(dtype);
    match (Kind::of(x.dtype), Kind::of(to)) {
        (_, Kind::Bool) => typed!(x, [Float, Int], x.take::<T>().bool().into()),
        (Kind::Float, Kind::Float) => typed!(x, [Float], x.take::<T>().cast(float()).into()),
        (Kind::Int, Kind::Int) => typed!(x, [Int], x.take::<T>().cast(int()).into()),
        #[cfg(feature = "since-0-21")]
        (_, Kind::Float) => typed!(x, [Int, Bool], x.take::<T>().cast(float()).into()),
        #[cfg(feature = "since-0-21")]
        (_, Kind::Int) => typed!(x, [Float, Bool], x.take::<T>().cast(int()).into()),
        #[cfg(not(feature = "since-0-21"))]
        (_, Kind::Float) => typed!(x, [Int, Bool], x.take::<T>().float().into()),
        #[cfg(not(feature = "since-0-21"))]
        (_, Kind::Int) => typed!(x, [Float, Bool], x.take::<T>().int().into()),
    }
}

/// Before 0.21, only the last two axes can be padded.
pub fn pad(x: Value, widths: &[[usize; 2]], mode: PadMode) -> Value {
    let widths = cfg_select! {
        feature = "since-0-21" => { Vec::from_iter(widths.iter().map(|&widths| <(_, _)>::from(widths))) }
        _ => {{
            let [[top, bottom], [left, right]] = *widths.last_chunk().expect("it has two axes");
            (left, right, top, bottom)
        }}
    };
    typed!(x, [Float, Int], x.take::<T>().pad(widths, mode).into())
}

pub fn update(op: ScatterOp) -> Option<IndexingUpdateOp> {
    match op {
        ScatterOp::Add => Some(IndexingUpdateOp::Add),
        #[cfg(feature = "since-0-22")]
        ScatterOp::Set => Some(IndexingUpdateOp::Assign),
        #[cfg(feature = "since-0-22")]
        ScatterOp::Min => Some(IndexingUpdateOp::Min),
        #[cfg(feature = "since-0-22")]
        ScatterOp::Max => Some(IndexingUpdateOp::Max),
        #[cfg(not(feature = "since-0-22"))]
        _ => None,
    }
}

/// Before 0.21, a bilinear resize always aligns the corners.
pub fn resize(x: Tensor<4>, size: [usize; 2], mode: InterpolateMode, aligned: bool) -> Tensor<4> {
    let options = InterpolateOptions::new(mode);
    assert!(SINCE_0_21 || aligned || matches!(options.mode, InterpolateMode::Nearest));
    #[cfg(feature = "since-0-21")]
    let options = options.with_align_corners(aligned);
    cfg_select! {
        feature = "since-0-22" => { module::interpolate(x, options.with_output_size(size)) }
        _ => { module::interpolate(x, size, options) }
    }
}

#[cfg(feature = "since-0-22")]
pub fn pool(x: Value, op: &Pool) -> Value {
    use burn_tensor::ops::{AvgPoolOptions, MaxPoolOptions};

    use crate::layers::array;
    macro_rules! pool {
        ($function:ident, $options:ident) => {{
            let options = $options::new(array(&op.size))
                .with_stride(array(&op.stride))
                .with_padding(array(&op.padding));
            module::$function(x.take(), options).into()
        }};
    }
    match (op.kind, op.size.len()) {
        (PoolKind::Max, 1) => pool!(max_pool1d, MaxPoolOptions),
        (PoolKind::Max, _) => pool!(max_pool2d, MaxPoolOptions),
        (PoolKind::Avg, 1) => pool!(avg_pool1d, AvgPoolOptions),
        (PoolKind::Avg, _) => pool!(avg_pool2d, AvgPoolOptions),
    }
}

#[cfg(not(feature = "since-0-22"))]
pub fn pool(x: Value, op: &Pool) -> Value {
    let lists = [&op.size, &op.stride, &op.padding];
    if op.size.len() == 1 {
        let (x, [size, stride, padding]) = (x.take::<Tensor<3>>(), lists.map(|list| list[0]));
        return match op.kind {
            PoolKind::Max => module::max_pool1d(x, size, stride, padding, 1, false).into(),
            PoolKind::Avg => module::avg_pool1d(x, size, stride, padding, true, false).into(),
        };
    }
    let [size, stride, padding] = lists.map(|list| crate::layers::array(list));
    let x = x.take::<Tensor<4>>();
    match op.kind {
        PoolKind::Max => module::max_pool2d(x, size, stride, padding, [1, 1], false).into(),
        PoolKind::Avg => module::avg_pool2d(x, size, stride, padding, true, false).into(),
    }
}
