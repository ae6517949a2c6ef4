//! A kernel case as a CUDA program that needs nothing of this project.

use std::fmt::Write;

use anyhow::{Result, anyhow, ensure};
use stridefuzz_oracles::array::Answer;
use stridefuzz_oracles::kernel::KernelCase;
use stridefuzz_oracles::{DType, Number};

use super::compile::{self, Includes, Job};
use super::entry::Entry;
use super::expect::Expectation;
use super::plan::Plan;
use super::{describe, file};
use crate::source::demangle;

const SUPPORT: &str = include_str!("support.cuh");

/// Inputs and answers are spelt out, and a compiler slows down on more than this many.
const MAX_ELEMENTS: u64 = 1 << 18;

/// A program that exits with 1 if the fault shows. `notes` become its opening comment.
pub fn export(case: &KernelCase, notes: &[&str]) -> Result<String> {
    let spec = file::spec_of(case)?;
    let (plan, entry) = (
        Plan::of(&spec, case).map_err(|why| anyhow!(why))?,
        Entry::of(&spec)?,
    );
    let mut text = String::new();
    for line in notes
        .iter()
        .copied()
        .map(String::from)
        .chain(describe(case))
    {
        writeln!(
            text,
            "// {}",
            crate::report::printable(&line).trim_end_matches('\\')
        )?;
    }
    let job = Job {
        flags: &spec.flags,
        folder: spec.origin.folder(),
        ..Job::new(&spec.source.0)
    };
    let flags: String = Includes::other_flags(&job)
        .map(|flag| format!(" {}", shell_words::quote(flag)))
        .collect();
    writeln!(
        text,
        "//\n//   nvcc -arch=native -std=c++17 -lineinfo{} repro.cu -o repro && ./repro",
        crate::report::printable(&flags)
    )?;
    writeln!(
        text,
        "//   compute-sanitizer ./repro bare    (or with --tool racecheck, initcheck or synccheck)\n"
    )?;
    writeln!(text, "{SUPPORT}")?;

    let name = demangle(&entry.name);
    let find_kernel = if compile::is_ptx(&spec.source.0) {
        writeln!(
            text,
            "static const char PTX[] = R\"ptx({})ptx\";\n",
            compile::read(&spec.source.0)?.replace("\r\n", "\n")
        )?;
        format!(
            "    cudaLibrary_t library;  // needs CUDA 12.8\n    cudaKernel_t kernel;\n    \
             repro::check(cudaLibraryLoadData(&library, PTX, 0, 0, 0, 0, 0, 0), \"loading the PTX\");\n    \
             repro::check(cudaLibraryGetKernel(&kernel, library, \"{}\"), \"finding the kernel\");\n",
            entry.name
        )
    } else {
        let source = Includes::new(&job).flattened()?;
        writeln!(
            text,
            "#define main main_of_the_source\n{source}#undef main\n#line 1 \"repro.cu\"\n"
        )?;
        format!(
            "    auto kernel = &::{};\n",
            name.replace("(anonymous namespace)::", "")
        )
    };
    writeln!(
        text,
        "int main(int argc, char**)\n{{\n    if (argc > 1) repro::guard = 0;\n{find_kernel}"
    )?;
    if let Some(bytes) = spec.max_shared {
        let call = format!(
            "cudaFuncSetAttribute((const void*)kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, {bytes})"
        );
        writeln!(
            text,
            "    repro::check({call}, \"raising the shared memory\");"
        )?;
    }
    run(&mut text, &plan, &entry)?;
    Ok(text + "    return repro::finish();\n}\n")
}

