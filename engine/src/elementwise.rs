//! Operations on each element, with broadcasting. Results are row-major.

use arrayvec::ArrayVec;

use crate::driver::{Family, Grid, Kernel, argument, family};
use crate::layout::{Layout, common_shape};
use crate::walk::{Axes, Packs, pack_length};
use crate::{Array, DType, Order, Result};

family!(UNARY = "unary", Packs<2>);
family!(BINARY = "binary", Packs<3>);
family!(COMPARE = "compare", Packs<3>);
family!(SELECT = "select", Packs<4>);
family!(CAST = "cast", Packs<2>);

/// The first four take any number type, and wrap on integers. The rest take floats.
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

/// As in kernels/cast.cu.
const CAST_PACK_LENGTH: usize = 4;

impl Array {
    pub fn unary(&self, op: Unary) -> Result<Array> {
        let dtype = self.dtype();
        match op {
            Unary::Negative | Unary::Abs | Unary::Square | Unary::Sign => dtype.require_number()?,
            _ => dtype.require_float()?,
        }
        let map = Map::<2>::plan(&[self], dtype, pack_length(dtype))?;
        let [out, x] = &map.addresses;
        let arguments = [
            argument(&map.packs),
            argument(out),
            argument(x),
            argument(&op),
        ];
        // SAFETY: these are unary.cu's parameters, and the packs cover just these arrays.
        unsafe { self.device().launch(&UNARY, dtype, map.grid(), arguments) }?;
        Ok(map.out)
    }

    /// Both operands have the same type.
    pub fn binary(&self, op: Binary, other: &Array) -> Result<Array> {
        match op {
            Binary::Add | Binary::Subtract | Binary::Multiply => self.dtype().require_number()?,
            Binary::Divide => self.dtype().require_float()?,
            Binary::Maximum | Binary::Minimum => {}
        }
        self.pairwise(&BINARY, op as u32, other, self.dtype())
    }

    /// Both operands have the same type, and the result is bool.
    pub fn compare(&self, op: Comparison, other: &Array) -> Result<Array> {
        self.pairwise(&COMPARE, op as u32, other, DType::Bool)
    }

    fn pairwise(&self, family: &Family, op: u32, other: &Array, result: DType) -> Result<Array> {
        let dtype = self.dtype();
        other.dtype().require(dtype)?;
        let map = Map::<3>::plan(&[self, other], result, pack_length(dtype))?;
        let [out, a, b] = map.addresses.each_ref().map(argument);
        let arguments = [argument(&map.packs), out, a, b, argument(&op)];
        // SAFETY: binary.cu and compare.cu take these, and the packs cover just these arrays.
        unsafe { self.device().launch(family, dtype, map.grid(), arguments) }?;
        Ok(map.out)
    }

    /// NumPy's `where`: `yes` where this bool array is true, and `no` elsewhere.
    pub fn select(&self, yes: &Array, no: &Array) -> Result<Array> {
        let dtype = yes.dtype();
        self.dtype().require(DType::Bool)?;
        no.dtype().require(dtype)?;
        let map = Map::<4>::plan(&[self, yes, no], dtype, pack_length(dtype))?;
        let [out, condition, a, b] = map.addresses.each_ref().map(argument);
        let arguments = [argument(&map.packs), out, condition, a, b];
        // SAFETY: these are select.cu's parameters, and the packs cover just these arrays.
        unsafe {
            self.device()
                .launch(&SELECT, Kernel::of_width(dtype), map.grid(), arguments)
        }?;
        Ok(map.out)
    }

    /// Floats round once, to nearest even. A float saturates to an integer, and NaN gives 0.
    /// Integers wrap to one another. A bool is whether the element differs from zero.
    pub fn astype(&self, dtype: DType) -> Result<Array> {
        if dtype == self.dtype() {
            return self.copy(Order::C);
        }
        let map = Map::<2>::plan(&[self], dtype, CAST_PACK_LENGTH)?;
        let [out, x] = &map.addresses;
        let arguments = [
            argument(&map.packs),
            argument(out),
            argument(x),
            argument(&dtype),
        ];
        // SAFETY: these are cast.cu's parameters, and the packs cover just these arrays.
        unsafe {
            self.device()
                .launch(&CAST, self.dtype(), map.grid(), arguments)
        }?;
        Ok(map.out)
    }
}

/// A fresh result, and a walk over it and its `N - 1` inputs.
struct Map<const N: usize> {
    out: Array,
    packs: Packs<N>,
    /// The result's comes first.
    addresses: [u64; N],
}

impl<const N: usize> Map<N> {
    fn plan(inputs: &[&Array], dtype: DType, pack_length: usize) -> Result<Self> {
        let device = inputs[0].device();
        let shape = common_shape(inputs.iter().map(|input| input.shape()));
        let mut layouts = ArrayVec::<Layout, N>::new();
        for input in inputs {
            input.require_device(device)?;
            layouts.push(input.layout().broadcast_to(&shape)?);
        }
        let out = device.unfilled(dtype, &shape)?;
        let strides = std::array::from_fn(|n| {
            if n == 0 {
                out.strides()
            } else {
                layouts[n - 1].strides()
            }
        });
        let addresses =
            std::array::from_fn(|n| if n == 0 { &out } else { inputs[n - 1] }.address());
        Ok(Self {
            packs: Axes::merged(&shape, strides).packs(pack_length),
            addresses,
            out,
        })
    }

    fn grid(&self) -> Grid {
        Grid::covering(self.packs.walk.count)
    }
}
