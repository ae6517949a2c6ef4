//! Normalising the last axis. Half types are worked on in f32.

use super::Lanes;
use crate::driver::{argument, family};
use crate::layout::resolve_axis;
use crate::{Array, Error, Result};

family!(NORM = "norm", Lanes);

/// As in kernels/norm.cu.
#[derive(Clone, Copy)]
#[repr(C)]
struct Affine {
    weight: u64,
    bias: u64,
    weight_step: isize,
    bias_step: isize,
    eps: f64,
}

impl Array {
    /// `(x - mean) / sqrt(variance + eps) * weight + bias` over the last axis. `weight` and `bias`
    /// have that one axis.
    pub fn layer_norm(&self, weight: &Array, bias: &Array, eps: f64) -> Result<Array> {
        self.norm(weight, Some(bias), eps)
    }

    /// `x / sqrt(mean(x * x) + eps) * weight` over the last axis. `weight` has that one axis.
    pub fn rms_norm(&self, weight: &Array, eps: f64) -> Result<Array> {
        self.norm(weight, None, eps)
    }

    fn norm(&self, weight: &Array, bias: Option<&Array>, eps: f64) -> Result<Array> {
        let (device, dtype) = (self.device(), self.dtype());
        let axis = resolve_axis(-1, self.rank())?;
        dtype.require_float()?;
        if !(0.0..f64::INFINITY).contains(&eps) {
            return Err(Error::BadEpsilon(eps));
        }
        for other in [weight].into_iter().chain(bias) {
            other.require_like(self)?;
            other.require_shape(&self.shape()[axis..])?;
        }
        let out = device.unfilled(dtype, self.shape())?;
        let lanes = Lanes::plan(&out, self, axis);
        let affine = Affine {
            weight: weight.address(),
            bias: bias.map_or(0, Array::address),
            weight_step: weight.strides()[0],
            bias_step: bias.map_or(0, |bias| bias.strides()[0]),
            eps,
        };
        let (to, from) = (out.address(), self.address());
        let arguments = [
            argument(&lanes),
            argument(&to),
            argument(&from),
            argument(&affine),
        ];
        // SAFETY: these are norm.cu's parameters. The lanes cover just `out` and this array, and the
        // weight and the bias are as long as a lane.
        unsafe { device.launch(&NORM, dtype, lanes.grid(), arguments) }?;
        Ok(out)
    }
}
