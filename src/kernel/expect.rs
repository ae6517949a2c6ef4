//! `expect` for one case's sizes, as a chain of the oracle's operations.

use stridefuzz_oracles::array::ops::{self, Broadcast, Cast, LaneOp, Reduction};
use stridefuzz_oracles::array::{
    Chain, Conventions, Expected, Fill, Input, NoResult, Op, Reader, Step,
};
use stridefuzz_oracles::syntax::{Expr, Kind, Span, Statement, SyntaxError, hint};
use stridefuzz_oracles::{DType, Number};

use super::plan::Plan;
use super::scope::names_in;
use super::spec::{Access, Arg, Role};

type Read<T> = Result<T, SyntaxError>;

/// What an unknown function is matched against.
const FUNCTIONS: &str = "where abs exp log sqrt tanh square floor ceil sign maximum minimum sum mean max min argmax cumsum softmax sort matmul take gather transpose flip reshape expand_dims squeeze broadcast_to astype arange prod any all argmin var argsort layer_norm rms_norm concatenate stack repeat tile pad triu tril sliding_windows assign update scatter index_add masked_fill conv conv_transpose max_pool avg_pool resize binary_conv binary_matmul floor_divide remainder";

pub struct Expectation {
    chain: Chain,
    /// The argument that each shown step is assigned to.
    outputs: Vec<usize>,
    /// Steps, with the arguments that they stand for.
    inputs: Vec<(usize, usize)>,
}

struct Builder<'a> {
    plan: &'a Plan<'a>,
    reader: Reader,
    inputs: Vec<(usize, usize)>,
    /// The names that earlier statements have assigned.
    assigned: Vec<&'a str>,
    /// The type of the output at hand, for numbers that have no array to take one from.
    dtype: DType,
}

impl Expectation {
    pub fn new(plan: &Plan<'_>) -> Read<Self> {
        let spec = plan.spec;
        let mut builder = Builder {
            plan,
            reader: Reader::default(),
            inputs: Vec::new(),
            assigned: Vec::new(),
            dtype: DType::F32,
        };
        let (mut shown, mut outputs) = (Vec::new(), Vec::new());
        for (position, statement) in spec.expect.iter().enumerate() {
            let (name, target) = builder.target(statement, &spec.expect[position + 1..])?;
            let step = builder
                .assign(statement, target)
                .map_err(|error| in_case(plan, error))?;
            if target.is_none_or(|target| spec.args[target].contents().is_none()) {
                builder.reader.bind(name, step);
            }
            builder.assigned.push(name);
            shown.extend(target.map(|_| step));
            outputs.extend(target);
        }
        Ok(Self {
            chain: builder.reader.finish_chain(shown),
            outputs,
            inputs: builder.inputs,
        })
    }

    /// Roughly the oracle's work, in elements.
    pub fn cost(&self) -> u64 {
        let (steps, layouts) = (&self.chain.program.steps, self.chain.program.layouts());
        let costs = steps
            .iter()
            .zip(&layouts)
            .map(|(step, layout)| match step.op {
                Op::Matmul(_) => layout
                    .len()
                    .saturating_mul(1 + layouts[step.operands[0]].shape.last().unwrap_or(&0) / 8),
                _ => layout.len(),
            });
        costs.fold(0, usize::saturating_add) as u64
    }

    /// Each assigned argument, with its right answers.
    pub fn answers(
        &self,
        plan: &Plan<'_>,
        conventions: &Conventions,
    ) -> Result<Vec<(usize, Expected)>, NoResult> {
        let input = |step| plan.elements(self.inputs.iter().find(|(known, _)| *known == step)?.1);
        Ok(self
            .outputs
            .iter()
            .copied()
            .zip(self.chain.evaluate(conventions, input)?)
            .collect())
    }

    /// The right answers at some row-major positions of an argument, if it is assigned and they
    /// need at most `limit` elements of any step.
    pub fn answers_at(
        &self,
        plan: &Plan<'_>,
        (index, positions): (usize, &[u64]),
        limit: usize,
        conventions: &Conventions,
        stored_at: &dyn Fn(usize, u64) -> u64,
    ) -> Option<Expected> {
        let step = self.chain.shown[self.outputs.iter().position(|&output| output == index)?];
        let fills: Vec<_> = self
            .inputs
            .iter()
            .map(|&(_, index)| plan.fill(index))
            .collect();
        let input = |step, number| {
            let at = self.inputs.iter().position(|(known, _)| *known == step)?;
            let index = self.inputs[at].1;
            Some(fills[at].as_ref()?.element(
                plan.spec.args[index].dtype,
                stored_at(index, plan.extents[index].position_of(number)),
            ))
        };
        self.chain
            .evaluate_at((step, positions), limit, conventions, &input)
    }

