//! Finding a table's kernel in its source, and holding the table against its signature.

use anyhow::{Result, anyhow};
use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::Conventions;
use stridefuzz_oracles::syntax::{SyntaxError, hint};
use stridefuzz_vgpu::{KernelInfo, Parameter, VirtualGpu};

use super::compile::{self, Job};
use super::spec::{Param, Spec};
use crate::source::demangle;

/// A table's kernel, as PTX.
pub struct Entry {
    pub ptx: String,
    /// Mangled.
    pub name: String,
    /// The limit on dynamic shared memory that its launcher sets.
    pub max_shared: Option<u32>,
}

/// The mangled names of a module's kernels.
pub fn kernels_in(ptx: &str) -> Vec<&str> {
    let code = ptx
        .lines()
        .map(|line| line.split("//").next().unwrap_or(line));
    let mut words = code
        .flat_map(|line| line.split(|c: char| c.is_whitespace() || c == '('))
        .filter(|word| !word.is_empty());
    std::iter::from_fn(|| {
        words
            .find(|&word| word == ".entry")
            .and_then(|_| words.next())
    })
    .collect()
}

/// A name without the spaces, and the casts before template arguments, that spellings differ in.
fn plain(name: &str) -> String {
    let pieces = name.split('(').enumerate().map(|(i, piece)| {
        if i == 0 {
            piece
        } else {
            piece.split_once(')').map_or(piece, |(_, rest)| rest)
        }
    });
    pieces
        .flat_map(str::split_whitespace)
        .collect::<String>()
        .trim_start_matches("::")
        .into()
}

fn matching<'a>(ptx: &'a str, wanted: &str) -> Vec<&'a str> {
    let (kernels, wanted) = (kernels_in(ptx), plain(wanted));
    let such_that = |is_meant: &dyn Fn(&str) -> bool| {
        Vec::from_iter(
            kernels
                .iter()
                .copied()
                .filter(|name| *name == wanted || is_meant(&plain(&demangle(name)))),
        )
    };
    match such_that(&|name| name == wanted) {
        // Its namespace or template arguments may be left out.
        none if none.is_empty() => such_that(&|name| {
            let name = if wanted.contains('<') {
                name
            } else {
                name.split('<').next().unwrap_or(name)
            };
            name == wanted || name.ends_with(&format!("::{wanted}"))
        }),
        exact => exact,
    }
}

impl Entry {
    pub fn of(spec: &Spec, build: usize) -> Result<Self> {
        if let Some(build) = spec.builds.get(build) {
            return Ok(Self {
                ptx: build.ptx.clone(),
                name: build.entry.clone(),
                max_shared: Some(build.shared),
            });
        }
        let ((source, source_span), (wanted, span)) = (&spec.source, &spec.entry);
        let report = |span: &std::ops::Range<usize>, message| {
            spec.origin.report(SyntaxError::new(span.clone(), message))
        };
        if !source.is_file() {
            return Err(report(
                source_span,
                format!(
                    "there is no file {}; the path starts from this file's folder",
                    source.display()
                ),
            ));
        }
        let job = Job {
            flags: &spec.flags,
            folder: spec.origin.folder(),
            ..Job::new(source)
        };
        let mut ptx = compile::ptx(&job)?;
        let mut names: Vec<String> = matching(&ptx, wanted)
            .into_iter()
            .map(String::from)
            .collect();
        if names.is_empty() && wanted.contains('<') && !compile::is_ptx(source) {
            // The source does not make this instance, or spells it with other names for its types.
            let instantiated = compile::ptx(&Job {
                instance: Some(wanted),
                ..job
            })?;
            let (before, after) = (kernels_in(&ptx), kernels_in(&instantiated));
            let template = matching(&instantiated, wanted.split('<').next().unwrap_or(wanted));
            let added: Vec<_> = after
                .into_iter()
                .filter(|name| !before.contains(name))
                .collect();
            names = if added.is_empty() { template } else { added }
                .into_iter()
                .map(String::from)
                .collect();
            ptx = instantiated;
        }
        let spelt = |names: Vec<&str>| names.into_iter().map(demangle).collect::<Vec<_>>();
        match &names[..] {
            [name] => Ok(Self {
                name: name.clone(),
                ptx,
                max_shared: spec.max_shared,
            }),
            [] => {
                let advice = match spelt(kernels_in(&ptx)) {
                    none if none.is_empty() => {
                        r#"; it has none, and a template needs entry = "name<float>""#.into()
                    }
                    known => hint(wanted, known.iter().map(String::as_str)),
                };
                Err(report(
                    span,
                    format!("the source has no kernel named `{wanted}`{advice}"),
                ))
            }
            several => {
                let mut choices = spelt(several.iter().map(String::as_str).collect());
                choices.dedup();
                // Overloads differ only in their mangled names.
                let choices = if choices.len() == several.len() {
                    &choices[..]
                } else {
                    several
                };
                Err(report(
                    span,
                    format!(
                        "`{wanted}` is ambiguous; set `entry` to one of {}",
                        choices.join("; ")
                    ),
                ))
            }
        }
    }

