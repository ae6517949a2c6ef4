//! The names of sizes, and the numbers that are worked out from them.

use stridefuzz_oracles::Number::{self, Float, Int};
use stridefuzz_oracles::syntax::{Expr, Formula, Kind, SyntaxError, hint};

#[derive(Default)]
pub struct Scope {
    /// What the fuzzer picks, in the order of [`Formula::Variable`].
    pub variables: Vec<String>,
    pub derived: Vec<(String, Formula)>,
    /// Constants that are not whole numbers.
    pub reals: Vec<(String, f64)>,
}

/// A number that follows from the sizes.
#[derive(Clone)]
pub enum Value {
    Size(Formula),
    /// Reads as Python does, so that `1 / N` is a fraction.
    Real(Expr),
}

impl Scope {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.variables
            .iter()
            .chain(self.derived.iter().map(|(name, _)| name))
            .map(String::as_str)
    }

    pub fn lookup(&self, name: &str) -> Option<Formula> {
        let derived = || {
            self.derived
                .iter()
                .find(|(known, _)| known == name)
                .map(|(_, formula)| formula.clone())
        };
        self.variables
            .iter()
            .position(|known| known == name)
            .map(Formula::Variable)
            .or_else(derived)
    }

    pub fn formula(&self, expr: &Expr) -> Result<Formula, SyntaxError> {
        Formula::read(expr, &mut |name, at| {
            self.lookup(name).ok_or_else(|| {
                at.error(format!(
                    "there is no size named `{name}`{}",
                    hint(name, self.names())
                ))
            })
        })
    }

    pub fn value(&self, value: &Value, sizes: &[u64]) -> Option<Number> {
        match value {
            Value::Size(formula) => formula.value(sizes).map(Int),
            Value::Real(expr) => self.constant(expr, sizes),
        }
    }

    /// The number that `expr` is, unless it has more in it than numbers and sizes.
    pub fn constant(&self, expr: &Expr, sizes: &[u64]) -> Option<Number> {
        let of = |expr| self.constant(expr, sizes);
        let as_size = || self.formula(expr).ok()?.value(sizes).map(Int);
        match &expr.kind {
            Kind::Number(number) => Some(*number),
            Kind::Name(name) => match self.reals.iter().find(|(known, _)| known == name) {
                Some(&(_, x)) => Some(Float(x)),
                None => self.lookup(name)?.value(sizes).map(Int),
            },
            Kind::Prefix(symbol, operand) => match of(operand)? {
                Float(x) if *symbol == "-" => Some(Float(-x)),
                _ => as_size(),
            },
            Kind::Infix(symbol, left, right) => match (*symbol, of(left)?, of(right)?) {
                ("/", Int(a), Int(b)) if a.checked_rem(b) == Some(0) => Some(Int(a / b)),
                ("/", a, b) => Some(Float(a.to_f64() / b.to_f64())),
                (_, Int(_), Int(_)) => as_size(),
                ("+", a, b) => Some(Float(a.to_f64() + b.to_f64())),
                ("-", a, b) => Some(Float(a.to_f64() - b.to_f64())),
                ("*", a, b) => Some(Float(a.to_f64() * b.to_f64())),
                _ => None,
            },
            Kind::Call(function, arguments) => match (function.as_str(), &arguments[..]) {
                ("sqrt", [x]) => Some(Float(of(&x.value)?.to_f64().sqrt())),
                ("exp", [x]) => Some(Float(of(&x.value)?.to_f64().exp())),
                ("log", [x]) => Some(Float(of(&x.value)?.to_f64().ln())),
                (name, [x, ..]) if Formula::FUNCTIONS.contains(&name) => {
                    of(&x.value).and_then(|_| as_size())
                }
                _ => None,
            },
            _ => None,
        }
    }
}

/// Every bare name in `expr`.
pub fn names_in(expr: &Expr) -> Vec<(&str, &Expr)> {
    let children: Vec<&Expr> = match &expr.kind {
        Kind::Name(name) => return vec![(name, expr)],
        Kind::Number(_) | Kind::Text(_) => Vec::new(),
        Kind::List(items) => items.iter().collect(),
        Kind::Call(_, arguments) => arguments.iter().map(|given| &given.value).collect(),
        Kind::Prefix(_, operand) => vec![operand],
        Kind::Infix(_, left, right) => vec![left, right],
        Kind::Slice(operand, axes) => axes
            .iter()
            .flatten()
            .flatten()
            .chain([&**operand])
            .collect(),
    };
    children.into_iter().flat_map(names_in).collect()
}
