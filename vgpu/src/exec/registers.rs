//! A warp's registers. A value that all lanes share is kept once, and spread out only on demand.

use super::program::{Class, Reg};
use super::undefined::Undefined;
use crate::lanes::{self, WARP};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// Only the row holds the values.
    Varying,
    /// Only the tag holds the value.
    Uniform,
    /// Both do.
    Spread,
}

#[derive(Clone, Copy)]
pub struct Tag {
    /// The shared value, or a predicate's lanes.
    pub value: u64,
    /// The lanes with any undefined bit.
    pub undefined: u32,
    form: Form,
    class: Class,
}

impl Tag {
    #[inline(always)]
    pub fn uniform(&self) -> Option<u64> {
        (self.form != Form::Varying).then_some(self.value)
    }
}

/// The values of 32 lanes. Narrow ones fill only the first half.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Row([u64; WARP]);

/// `u32` or `u64`: what a row is made of.
pub trait Word: Copy + Default + Into<u64> + sealed::Integer {
    fn truncate(bits: u64) -> Self;
}

mod sealed {
    pub trait Integer {}
    impl Integer for u32 {}
    impl Integer for u64 {}
}

impl Word for u32 {
    #[inline(always)]
    fn truncate(bits: u64) -> Self {
        bits as u32
    }
}

impl Word for u64 {
    #[inline(always)]
    fn truncate(bits: u64) -> Self {
        bits
    }
}

impl Row {
    #[inline(always)]
    pub fn words<W: Word>(&self) -> &[W; WARP] {
        // SAFETY: a word is an integer that is no larger, and no more aligned, than `u64`.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    #[inline(always)]
    fn words_mut<W: Word>(&mut self) -> &mut [W; WARP] {
        // SAFETY: as in `words`.
        unsafe { &mut *std::ptr::from_mut(self).cast() }
    }
}

/// Writes take `keep`: the lanes whose old values must stay. The others are overwritten, and
/// become defined.
#[derive(Clone)]
pub struct Registers {
    tags: Box<[Tag]>,
    rows: Box<[Row]>,
    /// Meaningful in the lanes that the tag calls undefined.
    shadows: Vec<Option<Box<[Undefined; WARP]>>>,
}

impl Registers {
    pub fn new(classes: &[Class]) -> Self {
        let tag = |&class| {
            let form = if class == Class::Predicate {
                Form::Varying
            } else {
                Form::Spread
            };
            Tag {
                value: 0,
                undefined: 0,
                form,
                class,
            }
        };
        Self {
            tags: classes.iter().map(tag).collect(),
            rows: vec![Row([0; WARP]); classes.len()].into(),
            shadows: Vec::new(),
        }
    }

    pub fn count(&self) -> Reg {
        self.tags.len() as Reg
    }

    #[inline(always)]
    pub fn tag(&self, reg: Reg) -> &Tag {
        &self.tags[reg as usize]
    }

    #[inline(always)]
    pub fn is_wide(&self, reg: Reg) -> bool {
        self.tag(reg).class == Class::Wide
    }

    /// Valid once the register has been spread.
    #[inline(always)]
    pub fn row(&self, reg: Reg) -> &Row {
        &self.rows[reg as usize]
    }

    /// Makes the row valid. `W` must suit the register's class.
    #[inline(always)]
    pub fn spread<W: Word>(&mut self, reg: Reg) {
        let tag = &mut self.tags[reg as usize];
        if tag.form == Form::Uniform {
            tag.form = Form::Spread;
            *self.rows[reg as usize].words_mut() = [W::truncate(tag.value); WARP];
        }
    }

    #[inline(always)]
    pub fn set_words<W: Word>(&mut self, reg: Reg, words: &[W; WARP], keep: u32) {
        if keep == 0 {
            *self.rows[reg as usize].words_mut() = *words;
        } else {
            self.spread::<W>(reg);
            let row = self.rows[reg as usize].words_mut::<W>();
            *row = lanes::map(|lane| {
                // An `if` here becomes a choice of address, which does not vectorise.
                let kept = u64::from(lanes::has(keep, lane)).wrapping_neg();
                W::truncate(row[lane].into() & kept | words[lane].into() & !kept)
            });
        }
        let tag = &mut self.tags[reg as usize];
        tag.form = Form::Varying;
        tag.undefined &= keep;
    }

    #[inline(always)]
    pub fn set_uniform<W: Word>(&mut self, reg: Reg, word: W, keep: u32) {
        let tag = &mut self.tags[reg as usize];
        if tag.uniform() == Some(word.into()) {
            tag.undefined &= keep;
        } else if keep == 0 {
            (tag.value, tag.undefined, tag.form) = (word.into(), 0, Form::Uniform);
        } else {
            self.set_words(reg, &[word; WARP], keep);
        }
    }

    #[inline(always)]
    pub fn set_predicate(&mut self, reg: Reg, lanes: u32, keep: u32) {
        let tag = &mut self.tags[reg as usize];
        tag.value = (tag.value as u32 & keep | lanes & !keep).into();
        tag.undefined &= keep;
    }

