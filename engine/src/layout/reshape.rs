use super::{Layout, PerAxis, check_rank, element_count};
use crate::walk::Axes;
use crate::{Error, Result};

impl Layout {
    /// Works out the one -1 in `request`, and checks that the number of elements stays the same.
    pub fn infer_shape(&self, request: &[isize]) -> Result<PerAxis<usize>> {
        check_rank(request.len())?;
        let refusal = || Error::CannotReshape {
            from: self.shape.to_vec(),
            to: request.to_vec(),
        };
        let unknown = request.iter().position(|&length| length == -1);
        let mut shape = PerAxis::new();
        for (axis, &length) in request.iter().enumerate() {
            let length = if Some(axis) == unknown { 1 } else { length };
            shape.push(usize::try_from(length).map_err(|_| refusal())?);
        }
        let mut count = element_count(&shape)?;
        if let Some(axis) = unknown {
            shape[axis] = self.len().checked_div(count).ok_or_else(refusal)?;
            count *= shape[axis];
        }
        if count != self.len() {
            return Err(refusal());
        }
        Ok(shape)
    }

    /// The same elements in row-major order under `shape`, if some strides can reach them.
    ///
    /// Merging leaves the longest evenly spaced runs. No new axis can span two of them, so a view
    /// exists exactly when the new lengths divide the runs up, one after another.
    pub fn reshape(&self, shape: &[usize]) -> Option<Self> {
        if self.is_empty() {
            return Self::dense(shape).ok();
        }
        let mut runs = Axes::merged(&self.shape, [&self.strides]).0.into_iter();
        let mut axes: PerAxis<_> = shape.iter().map(|&length| (length, 0)).collect();
        let (mut left, mut next_stride) = (1, 1);
        for (length, stride) in axes.iter_mut().rev() {
            if left == 1 && *length > 1 {
                let run = runs.next()?;
                (left, next_stride) = (run.length, run.strides[0]);
            }
            if left % *length != 0 {
                return None;
            }
            left /= *length;
            *stride = next_stride;
            next_stride *= *length as isize;
        }
        Self::new(axes, self.offset).ok()
    }
}
