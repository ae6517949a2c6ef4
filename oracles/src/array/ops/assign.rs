//! Writing into a slice of an array. The result is a new array.

use strum::{Display, EnumString, VariantArray};

use super::elementwise::common_dtype;
use super::views::stretch;
use super::{Binary, Broadcast, Definition, Operands, Rule, Run, Slice, require_dtype};
use crate::DType;
use crate::array::{Answer, Conventions, Layout, NoResult};
use crate::syntax::{Arguments, Expr, SyntaxError};

/// `assign(x, y, to=[slices])`: `x` after `x[to] = y`, where `y` broadcasts.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let y = Layout::dense(DType::F32, vec![3]).unwrap();
/// let op = Op::from(Assign { to: Slice { axes: vec![SliceAxis::WHOLE] } });
/// assert_eq!(op.layout(&[&x, &y]).unwrap().shape, [2, 3]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Assign {
    /// The part of `x` that is written.
    pub to: Slice,
}

/// `update(x, to=[slices], from=[slices], op)`: a copy of `x` after `x[to] op= x[from]` in place.
/// The two may overlap, and `from` broadcasts. The result is as if `from` were read first.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![4]).unwrap();
/// let to = Slice { axes: vec![SliceAxis::WHOLE] };
/// let from = Slice { axes: vec![SliceAxis { step: -1, ..SliceAxis::WHOLE }] };
/// let op = Op::from(Update { to, from, op: UpdateOp::Add });
/// assert_eq!(op.layout(&[&x]), Ok(x));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    /// The part that is written.
    pub to: Slice,
    /// The part that is read.
    pub from: Slice,
    /// How the two are combined.
    pub op: UpdateOp,
}

/// What an [`Update`] does.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// assert_eq!("add".parse(), Ok(UpdateOp::Add));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum UpdateOp {
    /// `x[to] = x[from]`
    Copy,
    /// `x[to] += x[from]`
    Add,
}

/// The part of an array that is written, and a view of that shape whose addresses are the row-major
/// positions of the new values.
struct Write {
    runs: Vec<Run>,
    source: Layout,
}

impl Write {
    /// Where the new value for this index comes from, if it gets one.
    fn source_of(&self, index: Vec<usize>) -> Option<usize> {
        let places = self.runs.iter().zip(index).map(|(run, i)| run.place_of(i));
        let position = self.source.position_of(places.collect::<Option<Vec<_>>>()?);
        Some(self.source.address(position as u64) as usize)
    }
}

impl Assign {
    fn plan(&self, x: &Layout, y: &Layout) -> Result<Write, NoResult> {
        let runs = self.to.resolve(&x.shape)?;
        let extra = &y.shape[..y.rank().saturating_sub(x.rank())];
        if !extra.is_empty() && extra.iter().all(|&length| length == 1) {
            return Err(NoResult::Undefined(
                "libraries differ on a value with more axes than its target".into(),
            ));
        }
        let source = stretch(y, &Vec::from_iter(runs.iter().map(|run| run.len)))?;
        Ok(Write { runs, source })
    }
}

impl Definition for Assign {
    fn name(&self) -> &'static str {
        "assign"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let dtype = common_dtype(self.name(), operands[0], operands[1])?;
        self.plan(operands[0], operands[1])?;
        Layout::dense(dtype, operands[0].shape.clone())
    }

    fn rule<'a>(
        &'a self,
        operands: Operands<'a, Layout>,
        result: &'a Layout,
        _: &'a Conventions,
    ) -> Option<Rule<'a>> {
        let write = self.plan(operands[0], operands[1]).ok()?;
        Some(Box::new(move |position, read| {
            Answer::Bits(match write.source_of(result.index_of(position)) {
                Some(source) => read(1, source),
                None => read(0, position),
            })
        }))
    }

    fn arguments(&self) -> String {
        format!(", to={}", self.to)
    }
}

impl Update {
    pub(super) fn read(arguments: &mut Arguments<'_>) -> Result<Self, SyntaxError> {
        Ok(Self {
            to: Slice::read(arguments.required("to")?)?,
            from: Slice::read(arguments.required("from")?)?,
            op: arguments.or("op", UpdateOp::Copy, Expr::word)?,
        })
    }

    fn plan(&self, result: &Layout) -> Result<Write, NoResult> {
        let runs = self.to.resolve(&result.shape)?;
        let shape = runs.iter().map(|run| run.len).collect();
        let source = Broadcast { shape }.layout(&[&self.from.layout(&[result])?])?;
        Ok(Write { runs, source })
    }
}

impl Definition for Update {
    fn name(&self) -> &'static str {
        "update"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let x = operands[0];
        require_dtype(
            "an update by add",
            x.dtype,
            self.op == UpdateOp::Copy || x.dtype != DType::Bool,
        )?;
        let result = Layout::dense(x.dtype, x.shape.clone())?;
        self.plan(&result)?;
        Ok(result)
    }

    fn rule<'a>(
        &'a self,
        _: Operands<'a, Layout>,
        result: &'a Layout,
        rules: &'a Conventions,
    ) -> Option<Rule<'a>> {
        let (write, dtype) = (self.plan(result).ok()?, result.dtype);
        Some(Box::new(move |position, read| {
            match (write.source_of(result.index_of(position)), self.op) {
                (None, _) => Answer::Bits(read(0, position)),
                (Some(source), UpdateOp::Copy) => Answer::Bits(read(0, source)),
                (Some(source), UpdateOp::Add) => {
                    let [a, b] = [position, source].map(|at| dtype.decode(read(0, at)));
                    Binary::Add.judge(dtype, a, b, rules)
                }
            }
        }))
    }

    fn arguments(&self) -> String {
        format!(", to={}, from={}, op={}", self.to, self.from, self.op)
    }
}
