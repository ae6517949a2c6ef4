//! Operations on each element, with broadcasting. Results are row-major.

use arrayvec::ArrayVec;

use crate::driver::{Family, Kernel, argument, family};
use crate::layout::common_shape;
use crate::sweep::Sweep;
use crate::walk::{Axes, pack_length};
use crate::{Array, DType, Order, Result};

family!(UNARY = "unary", Sweep<2>);
family!(BINARY = "binary", Sweep<3>);
family!(COMPARE = "compare", Sweep<3>);
family!(SELECT = "select", Sweep<4>);
family!(CAST = "cast", Sweep<2>);

/// The first four take any number type, and wrap on integers. `Floor` to `Tanh` take floats.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Unary {
    Negative,
    Abs,
    Square,
    /// -1, 0 or 1. NaN stays NaN, and -0 gives 0.
    Sign,
    Floor,
    Ceil,
    Sqrt,
    Reciprocal,
    Exp,
    Log,
    Tanh,
    /// Toggles every bit of an integer, and negates a bool.
    Invert,
}

/// Integers wrap.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    /// For floats only.
    Divide,
    /// For any type, bool too. NaN propagates, and 0 is above -0.
    Maximum,
    Minimum,
    /// For integers. It rounds down, and a zero divisor gives 0.
    FloorDivide,
    /// For integers. It has the divisor's sign, and a zero divisor gives 0.
    Remainder,
    /// For integers. A negative count, or one of the type's width or more, shifts every bit out.
    LeftShift,
    /// The same, but a signed type keeps its sign.
    RightShift,
    /// For integers and bools.
    BitwiseAnd,
    BitwiseOr,
    BitwiseXor,
}

/// Each is the set of outcomes that make it true: below 1, equal 2, above 4, unordered 8.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Comparison {
    Less = 0b0001,
    LessEqual = 0b0011,
    Equal = 0b0010,
    NotEqual = 0b1101,
    GreaterEqual = 0b0110,
    Greater = 0b0100,
}

impl Binary {
    pub(crate) fn check(self, left: DType, right: DType) -> Result<()> {
        use Binary::*;
        match self {
            Add | Subtract | Multiply => left.require_number()?,
            Divide => left.require_float()?,
            Maximum | Minimum => {}
            FloorDivide | Remainder | LeftShift | RightShift => left.require_integer()?,
            BitwiseAnd | BitwiseOr | BitwiseXor => left.require_bits()?,
        }
        right.require(left)
    }
}

/// `Unary::Not` in kernels/unary.cu.
const NOT: u32 = Unary::Invert as u32 + 1;

impl Array {
    pub fn unary(&self, op: Unary) -> Result<Array> {
        let dtype = self.dtype();
        match op {
            Unary::Negative | Unary::Abs | Unary::Square | Unary::Sign => dtype.require_number()?,
            Unary::Invert => dtype.require_bits()?,
            _ => dtype.require_float()?,
        }
        let op = if dtype == DType::Bool { NOT } else { op as u32 };
        let map = Map::<2>::fresh(&[self], dtype, pack_length(dtype))?;
        let [out, x] = map.addresses.each_ref().map(argument);
        let arguments = [argument(&map.sweep), out, x, argument(&op)];
        // SAFETY: these are unary.cu's parameters, and the sweep covers just these arrays.
        unsafe {
            self.device()
                .launch(&UNARY, dtype, map.sweep.grid(), arguments)
        }?;
        Ok(map.out)
    }

    /// Both operands have the same type.
    pub fn binary(&self, op: Binary, other: &Array) -> Result<Array> {
        let dtype = self.dtype();
        op.check(dtype, other.dtype())?;
        Map::fresh(&[self, other], dtype, pack_length(dtype))?.pairwise(&BINARY, dtype, op as u32)
    }

    /// `op` suits the two types, and `other` is this very view or shares no element with it.
    pub(crate) fn combine_with(&self, op: Binary, other: &Array) -> Result<()> {
        let map = Map::onto(self.clone(), &[self, other], pack_length(self.dtype()))?;
        map.pairwise(&BINARY, self.dtype(), op as u32).map(drop)
    }

    /// Both operands have the same type, and the result is bool.
    pub fn compare(&self, op: Comparison, other: &Array) -> Result<Array> {
        let dtype = self.dtype();
        other.dtype().require(dtype)?;
        let map = Map::fresh(&[self, other], DType::Bool, pack_length(dtype))?;
        map.pairwise(&COMPARE, dtype, op as u32)
    }

