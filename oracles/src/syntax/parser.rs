//! Tokens to expressions, by precedence climbing.

use super::lexer::{Lexer, Token};
use super::subscript::{self, Subscript};
use super::{Document, Expr, Kind, Span, Statement, SyntaxError};
use crate::Number;

/// How deep an expression may nest, counting each operator of a chain. It bounds every recursion
/// over the tree.
pub const MAX_DEPTH: usize = 128;

/// Infix operators, from the loosest binding to the tightest.
const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["==", "!=", "<", "<=", ">", ">="],
    &[".."],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "//", "%"],
];

type Parsed<T> = Result<T, SyntaxError>;

/// Parses a whole case file whose format version is at most `newest`.
pub fn parse_document(text: &str, newest: u32) -> Parsed<Document> {
    let mut parser = Parser::new(text, 0)?;
    parser.skip_newlines()?;
    let start = parser.span.start;
    let family = parser.header(newest)?;
    let header = start..parser.last_end;
    let mut statements = Vec::new();
    loop {
        if !matches!(parser.token, Token::Newline | Token::End) {
            return Err(parser.expected("the end of the line"));
        }
        parser.skip_newlines()?;
        if parser.token == Token::End {
            return Ok(Document {
                family,
                header,
                statements,
            });
        }
        statements.push(parser.statement()?);
    }
}

pub fn parse_statement(text: &str) -> Parsed<Statement> {
    Parser::whole(text, 0, Parser::statement)
}

pub fn parse_expression(text: &str) -> Parsed<Expr> {
    Parser::whole(text, 0, Parser::expression)
}

