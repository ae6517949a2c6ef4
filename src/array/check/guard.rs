//! Guard zones around inputs. A card checks no bounds, so there a stray read must show as a wrong
//! value, and a stray write as a changed guard.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::ops::{CopyMode, Reshape, Slice, SliceAxis};
use stridefuzz_oracles::array::{Layout, Op, Order};

use crate::SubjectError;
use crate::array::{Host, Subject};

/// Enough to keep the alignment that a fresh allocation has.
const GUARD_BYTES: usize = 256;

/// A flat buffer with an input in its middle.
pub struct Guarded<T> {
    whole: T,
    contents: Host,
}

impl<T> Guarded<T> {
    /// Uploads `input` between guards, and cuts it out with the subject's own views. `None` if the
    /// subject has no such views.
    pub fn upload<S: Subject<Tensor = T>>(
        subject: &mut S,
        input: &Host,
    ) -> Result<Option<(T, Self)>, SubjectError> {
        let Host {
            dtype, ref shape, ..
        } = *input;
        let (guard, count) = (GUARD_BYTES / dtype.size(), input.bytes.len() / dtype.size());
        // As a float or an integer this is far from every small value; a bool has no such value.
        let poison = [if dtype == DType::Bool { 1 } else { 0x7b }; GUARD_BYTES];
        let bytes = [&poison[..], &input.bytes, &poison].concat();
        let contents = Host {
            dtype,
            shape: vec![count + 2 * guard],
            bytes,
        };

        let middle = SliceAxis {
            start: Some(guard as i64),
            stop: Some((guard + count) as i64),
            step: 1,
        };
        let slice = Op::from(Slice { axes: vec![middle] });
        let shape = shape.iter().map(|&length| length as i64).collect();
        let reshape = Op::from(Reshape {
            shape,
            order: Order::C,
            copy: CopyMode::IfNeeded,
        });
        let flat = Layout::dense(dtype, contents.shape.clone())?;
        if count == 0
            || !subject.supports(&slice, &[&flat])
            || !subject.supports(&reshape, &[&slice.layout(&[&flat])?])
        {
            return Ok(None);
        }
        let whole = subject.upload(&contents)?;
        let cut = subject.apply(&slice, &[&whole])?;
        Ok(Some((
            subject.apply(&reshape, &[&cut])?,
            Self { whole, contents },
        )))
    }

    /// How far from the input's start the first byte lies that has changed.
    pub fn first_change<S: Subject<Tensor = T>>(
        &self,
        subject: &mut S,
    ) -> Result<Option<isize>, SubjectError> {
        let now = subject.download(&self.whole)?;
        let changed = now
            .bytes
            .iter()
            .zip(&self.contents.bytes)
            .position(|(now, before)| now != before);
        Ok(changed.map(|offset| offset as isize - GUARD_BYTES as isize))
    }
}
