//! The engine's matrix products, convolutions, pooling and resizing.

use stridefuzz_engine as engine;

use crate::array::{Layout, Op};

pub(super) fn supports(op: &Op, _operands: &[&Layout]) -> bool {
    matches!(op, Op::Matmul(_))
}

/// `None` for an operation that the engine lacks.
pub(super) fn apply(op: &Op, x: &[&engine::Array]) -> Option<engine::Result<engine::Array>> {
    Some(match op {
        Op::Matmul(_) => x[0].matmul(x[1]),
        _ => return None,
    })
}
