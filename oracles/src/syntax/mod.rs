//! The one expression syntax behind case files and every condition or formula that users write.

mod arguments;
mod formula;
mod lexer;
mod parser;
mod subscript;

use std::fmt::Display;
use std::ops::Range;
use std::str::FromStr;

pub use arguments::Arguments;
pub use formula::{Formula, Operator};
pub use parser::{MAX_DEPTH, Parser, parse_document, parse_expression, parse_statement};
use strum::VariantArray;
pub(crate) use subscript::SELECT;

use crate::Number;

/// Byte offsets into the text that was parsed.
pub type Span = Range<usize>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    pub span: Span,
    pub message: String,
}

/// A case file: `stridefuzz VERSION FAMILY`, then a statement a line.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub family: String,
    pub header: Span,
    pub statements: Vec<Statement>,
}

/// `name = value`, or a value alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub name: Option<String>,
    pub value: Expr,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Number(Number),
    Text(String),
    Name(String),
    List(Vec<Expr>),
    Call(String, Vec<Statement>),
    /// `-`, `~` or `!`. A minus before a number is part of the number.
    Prefix(&'static str, Box<Expr>),
    /// Arithmetic, a bit operation, a comparison, `&&`, `||` or the range `..`.
    Infix(&'static str, Box<Expr>, Box<Expr>),
    /// `x[start:stop:step, ...]`. With nothing before the bracket, `x` is an empty list.
    Slice(Box<Expr>, Vec<[Option<Expr>; 3]>),
}

impl SyntaxError {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self {
            span,
            message: message.into(),
        }
    }
}

impl Document {
    /// An error about the case as a whole.
    pub fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new(self.header.clone(), message)
    }

    /// Splits a case into its `name = value` settings and its other lines, of which it needs one.
    pub fn settings_and_lines(&self) -> Result<(Arguments<'_>, Vec<&Expr>), SyntaxError> {
        let (settings, lines): (Vec<_>, Vec<_>) = self
            .statements
            .iter()
            .partition(|statement| statement.name.is_some());
        if lines.is_empty() {
            return Err(self.error("this case has nothing to check"));
        }
        let settings = Arguments::new(&self.family, settings, self.header.clone());
        Ok((
            settings,
            lines.into_iter().map(|line| &line.value).collect(),
        ))
    }
}

impl Expr {
    pub fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new(self.span.clone(), message)
    }

    /// An integer literal that fits `T`.
    pub fn int<T: TryFrom<i128>>(&self) -> Result<T, SyntaxError> {
        match self.kind {
            Kind::Number(Number::Int(n)) => {
                T::try_from(n).map_err(|_| self.error(format!("{n} is out of range here")))
            }
            _ => Err(self.error("expected an integer")),
        }
    }

    /// A literal of either kind.
    pub fn float(&self) -> Result<f64, SyntaxError> {
        match self.kind {
            Kind::Number(number) => Ok(number.to_f64()),
            _ => Err(self.error("expected a number")),
        }
    }

    /// A list of two integer literals.
    pub fn pair<T: TryFrom<i128>>(&self) -> Result<[T; 2], SyntaxError> {
        match self.list()? {
            [first, second] => Ok([first.int()?, second.int()?]),
            _ => Err(self.error("expected a list of two integers")),
        }
    }

    /// The name and arguments of a call to one of `functions`.
    pub fn call(&self, functions: &[&str]) -> Result<(&str, Arguments<'_>), SyntaxError> {
        match &self.kind {
            Kind::Call(name, arguments) if functions.contains(&name.as_str()) => {
                Ok((name, Arguments::new(name, arguments, self.span.clone())))
            }
            _ => Err(self.error(format!("expected {}(...)", functions.join("(...) or ")))),
        }
    }

    pub fn list(&self) -> Result<&[Expr], SyntaxError> {
        match &self.kind {
            Kind::List(items) => Ok(items),
            _ => Err(self.error("expected a list in square brackets")),
        }
    }

    /// A list of integer literals, or one alone.
    pub fn ints<T: TryFrom<i128>>(&self) -> Result<Vec<T>, SyntaxError> {
        self.list()
            .unwrap_or(std::slice::from_ref(self))
            .iter()
            .map(Expr::int)
            .collect()
    }

    pub fn text(&self) -> Result<&str, SyntaxError> {
        match &self.kind {
            Kind::Text(text) => Ok(text),
            _ => Err(self.error("expected text in double quotes")),
        }
    }

    pub fn flag(&self) -> Result<bool, SyntaxError> {
        match &self.kind {
            Kind::Name(name) if name.eq_ignore_ascii_case("true") => Ok(true),
            Kind::Name(name) if name.eq_ignore_ascii_case("false") => Ok(false),
            _ => Err(self.error("expected true or false")),
        }
    }

    /// The variant of `T` that this bare word names.
    pub fn word<T: FromStr + VariantArray + Display>(&self) -> Result<T, SyntaxError> {
        match &self.kind {
            Kind::Name(name) => name.parse().ok(),
            _ => None,
        }
        .ok_or_else(|| {
            let words: Vec<_> = T::VARIANTS.iter().map(T::to_string).collect();
            self.error(format!("expected one of {}", words.join(", ")))
        })
    }
}

/// The end of an error about the unknown `name`: the nearest of `known`, or else all of them.
pub fn hint<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    // A distance takes the product of the lengths to work out.
    let start = |name: &str| name[..name.floor_char_boundary(100)].to_lowercase();
    let distance = |other: &str| strsim::osa_distance(&start(name), &start(other));
    let is_near = |other: &str| 2 * distance(other) <= start(name).len().max(start(other).len());
    match known.iter().min_by_key(|other| distance(other)) {
        Some(nearest) if is_near(nearest) => format!("; did you mean `{nearest}`?"),
        Some(_) => format!("; the choices are {}", known.join(", ")),
        None => String::new(),
    }
}

/// `text` as a literal that the parser reads back.
pub fn quote(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{}\"", escaped.replace('\n', "\\n").replace('\r', "\\r"))
}
