//! The table of operation by dtype by kind of layout.

use minijinja::{Value, context};
use strum::{EnumMessage, VariantArray};

use crate::DType;
use crate::coverage::{LayoutKind, State, Table};

pub fn view(table: &Table) -> Value {
    let is_possible = |state: &State| matches!(state, State::Tried | State::NeverTried);
    let (rows, lacking): (Vec<_>, Vec<_>) = table
        .rows()
        .partition(|(_, cells)| cells.iter().flatten().any(is_possible));
    let row = |(name, cells): &(&str, Vec<Vec<State>>)| {
        let count = |state| cells.iter().flatten().filter(|&&own| own == state).count();
        context! {
            name,
            tried => count(State::Tried),
            never_tried => count(State::NeverTried),
            cells => Vec::from_iter(cells.iter().map(|states| cell(states))),
        }
    };
    let kinds = LayoutKind::VARIANTS.iter();
    context! {
        dtypes => Vec::from_iter(DType::ALL.iter().map(DType::to_string)),
        kinds => Vec::from_iter(kinds.map(|kind| (kind.to_string(), kind.get_documentation()))),
        rows => Vec::from_iter(rows.iter().map(row)),
        lacking => Vec::from_iter(lacking.iter().map(|(name, _)| name)),
    }
}

/// A mark for each kind of layout, and the same in words.
fn cell(states: &[State]) -> Value {
    let words = [
        (State::NeverTried, "never tried"),
        (State::Unsupported, "unsupported"),
        (State::Tried, "tried"),
    ];
    let list = |(state, words): (State, &str)| {
        let kinds = LayoutKind::VARIANTS.iter().zip(states);
        let kinds = kinds.filter(|&(_, &own)| own == state);
        let names = Vec::from_iter(kinds.map(|(kind, _)| kind.to_string()));
        (!names.is_empty()).then(|| format!("{words}: {}", names.join(", ")))
    };
    let text = Vec::from_iter(words.into_iter().filter_map(list)).join("; ");
    context! { states, text }
}