/// For text that has words and punctuation of its own around its expressions.
pub struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    span: Span,
    last_end: usize,
    /// The levels above what is being read.
    depth: usize,
    /// Those, with the levels of the expression at hand so far.
    height: usize,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, offset: usize) -> Parsed<Self> {
        let mut lexer = Lexer::new(text, offset);
        let (token, span) = lexer.next_token()?;
        Ok(Self {
            lexer,
            token,
            span,
            last_end: offset,
            depth: 0,
            height: 0,
        })
    }

    /// Gives what `parse` makes of `text`, all of which it must read. Spans count from `offset`.
    pub fn whole<T>(
        text: &'a str,
        offset: usize,
        parse: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        let mut parser = Self::new(text, offset)?;
        parser.skip_newlines()?;
        let parsed = parse(&mut parser)?;
        parser.skip_newlines()?;
        if parser.token == Token::End {
            Ok(parsed)
        } else {
            Err(parser.expected("an operator"))
        }
    }

    fn advance(&mut self) -> Parsed<Token<'a>> {
        let (token, span) = self.lexer.next_token()?;
        self.last_end = std::mem::replace(&mut self.span, span).end;
        Ok(std::mem::replace(&mut self.token, token))
    }

    fn skip_newlines(&mut self) -> Parsed<()> {
        while self.token == Token::Newline {
            self.advance()?;
        }
        Ok(())
    }

    /// Reads a bare word, if one comes next.
    pub fn word(&mut self) -> Parsed<Option<(&'a str, Span)>> {
        let (Token::Name(word), span) = (&self.token, self.span.clone()) else {
            return Ok(None);
        };
        let word = *word;
        self.advance().map(|_| Some((word, span)))
    }

    /// Whether `symbol` comes next.
    pub fn sees(&self, symbol: &'static str) -> bool {
        self.token == Token::Symbol(symbol)
    }

    /// Reads `symbol`, if it comes next.
    pub fn eat(&mut self, symbol: &'static str) -> Parsed<bool> {
        let found = self.sees(symbol);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub fn expected(&self, what: &str) -> SyntaxError {
        SyntaxError::new(self.span.clone(), format!("expected {what}"))
    }

    /// Counts a level that what comes next is inside.
    fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        self.height = self.height.max(self.depth);
        self.check_height()
    }

    /// Counts a level that takes in what has been read, as an operator does its left side.
    fn heighten(&mut self) -> Parsed<()> {
        self.height += 1;
        self.check_height()
    }

    fn check_height(&self) -> Parsed<()> {
        if self.height > MAX_DEPTH {
            let message = format!("an expression is limited to {MAX_DEPTH} levels");
            return Err(SyntaxError::new(self.span.clone(), message));
        }
        Ok(())
    }

    fn finish(&self, start: usize, kind: Kind) -> Expr {
        Expr {
            kind,
            span: start..self.last_end,
        }
    }

    fn header(&mut self, newest: u32) -> Parsed<String> {
        let malformed = self.expected(&format!("a header such as `stridefuzz {newest} array`"));
        if self.token != Token::Name("stridefuzz") {
            return Err(malformed);
        }
        self.advance()?;
        match self.token {
            Token::Number(Number::Int(version)) if version > newest.into() => {
                let message = format!(
                    "format {version} needs a newer stridefuzz; this one reads up to {newest}"
                );
                return Err(SyntaxError::new(self.span.clone(), message));
            }
            Token::Number(Number::Int(1..)) => self.advance()?,
            _ => return Err(malformed),
        };
        match self.advance()? {
            Token::Name(family) => Ok(family.into()),
            _ => Err(malformed),
        }
    }

    pub fn statement(&mut self) -> Parsed<Statement> {
        let start = self.span.start;
        let first = self.expression()?;
        let (name, value) = match first.kind {
            Kind::Name(name) if self.eat("=")? => (Some(name), self.expression()?),
            _ => (None, first),
        };
        Ok(Statement {
            name,
            value,
            span: start..self.last_end,
        })
    }

    pub fn expression(&mut self) -> Parsed<Expr> {
        self.binding_at_least(0)
    }

    fn binding_at_least(&mut self, loosest: usize) -> Parsed<Expr> {
        let (start, depth) = (self.span.start, self.depth);
        let outer_height = std::mem::replace(&mut self.height, depth);
        let mut left = self.prefixed()?;
        while let Token::Symbol(symbol) = self.token
            && let Some(level) = PRECEDENCE.iter().position(|level| level.contains(&symbol))
            && level >= loosest
        {
            self.advance()?;
            let right = self.binding_at_least(level + 1)?;
            self.heighten()?;
            left = self.finish(start, Kind::Infix(symbol, left.into(), right.into()));
        }
        (self.depth, self.height) = (depth, self.height.max(outer_height));
        Ok(left)
    }

    fn prefixed(&mut self) -> Parsed<Expr> {
        self.deepen()?;
        let start = self.span.start;
        let Token::Symbol(symbol @ ("-" | "!" | "~")) = self.token else {
            return self.power();
        };
        self.advance()?;
        let operand = self.prefixed()?;
        let kind = match (symbol, &operand.kind) {
            ("-", Kind::Number(Number::Int(n))) => Kind::Number(Number::Int(-n)),
            ("-", Kind::Number(Number::Float(x))) => Kind::Number(Number::Float(-x)),
            _ => Kind::Prefix(symbol, operand.into()),
        };
        Ok(self.finish(start, kind))
    }

    fn power(&mut self) -> Parsed<Expr> {
        let (start, base) = (self.span.start, self.sliced()?);
        if !self.eat("**")? {
            return Ok(base);
        }
        let exponent = self.prefixed()?;
        Ok(self.finish(start, Kind::Infix("**", base.into(), exponent.into())))
    }

    fn sliced(&mut self) -> Parsed<Expr> {
        let start = self.span.start;
        let mut value = self.atom()?;
        while self.eat("[")? {
            self.heighten()?;
            let items = self.items("]", Self::subscript)?;
            value = subscript::apply(value, items, start..self.last_end);
        }
        Ok(value)
    }

    fn subscript(&mut self) -> Parsed<Subscript> {
        match (!self.sees(":")).then(|| self.expression()).transpose()? {
            Some(index) if !self.sees(":") => self.heighten().map(|()| Subscript::single(index)),
            start => self
                .slice_from(start)
                .map(|bounds| Subscript::Slice(bounds.into())),
        }
    }

    /// What follows `[`: values, or slices.
    fn list(&mut self, open: &Span) -> Parsed<Kind> {
        let (mut values, mut slices) = (Vec::new(), Vec::new());
        self.items("]", |parser| {
            let first = (!parser.sees(":"))
                .then(|| parser.expression())
                .transpose()?;
            match first {
                Some(value) if slices.is_empty() && (!values.is_empty() || !parser.sees(":")) => {
                    values.push(value)
                }
                None if !values.is_empty() => return Err(parser.expected("a value")),
                start => slices.push(parser.slice_from(start)?),
            }
            Ok(())
        })?;
        if slices.is_empty() {
            return Ok(Kind::List(values));
        }
        let nothing = Expr {
            kind: Kind::List(values),
            span: open.clone(),
        };
        Ok(Kind::Slice(nothing.into(), slices))
    }

    fn slice_from(&mut self, start: Option<Expr>) -> Parsed<[Option<Expr>; 3]> {
        if !self.eat(":")? {
            return Err(self.expected("`:`, as in x[1:2]"));
        }
        let stop = self.slice_part()?;
        let step = if self.eat(":")? {
            self.slice_part()?
        } else {
            None
        };
        Ok([start, stop, step])
    }

    fn slice_part(&mut self) -> Parsed<Option<Expr>> {
        match self.token {
            Token::Symbol(":" | "," | "]") => Ok(None),
            _ => self.expression().map(Some),
        }
    }

    fn atom(&mut self) -> Parsed<Expr> {
        let span = self.span.clone();
        let kind = match self.advance()? {
            Token::Number(number) => Kind::Number(number),
            Token::Text(text) => Kind::Text(text),
            Token::Name(name) if self.eat("(")? => {
                Kind::Call(name.into(), self.items(")", Self::statement)?)
            }
            Token::Name(name) => Kind::Name(name.into()),
            Token::Symbol("[") => self.list(&span)?,
            Token::Symbol("(") => {
                let inner = self.expression()?;
                if !self.eat(")")? {
                    return Err(self.expected("`)`"));
                }
                inner.kind
            }
            _ => return Err(SyntaxError::new(span, "expected a value")),
        };
        Ok(self.finish(span.start, kind))
    }

    /// Items separated by commas, up to and including `close`.
    pub fn items<T>(
        &mut self,
        close: &'static str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close)? {
            items.push(item(self)?);
            if !self.eat(",")? && self.token != Token::Symbol(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }
}
