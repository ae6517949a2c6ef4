//! An evaluator of access chains in machine integers, which declares LLVM's rule.

use stridefuzz::SubjectError;
use stridefuzz::access_chain::{Addressing, Chain, Rule, Subject, Term};

#[derive(Clone, Copy, PartialEq)]
pub enum Bug {
    None,
    ZeroExtends,
    ScalesBeforeExtending,
    FirstIndexRule,
}

impl Bug {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "none" => Self::None,
            "zero-extends" => Self::ZeroExtends,
            "scales-before-extending" => Self::ScalesBeforeExtending,
            "first-index-rule" => Self::FirstIndexRule,
            _ => return None,
        })
    }

    fn bytes(self, term: Term) -> i64 {
        let Term::Scaled { index, scale, .. } = term else {
            return term.bytes() as i64;
        };
        let (value, scale, spare) = (index.value(), scale as i64, 64 - index.bits);
        match self {
            Self::ZeroExtends => ((value as u64) << spare >> spare)
                .cast_signed()
                .wrapping_mul(scale),
            Self::ScalesBeforeExtending => value.wrapping_mul(scale) << spare >> spare,
            _ => value.wrapping_mul(scale),
        }
    }
}

impl Subject for Bug {
    fn name(&self) -> &'static str {
        "planted"
    }

    fn addressings(&self) -> Vec<Addressing> {
        Addressing::all(Rule::Llvm).collect()
    }

    fn addresses(
        &mut self,
        addressing: Addressing,
        chains: &[Chain],
    ) -> Result<Vec<Option<u64>>, SubjectError> {
        let movable = u64::MAX >> (64 - addressing.index_bits);
        let address = |chain: &Chain| {
            let offset = chain
                .terms()?
                .into_iter()
                .fold(0i64, |sum, term| sum.wrapping_add(self.bytes(term)));
            let spare = if *self == Self::FirstIndexRule {
                64 - chain.first.bits
            } else {
                0
            };
            let moved = chain.base.wrapping_add_signed(offset << spare >> spare);
            Ok(Some(chain.base & !movable | moved & movable))
        };
        chains.iter().map(address).collect()
    }
}
