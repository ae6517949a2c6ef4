//! Matrix products, norms, convolutions and resizes.

use burn_tensor::module;
use burn_tensor::ops::{ConvOptions, ConvTransposeOptions, InterpolateMode};
use stridefuzz::array::ops::{Conv, ConvTranspose, Resize, ResizeMode};

use crate::arithmetic::of_one_rank;
use crate::release::{self, Tensor};
use crate::value::Value;

pub fn array<T: Copy, const N: usize>(list: &[T]) -> [T; N] {
    list.try_into()
        .expect("`supports` lets no other length through")
}

pub fn matmul(a: Value, b: Value) -> Value {
    let (a, b) = of_one_rank(a, b);
    typed!(a, [Float, Int], a.take::<T>().matmul(b.take()).into())
}

#[cfg(feature = "since-0-22")]
pub fn layer_norm(x: Value, weight: Value, bias: Value, eps: f64) -> Value {
    let (weight, bias) = (weight.take(), Some(bias.take()));
    typed!(
        x,
        [Float],
        module::layer_norm(x.take::<T>(), weight, bias, eps).into()
    )
}

pub fn conv(op: &Conv, x: Value, w: Value) -> Value {
    fn options<const N: usize>(op: &Conv) -> ConvOptions<N> {
        let lists = [&op.stride, &op.padding, &op.dilation];
        let [stride, padding, dilation] = lists.map(|list| array(list));
        ConvOptions::new(stride, padding, dilation, op.groups)
    }
    match x.shape.len() {
        3 => module::conv1d(x.take::<Tensor<3>>(), w.take(), None, options::<1>(op)).into(),
        _ => module::conv2d(x.take::<Tensor<4>>(), w.take(), None, options::<2>(op)).into(),
    }
}

pub fn conv_transpose(op: &ConvTranspose, x: Value, w: Value) -> Value {
    fn options<const N: usize>(op: &ConvTranspose) -> ConvTransposeOptions<N> {
        let lists = [&op.stride, &op.padding, &op.output_padding, &op.dilation];
        let [stride, padding, extra, dilation] = lists.map(|list| array(list));
        ConvTransposeOptions::new(stride, padding, extra, dilation, op.groups)
    }
    match x.shape.len() {
        3 => module::conv_transpose1d(x.take::<Tensor<3>>(), w.take(), None, options(op)).into(),
        _ => module::conv_transpose2d(x.take::<Tensor<4>>(), w.take(), None, options(op)).into(),
    }
}

pub fn resize(op: &Resize, x: Value) -> Value {
    let mode = match op.mode {
        ResizeMode::Nearest => InterpolateMode::Nearest,
        ResizeMode::Bilinear => InterpolateMode::Bilinear,
    };
    release::resize(x.take(), array(&op.size), mode, op.align_corners).into()
}
