//! The statements inside a function.

use super::Type;
use super::declaration::{self, Variable, starts_declaration};
use super::lexer::{Lexer, Parsed, Token};

#[derive(Debug)]
pub enum Statement<'a> {
    Open,
    Close,
    Declare(Box<Variable>),
    Label(&'a str),
    /// A jump table: its name and its labels.
    Targets(&'a str, Vec<&'a str>),
    /// Where the instructions that follow came from, and the call that was inlined to get there.
    Location(Location, Option<Location>),
    Instruction(Instruction<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: u64,
    pub line: u32,
    pub column: u32,
}

#[derive(Debug)]
pub struct Instruction<'a> {
    pub line: u32,
    pub guard: Option<Operand<'a>>,
    /// With its modifiers, as in `ld.global.f32`.
    pub opcode: &'a str,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand<'a> {
    Name(&'a str),
    /// `!p`
    Not(&'a str),
    /// `name + 4`
    Offset(&'a str, i64),
    /// `d|p`
    Pair(Box<[Operand<'a>; 2]>),
    Integer(u64),
    F32(u32),
    F64(u64),
    /// `[base + 4]`, or a texture with its coordinates.
    Address(Vec<Operand<'a>>),
    /// `{a, b}`
    Vector(Vec<Operand<'a>>),
    /// `(a, b)`
    List(Vec<Operand<'a>>),
}

impl Operand<'_> {
    /// The bits of a literal that is used as a `ty`.
    pub fn literal(&self, ty: Type) -> Option<u64> {
        Some(match (self, ty) {
            (&Self::Integer(value), Type::Pred) => u64::from(value != 0),
            (&Self::Integer(value), _) => value,
            (&Self::F32(bits), Type::F64) => f64::from(f32::from_bits(bits)).to_bits(),
            (&Self::F32(bits), _) => bits.into(),
            (&Self::F64(bits), _) if ty.bits() == 32 => {
                (f64::from_bits(bits) as f32).to_bits().into()
            }
            (&Self::F64(bits), _) if ty.bits() == 64 => bits,
            _ => return None,
        })
    }
}

/// Reads up to the brace that closes the body.
pub fn parse<'a>(lexer: &mut Lexer<'a>) -> Parsed<Vec<Statement<'a>>> {
    // Each name is looked up through every scope around it.
    const MAX_SCOPES: usize = 64;
    let mut statements = Vec::new();
    let mut depth = 0;
    loop {
        let line = lexer.line();
        let statement = match lexer.token {
            Token::Mark('}') if depth == 0 => return Ok(statements),
            Token::Mark('}') => {
                depth -= 1;
                lexer.advance().map(|_| Statement::Close)?
            }
            Token::Mark('{') if depth == MAX_SCOPES => {
                return lexer.error(format!("blocks nest deeper than the limit of {MAX_SCOPES}"));
            }
            Token::Mark('{') => {
                depth += 1;
                lexer.advance().map(|_| Statement::Open)?
            }
            Token::Mark(';') | Token::Word(".pragma") => {
                lexer.skip_past(';')?;
                continue;
            }
            Token::Word(".loc") => location(lexer)?,
            Token::Word(word) if word == ".extern" || starts_declaration(word) => {
                let external = word == ".extern";
                if external {
                    lexer.advance()?;
                }
                let variables = declaration::statement(lexer, external)?;
                statements.extend(variables.into_iter().map(Box::new).map(Statement::Declare));
                continue;
            }
            Token::Mark('@') => {
                lexer.advance()?;
                let negated = lexer.eat('!')?;
                let name = lexer.word()?;
                let guard = Some(if negated {
                    Operand::Not(name)
                } else {
                    Operand::Name(name)
                });
                let opcode = lexer.word()?;
                let operands = lexer.list(';', operand)?;
                Statement::Instruction(Instruction {
                    line,
                    guard,
                    opcode,
                    operands,
                })
            }
            Token::Word(word) if !word.starts_with('.') => {
                lexer.advance()?;
                if lexer.eat(':')? {
                    labelled(lexer, word)?
                } else {
                    let operands = lexer.list(';', operand)?;
                    Statement::Instruction(Instruction {
                        line,
                        guard: None,
                        opcode: word,
                        operands,
                    })
                }
            }
            _ => return lexer.expected("an instruction, a label or a declaration"),
        };
        statements.push(statement);
    }
}

fn labelled<'a>(lexer: &mut Lexer<'a>, name: &'a str) -> Parsed<Statement<'a>> {
    match lexer.token {
        Token::Word(".branchtargets") => {
            lexer.advance()?;
            Ok(Statement::Targets(name, lexer.list(';', Lexer::word)?))
        }
        Token::Word(".callprototype" | ".calltargets") => {
            lexer.skip_past(';')?;
            Ok(Statement::Targets(name, Vec::new()))
        }
        _ => Ok(Statement::Label(name)),
    }
}

fn location<'a>(lexer: &mut Lexer<'a>) -> Parsed<Statement<'a>> {
    let place = |lexer: &mut Lexer| {
        let (file, line, column) = (lexer.integer()?, lexer.integer()?, lexer.integer()?);
        Ok(Location {
            file,
            line: line as u32,
            column: column as u32,
        })
    };
    lexer.advance()?;
    let here = place(lexer)?;
    let mut inlined_at = None;
    while lexer.eat(',')? {
        if lexer.word()? == "inlined_at" {
            inlined_at = Some(place(lexer)?);
        } else {
            operand(lexer)?;
        }
    }
    Ok(Statement::Location(here, inlined_at))
}

pub fn operand<'a>(lexer: &mut Lexer<'a>) -> Parsed<Operand<'a>> {
    let first = if lexer.eat('[')? {
        Operand::Address(lexer.list(']', vector)?)
    } else if lexer.eat('(')? {
        Operand::List(lexer.list(')', scalar)?)
    } else {
        vector(lexer)?
    };
    if lexer.eat('|')? {
        return Ok(Operand::Pair(Box::new([first, scalar(lexer)?])));
    }
    Ok(first)
}

fn vector<'a>(lexer: &mut Lexer<'a>) -> Parsed<Operand<'a>> {
    if lexer.eat('{')? {
        Ok(Operand::Vector(lexer.list('}', scalar)?))
    } else {
        scalar(lexer)
    }
}

