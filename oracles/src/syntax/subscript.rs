//! NumPy's `x[0]` and `x[:, None]`, as calls around a plain slice.

use super::{Expr, Kind, Span, Statement};
use crate::Number;

/// The function that `x[index]` becomes: `select(x, index, axis)`.
pub(crate) const SELECT: &str = "select";

pub enum Subscript {
    Slice(Box<[Option<Expr>; 3]>),
    Index(Expr),
    NewAxis,
}

impl Subscript {
    pub fn single(item: Expr) -> Self {
        match &item.kind {
            Kind::Name(name) if name == "None" => Self::NewAxis,
            _ => Self::Index(item),
        }
    }
}

/// `operand[items]`, whose text is `span`.
pub fn apply(operand: Expr, items: Vec<Subscript>, span: Span) -> Expr {
    let expr = |kind| Expr {
        kind,
        span: span.clone(),
    };
    let argument = |value| Statement {
        name: None,
        value,
        span: span.clone(),
    };
    let (mut slices, mut calls) = (Vec::new(), Vec::new());
    for item in items {
        let axis = expr(Kind::Number(Number::Int(slices.len() as i128)));
        match item {
            Subscript::Slice(bounds) => slices.push(*bounds),
            Subscript::NewAxis => calls.push(("expand_dims", vec![axis])),
            Subscript::Index(index) => {
                slices.push([None, None, None]);
                calls.push((SELECT, vec![index, axis]));
            }
        }
    }
    // From the right, so that the axes to the left keep their numbers.
    calls.into_iter().rfold(
        expr(Kind::Slice(operand.into(), slices)),
        |x, (name, rest)| {
            expr(Kind::Call(
                name.into(),
                [x].into_iter().chain(rest).map(argument).collect(),
            ))
        },
    )
}
