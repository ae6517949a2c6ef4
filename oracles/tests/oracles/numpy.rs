//! `numpy/answers.jsonl` holds NumPy's and PyTorch's answers, as `numpy/record.py` wrote them.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader};

use serde::Deserialize;
use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::{Conventions, Layout, NegativeIds, NoResult, Op, Program};

use crate::{last_step, program};

#[derive(Deserialize)]
struct Record {
    case: String,
    /// `None` where NumPy raised an error.
    numpy: Option<Answer>,
}

#[derive(Deserialize)]
struct Answer {
    dtype: String,
    shape: Vec<usize>,
    bits: Vec<u64>,
    view_strides: Option<Vec<i64>>,
}

fn records() -> impl Iterator<Item = Record> {
    let file = File::open(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/numpy/answers.jsonl"
    ));
    BufReader::new(file.unwrap())
        .lines()
        .map(|line| serde_json::from_str::<Record>(&line.unwrap()).unwrap())
        .filter(|record| {
            !record
                .case
                .parse::<stridefuzz_oracles::Case>()
                .is_err_and(|error| error.message.starts_with("libraries differ"))
        })
}

pub fn programs() -> impl Iterator<Item = Program> {
    records().map(|record| program(&record.case))
}

pub fn conventions() -> Conventions {
    Conventions {
        negative_ids: NegativeIds::Wrap,
        ..Conventions::default()
    }
}

#[test]
fn every_request_reads_back_as_it_was_written() {
    for written in programs() {
        let text = written.to_string();
        assert_eq!(program(&text), written, "{text}");
    }
}

#[test]
fn the_oracle_agrees_with_numpy() {
    for Record { case, numpy } in records() {
        let program = program(&case);
        let (layout, expected, results, numpy) = match (last_step(&program, &conventions()), numpy)
        {
            (Err(NoResult::Invalid(_)), None) => continue,
            (Ok((layout, expected, results)), Some(numpy)) => (layout, expected, results, numpy),
            (ours, numpy) => panic!(
                "{case}\noracle: {ours:?}\nNumPy has an answer: {}",
                numpy.is_some()
            ),
        };
        assert_eq!(
            (layout.dtype.to_string(), &layout.shape),
            (numpy.dtype, &numpy.shape),
            "{case}"
        );
        assert_eq!(
            expected.mismatches(layout.dtype, &numpy.bits),
            [0; 0],
            "{case}\n{expected:?}\n{:?}",
            numpy.bits
        );

        let last = program.steps.last().unwrap();
        let operands: Vec<_> = last
            .pick(&results)
            .into_iter()
            .map(|array| &array.layout)
            .collect();
        if !layout.is_empty() && !matches!(last.op, Op::Input(_)) {
            assert_eq!(
                last.op.is_view(&operands),
                numpy.view_strides.is_some(),
                "{case}"
            );
        }
        if let Some(strides) = numpy.view_strides {
            assert!(
                layout.addresses_match(&Layout {
                    strides,
                    ..layout.clone()
                }),
                "{case}\n{layout:?}"
            );
        }
    }
}

#[test]
fn the_answers_cover_every_dtype_rank_and_operation() {
    let (mut dtypes, mut ranks, mut names, mut refusals) =
        (HashSet::new(), HashSet::new(), HashSet::new(), 0);
    for Record { case, numpy } in records() {
        match numpy {
            Some(answer) if !answer.bits.is_empty() => {
                names.insert(program(&case).steps.last().unwrap().op.name());
                dtypes.insert(answer.dtype);
                ranks.insert(answer.shape.len());
            }
            Some(_) => {}
            None => refusals += 1,
        }
    }
    assert_eq!(dtypes.len(), DType::ALL.len());
    assert!((0..=8).all(|rank| ranks.contains(&rank)), "{ranks:?}");
    assert_eq!(names.len(), 81, "{names:?}");
    assert!(refusals > 100);
}
