//! What becomes of a binary layer's counts, and the per-channel arrays that it takes.

use crate::{Array, DType, Device, LayerError, PadMode, Result};

/// The channels that a thread loads at once, as in kernels/popcount.cu.
const CHANNELS: usize = 8;
/// Those loads are vectors of this many bytes.
const ALIGNMENT: u64 = 16;

/// `clamp(dot) * multiplier + bias`, with an f32 multiplier and bias for each filter.
#[derive(Debug, Clone, Copy)]
pub struct Scaling<'a> {
    pub multiplier: &'a Array,
    pub bias: &'a Array,
    /// The least and the greatest dot product.
    pub clamp: Option<[i64; 2]>,
}

/// The result of a binary layer, whose last axis has the filters.
#[derive(Debug, Clone, Copy)]
pub enum BinaryOutput<'a> {
    F32(Scaling<'a>),
    /// Halves round away from zero, the range saturates, and NaN gives 0.
    I8(Scaling<'a>),
    /// Signs, packed like the operands. One is set where more signs differ than its filter's i32
    /// threshold. Spare bits are 0.
    Bits {
        thresholds: &'a Array,
    },
}

/// Kernels receive it by number, so kernels/popcount.cu has the same order.
#[derive(Clone, Copy)]
#[repr(u32)]
enum Kind {
    F32,
    I8,
    Bits,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Finish {
    multipliers: u64,
    biases: u64,
    thresholds: u64,
    clamp: [i64; 2],
    kind: Kind,
}

impl<'a> BinaryOutput<'a> {
    /// The multipliers, biases and thresholds that it has.
    fn arrays(self) -> [Option<&'a Array>; 3] {
        match self {
            Self::F32(scaling) | Self::I8(scaling) => {
                [Some(scaling.multiplier), Some(scaling.bias), None]
            }
            Self::Bits { thresholds } => [None, None, Some(thresholds)],
        }
    }

    fn clamp(self) -> [i64; 2] {
        let given = match self {
            Self::F32(scaling) | Self::I8(scaling) => scaling.clamp,
            Self::Bits { .. } => None,
        };
        given.unwrap_or([i64::MIN, i64::MAX])
    }

    /// The result's type, and the length of its last axis.
    pub(super) fn check(self, filters: usize, device: &Device) -> Result<(DType, usize)> {
        let dtypes = [DType::F32, DType::F32, DType::I32];
        for (array, dtype) in self.arrays().into_iter().zip(dtypes) {
            let Some(array) = array else { continue };
            array.dtype().require(dtype)?;
            array.require_device(device)?;
            if array.shape() != [filters] {
                let found = array.shape().into();
                return Err(LayerError::NotPerChannel { filters, found }.into());
            }
        }
        let [least, greatest] = self.clamp();
        if least > greatest {
            return Err(LayerError::EmptyClamp { least, greatest }.into());
        }
        Ok(match self {
            Self::F32(_) => (DType::F32, filters),
            Self::I8(_) => (DType::I8, filters),
            Self::Bits { .. } => (DType::U32, super::words(filters)),
        })
    }

    /// Calls `launch` while the padded arrays are alive.
    pub(super) fn with_finish(self, launch: impl FnOnce(&Finish) -> Result<()>) -> Result<()> {
        let [multipliers, biases, thresholds] = self.arrays().map(|array| array.map(padded));
        let arrays = [
            multipliers.transpose()?,
            biases.transpose()?,
            thresholds.transpose()?,
        ];
        let address = |n: usize| arrays[n].as_ref().map_or(0, Array::address);
        launch(&Finish {
            multipliers: address(0),
            biases: address(1),
            thresholds: address(2),
            clamp: self.clamp(),
            kind: match self {
                Self::F32(_) => Kind::F32,
                Self::I8(_) => Kind::I8,
                Self::Bits { .. } => Kind::Bits,
            },
        })
    }
}

/// A per-channel array that the kernel can load in whole vectors, the last one too.
fn padded(array: &Array) -> Result<Array> {
    let spare = array.len().next_multiple_of(CHANNELS) - array.len();
    if spare == 0 && array.layout().is_dense() && array.address().is_multiple_of(ALIGNMENT) {
        return Ok(array.clone());
    }
    array.pad(&[[0, spare]], PadMode::Constant)
}
