//! An array case: a list of steps, each an operation on the results of earlier ones.

use std::fmt;

use super::{Array, Conventions, Layout, NoResult, Op};

/// The most steps in a case, and the most axes in an array. Both are far above real use.
pub const MAX_STEPS: usize = 1024;
pub const MAX_RANK: usize = 32;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub op: Op,
    /// The positions of earlier steps.
    pub operands: Vec<usize>,
}

impl Step {
    /// The entries of `results`, which has one for each earlier step, that this step works on.
    pub fn pick<'a, T>(&self, results: &'a [T]) -> Vec<&'a T> {
        self.operands.iter().map(|&step| &results[step]).collect()
    }
}

impl Program {
    /// What the text form calls a step: `a` to `z`, then `a1` and on.
    pub fn name(step: usize) -> String {
        let letter = char::from(b'a' + (step % 26) as u8);
        if step < 26 {
            letter.into()
        } else {
            format!("{letter}{}", step / 26)
        }
    }

    /// The layout of each step's result, up to the first step that has none.
    pub fn layouts(&self) -> Vec<Layout> {
        let mut layouts = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            let Ok(layout) = step.op.layout(&step.pick(&layouts)) else {
                break;
            };
            layouts.push(layout);
        }
        layouts
    }

    /// A right result for each step.
    pub fn evaluate(&self, conventions: &Conventions) -> Result<Vec<Array>, NoResult> {
        let mut results = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            let (layout, expected) = step.op.evaluate(&step.pick(&results), conventions)?;
            let bits = expected.into_nominal(layout.dtype);
            results.push(Array::new(layout, bits));
        }
        Ok(results)
    }

    /// Whether a later step works on this one's result.
    pub fn is_used(&self, step: usize) -> bool {
        self.steps[step..]
            .iter()
            .any(|later| later.operands.contains(&step))
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut inputs = 0;
        for (position, step) in self.steps.iter().enumerate() {
            write!(f, "{} = ", Self::name(position))?;
            let operands: Vec<_> = step
                .operands
                .iter()
                .map(|&operand| Self::name(operand))
                .collect();
            if let Op::Input(input) = &step.op {
                input.write_call(f, inputs)?;
                inputs += 1;
            } else {
                step.op.definition().write(f, &operands)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
