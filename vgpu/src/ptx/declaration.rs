//! Declarations of registers, parameters and variables, with their initial values.

use super::body::{Operand, operand};
use super::lexer::{Lexer, Parsed, Token};
use super::{Space, Type};

/// No card has the memory for a larger variable.
const MAX_VARIABLE_BYTES: u64 = 1 << 36;

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub line: u32,
    pub space: Space,
    pub ty: Type,
    pub align: u64,
    /// Zero for an array with no stated length.
    pub bytes: u64,
    /// The length of a `.v2` or `.v4` type, else 1.
    pub vector: u32,
    /// The `N` of `name<N>`.
    pub count: Option<u64>,
    pub external: bool,
    /// The leading bytes of the initial value; the rest is zero.
    pub initial: Vec<u8>,
    pub pointers: Vec<Pointer>,
}

/// Part of an initial value that is the address of a symbol.
#[derive(Clone, Debug)]
pub struct Pointer {
    /// Where in the initial value it goes.
    pub at: usize,
    /// Which bytes of the address go there.
    pub part: std::ops::Range<usize>,
    pub symbol: String,
    pub offset: i64,
}

/// Whether a declaration starts with this word.
pub fn starts_declaration(word: &str) -> bool {
    word.split('.').nth(1).and_then(Space::named).is_some() && word.starts_with('.')
}

/// Reads a declaration of one or more variables, and its semicolon.
pub fn statement(lexer: &mut Lexer, external: bool) -> Parsed<Vec<Variable>> {
    let template = Variable {
        external,
        ..qualifiers(lexer)?
    };
    lexer.list(';', |lexer| declarator(lexer, template.clone()))
}

pub fn parameter(lexer: &mut Lexer) -> Parsed<Variable> {
    let template = qualifiers(lexer)?;
    declarator(lexer, template)
}

fn qualifiers(lexer: &mut Lexer) -> Parsed<Variable> {
    let (mut space, mut ty, mut align, mut vector) = (None, None, 1, 1);
    // What follows `.ptr` describes the memory pointed to.
    let mut pointee = false;
    while let Token::Word(word) = lexer.token
        && let Some(word) = word.strip_prefix('.')
    {
        lexer.advance()?;
        for part in word.split('.') {
            match part {
                "ptr" => pointee = true,
                "align" if pointee => drop(lexer.integer()?),
                "align" => align = lexer.integer()?,
                "v2" => vector = 2,
                "v4" => vector = 4,
                "attribute" => lexer.skip_past(')')?,
                "texref" | "samplerref" | "surfref" => ty = Some(Type::B64),
                _ => match (Space::named(part), Type::named(part)) {
                    (Some(named), _) => space = space.or(Some(named)),
                    (_, Some(named)) => ty = Some(named),
                    _ => return lexer.error(format!("`.{part}` is not a type or a state space")),
                },
            }
        }
    }
    let (Some(space), Some(ty)) = (space, ty) else {
        return lexer.expected("a state space and a type");
    };
    if !align.is_power_of_two() || align > 1 << 16 {
        return lexer.error(format!(
            "an alignment of {align} is not a power of two up to 65536"
        ));
    }
    let bytes = u64::from(ty.bytes() * vector);
    Ok(Variable {
        name: String::new(),
        line: lexer.line(),
        space,
        ty,
        align: align.max(bytes),
        bytes,
        vector,
        count: None,
        external: false,
        initial: Vec::new(),
        pointers: Vec::new(),
    })
}

fn declarator(lexer: &mut Lexer, mut variable: Variable) -> Parsed<Variable> {
    variable.name = lexer.word()?.to_owned();
    if lexer.eat('<')? {
        variable.count = Some(lexer.integer()?);
        lexer.expect('>')?;
    }
    let mut lengths = Vec::new();
    while lexer.eat('[')? {
        let length = if lexer.token == Token::Mark(']') {
            0
        } else {
            lexer.integer()?
        };
        lexer.expect(']')?;
        lengths.push(length);
        variable.bytes = variable.bytes.saturating_mul(length);
    }
    if variable.bytes > MAX_VARIABLE_BYTES {
        return lexer.error(format!(
            "`{}` is larger than the limit of 64 GiB",
            variable.name
        ));
    }
    if lexer.eat('=')? {
        initializer(lexer, &mut variable, &lengths)?;
        let given = variable.initial.len() as u64;
        if variable.bytes == 0 {
            variable.bytes = given;
        } else if given > variable.bytes {
            return lexer.error(format!("`{}` has too many initial values", variable.name));
        }
    }
    Ok(variable)
}

fn initializer(lexer: &mut Lexer, variable: &mut Variable, lengths: &[u64]) -> Parsed<()> {
    // A short row is padded with zeros, which a few bytes of text must not turn into gigabytes.
    const MAX_INITIAL_BYTES: u64 = 1 << 26;
    let mut row_starts = Vec::new();
    loop {
        while lexer.eat('{')? {
            row_starts.push(variable.initial.len() as u64);
        }
        if lexer.token != Token::Mark('}') {
            element(lexer, variable)?;
        }
        while let Some(&start) = row_starts.last()
            && lexer.eat('}')?
        {
            row_starts.pop();
            if let Some(inner) = lengths
                .get(row_starts.len()..)
                .filter(|_| !row_starts.is_empty())
            {
                let row = inner
                    .iter()
                    .fold(u64::from(variable.ty.bytes()), |n, &m| n.saturating_mul(m));
                let end = start.saturating_add(row).max(variable.initial.len() as u64);
                if end > MAX_INITIAL_BYTES {
                    return lexer.error("this initial value is larger than the limit of 64 MiB");
                }
                variable.initial.resize(end as usize, 0);
            }
        }
        if row_starts.is_empty() {
            return Ok(());
        }
        lexer.expect(',')?;
    }
}

fn element(lexer: &mut Lexer, variable: &mut Variable) -> Parsed<()> {
    let size = variable.ty.bytes() as usize;
    let mut part = 0..size.min(8);
    let mut value = operand(lexer)?;
    // `0xFF00(generic(name) + 4)` is the second byte of an address.
    let mut open = 0;
    if let Operand::Integer(mask @ 1..) = value
        && lexer.eat('(')?
    {
        let byte = mask.trailing_zeros() as usize / 8;
        part = byte..byte + 1;
        value = operand(lexer)?;
        open = 1;
    }
    if value == Operand::Name("generic") && lexer.eat('(')? {
        let symbol = lexer.word()?;
        lexer.expect(')')?;
        value = Operand::Offset(symbol, super::body::displacement(lexer)?);
    }
    if open == 1 {
        lexer.expect(')')?;
    }
    let (symbol, offset) = match value {
        Operand::Name(symbol) => (Some(symbol), 0),
        Operand::Offset(symbol, offset) => (Some(symbol), offset),
        _ => (None, 0),
    };
    let bits = if let Some(symbol) = symbol {
        let at = variable.initial.len();
        variable.pointers.push(Pointer {
            at,
            part,
            symbol: symbol.to_owned(),
            offset,
        });
        0
    } else if let Some(bits) = value.literal(variable.ty) {
        bits >> (8 * part.start)
    } else {
        return lexer.error("an initial value must be a number or an address");
    };
    variable
        .initial
        .extend(&u128::from(bits).to_le_bytes()[..size]);
    Ok(())
}
