//! Splits PTX into tokens, on demand.

use super::SyntaxError;

pub type Parsed<T> = Result<T, SyntaxError>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// A name, a directive, or an opcode with its modifiers.
    Word(&'a str),
    Integer(u64),
    F32(u32),
    F64(u64),
    Text(&'a str),
    Mark(char),
    End,
}

impl std::fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Word(word) => write!(f, "`{word}`"),
            Self::Integer(_) | Self::F32(_) | Self::F64(_) => f.write_str("a number"),
            Self::Text(_) => f.write_str("a string"),
            Self::Mark(mark) => write!(f, "`{}`", mark.escape_debug()),
            Self::End => f.write_str("the end of the text"),
        }
    }
}

/// A place from which lexing can resume.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    offset: usize,
    line: u32,
}

impl Position {
    pub const START: Self = Self { offset: 0, line: 1 };
}

/// A cursor with one token of lookahead.
pub struct Lexer<'a> {
    text: &'a str,
    /// Just after `token`.
    after: Position,
    pub token: Token<'a>,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, from: Position) -> Parsed<Self> {
        let mut lexer = Self {
            text,
            after: from,
            token: Token::End,
        };
        lexer.advance()?;
        Ok(lexer)
    }

    pub fn line(&self) -> u32 {
        self.after.line
    }

    pub fn error<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(SyntaxError {
            line: self.line(),
            message: message.into(),
        })
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        self.error(format!("expected {what}, found {}", self.token))
    }

    /// Returns the current token and moves to the next.
    pub fn advance(&mut self) -> Parsed<Token<'a>> {
        let next = self.scan()?;
        Ok(std::mem::replace(&mut self.token, next))
    }

    pub fn eat(&mut self, mark: char) -> Parsed<bool> {
        let found = self.token == Token::Mark(mark);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub fn expect(&mut self, mark: char) -> Parsed<()> {
        if self.eat(mark)? {
            Ok(())
        } else {
            self.expected(&format!("`{mark}`"))
        }
    }

    pub fn word(&mut self) -> Parsed<&'a str> {
        match self.token {
            Token::Word(word) => self.advance().map(|_| word),
            _ => self.expected("a name"),
        }
    }

    pub fn integer(&mut self) -> Parsed<u64> {
        match self.token {
            Token::Integer(value) => self.advance().map(|_| value),
            _ => self.expected("an integer"),
        }
    }

    /// Reads items with commas between them, up to and including `close`.
    pub fn list<T>(
        &mut self,
        close: char,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close)? {
            if !items.is_empty() && !self.eat(',')? {
                return self.expected(&format!("`,` or `{close}`"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Moves past the next `mark`.
    pub fn skip_past(&mut self, mark: char) -> Parsed<()> {
        while !self.eat(mark)? {
            if self.advance()? == Token::End {
                return self.expected(&format!("`{mark}`"));
            }
        }
        Ok(())
    }

    /// Moves past a block in braces without splitting it up, and returns where its inside starts.
    pub fn skip_block(&mut self) -> Parsed<Position> {
        if self.token != Token::Mark('{') {
            return self.expected("`{`");
        }
        let inside = self.after;
        let mut depth = 1usize;
        while depth > 0 {
            let rest = self.rest();
            let Some(at) = rest
                .iter()
                .position(|b| matches!(b, b'{' | b'}' | b'/' | b'"'))
            else {
                return self
                    .error("this `{` is never closed")
                    .map_err(|error| SyntaxError {
                        line: inside.line,
                        ..error
                    });
            };
            self.consume(at);
            match rest[at] {
                b'"' => drop(self.string()?),
                b'/' if self.comment()? => {}
                byte => {
                    depth = depth + usize::from(byte == b'{') - usize::from(byte == b'}');
                    self.after.offset += 1;
                }
            }
        }
        self.advance()?;
        Ok(inside)
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.after.offset..]
    }

    fn consume(&mut self, bytes: usize) {
        self.after.line += self.rest()[..bytes].iter().filter(|&&b| b == b'\n').count() as u32;
        self.after.offset += bytes;
    }

    fn comment(&mut self) -> Parsed<bool> {
        let rest = &self.text[self.after.offset..];
        if rest.starts_with("//") {
            self.after.offset += rest.find('\n').unwrap_or(rest.len());
        } else if let Some(inside) = rest.strip_prefix("/*") {
            let Some(end) = inside.find("*/") else {
                return self.error("this comment is never closed");
            };
            self.consume(end + 4);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn string(&mut self) -> Parsed<&'a str> {
        let rest = self.rest();
        let mut at = 1;
        loop {
            match rest.get(at) {
                Some(b'"') => break,
                Some(b'\\') => at += 2,
                Some(b'\n') | None => return self.error("this string is never closed"),
                Some(_) => at += 1,
            }
        }
        let start = self.after.offset;
        self.consume(at + 1);
        Ok(&self.text[start + 1..start + at])
    }

    fn scan(&mut self) -> Parsed<Token<'a>> {
        loop {
            let Some(first) = self.text[self.after.offset..].chars().next() else {
                return Ok(Token::End);
            };
            match first {
                '\n' => self.consume(1),
                ' ' | '\t' | '\r' | '\x0c' | '\u{feff}' => self.after.offset += first.len_utf8(),
                '/' if self.comment()? => {}
                '"' => return self.string().map(Token::Text),
                '0'..='9' => return self.number(),
                'a'..='z' | 'A'..='Z' | '_' | '$' | '%' | '.' => {
                    return Ok(Token::Word(self.run()));
                }
                _ => {
                    self.after.offset += first.len_utf8();
                    return Ok(Token::Mark(first));
                }
            }
        }
    }

    /// Takes the characters of a word or a number.
    fn run(&mut self) -> &'a str {
        let rest = self.rest();
        let mut len = 1;
        loop {
            match &rest[len..] {
                [b':', b':', ..] => len += 2,
                [b, ..] if b.is_ascii_alphanumeric() || matches!(b, b'_' | b'$' | b'.') => len += 1,
                _ => break,
            }
        }
        self.after.offset += len;
        &self.text[self.after.offset - len..self.after.offset]
    }

    fn number(&mut self) -> Parsed<Token<'a>> {
        let start = self.after.offset;
        let mut text = self.run();
        let integer = |digits: &str, radix| {
            u64::from_str_radix(digits.strip_suffix('U').unwrap_or(digits), radix)
                .ok()
                .map(Token::Integer)
        };
        let token = match text.split_at_checked(2) {
            Some(("0x" | "0X", digits)) => integer(digits, 16),
            Some(("0b" | "0B", digits)) => integer(digits, 2),
            Some(("0f" | "0F", digits)) => u32::from_str_radix(digits, 16).ok().map(Token::F32),
            Some(("0d" | "0D", digits)) => u64::from_str_radix(digits, 16).ok().map(Token::F64),
            _ if text.contains(['.', 'e', 'E']) => {
                if text.ends_with(['e', 'E']) && matches!(self.rest(), [b'+' | b'-', ..]) {
                    self.run();
                    text = &self.text[start..self.after.offset];
                }
                text.parse()
                    .ok()
                    .map(|value: f64| Token::F64(value.to_bits()))
            }
            _ => integer(text, if text.starts_with('0') { 8 } else { 10 }),
        };
        token.map_or_else(|| self.error(format!("`{text}` is not a number")), Ok)
    }
}