    /// One lane of a register of any class.
    #[inline(always)]
    pub fn get(&self, reg: Reg, lane: usize) -> u64 {
        let tag = self.tag(reg);
        match (tag.uniform(), tag.class) {
            (Some(value), _) => value,
            (None, Class::Predicate) => tag.value >> lane & 1,
            (None, Class::Narrow) => self.row(reg).words::<u32>()[lane].into(),
            (None, Class::Wide) => self.row(reg).words::<u64>()[lane],
        }
    }

    /// Every lane of a register of any class.
    #[inline(always)]
    pub fn all(&self, reg: Reg) -> [u64; WARP] {
        let (tag, row) = (self.tag(reg), self.row(reg));
        match (tag.uniform(), tag.class) {
            (Some(value), _) => [value; WARP],
            (None, Class::Predicate) => lanes::map(|lane| tag.value >> lane & 1),
            (None, Class::Narrow) => lanes::map(|lane| row.words::<u32>()[lane].into()),
            (None, Class::Wide) => *row.words(),
        }
    }

    /// The value that all of `lanes` are known to share.
    #[inline(always)]
    pub fn shared_value(&self, reg: Reg, lanes: u32) -> Option<u64> {
        let tag = self.tag(reg);
        match tag.class {
            Class::Predicate => {
                let set = tag.value as u32 & lanes;
                (set == 0 || set == lanes).then_some((set != 0).into())
            }
            _ => tag.uniform(),
        }
    }

    pub fn set_all(&mut self, reg: Reg, values: &[u64; WARP], keep: u32) {
        match self.tag(reg).class {
            Class::Predicate => {
                self.set_predicate(reg, lanes::such_that(|lane| values[lane] & 1 != 0), keep)
            }
            Class::Narrow => self.set_words(reg, &lanes::map(|lane| values[lane] as u32), keep),
            Class::Wide => self.set_words(reg, values, keep),
        }
    }

    pub fn set_same(&mut self, reg: Reg, value: u64, keep: u32) {
        match self.tag(reg).class {
            Class::Predicate => self.set_predicate(reg, (value as u32 & 1).wrapping_neg(), keep),
            Class::Narrow => self.set_uniform(reg, value as u32, keep),
            Class::Wide => self.set_uniform(reg, value, keep),
        }
    }

    /// Sets one lane, and which of its bits are undefined.
    pub fn set(&mut self, reg: Reg, lane: usize, value: u64, undefined: Undefined) {
        match self.tag(reg).class {
            Class::Predicate => self.set_predicate(reg, (value as u32 & 1) << lane, !(1 << lane)),
            Class::Narrow => self.set_word(reg, lane, value as u32),
            Class::Wide => self.set_word(reg, lane, value),
        }
        self.set_undefined(reg, lane, undefined);
    }

    fn set_word<W: Word>(&mut self, reg: Reg, lane: usize, word: W) {
        self.spread::<W>(reg);
        self.rows[reg as usize].words_mut()[lane] = word;
        self.tags[reg as usize].form = Form::Varying;
    }

    #[inline(always)]
    pub fn undefined(&self, reg: Reg, lane: usize) -> Undefined {
        if !lanes::has(self.tag(reg).undefined, lane) {
            return Undefined::NONE;
        }
        self.shadows[reg as usize]
            .as_ref()
            .expect("an undefined lane has a shadow")[lane]
    }

    pub fn set_undefined(&mut self, reg: Reg, lane: usize, undefined: Undefined) {
        let tag = &mut self.tags[reg as usize];
        tag.undefined &= !(1 << lane);
        if undefined.bits != 0 {
            tag.undefined |= 1 << lane;
            self.shadow(reg)[lane] = undefined;
        }
    }

    /// The lanes with undefined bits, and which those are.
    #[inline(always)]
    pub fn shadows(&self, reg: Reg) -> (u32, Option<&[Undefined; WARP]>) {
        let shadows = self.shadows.get(reg as usize).and_then(Option::as_deref);
        (self.tag(reg).undefined, shadows)
    }

    /// Says which bits are undefined in some lanes that have just been written.
    pub fn set_shadows(&mut self, reg: Reg, lanes: u32, shadows: &[Undefined; WARP]) {
        let undefined = lanes & lanes::such_that(|lane| shadows[lane].bits != 0);
        if undefined != 0 {
            self.tags[reg as usize].undefined |= undefined;
            let own = self.shadow(reg);
            lanes::each(undefined).for_each(|lane| own[lane] = shadows[lane]);
        }
    }

    /// Makes a register as it is in `other`.
    pub fn restore(&mut self, reg: Reg, other: &Self) {
        let at = reg as usize;
        (self.tags[at], self.rows[at]) = (other.tags[at], other.rows[at]);
        if let (1.., Some(shadows)) = other.shadows(reg) {
            *self.shadow(reg) = *shadows;
        }
    }

    /// Makes every lane an undefined zero.
    pub fn forget(&mut self, reg: Reg) {
        self.set_same(reg, 0, 0);
        self.tags[reg as usize].undefined = u32::MAX;
        *self.shadow(reg) = [Undefined::UNWRITTEN; WARP];
    }

    fn shadow(&mut self, reg: Reg) -> &mut [Undefined; WARP] {
        if self.shadows.is_empty() {
            self.shadows.resize_with(self.tags.len(), || None);
        }
        self.shadows[reg as usize].get_or_insert_with(|| Box::new([Undefined::NONE; WARP]))
    }
}
