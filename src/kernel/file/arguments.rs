//! What the declarations in `args` mean: which names are sizes, and where each argument goes.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::MAX_RANK;
use stridefuzz_oracles::syntax::{Expr, Formula, Kind, SyntaxError, hint};

use super::declaration::{Declaration, Form, Plain};
use crate::kernel::scope::{Scope, Value, names_in};
use crate::kernel::spec::{Access, Arg, Buffer, Contents, FULL_ALIGNMENT, Param, Role};

type Read<T> = Result<T, SyntaxError>;

pub const POINTER_BYTES: usize = 8;
const MAX_VARIABLES: usize = 64;
const MAX_VALUES: usize = 4096;

/// A derived value is written out at each mention.
const MAX_DERIVED_PARTS: usize = 256;

impl Plain {
    pub fn is_integer_scalar(&self) -> bool {
        self.access.is_none()
            && self.shape.is_none()
            && self.dtype.is_integer()
            && self.modifier("values").is_none()
    }

    /// What the integer `name` is derived from. `N: i32 = N` derives nothing.
    fn derivation(&self, name: &str) -> Option<&Expr> {
        self.value.as_ref().filter(|value| {
            self.is_integer_scalar() && !matches!(&value.kind, Kind::Name(same) if same == name)
        })
    }
}

/// Adds the size variables and the derived values to `scope`, which has the kernel's constants.
pub fn scope(mut scope: Scope, declarations: &[Declaration], launch: &[&Expr]) -> Read<Scope> {
    let leaves: Vec<_> = declarations.iter().flat_map(Declaration::leaves).collect();
    // The fields of two structs may well share a name, so those that are derived stay private.
    let mut pending: Vec<_> = declarations
        .iter()
        .filter_map(|declaration| match &declaration.form {
            Form::Plain(plain) => Some((declaration, plain.derivation(&declaration.name)?)),
            Form::Struct(_) => None,
        })
        .collect();

    let mut variables = std::mem::take(&mut scope.variables);
    let extents = leaves
        .iter()
        .flat_map(|(_, plain)| plain.shape.iter().chain(plain.modifier("strides")));
    let passed = leaves
        .iter()
        .filter(|(_, plain)| plain.is_integer_scalar() && plain.value.is_none());
    let mentions = extents
        .flat_map(names_in)
        .map(|(name, at)| (name, &at.span, false));
    let mentions = mentions.chain(passed.map(|(leaf, _)| (leaf.name.as_str(), &leaf.span, false)));
    for (name, span, in_launch) in mentions.chain(
        launch
            .iter()
            .flat_map(|expr| names_in(expr))
            .map(|(name, at)| (name, &at.span, true)),
    ) {
        let error = |message| Err(SyntaxError::new(span.clone(), message));
        if variables.iter().any(|known| known == name)
            || scope.lookup(name).is_some()
            || pending.iter().any(|(derived, _)| derived.name == name)
        {
            continue;
        } else if leaves.iter().any(|(leaf, plain)| {
            leaf.name == name
                && !plain.is_integer_scalar()
                && (plain.value.is_none() || plain.access.is_some())
        }) {
            return error(format!("`{name}` is data, not a size"));
        } else if in_launch
            && let Some(meant) = (variables.iter().map(String::as_str))
                .chain(scope.names())
                .find(|known| known.eq_ignore_ascii_case(name))
        {
            return error(format!("`{name}` is in no argument{}", hint(name, [meant])));
        } else if variables.len() == MAX_VARIABLES {
            return error(format!(
                "a kernel is limited to {MAX_VARIABLES} size variables"
            ));
        }
        variables.push(name.into());
    }

    scope.variables = variables;
    while let Some(&(first, _)) = pending.first() {
        let waits = |expr| {
            names_in(expr)
                .iter()
                .any(|(name, _)| pending.iter().any(|(other, _)| other.name == *name))
        };
        let ready = pending.iter().position(|(_, expr)| !waits(expr));
        let (declaration, expr) = pending.remove(ready.ok_or_else(|| {
            SyntaxError::new(
                first.span.clone(),
                "derived values depend on each other in a circle",
            )
        })?);
        let formula = scope.formula(expr)?;
        if formula.parts().count() > MAX_DERIVED_PARTS {
            return Err(expr.error(format!(
                "a derived value is limited to {MAX_DERIVED_PARTS} terms"
            )));
        }
        scope.derived.push((declaration.name.clone(), formula));
    }
    Ok(scope)
}

