//! The text form: the ranks, the element and the call, a line each.

use std::fmt;

use strum::VariantArray;

use super::{Collective, Counting, Element, Operation, Reduction};
use crate::syntax::{Arguments, Document, Expr, Kind, Statement, SyntaxError};

type Read<T> = Result<T, SyntaxError>;

const FORM: &str = "a collective case is three lines: ranks(...), element(...) and the operation";

impl Collective {
    pub(crate) fn read(document: &Document) -> Read<Self> {
        let [ranks, element, operation] = &document.statements[..] else {
            return Err(document.error(FORM));
        };
        let groups = read_call(ranks, Some("ranks"), |_, arguments| {
            arguments.required("groups")?.ints()
        })?;
        let element = read_call(element, Some("element"), |_, arguments| {
            let dense = Element::dense(
                arguments.required("dtype")?.word()?,
                arguments.or("lanes", 1, Expr::int)?,
            );
            Ok(Element {
                extent: arguments.or("extent", dense.extent, Expr::int)?,
                ..dense
            })
        })?;
        let error = |message| operation.value.error(message);
        let call = read_call(operation, None, |name, arguments| {
            let operation: Operation = name.parse().map_err(|_| {
                let names: Vec<_> = Operation::VARIANTS
                    .iter()
                    .map(Operation::to_string)
                    .collect();
                error(format!(
                    "there is no collective named `{name}`; there are {}",
                    names.join(", ")
                ))
            })?;
            let mut call = Self::new(operation, groups, element);
            call.counts = rows(arguments.required("counts")?)?;
            if operation.has_root() {
                call.root = arguments.or("root", 0, Expr::int)?;
            }
            if operation.reduces() {
                call.reduction = arguments.or("op", Reduction::Sum, Expr::word)?;
            }
            call.in_place = arguments.or("in_place", false, Expr::flag)?;
            call.blocking = arguments.or("blocking", true, Expr::flag)?;
            call.validate_arguments().map_err(error)?;
            call.pack();
            if operation.has_displacements() {
                call.displacements = arguments.or("displacements", call.displacements, rows)?;
                call.send_displacements =
                    arguments.or("send_displacements", call.send_displacements, rows)?;
            }
            Ok(call)
        })?;
        call.validate().map_err(error)?;
        Ok(call)
    }

    /// A list that goes with the counts, in rows if there is one for each rank.
    fn list(&self, mut numbers: &[usize]) -> String {
        match self.operation.counting() {
            Counting::One | Counting::PerGroup if numbers.len() == 1 => numbers[0].to_string(),
            Counting::PerPair => {
                let row = |rank| numbers.split_off(..self.peers(rank).len());
                format!("{:?}", self.ranks().map_while(row).collect::<Vec<_>>())
            }
            _ => format!("{numbers:?}"),
        }
    }
}

/// Reads a statement that is a call, of the function `wanted` if one is.
fn read_call<T>(
    statement: &Statement,
    wanted: Option<&str>,
    read: impl FnOnce(&str, &mut Arguments<'_>) -> Read<T>,
) -> Read<T> {
    match (&statement.name, &statement.value.kind) {
        (None, Kind::Call(name, arguments)) if wanted.is_none_or(|wanted| wanted == name) => {
            let mut arguments = Arguments::new(name, arguments, statement.span.clone());
            let value = read(name, &mut arguments)?;
            arguments.finish().map(|()| value)
        }
        _ => Err(statement.value.error(FORM)),
    }
}

/// A number, a list, or a list of rows, end to end.
fn rows(expr: &Expr) -> Read<Vec<usize>> {
    let rows = expr.list().unwrap_or(std::slice::from_ref(expr));
    Ok(rows
        .iter()
        .map(Expr::ints)
        .collect::<Read<Vec<_>>>()?
        .concat())
}

/// Leaves out the arguments that have their defaults.
impl fmt::Display for Collective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let given = |is_given: bool, name: &str, value: &dyn fmt::Display| {
            if is_given {
                format!(", {name}={value}")
            } else {
                String::new()
            }
        };
        match self.groups[..] {
            [size] => writeln!(f, "ranks({size})")?,
            _ => writeln!(f, "ranks({:?})", self.groups)?,
        }
        let Element {
            dtype,
            lanes,
            extent,
        } = self.element;
        let shape = [
            given(lanes != 1, "lanes", &lanes),
            given(!self.element.is_dense(), "extent", &extent),
        ];
        writeln!(f, "element({dtype}{})", shape.concat())?;
        let mut packed = self.clone();
        packed.pack();
        let arguments = [
            given(self.operation.has_root(), "root", &self.root),
            given(self.operation.reduces(), "op", &self.reduction),
            given(self.in_place, "in_place", &true),
            given(!self.blocking, "blocking", &false),
            given(
                self.displacements != packed.displacements,
                "displacements",
                &self.list(&self.displacements),
            ),
            given(
                self.send_displacements != packed.send_displacements,
                "send_displacements",
                &self.list(&self.send_displacements),
            ),
        ];
        writeln!(
            f,
            "{}(counts={}{})",
            self.operation,
            self.list(&self.counts),
            arguments.concat()
        )
    }
}
