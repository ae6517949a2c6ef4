//! libgpuarray, unmodified, on OpenCL, as an array subject. Start it with `subjects/run`.

mod ffi;

use std::process::ExitCode;

use stridefuzz::array::ops::{CopyMode, Reshape, Run, Slice};
use stridefuzz::array::{
    Conventions, Host, Layout, NegativeIds, Op, Order, Placement, Subject, axis_index,
};
use stridefuzz::{DType, SubjectError};

use self::ffi::{Array, Context};

type Result<T> = std::result::Result<T, SubjectError>;

/// The library compiles a kernel for each dtype and rank, at the cost of thousands of views, and
/// again after every crash. So only these dtypes are moved by kernels. All are viewed.
const KERNEL_DTYPES: [DType; 3] = [DType::U8, DType::I64, DType::F32];

fn main() -> ExitCode {
    stridefuzz::cli::main(|harness| {
        harness.array(GpuArray(Context::open()?));
        Ok(())
    })
}

struct GpuArray(Context);

impl Subject for GpuArray {
    type Tensor = Array;

    fn supports(&self, op: &Op, operands: &[&Layout]) -> bool {
        let Some(x) = operands.first() else {
            return matches!(op, Op::Input(input) if ffi::type_code(input.dtype).is_some());
        };
        // Invalid requests are made only where the C interface can be given them.
        let is_valid = op.layout(operands).is_ok();
        let has_kernels = KERNEL_DTYPES.contains(&x.dtype);
        let is_axis = |&axis: &i64| axis_index(axis, x.rank()).is_ok();
        match op {
            // It has no order A, and no reshape that must copy.
            Op::Reshape(
                Reshape {
                    order: Order::A, ..
                }
                | Reshape {
                    copy: CopyMode::Always,
                    ..
                },
            ) => false,
            Op::Reshape(reshape) => {
                let may_copy = is_valid && !op.is_view(operands);
                lengths(reshape, x).is_ok() && (has_kernels || !may_copy)
            }
            Op::Permute(op) => op.axes.len() == x.rank() && op.axes.iter().all(is_axis),
            Op::Slice(_) | Op::Flip(_) | Op::Squeeze(_) | Op::Broadcast(_) => is_valid,
            Op::Copy(op) => has_kernels && op.order != Order::A,
            Op::Cast(op) => has_kernels && KERNEL_DTYPES.contains(&op.dtype),
            Op::Assign(op) => has_kernels && op.to.resolve(&x.shape).is_ok(),
            Op::Concatenate(op) => has_kernels && is_axis(&op.axis),
            Op::Take(op) => {
                let ids = operands[1];
                let is_list = ids.rank() == 1 && ids.is_contiguous() && !ids.is_empty();
                has_kernels
                    && is_list
                    && ids.dtype == DType::I64
                    && axis_index(op.axis, x.rank()) == Ok(0)
            }
            _ => false,
        }
    }

    fn upload(&mut self, host: &Host) -> Result<Array> {
        let mut array = self.0.empty(host.dtype, &host.shape)?;
        array.write(&host.bytes)?;
        Ok(array)
    }

    fn apply(&mut self, op: &Op, operands: &[&Array]) -> Result<Array> {
        let (x, layout) = (operands[0], operands[0].layout());
        let place = |&axis: &i64| axis_index(axis, layout.rank());
        let whole = || Vec::from_iter(layout.shape.iter().map(|&n| [0, n as isize, 1]));
        match op {
            Op::Reshape(op) => {
                x.reshape(&lengths(op, &layout)?, op.order, op.copy == CopyMode::Never)
            }
            Op::Permute(op) => {
                let axes = op.axes.iter().map(|axis| Ok(place(axis)? as u32));
                x.transpose(&axes.collect::<Result<Vec<_>>>()?)
            }
            Op::Slice(slice) => sliced(x, slice),
            Op::Flip(op) => {
                let mut axes = whole();
                for axis in &op.axes {
                    let axis = &mut axes[place(axis)?];
                    *axis = [axis[1] - 1, -1, -1];
                }
                x.index(&axes)
            }
            Op::Squeeze(op) => {
                let mut axes = whole();
                axes[place(&op.axis)?] = [0, 1, 0];
                x.index(&axes)
            }
            // Callers set these strides themselves. It is here to make operands for the rest.
            Op::Broadcast(_) => x.with_layout(&op.layout(&[&layout])?),
            Op::Copy(op) => x.copy(op.order),
            Op::Cast(op) => {
                let mut result = self.0.empty(op.dtype, &layout.shape)?;
                result.set(x).map(|()| result)
            }
            Op::Assign(op) => {
                let result = x.copy(Order::C)?;
                sliced(&result, &op.to)?.set(operands[1]).map(|()| result)
            }
            Op::Concatenate(op) => Array::concatenate(operands, place(&op.axis)? as u32),
            Op::Take(_) => {
                let shape = [&operands[1].layout().shape, &layout.shape[1..]].concat();
                let mut result = self.0.empty(layout.dtype, &shape)?;
                result.take(x, operands[1]).map(|()| result)
            }
            _ => unreachable!("{} is not supported", op.name()),
        }
    }

    /// Follows the array's own strides through its buffer, so that a view needs no kernel.
    fn download(&mut self, array: &Array) -> Result<Host> {
        let layout = array.layout();
        let size = layout.dtype.size();
        let places = (0..layout.len() as u64).map(|i| layout.address(i) as usize * size);
        let places = Vec::from_iter(places);
        let buffer = array.read_buffer(places.iter().max().map_or(0, |last| last + size))?;
        let elements = places.iter().flat_map(|&at| &buffer[at..at + size]);
        Ok(Host {
            dtype: layout.dtype,
            bytes: elements.copied().collect(),
            shape: layout.shape,
        })
    }

    fn placement(&self, array: &Array) -> Option<Placement> {
        Some(Placement {
            buffer: array.buffer(),
            layout: array.layout(),
        })
    }

    fn conventions(&self) -> Conventions {
        Conventions {
            reshape_views: false,
            negative_ids: NegativeIds::Wrap,
            ..Conventions::default()
        }
    }
}

/// The C interface infers no length. Any other shape goes to it as it is, right or wrong.
fn lengths(reshape: &Reshape, x: &Layout) -> Result<Vec<usize>> {
    let given = reshape
        .shape
        .iter()
        .map(|&length| usize::try_from(length).ok());
    Ok(given
        .collect::<Option<_>>()
        .map_or_else(|| reshape.resolve(x.len()), Ok)?)
}

/// The C interface takes bounds that are already within their axis.
fn sliced(x: &Array, slice: &Slice) -> Result<Array> {
    let bounds = |run: Run| {
        let (first, step) = (run.first as isize, run.step as isize);
        match run.len {
            0 => [first, first, 1],
            1 => [first, first + step.signum(), step.signum()],
            _ => [
                first,
                first + (run.reach() as isize + 1) * step.signum(),
                step,
            ],
        }
    };
    let runs = slice.resolve(&x.layout().shape)?;
    x.index(&Vec::from_iter(runs.into_iter().map(bounds)))
}
