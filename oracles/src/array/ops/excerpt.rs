//! A few elements of an operation that has a rule.

use super::{Definition, Op, Operands};
use crate::array::{Array, Conventions, Expected, Layout, NoResult};

/// Some elements of another operation's result, on one axis. Its operands hold just the elements
/// that those read. Only a window makes one: no case holds it, and no subject is given it.
#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    op: Box<Op>,
    operands: Vec<Layout>,
    result: Layout,
    positions: Vec<u64>,
    /// For each operand, the ascending row-major positions of the elements that are read.
    needs: Vec<Vec<u64>>,
}

impl Excerpt {
    /// `None` if `op` has no rule.
    pub(in crate::array) fn new(
        op: &Op,
        operands: &[&Layout],
        positions: &[u64],
        rules: &Conventions,
    ) -> Option<Self> {
        let result = op.layout(operands).ok()?;
        let rule = op.definition().rule(operands, &result, rules)?;
        let mut needs = vec![Vec::new(); operands.len()];
        for &position in positions {
            rule(position as usize, &mut |operand, position| {
                needs[operand].push(position as u64);
                0
            });
        }
        for positions in &mut needs {
            positions.sort_unstable();
            positions.dedup();
        }
        Some(Self {
            op: op.clone().into(),
            operands: operands.iter().map(|&x| x.clone()).collect(),
            result: result.clone(),
            positions: positions.to_vec(),
            needs,
        })
    }

    pub(in crate::array) fn needs(&self) -> &[Vec<u64>] {
        &self.needs
    }

    pub(in crate::array) fn op(&self) -> &Op {
        &self.op
    }
}

impl Definition for Excerpt {
    fn name(&self) -> &'static str {
        "excerpt"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        // A chain evaluates a float operation on bounds too, which are f64.
        let is_retyped = operands[0].dtype != self.operands[0].dtype;
        let dtype = if is_retyped {
            operands[0]
        } else {
            &self.result
        }
        .dtype;
        Layout::dense(dtype, vec![self.positions.len()])
    }

    fn reads_per_element(&self, _: Operands<'_, Layout>) -> usize {
        self.op.reads_per_element(&Vec::from_iter(&self.operands))
    }

    fn evaluate(
        &self,
        held: Operands<'_, Array>,
        result: &Layout,
        rules: &Conventions,
    ) -> Result<Expected, NoResult> {
        let typed = |whole: &Layout, dtype| Layout {
            dtype,
            ..whole.clone()
        };
        let operands: Vec<_> = self
            .operands
            .iter()
            .zip(held)
            .map(|(whole, x)| typed(whole, x.layout.dtype))
            .collect();
        let (operands, result) = (Vec::from_iter(&operands), typed(&self.result, result.dtype));
        let rule = self
            .op
            .definition()
            .rule(&operands, &result, rules)
            .expect("it had one when this was made");
        let mut read = |operand: usize, position: usize| {
            let place = self.needs[operand].binary_search(&(position as u64));
            held[operand].bits()
                [place.expect("a rule reads the same elements whatever their values")]
        };
        Ok(self
            .positions
            .iter()
            .map(|&position| rule(position as usize, &mut read))
            .collect())
    }
}
