//! Joining arrays. Each is one strided copy into its part of the result.

use crate::layout::{PerAxis, resolve_axis};
use crate::{Array, Error, Result, Slice};

impl Array {
    /// Joins arrays of one type along `axis`, the only one on which their lengths may differ.
    pub fn concatenate(arrays: &[&Array], axis: isize) -> Result<Array> {
        let first = *arrays.first().ok_or(Error::NothingToJoin)?;
        let axis = resolve_axis(axis, first.rank())?;
        let mut shape: PerAxis<_> = first.shape().iter().copied().collect();
        let mut total = 0usize;
        for array in arrays {
            array.require_like(first)?;
            shape[axis] = *array.shape().get(axis).unwrap_or(&shape[axis]);
            array.require_shape(&shape)?;
            total = total.checked_add(shape[axis]).ok_or(Error::TooLarge)?;
        }
        shape[axis] = total;
        let out = first.device().unfilled(first.dtype(), &shape)?;

        let mut slices: PerAxis<_> = (0..=axis).map(|_| Slice::ALL).collect();
        for array in arrays {
            let start = slices[axis].stop.unwrap_or(0);
            slices[axis].start = Some(start);
            slices[axis].stop = Some(start + array.shape()[axis] as isize);
            out.slice(&slices)?.fill_from(array)?;
        }
        Ok(out)
    }

    /// Joins arrays of one type and shape along a new axis, which becomes the result's `axis`.
    pub fn stack(arrays: &[&Array], axis: isize) -> Result<Array> {
        let expanded = arrays.iter().map(|array| {
            array.require_shape(arrays[0].shape())?;
            array.expand_dims(axis)
        });
        let expanded = expanded.collect::<Result<Vec<_>>>()?;
        Self::concatenate(&expanded.iter().collect::<Vec<_>>(), axis)
    }
}
