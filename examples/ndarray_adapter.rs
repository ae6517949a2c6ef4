//! A whole adapter, for the `ndarray` crate: views, reshapes, arithmetic and sums of `f32`.
//!
//! ```sh
//! cargo run --example ndarray_adapter -- fuzz --time 10s
//! cargo test --example ndarray_adapter
//! ```

use std::process::ExitCode;

use ndarray::{ArcArray, Axis, IxDyn};
use stridefuzz::array::ops::{Binary, CopyMode, Reduce, Reduction, Reshape};
use stridefuzz::array::{DType, Host, Layout, Op, Order, Subject, axis_index};
use stridefuzz::{Harness, SubjectError, Unsupported};

struct Ndarray;

/// A clone shares the buffer, so views of views reach the operations with their strides.
type Tensor = ArcArray<f32, IxDyn>;

impl Subject for Ndarray {
    type Tensor = Tensor;

    fn supports(&self, op: &Op, _operands: &[&Layout]) -> bool {
        match op {
            Op::Input(input) => input.dtype == DType::F32,
            // ndarray infers no length.
            Op::Reshape(Reshape { shape, order, copy }) => {
                *order != Order::A && *copy == CopyMode::IfNeeded && !shape.contains(&-1)
            }
            Op::Reduce(Reduce { kind, axes, .. }) => *kind == Reduction::Sum && axes.len() == 1,
            Op::Permute(_) | Op::Slice(_) | Op::Binary(Binary::Add | Binary::Multiply) => true,
            _ => false,
        }
    }

    fn upload(&mut self, host: &Host) -> Result<Tensor, SubjectError> {
        Ok(Tensor::from_shape_vec(host.shape.clone(), host.elements())?)
    }

    // An error and a panic both refuse a request.
    fn apply(&mut self, op: &Op, operands: &[&Tensor]) -> Result<Tensor, SubjectError> {
        let mut x = operands[0].clone();
        // ndarray's axes do not count from the end.
        let axis = |&axis: &i64| axis_index(axis, operands[0].ndim());
        Ok(match op {
            Op::Permute(permute) => {
                let axes = permute.axes.iter().map(axis);
                x.permuted_axes(axes.collect::<Result<Vec<_>, _>>()?)
            }
            Op::Slice(slice) => {
                for (axis, run) in slice.resolve(x.shape())?.into_iter().enumerate() {
                    let end = run.lowest() + run.reach() + run.len.min(1);
                    let slice = ndarray::Slice::from(run.lowest()..end).step_by(run.step as isize);
                    x.slice_axis_inplace(Axis(axis), slice);
                }
                x
            }
            Op::Reshape(reshape) => {
                let shape = reshape.shape.iter().map(|&length| length.try_into());
                let order = match reshape.order {
                    Order::F => ndarray::Order::F,
                    _ => ndarray::Order::C,
                };
                x.into_shape_clone((shape.collect::<Result<Vec<usize>, _>>()?, order))?
            }
            Op::Binary(Binary::Add) => (&x + operands[1]).into_shared(),
            Op::Binary(Binary::Multiply) => (&x * operands[1]).into_shared(),
            Op::Reduce(reduce) => {
                let axis = Axis(axis(&reduce.axes[0])?);
                let mut sum = x.sum_axis(axis);
                if reduce.keep_dims {
                    sum.insert_axis_inplace(axis);
                }
                sum.into_shared()
            }
            _ => return Err(Unsupported(op.name().into()).into()),
        })
    }

    fn download(&mut self, x: &Tensor) -> Result<Host, SubjectError> {
        let elements: Vec<f32> = x.iter().copied().collect();
        Ok(Host::from_elements(DType::F32, x.shape(), &elements))
    }
}

fn attach(harness: &mut Harness) -> Result<(), SubjectError> {
    harness.array(Ndarray);
    Ok(())
}

fn main() -> ExitCode {
    stridefuzz::cli::main(attach)
}

#[test]
fn agrees_with_the_oracle() {
    // This package's corpus/ holds other subjects' cases.
    stridefuzz::Test::new(attach).without_corpus().run();
}
