//! The engine's matrix products, convolutions, pooling and resizing.

use stridefuzz_engine as engine;

use crate::array::{Layout, Op};

pub(super) fn supports(_op: &Op, _operands: &[&Layout]) -> bool {
    false
}

/// `None` for an operation that the engine lacks.
pub(super) fn apply(_op: &Op, _x: &[&engine::Array]) -> Option<engine::Result<engine::Array>> {
    None
}
