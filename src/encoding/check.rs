//! Comparing a subject's bytes and text with the table's.

use stridefuzz_oracles::encoding::{
    Answer, Direction, Instruction, Isa, Listing, Request, Word, hex,
};

use super::{Outcomes, Subject};
use crate::{Agreement, Finding, Kind, Monitor, Verdict};

/// One direction's inputs, and what the table says of each.
trait Question {
    const DIRECTION: Direction;
    type Expected;
    type Got;

    fn ask(subject: &mut impl Subject, isa: Isa, questions: &[&Self]) -> Outcomes<Self::Got>;
    fn answer(&self, isa: Isa) -> Answer<Self::Expected>;
    fn mnemonic(&self, isa: Isa) -> &str;
    fn spell(&self) -> String;
    fn spell_got(got: &Self::Got) -> String;
    /// The right result as text, if `got` is another.
    fn correction(expected: &Self::Expected, got: &Self::Got) -> Option<String>;
}

impl Question for Instruction {
    const DIRECTION: Direction = Direction::Assemble;
    type Expected = Word;
    type Got = Vec<u8>;

    fn ask(subject: &mut impl Subject, isa: Isa, questions: &[&Self]) -> Outcomes<Vec<u8>> {
        subject.assemble(
            isa,
            &Vec::from_iter(questions.iter().map(|question| question.spell())),
        )
    }

    fn answer(&self, isa: Isa) -> Answer<Word> {
        isa.assemble(self)
    }

    fn mnemonic(&self, _: Isa) -> &str {
        &self.mnemonic
    }

    fn spell(&self) -> String {
        self.to_string()
    }

    fn spell_got(got: &Vec<u8>) -> String {
        hex(got)
    }

    fn correction(expected: &Word, got: &Vec<u8>) -> Option<String> {
        (got != expected).then(|| hex(expected))
    }
}

impl Question for Word {
    const DIRECTION: Direction = Direction::Disassemble;
    type Expected = Instruction;
    type Got = String;

    fn ask(subject: &mut impl Subject, isa: Isa, questions: &[&Self]) -> Outcomes<String> {
        subject.disassemble(isa, &Vec::from_iter(questions.iter().map(|&&word| word)))
    }

    fn answer(&self, isa: Isa) -> Answer<Instruction> {
        isa.disassemble(*self)
    }

    fn mnemonic(&self, isa: Isa) -> &str {
        isa.definition_of(*self)
            .map_or("an unassigned opcode", |row| &row.mnemonic)
    }

    fn spell(&self) -> String {
        hex(self)
    }

    fn spell_got(got: &String) -> String {
        got.clone()
    }

    fn correction(expected: &Instruction, got: &String) -> Option<String> {
        let is_right = got.parse().is_ok_and(|got| expected.means_the_same(&got));
        (!is_right).then(|| expected.to_string())
    }
}

pub fn check(subject: &mut impl Subject, monitor: &mut Monitor, listing: &Listing) -> Verdict {
    let (mut lines, mut words) = (Vec::new(), Vec::new());
    for request in &listing.requests {
        match request {
            Request::Assemble(instruction) => lines.push(instruction),
            Request::Disassemble(word) => words.push(word),
        }
    }
    match (
        check_all(subject, monitor, listing.isa, &lines),
        check_all(subject, monitor, listing.isa, &words),
    ) {
        (Ok(first), Ok(second)) => Verdict::Agree(Agreement {
            refused: first || second,
            huge: false,
        }),
        (_, Err(verdict @ Verdict::Finding(_))) | (Err(verdict), _) | (_, Err(verdict)) => verdict,
    }
}

/// Says whether an invalid request was rightly refused.
fn check_all<Q: Question>(
    subject: &mut impl Subject,
    monitor: &mut Monitor,
    isa: Isa,
    questions: &[&Q],
) -> Result<bool, Verdict> {
    let op: &str = Q::DIRECTION.into();
    let blame = |finding| {
        Verdict::from(Finding {
            op: Some(op.into()),
            ..finding
        })
    };
    if questions.is_empty() {
        return Ok(false);
    } else if !subject.supports(isa, Q::DIRECTION) {
        return Err(Verdict::Unsupported(format!("{op} for {isa}")));
    }
    let outcomes = monitor
        .call(op, || Q::ask(subject, isa, questions))
        .map_err(|failure| failure.into_verdict(op))?;
    if outcomes.len() != questions.len() {
        let title = format!(
            "{op} gives {} results for {} instructions",
            outcomes.len(),
            questions.len()
        );
        return Err(blame(Finding::new(Kind::WrongShape, title)));
    }
    let mut refused = false;
    for (question, outcome) in questions.iter().zip(outcomes) {
        let (kind, problem, cause) = match (question.answer(isa), outcome) {
            (Answer::Unknown, _) => {
                return Err(Verdict::Inconclusive(
                    "an instruction is not in the table".into(),
                ));
            }
            (Answer::May(_), Err(_)) => continue,
            (Answer::Refuse(_), Err(_)) => {
                refused = true;
                continue;
            }
            // A missing check is one bug, however many instructions lack it.
            (Answer::Refuse(why), Ok(got)) => (
                Kind::AcceptedInvalid,
                format!("gives {}, although {why}", Q::spell_got(&got)),
                why,
            ),
            (Answer::Must(_), Err(message)) => (
                Kind::RejectedValid,
                format!("is refused: {message}"),
                question.mnemonic(isa),
            ),
            (Answer::Must(expected) | Answer::May(expected), Ok(got)) => {
                match Q::correction(&expected, &got) {
                    Some(right) => (
                        Kind::WrongValue,
                        format!("gives {}, not {right}", Q::spell_got(&got)),
                        question.mnemonic(isa),
                    ),
                    None => continue,
                }
            }
        };
        let title = format!("{op} of `{}` for {isa} {problem}", question.spell());
        return Err(blame(Finding {
            symptom: Some(cause.into()),
            ..Finding::new(kind, title)
        }));
    }
    Ok(refused)
}
