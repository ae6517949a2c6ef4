//! A table-driven assembler, whose copy of the table may have a wrong row.

use stridefuzz::encoding::{
    Answer, Definition, Direction, Instruction, Isa, Outcomes, Subject, Word, table,
};

pub struct Assembler(Vec<Definition>);

impl Assembler {
    pub fn named(bug: &str) -> Option<Self> {
        let mut rows = table().to_vec();
        match bug {
            "none" => {}
            "min-takes-two" => {
                rows.iter_mut()
                    .find(|row| row.mnemonic == "ds_min_f32")?
                    .registers[3] = 1
            }
            _ => return None,
        }
        Some(Self(rows))
    }
}

fn outcome<T: Clone>(answer: Option<Answer<T>>) -> Result<T, String> {
    answer
        .and_then(|answer| answer.value().cloned())
        .ok_or_else(|| "invalid instruction".into())
}

impl Subject for Assembler {
    fn supports(&self, _: Isa, _: Direction) -> bool {
        true
    }

    fn batch(&self) -> usize {
        20
    }

    fn assemble(&mut self, isa: Isa, lines: &[String]) -> Outcomes<Vec<u8>> {
        let assemble = |line: &String| {
            let instruction: Instruction = line.parse()?;
            let row = self
                .0
                .iter()
                .find(|row| row.mnemonic == instruction.mnemonic);
            outcome(row.map(|row| row.encode(isa, &instruction))).map(Vec::from)
        };
        Ok(lines.iter().map(assemble).collect())
    }

    fn disassemble(&mut self, isa: Isa, words: &[Word]) -> Outcomes<String> {
        let disassemble = |&word: &Word| {
            let row = self
                .0
                .iter()
                .find(|row| row.opcode(isa) == isa.opcode_of(word));
            outcome(row.map(|row| row.decode(isa, word))).map(|instruction| instruction.to_string())
        };
        Ok(words.iter().map(disassemble).collect())
    }
}
