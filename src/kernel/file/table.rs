//! The keys of a kernel's table.

use std::sync::Arc;

use stridefuzz_oracles::array::{Conventions, NanRule, Tie};
use stridefuzz_oracles::syntax::{Expr, Formula, Operator, Parser, Span, SyntaxError, hint};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::declaration::Declaration;
use super::{Origin, arguments, implied, triton};
use crate::kernel::scope::Scope;
use crate::kernel::spec::{Condition, Param, Spec};
use crate::kernel::triton::{Compiled, is_python};

pub type Read<T> = Result<T, SyntaxError>;
pub type Item<'a> = Spanned<DeValue<'a>>;

type Grammar<T> = fn(&mut Parser<'_>) -> Read<T>;

/// For `args`, `require` and `expect`.
const MAX_ITEMS: usize = 256;

const KEYS: [&str; 15] = [
    "source",
    "entry",
    "flags",
    "constants",
    "num_warps",
    "num_stages",
    "args",
    "grid",
    "block",
    "shared",
    "max_shared",
    "require",
    "expect",
    "ties",
    "nan",
];

pub struct Table<'a> {
    text: &'a str,
    header: Span,
    entries: &'a DeTable<'a>,
}

pub fn error<T>(item: &Item<'_>, message: impl Into<String>) -> Read<T> {
    Err(SyntaxError::new(item.span(), message))
}

fn string<'a>(item: &'a Item<'_>) -> Read<&'a str> {
    item.get_ref()
        .as_str()
        .map_or_else(|| error(item, "expected text in quotes"), Ok)
}

/// The items of a list, or one alone.
pub fn items<'a, 'i>(item: Option<&'a Item<'i>>) -> &'a [Item<'i>] {
    match item.map(|item| (item, item.get_ref())) {
        Some((_, DeValue::Array(items))) => items,
        Some((item, _)) => std::slice::from_ref(item),
        None => &[],
    }
}

impl<'a> Table<'a> {
    pub fn get(&self, key: &str) -> Option<&'a Item<'a>> {
        self.entries.get(key)
    }

    fn required(&self, key: &str, example: &str) -> Read<&'a Item<'a>> {
        self.get(key).ok_or_else(|| {
            SyntaxError::new(
                self.header.clone(),
                format!("this kernel needs `{key}`, as in: {key} = {example}"),
            )
        })
    }

    /// Parses an item where it stands, so that every span is one in the file.
    fn parse<T>(&self, item: &Item<'_>, parse: Grammar<T>) -> Read<T> {
        let written = &self.text[item.span()];
        let text = match item.get_ref() {
            DeValue::String(text) => text,
            DeValue::Integer(_) => written,
            _ => return error(item, "expected a whole number, or an expression in quotes"),
        };
        let start = item.span().start + written.find(text).unwrap_or(1);
        Parser::whole(text, start, parse)
    }

    fn each<T>(&self, item: Option<&Item<'_>>, parse: Grammar<T>) -> Read<Vec<T>> {
        if let Some(excess) = items(item).get(MAX_ITEMS) {
            return error(
                excess,
                format!("a list in a kernel file is limited to {MAX_ITEMS} items"),
            );
        }
        items(item)
            .iter()
            .map(|item| self.parse(item, parse))
            .collect()
    }

    fn extent(&self, key: &str, example: &str) -> Read<Vec<Expr>> {
        let item = self.required(key, example)?;
        match self.each(Some(item), |parser| parser.expression())? {
            axes if (1..=3).contains(&axes.len()) => Ok(axes),
            _ => error(item, format!("a {key} has one, two or three axes")),
        }
    }

    /// One of `choices`, by default the first.
    fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Read<T> {
        let Some(item) = self.get(key) else {
            return Ok(choices[0].1);
        };
        let word = string(item)?;
        match choices.iter().find(|(name, _)| *name == word) {
            Some(&(_, choice)) => Ok(choice),
            None => error(
                item,
                format!(
                    "`{key}` cannot be `{word}`{}",
                    hint(word, choices.iter().map(|(name, _)| *name))
                ),
            ),
        }
    }
}

