//! A tensor whose rank and kind are known only at run time. In burn, both are part of its type.

use std::any::Any;
use std::rc::Rc;

use burn_tensor::{Bool, Element, Float, Int, Shape, TensorData};
use stridefuzz::DType;
use stridefuzz::array::Host;

use crate::release::{self, Tensor};

/// The most axes that the ndarray backend takes.
pub const MAX_RANK: usize = 6;

#[derive(Clone)]
pub struct Value {
    tensor: Rc<dyn Any>,
    pub kind: Kind,
    pub dtype: DType,
    /// Never empty: burn keeps a scalar in a tensor of shape `[1]`.
    pub shape: Vec<usize>,
}

/// Evaluates `$body` with the constant `$name` equal to `$rank`.
macro_rules! with_rank {
    ($name:ident = $rank:expr, $body:expr) => {
        with_rank!($name = $rank, [1, 2, 3, 4, 5, 6], $body)
    };
    ($name:ident = $rank:expr, [$($n:literal),*], $body:expr) => {
        match $rank {
            $($n => {
                const $name: usize = $n;
                $body
            })*
            rank => unreachable!("`supports` lets no rank of {rank} through"),
        }
    };
}

/// Evaluates `$body` with `D`, `K` and `T` as the rank, kind and tensor type of the value `$x`.
macro_rules! typed {
    ($x:expr, $kinds:tt, $body:expr) => {
        typed!($x, $kinds, [1, 2, 3, 4, 5, 6], $body)
    };
    ($x:expr, [$($kind:ident),*], $ranks:tt, $body:expr) => {
        match $x.kind {
            $($crate::value::Kind::$kind => with_rank!(D = $x.shape.len(), $ranks, {
                type K = burn_tensor::$kind;
                type T = $crate::release::Tensor<D, K>;
                $body
            }),)*
            #[allow(unreachable_patterns)]
            _ => unreachable!("`supports` lets no {} through", $x.dtype),
        }
    };
    ($x:expr, $body:expr) => {
        typed!($x, [Float, Int, Bool], $body)
    };
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Float,
    Int,
    Bool,
}

impl Kind {
    pub fn of(dtype: DType) -> Self {
        match dtype {
            DType::Bool => Self::Bool,
            _ if dtype.is_float() => Self::Float,
            _ => Self::Int,
        }
    }
}

macro_rules! dtypes {
    ($($name:ident $element:ty),*) => {
        /// The ndarray backend has no half types.
        pub fn to_burn(dtype: DType) -> Option<burn_tensor::DType> {
            match dtype {
                $(DType::$name => Some(<$element as Element>::dtype()),)*
                DType::Bool => Some(<bool as Element>::dtype()),
                _ => None,
            }
        }

        fn data(host: &Host, shape: &[usize]) -> TensorData {
            match host.dtype {
                $(DType::$name => TensorData::new(host.elements::<$element>(), shape.to_vec()),)*
                _ => TensorData::new(host.bytes.iter().map(|&byte| byte != 0).collect(), shape.to_vec()),
            }
        }
    };
}

dtypes!(I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F32 f32, F64 f64);

macro_rules! from_tensors {
    ($($kind:ident),*) => {$(
        impl<const D: usize> From<Tensor<D, $kind>> for Value {
            fn from(tensor: Tensor<D, $kind>) -> Self {
                Self::new(Kind::$kind, tensor.dtype(), &tensor.dims(), Rc::new(tensor))
            }
        }
    )*};
}

from_tensors!(Float, Int, Bool);

impl Value {
    fn new(kind: Kind, dtype: burn_tensor::DType, shape: &[usize], tensor: Rc<dyn Any>) -> Self {
        let ours = DType::ALL
            .iter()
            .find(|&&ours| to_burn(ours) == Some(dtype));
        Self {
            tensor,
            kind,
            dtype: *ours.expect("no operation here makes another dtype"),
            shape: shape.to_vec(),
        }
    }

    pub fn upload(host: &Host) -> Self {
        let like = Self {
            tensor: Rc::new(()),
            kind: Kind::of(host.dtype),
            dtype: host.dtype,
            shape: stored(&host.shape),
        };
        let data = data(host, &like.shape);
        let dtype = to_burn(host.dtype).expect("`supports` lets no half type through");
        typed!(like, release::from_data!(T, data, dtype).into())
    }

    pub fn bytes(self) -> Vec<u8> {
        typed!(self, self.take::<T>().into_data())
            .as_bytes()
            .to_vec()
    }

    /// The tensor. It is the only owner of its buffer if this value was.
    pub fn take<T: Any + Clone>(self) -> T {
        let tensor = self.tensor.downcast();
        Rc::unwrap_or_clone(tensor.expect("`supports` lets no other rank or kind through"))
    }

    pub fn reshape(self, shape: &[usize]) -> Self {
        let shape = stored(shape);
        let rank = shape.len();
        typed!(self, {
            let (x, shape) = (self.take::<T>(), Shape::from(shape));
            with_rank!(E = rank, x.reshape::<E, _>(shape).into())
        })
    }

    /// For the adapter's own changes of shape. burn would read a length of 0 as "the same as before".
    pub fn regroup(self, shape: &[usize]) -> Self {
        if !shape.contains(&0) {
            return self.reshape(shape);
        }
        Self::upload(&Host::from_bits(self.dtype, shape, &[]))
    }

    pub fn expand(self, shape: &[usize]) -> Self {
        let shape = stored(shape);
        let rank = shape.len();
        typed!(self, {
            let (x, shape) = (self.take::<T>(), Shape::from(shape));
            with_rank!(E = rank, x.expand::<E, _>(shape).into())
        })
    }

    /// With leading axes of length 1: burn broadcasts only between tensors of one rank.
    pub fn lift(self, rank: usize) -> Self {
        match rank.saturating_sub(self.shape.len()) {
            0 => self,
            missing => {
                let shape = [&vec![1; missing][..], &self.shape].concat();
                self.regroup(&shape)
            }
        }
    }

    /// Like `expand`, but a tensor that has the shape already keeps its layout.
    pub fn stretch(self, shape: &[usize]) -> Self {
        if self.shape == shape {
            self
        } else {
            self.expand(shape)
        }
    }

    /// `axis` counted from the start. burn is left to refuse one that is out of range.
    pub fn axis(&self, axis: i64) -> usize {
        position(axis, self.shape.len())
    }
}

pub fn position(axis: i64, rank: usize) -> usize {
    match usize::try_from(axis) {
        Ok(axis) => axis,
        Err(_) => rank.checked_add_signed(axis as isize).unwrap_or(rank),
    }
}

fn stored(shape: &[usize]) -> Vec<usize> {
    if shape.is_empty() {
        vec![1]
    } else {
        shape.to_vec()
    }
}
