//! What each parameter of a kernel probably is.

use stridefuzz_oracles::DType;
use stridefuzz_vgpu::{KernelInfo, Parameter};

use super::c::{self, Definition, dtype_in_c};

const QUALIFIERS: [&str; 9] = [
    "const",
    "volatile",
    "__restrict__",
    "__restrict",
    "__grid_constant__",
    "std",
    ":",
    "struct",
    "*",
];

pub struct Guess {
    pub name: String,
    dtype: DType,
    is_type_known: bool,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// `width` is that of a vector type such as `float4`.
    Buffer {
        access: &'static str,
        width: u32,
    },
    Size,
    Scalar,
    Struct {
        bytes: u32,
    },
}

impl Guess {
    /// Its entry in `args`, and what is unsure about that.
    pub fn declare(&self, length: &str) -> (String, Option<&'static str>) {
        let Self { name, dtype, .. } = self;
        match self.shape {
            Shape::Buffer { access, width } => {
                let lanes = if width == 1 {
                    String::new()
                } else {
                    format!(", {width}")
                };
                let doubt = match (self.is_type_known, access) {
                    (false, _) => "the direction, the type and the shape",
                    (true, "in") if dtype.is_integer() => {
                        "the shape; indices also need `values 0..N`"
                    }
                    (true, "in") => "the shape",
                    _ => "the direction and the shape",
                };
                (
                    format!("{name}: {access} {dtype}[{length}{lanes}]"),
                    Some(doubt),
                )
            }
            Shape::Size if name != length => (
                format!("{name}: {dtype}"),
                Some("this size is in no shape yet"),
            ),
            Shape::Size | Shape::Scalar => (
                format!("{name}: {dtype}"),
                (!self.is_type_known).then_some("the type"),
            ),
            Shape::Struct { bytes } => {
                let zeros = vec!["0"; bytes as usize].join(", ");
                (
                    format!("{name}: {{ bytes: u8[] = [{zeros}] }}"),
                    Some("the fields, as in { n: i32 = N, step: i64[2] = [S, 1] }"),
                )
            }
        }
    }

    /// A parameter that is no pointer, going by its PTX type.
    fn by_value(name: String, parameter: &Parameter, known: Option<DType>) -> Self {
        let known = known.filter(|dtype| dtype.size() == parameter.bytes as usize);
        let letter = if parameter.ty.starts_with('f') {
            'f'
        } else {
            'i'
        };
        let dtype = known.or(format!("{letter}{}", 8 * parameter.bytes)
            .parse()
            .ok()
            .filter(|_| parameter.ty != "b8"));
        let shape = match dtype {
            Some(dtype) if dtype.is_integer() => Shape::Size,
            Some(_) => Shape::Scalar,
            None => Shape::Struct {
                bytes: parameter.bytes,
            },
        };
        Self {
            name,
            dtype: dtype.unwrap_or(DType::U8),
            is_type_known: known.is_some() || letter == 'f',
            shape,
        }
    }
}

