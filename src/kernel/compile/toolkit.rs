//! Finding a CUDA compiler, where NVIDIA's installers, pip and conda put one.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const PACKAGES: [&str; 5] = [
    "nvidia-cuda-nvcc",
    "nvidia-cuda-runtime",
    "nvidia-cuda-cccl",
    "nvidia-nvvm",
    "nvidia-cuda-crt",
];

/// Where the libraries of a toolkit are, from its root.
const LIBRARIES: [&str; 3] = ["lib64", "lib", "lib/x86_64-linux-gnu"];

pub enum Compiler {
    Nvcc(PathBuf),
    /// The shared library. It needs no host compiler, but has none of the host's headers.
    Nvrtc(PathBuf),
}

fn own_toolkit() -> PathBuf {
    dirs::cache_dir()
        .unwrap_or_default()
        .join("stridefuzz/cuda-13.0")
}

/// Installs a compiler where [`Compiler::find`] looks.
pub fn install_command() -> String {
    let packages = PACKAGES
        .map(|package| format!("'{package}==13.0.*'"))
        .join(" ");
    format!(
        "python3 -m pip install --target {} {packages}",
        shell_words::quote(&own_toolkit().to_string_lossy())
    )
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    entries.sort_by(|a, b| b.cmp(a));
    entries
}

fn is_named(path: &Path, start: &str) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(start.as_bytes()))
}

/// The folders that may be a toolkit's root, those that the user chose first.
fn roots() -> impl Iterator<Item = PathBuf> {
    let chosen = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(env::var_os)
        .map(PathBuf::from);
    let on_path = Vec::from_iter(
        env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .filter_map(|bin| Some(bin.parent()?.to_owned())),
    );
    let versioned = entries(Path::new("/usr/local"))
        .into_iter()
        .filter(|path| is_named(path, "cuda-"));
    let usual = [
        own_toolkit().join("nvidia/cu13"),
        "/usr/local/cuda".into(),
        "/opt/cuda".into(),
    ];
    // Python is asked only if all of those fail.
    let pip = std::iter::once_with(python_paths)
        .flatten()
        .flat_map(|site| entries(&site.join("nvidia")));
    chosen
        .chain(installed_alongside())
        .chain(on_path)
        .chain(usual)
        .chain(versioned)
        .chain(pip)
        .filter(|root| root.is_absolute())
}

/// What pip installed together with this program. Its environment need not be active.
fn installed_alongside() -> Vec<PathBuf> {
    let program = env::current_exe().unwrap_or_default();
    let Some(prefix) = program.ancestors().nth(2) else {
        return Vec::new();
    };
    let pythons = ["lib", "lib64"]
        .into_iter()
        .flat_map(|lib| entries(&prefix.join(lib)))
        .filter(|path| is_named(path, "python"));
    pythons
        .flat_map(|python| ["site-packages", "dist-packages"].map(|site| python.join(site)))
        // `pip install --target` puts the packages beside `bin`.
        .chain([prefix.to_owned()])
        .flat_map(|site| entries(&site.join("nvidia")))
        .collect()
}

fn python_paths() -> Vec<PathBuf> {
    let output = Command::new("python3")
        .current_dir("/")
        .args(["-c", "import sys; print(*sys.path, sep='\\n')"])
        .output();
    output
        .iter()
        .flat_map(|output| {
            Vec::from_iter(
                String::from_utf8_lossy(&output.stdout)
                    .lines()
                    .map(PathBuf::from),
            )
        })
        .collect()
}

fn has_host_compiler() -> bool {
    env::var_os("NVCC_CCBIN").is_some()
        || env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .any(|bin| bin.join("g++").is_file())
}

impl Compiler {
    /// The one that `NVCC` or `NVRTC` names, or else nvcc, or else NVRTC.
    pub fn find() -> Option<Self> {
        let named = |variable| {
            env::var_os(variable)
                .filter(|path| !path.is_empty())
                .map(PathBuf::from)
        };
        let nvcc = || {
            roots()
                .map(|root| root.join("bin/nvcc"))
                .find(|path| path.is_file())
                .map(Self::Nvcc)
        };
        let libraries = || {
            roots()
                .flat_map(|root| LIBRARIES.map(|folder| entries(&root.join(folder))))
                .flatten()
        };
        let nvrtc = || {
            libraries()
                .find(|path| is_named(path, "libnvrtc.so"))
                .map(Self::Nvrtc)
        };
        let named = named("NVCC")
            .map(Self::Nvcc)
            .or_else(|| named("NVRTC").map(Self::Nvrtc));
        named.or_else(|| {
            if has_host_compiler() {
                nvcc().or_else(nvrtc)
            } else {
                nvrtc().or_else(nvcc)
            }
        })
    }

    pub fn path(&self) -> &Path {
        let (Self::Nvcc(path) | Self::Nvrtc(path)) = self;
        path
    }
}

/// The files beside NVRTC's `library` that it loads by name, and the folders of its toolkit's headers.
pub(super) fn companions(library: &Path) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let beside = library.parent().unwrap_or(library);
    let builtins = entries(beside)
        .into_iter()
        .filter(|path| is_named(path, "libnvrtc-builtins.so"));
    // Before CUDA 13, pip gives each part a root of its own.
    let within = [
        "include",
        "include/cccl",
        "targets/x86_64-linux/include",
        "../cuda_runtime/include",
        "../cuda_cccl/include",
        "../cuda_nvcc/include",
    ];
    let headers = within
        .map(|folder| beside.join("..").join(folder))
        .into_iter()
        .filter(|path| path.is_dir());
    (builtins.collect(), headers.collect())
}