    pub fn assigns(&self, index: usize) -> bool {
        self.outputs.contains(&index)
    }

    /// Finds what only data shows, such as an index without a range, if asked to look `deeply`.
    pub fn try_out(&self, plan: &Plan<'_>, deeply: bool) -> Read<()> {
        if deeply
            && plan.cost().max(self.cost()) < 1 << 16
            && plan.excess().is_none()
            && let Err(why) = self.answers(plan, &plan.spec.conventions)
        {
            let message = format!("{why}; give the indices a range, as in `values 0..N`");
            return Err(in_case(
                plan,
                SyntaxError::new(plan.spec.expect[0].span.clone(), message),
            ));
        }
        Ok(())
    }
}

/// Adds the sizes to an error that is about shapes.
fn in_case(plan: &Plan<'_>, error: SyntaxError) -> SyntaxError {
    if plan.sizes.is_empty()
        || !error.message.contains('[')
        || error.message.contains("did you mean")
    {
        return error;
    }
    let advice = "correct the shapes, or rule these sizes out in `require`";
    SyntaxError::new(
        error.span,
        format!(
            "{} when {}; {advice}",
            error.message,
            plan.spec.spell(&plan.sizes)
        ),
    )
}

fn call(function: &str, operands: Vec<Expr>) -> Kind {
    let argument = |value: Expr| Statement {
        name: None,
        span: value.span.clone(),
        value,
    };
    Kind::Call(
        function.into(),
        operands.into_iter().map(argument).collect(),
    )
}

fn number(number: Number, span: &Span) -> Expr {
    Expr {
        kind: Kind::Number(number),
        span: span.clone(),
    }
}

impl<'a> Builder<'a> {
    /// The name that a statement assigns, and its argument unless it only serves `later` ones.
    fn target(
        &self,
        statement: &'a Statement,
        later: &[Statement],
    ) -> Read<(&'a str, Option<usize>)> {
        let error = |message| Err(SyntaxError::new(statement.span.clone(), message));
        let Some(name) = statement.name.as_deref() else {
            return error("expected an assignment, as in `y = sum(x, axis=1)`".into());
        };
        let args = &self.plan.spec.args;
        let is_result = |arg: &&Arg| {
            arg.buffer()
                .is_some_and(|buffer| buffer.access != Access::In)
        };
        let is_used = || {
            later
                .iter()
                .flat_map(|later| names_in(&later.value))
                .any(|(used, _)| used == name)
        };
        match args.iter().position(|arg| arg.name == name) {
            _ if self.assigned.contains(&name) => error(format!("`{name}` is assigned twice")),
            Some(index) if is_result(&&args[index]) => Ok((name, Some(index))),
            Some(_) => error(format!(
                "only an `out` or `inout` buffer can be assigned, which `{name}` is not"
            )),
            None if is_used() && self.plan.spec.scope.lookup(name).is_none() => Ok((name, None)),
            None => error(format!(
                "there is no output named `{name}`{}",
                hint(
                    name,
                    args.iter().filter(is_result).map(|arg| arg.name.as_str())
                )
            )),
        }
    }

