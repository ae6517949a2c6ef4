//! What the array generator makes, and what the shrinker makes of it.

mod features;
mod numpy;
mod shrinking;

use arbitrary::{Arbitrary, Unstructured};
use stridefuzz::array::{Conventions, NoResult, Op, Program, Window};
use stridefuzz::oracles::scramble;
use stridefuzz::property::AnyProgram;
use stridefuzz::shrink::{Failing, minimize};
use stridefuzz::{Case, Finding, Kind, family};

fn programs(count: u32) -> impl Iterator<Item = Program> {
    (0..count)
        .filter_map(|seed| {
            AnyProgram::arbitrary(&mut Unstructured::new(&scramble(seed.into()).to_le_bytes())).ok()
        })
        .map(|any| any.0)
}

#[test]
fn every_case_reads_back_from_its_text() {
    for case in programs(5000).map(Case::Array) {
        assert_eq!(case.to_string().parse(), Ok(case.clone()), "{case}");
    }
}

#[test]
fn every_simpler_case_reads_back_too() {
    let small = programs(400)
        .map(Case::Array)
        .filter(|case| family::profile(case).weight < 2000);
    for case in small {
        for simpler in family::simpler(&case) {
            assert_eq!(
                simpler.to_string().parse(),
                Ok(simpler.clone()),
                "{case}\n{simpler}"
            );
        }
    }
}

#[test]
fn about_nine_cases_in_ten_are_valid_and_few_are_empty() {
    let (mut valid, mut invalid, mut empty) = (0, 0, 0);
    for program in programs(5000) {
        match program.evaluate(&Conventions::default()) {
            Ok(results) => {
                valid += 1;
                empty += usize::from(results.last().unwrap().layout.is_empty());
            }
            Err(NoResult::Invalid(_)) => invalid += 1,
            Err(NoResult::Undefined(_)) => {}
        }
    }
    assert!(
        valid > 4300 && (250..600).contains(&invalid),
        "{valid} valid, {invalid} invalid"
    );
    assert!((100..600).contains(&empty), "{empty} empty");
}

#[test]
fn shrinking_keeps_a_stray_index_that_the_view_skips() {
    // A subject that checks the whole buffer of indices, and not just the view of it.
    let check = |case: &Case| {
        let Case::Array(program) = case else {
            return None;
        };
        let arrays = program.evaluate(&Conventions::default()).ok()?;
        let last = program
            .steps
            .last()
            .filter(|step| matches!(step.op, Op::Take(_)))?;
        let buffer = &arrays[*program.steps[last.operands[1]].operands.first()?];
        let length = arrays[last.operands[0]].layout.len() as u64;
        buffer
            .bits()
            .iter()
            .any(|&id| id >= length)
            .then(|| Finding::new(Kind::Trap, "a stray index"))
    };
    let text = "stridefuzz 1 array
        a = input(f32, [40])
        b = input(u32, [3], values=[0, 99, 0])
        c = take(a, b[::2], axis=0)";
    let case = text.parse().unwrap();
    let failing = Failing {
        finding: check(&case).unwrap(),
        case,
    };
    let verdict = |case: &Case| {
        check(case).map_or(
            stridefuzz::Verdict::Inconclusive("passes".into()),
            Into::into,
        )
    };
    let smallest = minimize(failing, |case| Some(verdict(case)))
        .case
        .to_string();
    assert!(smallest.contains("input(f32, [1]"), "{smallest}");
}

#[test]
fn a_window_has_the_answers_that_the_whole_result_has_there() {
    let written = [
        "matmul(input(f32, [2, 1, 3, 4]), input(f32, [5, 4, 2]))",
        "matmul(input(i32, [4]), input(i32, [2, 4, 3]))",
        "matmul(input(i32, [2, 3, 4]), input(i32, [4]))",
        "matmul(input(f64, [4], data=real), input(f64, [4]))",
        "cumsum(input(i16, [3, 4, 2]), axis=1) - arange(3, 7, 2, i16)",
        "softmax(transpose(input(f32, [3, 5], data=real)), axis=0)",
        "sort(input(u8, [2, 7]))",
    ];
    let written = written.map(
        |steps| match format!("stridefuzz 1 array\n{steps}").parse() {
            Ok(Case::Array(program)) => program,
            other => panic!("{other:?}"),
        },
    );
    let rules = Conventions::default();
    for program in programs(4000).chain(written) {
        let Ok(results) = program.evaluate(&rules) else {
            continue;
        };
        let (layouts, last) = (program.layouts(), program.steps.len() - 1);
        let step = &program.steps[last];
        let (layout, whole) = step.op.evaluate(&step.pick(&results), &rules).unwrap();
        let count = layout.len() as u64;
        let positions: Vec<_> = (0..count.min(12)).map(|i| scramble(i) % count).collect();
        let Some(window) = Window::new(&program, &layouts, &[]).expected(last, &positions, &rules)
        else {
            assert!(
                layouts.iter().any(|layout| layout.len() > 1000),
                "{program}"
            );
            continue;
        };
        let small = program
            .window(last, &positions)
            .unwrap()
            .evaluate(&rules)
            .unwrap();
        for (i, &position) in positions.iter().enumerate() {
            let (right, dtype) = (whole.answer(position as usize), layout.dtype);
            assert_eq!(
                window.answer(i).nominal(dtype),
                right.nominal(dtype),
                "{program}"
            );
            assert_eq!(
                small.last().unwrap().bits()[i],
                right.nominal(dtype),
                "{program}"
            );
        }
    }
}
