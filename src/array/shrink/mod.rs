//! Simpler programs to try in place of a failing one.

mod arguments;
mod axes;
mod cutter;
mod joint;
mod links;
mod values;

use std::rc::Rc;

use stridefuzz_oracles::array::Array;
use stridefuzz_oracles::array::{
    Conventions, Fill, Input, Layout, NegativeIds, NoResult, Op, Program, Step,
};

use super::anatomy::work;
use super::check::MAX_WHOLE;

/// The program being shrunk, and what the oracle knows of it.
struct Original {
    program: Program,
    layouts: Vec<Layout>,
    /// The results of the steps that have one.
    results: Vec<Array>,
    /// Whether an index is out of range, which edits must then leave so.
    has_stray_ids: bool,
}

/// One change. It is made only when its turn comes, since most turns never do.
type Edit = Box<dyn FnOnce(&Original, &mut Program) -> Option<()>>;

pub fn simpler(program: &Program) -> impl Iterator<Item = Program> + use<> {
    let original = Rc::new(Original::new(program));
    let mut edits = Vec::new();
    step_edits(&original, &mut edits);
    axes::edits(&original, &mut edits);
    joint::edits(&original, &mut edits);
    arguments::edits(&original, &mut edits);
    values::edits(&original, &mut edits);
    let limit = cost(program);
    edits.into_iter().filter_map(move |edit| {
        let mut program = original.program.clone();
        edit(&original, &mut program)?;
        drop_unused(&mut program);
        if !original.has_stray_ids {
            values::keep_ids_in_range(&mut program);
        }
        (can_be_written(&program) && cost(&program) < limit).then_some(program)
    })
}

/// The shrinker does not know the subject's conventions, so it takes those that refuse the least.
fn lenient() -> Conventions {
    Conventions {
        negative_ids: NegativeIds::Wrap,
        ..Conventions::default()
    }
}

impl Original {
    fn new(program: &Program) -> Self {
        let layouts = program.layouts();
        let is_light = |step: &Step, result: &Layout| {
            work(&step.op, &step.pick(&layouts), result).max(result.len()) <= MAX_WHOLE
        };
        let mut results = Vec::new();
        for (step, layout) in program.steps.iter().zip(&layouts) {
            let answer =
                is_light(step, layout).then(|| step.op.evaluate(&step.pick(&results), &lenient()));
            let Some(Ok((layout, expected))) = answer else {
                break;
            };
            let bits = expected.into_nominal(layout.dtype);
            results.push(Array::new(layout, bits));
        }
        let has_stray_ids = layouts
            .get(results.len())
            .is_some_and(|next| is_light(&program.steps[results.len()], next));
        Self {
            program: program.clone(),
            layouts,
            results,
            has_stray_ids,
        }
    }
}

/// Numbers below `n`: `least`, then halfway down, a quarter of the way and so on. A threshold is
/// found in few tries.
fn smaller(n: usize, least: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(n.checked_sub(least), |&less| Some(less / 2))
        .take_while(|&less| less > 0)
        .map(move |less| n - less)
}

/// Ends the program early, makes a result an input, goes around a step, or takes an operand from a
/// list.
fn step_edits(original: &Original, edits: &mut Vec<Edit>) {
    let steps = &original.program.steps;
    for last in 0..steps.len() {
        edits.push(Box::new(move |_, program| {
            program.steps.truncate(last + 1);
            Some(())
        }));
    }
    for (position, step) in steps.iter().enumerate().rev().skip(1) {
        edits.push(Box::new(move |original, program| {
            let result = original.results.get(position)?;
            let Layout {
                dtype, ref shape, ..
            } = result.layout;
            let input = Input {
                dtype,
                shape: shape.clone(),
                fill: Fill::Values(result.bits().to_vec()),
            };
            program.steps[position] = Step {
                op: input.into(),
                operands: Vec::new(),
            };
            Some(())
        }));
        for &operand in &step.operands {
            edits.push(Box::new(move |_, program| {
                let uses = program.steps.iter_mut().flat_map(|step| &mut step.operands);
                uses.filter(|used| **used == position)
                    .for_each(|used| *used = operand);
                Some(())
            }));
        }
    }
    for (position, step) in steps.iter().enumerate() {
        let count = step.operands.len();
        if count > 1 && matches!(step.op, Op::Concatenate(_) | Op::Stack(_)) {
            let tails = smaller(count, 1).map(|kept| kept..count);
            for dropped in tails.chain((0..count).map(|slot| slot..slot + 1)) {
                edits.push(Box::new(move |_, program| {
                    program.steps[position].operands.drain(dropped);
                    Some(())
                }));
            }
        }
    }
}

/// Keeps the last step and those that it depends on.
fn drop_unused(program: &mut Program) {
    for position in (0..program.steps.len() - 1).rev() {
        if !program.is_used(position) {
            program.steps.remove(position);
            let uses = program.steps.iter_mut().flat_map(|step| &mut step.operands);
            uses.filter(|used| **used > position)
                .for_each(|used| *used -= 1);
        }
    }
}

/// Only a case's last step may be invalid, and none may be undefined.
fn can_be_written(program: &Program) -> bool {
    let layouts = program.layouts();
    match &program.steps[layouts.len()..] {
        [] => true,
        [last] => matches!(
            last.op.layout(&last.pick(&layouts)),
            Err(NoResult::Invalid(_))
        ),
        _ => false,
    }
}

/// Every accepted edit lowers this, so shrinking ends.
fn cost(program: &Program) -> [u128; 6] {
    let layouts = program.layouts();
    let total =
        |measure: fn(&Layout) -> usize| layouts.iter().map(|layout| measure(layout) as u128).sum();
    let inputs = program.steps.iter().filter_map(|step| match &step.op {
        Op::Input(input) => Some(input),
        _ => None,
    });
    [
        (program.steps.len() + program.steps.len() - inputs.clone().count()) as u128,
        // An invalid request has no result to count, which must not make it the cheaper one.
        u128::from(layouts.len() < program.steps.len()),
        total(Layout::len),
        total(|layout| layout.rank() + layout.shape.iter().sum::<usize>()),
        program
            .steps
            .iter()
            .map(|step| arguments::cost(&step.op) + step.operands.len() as u128)
            .sum(),
        inputs.map(values::cost).sum(),
    ]
}
