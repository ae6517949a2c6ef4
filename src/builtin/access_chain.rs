//! The built-in engine's records as an evaluator of access chains.

use stridefuzz_engine::{self as engine, Record};
use strum::VariantArray;

use super::array::dtype;
use crate::SubjectError;
use crate::access_chain::{Addressing, Chain, Index, Placement, Rule, Step, Subject, Type};

pub struct Records(pub engine::Device);

impl Subject for Records {
    fn name(&self) -> &'static str {
        "records"
    }

    fn addressings(&self) -> Vec<Addressing> {
        Rule::VARIANTS
            .iter()
            .copied()
            .flat_map(Addressing::all)
            .collect()
    }

    fn supports(&self, chain: &Chain) -> bool {
        chain
            .indices()
            .filter(|index| index.variable.is_some())
            .count()
            <= engine::MAX_INDICES
    }

    fn addresses(
        &mut self,
        addressing: Addressing,
        chains: &[Chain],
    ) -> Result<Vec<Option<u64>>, SubjectError> {
        chains
            .iter()
            .map(|chain| Ok(Some(self.address(addressing, chain)?)))
            .collect()
    }
}

impl Records {
    fn address(&self, addressing: Addressing, chain: &Chain) -> engine::Result<u64> {
        let steps = [&[Step::Element(chain.first)], &chain.steps[..]].concat();
        let upload = |step: &Step| match *step {
            Step::Element(
                index @ Index {
                    variable: Some(_),
                    bits,
                    ..
                },
            ) => {
                let bytes = index.value().to_le_bytes();
                self.0
                    .upload_bytes(&bytes[..bits as usize / 8], signed(bits), &[1])
                    .map(Some)
            }
            _ => Ok(None),
        };
        let arrays = steps
            .iter()
            .map(upload)
            .collect::<engine::Result<Vec<_>>>()?;
        let steps = steps.iter().zip(&arrays).map(|pair| match pair {
            (_, Some(array)) => engine::Step::Each(array),
            (Step::Element(index), _) => engine::Step::At(index.value()),
            (Step::Field(field), _) => engine::Step::Field(*field as usize),
        });
        let offset_bits = if addressing.rule == Rule::FirstIndex {
            chain.first.bits
        } else {
            addressing.index_bits
        };
        let pointer = engine::Pointer {
            base: chain.base,
            offset: signed(offset_bits),
            reach: signed(addressing.index_bits),
        };
        let root = record(&chain.root)?;
        Ok(root
            .path(&Vec::from_iter(steps))?
            .addresses(&self.0, pointer)?
            .to_vec::<u64>()?[0])
    }
}

fn signed(bits: u32) -> engine::DType {
    match bits {
        8 => engine::DType::I8,
        16 => engine::DType::I16,
        32 => engine::DType::I32,
        _ => engine::DType::I64,
    }
}

fn record(outer: &Type) -> engine::Result<Record> {
    match outer {
        Type::Scalar(scalar) => Ok(Record::scalar(dtype(*scalar))),
        Type::Vector(scalar, length) => Record::vector(dtype(*scalar), *length),
        Type::Array {
            element,
            length,
            stride: None,
        } => Record::array(record(element)?, *length),
        Type::Array {
            element,
            length,
            stride: Some(stride),
        } => Record::strided(record(element)?, *length, *stride),
        Type::Struct(fields, placement) => {
            let fields = fields
                .iter()
                .map(record)
                .collect::<engine::Result<Vec<_>>>()?;
            match placement {
                Placement::Natural => Record::structure(fields),
                Placement::Packed => Record::packed(fields),
                Placement::At(offsets) => {
                    Record::placed(offsets.iter().copied().zip(fields).collect())
                }
            }
        }
    }
}
