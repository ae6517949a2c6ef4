//! An array case: a list of steps, each an operation on the results of earlier ones.

use std::fmt;

use super::{Array, Conventions, Layout, NoResult, Op};

/// The most steps in a case, which is far above real use.
///
/// ```
/// # use stridefuzz_oracles::{Case, array::MAX_STEPS};
/// let steps: String = (0..=MAX_STEPS).map(|i| format!("x{i} = arange(1)\n")).collect();
/// assert!(format!("stridefuzz 1 array\n{steps}").parse::<Case>().is_err());
/// ```
pub const MAX_STEPS: usize = 1024;
/// The most axes in an array, which is far above real use.
///
/// ```
/// # use stridefuzz_oracles::{Case, array::MAX_RANK};
/// let shape = [1; MAX_RANK + 1];
/// assert!(format!("stridefuzz 1 array\na = input(f32, {shape:?})").parse::<Case>().is_err());
/// ```
pub const MAX_RANK: usize = 32;

/// An array case: operations, each on the results of earlier ones.
///
/// ```
/// # use stridefuzz_oracles::{Case, array::*};
/// let text = "stridefuzz 1 array\na = arange(6)\nb = reshape(a, [2, 3])";
/// let Ok(Case::Array(program)) = text.parse() else { panic!() };
/// assert_eq!(program.steps.len(), 2);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    /// In the order in which they run.
    pub steps: Vec<Step>,
}

/// One operation of a [`Program`].
///
/// ```
/// # use stridefuzz_oracles::{Case, array::*};
/// let text = "stridefuzz 1 array\na = arange(6)\nb = reshape(a, [2, 3])";
/// let Ok(Case::Array(program)) = text.parse() else { panic!() };
/// assert_eq!(program.steps[1].operands, [0]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The operation, with its arguments.
    pub op: Op,
    /// The positions of earlier steps.
    pub operands: Vec<usize>,
}

impl Step {
    /// The entries of `results`, which has one for each earlier step, that this step works on.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, array::*};
    /// let text = "stridefuzz 1 array\na = arange(6)\nb = reshape(a, [2, 3])";
    /// let Ok(Case::Array(program)) = text.parse() else { panic!() };
    /// assert_eq!(program.steps[1].pick(&["a", "b"]), [&"a"]);
    /// ```
    pub fn pick<'a, T>(&self, results: &'a [T]) -> Vec<&'a T> {
        self.operands.iter().map(|&step| &results[step]).collect()
    }
}

impl Program {
    /// What the text form calls a step: `a` to `z`, then `a1` and on.
    #[doc(hidden)]
    pub fn name(step: usize) -> String {
        let letter = char::from(b'a' + (step % 26) as u8);
        if step < 26 {
            letter.into()
        } else {
            format!("{letter}{}", step / 26)
        }
    }

    /// The layout of each step's result, up to the first step that has none.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, array::*};
    /// let text = "stridefuzz 1 array\na = arange(6)\nb = reshape(a, [2, 3])";
    /// let Ok(Case::Array(program)) = text.parse() else { panic!() };
    /// assert_eq!(program.layouts()[1].shape, [2, 3]);
    /// ```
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
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, array::*};
    /// let text = "stridefuzz 1 array\na = arange(6)\nb = reshape(a, [2, 3])";
    /// let Ok(Case::Array(program)) = text.parse() else { panic!() };
    /// let results = program.evaluate(&Conventions::default()).unwrap();
    /// assert_eq!(results[1].bits(), [0, 1, 2, 3, 4, 5]);
    /// ```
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
    #[doc(hidden)]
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
