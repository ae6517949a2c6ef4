//! Expressions to steps.

use std::collections::HashMap;

use super::input::literal;
use super::ops::{self, Binary, Compare, Run, Slice, SliceAxis, Squeeze, Unary};
use super::{
    Chain, Fill, Input, Layout, MAX_RANK, MAX_STEPS, NoResult, Op, Program, Step, axis_index,
};
use crate::DType;
use crate::syntax::{Arguments, Document, Expr, Kind, SELECT, SyntaxError};

type Read<T> = Result<T, SyntaxError>;

/// Builds a [`Program`] from expressions, which may nest and may use names bound earlier.
#[doc(hidden)]
#[derive(Default)]
pub struct Reader {
    program: Program,
    layouts: Vec<Result<Layout, NoResult>>,
    names: HashMap<String, usize>,
    inputs: u64,
    rounded_literals: Vec<usize>,
}

impl Program {
    pub(crate) fn read(document: &Document) -> Read<Self> {
        let mut reader = Reader::default();
        for statement in &document.statements {
            if let Some(Err(why)) = reader.layouts.last() {
                return Err(statement
                    .value
                    .error(format!("no step can follow an invalid request: {why}")));
            }
            let step = reader.read(&statement.value)?;
            if let Some(name) = &statement.name {
                reader.bind(name, step);
            }
        }
        if reader.program.steps.is_empty() {
            return Err(document.error("this case has no steps"));
        }
        Ok(reader.finish())
    }
}

impl Reader {
    pub fn bind(&mut self, name: &str, step: usize) {
        self.names.insert(name.into(), step);
    }

    pub fn finish(self) -> Program {
        self.program
    }

    /// The program as a chain that shows only the results of these steps.
    pub fn finish_chain(self, shown: Vec<usize>) -> Chain {
        Chain {
            program: self.program,
            shown,
            rounded_literals: self.rounded_literals,
        }
    }

    /// Adds a step for the number that `text` is.
    pub fn literal(&mut self, dtype: DType, text: &Expr) -> Read<usize> {
        let bits = literal(dtype, text)?;
        let input = Input {
            dtype,
            shape: Vec::new(),
            fill: Fill::Values(vec![bits]),
        };
        let step = self.push(
            Step {
                op: input.into(),
                operands: Vec::new(),
            },
            text,
        )?;
        if matches!(text.kind, Kind::Number(number) if !number.is_nan() && number.to_f64() != dtype.decode(bits).to_f64())
        {
            self.rounded_literals.push(step);
        }
        Ok(step)
    }

    /// Adds the steps that compute `expr`, and gives the position of the last.
    pub fn read(&mut self, expr: &Expr) -> Read<usize> {
        let (op, operands) = match &expr.kind {
            Kind::Name(name) => {
                let step = self.names.get(name).copied();
                return step.ok_or_else(|| expr.error(format!("`{name}` is not defined")));
            }
            Kind::Prefix("-", operand) => (Unary::Negative.into(), self.operands(&[operand])?),
            Kind::Prefix("~", operand) => (Unary::Invert.into(), self.operands(&[operand])?),
            Kind::Infix("**", base, exponent) => return self.power(base, exponent),
            Kind::Infix(symbol, left, right) => {
                let op = Binary::from_symbol(symbol).map(Op::from);
                let op = op.or(Compare::from_symbol(symbol).map(Op::from));
                let op =
                    op.ok_or_else(|| expr.error(format!("`{symbol}` does not apply to arrays")))?;
                (op, self.operands(&[left, right])?)
            }
            Kind::Slice(operand, axes) => {
                let axes = axes.iter().map(SliceAxis::read).collect::<Read<_>>()?;
                (Slice { axes }.into(), self.operands(&[operand])?)
            }
            Kind::Call(function, arguments) => {
                let mut arguments = Arguments::new(function, arguments, expr.span.clone());
                let call = self.call(expr, function, &mut arguments)?;
                arguments.finish()?;
                call
            }
            _ => return Err(expr.error("expected an array")),
        };
        self.push(Step { op, operands }, expr)
    }

    /// Adds a step; `text` is where an error about it points.
    pub fn push(&mut self, step: Step, text: &Expr) -> Read<usize> {
        let operands = step
            .operands
            .iter()
            .map(|&operand| self.layout(operand, text));
        let layout = step.op.layout(&operands.collect::<Read<Vec<_>>>()?);
        match &layout {
            Err(NoResult::Undefined(why)) => return Err(text.error(why)),
            Ok(layout) if layout.rank() > MAX_RANK => {
                return Err(text.error(format!("an array is limited to {MAX_RANK} axes")));
            }
            _ if self.layouts.len() == MAX_STEPS => {
                return Err(text.error(format!("a case is limited to {MAX_STEPS} steps")));
            }
            _ => {}
        }
        self.inputs += u64::from(matches!(step.op, Op::Input(_)));
        self.program.steps.push(step);
        self.layouts.push(layout);
        Ok(self.layouts.len() - 1)
    }

