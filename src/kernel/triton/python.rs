//! Asking the active environment's Python, and remembering its replies.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::entropy::hash;
use crate::kernel::compile::{cache_file, read, store};

macro_rules! scripts {
    ($($name:literal),*) => { [$(($name, include_str!($name))),*] };
}

const SCRIPTS: [(&str, &str); 7] = scripts![
    "triton_main.py",
    "triton_compile.py",
    "triton_draft.py",
    "triton_launches.py",
    "triton_load.py",
    "triton_slice.py",
    "triton_trace.py"
];

/// The starts of the variables that change which Triton is found, or what it does.
const VARIABLES: [&str; 5] = ["PATH", "PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX", "TRITON_"];

#[derive(Deserialize)]
pub struct Mistake {
    /// The key of the table that it is about.
    pub key: String,
    pub message: String,
}

#[derive(Deserialize)]
struct Reply<T> {
    result: Result<T, Mistake>,
    inputs: Inputs,
}

/// All that Python read on the way to a reply.
#[derive(Deserialize)]
struct Inputs {
    files: Vec<PathBuf>,
    variables: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Remembered {
    stamp: u64,
    reply: String,
}

impl Inputs {
    /// Changes when one of them does.
    fn stamp(&self) -> u64 {
        let stamp = |file: &PathBuf| {
            let facts = file.metadata().ok()?;
            Some((facts.len(), facts.modified().ok()?))
        };
        let files: Vec<_> = self.files.iter().map(stamp).collect();
        // A worker differs from its supervisor in this program's own variables.
        let theirs = self
            .variables
            .iter()
            .filter(|it| !it.starts_with("STRIDEFUZZ"));
        let variables: Vec<_> = theirs.map(std::env::var_os).collect();
        hash(format!("{files:?} {variables:?}").as_bytes())
    }
}

/// Has `triton_main.py` do a task. The request names the `source` that it is about.
pub fn ask<T: DeserializeOwned>(
    task: &str,
    request: &impl Serialize,
) -> Result<Result<T, Mistake>> {
    let request = serde_json::to_value(request)?;
    let source = read(request["source"].as_str().unwrap_or_default().as_ref())?;
    let mut variables: Vec<_> = std::env::vars_os().collect();
    variables.retain(|(name, _)| {
        VARIABLES
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
    });
    variables.sort();
    let cached = cache_file(
        &format!("{task} {request} {source} {variables:?} {SCRIPTS:?}"),
        "json",
    );
    let recall = |path| {
        let remembered: Remembered = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
        let reply: Reply<T> = serde_json::from_str(&remembered.reply).ok()?;
        (reply.inputs.stamp() == remembered.stamp).then_some(reply.result)
    };
    if let Some(result) = cached.as_ref().and_then(recall) {
        return Ok(result);
    }
    let text = run(task, &request.to_string())?;
    let reply: Reply<T> = serde_json::from_str(&text)?;
    if let (Some(path), Ok(_)) = (cached, &reply.result) {
        let remembered = Remembered {
            stamp: reply.inputs.stamp(),
            reply: text,
        };
        // Without a cache it is only slower.
        let _ = store(&path, &serde_json::to_string(&remembered)?);
    }
    Ok(reply.result)
}

/// The active environment's interpreter.
pub fn executable() -> PathBuf {
    let named = |variable| std::env::var_os(variable).filter(|path| !path.is_empty());
    let in_environment = || Some(PathBuf::from(named("VIRTUAL_ENV")?).join("bin/python"));
    (named("PYTHON").map(PathBuf::from).or_else(in_environment)).unwrap_or("python3".into())
}

fn run(task: &str, request: &str) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let at = |name: &str| scratch.path().join(name);
    for (name, text) in SCRIPTS.into_iter().chain([("request", request)]) {
        std::fs::write(at(name), text)?;
    }
    let python = executable();
    let status = Command::new(&python)
        .args(["-B", "-Wignore"])
        .arg(at(SCRIPTS[0].0))
        .arg(task)
        .args([at("request"), at("reply")])
        // Triton's own cache would give the lines of another copy of the source.
        .env("TRITON_CACHE_DIR", at("cache"))
        .env_remove("TRITON_INTERPRET")
        .env_remove("TRITON_DISABLE_LINE_INFO")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .status()
        .with_context(|| {
            format!(
                "a .py source needs Python, and {} cannot be run",
                python.display()
            )
        })?;
    ensure!(status.success(), "{} ended with {status}", python.display());
    read(&at("reply"))
}
