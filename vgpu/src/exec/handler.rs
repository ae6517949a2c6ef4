//! Picks, at run time, between an operation's vectorised code and its general action.

use super::context::{Context, Step};
use super::program::Op;
use super::simd::Simd;
use super::warp::Warp;

/// Code for the common cases of an operation, written as loops over all 32 lanes.
pub trait FastPath {
    /// Must be `#[inline(always)]`, to be compiled for the wider vectors of its caller.
    fn run(simd: Simd, warp: &mut Warp, context: &mut Context, op: &Op, lanes: u32) -> Step;
}

#[derive(Clone, Copy)]
pub struct Handler(unsafe fn(&mut Warp, &mut Context, &Op, u32) -> Step);

impl Handler {
    pub const GENERAL: Self =
        Self(|warp, context, op, lanes| (op.action)(warp, context, op, lanes));

    /// On an x86-64 without AVX2 this is the general action, so that the fast paths are
    /// compiled once.
    #[cfg(target_arch = "x86_64")]
    pub fn fast<F: FastPath>() -> Self {
        #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
        fn run<F: FastPath>(warp: &mut Warp, context: &mut Context, op: &Op, lanes: u32) -> Step {
            // SAFETY: this function has the feature.
            F::run(unsafe { Simd::assume() }, warp, context, op, lanes)
        }
        if has_wide_vectors() {
            Self(run::<F>)
        } else {
            Self::GENERAL
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn fast<F: FastPath>() -> Self {
        // SAFETY: only x86-64 needs anything.
        Self(|warp, context, op, lanes| F::run(unsafe { Simd::assume() }, warp, context, op, lanes))
    }

    #[inline(always)]
    pub fn run(self, warp: &mut Warp, context: &mut Context, op: &Op, lanes: u32) -> Step {
        // SAFETY: a function with target features is only stored after they were detected.
        unsafe { self.0(warp, context, op, lanes) }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(never)]
fn has_wide_vectors() -> bool {
    use std::is_x86_feature_detected as has;
    has!("avx2")
        && has!("fma")
        && has!("f16c")
        && has!("bmi1")
        && has!("bmi2")
        && has!("lzcnt")
        && has!("popcnt")
}

/// The one value of a closure that captures nothing. The closure's type stands in for it, so
/// that a fast path is a plain function.
#[inline(always)]
pub fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: the type has no bytes, and a fast path is only made from a value of it.
    unsafe { std::mem::zeroed() }
}
