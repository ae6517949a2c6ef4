//! Thirty-two words at once, for the steps of a memory access that a compiler vectorises badly.

use crate::lanes::WARP;
use crate::memory::{PAGE, PageBytes};

/// Proof that this processor has the instructions that [`Words`] uses.
#[derive(Clone, Copy)]
pub struct Simd(());

impl Simd {
    /// # Safety
    /// On x86-64 the processor must have AVX2.
    #[inline(always)]
    pub unsafe fn assume() -> Self {
        Self(())
    }
}

pub use arch::Words;

/// Keeps an offset within its page, whatever the lane holds.
const IN_PAGE: u32 = PAGE as u32 - 1;

#[cfg(target_arch = "x86_64")]
mod arch {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{IN_PAGE, PageBytes, Simd, WARP};

    #[derive(Clone, Copy)]
    pub struct Words([__m256i; 4]);

    /// Evaluates intrinsics for each quarter `$q` of a warp, once a `Simd` or a `Words` is at hand.
    macro_rules! quarters {
        ($q:ident => $value:expr) => {
            // SAFETY: a `Simd` proves AVX2, and a `Words` is made from one. Loads are from whole
            // arrays, and gathers from offsets within a page, which has spare bytes after it.
            unsafe {
                [
                    {
                        let $q = 0;
                        $value
                    },
                    {
                        let $q = 1;
                        $value
                    },
                    {
                        let $q = 2;
                        $value
                    },
                    {
                        let $q = 3;
                        $value
                    },
                ]
            }
        };
    }

    /// Reinterprets one array of integers as another of the same size.
    macro_rules! cast {
        ($value:expr, $from:ty => $to:ty) => {
            // SAFETY: any bits are valid in both.
            unsafe { transmute::<$from, $to>($value) }
        };
    }

    impl Words {
        #[inline(always)]
        pub fn new(_: Simd, words: &[u32; WARP]) -> Self {
            Self(cast!(*words, [u32; WARP] => [__m256i; 4]))
        }

        /// The low and the high halves of `values + by`.
        #[inline(always)]
        pub fn halves(_: Simd, values: &[u64; WARP], by: u64) -> [Self; 2] {
            let values = cast!(*values, [u64; WARP] => [[__m256i; 2]; 4]);
            let sums = quarters!(q => {
                let by = _mm256_set1_epi64x(by as i64);
                let (a, b) = (_mm256_add_epi64(values[q][0], by), _mm256_add_epi64(values[q][1], by));
                (_mm256_castsi256_ps(_mm256_permute2x128_si256::<0x20>(a, b)), _mm256_castsi256_ps(_mm256_permute2x128_si256::<0x31>(a, b)))
            });
            [
                Self(
                    quarters!(q => _mm256_castps_si256(_mm256_shuffle_ps::<0x88>(sums[q].0, sums[q].1))),
                ),
                Self(
                    quarters!(q => _mm256_castps_si256(_mm256_shuffle_ps::<0xdd>(sums[q].0, sums[q].1))),
                ),
            ]
        }

        #[inline(always)]
        pub fn array(self) -> [u32; WARP] {
            cast!(self.0, [__m256i; 4] => [u32; WARP])
        }

        #[inline(always)]
        pub fn plus(self, by: u32) -> Self {
            Self(quarters!(q => _mm256_add_epi32(self.0[q], _mm256_set1_epi32(by as i32))))
        }

        #[inline(always)]
        pub fn and(self, mask: u32) -> Self {
            Self(quarters!(q => _mm256_and_si256(self.0[q], _mm256_set1_epi32(mask as i32))))
        }

        #[inline(always)]
        pub fn at_most(self, limit: u32) -> Self {
            Self(quarters!(q => _mm256_min_epu32(self.0[q], _mm256_set1_epi32(limit as i32))))
        }

        #[inline(always)]
        fn are_all_zero(self) -> bool {
            let [a, b, c, d] = self.0;
            let [all, ..] = quarters!(_q => {
                let any = _mm256_or_si256(_mm256_or_si256(a, b), _mm256_or_si256(c, d));
                _mm256_testz_si256(any, any)
            });
            all != 0
        }

        /// The lanes in which the two are equal.
        #[inline(always)]
        pub fn equals(self, other: Self) -> u32 {
            let [a, b, c, d] = quarters!(q => _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(self.0[q], other.0[q]))));
            (a | b << 8 | c << 16 | d << 24) as u32
        }

        /// The low halves of words below 2^16. The others give junk.
        #[inline(always)]
        pub fn narrowed(self) -> [u16; WARP] {
            let [low, _, high, _] = quarters!(q => _mm256_permute4x64_epi64::<0xd8>(_mm256_packus_epi32(self.0[q], self.0[q ^ 1])));
            cast!([low, high], [__m256i; 2] => [u16; WARP])
        }

        /// The four bytes at each offset.
        #[inline(always)]
        pub fn gather(self, page: &PageBytes) -> Self {
            let offsets = self.and(IN_PAGE).0;
            // Eight lanes mostly read among eight adjacent words, and a shuffle is faster than a gather.
            let apart = Self(
                quarters!(q => _mm256_sub_epi32(offsets[q], _mm256_broadcastd_epi32(_mm256_castsi256_si128(offsets[q])))),
            );
            if apart.and(!0x1c).are_all_zero() {
                return Self(quarters!(q => {
                    let words = page.as_ptr().add(_mm256_cvtsi256_si32(offsets[q]) as usize);
                    _mm256_permutevar8x32_epi32(_mm256_loadu_si256(words.cast()), _mm256_srli_epi32::<2>(apart.0[q]))
                }));
            }
            Self(quarters!(q => _mm256_i32gather_epi32::<1>(page.as_ptr().cast(), offsets[q])))
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod arch {
    use super::{IN_PAGE, PageBytes, Simd, WARP};
    use crate::lanes::{map, such_that};

    #[derive(Clone, Copy)]
    pub struct Words([u32; WARP]);

    impl Words {
        pub fn new(_: Simd, words: &[u32; WARP]) -> Self {
            Self(*words)
        }

        pub fn halves(_: Simd, values: &[u64; WARP], by: u64) -> [Self; 2] {
            [0, 32].map(|shift| Self(map(|lane| (values[lane].wrapping_add(by) >> shift) as u32)))
        }

        pub fn array(self) -> [u32; WARP] {
            self.0
        }

        pub fn plus(self, by: u32) -> Self {
            Self(self.0.map(|word| word.wrapping_add(by)))
        }

        pub fn and(self, mask: u32) -> Self {
            Self(self.0.map(|word| word & mask))
        }

        pub fn at_most(self, limit: u32) -> Self {
            Self(self.0.map(|word| word.min(limit)))
        }

        pub fn equals(self, other: Self) -> u32 {
            such_that(|lane| self.0[lane] == other.0[lane])
        }

        pub fn narrowed(self) -> [u16; WARP] {
            self.0.map(|word| word as u16)
        }

        pub fn gather(self, page: &PageBytes) -> Self {
            let word = |at: usize| {
                u32::from_le_bytes([page[at], page[at + 1], page[at + 2], page[at + 3]])
            };
            Self(self.0.map(|offset| word((offset & IN_PAGE) as usize)))
        }
    }
}

impl Words {
    #[inline(always)]
    pub fn zeros(self) -> u32 {
        self.equals(self.and(0))
    }
}
