//! The `array` family: chains of NumPy-like operations on strided arrays.

mod answer;
mod chain;
mod conventions;
mod input;
mod layout;
pub mod ops;
mod program;
mod read;
mod window;

#[doc(hidden)]
pub use answer::{Answer, Choices, Expected};
#[doc(hidden)]
pub use chain::Chain;
pub use conventions::{Conventions, FloatToInt, IntDivision, NanRule, NegativeIds, Tie};
pub use input::{Data, Fill, Input};
pub use layout::{Layout, Order, axis_index, broadcast_shapes};
use ndarray::{ArrayD, ArrayViewD};
pub use ops::Op;
pub use program::{MAX_RANK, MAX_STEPS, Program, Step};
#[doc(hidden)]
pub use read::Reader;
#[doc(hidden)]
pub use window::{MAX_WINDOW, Window};

/// An array as the oracle holds it.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::*};
/// let x = Array::new(Layout::dense(DType::U8, vec![2, 2]).unwrap(), vec![1, 2, 3, 4]);
/// assert_eq!(x.layout.shape, [2, 2]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// How the subject stores it. Only a reshape's meaning depends on the strides.
    pub layout: Layout,
    bits: ArrayD<u64>,
}

/// Why a request has no result.
///
/// ```
/// # use stridefuzz_oracles::array::*;
/// assert!(matches!(axis_index(5, 2), Err(NoResult::Invalid(_))));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoResult {
    /// Every subject must refuse it.
    #[error("{0}")]
    Invalid(String),
    /// Libraries differ, so there is nothing to hold a subject to.
    #[error("{0}")]
    Undefined(String),
}

impl Array {
    /// An array with the given elements' bits, in row-major order.
    ///
    /// # Panics
    /// If their number is not the layout's.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::*};
    /// let x = Array::new(Layout::dense(DType::U8, vec![2, 2]).unwrap(), vec![1, 2, 3, 4]);
    /// assert_eq!(x.bits().len(), x.layout.len());
    /// ```
    pub fn new(layout: Layout, bits: Vec<u64>) -> Self {
        let bits =
            ArrayD::from_shape_vec(&layout.shape[..], bits).expect("one value for each element");
        Self { layout, bits }
    }

    /// The elements' bits, in row-major order.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::*};
    /// let x = Array::new(Layout::dense(DType::U8, vec![2, 2]).unwrap(), vec![1, 2, 3, 4]);
    /// assert_eq!(x.bits(), [1, 2, 3, 4]);
    /// ```
    pub fn bits(&self) -> &[u64] {
        self.bits.as_slice().expect("built from a row-major vector")
    }

    #[doc(hidden)]
    pub fn view(&self) -> ArrayViewD<'_, u64> {
        self.bits.view()
    }
}

fn row_major<T: Copy>(view: ArrayViewD<'_, T>) -> Vec<T> {
    if let Some(elements) = view.as_slice() {
        return elements.to_vec();
    }
    let mut bits = Vec::with_capacity(view.len());
    view.iter().for_each(|&element| bits.push(element));
    bits
}

fn invalid<T>(reason: impl Into<String>) -> Result<T, NoResult> {
    Err(NoResult::Invalid(reason.into()))
}