fn scalar<'a>(lexer: &mut Lexer<'a>) -> Parsed<Operand<'a>> {
    if lexer.eat('!')? {
        return Ok(Operand::Not(lexer.word()?));
    }
    let negative = lexer.eat('-')?;
    let literal = match lexer.token {
        Token::Word(name) if !negative => {
            lexer.advance()?;
            return Ok(match displacement(lexer)? {
                0 => Operand::Name(name),
                offset => Operand::Offset(name, offset),
            });
        }
        Token::Integer(value) => {
            lexer.advance()?;
            let value = if negative {
                value.wrapping_neg()
            } else {
                value
            };
            return Ok(Operand::Integer(
                value.wrapping_add_signed(displacement(lexer)?),
            ));
        }
        Token::F32(bits) => Operand::F32(bits ^ u32::from(negative) << 31),
        Token::F64(bits) => Operand::F64(bits ^ u64::from(negative) << 63),
        _ => return lexer.expected("an operand"),
    };
    lexer.advance()?;
    Ok(literal)
}

/// Sums any terms such as `+ 4`, `- 4` and `+ -4`.
pub fn displacement(lexer: &mut Lexer) -> Parsed<i64> {
    let mut sum = 0i64;
    while matches!(lexer.token, Token::Mark('+' | '-')) {
        lexer.eat('+')?;
        let sign = if lexer.eat('-')? { -1 } else { 1 };
        sum = sum.wrapping_add((lexer.integer()? as i64).wrapping_mul(sign));
    }
    Ok(sum)
}
