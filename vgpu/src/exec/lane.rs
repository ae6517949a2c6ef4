//! The types that formulas are written in, and how each is kept in a register.

use super::program::Reg;
use super::registers::{Registers, Row, Tag, Word};
use crate::lanes::{self, WARP};

/// What one lane of a register holds, as a formula sees it. `()` is an absent input.
pub trait Lane: Copy + 'static {
    type View<'a>: Copy;
    type Packed;

    fn from_bits(bits: u64) -> Self;
    fn into_bits(self) -> u64;
    #[inline(always)]
    fn undefined(registers: &Registers, reg: Reg) -> u32 {
        registers.tag(reg).undefined
    }
    fn shared(registers: &Registers, reg: Reg, lanes: u32) -> Option<Self>;
    #[inline(always)]
    fn spread(_: &mut Registers, _: Reg) {}
    fn view(registers: &Registers, reg: Reg) -> Self::View<'_>;
    fn at(view: Self::View<'_>, lane: usize) -> Self;
    fn pack(value: impl Fn(usize) -> Self) -> Self::Packed;
    fn set(registers: &mut Registers, reg: Reg, values: &Self::Packed, keep: u32);
    fn set_shared(self, registers: &mut Registers, reg: Reg, keep: u32);
}

/// A number, and the word that a register keeps it in.
pub trait Number: Copy + 'static {
    type Word: Word;
    fn from_word(word: Self::Word) -> Self;
    fn into_word(self) -> Self::Word;
}

macro_rules! numbers {
    ($($number:ty: $word:ty, $from:expr, $into:expr;)*) => {$(
        impl Number for $number {
            type Word = $word;
            #[inline(always)]
            fn from_word(word: $word) -> Self { $from(word) }
            #[inline(always)]
            fn into_word(self) -> $word { $into(self) }
        }
    )*};
}

numbers! {
    u8: u32, |w| w as u8, u32::from;
    i8: u32, |w| w as i8, |n| n as u32;
    u16: u32, |w| w as u16, u32::from;
    i16: u32, |w| w as i16, |n| n as u32;
    u32: u32, u32::from, u32::from;
    i32: u32, u32::cast_signed, i32::cast_unsigned;
    u64: u64, u64::from, u64::from;
    i64: u64, u64::cast_signed, i64::cast_unsigned;
    f32: u32, f32::from_bits, |n: f32| if n.is_nan() { 0x7fff_ffff } else { n.to_bits() };
    f64: u64, f64::from_bits, f64::to_bits;
}

impl<N: Number> Lane for N {
    type View<'a> = &'a Row;
    type Packed = [N::Word; WARP];

    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        N::from_word(Word::truncate(bits))
    }
    #[inline(always)]
    fn into_bits(self) -> u64 {
        self.into_word().into()
    }
    #[inline(always)]
    fn shared(registers: &Registers, reg: Reg, _: u32) -> Option<Self> {
        Tag::uniform(registers.tag(reg)).map(Self::from_bits)
    }
    #[inline(always)]
    fn spread(registers: &mut Registers, reg: Reg) {
        registers.spread::<N::Word>(reg);
    }
    #[inline(always)]
    fn view(registers: &Registers, reg: Reg) -> &Row {
        registers.row(reg)
    }
    #[inline(always)]
    fn at(row: &Row, lane: usize) -> Self {
        N::from_word(row.words()[lane])
    }
    #[inline(always)]
    fn pack(value: impl Fn(usize) -> Self) -> Self::Packed {
        lanes::map(
            #[inline(always)]
            |lane| value(lane).into_word(),
        )
    }
    #[inline(always)]
    fn set(registers: &mut Registers, reg: Reg, values: &Self::Packed, keep: u32) {
        registers.set_words(reg, values, keep);
    }
    #[inline(always)]
    fn set_shared(self, registers: &mut Registers, reg: Reg, keep: u32) {
        registers.set_uniform(reg, self.into_word(), keep);
    }
}

impl Lane for bool {
    type View<'a> = u32;
    type Packed = u32;

    fn from_bits(bits: u64) -> Self {
        bits & 1 != 0
    }
    fn into_bits(self) -> u64 {
        self.into()
    }
    #[inline(always)]
    fn shared(registers: &Registers, reg: Reg, lanes: u32) -> Option<Self> {
        let set = registers.tag(reg).value as u32 & lanes;
        (set == 0 || set == lanes).then_some(set != 0)
    }
    #[inline(always)]
    fn view(registers: &Registers, reg: Reg) -> u32 {
        registers.tag(reg).value as u32
    }
    #[inline(always)]
    fn at(set: u32, lane: usize) -> Self {
        lanes::has(set, lane)
    }
    #[inline(always)]
    fn pack(value: impl Fn(usize) -> Self) -> u32 {
        lanes::such_that(value)
    }
    #[inline(always)]
    fn set(registers: &mut Registers, reg: Reg, set: &u32, keep: u32) {
        registers.set_predicate(reg, *set, keep);
    }
    #[inline(always)]
    fn set_shared(self, registers: &mut Registers, reg: Reg, keep: u32) {
        registers.set_predicate(reg, u32::from(self).wrapping_neg(), keep);
    }
}

impl Lane for () {
    type View<'a> = ();
    type Packed = ();

    fn from_bits(_: u64) {}
    fn into_bits(self) -> u64 {
        0
    }
    fn undefined(_: &Registers, _: Reg) -> u32 {
        0
    }
    fn shared(_: &Registers, _: Reg, _: u32) -> Option<()> {
        Some(())
    }
    fn view(_: &Registers, _: Reg) {}
    fn at((): (), _: usize) {}
    fn pack(_: impl Fn(usize)) {}
    fn set(_: &mut Registers, _: Reg, (): &(), _: u32) {}
    fn set_shared(self, _: &mut Registers, _: Reg, _: u32) {}
}
