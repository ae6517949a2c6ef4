//! The layers of neural networks: matrix products, convolutions, pooling and resizing.

/// Why a layer refused its operands.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum LayerError {}