    /// The layout of a step's result; `text` is where an error about it points.
    pub fn layout(&self, step: usize, text: &Expr) -> Read<&Layout> {
        self.layouts[step]
            .as_ref()
            .map_err(|why| text.error(why.to_string()))
    }

    fn call(
        &mut self,
        call: &Expr,
        function: &str,
        arguments: &mut Arguments<'_>,
    ) -> Read<(Op, Vec<usize>)> {
        if function == "input" {
            return Ok((Input::read(arguments, self.inputs)?.into(), Vec::new()));
        }
        if function == SELECT {
            return self.select(call, arguments);
        }
        let unknown = || call.error(format!("there is no operation named `{function}`"));
        let (parameters, read) =
            ops::signature(function, arguments.peek("output")).ok_or_else(unknown)?;
        let mut texts = Vec::new();
        for &name in parameters {
            match arguments.required(name)? {
                list if name == ops::ARRAYS && list.list()?.is_empty() => {
                    return Err(list.error("expected at least one array"));
                }
                list if name == ops::ARRAYS && list.list()?.len() > MAX_STEPS => {
                    return Err(list.error(format!("a step is limited to {MAX_STEPS} operands")));
                }
                list if name == ops::ARRAYS => texts.extend(list.list()?),
                text => texts.push(text),
            }
        }
        let operands = self.operands(&texts)?;
        let rank = match operands.first() {
            Some(&first) => self.layout(first, texts[0])?.rank(),
            None => 0,
        };
        Ok((read(arguments, rank)?, operands))
    }

    /// `x[index]` on one axis: a slice of one element, which is then squeezed.
    fn select(&mut self, call: &Expr, arguments: &mut Arguments<'_>) -> Read<(Op, Vec<usize>)> {
        let operands = self.operands(&[arguments.required("x")?])?;
        let (index, axis): (i64, i64) = (
            arguments.required("index")?.int()?,
            arguments.required("axis")?.int()?,
        );
        let shape = &self.layout(operands[0], call)?.shape;
        let place = axis_index(axis, shape.len()).map_err(|why| call.error(why.to_string()))?;
        let length = shape[place];
        let first = match index {
            0.. => Some(index as usize).filter(|&first| first < length),
            _ => length.checked_sub(index.unsigned_abs() as usize),
        };
        let first = first.ok_or_else(|| {
            call.error(format!("index {index} is out of range for length {length}"))
        })?;
        let mut axes = vec![SliceAxis::WHOLE; place];
        axes.push(
            Run {
                first,
                len: 1,
                step: 1,
            }
            .to_slice(length),
        );
        let op = Slice { axes }.into();
        Ok((
            Squeeze { axis }.into(),
            vec![self.push(Step { op, operands }, call)?],
        ))
    }

    /// The powers that products and roots make.
    fn power(&mut self, base: &Expr, exponent: &Expr) -> Read<usize> {
        let x = self.operands(&[base])?[0];
        let mut push = |op: Op, operands| self.push(Step { op, operands }, base);
        match exponent.float() {
            Ok(0.5) => push(Unary::Sqrt.into(), vec![x]),
            Ok(-1.0) => push(Unary::Reciprocal.into(), vec![x]),
            Ok(-0.5) => push(Unary::Sqrt.into(), vec![x])
                .and_then(|root| push(Unary::Reciprocal.into(), vec![root])),
            Ok(n @ 1.0..=8.0) if n.fract() == 0.0 => (1..n as usize).try_fold(x, |product, _| {
                push(Binary::Multiply.into(), vec![product, x])
            }),
            _ => Err(exponent.error("an exponent is 0.5, -0.5, -1, or a whole number from 1 to 8")),
        }
    }

    /// Reads operands. A literal among them takes the type of the last one that is an array, which
    /// is `bool` only if all are: a mask gives a value no type.
    fn operands(&mut self, texts: &[&Expr]) -> Read<Vec<usize>> {
        let mut dtype: Option<DType> = None;
        let mut steps = vec![0; texts.len()];
        let is_literal = |text: &Expr| matches!(text.kind, Kind::Number(_));
        for (step, text) in steps
            .iter_mut()
            .zip(texts)
            .filter(|(_, text)| !is_literal(text))
        {
            *step = self.read(text)?;
            dtype = match self.layout(*step, text)?.dtype {
                DType::Bool => dtype.or(Some(DType::Bool)),
                other => Some(other),
            };
        }
        for (step, text) in steps
            .iter_mut()
            .zip(texts)
            .filter(|(_, text)| is_literal(text))
        {
            let dtype =
                dtype.ok_or_else(|| text.error("a number needs an array to take its type from"))?;
            *step = self.literal(dtype, text)?;
        }
        Ok(steps)
    }
}
