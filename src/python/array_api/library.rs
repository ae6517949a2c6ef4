//! What one library has, and what it promises beyond the standard.

use std::collections::HashSet;

use serde::Deserialize;
use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::ops::{Assign, CopyMode, Slice};
use stridefuzz_oracles::array::{Conventions, Layout, NegativeIds, Op};

use super::calls::{DTYPES, function};
use super::standard::{specifies, specifies_slice};

/// Nothing is sampled in a host library, so a larger array would cost its size.
pub const MAX_ELEMENTS: usize = 1 << 22;

/// As the adapter's script finds it.
#[derive(Deserialize)]
pub struct Library {
    namespace: Namespace,
    /// Of the standard, such as "2024.12".
    edition: String,
    /// Whether it has each of [`DTYPES`].
    dtypes: [bool; DTYPES.len()],
    functions: HashSet<String>,
    shows_strides: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Namespace {
    #[serde(rename = "array_api_compat.numpy")]
    NumPy,
    #[serde(rename = "array_api_compat.torch")]
    Torch,
    #[serde(rename = "jax.numpy")]
    Jax,
    #[serde(other)]
    Other,
}

impl Library {
    pub fn conventions(&self) -> Conventions {
        let standard = Conventions {
            checks_ids: false,
            orders_nans: false,
            wraps_integers: false,
            flushes_subnormals: true,
            negative_ids: if self.edition.as_str() >= "2025.12" {
                NegativeIds::Wrap
            } else {
                NegativeIds::Unspecified
            },
            ..Conventions::default()
        };
        let like_numpy = Conventions {
            negative_ids: NegativeIds::Wrap,
            orders_nans: true,
            wraps_integers: true,
            flushes_subnormals: false,
            ..standard
        };
        match self.namespace {
            Namespace::NumPy | Namespace::Torch => like_numpy,
            Namespace::Jax => Conventions {
                flushes_subnormals: true,
                ..like_numpy
            },
            Namespace::Other => standard,
        }
    }

    pub fn supports(&self, op: &Op, operands: &[&Layout]) -> bool {
        if !function(op).is_some_and(|name| self.functions.contains(name)) {
            return false;
        }
        let result = op.layout(operands);
        let can_hold = |x: &Layout| self.has(x.dtype) && x.len() <= MAX_ELEMENTS;
        result.iter().all(can_hold) && specifies(op, operands, &result) && self.takes(op, operands)
    }

    fn has(&self, dtype: DType) -> bool {
        let position = DTYPES.iter().position(|entry| entry.0 == dtype);
        position.is_some_and(|position| self.dtypes[position])
    }

    /// Where a library's own documents promise more than the standard, or less.
    fn takes(&self, op: &Op, operands: &[&Layout]) -> bool {
        let is_torch = self.namespace == Namespace::Torch;
        match op {
            // Whether a view exists depends on the strides.
            Op::Reshape(reshape) => reshape.copy != CopyMode::Never || self.shows_strides,
            Op::Slice(Slice { axes }) | Op::Assign(Assign { to: Slice { axes } }) => {
                let is_pythonic = self.namespace != Namespace::Other;
                axes.iter().zip(&operands[0].shape).all(|(axis, &length)| {
                    (is_pythonic || specifies_slice(axis, length)) && (axis.step > 0 || !is_torch)
                })
            }
            Op::Take(_) if is_torch => matches!(operands[1].dtype, DType::I32 | DType::I64),
            Op::Gather(_) if is_torch => operands[1].dtype == DType::I64,
            _ => true,
        }
    }
}