    /// NumPy's `where`: `yes` where this bool array is true, and `no` elsewhere.
    pub fn select(&self, yes: &Array, no: &Array) -> Result<Array> {
        let dtype = yes.dtype();
        self.dtype().require(DType::Bool)?;
        no.dtype().require(dtype)?;
        let map = Map::<4>::fresh(&[self, yes, no], dtype, pack_length(dtype))?;
        let [out, condition, a, b] = map.addresses.each_ref().map(argument);
        let (kernel, arguments) = (
            Kernel::of_width(dtype),
            [argument(&map.sweep), out, condition, a, b],
        );
        // SAFETY: these are select.cu's parameters, and the sweep covers just these arrays.
        unsafe {
            self.device()
                .launch(&SELECT, kernel, map.sweep.grid(), arguments)
        }?;
        Ok(map.out)
    }

    /// This array with `value`, of rank 0, wherever `mask` is true. The mask broadcasts to it.
    pub fn masked_fill(&self, mask: &Array, value: &Array) -> Result<Array> {
        value.dtype().require(self.dtype())?;
        mask.broadcast_to(self.shape())?
            .select(&value.broadcast_to(&[])?, self)
    }

    /// Floats round once, to nearest even. A float saturates to an integer, and NaN gives 0.
    /// Integers wrap to one another. A bool is whether the element differs from zero.
    pub fn astype(&self, dtype: DType) -> Result<Array> {
        if dtype == self.dtype() {
            return self.copy(Order::C);
        }
        // As in kernels/cast.cu.
        let pack_length = if self.dtype().size() <= 2 { 8 } else { 4 };
        let map = Map::<2>::fresh(&[self], dtype, pack_length)?;
        let [out, x] = map.addresses.each_ref().map(argument);
        let bytes = dtype.size() as u32;
        let arguments = [
            argument(&map.sweep),
            out,
            x,
            argument(&dtype),
            argument(&bytes),
        ];
        // SAFETY: these are cast.cu's parameters, and the sweep covers just these arrays.
        unsafe {
            self.device()
                .launch(&CAST, self.dtype(), map.sweep.grid(), arguments)
        }?;
        Ok(map.out)
    }

    /// `astype`, without the copy if the type is already right.
    pub(crate) fn into_dtype(self, dtype: DType) -> Result<Array> {
        if dtype == self.dtype() {
            Ok(self)
        } else {
            self.astype(dtype)
        }
    }
}

/// A result, and a sweep over it and its `N - 1` inputs.
struct Map<const N: usize> {
    out: Array,
    sweep: Sweep<N>,
    /// The result's comes first.
    addresses: [u64; N],
}

impl<const N: usize> Map<N> {
    fn fresh(inputs: &[&Array], dtype: DType, pack_length: usize) -> Result<Self> {
        let shape = common_shape(inputs.iter().map(|input| input.shape()));
        // A wrong shape is the better error, if the result is too large as well.
        for input in inputs {
            input.layout().broadcast_to(&shape)?;
        }
        Self::onto(
            inputs[0].device().unfilled(dtype, &shape)?,
            inputs,
            pack_length,
        )
    }

    fn onto(out: Array, inputs: &[&Array], pack_length: usize) -> Result<Self> {
        let mut arrays = ArrayVec::<Array, N>::from_iter([out.clone()]);
        for input in inputs {
            input.require_device(out.device())?;
            arrays.push(input.broadcast_to(out.shape())?);
        }
        let axes = Axes::in_memory_order(out.shape(), std::array::from_fn(|n| arrays[n].strides()));
        Ok(Self {
            sweep: Sweep::plan(axes, pack_length),
            addresses: std::array::from_fn(|n| arrays[n].address()),
            out,
        })
    }
}

impl Map<3> {
    fn pairwise(self, family: &Family, dtype: DType, op: u32) -> Result<Array> {
        let [out, a, b] = self.addresses.each_ref().map(argument);
        let arguments = [argument(&self.sweep), out, a, b, argument(&op)];
        // SAFETY: binary.cu and compare.cu take these, and the sweep covers just these arrays.
        unsafe {
            self.out
                .device()
                .launch(family, dtype, self.sweep.grid(), arguments)
        }?;
        Ok(self.out)
    }
}
