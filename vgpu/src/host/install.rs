//! Puts the driver on disk, for programs that link CUDA's libraries.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

use super::library::DRIVER;

const DRIVER_NAME: &str = "libcuda.so.1";

/// The libraries whose functions the driver has.
const ALIASES: [&str; 9] = [
    "libcuda.so",
    "libcublas.so",
    "libcublas.so.12",
    "libcublas.so.13",
    "libcublasLt.so",
    "libcublasLt.so.12",
    "libcublasLt.so.13",
    "libcurand.so",
    "libcurand.so.10",
];
/// Programs link these without needing them. As archives they satisfy the linker, and the loader
/// never takes them for the real ones.
const PLACEHOLDERS: [&str; 2] = ["libnvrtc.a", "libcudart.a"];

/// Writes the driver into a folder in `parent` under the names of libcuda, cuBLAS, cuBLASLt, cuRAND,
/// NVRTC and cudart, for linking and for running, and returns the library to put in `LD_PRELOAD`.
/// Each file appears whole or not at all.
pub fn install(parent: &Path) -> io::Result<PathBuf> {
    // Each build has its own folder, so that none replaces the driver under another's program.
    let build = BuildHasherDefault::<DefaultHasher>::new().hash_one(DRIVER);
    let dir = &parent.join(format!("{build:016x}"));
    fs::create_dir_all(dir)?;
    let write = |name: &str, bytes: &[u8]| {
        if fs::read(dir.join(name)).is_ok_and(|old| old == bytes) {
            return Ok(());
        }
        replace(dir, name, |path| fs::write(path, bytes))
    };
    write(DRIVER_NAME, DRIVER)?;
    for name in ALIASES {
        replace(dir, name, |path| {
            std::os::unix::fs::symlink(DRIVER_NAME, path)
        })?;
    }
    for name in PLACEHOLDERS {
        write(name, b"!<arch>\n")?;
    }
    Ok(dir.join(DRIVER_NAME))
}

/// Has `create` make a file beside `name`, and then moves it into place.
fn replace(dir: &Path, name: &str, create: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    let draft = dir.join(format!(
        ".{name}.{}.{}",
        std::process::id(),
        SERIAL.fetch_add(1, Ordering::Relaxed)
    ));
    create(&draft)?;
    fs::rename(draft, dir.join(name))
}
