//! A kernel case as a CUDA program that needs nothing of this project.

use std::fmt::Write;

use anyhow::{Result, anyhow};
use stridefuzz_oracles::array::{Answer, Fill};
use stridefuzz_oracles::kernel::KernelCase;
use stridefuzz_oracles::{DType, Number};

use super::compile::{self, Includes, Job};
use super::entry::Entry;
use super::expect::Expectation;
use super::extent::Extent;
use super::plan::Plan;
use super::{describe, file};
use crate::device_memory::landmarks;
use crate::source::demangle;

const SUPPORT: &str = include_str!("support.cuh");

/// Inputs and answers are spelt out, and a compiler slows down on more than this many.
const MAX_ELEMENTS: u64 = 1 << 18;

/// A longer input repeats this many elements. It is prime, so a wrapped index reads another value.
const PERIOD: u64 = 4099;

/// A program that exits with 1 if the fault shows. `notes` become its opening comment.
pub fn export(case: &KernelCase, notes: &[&str]) -> Result<String> {
    let spec = file::spec_of(case)?;
    let plan = Plan::of(&spec, case).map_err(|why| anyhow!(why))?;
    let entry = Entry::of(&spec, plan.build)?;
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
    let is_ptx = compile::is_ptx(&spec.source.0);
    let find_kernel = if is_ptx || !spec.builds.is_empty() {
        let ptx = match is_ptx {
            true => compile::read(&spec.source.0)?,
            false => entry.ptx.clone(),
        };
        writeln!(
            text,
            "static const char PTX[] = R\"ptx({})ptx\";\n",
            ptx.replace("\r\n", "\n")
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
    if let Some(bytes) = entry.max_shared {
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
    let counts = || plan.extents.iter().map(|extent| extent.count());
    let is_large = counts().fold(0, u64::saturating_add) > MAX_ELEMENTS;
    let planted = |index: usize| plan.fill(index)?.planted(plan.extents[index].span());
    let repeats = |index: usize| {
        is_large
            && plan.extents[index].count() > PERIOD
            && !matches!(plan.fill(index), Some(Fill::Values(_)))
            && planted(index).is_none()
    };
    for index in buffers().filter(|_| !is_refused) {
        let (arg, extent) = (&args[index], &plan.extents[index]);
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
        if let Some((fill, positions)) = plan.fill(index).zip(planted(index)).filter(|_| is_large) {
            let bytes = |position| {
                fill.element(arg.dtype, position)
                    .to_le_bytes()
                    .into_iter()
                    .take(size as usize)
            };
            writeln!(
                text,
                "    buffer_{name}.write(0, {});",
                literal(&vec![0; size as usize])
            )?;
            writeln!(text, "    buffer_{name}.repeat(1, {});", extent.span())?;
            for run in Vec::from_iter(positions).chunk_by(|a, b| a + 1 == *b) {
                let bytes: Vec<_> = run.iter().copied().flat_map(bytes).collect();
                writeln!(
                    text,
                    "    buffer_{name}.write({}, {});",
                    run[0],
                    literal(&bytes)
                )?;
            }
            continue;
        }
        let runs = match repeats(index) {
            true => Extent::row(PERIOD.min(extent.span())).runs(),
            false => extent.runs(),
        };
        let mut inputs: Vec<_> = plan.input_runs(index, &runs).collect();
        if arg.buffer().is_some_and(|buffer| buffer.zeroed) {
            let zeros = |position| (position, vec![0; (runs.len * size) as usize]);
            inputs.extend(runs.starts().into_iter().map(zeros));
        }
        for (position, bytes) in &inputs {
            writeln!(
                text,
                "    buffer_{name}.write({position}, {});",
                literal(bytes)
            )?;
        }
        if repeats(index) && !inputs.is_empty() {
            writeln!(
                text,
                "    buffer_{name}.repeat({}, {});",
                runs.len,
                extent.span()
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
    let conventions = entry.conventions(plan.spec);
    let all = |index: usize| Vec::from_iter(0..plan.extents[index].count());
    let answers: Vec<_> = if is_large {
        let stored_at = |index, position| {
            if repeats(index) {
                position % PERIOD
            } else {
                position
            }
        };
        let some = |index: usize| {
            let mut positions = landmarks(plan.extents[index].count(), args[index].dtype);
            positions.sort_unstable();
            positions.dedup();
            let (positions, expected) = expectation.affordable_answers(
                plan,
                (index, &positions),
                &conventions,
                &stored_at,
            )?;
            Some((index, positions, expected))
        };
        buffers().filter_map(some).collect()
    } else {
        let answers = expectation.answers(plan, &conventions)?.into_iter();
        answers
            .map(|(index, expected)| (index, all(index), expected))
            .collect()
    };
    for (index, positions, expected) in answers {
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
        for (at, position) in positions.iter().enumerate() {
            let answer = expected.answer(at);
            let [low, high] = ends(&answer, dtype);
            writeln!(
                text,
                "        {{{position}, {low:#x}, {high:#x}, \"{}\"}},",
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
