//! `llvm-mc`, which reports each line that it refuses and goes on with the next.

use std::collections::HashMap;

use stridefuzz::SubjectError;
use stridefuzz::encoding::{Direction, Isa, Outcomes, Subject, Word};

use crate::tool::{Tool, complaint};

pub struct Assembler(Tool);

impl Assembler {
    pub fn open() -> Result<Self, SubjectError> {
        let tool = Tool::find("llvm-mc")?;
        // A build without the AMDGPU target is a broken set-up, not a finding.
        tool.run(&["-triple=amdgcn"], b"")?;
        Ok(Self(tool))
    }

    /// For each line of `input`, what was printed or the complaint.
    fn lines(&self, isa: Isa, mode: &str, input: &[String]) -> Outcomes<String> {
        let processor = match isa {
            Isa::Si => "-mcpu=tahiti",
            Isa::Ci => "-mcpu=bonaire",
            Isa::Vi => "-mcpu=tonga",
            Isa::Gfx9 => "-mcpu=gfx900",
            Isa::Gfx10 => "-mcpu=gfx1010",
        };
        let output = self.0.output(
            &["-triple=amdgcn", processor, mode],
            (input.join("\n") + "\n").as_bytes(),
        )?;
        let mut refusals = HashMap::new();
        for (line, message) in String::from_utf8_lossy(&output.stderr)
            .lines()
            .filter_map(refusal)
        {
            refusals.entry(line).or_insert_with(|| message.to_owned());
        }
        let text = String::from_utf8_lossy(&output.stdout);
        let printed: Vec<_> = text
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with(['.', ';']))
            .collect();
        if printed.len() + refusals.len() != input.len() {
            let counts = format!(
                "{} results and {} errors for {} lines",
                printed.len(),
                refusals.len(),
                input.len()
            );
            return Err(format!("llvm-mc gives {counts}\n{}", complaint(&output)).into());
        }
        let mut printed = printed.into_iter().map(String::from);
        let outcomes = (1..=input.len()).filter_map(|line| {
            refusals
                .remove(&line)
                .map(Err)
                .or_else(|| printed.next().map(Ok))
        });
        Ok(outcomes.collect())
    }
}

/// The line number and message of a diagnostic that stands in for a result.
fn refusal(diagnostic: &str) -> Option<(usize, &str)> {
    let (line, rest) = diagnostic.strip_prefix("<stdin>:")?.split_once(':')?;
    let (_, rest) = rest.split_once(": ")?;
    let invalid = || {
        rest.strip_prefix("warning: ")
            .filter(|message| message.starts_with("invalid"))
    };
    Some((
        line.parse().ok()?,
        rest.strip_prefix("error: ").or_else(invalid)?,
    ))
}

/// The bytes of `... ; encoding: [0x00,0x04]`.
fn encoding(line: &str) -> Option<Vec<u8>> {
    let bytes = line
        .split_once("encoding: [")?
        .1
        .strip_suffix(']')?
        .split(',');
    bytes
        .map(|byte| u8::from_str_radix(byte.strip_prefix("0x")?, 16).ok())
        .collect()
}

impl Subject for Assembler {
    fn supports(&self, isa: Isa, direction: Direction) -> bool {
        // Asked to disassemble for SI or CI, LLVM aborts with a message that says it cannot.
        direction == Direction::Assemble || isa >= Isa::Vi
    }

    fn batch(&self) -> usize {
        1000
    }

    fn assemble(&mut self, isa: Isa, lines: &[String]) -> Outcomes<Vec<u8>> {
        let outcomes =
            self.lines(isa, "-show-encoding", lines)?
                .into_iter()
                .map(|outcome| match outcome {
                    Ok(line) => Ok(Ok(encoding(&line)
                        .ok_or_else(|| format!("llvm-mc shows no encoding\n{line}"))?)),
                    Err(message) => Ok(Err(message)),
                });
        outcomes.collect()
    }

    fn disassemble(&mut self, isa: Isa, words: &[Word]) -> Outcomes<String> {
        // In brackets, the rest of a refused word is not taken for another instruction.
        let lines: Vec<_> = words.iter().map(|word| format!("{word:?}")).collect();
        let outcomes = self.lines(isa, "-disassemble", &lines)?.into_iter();
        // LLVM prints some words that it cannot decode, with a comment that says so.
        let unless_marked = |text: String| {
            if text.to_lowercase().contains("/*invalid") {
                Err(text)
            } else {
                Ok(text)
            }
        };
        Ok(outcomes
            .map(|outcome| outcome.and_then(unless_marked))
            .collect())
    }
}
