//! The `kernel` family: one launch of a kernel that a kernel file describes.

use std::fmt;

use crate::array::Fill;
use crate::syntax::{Arguments, Document, Expr, Kind, SyntaxError, quote};

/// Everything about a launch that its kernel file leaves open.
#[derive(Clone, Debug, PartialEq)]
pub struct KernelCase {
    /// The path of the kernel file. In a case file it starts from that file's folder.
    pub file: String,
    /// The kernel's table in it.
    pub table: String,
    /// The value of each size variable.
    pub sizes: Vec<(String, u64)>,
    /// The arguments that differ from their defaults.
    pub arguments: Vec<(String, Choice)>,
}

/// What one argument holds, and where it starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    pub data: Texture,
    pub seed: u64,
    /// Bytes past a 256-byte boundary.
    pub offset: u64,
}

/// A kind of data, within the values that the argument allows. The plainest comes first.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum Texture {
    /// Small integers, so that sums are exact in any order.
    #[default]
    Exact,
    /// A few integers around zero, with many ties.
    Tiny,
    /// Fractions up to 1, on which exponentials do not saturate.
    Unit,
    /// Everything that is allowed and finite.
    Real,
    /// Extremes too.
    Special,
    /// Zeros and a few planted values, so that a lane of any length has a known sum.
    Sparse,
}

impl Choice {
    /// The fill for an argument that allows `allowed`: a range, or the widest kind of data.
    /// Stored cases depend on it.
    pub fn fill(self, dtype: crate::DType, allowed: &Fill) -> Fill {
        use crate::array::Data;
        let seed = self.seed;
        let formula = |data| Fill::Formula { data, seed };
        // A float's integers are kept to those that every float type holds.
        let integers = |low: f64, high: f64, reach: f64| {
            let (first, end) = (low.max(-reach).ceil(), high.min(reach + 1.0).ceil());
            if first < end {
                Fill::Range {
                    low: first as i128,
                    high: end as i128,
                    seed,
                }
            } else {
                Fill::Between { low, high, seed }
            }
        };
        match (allowed, self.data) {
            (Fill::Values(_), _) => allowed.clone(),
            (&Fill::Range { low, high, .. }, data) => {
                let (low, high) = match data {
                    Texture::Tiny => (low, high.min(low + 3)),
                    Texture::Unit => (low.max(high - 3), high),
                    _ => (low, high),
                };
                Fill::Range { low, high, seed }
            }
            (&Fill::Between { low, high, .. }, Texture::Exact) => integers(low, high, 60.0),
            (&Fill::Between { low, high, .. }, Texture::Tiny) => integers(low, high, 2.0),
            (&Fill::Between { low, high, .. }, Texture::Unit) if low < 1.0 && high > -1.0 => {
                Fill::Between {
                    low: low.max(-1.0),
                    high: high.min(1.0),
                    seed,
                }
            }
            (&Fill::Between { low, high, .. }, _) => Fill::Between { low, high, seed },
            (_, Texture::Exact) => formula(Data::Exact),
            (_, Texture::Sparse) => formula(Data::Sparse),
            (_, Texture::Unit) if dtype.is_float() => Fill::Between {
                low: -1.0,
                high: 1.0,
                seed,
            },
            (_, Texture::Tiny | Texture::Unit) => {
                let (least, most) = dtype.int_range().into_inner();
                Fill::Range {
                    low: least.max(-2),
                    high: most.min(2) + 1,
                    seed,
                }
            }
            (
                Fill::Formula {
                    data: Data::Special,
                    ..
                },
                Texture::Special,
            ) => formula(Data::Special),
            _ => formula(Data::Real),
        }
    }
}

impl KernelCase {
    pub fn size(&self, name: &str) -> Option<u64> {
        self.sizes
            .iter()
            .find(|(known, _)| known == name)
            .map(|&(_, size)| size)
    }

    pub fn choice(&self, name: &str) -> Choice {
        self.arguments
            .iter()
            .find(|(known, _)| known == name)
            .map(|&(_, choice)| choice)
            .unwrap_or_default()
    }

    pub(crate) fn read(document: &Document) -> Result<Self, SyntaxError> {
        const START: &str = r#"a kernel case starts with kernel("TABLE", file="FILE.toml")"#;
        let (first, rest) = document
            .statements
            .split_first()
            .ok_or_else(|| document.error(START))?;
        let mut arguments = call(&first.value, "kernel").ok_or_else(|| first.value.error(START))?;
        let mut case = Self {
            table: arguments.required("table")?.text()?.into(),
            file: arguments.required("file")?.text()?.into(),
            sizes: Vec::new(),
            arguments: Vec::new(),
        };
        arguments.finish()?;
        let mut seen = std::collections::HashSet::new();
        for statement in rest {
            let name = statement.name.clone().ok_or_else(|| {
                statement
                    .value
                    .error("expected NAME = SIZE or NAME = fill(...)")
            })?;
            if !seen.insert(name.clone()) {
                return Err(SyntaxError::new(
                    statement.span.clone(),
                    format!("`{name}` is given twice"),
                ));
            }
            let Some(mut arguments) = call(&statement.value, "fill") else {
                case.sizes.push((name, statement.value.int()?));
                continue;
            };
            let choice = Choice {
                data: arguments.or("data", Texture::Exact, Expr::word)?,
                seed: arguments.or("seed", 0, Expr::int)?,
                offset: arguments.or("offset", 0, Expr::int)?,
            };
            arguments.finish()?;
            case.arguments.push((name, choice));
        }
        Ok(case)
    }
}

fn call<'a>(expr: &'a Expr, name: &str) -> Option<Arguments<'a>> {
    match &expr.kind {
        Kind::Call(function, arguments) if function == name => {
            Some(Arguments::new(function, arguments, expr.span.clone()))
        }
        _ => None,
    }
}

impl fmt::Display for KernelCase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "kernel({}, file={})",
            quote(&self.table),
            quote(&self.file)
        )?;
        for (name, size) in &self.sizes {
            writeln!(f, "{name} = {size}")?;
        }
        for (name, Choice { data, seed, offset }) in &self.arguments {
            let unless_zero = |key: &str, value: u64| {
                if value == 0 {
                    String::new()
                } else {
                    format!(", {key}={value}")
                }
            };
            writeln!(
                f,
                "{name} = fill({data}{}{})",
                unless_zero("seed", *seed),
                unless_zero("offset", *offset)
            )?;
        }
        Ok(())
    }
}
