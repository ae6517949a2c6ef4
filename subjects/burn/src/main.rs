//! burn's tensors on its ndarray backend, unmodified, as an array subject. Start it with
//! `subjects/run`.

#[macro_use]
mod value;
mod arithmetic;
mod layers;
mod moves;
mod release;
mod support;

use std::process::ExitCode;
use std::rc::Rc;

use stridefuzz::SubjectError;
use stridefuzz::array::{Conventions, Host, IntDivision, Layout, NanRule, Op, Subject, Tie};

use crate::value::Value;

fn main() -> ExitCode {
    stridefuzz::cli::main(|harness| {
        harness.array(Burn);
        Ok(())
    })
}

struct Burn;

/// burn works in place on an operand that nothing else holds, and the harness holds them all. So a
/// tensor remembers how it was made, and about half the operations get theirs made anew.
struct Made {
    value: Value,
    is_scalar: bool,
    origin: Origin,
}

enum Origin {
    Upload(Host),
    Step(Op, Vec<Rc<Made>>),
}

impl Made {
    fn again(&self) -> Value {
        match &self.origin {
            Origin::Upload(host) => Value::upload(host),
            Origin::Step(op, operands) => run(op, operands.iter().map(|x| x.again()).collect()),
        }
    }

    fn shape(&self) -> Vec<usize> {
        match self.value.shape[..] {
            [1] if self.is_scalar => Vec::new(),
            _ => self.value.shape.clone(),
        }
    }
}

fn run(op: &Op, operands: Vec<Value>) -> Value {
    let mut operands = operands.into_iter();
    let Some(x) = operands.next() else {
        return arithmetic::arange(op);
    };
    let mut next = || operands.next().expect("the operation has this operand");
    match op {
        Op::Unary(op) => arithmetic::unary(*op, x),
        Op::Binary(op) => arithmetic::binary(*op, x, next()),
        Op::Compare(op) => arithmetic::compare(*op, x, next()),
        Op::Cast(op) => release::cast(x, op.dtype),
        Op::Reduce(op) => arithmetic::reduce(op, x),
        Op::Var(op) => arithmetic::var(op, x),
        Op::Lanewise(op) => arithmetic::lanewise(op, x),
        Op::Matmul(_) => layers::matmul(x, next()),
        #[cfg(feature = "since-0-22")]
        Op::Norm(op) => layers::layer_norm(x, next(), next(), op.eps),
        Op::Conv(op) => layers::conv(op, x, next()),
        Op::ConvTranspose(op) => layers::conv_transpose(op, x, next()),
        Op::Pool(op) => release::pool(x, op),
        Op::Resize(op) => layers::resize(op, x),
        Op::Concatenate(_) | Op::Stack(_) => moves::join(op, x, operands.collect()),
        Op::Take(_) | Op::Gather(_) => moves::pick(op, x, next()),
        Op::Scatter(_) | Op::IndexAdd(_) => moves::scatter(op, x, next(), next()),
        Op::Where(_) => moves::choose(x, next(), next()),
        Op::MaskedFill(_) => moves::masked_fill(x, next(), next()),
        Op::Assign(op) => moves::assign(&op.to, x, next()),
        _ => moves::rearrange(op, x),
    }
}

impl Subject for Burn {
    type Tensor = Rc<Made>;

    fn supports(&self, op: &Op, operands: &[&Layout]) -> bool {
        support::supports(op, operands)
    }

    fn upload(&mut self, host: &Host) -> Result<Rc<Made>, SubjectError> {
        Ok(Rc::new(Made {
            value: Value::upload(host),
            is_scalar: host.shape.is_empty(),
            origin: Origin::Upload(host.clone()),
        }))
    }

    fn apply(&mut self, op: &Op, operands: &[&Rc<Made>]) -> Result<Rc<Made>, SubjectError> {
        let layouts = operands
            .iter()
            .map(|x| Layout::dense(x.value.dtype, x.shape()))
            .collect::<Result<Vec<_>, _>>()?;
        // From the request alone, so that a replay does the same.
        let gives_them_away = layouts
            .first()
            .is_some_and(|x| x.len().count_ones() % 2 == 1);
        let values = operands.iter().map(|x| {
            if gives_them_away {
                x.again()
            } else {
                x.value.clone()
            }
        });
        let result = op.layout(&Vec::from_iter(&layouts));
        Ok(Rc::new(Made {
            value: run(op, values.collect()),
            is_scalar: result.is_ok_and(|result| result.rank() == 0),
            origin: Origin::Step(op.clone(), operands.iter().copied().cloned().collect()),
        }))
    }

    fn download(&mut self, made: &Rc<Made>) -> Result<Host, SubjectError> {
        Ok(Host {
            dtype: made.value.dtype,
            shape: made.shape(),
            bytes: made.value.clone().bytes(),
        })
    }

    fn conventions(&self) -> Conventions {
        Conventions {
            // `max_pair` is a comparison and a select, so its answer follows the operands' order.
            nan: NanRule::Unspecified,
            tie: Tie::Any,
            stable_sort: false,
            checked_casts: true,
            int_division: IntDivision::TruncateWithFloorRemainder,
            ..Conventions::default()
        }
    }
}
