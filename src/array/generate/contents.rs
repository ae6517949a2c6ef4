//! Contents that no formula has, for operations on which the formulas would hide a fault.

use stridefuzz_oracles::array::Fill;
use stridefuzz_oracles::{Number, scramble};

use super::builder::Builder;
use super::shapes::MAX_ELEMENTS;

impl Builder<'_, '_> {
    /// Integers in `low..high`.
    pub fn range(&mut self, low: i128, high: i128) -> Fill {
        let seed = self.seed();
        Fill::Range { low, high, seed }
    }

    /// Floats in `low..high`.
    pub fn between(&mut self, low: f64, high: f64) -> Fill {
        let seed = self.seed();
        Fill::Between { low, high, seed }
    }

    /// Gives other contents to the input that `x` shows, if no earlier operation relies on them.
    pub fn refill(&mut self, x: usize, fill: Fill) {
        if let Some(input) = self.new_input(x) {
            input.fill = fill;
        }
    }

    /// The same, with each element made from a random number. A huge input keeps its formula.
    pub fn spell_out(&mut self, x: usize, element: impl Fn(u64) -> Number) {
        let seed = scramble(self.seed());
        let Some(input) = self.new_input(x) else {
            return;
        };
        let count: usize = input.shape.iter().product();
        if count <= MAX_ELEMENTS {
            let bits = |position| input.dtype.encode(element(scramble(seed ^ position)));
            input.fill = Fill::Values((0..count as u64).map(bits).collect());
        }
    }

    /// Fills `x` with `common`, but for about one `rare` element in a lane of the given length.
    pub fn plant(&mut self, x: usize, lane: usize, common: i128, rare: i128) {
        let odds = lane as u64 + 1;
        self.spell_out(x, |hash| {
            Number::Int(if hash % odds == 0 { rare } else { common })
        });
    }

    /// Now and then makes the terms of a sum all positive. Terms of both signs cancel, and so
    /// seldom outgrow the digits of a half type.
    pub fn sometimes_positive(&mut self, x: usize) {
        if self.layout(x).dtype.is_float() && self.entropy.one_in(6) {
            let high = self.entropy.pick(&[2, 4, 16]);
            let fill = self.range(1, high);
            self.refill(x, fill);
        }
    }
}
