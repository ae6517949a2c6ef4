//! Sets of a warp's lanes, one bit each.

pub const WARP: usize = 32;

/// The lanes in `mask`, lowest first.
#[inline(always)]
pub fn each(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first(mask));
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The lowest lane of a mask that is not empty.
#[inline(always)]
pub fn first(mask: u32) -> usize {
    mask.trailing_zeros() as usize % WARP
}

#[inline(always)]
pub fn has(mask: u32, lane: usize) -> bool {
    mask & 1 << lane != 0
}

/// The lanes that pass a test. All 32 are tried, so that the loop vectorises.
#[inline(always)]
pub fn such_that(test: impl Fn(usize) -> bool) -> u32 {
    let mut mask = 0;
    for lane in 0..WARP {
        mask |= u32::from(test(lane)) << lane;
    }
    mask
}

/// A value for every lane. Unlike `array::from_fn`, this always inlines, which code that is
/// compiled for wider vectors depends on.
#[inline(always)]
pub fn map<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; WARP] {
    let mut values = [T::default(); WARP];
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(lane);
    }
    values
}
