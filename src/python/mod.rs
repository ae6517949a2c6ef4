//! Subjects that live in Python.
//!
//! [`ArrayApi`] is any library that follows the array API standard, and is what `--python` attaches.
//! An adapter for another library brings its own script to an [`Interpreter`].

mod array_api;
mod interpreter;
mod process;

use std::env::var_os;
use std::path::PathBuf;

pub use array_api::ArrayApi;
pub use interpreter::{Interpreter, Request};

/// The interpreter to run: `$PYTHON`, or the active virtual environment's, or `python3` on the path.
pub fn executable() -> PathBuf {
    let path = |variable| {
        var_os(variable)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    path("PYTHON")
        .or_else(|| path("VIRTUAL_ENV").map(|folder| folder.join("bin/python")))
        .unwrap_or_else(|| "python3".into())
}