fn run(text: &mut String, plan: &Plan<'_>, entry: &Entry) -> Result<()> {
    let args = &plan.spec.args;
    let buffers = || (0..args.len()).filter(|&index| args[index].buffer().is_some());
    // A launch that the card refuses needs no data, however large its buffers are.
    let is_refused = plan.excess().is_some();
    let elements = plan
        .extents
        .iter()
        .fold(0, |sum: u64, extent| sum.saturating_add(extent.count()));
    ensure!(
        is_refused || elements <= MAX_ELEMENTS,
        "the case has {elements} elements, and a program holds {MAX_ELEMENTS}; shrink it first"
    );
    for index in buffers().filter(|_| !is_refused) {
        let (arg, extent, runs) = (
            &args[index],
            &plan.extents[index],
            plan.extents[index].runs(),
        );
        let (name, size, offset) = (
            &arg.name,
            arg.dtype.size() as u64,
            plan.choices[index].offset,
        );
        let (bytes, [shape, strides]) = (
            extent.span() * size + extent.pad,
            [&extent.shape, &extent.strides].map(|axes| list(axes.iter())),
        );
        writeln!(
            text,
            "    repro::Buffer buffer_{name}(\"{name}\", {size}, {offset}, {bytes}, {{{shape}}}, {{{strides}}});"
        )?;
        for (position, bytes) in plan.input_runs(index, &runs) {
            writeln!(
                text,
                "    buffer_{name}.write({position}, {});",
                literal(&bytes)
            )?;
        }
        for position in runs
            .starts()
            .into_iter()
            .filter(|_| arg.buffer().is_some_and(|buffer| buffer.zeroed))
        {
            writeln!(
                text,
                "    buffer_{name}.zero({position}, {});",
                runs.len * size
            )?;
        }
    }
    if !plan.geometry.is_skipped() {
        let number = |n: i128| u32::try_from(n).unwrap_or(u32::MAX);
        let [grid, block] = [plan.geometry.grid, plan.geometry.block]
            .map(|axes| list(axes.into_iter().map(number)));
        writeln!(
            text,
            "\n    repro::launch((const void*)kernel, dim3({grid}), dim3({block}), {}, {{",
            number(plan.geometry.shared)
        )?;
        for (position, bytes) in plan.parameters(|_| 0).iter().enumerate() {
            let pointers = buffers().filter(|&index| args[index].param == position && !is_refused);
            let pointers: String = pointers
                .map(|index| {
                    format!(
                        ".pointer({}, buffer_{})",
                        args[index].offset, args[index].name
                    )
                })
                .collect();
            writeln!(
                text,
                "        repro::Parameter({}){pointers},  // {}",
                literal(bytes),
                plan.spec.params[position].name
            )?;
        }
        writeln!(text, "    }});\n")?;
    }
    if is_refused {
        return Ok(());
    }
    let expectation = Expectation::new(plan).map_err(|error| plan.spec.origin.report(error))?;
    for (index, expected) in expectation.answers(plan, &entry.conventions(plan.spec))? {
        let dtype = args[index].dtype;
        let infinity = if dtype.is_float() {
            dtype.encode(Number::Float(f64::INFINITY))
        } else {
            0
        };
        writeln!(
            text,
            "    buffer_{}.compare({infinity:#x}, {{",
            args[index].name
        )?;
        for answer in
            (0..plan.extents[index].count() as usize).map(|position| expected.answer(position))
        {
            let [low, high] = ends(&answer, dtype);
            writeln!(
                text,
                "        {{{low:#x}, {high:#x}, \"{}\"}},",
                dtype.spell(answer.nominal(dtype))
            )?;
        }
        writeln!(text, "    }});")?;
    }
    Ok(buffers()
        .try_for_each(|index| writeln!(text, "    buffer_{}.check_guards();", args[index].name))?)
}

fn list(numbers: impl Iterator<Item = impl ToString>) -> String {
    numbers
        .map(|number| number.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

/// The bytes as a string of C, and their number.
fn literal(bytes: &[u8]) -> String {
    let lines = bytes.chunks(24).map(|line| {
        line.iter()
            .map(|byte| format!("\\x{byte:02x}"))
            .collect::<String>()
    });
    format!(
        "\"{}\", {}",
        lines.collect::<Vec<_>>().join("\"\n        \""),
        bytes.len()
    )
}

/// The bits of a least and a greatest value between which every right one lies.
fn ends(answer: &Answer, dtype: DType) -> [u64; 2] {
    let float = |x: f64| dtype.encode(Number::Float(x));
    match *answer {
        Answer::Bits(bits) => [bits; 2],
        Answer::OneOf(ref choices) => {
            let order = |a: &&u64, b: &&u64| {
                dtype
                    .decode(**a)
                    .to_f64()
                    .total_cmp(&dtype.decode(**b).to_f64())
            };
            [choices.iter().min_by(order), choices.iter().max_by(order)]
                .map(|end| end.copied().unwrap_or_default())
        }
        // Either end may be a zero, which then has either sign.
        Answer::Near { value, bound } => [float(-(bound - value)), float(value + bound + 0.0)],
        Answer::Any if dtype.is_float() => [float(f64::NEG_INFINITY), float(f64::NAN)],
        Answer::Any => [0, u64::MAX],
    }
}
