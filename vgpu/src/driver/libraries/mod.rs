//! The parts of cuBLAS and cuRAND that tensor libraries use. They stand in for NVIDIA's, whose
//! kernels come without PTX.

mod blas;
mod random;

use std::collections::BTreeMap;

pub use blas::cublas;
pub use random::curand;

use super::state::Handle;

#[derive(Default)]
pub struct Libraries {
    sessions: BTreeMap<Handle, blas::Session>,
    generators: BTreeMap<Handle, random::Generator>,
}
