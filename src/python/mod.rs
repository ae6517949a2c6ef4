//! Subjects that live in Python.
//!
//! [`ArrayApi`] is any library that follows the array API standard, and is what `--python` attaches.
//! An adapter for another library brings its own script to an [`Interpreter`].

mod array_api;
mod interpreter;
mod process;

pub use array_api::ArrayApi;
pub use interpreter::{Interpreter, Request};

#[doc(inline)]
pub use crate::kernel::python_executable as executable;
