//! Drafting a kernel file from the signatures in a source file.

mod c;
mod guess;
mod triton;

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
pub(super) use c::dtype_in_c;
use guess::{Guess, Shape};
use stridefuzz_oracles::syntax::quote;
use stridefuzz_vgpu::{KernelInfo, VirtualGpu};

use super::compile::{self, Job};
use super::entry::inspect;
use super::locate;
use super::triton::is_python;
use crate::source::demangle;

/// What a kernel of one dimension usually calls its length.
const LENGTHS: [&str; 8] = [
    "n",
    "len",
    "length",
    "size",
    "count",
    "numel",
    "num_elements",
    "n_elements",
];
const USUAL_BLOCK: u64 = 256;

const PREAMBLE: &str = "\
# A draft. Each line marked GUESS is something that the signature does not tell: check it against
# the code that launches the kernel, or a finding may be this file's mistake and not the kernel's.
";

/// A kernel file for `folder`, with a table for each kernel in `source`.
pub fn draft(source: &Path, flags: &[String], folder: &Path) -> Result<String> {
    let path = source.canonicalize();
    let path = path.with_context(|| format!("cannot read {}", source.display()))?;
    let path = locate::relative(&path, folder);
    let mut settings = format!("source  = {}\n", quote(&path.to_string_lossy()));
    if is_python(source) {
        ensure!(flags.is_empty(), "Triton takes no flags");
        return Ok(PREAMBLE.to_owned() + &triton::tables(source, &settings)?);
    }
    let job = Job {
        flags,
        folder,
        ..Job::new(source)
    };
    let (gpu, text) = (VirtualGpu::load()?, compile::read(source)?);
    let mut ptx = compile::ptx(&job)?;
    let tokens = if compile::is_ptx(source) {
        Vec::new()
    } else {
        c::tokens(&text)
    };
    let definitions = c::kernels(&tokens);

    // A template that the file never instantiates is tried with the likeliest arguments.
    let mut kernels = inspect(gpu, &ptx, source)?;
    let instance = definitions
        .first()
        .filter(|(_, first)| kernels.is_empty() && !first.template.is_empty());
    if let Some((name, definition)) = instance {
        let instance = format!(
            "{name}<{}>",
            guess::template_arguments(&tokens, definition).join(", ")
        );
        ptx = compile::ptx(&Job {
            instance: Some(&instance),
            ..job
        })
        .with_context(|| format!("{name} is a template, and {instance} was tried"))?;
        kernels = inspect(gpu, &ptx, source)?;
    }
    ensure!(!kernels.is_empty(), "{} has no kernel", source.display());

    if !flags.is_empty() {
        writeln!(
            settings,
            "flags   = [{}]",
            Vec::from_iter(flags.iter().map(|flag| quote(flag))).join(", ")
        )?;
    }
    let names: Vec<_> = kernels
        .iter()
        .map(|kernel| demangle(&kernel.name))
        .collect();
    let (mut file, mut tables) = (String::from(PREAMBLE), Vec::new());
    for (kernel, name) in kernels.iter().zip(&names) {
        let base = name
            .split('<')
            .next()
            .and_then(|path| path.rsplit("::").next())
            .unwrap_or(name);
        let is_it = |(known, definition): &&(&str, c::Definition<'_>)| {
            *known == base && definition.params.len() == kernel.params.len()
        };
        let guesses = match definitions.iter().find(is_it) {
            Some((_, definition)) => guess::from_source(definition, name, kernel),
            None => guess::from_ptx(&ptx, kernel),
        };
        let entry = if names.iter().filter(|other| *other == name).count() > 1 {
            &kernel.name
        } else {
            name
        };
        let table = table_name(entry, &tables);
        write!(file, "\n[{table}]\n{settings}")?;
        if table != *entry {
            writeln!(
                file,
                "entry   = {}{}",
                quote(entry),
                if instance.is_some() {
                    "  # GUESS: the template's arguments"
                } else {
                    ""
                }
            )?;
        }
        file += &body(&guesses, &ptx, kernel)?;
        tables.push(table);
    }
    Ok(file)
}

/// A bare key of TOML that is not `taken`.
fn table_name(entry: &str, taken: &[String]) -> String {
    let words = entry
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("_");
    while taken.contains(&name) {
        name.push('_');
    }
    name
}

fn body(guesses: &[Guess], ptx: &str, kernel: &KernelInfo) -> Result<String> {
    let sizes = || {
        guesses
            .iter()
            .filter(|guess| guess.shape == Shape::Size)
            .map(|guess| guess.name.as_str())
    };
    let length = sizes()
        .find(|name| LENGTHS.contains(&name.to_lowercase().as_str()))
        .or(sizes().next());
    let length = length.unwrap_or(if guesses.iter().any(|guess| guess.name == "N") {
        "LENGTH"
    } else {
        "N"
    });
    let mut text = String::from("args    = [\n");
    for guess in guesses {
        let (declaration, doubt) = guess.declare(length);
        match doubt {
            Some(doubt) => writeln!(
                text,
                "    {:<32} # GUESS: {doubt}",
                quote(&declaration) + ","
            ),
            None => writeln!(text, "    {},", quote(&declaration)),
        }?;
    }
    let code = guess::code_of(ptx, kernel);
    let limit = |directive| {
        code.split_once(directive)?
            .1
            .split(|c: char| !c.is_ascii_digit())
            .find(|digits| !digits.is_empty())?
            .parse()
            .ok()
    };
    let block = limit(".reqntid")
        .or(limit(".maxntid"))
        .unwrap_or(USUAL_BLOCK);
    text += "]\n";
    text += &marked(
        format!("grid    = \"ceil_div({length}, {block})\""),
        "one thread to an element",
    );
    text += &marked(
        format!("block   = {block}"),
        "up to three axes, as in [16, 16]",
    );
    if ptx.contains(".extern .shared") {
        text += &marked(
            format!("shared  = {}", 8 * block),
            "bytes of dynamic shared memory",
        );
    }
    if sizes().next().is_none() {
        text += &marked(
            format!("require = [\"{length} % {block} == 0\"]"),
            "the kernel is told no length",
        );
    } else {
        writeln!(text, "# require = [\"{length} >= 1\"]")?;
    }
    let named = |access: &[&str]| {
        guesses.iter().find(|guess| matches!(guess.shape, Shape::Buffer { access: own, .. } if access.contains(&own)))
    };
    let [output, input] =
        [named(&["out", "inout"]), named(&["in"])].map(|guess| guess.map(|it| it.name.as_str()));
    Ok(text + &example_expect(output, input))
}

fn marked(line: String, doubt: &str) -> String {
    format!("{line:<36} # GUESS: {doubt}\n")
}

fn example_expect(output: Option<&str>, input: Option<&str>) -> String {
    format!(
        "# Without `expect`, only memory, races and barriers are checked. It reads as NumPy does:\n\
         # expect  = \"{} = 2 * {}\"\n",
        output.unwrap_or("y"),
        input.unwrap_or("x")
    )
}
