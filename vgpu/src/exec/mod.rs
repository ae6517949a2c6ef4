//! Runs a lowered kernel, a warp at a time, with every check on.

pub mod access;
mod barrier;
mod block;
pub mod calls;
pub mod context;
pub mod copies;
pub mod feedback;
pub mod formula;
pub mod handler;
pub mod heap;
pub mod lane;
pub mod launch;
pub mod matrix;
pub mod meaning;
pub mod printf;
pub mod program;
pub mod progress;
pub mod prologue;
pub mod registers;
pub mod simd;
pub mod transfer;
pub mod undefined;
pub mod warp;
