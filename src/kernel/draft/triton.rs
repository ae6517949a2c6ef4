//! Drafting the tables of a file's Triton kernels.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;

use super::{LENGTHS, marked};
use crate::kernel::triton::ask;

/// Parts of the names that scalars usually have when they are not integers.
const FLOATS: [&str; 5] = ["eps", "alpha", "beta", "scale", "prob"];

#[derive(Deserialize)]
struct Kernel {
    name: String,
    params: Vec<Param>,
}

#[derive(Deserialize)]
struct Param {
    name: String,
    /// If it is a pointer.
    access: Option<String>,
    is_constexpr: bool,
    /// By a decorator or a default.
    is_supplied: bool,
}

impl Param {
    fn is_like(&self, words: &[&str]) -> bool {
        let name = self.name.to_lowercase();
        words.iter().any(|word| name.contains(word))
    }
}

/// `settings` are the lines that every table starts with.
pub fn tables(source: &Path, settings: &str) -> Result<String> {
    let request = serde_json::json!({ "source": source.canonicalize()?.to_string_lossy() });
    let kernels: Vec<Kernel> = ask("draft", &request)?.map_err(|it| anyhow!(it.message))?;
    ensure!(
        !kernels.is_empty(),
        "{} has no @triton.jit function",
        source.display()
    );
    let mut text = String::new();
    for kernel in kernels {
        write!(
            text,
            "\n[{}]\n{settings}{}",
            kernel.name,
            body(&kernel.params)?
        )?;
    }
    Ok(text)
}

fn body(params: &[Param]) -> Result<String> {
    let (constexprs, passed): (Vec<_>, Vec<_>) = params.iter().partition(|it| it.is_constexpr);
    let sizes = || (passed.iter()).filter(|it| it.access.is_none() && !it.is_like(&FLOATS));
    let length = sizes().find(|it| LENGTHS.contains(&it.name.to_lowercase().as_str()));
    let length = length.or(sizes().find(|it| !it.is_like(&["stride"])));
    let length = length.map_or("N", |param| &param.name);
    let mut text = String::from("args    = [\n");
    for Param { name, access, .. } in &passed {
        let (declaration, doubt) = match access {
            Some(access) => (format!("{access} f32[{length}]"), "the type and the shape"),
            None if name == length => ("i32".into(), "Triton passes 2^31 and more as i64"),
            None if sizes().any(|size| size.name == *name) => {
                ("i32".into(), "this size is in no shape yet")
            }
            None => ("f32".into(), "the type"),
        };
        text += &marked(format!("    \"{name}: {declaration}\","), doubt);
    }
    text += "]\n";
    let is_flag = |param: &Param| {
        let starts = ["HAS_", "IS_", "USE_", "EVEN_"];
        starts.iter().any(|start| param.name.starts_with(start))
    };
    let values: Vec<_> = (constexprs.iter().filter(|param| !param.is_supplied))
        .map(|it| {
            format!(
                "{} = {}",
                it.name,
                if is_flag(it) { "false" } else { "128" }
            )
        })
        .collect();
    if !values.is_empty() {
        text += &marked(
            format!("constants = {{ {} }}", values.join(", ")),
            "the values",
        );
    }
    text += &match constexprs.iter().find(|it| it.is_like(&["block", "tile"])) {
        Some(block) => marked(
            format!("grid    = \"ceil_div({length}, {})\"", block.name),
            "one program to a block of elements",
        ),
        None => marked(
            format!("grid    = \"{length}\""),
            "one program to an element",
        ),
    };
    writeln!(text, "# require = [\"{length} >= 1\"]")?;
    let named = |wanted: &[&str]| {
        let has_it = |it: &&&Param| wanted.contains(&it.access.as_deref().unwrap_or_default());
        passed.iter().find(has_it).map(|param| param.name.as_str())
    };
    Ok(text + &super::example_expect(named(&["out", "inout"]), named(&["in"])))
}
