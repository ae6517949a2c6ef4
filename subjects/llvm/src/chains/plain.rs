//! LLVM and OpenCL's SPIR-V have no explicit strides or offsets. As front ends do, this turns them
//! into packed structs with arrays of bytes for padding.

use stridefuzz::DType;
use stridefuzz::access_chain::{Chain, Placement, Step, Type};

/// The same chain over a type without explicit layout. An invalid chain stays invalid.
pub fn plain(chain: &Chain) -> Chain {
    let (mut steps, mut inside) = (Vec::new(), Some(&chain.root));
    for &step in &chain.steps {
        inside = match (inside, step) {
            (
                Some(Type::Array {
                    element, stride, ..
                }),
                _,
            ) => {
                steps.push(step);
                steps.extend(stride.map(|_| Step::Field(0)));
                Some(element)
            }
            (Some(outer @ Type::Struct(fields, _)), Step::Field(field)) => {
                let pads = gaps(outer)
                    .iter()
                    .take(field as usize + 1)
                    .filter(|&&gap| gap > 0)
                    .count();
                steps.push(Step::Field(field.saturating_add(pads as u32)));
                fields.get(field as usize)
            }
            _ => {
                steps.push(step);
                None
            }
        };
    }
    Chain {
        root: plain_type(&chain.root),
        steps,
        ..*chain
    }
}

/// The bytes of explicit padding before each field.
fn gaps(outer: &Type) -> Vec<i128> {
    let Type::Struct(_, Placement::At(_)) = outer else {
        return Vec::new();
    };
    let mut end = 0;
    outer
        .fields()
        .into_iter()
        .map(|bytes| bytes.start - std::mem::replace(&mut end, bytes.end))
        .collect()
}

fn padding(bytes: i128) -> Option<Type> {
    (bytes > 0).then(|| Type::array(Type::Scalar(DType::I8), bytes as u64))
}

fn plain_type(outer: &Type) -> Type {
    match outer {
        Type::Scalar(_) | Type::Vector(..) => outer.clone(),
        Type::Array {
            element,
            length,
            stride: None,
        } => Type::array(plain_type(element), *length),
        Type::Array {
            element, length, ..
        } => {
            let padded = [
                Some(plain_type(element)),
                padding(outer.stride() - element.size()),
            ];
            Type::array(
                Type::Struct(padded.into_iter().flatten().collect(), Placement::Packed),
                *length,
            )
        }
        Type::Struct(fields, Placement::At(_)) => {
            let padded = fields
                .iter()
                .zip(gaps(outer))
                .flat_map(|(field, gap)| [padding(gap), Some(plain_type(field))]);
            Type::Struct(padded.flatten().collect(), Placement::Packed)
        }
        Type::Struct(fields, placement) => {
            Type::Struct(fields.iter().map(plain_type).collect(), placement.clone())
        }
    }
}
