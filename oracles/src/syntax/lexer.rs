//! Text to tokens.

use super::{Span, SyntaxError};
use crate::Number;

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Number(Number),
    Text(String),
    Name(&'a str),
    Symbol(&'static str),
    /// The end of a line outside all brackets.
    Newline,
    End,
}

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 32] = [
    "==", "!=", "<=", ">=", "&&", "||", "..", "**", "//", "<<", ">>", "<", ">", "=", "!", "+", "-",
    "*", "/", "%", "&", "|", "^", "~", "(", ")", "[", "]", ",", ":", "{", "}",
];

pub struct Lexer<'a> {
    text: &'a str,
    /// Where the text starts in its file.
    offset: usize,
    at: usize,
    open_brackets: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, offset: usize) -> Self {
        Self {
            text,
            offset,
            at: 0,
            open_brackets: 0,
        }
    }

    pub fn next_token(&mut self) -> Result<(Token<'a>, Span), SyntaxError> {
        self.skip_blanks();
        let start = self.at;
        let token = match self.rest().chars().next() {
            None => Ok(Token::End),
            Some('\n') => {
                self.at += 1;
                Ok(Token::Newline)
            }
            Some('"') => self.quoted(),
            Some('0'..='9') => self.number(),
            Some(c) if c.is_alphabetic() || c == '_' => Ok(self.word()),
            Some(c) => self
                .symbol()
                .ok_or_else(|| format!("unexpected character {c:?}")),
        };
        let span = self.offset + start..self.offset + self.at;
        match token {
            Ok(token) => Ok((token, span)),
            Err(message) => Err(SyntaxError::new(span, message)),
        }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c| !wanted(c)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    fn skip_blanks(&mut self) {
        let in_brackets = self.open_brackets > 0;
        loop {
            self.take_while(|c| c.is_whitespace() && (c != '\n' || in_brackets));
            if !self.rest().starts_with('#') {
                return;
            }
            self.take_while(|c| c != '\n');
        }
    }

    fn word(&mut self) -> Token<'a> {
        match self.take_while(|c| c.is_alphanumeric() || c == '_') {
            "nan" => Token::Number(Number::Float(f64::NAN)),
            "inf" => Token::Number(Number::Float(f64::INFINITY)),
            name => Token::Name(name),
        }
    }

    fn number(&mut self) -> Result<Token<'a>, String> {
        let start = self.at;
        let is_hex = self.rest().starts_with("0x");
        loop {
            let part = self.take_while(|c| c.is_ascii_alphanumeric() || c == '_');
            let fraction = self.rest().starts_with('.') && !self.rest().starts_with("..");
            let exponent = part.ends_with(['e', 'E']) && self.rest().starts_with(['+', '-']);
            if is_hex || !(fraction || exponent) {
                break;
            }
            self.at += 1;
        }
        let digits = self.text[start..self.at].replace('_', "");
        let number = if is_hex {
            i128::from_str_radix(&digits[2..], 16).ok().map(Number::Int)
        } else if digits.contains(['.', 'e', 'E']) {
            digits.parse().ok().map(Number::Float)
        } else {
            digits.parse().ok().map(Number::Int)
        };
        number
            .map(Token::Number)
            .ok_or_else(|| "malformed number, or one past 127 bits".into())
    }

    fn quoted(&mut self) -> Result<Token<'a>, String> {
        let mut text = String::new();
        let mut chars = self.rest().char_indices().skip(1);
        while let Some((offset, c)) = chars.next() {
            text.push(match c {
                '"' => {
                    self.at += offset + 1;
                    return Ok(Token::Text(text));
                }
                '\n' => break,
                '\\' => match chars.next() {
                    Some((_, 'n')) => '\n',
                    Some((_, 'r')) => '\r',
                    Some((_, c @ ('"' | '\\'))) => c,
                    _ => return Err(r#"the only escapes are \", \\, \n and \r"#.into()),
                },
                c => c,
            });
        }
        Err("this quote is never closed".into())
    }

    fn symbol(&mut self) -> Option<Token<'a>> {
        let symbol = SYMBOLS
            .into_iter()
            .find(|symbol| self.rest().starts_with(symbol))?;
        match symbol {
            "(" | "[" | "{" => self.open_brackets += 1,
            ")" | "]" | "}" => self.open_brackets = self.open_brackets.saturating_sub(1),
            _ => {}
        }
        self.at += symbol.len();
        Some(Token::Symbol(symbol))
    }
}