    /// Adds a statement's steps, with those that give its value the type and shape of its `target`.
    fn assign(&mut self, statement: &Statement, target: Option<usize>) -> Read<usize> {
        let (plan, text) = (self.plan, &statement.value);
        self.dtype = target.map_or(DType::F32, |target| plan.spec.args[target].dtype);
        let value = self.rewrite(text)?;
        let mut step = match value.kind {
            Kind::Number(_) => self.reader.literal(self.dtype, &value)?,
            _ => self.reader.read(&value)?,
        };
        let got = self.reader.layout(step, text)?.clone();
        let Some(target) = target else {
            return Ok(step);
        };
        let name = &plan.spec.args[target].name;
        let wanted = plan.extents[target]
            .layout(self.dtype)
            .map_err(|why| text.error(why.to_string()))?;

        let is_scalar = |(name, _): &(&str, _)| {
            !self.assigned.contains(name) && !plan.spec.buffers().any(|(arg, _)| arg.name == *name)
        };
        let fills = got.rank() == 0 && (wanted.len() == 1 || names_in(text).iter().all(is_scalar));
        if got.shape != wanted.shape && !fills {
            return Err(text.error(format!(
                "this has the shape {:?}, but `{name}` has {:?}",
                got.shape, wanted.shape
            )));
        }
        let widens = got.dtype.is_integer()
            && (self.dtype.is_float() || self.dtype.size() > got.dtype.size());
        if widens && wraps(&value) {
            let advice = format!("widen its operands first, as in astype(x, {})", self.dtype);
            return Err(text.error(format!(
                "this wraps in {}, but `{name}` is {}; {advice}",
                got.dtype, self.dtype
            )));
        }
        let cast = (got.dtype != self.dtype).then(|| Op::from(Cast { dtype: self.dtype }));
        let stretch = (got.shape != wanted.shape).then(|| {
            Op::from(Broadcast {
                shape: wanted.shape,
            })
        });
        for op in cast.into_iter().chain(stretch) {
            step = self.reader.push(
                Step {
                    op,
                    operands: vec![step],
                },
                text,
            )?;
        }
        Ok(step)
    }

    /// `expr` with numbers for its sizes, and with a step bound to each argument that it names.
    fn rewrite(&mut self, expr: &Expr) -> Read<Expr> {
        if let Some(constant) = self.plan.spec.scope.constant(expr, &self.plan.sizes) {
            return Ok(number(constant, &expr.span));
        }
        let kind = match &expr.kind {
            Kind::Name(name) => return self.bind(name, expr).map(|()| expr.clone()),
            Kind::Prefix("!", operand) => call(
                "equal",
                vec![self.rewrite(operand)?, number(Number::Int(0), &expr.span)],
            ),
            Kind::Prefix(symbol, operand) => Kind::Prefix(symbol, self.rewrite(operand)?.into()),
            Kind::Infix(symbol, left, right) => {
                match (*symbol, self.rewrite(left)?, self.rewrite(right)?) {
                    ("&&", left, right) => call("minimum", vec![left, right]),
                    ("||", left, right) => call("maximum", vec![left, right]),
                    (_, left, right) => Kind::Infix(symbol, left.into(), right.into()),
                }
            }
            Kind::List(items) => Kind::List(
                items
                    .iter()
                    .map(|item| self.rewrite(item))
                    .collect::<Read<_>>()?,
            ),
            Kind::Slice(operand, axes) => {
                let bound =
                    |bound: &Option<Expr>| bound.as_ref().map(|bound| self.size(bound)).transpose();
                let axes = axes
                    .iter()
                    .map(|[start, stop, step]| Ok([bound(start)?, bound(stop)?, bound(step)?]))
                    .collect::<Read<_>>()?;
                Kind::Slice(self.rewrite(operand)?.into(), axes)
            }
            Kind::Call(function, arguments) => self.call(function, arguments, expr)?,
            _ => return Err(expr.error("expected an array")),
        };
        Ok(Expr {
            kind,
            span: expr.span.clone(),
        })
    }

