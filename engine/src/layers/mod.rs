//! The layers of neural networks: matrix products, convolutions, pooling and resizing.

mod binary;
mod conv;
mod conv_transpose;
mod error;
mod image;
mod matmul;
mod pool;
mod product;
mod resize;
mod tiling;

pub use binary::{BinaryConvolution, BinaryOutput, BinaryPadding, Scaling};
pub use conv::Convolution;
pub use error::LayerError;
pub use pool::Pooling;
pub use resize::Interpolation;
