//! The built-in engine as an array subject.

mod layers;

use stridefuzz_engine as engine;

use crate::array::ops::{
    Binary, Compare, CopyMode, LaneOp, NormKind, PadMode, Reduction, ScatterOp, Side, Slice, Unary,
    Update, UpdateOp,
};
use crate::array::{
    Conventions, FloatToInt, Host, Layout, NegativeIds, Op, Order, Placement, Subject,
};
use crate::{DType, SubjectError, Unsupported};

pub struct Arrays {
    device: engine::Device,
}

impl Arrays {
    /// Opens the first device of whichever driver the process has.
    pub fn open() -> Result<Self, SubjectError> {
        Ok(Self {
            device: engine::Device::open(0)?,
        })
    }
}

impl Subject for Arrays {
    type Tensor = engine::Array;

    fn supports(&self, op: &Op, operands: &[&Layout]) -> bool {
        let rank = match op {
            Op::Input(input) => input.shape.len(),
            Op::Reshape(reshape) => reshape.shape.len(),
            Op::Broadcast(broadcast) => broadcast.shape.len(),
            Op::Expand(_) | Op::Stack(_) | Op::SlidingWindows(_) => operands[0].rank() + 1,
            Op::Take(_) => (operands[0].rank() + operands[1].rank()).saturating_sub(1),
            Op::Tile(tile) => tile.reps.len(),
            Op::Copy(_)
            | Op::Permute(_)
            | Op::Slice(_)
            | Op::Flip(_)
            | Op::Squeeze(_)
            | Op::Concatenate(_)
            | Op::Repeat(_)
            | Op::Pad(_)
            | Op::Triangle(_)
            | Op::Assign(_)
            | Op::Update(_)
            | Op::Unary(_)
            | Op::Binary(_)
            | Op::Compare(_)
            | Op::Where(_)
            | Op::MaskedFill(_)
            | Op::Cast(_)
            | Op::Reduce(_)
            | Op::Var(_)
            | Op::Lanewise(_)
            | Op::Norm(_)
            | Op::Gather(_)
            | Op::Scatter(_)
            | Op::IndexAdd(_) => return true,
            _ => return layers::supports(op, operands),
        };
        rank <= engine::MAX_RANK
    }

    fn upload(&mut self, host: &Host) -> Result<engine::Array, SubjectError> {
        Ok(self
            .device
            .upload_bytes(&host.bytes, dtype(host.dtype), &host.shape)?)
    }

    fn apply(&mut self, op: &Op, x: &[&engine::Array]) -> Result<engine::Array, SubjectError> {
        let unsupported = || Unsupported(op.name().into());
        match op {
            Op::Input(_) => return Err(Unsupported("an input is uploaded".into()).into()),
            Op::Reshape(op) => x[0].reshape(&signed(&op.shape), order(op.order), copying(op.copy)),
            Op::Copy(op) => x[0].copy(order(op.order)),
            Op::Permute(op) => x[0].permute(&signed(&op.axes)),
            Op::Slice(op) => x[0].slice(&slices(op)),
            Op::Flip(op) => x[0].flip(&signed(&op.axes)),
            Op::Broadcast(op) => x[0].broadcast_to(&op.shape),
            Op::Squeeze(op) => x[0].squeeze(op.axis as isize),
            Op::Expand(op) => x[0].expand_dims(op.axis as isize),
            Op::Unary(op) => x[0].unary(unary(*op)),
            Op::Binary(op) => x[0].binary(binary(*op), x[1]),
            Op::Compare(op) => x[0].compare(comparison(*op), x[1]),
            Op::Where(_) => x[0].select(x[1], x[2]),
            Op::Cast(op) => x[0].astype(dtype(op.dtype)),
            Op::Reduce(op) => x[0].reduce(reduction(op.kind), &signed(&op.axes), op.keep_dims),
            Op::Take(op) => x[0].take(x[1], op.axis as isize),
            Op::Gather(op) => x[0].gather(x[1], op.axis as isize),
            Op::Scatter(op) => x[0].scatter(scatter(op.reduce), x[1], x[2], op.axis as isize),
            Op::IndexAdd(op) => x[0].index_add(x[1], x[2], op.axis as isize),
            Op::MaskedFill(_) => x[0].masked_fill(x[1], x[2]),
            Op::Var(op) => x[0].var(&signed(&op.axes), op.ddof, op.keep_dims),
            Op::Lanewise(op) => match op.kind {
                LaneOp::CumSum => x[0].cumsum(op.axis as isize),
                LaneOp::Softmax => x[0].softmax(op.axis as isize),
                LaneOp::Sort => x[0].sort(op.axis as isize),
                LaneOp::ArgSort => x[0].argsort(op.axis as isize),
            },
            Op::Norm(op) => match op.kind {
                NormKind::Layer => x[0].layer_norm(x[1], x[2], op.eps),
                NormKind::Rms => x[0].rms_norm(x[1], op.eps),
            },
            Op::Concatenate(op) => engine::Array::concatenate(x, op.axis as isize),
            Op::Stack(op) => engine::Array::stack(x, op.axis as isize),
            Op::Repeat(op) => x[0].repeat(op.repeats, op.axis as isize),
            Op::Tile(op) => x[0].tile(&op.reps),
            Op::Pad(op) => x[0].pad(&op.widths, pad_mode(op.mode)),
            Op::Triangle(op) => match op.side {
                Side::Upper => x[0].triu(op.k as isize),
                Side::Lower => x[0].tril(op.k as isize),
            },
            Op::SlidingWindows(op) => x[0].sliding_windows(op.size, op.axis as isize, op.step),
            Op::Assign(op) => x[0].assign(&slices(&op.to), x[1]),
            Op::Update(op) => update(op, x[0]),
            _ => layers::apply(op, x).ok_or_else(unsupported)?,
        }
        .map_err(lacking_room)
    }

