//! The step from dot products to outputs: `dot * multiplier + bias`.
//!
//! Larq folds the filter's depth into the bias, and so rounds otherwise than the oracle. Where
//! nothing rounds, Larq takes this step. Elsewhere it gives the dot products, and the host does.

use stridefuzz::DType;
use stridefuzz::array::Host;
use stridefuzz::array::ops::{BinaryConv, BinaryOutput};

/// Whether `f32` holds every number on the way, in either form.
pub fn is_exact(layer: &BinaryConv, w: &Host, multiplier: &Host, bias: &Host) -> bool {
    let depth = (w.shape[1] * w.shape[2] * layer.channels) as f32;
    let is_quarters = |x: f32| (4.0 * x).fract() == 0.0;
    let mut pairs = multiplier
        .elements::<f32>()
        .into_iter()
        .zip(bias.elements::<f32>());
    pairs.all(|(multiplier, bias)| {
        let largest = 4.0 * depth * multiplier.abs() + bias.abs();
        is_quarters(multiplier)
            && is_quarters(bias)
            && 4.0 * largest < (1 << f32::MANTISSA_DIGITS) as f32
    })
}

/// The multipliers and the biases that leave dot products as they are.
pub fn identity(shape: &[usize]) -> [Host; 2] {
    [1f32, 0.0].map(|value| Host::from_elements(DType::F32, shape, &vec![value; shape[0]]))
}

pub fn apply(dots: &Host, multiplier: &Host, bias: &Host, output: BinaryOutput) -> Host {
    let (multipliers, biases) = (multiplier.elements::<f32>(), bias.elements::<f32>());
    let per_channel = multipliers.iter().zip(&biases).cycle();
    let values = dots.elements::<f32>().into_iter().zip(per_channel);
    let values = values.map(|(dot, (multiplier, bias))| dot * multiplier + bias);
    if output == BinaryOutput::I8 {
        let rounded = Vec::from_iter(values.map(|x| x.round() as i8));
        return Host::from_elements(DType::I8, &dots.shape, &rounded);
    }
    Host::from_elements(DType::F32, &dots.shape, &Vec::from_iter(values))
}
