//! What an array engine implements to be fuzzed.

use bytemuck::Pod;
use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::{Array, Conventions, Layout, Op, Program};

use crate::{SubjectError, Unsupported};

/// An array engine under test.
///
/// To refuse a request, return an error or panic. To decline one that `supports` could not
/// foresee, return [`Unsupported`].
///
/// ```
/// use stridefuzz::array::{DType, Host, Layout, Op, Subject, ops::Unary};
/// use stridefuzz::{SubjectError, Test};
///
/// /// An engine that can negate.
/// struct Negator;
///
/// impl Subject for Negator {
///     type Tensor = (Vec<usize>, Vec<f32>);
///
///     fn supports(&self, op: &Op, _: &[&Layout]) -> bool {
///         match op {
///             Op::Input(input) => input.dtype == DType::F32,
///             op => *op == Op::Unary(Unary::Negative),
///         }
///     }
///
///     fn upload(&mut self, host: &Host) -> Result<Self::Tensor, SubjectError> {
///         Ok((host.shape.clone(), host.elements()))
///     }
///
///     fn apply(&mut self, _: &Op, x: &[&Self::Tensor]) -> Result<Self::Tensor, SubjectError> {
///         let (shape, values) = x[0];
///         Ok((shape.clone(), values.iter().map(|value| -value).collect()))
///     }
///
///     fn download(&mut self, (shape, values): &Self::Tensor) -> Result<Host, SubjectError> {
///         Ok(Host::from_elements(DType::F32, shape, values))
///     }
/// }
///
/// let test = Test::new(|harness| Ok(harness.array(Negator)));
/// test.targets(["elementwise"]).cases(20).without_corpus().run();
/// ```
pub trait Subject {
    /// The engine's array type.
    type Tensor;

    /// Whether the engine has `op` for operands like these. The generator asks nothing else of it.
    /// An [`Op::Input`] asks about a dtype and shape. The request may be an invalid one, such as an
    /// axis out of range; say yes if the engine should refuse it.
    fn supports(&self, op: &Op, operands: &[&Layout]) -> bool;

    /// Makes a row-major tensor.
    fn upload(&mut self, host: &Host) -> Result<Self::Tensor, SubjectError>;

    /// Runs any operation but [`Op::Input`]. A lazy engine validates the request here.
    fn apply(&mut self, op: &Op, operands: &[&Self::Tensor]) -> Result<Self::Tensor, SubjectError>;

    /// Copies a tensor's elements to the host, in row-major order whatever its strides.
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

    /// Comes before the first call for a case. An engine in another process can send all the steps
    /// at once from here, and answer the calls that follow from what comes back. It must not wait
    /// for them: a hang here would be held against no operation.
    fn foresee(&mut self, _program: &Program) {}

    /// What the engine promises where libraries differ.
    fn conventions(&self) -> Conventions {
        Conventions::default()
    }
}

/// An array in host memory: its elements in row-major order, a `bool` being one byte.
///
/// ```
/// # use stridefuzz::array::*;
/// let host = Host { dtype: DType::U16, shape: vec![2], bytes: vec![1, 0, 0, 1] };
/// assert_eq!(host.elements::<u16>(), [1, 256]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    /// The elements' type.
    pub dtype: DType,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The elements, little-endian.
    pub bytes: Vec<u8>,
}

/// A tensor's layout within a buffer.
///
/// ```
/// # use stridefuzz::array::*;
/// let buffer = vec![0f32; 6];
/// let layout = Layout::dense(DType::F32, vec![2, 3]).unwrap().transposed();
/// let placement = Placement { buffer: buffer.as_ptr().addr(), layout };
/// assert_eq!(placement.layout.strides, [1, 3]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// Any number that two live tensors share exactly when they share a buffer.
    pub buffer: usize,
    /// Where the elements lie, counted from the start of the buffer.
    pub layout: Layout,
}

impl Host {
    /// From elements in row-major order, of a type with the dtype's size.
    ///
    /// ```
    /// # use stridefuzz::array::*;
    /// let host = Host::from_elements(DType::F32, &[2], &[1.0f32, 2.0]);
    /// assert_eq!(host.bytes.len(), 8);
    /// ```
    pub fn from_elements<T: Pod>(dtype: DType, shape: &[usize], elements: &[T]) -> Self {
        Self {
            dtype,
            shape: shape.to_vec(),
            bytes: bytemuck::cast_slice(elements).to_vec(),
        }
    }

    /// The elements, as a type of the dtype's size.
    ///
    /// ```
    /// # use stridefuzz::array::*;
    /// let host = Host::from_elements(DType::F32, &[2], &[1.0f32, 2.0]);
    /// assert_eq!(host.elements::<f32>(), [1.0, 2.0]);
    /// ```
    pub fn elements<T: Pod>(&self) -> Vec<T> {
        bytemuck::pod_collect_to_vec(&self.bytes)
    }

    /// From each element's bits.
    ///
    /// ```
    /// # use stridefuzz::array::*;
    /// assert_eq!(Host::from_bits(DType::I8, &[2], &[0xff, 1]).elements::<i8>(), [-1, 1]);
    /// ```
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
    ///
    /// ```
    /// # use stridefuzz::array::*;
    /// assert_eq!(Host::from_elements(DType::I8, &[2], &[-1i8, 1]).bits(), [0xff, 1]);
    /// ```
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
