//! The grammar of one entry of `args`.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::syntax::{Expr, Parser, Span, SyntaxError, hint};

use crate::kernel::spec::Access;

type Read<T> = Result<T, SyntaxError>;

const MODIFIERS: [&str; 5] = ["strides", "align", "pad", "values", "zeroed"];
const MAX_NESTING: usize = 16;

/// `name: type`
pub struct Declaration {
    pub name: String,
    pub span: Span,
    pub form: Form,
}

pub enum Form {
    Struct(Vec<Declaration>),
    Plain(Box<Plain>),
}

/// `in f32[R, L] strides [S, 1]`, `i32`, or `i64[2] = [S, 1]`.
pub struct Plain {
    pub access: Option<Access>,
    pub dtype: DType,
    pub shape: Option<Expr>,
    pub value: Option<Expr>,
    /// Each with where its word is, and what follows that.
    pub modifiers: Vec<(&'static str, Span, Option<Expr>)>,
}

impl Declaration {
    pub fn parse(parser: &mut Parser<'_>) -> Read<Self> {
        Self::parse_within(parser, 0)
    }

    fn parse_within(parser: &mut Parser<'_>, depth: usize) -> Read<Self> {
        let (name, span) = parser
            .word()?
            .ok_or_else(|| parser.expected("a name, as in `x: in f32[N]`"))?;
        if !parser.eat(":")? {
            return Err(parser.expected(&format!(
                "`:` and a type, as in `{name}: in f32[N]` or `{name}: i32`"
            )));
        }
        let form = if depth == MAX_NESTING {
            return Err(SyntaxError::new(
                span,
                format!("structs are limited to {MAX_NESTING} levels"),
            ));
        } else if parser.eat("{")? {
            Form::Struct(parser.items("}", |parser| Self::parse_within(parser, depth + 1))?)
        } else {
            Form::Plain(Plain::parse(parser)?.into())
        };
        Ok(Self {
            name: name.into(),
            span,
            form,
        })
    }

    /// Everything in it that is not a struct.
    pub fn leaves(&self) -> Vec<(&Self, &Plain)> {
        match &self.form {
            Form::Struct(fields) => fields.iter().flat_map(Self::leaves).collect(),
            Form::Plain(plain) => vec![(self, plain)],
        }
    }
}

impl Plain {
    fn parse(parser: &mut Parser<'_>) -> Read<Self> {
        let word = |parser: &mut Parser<'_>| match parser.word()? {
            Some((word, span)) => Ok((word.to_owned(), span)),
            None => Err(parser.expected("a type, such as f32")),
        };
        let first = word(parser)?;
        let access = first.0.parse().ok();
        let (name, span) = if access.is_some() {
            word(parser)?
        } else {
            first
        };
        let dtype = name
            .parse()
            .map_err(|_| unknown_type(&name, span, access.is_none()))?;
        let shape = parser.sees("[").then(|| parser.expression()).transpose()?;
        let mut plain = Self {
            access,
            dtype,
            shape,
            value: None,
            modifiers: Vec::new(),
        };
        loop {
            if plain.value.is_none() && parser.eat("=")? {
                plain.value = Some(parser.expression()?);
            }
            let Some((word, span)) = parser.word()? else {
                return Ok(plain);
            };
            let Some(modifier) = MODIFIERS.into_iter().find(|known| *known == word) else {
                return Err(SyntaxError::new(
                    span,
                    format!(
                        "there is no modifier named `{word}`{}",
                        hint(word, MODIFIERS)
                    ),
                ));
            };
            if plain
                .modifiers
                .iter()
                .any(|(earlier, ..)| *earlier == modifier)
            {
                return Err(SyntaxError::new(span, format!("`{word}` is given twice")));
            }
            plain.modifiers.push((
                modifier,
                span,
                (modifier != "zeroed")
                    .then(|| parser.expression())
                    .transpose()?,
            ));
        }
    }

    /// What follows a modifier's word.
    pub fn modifier(&self, word: &str) -> Option<&Expr> {
        self.modifiers
            .iter()
            .find(|(given, ..)| *given == word)?
            .2
            .as_ref()
    }

    /// Refuses any modifier but these, on what `this` is.
    pub fn allow(&self, allowed: &[&str], this: &str) -> Read<()> {
        match self
            .modifiers
            .iter()
            .find(|(word, ..)| !allowed.contains(word))
        {
            Some((word, span, _)) => Err(SyntaxError::new(
                span.clone(),
                format!("`{word}` does not apply to {this}"),
            )),
            None => Ok(()),
        }
    }
}

fn unknown_type(name: &str, span: Span, may_be_access: bool) -> SyntaxError {
    let types: Vec<_> = DType::ALL.iter().map(DType::to_string).collect();
    let accesses = ["in", "out", "inout", "scratch"]
        .into_iter()
        .filter(|_| may_be_access);
    let advice = match crate::kernel::draft::dtype_in_c(name) {
        Some(dtype) => format!("; write `{dtype}`"),
        None => hint(name, types.iter().map(String::as_str).chain(accesses)),
    };
    SyntaxError::new(span, format!("there is no type named `{name}`{advice}"))
}
