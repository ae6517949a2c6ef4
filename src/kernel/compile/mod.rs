//! Turning a `.cu` file into PTX with line information, and remembering the result.

mod includes;
mod nvrtc;
mod toolkit;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
pub use includes::Includes;
pub use toolkit::{Compiler, install_command};

use super::locate;
use crate::entropy::hash;
use crate::source;

/// Each default, with the starts of the flags that replace it. The virtual GPU is an sm_80.
const DEFAULTS: [(&str, &[&str]); 3] = [
    (
        "-arch=compute_80",
        &["-arch", "--gpu-architecture", "-gencode", "--generate-code"],
    ),
    ("-std=c++17", &["-std", "--std"]),
    (
        "-lineinfo",
        &["-lineinfo", "--generate-line-info", "-G", "--device-debug"],
    ),
];

/// Variables that change what nvcc does.
const VARIABLES: [&str; 5] = [
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "NVCC_CCBIN",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
];

#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// A `.cu` or a `.ptx` file.
    pub source: &'a Path,
    pub flags: &'a [String],
    /// Where relative paths among the flags start.
    pub folder: &'a Path,
    /// An instance of a template to make, such as `scale<float, 4>`.
    pub instance: Option<&'a str>,
}

impl<'a> Job<'a> {
    pub fn new(source: &'a Path) -> Self {
        Self {
            source,
            flags: &[],
            folder: Path::new("."),
            instance: None,
        }
    }

    fn all_flags(&self) -> Vec<String> {
        let is_given = |starts: &[&str]| {
            self.flags
                .iter()
                .any(|flag| starts.iter().any(|start| flag.starts_with(start)))
        };
        let defaults = DEFAULTS
            .iter()
            .filter(|(_, starts)| !is_given(starts))
            .map(|(flag, _)| flag.to_string());
        defaults.chain(self.flags.iter().cloned()).collect()
    }
}

pub fn is_ptx(source: &Path) -> bool {
    source
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("ptx"))
}

pub fn read(path: &Path) -> Result<String> {
    source::read_text(path, "a source file", source::MAX_SOURCE_BYTES)
}

/// The PTX of a job's source. An error of the compiler's is given as the compiler gave it.
pub fn ptx(job: &Job<'_>) -> Result<String> {
    let source = &job
        .source
        .canonicalize()
        .with_context(|| format!("cannot read {}", job.source.display()))?;
    let (job, folder) = (&Job { source, ..*job }, source.parent().unwrap_or(source));
    if is_ptx(source) {
        return Ok(with_sources_found(&read(source)?, folder));
    }
    let Some(compiler) = Compiler::find() else {
        bail!(
            "{} needs a CUDA compiler, and none was found. To install one:\n  {}",
            source.display(),
            install_command()
        );
    };
    let cached = cache_path(job, &compiler)?;
    if let Some(ptx) = cached
        .as_ref()
        .and_then(|path| std::fs::read_to_string(path).ok())
    {
        return Ok(ptx);
    }
    let ptx = compiler
        .compile(job)
        .with_context(|| format!("cannot compile {}", locate::for_display(source)))?;
    // Without a cache it is only slower.
    let _ = cached.map(|path| store(&path, &ptx));
    Ok(ptx)
}

impl Compiler {
    pub fn compile(&self, job: &Job<'_>) -> Result<String> {
        match self {
            Self::Nvcc(nvcc) => run_nvcc(nvcc, job),
            Self::Nvrtc(library) => nvrtc::compile(library, job),
        }
    }
}

fn run_nvcc(nvcc: &Path, job: &Job<'_>) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let (wrapper, output) = (
        scratch.path().join("instance.cu"),
        scratch.path().join("kernel.ptx"),
    );
    let mut command = Command::new(nvcc);
    command
        .current_dir(job.folder)
        .args(["--ptx", "-x", "cu"])
        .args(job.all_flags())
        .arg("-o")
        .arg(&output);
    if let Some(instance) = job.instance {
        std::fs::write(
            &wrapper,
            format!(
                "#include \"{}\"\nvoid* stridefuzz_instance = (void*){instance};\n",
                job.source.display()
            ),
        )?;
    }
    // nvcc hands its arguments to a shell, so the part of the path that it needs no more is left out.
    let input = if job.instance.is_some() {
        wrapper
    } else {
        Path::new(".").join(locate::relative(job.source, job.folder))
    };
    let done = command
        .arg(input)
        .output()
        .with_context(|| format!("cannot run {}", nvcc.display()))?;
    ensure!(
        done.status.success(),
        "nvcc says:\n{}",
        source::decode(&[done.stdout, done.stderr].concat()).trim_end()
    );
    read(&output)
}

/// Named for everything that the PTX depends on. `None` if that cannot be known.
fn cache_path(job: &Job<'_>, compiler: &Compiler) -> Result<Option<PathBuf>> {
    let Some(files) = Includes::new(job).all_files()? else {
        return Ok(None);
    };
    let installed = compiler
        .path()
        .metadata()
        .map(|file| (file.len(), file.modified().ok()))
        .ok();
    let settings = (
        compiler.path(),
        installed,
        job.all_flags(),
        job.instance,
        VARIABLES.map(std::env::var_os),
    );
    Ok(cache_file(&format!("{settings:?} {files:?}"), "ptx"))
}

pub(super) fn cache_file(key: &str, extension: &str) -> Option<PathBuf> {
    let name = format!("stridefuzz/ptx/{:016x}.{extension}", hash(key.as_bytes()));
    Some(dirs::cache_dir()?.join(name))
}

pub(super) fn store(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let file = tempfile::NamedTempFile::new_in(folder)?;
    std::fs::write(&file, text)?;
    Ok(file.persist(path).map(drop)?)
}

/// Points the table of source files at where they are now, so that reports can quote them.
fn with_sources_found(ptx: &str, folder: &Path) -> String {
    let repoint = |line: &str| {
        let (start, rest) = line
            .split_once('"')
            .filter(|(start, _)| start.trim_start().starts_with(".file"))?;
        let (written, end) = rest.split_once('"')?;
        let found = locate::find(Path::new(written), folder)?;
        // The assembler takes only ASCII, so other bytes are written in octal, as nvcc writes them.
        let escaped = |&byte: &u8| match byte {
            b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
            _ => format!("\\{byte:03o}"),
        };
        let bytes = found.as_os_str().as_encoded_bytes();
        let path: String = bytes.iter().map(escaped).collect();
        Some(format!("{start}\"{path}\"{end}"))
    };
    ptx.lines()
        .map(|line| repoint(line).unwrap_or_else(|| line.into()) + "\n")
        .collect()
}