/// `float` for a type, and for a number the size that a block or a tile most often has.
pub fn template_arguments(tokens: &[&str], definition: &Definition<'_>) -> Vec<&'static str> {
    let argument = |name: &&str| match tokens
        .windows(2)
        .find(|pair| pair[1] == *name)
        .map(|pair| pair[0])
    {
        Some("typename" | "class") => "float",
        Some("bool") => "true",
        _ => "256",
    };
    definition.template.iter().map(argument).collect()
}

/// `instance` is the kernel's name with its template arguments.
pub fn from_source(definition: &Definition<'_>, instance: &str, kernel: &KernelInfo) -> Vec<Guess> {
    let instance = c::tokens(instance);
    let list = instance
        .iter()
        .position(|&token| token == "<")
        .and_then(|open| c::bracketed(&instance[open..]));
    let arguments = list.map_or(Vec::new(), |(list, _)| c::split(list));
    let substituted = |word: &str| match definition
        .template
        .iter()
        .position(|name| *name == word)
        .and_then(|i| arguments.get(i))
    {
        Some(argument) => argument.join(" "),
        None => word.into(),
    };
    let guess = |(position, (param, parameter)): (usize, (&&[&str], &Parameter))| {
        let declared = c::declared(param);
        let (declarator, is_array) = declared
            .iter()
            .position(|&token| token == "[")
            .map_or((declared, false), |open| (&declared[..open], true));
        let mut words: Vec<_> = declarator
            .iter()
            .copied()
            .filter(|word| !QUALIFIERS.contains(word))
            .collect();
        let name = if words.len() > 1 {
            words.pop().map(String::from)
        } else {
            None
        }
        .unwrap_or(format!("p{position}"));
        let spelt = words
            .into_iter()
            .map(substituted)
            .collect::<Vec<_>>()
            .join(" ");
        if !is_array && !declarator.contains(&"*") {
            return Guess::by_value(name, parameter, dtype_in_c(&spelt));
        }
        let vector = || {
            spelt
                .strip_suffix(['2', '3', '4'])
                .and_then(dtype_in_c)
                .zip(spelt.chars().next_back()?.to_digit(10))
        };
        let known = dtype_in_c(&spelt).map(|dtype| (dtype, 1)).or_else(vector);
        let is_const = declarator
            .iter()
            .take_while(|&&token| token != "*")
            .any(|&token| token == "const");
        let access = if is_const {
            "in"
        } else {
            access_in(definition.body, &name)
        };
        let (dtype, width) = known.unwrap_or((DType::F32, 1));
        Guess {
            name,
            dtype,
            is_type_known: known.is_some(),
            shape: Shape::Buffer { access, width },
        }
    };
    definition
        .params
        .iter()
        .zip(&kernel.params)
        .enumerate()
        .map(guess)
        .collect()
}

/// `out` if the body only ever assigns to elements of `name`. `inout` allows anything else.
fn access_in(body: &[&str], name: &str) -> &'static str {
    let is_assigned = |at: usize| {
        c::bracketed(&body[at + 1..])
            .is_some_and(|(_, rest)| matches!(rest, ["=", next, ..] if *next != "="))
    };
    let uses: Vec<_> = (0..body.len())
        .filter(|&at| body[at] == name && (at == 0 || body[at - 1] != "."))
        .collect();
    if !uses.is_empty() && uses.into_iter().all(is_assigned) {
        "out"
    } else {
        "inout"
    }
}

/// A kernel's PTX, up to the next kernel.
pub fn code_of<'a>(ptx: &'a str, kernel: &KernelInfo) -> &'a str {
    let is_it =
        |code: &&str| code.trim_start().split(['(', ' ', '\n']).next() == Some(&kernel.name);
    ptx.split(".entry").skip(1).find(is_it).unwrap_or_default()
}

pub fn from_ptx(ptx: &str, kernel: &KernelInfo) -> Vec<Guess> {
    let lines: Vec<Vec<&str>> = code_of(ptx, kernel)
        .lines()
        .map(|line| {
            line.split([' ', '\t', ',', ';', '[', ']'])
                .filter(|word| !word.is_empty())
                .collect()
        })
        .collect();
    let starting = |start: &'static str| {
        lines
            .iter()
            .filter(move |words| words.first().is_some_and(|first| first.starts_with(start)))
    };
    let stored = starting("st.global")
        .chain(starting("ld.global"))
        .find_map(|words| words[0].rsplit('.').next()?.parse().ok());
    let guess = |(position, parameter): (usize, &Parameter)| {
        let is_named = |words: &&Vec<&str>| words.contains(&parameter.name.as_str());
        let register = starting("ld.param")
            .find(is_named)
            .and_then(|words| words.get(1));
        let is_pointer = starting(".param")
            .find(is_named)
            .is_some_and(|words| words.contains(&".ptr"))
            || starting("cvta").any(|words| register.is_some() && words.get(2) == register);
        let name = format!("p{position}");
        match is_pointer {
            true => Guess {
                name,
                dtype: stored.unwrap_or(DType::F32),
                is_type_known: false,
                shape: Shape::Buffer {
                    access: "inout",
                    width: 1,
                },
            },
            false => Guess::by_value(name, parameter, None),
        }
    };
    kernel.params.iter().enumerate().map(guess).collect()
}
