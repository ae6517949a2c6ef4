//! What an array engine implements to be fuzzed.

use bytemuck::Pod;
use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::{Array, Conventions, Layout, Op};

use crate::{SubjectError, Unsupported};

/// An array engine under test.
///
/// To refuse a request, return an error or panic. To decline one that `supports` could not
/// foresee, return [`Unsupported`].
pub trait Subject {
    type Tensor;

    /// Whether the engine has `op` for operands like these. The generator asks nothing else of it.
    /// An [`Op::Input`] asks about a dtype and shape. The request may be an invalid one, such as an
    /// axis out of range; say yes if the engine should refuse it.
    fn supports(&self, op: &Op, operands: &[&Layout]) -> bool;

    /// Makes a row-major tensor.
    fn upload(&mut self, host: &Host) -> Result<Self::Tensor, SubjectError>;

    /// Runs any operation but [`Op::Input`]. A lazy engine validates the request here.
    fn apply(&mut self, op: &Op, operands: &[&Self::Tensor]) -> Result<Self::Tensor, SubjectError>;

    fn download(&mut self, tensor: &Self::Tensor) -> Result<Host, SubjectError>;

    /// Where a tensor's elements lie, if the engine shows it. Views are then judged on their
    /// strides too, and reshapes that depend on strides can be asked for.
    fn placement(&self, _tensor: &Self::Tensor) -> Option<Placement> {
        None
    }

    /// Makes a row-major tensor on the device, in an allocation of its own, without filling it. With
    /// `address` and `placement`, this brings cases past 2^31. Say [`Unsupported`] if there is no room.
    fn allocate(&mut self, _dtype: DType, _shape: &[usize]) -> Result<Self::Tensor, SubjectError> {
        Err(Unsupported("huge arrays".into()).into())
    }

    /// The device address of the start of a tensor's buffer.
    fn address(&self, _tensor: &Self::Tensor) -> Option<u64> {
        None
    }

    fn conventions(&self) -> Conventions {
        Conventions::default()
    }
}

/// An array in host memory: its elements in row-major order, a `bool` being one byte.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

/// A tensor's layout within a buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// Any number that two live tensors share exactly when they share a buffer.
    pub buffer: usize,
    pub layout: Layout,
}

impl Host {
    pub fn from_elements<T: Pod>(dtype: DType, shape: &[usize], elements: &[T]) -> Self {
        Self {
            dtype,
            shape: shape.to_vec(),
            bytes: bytemuck::cast_slice(elements).to_vec(),
        }
    }

    /// The elements, as a type of the dtype's size.
    pub fn elements<T: Pod>(&self) -> Vec<T> {
        bytemuck::pod_collect_to_vec(&self.bytes)
    }

    /// From each element's bits.
    pub fn from_bits(dtype: DType, shape: &[usize], bits: &[u64]) -> Self {
        fn narrow<const N: usize>(bits: &[u64]) -> Vec<u8> {
            let low_bytes = |bits: &u64| std::array::from_fn::<u8, N, _>(|i| bits.to_le_bytes()[i]);
            bits.iter()
                .map(low_bytes)
                .collect::<Vec<_>>()
                .into_flattened()
        }
        let bytes = match dtype.size() {
            1 => narrow::<1>(bits),
            2 => narrow::<2>(bits),
            4 => narrow::<4>(bits),
            _ => narrow::<8>(bits),
        };
        Self {
            dtype,
            shape: shape.to_vec(),
            bytes,
        }
    }

    /// Each element's bits.
    pub fn bits(&self) -> Vec<u64> {
        fn widen<const N: usize>(bytes: &[u8]) -> Vec<u64> {
            let extend = |low: &[u8; N]| std::array::from_fn(|i| low.get(i).copied().unwrap_or(0));
            bytes
                .as_chunks()
                .0
                .iter()
                .map(extend)
                .map(u64::from_le_bytes)
                .collect()
        }
        match self.dtype.size() {
            1 => widen::<1>(&self.bytes),
            2 => widen::<2>(&self.bytes),
            4 => widen::<4>(&self.bytes),
            _ => widen::<8>(&self.bytes),
        }
    }
}

impl From<&Array> for Host {
    fn from(array: &Array) -> Self {
        Self::from_bits(array.layout.dtype, &array.layout.shape, array.bits())
    }
}