pub fn lay_out(declarations: &[Declaration], scope: &Scope) -> Read<(Vec<Param>, Vec<Arg>)> {
    let (mut params, mut args) = (Vec::<Param>::new(), Vec::new());
    for declaration in declarations {
        let (bytes, _) = place(declaration, scope, params.len(), &mut args)?;
        let scalar = match &declaration.form {
            Form::Plain(plain) if plain.access.is_none() && plain.shape.is_none() => {
                Some(plain.dtype)
            }
            _ => None,
        };
        params.push(Param {
            name: declaration.name.clone(),
            bytes,
            scalar,
            span: declaration.span.clone(),
        });
    }
    Ok((params, args))
}

/// Adds a declaration's arguments, at their offsets in C's layout. Gives its size and alignment.
fn place(
    declaration: &Declaration,
    scope: &Scope,
    param: usize,
    args: &mut Vec<Arg>,
) -> Read<(usize, usize)> {
    let plain = match &declaration.form {
        Form::Plain(plain) => plain,
        Form::Struct(fields) => {
            let (mut end, mut alignment) = (0usize, 1);
            for field in fields {
                let first = args.len();
                let (bytes, align) = place(field, scope, param, args)?;
                let start = end.next_multiple_of(align);
                args[first..].iter_mut().for_each(|arg| arg.offset += start);
                (end, alignment) = (start + bytes, align.max(alignment));
            }
            return Ok((end.max(1).next_multiple_of(alignment), alignment));
        }
    };
    let role = role(declaration, plain, scope)?;
    let is_given = |role: &Role| matches!(role, Role::Given(_));
    if args
        .iter()
        .any(|arg| arg.name == declaration.name && !(is_given(&arg.role) && is_given(&role)))
    {
        return Err(SyntaxError::new(
            declaration.span.clone(),
            format!("there are two arguments named `{}`", declaration.name),
        ));
    }
    let (count, size) = match &role {
        Role::Buffer(_) => (1, POINTER_BYTES),
        Role::Given(values) => (values.len(), plain.dtype.size()),
        Role::Data(_) => (1, plain.dtype.size()),
    };
    args.push(Arg {
        name: declaration.name.clone(),
        dtype: plain.dtype,
        role,
        param,
        offset: 0,
    });
    Ok((count * size, size))
}

fn role(declaration: &Declaration, plain: &Plain, scope: &Scope) -> Read<Role> {
    let (name, dtype) = (&declaration.name, plain.dtype);
    let error = |message| Err(SyntaxError::new(declaration.span.clone(), message));
    match (plain.access, &plain.shape, &plain.value) {
        (Some(access), Some(shape), _) => buffer(plain, access, shape, scope).map(Role::Buffer),
        (Some(access), None, _) => error(format!(
            "a buffer needs a shape, as in `{name}: {access} {dtype}[N]`"
        )),
        (None, Some(_), None) => error(format!(
            "say whether `{name}` is in, out, inout or scratch, as in `{name}: in {dtype}[N]`"
        )),
        (None, shape, Some(given)) => {
            plain.allow(&[], "a given value")?;
            let values = match shape {
                Some(shape) => listed(dtype, shape, given, scope)?,
                None => vec![value(dtype, given, scope)?],
            };
            Ok(Role::Given(values))
        }
        (None, None, None) if plain.is_integer_scalar() => {
            plain.allow(&[], "a size")?;
            Ok(Role::Given(Vec::from_iter(
                scope.lookup(name).map(Value::Size),
            )))
        }
        (None, None, None) => plain
            .allow(&["values"], "a scalar")
            .and_then(|()| contents(plain, scope))
            .map(Role::Data),
    }
}

