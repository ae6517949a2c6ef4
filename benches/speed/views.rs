//! Reshape and view cases on ndarray: through the harness, and by a hand-written proptest.

use std::cell::Cell;

use ndarray::{ArcArray, Axis, IxDyn};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use stridefuzz::array::ops::CopyMode;
use stridefuzz::array::{Host, Layout, Op, Order, Subject};
use stridefuzz::{Case, DType, Device, Harness, SubjectError};

use crate::measure::{inputs, rate, whole_cases};

type Tensor = ArcArray<f32, IxDyn>;

/// Our cases are those whose input has at most this many elements, which gives both sides one mean.
const MOST: usize = 81;

pub fn run() {
    let mut harness = Ndarray {
        ignores_order: false,
    }
    .open();
    let with_size = |input: [u8; 8]| match harness.generate("reshape", &input)? {
        Case::Array(program) => Some((input, program.layouts()[0].len())),
        _ => None,
    };
    let small = inputs()
        .filter_map(with_size)
        .filter(|&(_, size)| size <= MOST);
    let (inputs, sizes): (Vec<_>, Vec<_>) = small.take(10_000).unzip();
    let our_size = sizes.iter().sum::<usize>() as f64 / 1e4;
    let ours = whole_cases(&mut harness, "reshape", inputs.into_iter().cycle());
    let (peer, peer_size) = by_hand();
    println!("| | Cases a second | Elements a case |");
    println!("| Hand-written proptest | {peer:.0} | {peer_size:.1} |");
    println!("| stridefuzz | {ours:.0} | {our_size:.1} |");
    println!("| Ratio | {:.2} | |", ours / peer);
}

fn reshape(x: &Tensor, shape: Vec<usize>, by_column: bool) -> Result<Tensor, SubjectError> {
    let order = if by_column {
        ndarray::Order::F
    } else {
        ndarray::Order::C
    };
    Ok(x.clone().into_shape_clone((shape, order))?)
}

pub struct Ndarray {
    /// A planted bug, for the shrinker.
    pub ignores_order: bool,
}

impl Ndarray {
    pub fn open(self) -> Harness {
        let attach = |harness: &mut Harness| {
            harness.array(self);
            Ok(())
        };
        Harness::open(Device::Virtual, attach).expect("it opens")
    }
}

impl Subject for Ndarray {
    type Tensor = Tensor;

    fn supports(&self, op: &Op, operands: &[&Layout]) -> bool {
        match op {
            Op::Input(input) => input.dtype == DType::F32,
            Op::Reshape(reshape)
                if reshape.copy != CopyMode::IfNeeded || reshape.order == Order::A =>
            {
                false
            }
            Op::Reshape(_) | Op::Permute(_) | Op::Slice(_) => op.layout(operands).is_ok(),
            _ => false,
        }
    }

    fn upload(&mut self, host: &Host) -> Result<Tensor, SubjectError> {
        Ok(Tensor::from_shape_vec(&host.shape[..], host.elements())?)
    }

    fn apply(&mut self, op: &Op, operands: &[&Tensor]) -> Result<Tensor, SubjectError> {
        let x = operands[0];
        match op {
            Op::Reshape(request) => reshape(
                x,
                request.resolve(x.len())?,
                request.order == Order::F && !self.ignores_order,
            ),
            Op::Permute(permute) => {
                let axes = permute
                    .axes
                    .iter()
                    .map(|axis| axis.rem_euclid(x.ndim() as i64) as usize);
                Ok(x.clone().permuted_axes(Vec::from_iter(axes)))
            }
            Op::Slice(slice) => {
                let mut view = x.clone();
                for (axis, part) in slice.axes.iter().enumerate() {
                    let run = part.resolve(x.shape()[axis])?;
                    let span = match run.len {
                        0 => 0..0,
                        _ => run.lowest()..run.lowest() + run.reach() + 1,
                    };
                    let step = if run.len > 1 { run.step as isize } else { 1 };
                    view.slice_axis_inplace(Axis(axis), ndarray::Slice::from(span).step_by(step));
                }
                Ok(view)
            }
            _ => unreachable!("`supports` admits no other"),
        }
    }

    fn download(&mut self, x: &Tensor) -> Result<Host, SubjectError> {
        Ok(Host::from_elements(
            DType::F32,
            x.shape(),
            &Vec::from_iter(x.iter().copied()),
        ))
    }
}

/// Cases a second, and their mean size. It compares every element, and that the input is unchanged.
fn by_hand() -> (f64, f64) {
    let axis = (
        1..=4usize,
        any::<u8>(),
        prop_oneof![Just(1isize), Just(2), Just(-1)],
        0..4usize,
    );
    let strategy = (vec(axis, 2..=4), any::<bool>());
    let (cases, elements, mut seed) = (Cell::new(0), Cell::new(0), 0);
    let check = |(axes, by_column): (Vec<(usize, u8, isize, usize)>, bool)| {
        let shape = Vec::from_iter(axes.iter().map(|axis| axis.0));
        let values = Vec::from_iter((0..shape.iter().product()).map(|i: usize| i as f32));
        let input = Tensor::from_shape_vec(&shape[..], values.clone())?;
        let mut order = Vec::from_iter(0..axes.len());
        order.sort_by_key(|&axis| axes[axis].1);
        let mut view = input.clone().permuted_axes(&order[..]);
        let mut wanted = vec![1; 4];
        for (at, &axis) in order.iter().enumerate() {
            view.slice_axis_inplace(Axis(at), ndarray::Slice::from(..).step_by(axes[axis].2));
            wanted[axes[axis].3] *= view.shape()[at];
        }
        let result = reshape(&view, wanted.clone(), by_column).expect("the counts agree");
        prop_assert_eq!(result.shape(), wanted);

        let counted = if by_column { result.t() } else { result.view() };
        if !by_column {
            order.reverse();
        }
        for (mut position, &got) in counted.iter().enumerate() {
            let mut offset = 0;
            for &axis in &order {
                let (length, _, step, _) = axes[axis];
                let taken = length.div_ceil(step.unsigned_abs());
                let index = position % taken * step.unsigned_abs();
                offset += input.strides()[axis] as usize
                    * if step < 0 { length - 1 - index } else { index };
                position /= taken;
            }
            prop_assert_eq!(got, values[offset]);
        }
        prop_assert_eq!(input.as_slice(), Some(&values[..]));
        cases.update(|count| count + 1);
        elements.update(|count| count + values.len());
        Ok(())
    };
    let rate = rate(|| {
        seed += 1;
        let config = Config {
            cases: 1000,
            rng_seed: RngSeed::Fixed(seed),
            failure_persistence: None,
            ..Config::default()
        };
        TestRunner::new(config)
            .run(&strategy, check)
            .expect("ndarray is right");
        1000
    });
    (rate, elements.get() as f64 / f64::from(cases.get()))
}
