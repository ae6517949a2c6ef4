//! What a table says about a Triton kernel, as a request to its compiler.

use std::collections::BTreeMap;
use std::path::Path;

use stridefuzz_oracles::DType;
use stridefuzz_oracles::syntax::{Span, SyntaxError};
use toml::de::DeValue;

use super::declaration::{Declaration, Form};
use super::table::{Item, Read, Table, error, items};
use crate::kernel::triton::{self, Argument, Compiled, Request};

/// Options of the compiler that are common enough to be keys.
const OPTIONS: [&str; 2] = ["num_warps", "num_stages"];

/// Refuses the keys that belong to the other kind of source.
pub fn check_keys(table: &Table<'_>, is_triton: bool) -> Read<()> {
    let (keys, why): (&[_], _) = match is_triton {
        true => (
            &["block", "shared", "max_shared", "flags"],
            "is not for a Triton kernel, whose compiler works that out from `constants` and `num_warps`",
        ),
        false => (
            &["constants", OPTIONS[0], OPTIONS[1]],
            "is only for a Triton kernel, whose source is a .py file",
        ),
    };
    match keys.iter().find_map(|key| Some((key, table.get(key)?))) {
        Some((key, item)) => error(item, format!("`{key}` {why}")),
        None => Ok(()),
    }
}

pub fn compile(
    table: &Table<'_>,
    source: &Path,
    (entry, entry_span): (&str, Span),
    declarations: &[Declaration],
) -> Read<Compiled> {
    let place = |key: &str| table.get(key).map_or(entry_span.clone(), Item::span);
    let source = source.canonicalize().map_err(|why| {
        let message = format!("cannot read {}: {why}", source.display());
        SyntaxError::new(place("source"), message)
    })?;
    let request = Request {
        source: &source,
        entry,
        constants: constants(table)?,
        arguments: declarations.iter().map(argument).collect::<Read<_>>()?,
    };
    triton::ask("compile", &request)
        .map_err(|error| SyntaxError::new(place("source"), format!("{error:#}")))?
        .map_err(|mistake| SyntaxError::new(place(&mistake.key), mistake.message))
}

fn constants(table: &Table<'_>) -> Read<BTreeMap<String, Vec<String>>> {
    let mut named: Vec<_> = (OPTIONS.into_iter())
        .filter_map(|key| Some((key, table.get(key)?)))
        .collect();
    match table.get("constants").map(|item| (item, item.get_ref())) {
        Some((_, DeValue::Table(entries))) => {
            named.extend(
                entries
                    .iter()
                    .map(|(name, item)| (name.get_ref().as_ref(), item)),
            );
        }
        Some((item, _)) => return error(item, "expected a table, as in { BLOCK = 128 }"),
        None => {}
    }
    let mut constants = BTreeMap::new();
    for (name, item) in named {
        let values: Vec<_> = items(Some(item))
            .iter()
            .map(in_python)
            .collect::<Read<_>>()?;
        if values.is_empty() {
            return error(item, "a list holds the values to try, and needs one");
        } else if constants.insert(name.into(), values).is_some() {
            return error(item, format!("`{name}` is given twice"));
        }
    }
    Ok(constants)
}

fn in_python(item: &Item<'_>) -> Read<String> {
    Ok(match item.get_ref() {
        DeValue::Integer(n) => format!("int('{}', {})", n.as_str(), n.radix()),
        DeValue::Float(x) => format!("float('{}')", x.as_str()),
        DeValue::Boolean(flag) => if *flag { "True" } else { "False" }.into(),
        DeValue::String(dtype) if dtype.starts_with("tl.") => dtype.to_string(),
        DeValue::String(text) => serde_json::Value::from(text.as_ref()).to_string(),
        DeValue::Table(entries)
            if let Some(text) = entries.get("python").and_then(|it| it.get_ref().as_str()) =>
        {
            text.trim().into()
        }
        _ => {
            let example = r#"{ python = "None" }"#;
            return error(
                item,
                format!("expected a number, a bool, text, or {example}"),
            );
        }
    })
}

fn argument(declaration: &Declaration) -> Read<Argument> {
    let plain = match &declaration.form {
        Form::Plain(plain) if plain.access.is_some() || plain.shape.is_none() => plain,
        _ => {
            let message = "a Triton kernel takes buffers and scalars";
            return Err(SyntaxError::new(declaration.span.clone(), message));
        }
    };
    let element = match plain.dtype {
        DType::Bool => "u1".into(),
        DType::F16 | DType::F32 | DType::F64 => format!("fp{}", 8 * plain.dtype.size()),
        other => other.to_string(),
    };
    let (is_buffer, is_integer) = (plain.access.is_some(), plain.is_integer_scalar());
    let fixed = (plain.value.as_ref().filter(|_| is_integer)).and_then(|value| value.int().ok());
    let align = plain.modifier("align").map(|bytes| bytes.int::<u64>());
    Ok(Argument {
        name: declaration.name.clone(),
        r#type: format!("{}{element}", if is_buffer { "*" } else { "" }),
        is_size: is_integer && fixed.is_none(),
        fixed,
        is_aligned: is_buffer && align.transpose()?.is_none_or(|bytes| bytes >= 16),
    })
}