fn value(dtype: DType, expr: &Expr, scope: &Scope) -> Read<Value> {
    if let (DType::Bool, Ok(flag)) = (dtype, expr.flag()) {
        return Ok(Value::Size(Formula::Constant(flag.into())));
    }
    if dtype.is_float()
        && scope
            .constant(expr, &vec![1; scope.variables.len()])
            .is_some()
    {
        return Ok(Value::Real(expr.clone()));
    }
    names_in(expr)
        .into_iter()
        .try_for_each(|(_, name)| scope.formula(name).map(drop))?;
    scope.formula(expr).map(Value::Size)
}

/// The values of `dtype[length] = [...]`, where the length may be left out.
fn listed(dtype: DType, shape: &Expr, given: &Expr, scope: &Scope) -> Read<Vec<Value>> {
    let items = given.list()?;
    if let Some(excess) = items.get(MAX_VALUES) {
        return Err(excess.error(format!("given contents are limited to {MAX_VALUES} values")));
    }
    match shape.ints::<usize>()?[..] {
        [] => {}
        [length] if length == items.len() => {}
        _ => {
            return Err(shape.error(format!(
                "{0} values are given, so write [{0}] or []",
                items.len()
            )));
        }
    }
    items.iter().map(|item| value(dtype, item, scope)).collect()
}

fn contents(plain: &Plain, scope: &Scope) -> Read<Contents> {
    let Some(values) = plain.modifier("values") else {
        return Ok(Contents::Ordinary);
    };
    match &values.kind {
        Kind::Name(name) if name == "any" => Ok(Contents::Any),
        Kind::Infix("..", low, high) => Ok(Contents::Range(
            value(plain.dtype, low, scope)?,
            value(plain.dtype, high, scope)?,
        )),
        _ => Err(values.error("expected a range such as 0..N, or `any`")),
    }
}

fn buffer(plain: &Plain, access: Access, shape: &Expr, scope: &Scope) -> Read<Buffer> {
    let formulas = |list: &Expr| {
        list.list()?
            .iter()
            .map(|item| scope.formula(item))
            .collect::<Read<Vec<_>>>()
    };
    let (shape, contents) = match &plain.value {
        Some(given) if !access.has_input() => {
            return Err(given.error("only an `in` or `inout` buffer has given contents"));
        }
        Some(given) => {
            plain.allow(&["align", "pad"], "a buffer with given contents")?;
            let values = listed(plain.dtype, shape, given, scope)?;
            (
                vec![Formula::Constant(values.len() as i128)],
                Contents::Listed(values),
            )
        }
        None if shape.list()?.len() > MAX_RANK => {
            return Err(shape.error(format!("a buffer is limited to {MAX_RANK} axes")));
        }
        None => {
            let own = if access.has_input() {
                "values"
            } else {
                "zeroed"
            };
            plain.allow(
                &["strides", "align", "pad", own],
                &format!("a buffer that is `{access}`"),
            )?;
            (formulas(shape)?, contents(plain, scope)?)
        }
    };
    let strides = plain
        .modifier("strides")
        .map(|list| match list.list()?.len() {
            count if count == shape.len() => formulas(list),
            _ => Err(list.error(format!(
                "the shape has {} axes, and each needs one stride",
                shape.len()
            ))),
        });
    let size = plain.dtype.size() as u64;
    let align = plain
        .modifier("align")
        .map_or(Ok(FULL_ALIGNMENT), |bytes| match bytes.int::<u64>()? {
            align if align.is_power_of_two() && align <= FULL_ALIGNMENT => Ok(align),
            _ => Err(bytes.error(format!(
                "an alignment is a power of two, such as {size}, up to {FULL_ALIGNMENT}"
            ))),
        })?;
    Ok(Buffer {
        access,
        strides: strides.transpose()?,
        shape,
        align,
        pad: plain
            .modifier("pad")
            .map_or(Ok(Formula::Constant(0)), |bytes| scope.formula(bytes))?,
        contents,
        zeroed: plain.modifiers.iter().any(|(word, ..)| *word == "zeroed"),
    })
}
