//! Convolutions in one or two dimensions, as in PyTorch, by the rules of `matmul`.

use super::elementwise::common_dtype;
use super::spatial::{Sweep, checked_coordinate, per_axis_or, plane, spatial_axes};
use super::sum::Sum;
use super::{Definition, Operands, Rule};
use crate::array::layout::checked_length;
use crate::array::{Answer, Conventions, Layout, NoResult, invalid};
use crate::syntax::{Arguments, Expr, SyntaxError};

/// `conv(x, w, stride, padding, dilation, groups)` of `[N, C, ...]` by `[O, C / groups, ...]`.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![1, 3, 8]).unwrap();
/// let w = Layout::dense(DType::F32, vec![4, 3, 3]).unwrap();
/// let op = Op::from(Conv { stride: vec![2], padding: vec![1], dilation: vec![1], groups: 1 });
/// assert_eq!(op.layout(&[&x, &w]).unwrap().shape, [1, 4, 4]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Conv {
    /// The step between places, for each spatial axis.
    pub stride: Vec<usize>,
    /// How much is added at both ends of each spatial axis.
    pub padding: Vec<usize>,
    /// The step between the filter's taps, for each spatial axis.
    pub dilation: Vec<usize>,
    /// Into how many independent groups the channels fall.
    pub groups: usize,
}

/// `conv_transpose(x, w, stride, padding, output_padding, dilation, groups)` of `[N, C, ...]` by
/// `[C, O / groups, ...]`.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![1, 3, 4]).unwrap();
/// let w = Layout::dense(DType::F32, vec![3, 5, 2]).unwrap();
/// let op = Op::from(ConvTranspose {
///     stride: vec![2],
///     padding: vec![0],
///     output_padding: vec![0],
///     dilation: vec![1],
///     groups: 1,
/// });
/// assert_eq!(op.layout(&[&x, &w]).unwrap().shape, [1, 5, 8]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct ConvTranspose {
    /// The step between places, for each spatial axis.
    pub stride: Vec<usize>,
    /// How much is cut from both ends of each spatial axis of the result.
    pub padding: Vec<usize>,
    /// How much is added at the far end of each spatial axis of the result.
    pub output_padding: Vec<usize>,
    /// The step between the filter's taps, for each spatial axis.
    pub dilation: Vec<usize>,
    /// Into how many independent groups the channels fall.
    pub groups: usize,
}

/// The sweep along each spatial axis, given the strides, paddings and dilations.
fn sweeps(
    name: &str,
    operands: Operands<'_, Layout>,
    [stride, padding, dilation]: [&[usize]; 3],
) -> Result<Vec<Sweep>, NoResult> {
    let (x, w) = (operands[0], operands[1]);
    common_dtype(name, x, w)?;
    spatial_axes(name, x, &[stride, padding, dilation])?;
    if w.rank() != x.rank() {
        return misfit(operands);
    }
    let sweep = |axis: usize| Sweep {
        taps: w.shape[axis + 2],
        stride: stride[axis],
        dilation: dilation[axis],
        padding: padding[axis],
    };
    Ok((0..x.rank() - 2).map(sweep).collect())
}

fn misfit<T>(operands: Operands<'_, Layout>) -> Result<T, NoResult> {
    invalid(format!(
        "weights of shape {:?} do not fit the shape {:?} and the groups",
        operands[1].shape, operands[0].shape
    ))
}

/// The sum over the taps of each output. `source` gives the index that a tap reads on one axis, and
/// `filter` the place of a filter in the weights, by output channel and channel within the group.
/// A chain relies on the order of the reads: each weight, and then the element that it meets.
fn sum_of_taps<'a>(
    (x, result): (&'a Layout, &'a Layout),
    (sweeps, groups): (Vec<Sweep>, usize),
    source: fn(Sweep, usize, usize, usize) -> Option<usize>,
    filter: impl Fn(usize, usize) -> usize + 'a,
    rules: &'a Conventions,
) -> Rule<'a> {
    let ([down, across], [height, width]) = (plane(&sweeps, Sweep::STILL), plane(&x.shape[2..], 1));
    let (inputs, outputs, dtype) = (x.shape[1] / groups, result.shape[1] / groups, x.dtype);
    Box::new(move |position, read| {
        let index = result.index_of(position);
        let (first, [row, column]) = (
            index[0] * x.shape[1] + index[1] / outputs * inputs,
            plane(&index[2..], 0),
        );
        let (taps, mut is_open) = (down.taps * across.taps, false);
        let pairs = (0..inputs * taps).filter_map(|term| {
            let (channel, tap) = (term / taps, term % taps);
            let weight = dtype.decode(read(1, filter(index[1], channel) * taps + tap));
            let at = source(down, row, tap / across.taps, height).zip(source(
                across,
                column,
                tap % across.taps,
                width,
            ));
            // Some libraries skip a tap that meets no element, and some multiply its weight by 0.
            is_open |= at.is_none() && !weight.to_f64().is_finite();
            let (i, j) = at?;
            let element = dtype.decode(read(0, ((first + channel) * height + i) * width + j));
            Some((element, weight))
        });
        let answer = Sum::dot(dtype, pairs, rules);
        if is_open { Answer::Any } else { answer }
    })
}

impl Conv {
    pub(super) fn read(arguments: &mut Arguments<'_>, rank: usize) -> Result<Self, SyntaxError> {
        Ok(Self {
            stride: per_axis_or(arguments, "stride", 1, rank)?,
            padding: per_axis_or(arguments, "padding", 0, rank)?,
            dilation: per_axis_or(arguments, "dilation", 1, rank)?,
            groups: arguments.or("groups", 1, Expr::int)?,
        })
    }