    fn call(&mut self, function: &str, arguments: &[Statement], expr: &Expr) -> Read<Kind> {
        let output = arguments
            .iter()
            .find(|given| given.name.as_deref() == Some("output"));
        let Some(parameters) = ops::operands_of(function, output.map(|given| &given.value)) else {
            return Err(expr.error(format!(
                "there is no operation named `{function}`{}",
                hint(function, FUNCTIONS.split(' '))
            )));
        };
        let mut rewritten = Vec::with_capacity(arguments.len());
        for (position, given) in arguments.iter().enumerate() {
            let value = match (given.name.as_deref(), &given.value.kind) {
                (None, _) if position < parameters.len() => self.rewrite(&given.value)?,
                (Some(name), _) if parameters.contains(&name) => self.rewrite(&given.value)?,
                (keyword, Kind::Name(word))
                    if keyword == Some("order") || self.plan.spec.scope.lookup(word).is_none() =>
                {
                    given.value.clone()
                }
                // The slices of `assign` and `update`.
                (_, Kind::Slice(..)) => self.rewrite(&given.value)?,
                _ if function.ends_with("_norm") => self.eps(&given.value)?,
                _ => self.size(&given.value)?,
            };
            rewritten.push(Statement {
                value,
                name: given.name.clone(),
                span: given.span.clone(),
            });
        }
        let is_number = |given: &Statement| matches!(given.value.kind, Kind::Number(_));
        let typed = match (function, &mut rewritten[..]) {
            ("where", [_, x, y]) if is_number(x) && is_number(y) => Some((self.dtype, x)),
            ("astype", [x, dtype]) if is_number(x) => Some((dtype.value.word()?, x)),
            _ => None,
        };
        if let Some((dtype, given)) = typed {
            let step = self.reader.literal(dtype, &given.value)?;
            self.reader.bind(&step.to_string(), step);
            given.value.kind = Kind::Name(step.to_string());
        }
        Ok(Kind::Call(function.into(), rewritten))
    }

    /// A norm's `eps`, which need not be whole.
    fn eps(&self, expr: &Expr) -> Read<Expr> {
        let value = self.plan.spec.scope.constant(expr, &self.plan.sizes);
        let value = value.ok_or_else(|| expr.error("expected a number, such as 1e-5"))?;
        Ok(number(value, &expr.span))
    }

    /// A size expression, or a list of them, as numbers.
    fn size(&self, expr: &Expr) -> Read<Expr> {
        if let Kind::List(items) = &expr.kind {
            let items = items
                .iter()
                .map(|item| self.size(item))
                .collect::<Read<_>>()?;
            return Ok(Expr {
                kind: Kind::List(items),
                span: expr.span.clone(),
            });
        }
        let value = self.plan.spec.scope.formula(expr)?.value(&self.plan.sizes);
        Ok(number(
            Number::Int(value.ok_or_else(|| expr.error("this divides by zero"))?),
            &expr.span,
        ))
    }

    fn bind(&mut self, name: &str, text: &Expr) -> Read<()> {
        let spec = self.plan.spec;
        let is_input = |arg: &Arg| {
            arg.contents().is_some()
                || matches!(&arg.role, Role::Given(values) if values.len() == 1)
        };
        let Some(index) = spec
            .args
            .iter()
            .position(|arg| arg.name == name && is_input(arg))
        else {
            let inputs = spec
                .args
                .iter()
                .filter(|arg| arg.contents().is_some())
                .map(|arg| arg.name.as_str());
            return match spec.buffers().find(|(arg, _)| arg.name == name) {
                _ if self.assigned.contains(&name) => Ok(()),
                Some((_, buffer)) => Err(text.error(format!(
                    "`{name}` is `{}`, so it has no value before the launch; make it `inout`",
                    buffer.access
                ))),
                None => Err(text.error(format!(
                    "there is no input named `{name}`{}",
                    hint(name, inputs.chain(spec.scope.names()))
                ))),
            };
        };
        if !self.inputs.iter().any(|&(_, known)| known == index) {
            let (dtype, shape) = (spec.args[index].dtype, &self.plan.extents[index].shape);
            // Its elements come from the plan, which knows its strides. The oracle can also make use of
            // knowing that they are sparse.
            let is_packed = self.plan.extents[index].is_row_major();
            let sparse = self
                .plan
                .fill(index)
                .filter(|fill| is_packed && fill.planted(1).is_some());
            let input = Input {
                dtype,
                shape: shape.iter().map(|&length| length as usize).collect(),
                fill: sparse.unwrap_or(Fill::Values(Vec::new())),
            };
            let step = self.reader.push(
                Step {
                    op: input.into(),
                    operands: Vec::new(),
                },
                text,
            )?;
            self.reader.bind(name, step);
            self.inputs.push((step, index));
        }
        Ok(())
    }
}

/// Whether the last operation of `expr` is arithmetic, which wraps on integers.
fn wraps(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Infix(..) | Kind::Prefix(..) => true,
        Kind::Call(name, _) => {
            matches!(name.parse(), Ok(Reduction::Sum | Reduction::Prod))
                || name.parse() == Ok(LaneOp::CumSum)
                || name == "matmul"
                || name == "square"
        }
        _ => false,
    }
}
