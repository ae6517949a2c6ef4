//! A few elements of an operation that has a rule.

use super::{Definition, Op, Operands, Rule, trace};
use crate::array::{Conventions, Layout, NoResult};

/// Some elements of another operation's result, on one axis. Its operands hold just the elements
/// that those read. Only a window makes one: no case holds it, and no subject is given it.
#[doc(hidden)]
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
            for (operand, read) in trace(&rule, position as usize) {
                needs[operand].push(read as u64);
            }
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

    fn layout(&self, _: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        Layout::dense(self.result.dtype, vec![self.positions.len()])
    }

    fn rule<'a>(
        &'a self,
        _: Operands<'a, Layout>,
        _: &'a Layout,
        rules: &'a Conventions,
    ) -> Option<Rule<'a>> {
        Some(Box::new(move |place, read| {
            let operands = Vec::from_iter(&self.operands);
            let rule = self.op.definition().rule(&operands, &self.result, rules);
            rule.expect("it had one when this was made")(
                self.positions[place] as usize,
                &mut |operand, position| {
                    let place = self.needs[operand].binary_search(&(position as u64));
                    read(
                        operand,
                        place.expect("a rule's reads do not depend on values"),
                    )
                },
            )
        }))
    }
}
