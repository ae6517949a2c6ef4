//! Division by a constant in 64 bits, for kernels/divisor.cuh.

/// Divides as `(mul_hi(n, multiplier) + n) >> shift`, for `n` below 2^63.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(crate) struct Divisor {
    pub value: usize,
    pub multiplier: u64,
    shift: u64,
}

impl Divisor {
    /// `value` is at most 2^63. It may be the length of an empty axis, which nothing is divided by.
    pub fn new(value: usize) -> Self {
        let shift = value.next_power_of_two().trailing_zeros();
        // 2^(64 + shift) / value has 65 bits. The kernel's `+ n` stands for the top one.
        let multiplier = ((1u128 << (64 + shift)) / value.max(1) as u128 + 1) as u64;
        Self {
            value,
            multiplier,
            shift: shift.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn multiplication_divides_exactly() {
        let limit = i64::MAX as u64;
        let near_powers = (1..64).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1]);
        for d in (1..2000).chain(near_powers).filter(|&d| d <= limit) {
            let divisor = Divisor::new(d as usize);
            // The error grows with n, and tips the quotient just below a multiple first.
            let last_multiple = limit / d * d;
            for n in [0, d - 1, d, last_multiple - 1, last_multiple, limit] {
                let high = ((u128::from(n) * u128::from(divisor.multiplier)) >> 64) as u64;
                assert_eq!((high + n) >> divisor.shift, n / d, "{n} / {d}");
            }
        }
    }
}
