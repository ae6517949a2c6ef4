//! `numpy/answers.jsonl` holds NumPy's answers, as `numpy/record.py` wrote them.

use std::collections::HashSet;

use serde::Deserialize;
use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::{Conventions, Layout, NoResult, Op};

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
    include_str!("../numpy/answers.jsonl")
        .lines()
        .map(|line| serde_json::from_str::<Record>(line).unwrap())
        .filter(|record| {
            !record
                .case
                .parse::<stridefuzz_oracles::Case>()
                .is_err_and(|error| error.message.starts_with("libraries differ"))
        })
}

#[test]
fn the_oracle_agrees_with_numpy() {
    for Record { case, numpy } in records() {
        let program = program(&case);
        let (layout, expected, results, numpy) =
            match (last_step(&program, &Conventions::default()), numpy) {
                (Err(NoResult::Invalid(_)), None) => continue,
                (Ok((layout, expected, results)), Some(numpy)) => {
                    (layout, expected, results, numpy)
                }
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
    assert_eq!(names.len(), 45, "{names:?}");
    assert!(refusals > 100);
}
