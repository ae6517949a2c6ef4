//! The text form: `isa = NAME`, then `assemble("TEXT")` or `disassemble("BYTES")` a line.

use std::fmt;

use super::{Answer, Instruction, Isa, Listing, Request, Word};
use crate::syntax::{Document, Expr, SyntaxError, quote};

type Read<T> = Result<T, SyntaxError>;

/// Bytes as a case spells them: `00 00 48 d8`.
#[doc(hidden)]
pub fn hex(bytes: &[u8]) -> String {
    let pairs: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    pairs.join(" ")
}

impl Listing {
    pub(crate) fn read(document: &Document) -> Read<Self> {
        let (mut settings, lines) = document.settings_and_lines()?;
        let isa = settings.required("isa")?.word()?;
        settings.finish()?;
        let requests = lines
            .iter()
            .map(|line| read_request(line, isa))
            .collect::<Read<_>>()?;
        Ok(Self { isa, requests })
    }
}

fn read_request(line: &Expr, isa: Isa) -> Read<Request> {
    let (name, mut arguments) = line.call(&["assemble", "disassemble"])?;
    let (input, stated) = (arguments.required("input")?, arguments.optional("gives"));
    arguments.finish()?;
    if name == "assemble" {
        let instruction = read_instruction(input)?;
        let is_stated = |word: &Word, stated: &Expr| Ok(read_word(stated)? == *word);
        confirm(
            &isa.assemble(&instruction),
            input,
            stated,
            is_stated,
            |word| hex(word),
        )?;
        Ok(Request::Assemble(instruction))
    } else {
        let word = read_word(input)?;
        let is_stated = |instruction: &Instruction, stated: &Expr| {
            Ok(read_instruction(stated)?.means_the_same(instruction))
        };
        confirm(
            &isa.disassemble(word),
            input,
            stated,
            is_stated,
            Instruction::to_string,
        )?;
        Ok(Request::Disassemble(word))
    }
}

/// There must be an answer, and one that the case states must be the table's.
fn confirm<T>(
    answer: &Answer<T>,
    input: &Expr,
    stated: Option<&Expr>,
    is_stated: impl Fn(&T, &Expr) -> Read<bool>,
    spell: impl Fn(&T) -> String,
) -> Read<()> {
    let states_refusal = |stated: &Expr| stated.text() == Ok("error");
    match (answer, stated) {
        (Answer::Unknown, _) => {
            Err(input.error("this is not among the documented DS instructions"))
        }
        (Answer::Refuse(why), Some(stated)) if !states_refusal(stated) => {
            Err(stated.error(format!("the table gives an error: {why}")))
        }
        (Answer::Must(value) | Answer::May(value), Some(stated))
            if states_refusal(stated) || !is_stated(value, stated)? =>
        {
            Err(stated.error(format!("the table gives {}", spell(value))))
        }
        _ => Ok(()),
    }
}

fn read_instruction(text: &Expr) -> Read<Instruction> {
    text.text()?.parse().map_err(|why: String| text.error(why))
}

fn read_word(text: &Expr) -> Read<Word> {
    let bytes = text
        .text()?
        .split_whitespace()
        .map(|pair| u8::from_str_radix(pair, 16).ok());
    let word = bytes
        .collect::<Option<Vec<_>>>()
        .and_then(|bytes| bytes.try_into().ok());
    word.ok_or_else(|| text.error("expected eight bytes, such as \"00 00 48 d8 02 04 00 00\""))
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "isa = {}", self.isa)?;
        self.requests.iter().try_for_each(|request| match request {
            Request::Assemble(instruction) => {
                writeln!(f, "assemble({})", quote(&instruction.to_string()))
            }
            Request::Disassemble(word) => writeln!(f, "disassemble(\"{}\")", hex(word)),
        })
    }
}