    /// The table's conventions, with what the compiler's flags add to them.
    pub fn conventions(&self, spec: &Spec) -> Conventions {
        // CUDA's accurate functions use approximations that flush, but they scale around that.
        // Triton uses them bare.
        let is_bare = |word: &str| !word.contains(".approx") || !spec.builds.is_empty();
        let flushes = |word: &str| word.contains(".ftz") && is_bare(word);
        Conventions {
            flushes_subnormals: self.ptx.split_whitespace().any(flushes),
            tf32_products: self.ptx.contains(".tf32.tf32"),
            ..spec.conventions
        }
    }

    /// Fails unless the table's arguments fit the kernel's parameters.
    pub fn check_signature(&self, spec: &Spec, gpu: &VirtualGpu) -> Result<()> {
        let kernels =
            (gpu.inspect_named(&self.ptx, &self.name)).map_err(malformed(&spec.source.0))?;
        let kernel = kernels
            .iter()
            .find(|kernel| kernel.name == self.name)
            .ok_or_else(|| anyhow!("{} has no body", self.name))?;
        compare(spec, kernel).map_err(|error| spec.origin.report(error))
    }
}

pub fn inspect(gpu: &VirtualGpu, ptx: &str, source: &std::path::Path) -> Result<Vec<KernelInfo>> {
    gpu.inspect(ptx).map_err(malformed(source))
}

fn malformed(source: &std::path::Path) -> impl Fn((u32, String)) -> anyhow::Error {
    move |(line, why)| anyhow!("{}: PTX line {line}: {why}", source.display())
}

/// What a parameter can be declared as, going by its PTX type.
fn spellings(parameter: &Parameter) -> String {
    let bits = 8 * parameter.bytes;
    match (parameter.ty.as_str(), bits) {
        ("f32" | "f64", _) => parameter.ty.clone(),
        ("b8", 16) => "f16, bf16 or a struct of 2 bytes".into(),
        ("b8", _) => format!("a struct of {} bytes", parameter.bytes),
        (_, 64) => "a buffer, i64 or u64".into(),
        _ => format!("i{bits} or u{bits}"),
    }
}

fn fits(param: &Param, parameter: &Parameter) -> bool {
    let is_float = matches!(param.scalar, Some(DType::F32 | DType::F64));
    param.bytes == parameter.bytes as usize
        && (parameter.ty.starts_with('b')
            || parameter.ty.starts_with('f') == is_float
            || parameter.bytes == 2)
}

fn compare(spec: &Spec, kernel: &KernelInfo) -> Result<(), SyntaxError> {
    let name = demangle(&kernel.name);
    if spec.params.len() != kernel.params.len() {
        let each: Vec<_> = kernel.params.iter().map(spellings).collect();
        let message = format!(
            "{name} takes {} arguments, not {}: {}",
            each.len(),
            spec.params.len(),
            each.join("; ")
        );
        return Err(SyntaxError::new(spec.params_span.clone(), message));
    }
    match spec
        .params
        .iter()
        .zip(&kernel.params)
        .enumerate()
        .find(|(_, (param, parameter))| !fits(param, parameter))
    {
        Some((position, (param, parameter))) => {
            let given = param
                .scalar
                .map_or(format!("{} bytes wide", param.bytes), |dtype| {
                    dtype.to_string()
                });
            let message = format!(
                "`{}` is {given}, but argument {} of {name} is {}",
                param.name,
                position + 1,
                spellings(parameter)
            );
            Err(SyntaxError::new(param.span.clone(), message))
        }
        None => Ok(()),
    }
}
