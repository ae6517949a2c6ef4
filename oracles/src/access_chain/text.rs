//! The text form: settings, then `chain(TYPE, [INDEX, ...])` a line.

use std::fmt::{self, Display};

use super::{Addressing, Chain, Chains, Index, NoAddress, Placement, Rule, Step, Type, wrap};
use crate::syntax::{Document, Expr, Kind, SyntaxError, quote};

type Read<T> = Result<T, SyntaxError>;

impl Chains {
    pub(crate) fn read(document: &Document) -> Read<Self> {
        let (mut settings, lines) = document.settings_and_lines()?;
        let rule = settings.required("rule")?.word()?;
        let pointer_bits = settings.or("pointer_bits", 64, Expr::int)?;
        let index_bits = settings.or("index_bits", pointer_bits, Expr::int)?;
        let via = settings
            .optional("via")
            .map(Expr::text)
            .transpose()?
            .map(String::from);
        settings.finish()?;
        let addressing = Addressing {
            rule,
            pointer_bits,
            index_bits,
        };
        if !Addressing::all(rule).any(|known| known == addressing) {
            let narrow = if rule == Rule::Spirv { "" } else { "32 or " };
            return Err(document.error(format!(
                "pointer_bits is 32 or 64, and index_bits is {narrow}the same"
            )));
        }
        let chains = lines
            .iter()
            .map(|line| read_chain(line, addressing))
            .collect::<Read<_>>()?;
        Ok(Self {
            addressing,
            via,
            chains,
        })
    }
}

fn read_chain(line: &Expr, addressing: Addressing) -> Read<Chain> {
    let (_, mut arguments) = line.call(&["chain"])?;
    let root = read_type(arguments.required("type")?)?;
    let indices = arguments.required("indices")?;
    let base = arguments.or("base", 0, Expr::int)?;
    let stated = arguments.optional("gives");
    arguments.finish()?;
    if base > addressing.last_address() {
        return Err(line.error(format!(
            "the base does not fit {} bits",
            addressing.pointer_bits
        )));
    }
    let (first, steps) = indices
        .list()?
        .split_first()
        .ok_or_else(|| indices.error("a chain needs its first index"))?;
    let read_step = |step: &Expr| match step.kind {
        Kind::Number(_) => step.int().map(Step::Field),
        _ => read_index(step).map(Step::Element),
    };
    let chain = Chain {
        root,
        base,
        first: read_index(first)?,
        steps: steps.iter().map(read_step).collect::<Read<_>>()?,
    };
    match (chain.address(addressing), stated) {
        (Err(why @ NoAddress::Undefined(_)), _) | (Err(why), Some(_)) => {
            Err(indices.error(format!("this chain has no address: {why}")))
        }
        (Ok(address), Some(stated)) if stated.int::<u64>()? != address => {
            Err(stated.error(format!("the rule gives {address} ({address:#x})")))
        }
        _ => Ok(chain),
    }
}

fn read_index(text: &Expr) -> Read<Index> {
    // Either reading of the bits may be written: 255 and -1 are the same i8.
    let fitting = |number: &Expr, bits: u32| match number.int::<i128>()? {
        value if (-1 << (bits - 1)..1 << bits).contains(&value) => Ok(value),
        value => Err(number.error(format!("{value} does not fit {bits} bits"))),
    };
    if let Kind::Infix(sign @ ("+" | "-"), left, right) = &text.kind {
        let mut index = read_index(left)?;
        let addend = fitting(right, index.bits)? * if *sign == "+" { 1 } else { -1 };
        index.constant = wrap(i128::from(index.constant) + addend, index.bits);
        return Ok(index);
    }
    let (name, mut arguments) = text.call(&["i8", "i16", "i32", "i64", "const"])?;
    let value = arguments.required("value")?;
    arguments.finish()?;
    match Index::WIDTHS
        .into_iter()
        .find(|bits| name == format!("i{bits}"))
    {
        Some(bits) => Ok(Index::variable(bits, fitting(value, bits)?)),
        None => read_index(value).map(|index| Index::constant(index.bits, index.value().into())),
    }
}

fn read_type(text: &Expr) -> Read<Type> {
    if let Kind::Name(_) = text.kind {
        return text.word().map(Type::Scalar);
    }
    let (name, mut arguments) = text.call(&["vector", "array", "struct"])?;
    let read = match name {
        "vector" => Type::Vector(
            arguments.required("element")?.word()?,
            arguments.required("length")?.int()?,
        ),
        "array" => Type::Array {
            element: read_type(arguments.required("element")?)?.into(),
            length: arguments.required("length")?.int()?,
            stride: arguments.optional("stride").map(Expr::int).transpose()?,
        },
        _ => {
            let fields = arguments
                .required("fields")?
                .list()?
                .iter()
                .map(read_type)
                .collect::<Read<_>>()?;
            let placement = match (
                arguments.optional("offsets"),
                arguments.or("packed", false, Expr::flag)?,
            ) {
                (Some(offsets), true) => {
                    return Err(offsets.error("a struct is packed or has offsets, not both"));
                }
                (Some(offsets), false) => Placement::At(offsets.ints()?),
                (None, true) => Placement::Packed,
                (None, false) => Placement::Natural,
            };
            Type::Struct(fields, placement)
        }
    };
    arguments.finish()?;
    read.own_flaw()
        .map_or(Ok(read), |flaw| Err(text.error(flaw)))
}

impl Display for Chains {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Addressing {
            rule,
            pointer_bits,
            index_bits,
        } = self.addressing;
        writeln!(f, "rule = {rule}\npointer_bits = {pointer_bits}")?;
        if index_bits != pointer_bits {
            writeln!(f, "index_bits = {index_bits}")?;
        }
        if let Some(via) = &self.via {
            writeln!(f, "via = {}", quote(via))?;
        }
        self.chains
            .iter()
            .try_for_each(|chain| writeln!(f, "{chain}"))
    }
}

impl Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "chain({}, [{}", self.root, self.first)?;
        for step in &self.steps {
            match step {
                Step::Field(field) => write!(f, ", {field}")?,
                Step::Element(index) => write!(f, ", {index}")?,
            }
        }
        match self.base {
            0 => f.write_str("])"),
            base => write!(f, "], base={base:#x})"),
        }
    }
}

impl Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.bits;
        match (self.variable, self.constant) {
            (None, constant) => write!(f, "const(i{bits}({constant}))"),
            (Some(variable), 0) => write!(f, "i{bits}({variable})"),
            (Some(variable), constant @ 1..) => write!(f, "i{bits}({variable}) + {constant}"),
            (Some(variable), constant) => {
                write!(f, "i{bits}({variable}) - {}", constant.unsigned_abs())
            }
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(dtype) => dtype.fmt(f),
            Self::Vector(dtype, length) => write!(f, "vector({dtype}, {length})"),
            Self::Array {
                element,
                length,
                stride: None,
            } => write!(f, "array({element}, {length})"),
            Self::Array {
                element,
                length,
                stride: Some(stride),
            } => write!(f, "array({element}, {length}, stride={stride})"),
            Self::Struct(fields, placement) => {
                let fields: Vec<_> = fields.iter().map(Self::to_string).collect();
                write!(f, "struct([{}]", fields.join(", "))?;
                match placement {
                    Placement::Natural => f.write_str(")"),
                    Placement::Packed => f.write_str(", packed=true)"),
                    Placement::At(offsets) => write!(f, ", offsets={offsets:?})"),
                }
            }
        }
    }
}