pub fn read(origin: &Arc<Origin>, name: &Spanned<DeString<'_>>, value: &Item<'_>) -> Read<Spec> {
    let DeValue::Table(entries) = value.get_ref() else {
        return Err(SyntaxError::new(
            name.span(),
            "a kernel's keys go under a table with its name, such as [rowsum]",
        ));
    };
    if let Some(key) = entries
        .keys()
        .find(|key| !KEYS.contains(&key.get_ref().as_ref()))
    {
        return Err(SyntaxError::new(
            key.span(),
            format!("there is no key named `{key}`{}", hint(key.get_ref(), KEYS)),
        ));
    }
    let table = Table {
        text: &origin.text,
        header: name.span(),
        entries,
    };
    let source = table.required("source", r#""rowsum.cu""#)?;
    let entry = table
        .get("entry")
        .map_or(Ok((name.get_ref().as_ref(), name.span())), |entry| {
            Ok((string(entry)?, entry.span()))
        })?;
    let list = table.required("args", r#"["x: in f32[N]", "y: out f32[N]", "N: i32"]"#)?;
    let mut declarations = table.each(Some(list), Declaration::parse)?;
    let leaves = declarations.iter().flat_map(Declaration::leaves);
    if leaves.count() > MAX_ITEMS {
        return error(
            list,
            format!("a kernel is limited to {MAX_ITEMS} arguments and fields"),
        );
    }
    let path = origin.folder().join(string(source)?);
    triton::check_keys(&table, is_python(&path))?;
    let grid = table.extent("grid", r#""ceil_div(N, 256)""#)?;
    let compiled = is_python(&path)
        .then(|| triton::compile(&table, &path, entry.clone(), &declarations))
        .transpose()?;
    let block = match compiled {
        Some(_) => Vec::new(),
        None => table.extent("block", "256")?,
    };
    let shared = table
        .get("shared")
        .map(|item| table.parse(item, |parser| parser.expression()))
        .transpose()?;

    let launch: Vec<_> = grid.iter().chain(&block).chain(&shared).collect();
    let constants = compiled
        .as_ref()
        .map_or_else(Scope::default, Compiled::scope);
    let scope = arguments::scope(constants, &declarations, &launch)?;
    if let Some(compiled) = &compiled {
        declarations.retain(|declaration| !compiled.folded.contains(&declaration.name));
    }
    let (mut params, args) = arguments::lay_out(&declarations, &scope)?;
    let hidden = compiled.as_ref().map_or(0, Compiled::hidden_parameters);
    params.extend((0..hidden).map(|_| Param {
        name: "unused scratch memory".into(),
        bytes: arguments::POINTER_BYTES,
        scalar: None,
        span: list.span(),
    }));
    let (builds, is_built) = compiled
        .map_or(Ok(Default::default()), |compiled| {
            compiled.into_builds(&scope)
        })
        .map_err(|error| SyntaxError::new(entry.1.clone(), error.message))?;
    let axes = |given: &[Expr]| -> Read<[Formula; 3]> {
        let axis = |i: usize| {
            given
                .get(i)
                .map_or(Ok(Formula::Constant(1)), |expr| scope.formula(expr))
        };
        Ok([axis(0)?, axis(1)?, axis(2)?])
    };
    let mut contract = Vec::from_iter(is_built.map(|formula| Condition {
        formula,
        span: entry.1.clone(),
        demand: "suit one of the kernel's configs".into(),
    }));
    for expr in table.each(table.get("require"), |parser| parser.expression())? {
        add_condition(scope.formula(&expr)?, &expr.span, &mut contract);
    }
    contract.extend(implied::by_arguments(&args, &params, list.span()));
    for expr in launch {
        contract.extend(implied::no_division_by_zero(
            scope.formula(expr)?,
            expr.span.clone(),
        ));
    }
    Ok(Spec {
        origin: origin.clone(),
        name: name.get_ref().to_string(),
        source: (path, source.span()),
        entry: (entry.0.into(), entry.1),
        flags: items(table.get("flags"))
            .iter()
            .map(|flag| string(flag).map(String::from))
            .collect::<Read<_>>()?,
        params,
        params_span: list.span(),
        args,
        grid: axes(&grid)?,
        block: match builds.iter().map(|build| build.threads.into()).max() {
            Some(most) => [most, 1, 1].map(Formula::Constant),
            None => axes(&block)?,
        },
        shared: shared.map_or(Ok(Formula::Constant(0)), |expr| scope.formula(&expr))?,
        max_shared: table
            .get("max_shared")
            .map(|item| table.parse(item, |parser| parser.expression())?.int())
            .transpose()?
            .or(builds.iter().map(|build| build.shared).max()),
        contract,
        expect: table.each(table.get("expect"), |parser| parser.statement())?,
        conventions: Conventions {
            tie: table.choice(
                "ties",
                &[
                    ("any", Tie::Any),
                    ("first", Tie::First),
                    ("last", Tie::Last),
                ],
            )?,
            nan: table.choice(
                "nan",
                &[
                    ("any", NanRule::Unspecified),
                    ("propagate", NanRule::Propagate),
                    ("ignore", NanRule::Ignore),
                ],
            )?,
            ..Conventions::default()
        },
        scope,
        builds,
        verified: Default::default(),
    })
}

/// The sides of an `&&` are added apart, so that each can be met on its own.
fn add_condition(formula: Formula, span: &Span, contract: &mut Vec<Condition>) {
    match formula {
        Formula::Apply(Operator::And, left, right) => [*left, *right]
            .into_iter()
            .for_each(|side| add_condition(side, span, contract)),
        formula => contract.push(Condition {
            formula,
            span: span.clone(),
            demand: "satisfy this".into(),
        }),
    }
}
