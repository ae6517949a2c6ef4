//! Picking elements by arrays of ids.

use super::ids::Ids;
use crate::driver::{Grid, Kernel, argument, family};
use crate::layout::{PerAxis, check_rank, resolve_axis};
use crate::walk::{Axes, Axis, Packs, pack_length};
use crate::{Array, Error, Result};

family!(GATHER = "gather", Packs<3>);

impl Array {
    /// NumPy's `take`, or `index_select`: the axes of `ids` take the place of `axis`.
    pub fn take(&self, ids: &Array, axis: isize) -> Result<Array> {
        let axis = resolve_axis(axis, self.rank())?;
        check_rank(self.rank() - 1 + ids.rank())?;
        let own = |a: usize| Axis {
            length: self.shape()[a],
            strides: [self.strides()[a], 0],
        };
        let of_ids = |a: usize| Axis {
            length: ids.shape()[a],
            strides: [0, ids.strides()[a]],
        };
        let axes = (0..axis).map(own).chain((0..ids.rank()).map(of_ids));
        self.pick(
            ids,
            axis,
            axes.chain((axis + 1..self.rank()).map(own)).collect(),
        )
    }

    /// PyTorch's `gather`: the result has the shape of `ids`, and each id replaces the
    /// coordinate on `axis`. On the other axes, `ids` is no longer than this array.
    pub fn gather(&self, ids: &Array, axis: isize) -> Result<Array> {
        let axis = resolve_axis(axis, self.rank())?;
        let fits = |a: usize| a == axis || ids.shape()[a] <= self.shape()[a];
        if ids.rank() != self.rank() || !(0..self.rank()).all(fits) {
            return Err(Error::CannotGather {
                from: self.shape().into(),
                ids: ids.shape().into(),
            });
        }
        let axes = (0..self.rank()).map(|a| {
            let own = if a == axis { 0 } else { self.strides()[a] };
            Axis {
                length: ids.shape()[a],
                strides: [own, ids.strides()[a]],
            }
        });
        self.pick(ids, axis, axes.collect())
    }

    /// `axes` are the result's, outermost first, with their strides in this array and in `ids`.
    fn pick(&self, ids: &Array, axis: usize, axes: PerAxis<Axis<2>>) -> Result<Array> {
        let (device, dtype) = (self.device(), self.dtype());
        Ids::check_usable(ids, self)?;
        let shape: PerAxis<_> = axes.iter().map(|axis| axis.length).collect();
        let out = device.unfilled(dtype, &shape)?;
        if ids.is_empty() {
            return Ok(out);
        }
        let packs = if out.is_empty() {
            checking_only(ids)
        } else {
            moving(&out, &axes)
        };

        let (kernel, grid) = (Kernel::of_width(dtype), Grid::covering(packs.walk.count));
        let (to, from) = (out.address(), self.address());
        Ids::lend(ids, self, axis, |ids| {
            let arguments = [
                argument(&packs),
                argument(&to),
                argument(&from),
                argument(ids),
            ];
            // SAFETY: these are gather.cu's parameters. The packs cover just these arrays, and the
            // kernel uses no id that would lead outside the source.
            unsafe { device.launch(&GATHER, kernel, grid, arguments) }
        })?;
        Ok(out)
    }
}

fn moving(out: &Array, axes: &[Axis<2>]) -> Packs<3> {
    let axes = Axes::merge(
        axes.iter()
            .zip(out.strides())
            .rev()
            .map(|(axis, &out)| Axis {
                length: axis.length,
                strides: [out, axis.strides[0], axis.strides[1]],
            }),
    );
    let row_shares_an_id = axes.innermost().strides[2] == 0;
    axes.packs(if row_shares_an_id {
        pack_length(out.dtype())
    } else {
        1
    })
}

/// An empty result has nothing to move, but its ids must still be in range: this visits each
/// stored id once, with a pack of no elements.
fn checking_only(ids: &Array) -> Packs<3> {
    let axes = ids
        .shape()
        .iter()
        .zip(ids.strides())
        .rev()
        .filter(|&(_, &stride)| stride != 0);
    let axes = Axes::merge(axes.map(|(&length, &stride)| Axis {
        length,
        strides: [0, 0, stride],
    }));
    Packs {
        pack_length: 0,
        ..axes.packs(1)
    }
}