    fn sweeps(&self, operands: Operands<'_, Layout>) -> Result<Vec<Sweep>, NoResult> {
        sweeps(
            self.name(),
            operands,
            [&self.stride, &self.padding, &self.dilation],
        )
    }
}

impl Definition for Conv {
    fn name(&self) -> &'static str {
        "conv"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let (x, w, sweeps) = (operands[0], operands[1], self.sweeps(operands)?);
        if w.shape[0].checked_rem(self.groups) != Some(0)
            || w.shape[1].checked_mul(self.groups) != Some(x.shape[1])
        {
            return misfit(operands);
        }
        let mut shape = vec![x.shape[0], w.shape[0]];
        for (sweep, &length) in sweeps.iter().zip(&x.shape[2..]) {
            shape.push(sweep.places(length)?);
        }
        Layout::dense(x.dtype, shape)
    }

    fn reads_per_element(&self, operands: Operands<'_, Layout>) -> usize {
        2 * operands[1].shape[1..].iter().product::<usize>()
    }

    fn rule<'a>(
        &'a self,
        operands: Operands<'a, Layout>,
        result: &'a Layout,
        rules: &'a Conventions,
    ) -> Option<Rule<'a>> {
        let filter = move |output: usize, channel: usize| output * operands[1].shape[1] + channel;
        let sweeps = self.sweeps(operands).ok()?;
        Some(sum_of_taps(
            (operands[0], result),
            (sweeps, self.groups),
            Sweep::under,
            filter,
            rules,
        ))
    }

    fn arguments(&self) -> String {
        let Self {
            stride,
            padding,
            dilation,
            groups,
        } = self;
        format!(", stride={stride:?}, padding={padding:?}, dilation={dilation:?}, groups={groups}")
    }
}

impl ConvTranspose {
    pub(super) fn read(arguments: &mut Arguments<'_>, rank: usize) -> Result<Self, SyntaxError> {
        Ok(Self {
            stride: per_axis_or(arguments, "stride", 1, rank)?,
            padding: per_axis_or(arguments, "padding", 0, rank)?,
            output_padding: per_axis_or(arguments, "output_padding", 0, rank)?,
            dilation: per_axis_or(arguments, "dilation", 1, rank)?,
            groups: arguments.or("groups", 1, Expr::int)?,
        })
    }

    fn sweeps(&self, operands: Operands<'_, Layout>) -> Result<Vec<Sweep>, NoResult> {
        sweeps(
            self.name(),
            operands,
            [&self.stride, &self.padding, &self.dilation],
        )
    }
}

/// The length of an axis on which the filter has this many places, and `extra` elements to spare.
fn covered(sweep: Sweep, places: usize, extra: usize) -> Result<usize, NoResult> {
    let span = sweep.span()?;
    if extra >= sweep.stride.max(sweep.dilation) {
        return Err(NoResult::Undefined(
            "libraries differ on output padding as long as the stride and the dilation".into(),
        ));
    }
    let Some(moves) = places.checked_sub(1) else {
        return invalid("a spatial axis is empty");
    };
    let padded = moves
        .checked_mul(sweep.stride)
        .and_then(|n| n.checked_add(span)?.checked_add(extra));
    match checked_coordinate(padded)?.checked_sub(sweep.padding.saturating_mul(2)) {
        None => invalid("the padding is longer than the output"),
        Some(0) => Err(NoResult::Undefined(
            "libraries differ on padding that leaves no output".into(),
        )),
        Some(length) => Ok(length),
    }
}

impl Definition for ConvTranspose {
    fn name(&self) -> &'static str {
        "conv_transpose"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let (x, w, sweeps) = (operands[0], operands[1], self.sweeps(operands)?);
        let lengths = spatial_axes(self.name(), x, &[&self.output_padding])?;
        if w.shape[0] != x.shape[1] || w.shape[0].checked_rem(self.groups) != Some(0) {
            return misfit(operands);
        }
        let mut shape = vec![
            x.shape[0],
            checked_length(w.shape[1].checked_mul(self.groups))?,
        ];
        for (axis, &sweep) in sweeps.iter().enumerate() {
            shape.push(covered(sweep, lengths[axis], self.output_padding[axis])?);
        }
        Layout::dense(x.dtype, shape)
    }

    fn reads_per_element(&self, operands: Operands<'_, Layout>) -> usize {
        let w = &operands[1].shape;
        2 * (w[0] / self.groups) * w[2..].iter().product::<usize>()
    }

    fn rule<'a>(
        &'a self,
        operands: Operands<'a, Layout>,
        result: &'a Layout,
        rules: &'a Conventions,
    ) -> Option<Rule<'a>> {
        let (inputs, outputs) = (operands[1].shape[0] / self.groups, operands[1].shape[1]);
        let filter = move |output: usize, channel: usize| {
            (output / outputs * inputs + channel) * outputs + output % outputs
        };
        let sweeps = self.sweeps(operands).ok()?;
        Some(sum_of_taps(
            (operands[0], result),
            (sweeps, self.groups),
            Sweep::over,
            filter,
            rules,
        ))
    }

    fn arguments(&self) -> String {
        let Self {
            stride,
            padding,
            output_padding,
            dilation,
            groups,
        } = self;
        format!(
            ", stride={stride:?}, padding={padding:?}, output_padding={output_padding:?}, dilation={dilation:?}, groups={groups}"
        )
    }
}
