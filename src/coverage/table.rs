//! Operation by dtype by kind of layout.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumMessage, VariantArray};

use crate::DType;
use crate::array::{Layout, Op, Program};

/// A layout can be of several kinds at once. The documentation of each is shown in reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumMessage, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum LayoutKind {
    /// row-major, from the start of its buffer
    Contiguous,
    /// starts inside its buffer
    Offset,
    /// axes out of row-major order
    Permuted,
    /// gaps or overlaps between elements
    Strided,
    /// a negative stride
    Reversed,
    /// a stride of zero
    Broadcast,
    /// an axis of length zero
    Empty,
    /// about 2^31 bytes or more
    Huge,
}

/// A bit for each [`LayoutKind`].
pub(super) type Kinds = u8;

impl LayoutKind {
    pub(super) fn bit(self) -> Kinds {
        1 << self as u8
    }

    fn describes(self, layout: &Layout) -> bool {
        let strides = || layout.long_axes().map(|(_, stride)| stride);
        let steps = || strides().filter(|&stride| stride != 0).map(i64::abs);
        match self {
            _ if layout.is_empty() => self == Self::Empty,
            Self::Empty => false,
            Self::Contiguous => layout.offset == 0 && layout.is_contiguous(),
            Self::Offset => layout.offset != 0,
            Self::Permuted => !steps().rev().is_sorted(),
            Self::Strided => {
                let moving = layout.long_axes().filter(|&(_, stride)| stride != 0);
                let (count, span) = moving.fold((1, 1), |(count, span): (u128, u128), (n, s)| {
                    let reach = (n as u128 - 1) * u128::from(s.unsigned_abs());
                    (count * n as u128, span + reach)
                });
                count != span
            }
            Self::Reversed => strides().any(|stride| stride < 0),
            Self::Broadcast => strides().any(|stride| stride == 0),
            Self::Huge => {
                (layout.len() as u64).saturating_mul(layout.dtype.size() as u64)
                    >= crate::sizes::HUGE
            }
        }
    }

    pub(super) fn all_of(layout: &Layout) -> Kinds {
        let kinds = Self::VARIANTS.iter().filter(|kind| kind.describes(layout));
        kinds.fold(0, |bits, kind| bits | kind.bit())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Tried,
    NeverTried,
    /// The subject lacks it.
    Unsupported,
    /// There is no such request, as for the square root of a bool.
    Undefined,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Cell {
    pub tried: Kinds,
    pub supported: Kinds,
    pub defined: Kinds,
}

/// For each operation, a cell for each dtype.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table(BTreeMap<String, [Cell; DType::ALL.len()]>);

/// The dtype that an operation works on. That of a condition or of ids says little.
pub(super) fn dtype_of(op: &Op, operands: &[&Layout], result: &Layout) -> DType {
    let main = usize::from(matches!(op, Op::Where(_)));
    operands.get(main).map_or(result.dtype, |x| x.dtype)
}

impl Table {
    pub(super) fn cell(&mut self, op: &str, dtype: DType) -> &mut Cell {
        // Not `entry`, which would allocate the name for every step of every case.
        if !self.0.contains_key(op) {
            self.0.insert(op.into(), Default::default());
        }
        &mut self.0.get_mut(op).expect("it was just added")[dtype as usize]
    }

    /// Marks the valid ones among the first `steps` steps.
    pub(super) fn mark_tried(&mut self, program: &Program, steps: usize) {
        let layouts = program.layouts();
        for (step, result) in program.steps.iter().zip(&layouts).take(steps) {
            if matches!(step.op, Op::Input(_)) {
                continue;
            }
            let operands = step.pick(&layouts);
            let of_result = match operands[..] {
                [] => Kinds::MAX,
                _ => LayoutKind::Huge.bit(),
            };
            let kinds = operands.iter().map(|x| LayoutKind::all_of(x));
            let cell = self.cell(step.op.name(), dtype_of(&step.op, &operands, result));
            cell.tried |= kinds.fold(LayoutKind::all_of(result) & of_result, |a, b| a | b);
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (op, cells) in other.0 {
            for (cell, more) in self.0.entry(op).or_default().iter_mut().zip(cells) {
                cell.tried |= more.tried;
                cell.supported |= more.supported;
                cell.defined |= more.defined;
            }
        }
    }

    /// How many combinations have been tried.
    pub fn tried(&self) -> usize {
        let cells = self.0.values().flatten();
        cells.map(|cell| cell.tried.count_ones() as usize).sum()
    }

    /// How many have been tried or could be.
    pub fn possible(&self) -> usize {
        let cells = self.0.values().flatten();
        let count = |cell: &Cell| (cell.tried | cell.supported).count_ones() as usize;
        cells.map(count).sum()
    }

    /// Each operation, with the state of each kind of layout for each dtype.
    pub fn rows(&self) -> impl Iterator<Item = (&str, Vec<Vec<State>>)> {
        let states = |cell: &Cell| {
            let state = |kind: &LayoutKind| match kind.bit() {
                bit if cell.tried & bit != 0 => State::Tried,
                bit if cell.supported & bit != 0 => State::NeverTried,
                bit if cell.defined & bit != 0 => State::Unsupported,
                _ => State::Undefined,
            };
            LayoutKind::VARIANTS.iter().map(state).collect()
        };
        self.0
            .iter()
            .map(move |(op, cells)| (op.as_str(), cells.iter().map(states).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::LayoutKind::*;
    use super::*;

    #[test]
    fn each_layout_is_of_its_kinds_and_no_others() {
        let examples: [(_, _, _, &[LayoutKind]); 9] = [
            ([2, 3], [3, 1], 0, &[Contiguous]),
            ([1, 3], [0, 1], 4, &[Offset]),
            ([2, 3], [1, 2], 0, &[Permuted]),
            ([2, 3], [4, 1], 0, &[Strided]),
            ([2, 3], [1, 1], 0, &[Strided]),
            ([2, 3], [-3, 1], 3, &[Offset, Reversed]),
            ([2, 3], [0, 1], 0, &[Broadcast]),
            ([0, 3], [0, -1], 2, &[Empty]),
            ([1 << 30, 2], [2, 1], 0, &[Contiguous, Huge]),
        ];
        for (shape, strides, offset, kinds) in examples {
            let layout = Layout {
                dtype: DType::F32,
                shape: shape.into(),
                strides: strides.into(),
                offset,
            };
            let expected: Kinds = kinds.iter().map(|kind| kind.bit()).sum();
            assert_eq!(LayoutKind::all_of(&layout), expected, "{layout:?}");
        }
    }
}
