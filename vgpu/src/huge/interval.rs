//! Bounds on an integer. A register holds some member of its interval, modulo its width.

use crate::ptx::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub const ANY: Self = Self {
        low: -1 << 64,
        high: 1 << 64,
    };

    pub fn new(low: i128, high: i128) -> Self {
        if low < Self::ANY.low || high > Self::ANY.high {
            Self::ANY
        } else {
            Self { low, high }
        }
    }

    pub fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    pub fn of(ty: Type) -> Self {
        let low = ty.integer(1 << (ty.bits() - 1)).min(0);
        Self::new(low, low + i128::from(ty.mask()))
    }

    /// The values that the register has when it is read as a `ty`.
    pub fn read(self, ty: Type) -> Self {
        let (low, all) = (ty.integer(self.low as u64), Self::of(ty));
        let high = low + (self.high - self.low);
        if high <= all.high {
            Self { low, high }
        } else {
            all
        }
    }

    pub fn join(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The results of a function that is monotonic in each argument.
    pub fn combine(self, other: Self, f: impl Fn(i128, i128) -> i128) -> Self {
        let corners =
            [self.low, self.high].map(|a| [other.low, other.high].map(|b| Self::point(f(a, b))));
        corners
            .into_iter()
            .flatten()
            .reduce(Self::join)
            .expect("there are four")
    }
}