    fn download(&mut self, array: &engine::Array) -> Result<Host, SubjectError> {
        Ok(Host {
            dtype: dtype_of(array),
            shape: array.shape().to_vec(),
            bytes: array.to_bytes()?,
        })
    }

    fn placement(&self, array: &engine::Array) -> Option<Placement> {
        let layout = Layout {
            dtype: dtype_of(array),
            shape: array.shape().to_vec(),
            strides: array
                .strides()
                .iter()
                .map(|&stride| stride as i64)
                .collect(),
            offset: array.offset() as i64,
        };
        Some(Placement {
            buffer: array.storage_id(),
            layout,
        })
    }

    fn allocate(&mut self, of: DType, shape: &[usize]) -> Result<engine::Array, SubjectError> {
        self.device.unfilled(dtype(of), shape).map_err(lacking_room)
    }

    fn address(&self, array: &engine::Array) -> Option<u64> {
        Some(array.address() - (array.offset() * array.dtype().size()) as u64)
    }

    fn conventions(&self) -> Conventions {
        Conventions {
            float_to_int: FloatToInt::Saturate,
            negative_ids: NegativeIds::Wrap,
            scatter_orders_zeros: true,
            resizes_in_integers: true,
            total_integers: true,
            ..Conventions::default()
        }
    }
}

/// A request is not wrong for being larger than the card.
fn lacking_room(error: engine::Error) -> SubjectError {
    match error {
        engine::Error::OutOfMemory { .. } => {
            Unsupported("a case larger than the device's free memory".into()).into()
        }
        error => error.into(),
    }
}

/// Defines a function from one of the oracle's enums to the engine's with the same variants.
macro_rules! translate {
    ($name:ident: $from:ident => $to:ident { $($variant:ident)* }) => {
        pub(super) fn $name(value: $from) -> engine::$to {
            match value {
                $($from::$variant => engine::$to::$variant),*
            }
        }
    };
}

translate!(dtype: DType => DType { Bool I8 I16 I32 I64 U8 U16 U32 U64 F16 BF16 F32 F64 });
translate!(order: Order => Order { C F A });
translate!(copying: CopyMode => Copying { IfNeeded Never Always });
translate!(unary: Unary => Unary { Negative Abs Square Sign Floor Ceil Sqrt Reciprocal Exp Log Tanh Invert });
translate!(binary: Binary => Binary {
    Add Subtract Multiply Divide Maximum Minimum
    FloorDivide Remainder LeftShift RightShift BitwiseAnd BitwiseOr BitwiseXor
});
translate!(comparison: Compare => Comparison { Equal NotEqual Less LessEqual Greater GreaterEqual });
translate!(reduction: Reduction => Reduction { Sum Mean Min Max ArgMax ArgMin Prod Any All });
translate!(scatter: ScatterOp => Scatter { Set Add Min Max });
translate!(pad_mode: PadMode => PadMode { Constant Edge Reflect });

fn dtype_of(array: &engine::Array) -> DType {
    let same = DType::ALL
        .iter()
        .find(|&&ours| dtype(ours) == array.dtype());
    *same.expect("the oracle has every dtype of the engine")
}

fn signed(numbers: &[i64]) -> Vec<isize> {
    numbers.iter().map(|&number| number as isize).collect()
}

fn slices(slice: &Slice) -> Vec<engine::Slice> {
    let axes = slice.axes.iter().map(|axis| engine::Slice {
        start: axis.start.map(|start| start as isize),
        stop: axis.stop.map(|stop| stop as isize),
        step: axis.step as isize,
    });
    axes.collect()
}

fn update(op: &Update, x: &engine::Array) -> engine::Result<engine::Array> {
    let out = x.copy(engine::Order::C)?;
    let (to, from) = (out.slice(&slices(&op.to))?, out.slice(&slices(&op.from))?);
    match op.op {
        UpdateOp::Copy => to.copy_from(&from)?,
        UpdateOp::Add => to.binary_in_place(engine::Binary::Add, &from)?,
    }
    Ok(out)
}
