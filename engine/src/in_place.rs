//! Writing into a view. Every array that shares those elements sees the change.

use crate::{Array, Binary, Error, Order, Result, Slice};

impl Array {
    /// Overwrites these elements with `source`, which broadcasts to them. The two may overlap: the
    /// result is as if `source` were read first.
    pub fn copy_from(&self, source: &Array) -> Result<()> {
        self.fill_from(&self.safe_to_read(source)?)
    }

    /// `self = self op other`, in place. `other` broadcasts and may overlap, as for `copy_from`.
    pub fn binary_in_place(&self, op: Binary, other: &Array) -> Result<()> {
        op.check(self.dtype(), other.dtype())?;
        self.combine_with(op, &self.safe_to_read(other)?)
    }

    /// A copy of this array with `source` in the place of `slices`.
    pub fn assign(&self, slices: &[Slice], source: &Array) -> Result<Array> {
        // A bad request is refused before anything is copied.
        source.require_like(self)?;
        source.broadcast_to(self.slice(slices)?.shape())?;
        let out = self.copy(Order::C)?;
        out.slice(slices)?.copy_from(source)?;
        Ok(out)
    }

    /// `source` in this array's shape, copied if writing here could change it before it is read.
    fn safe_to_read(&self, source: &Array) -> Result<Array> {
        source.require_like(self)?;
        let stretched = source.broadcast_to(self.shape())?;
        if self.layout().may_repeat_elements() {
            return Err(Error::RepeatedElements);
        }
        // A thread reads its own elements before it writes them, so the very same view is safe.
        let is_safe = source.storage_id() != self.storage_id()
            || stretched.layout() == self.layout()
            || !stretched.layout().may_overlap(self.layout());
        match is_safe {
            true => Ok(stretched),
            false => source.copy(Order::C)?.broadcast_to(self.shape()),
        }
    }
}
