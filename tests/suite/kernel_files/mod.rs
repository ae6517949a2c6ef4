//! Kernel files. The kernels come as PTX, except in the tests that need a CUDA compiler.

mod commands;
mod compilers;
mod huge;
mod mistakes;
mod samples;

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::{TempDir, tempdir};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Copies a kernel of `tests/kernels` into `folder`, with its PTX as the source.
fn copy_sample(kind: &str, name: &str, folder: &Path) -> PathBuf {
    let (from, file) = (
        root().join("tests/kernels").join(kind),
        folder.join(format!("{name}.toml")),
    );
    let text = fs::read_to_string(from.join(format!("{name}.toml"))).unwrap();
    fs::create_dir_all(folder).unwrap();
    fs::copy(
        from.join(format!("ptx/{name}.ptx")),
        folder.join(format!("{name}.ptx")),
    )
    .unwrap();
    fs::write(&file, text.replace(".cu\"", ".ptx\"")).unwrap();
    file
}

/// A folder with one sample in it.
fn sample(kind: &str, name: &str) -> TempDir {
    let folder = tempdir().unwrap();
    copy_sample(kind, name, folder.path());
    folder
}

fn edit(file: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(file).unwrap();
    assert!(text.contains(old), "{old} is not in\n{text}");
    fs::write(file, text.replacen(old, new, 1)).unwrap();
}
