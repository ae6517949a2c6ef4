//! The index of a module: its functions' signatures, its variables and its source files.

use std::collections::HashMap;

use super::SyntaxError;
use super::body::{self, Statement};
use super::declaration::{self, Variable, starts_declaration};
use super::lexer::{Lexer, Parsed, Position, Token};

const MAX_MODULE_BYTES: usize = 256 << 20;

#[derive(Debug)]
pub struct Module {
    pub text: String,
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
    /// Source paths, by the number that `.loc` gives.
    pub files: HashMap<u64, String>,
    by_name: HashMap<String, usize>,
}

/// A kernel, a device function, or the declaration of one.
#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub line: u32,
    pub is_kernel: bool,
    pub params: Vec<Variable>,
    pub results: Vec<Variable>,
    /// From `.maxntid`.
    pub max_threads: Option<u64>,
    /// From `.reqntid`.
    pub required_block: Option<[u32; 3]>,
    /// Whether it must be launched in clusters.
    pub clustered: bool,
    body: Option<Position>,
}

impl Function {
    pub fn is_defined(&self) -> bool {
        self.body.is_some()
    }
}

impl Module {
    /// Indexes `text`. Errors inside a body show when that body is parsed.
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        if text.len() > MAX_MODULE_BYTES {
            let message = "the module is larger than the limit of 256 MiB".into();
            return Err(SyntaxError { line: 1, message });
        }
        let mut module = Self {
            text: text.to_owned(),
            functions: Vec::new(),
            variables: Vec::new(),
            files: HashMap::new(),
            by_name: HashMap::new(),
        };
        let mut lexer = Lexer::new(text, Position::START)?;
        if lexer.token != Token::Word(".version") {
            return lexer.expected("`.version`, with which PTX starts");
        }
        while lexer.token != Token::End {
            module.directive(&mut lexer)?;
        }
        Ok(module)
    }

    /// The index in `functions` of the function with this name.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// The statements of a function; none for a mere declaration.
    pub fn body(&self, function: &Function) -> Parsed<Vec<Statement<'_>>> {
        match function.body {
            Some(start) => body::parse(&mut Lexer::new(&self.text, start)?),
            None => Ok(Vec::new()),
        }
    }

    fn directive(&mut self, lexer: &mut Lexer) -> Parsed<()> {
        let mut external = false;
        while let Token::Word(linkage @ (".visible" | ".extern" | ".weak" | ".common")) =
            lexer.token
        {
            external |= linkage == ".extern";
            lexer.advance()?;
        }
        let Token::Word(word) = lexer.token else {
            return lexer.expected("a directive");
        };
        if starts_declaration(word) {
            self.variables
                .extend(declaration::statement(lexer, external)?);
            return Ok(());
        }
        let line = lexer.line();
        lexer.advance()?;
        match word {
            ".version" => drop(lexer.advance()?),
            ".target" => {
                lexer.word()?;
                while lexer.eat(',')? {
                    lexer.word()?;
                }
            }
            ".address_size" if lexer.token == Token::Integer(64) => drop(lexer.advance()?),
            ".address_size" => return lexer.error("only `.address_size 64` is supported"),
            ".file" => self.file(lexer)?,
            ".section" => {
                lexer.word()?;
                lexer.skip_block()?;
            }
            ".pragma" => lexer.skip_past(';')?,
            ".alias" => {
                let names = lexer.list(';', Lexer::word)?;
                match names[..] {
                    [alias, name] if let Some(index) = self.find(name) => {
                        self.by_name.insert(alias.to_owned(), index);
                    }
                    _ => return lexer.error("`.alias` takes a new name and that of a function"),
                }
            }
            ".entry" | ".func" => self.add(function(lexer, word == ".entry")?)?,
            _ => {
                return Err(SyntaxError {
                    line,
                    message: format!("`{word}` is not a directive"),
                });
            }
        }
        Ok(())
    }

    fn file(&mut self, lexer: &mut Lexer) -> Parsed<()> {
        let number = lexer.integer()?;
        let Token::Text(path) = lexer.token else {
            return lexer.expected("a path in quotes");
        };
        self.files.insert(number, unescape(path));
        lexer.advance()?;
        while lexer.eat(',')? {
            lexer.integer()?;
        }
        Ok(())
    }

    fn add(&mut self, function: Function) -> Parsed<()> {
        match self.find(&function.name) {
            None => {
                self.by_name
                    .insert(function.name.clone(), self.functions.len());
                self.functions.push(function);
            }
            Some(_) if !function.is_defined() => {}
            Some(index) if self.functions[index].is_defined() => {
                let message = format!("`{}` is defined twice", function.name);
                return Err(SyntaxError {
                    line: function.line,
                    message,
                });
            }
            Some(index) => self.functions[index] = function,
        }
        Ok(())
    }
}

fn function(lexer: &mut Lexer, is_kernel: bool) -> Parsed<Function> {
    let parameters = |lexer: &mut Lexer| {
        if lexer.eat('(')? {
            lexer.list(')', declaration::parameter)
        } else {
            Ok(Vec::new())
        }
    };
    let mut function = Function {
        line: lexer.line(),
        results: parameters(lexer)?,
        name: lexer.word()?.to_owned(),
        params: parameters(lexer)?,
        is_kernel,
        max_threads: None,
        required_block: None,
        clustered: false,
        body: None,
    };
    while let Token::Word(tuning) = lexer.token {
        lexer.advance()?;
        let mut sizes = [1u32; 3];
        for size in &mut sizes {
            if let Token::Integer(_) = lexer.token {
                *size = u32::try_from(lexer.integer()?).unwrap_or(u32::MAX);
                lexer.eat(',')?;
            }
        }
        match tuning {
            ".maxntid" => {
                function.max_threads =
                    Some(sizes.iter().fold(1, |n, &m| n.saturating_mul(m.into())));
            }
            ".reqntid" => function.required_block = Some(sizes),
            ".reqnctapercluster" | ".explicitcluster" => function.clustered = true,
            ".pragma" => lexer.skip_past(';')?,
            ".minnctapersm" | ".maxnctapersm" | ".maxnreg" | ".maxclusterrank" | ".noreturn" => {}
            _ => return lexer.error(format!("`{tuning}` cannot follow a function's parameters")),
        }
    }
    if !lexer.eat(';')? {
        function.body = Some(lexer.skip_block()?);
    }
    Ok(function)
}

/// Undoes C's escapes, in which compilers write the bytes of a path that are not ASCII.
fn unescape(text: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = text.as_bytes();
    loop {
        let (byte, taken) = match *rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a & 3) << 6 | (b & 7) << 3 | c & 7, 4)
            }
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = &rest[taken..];
    }
}
