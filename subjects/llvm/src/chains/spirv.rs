//! `llvm-spirv`: it reads an OpenCL SPIR-V module, and `opt` folds what it makes of the chains.

use std::collections::HashMap;

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand};
use rspirv::spirv::{
    AddressingModel, Capability, Decoration, FunctionControl, LinkageType, MemoryModel,
    StorageClass, Word,
};
use stridefuzz::access_chain::{Addressing, Chain, Index, Placement, Rule, Step, Subject, Type};
use stridefuzz::{DType, SubjectError};

use super::fold::Folder;
use super::plain::plain;
use crate::tool::Tool;

pub struct Translator {
    tool: Tool,
    folder: Folder,
}

impl Translator {
    pub fn open() -> Result<Self, SubjectError> {
        Ok(Self {
            tool: Tool::find("llvm-spirv")?,
            folder: Folder::open()?,
        })
    }
}

impl Subject for Translator {
    fn name(&self) -> &'static str {
        "spirv"
    }

    fn addressings(&self) -> Vec<Addressing> {
        Addressing::all(Rule::Spirv).collect()
    }

    /// The translator may assume a valid module, in which no array is empty.
    fn supports(&self, chain: &Chain) -> bool {
        fn has_empty_array(outer: &Type) -> bool {
            matches!(outer, Type::Array { length: 0, .. })
                || outer.parts().iter().any(has_empty_array)
        }
        chain.terms().is_ok() && !has_empty_array(&chain.root)
    }

    fn batch(&self) -> usize {
        200
    }

    fn addresses(
        &mut self,
        addressing: Addressing,
        chains: &[Chain],
    ) -> Result<Vec<Option<u64>>, SubjectError> {
        let bitcode = self.tool.run(
            &["-r", "/dev/stdin", "-o", "-"],
            &module(addressing.pointer_bits, chains)?,
        )?;
        self.folder.reported("instsimplify", &bitcode)
    }
}

/// A module with a function that passes each chain's address to the imported `report`.
fn module(pointer_bits: u32, chains: &[Chain]) -> Result<Vec<u8>, SubjectError> {
    use Capability::*;
    let mut b = Builder::new();
    b.set_version(1, 0);
    for capability in [
        Addresses, Linkage, Kernel, Vector16, Int8, Int16, Int64, Float16, Float64,
    ] {
        b.capability(capability);
    }
    let model = if pointer_bits == 32 {
        AddressingModel::Physical32
    } else {
        AddressingModel::Physical64
    };
    b.memory_model(model, MemoryModel::OpenCL);
    let (void, long) = (b.type_void(), b.type_int(64, 0));
    let begin = |b: &mut Builder, name: &str, parameters: Vec<Word>, linkage| {
        let signature = b.type_function(void, parameters);
        let function = b.begin_function(void, None, FunctionControl::NONE, signature)?;
        b.decorate(
            function,
            Decoration::LinkageAttributes,
            [name.into(), Operand::LinkageType(linkage)],
        );
        Ok::<_, SubjectError>(function)
    };
    let report = begin(&mut b, "report", vec![long], LinkageType::Import)?;
    b.function_parameter(long)?;
    b.end_function()?;
    begin(&mut b, "all", Vec::new(), LinkageType::Export)?;
    b.begin_block(None)?;
    let mut writer = Writer {
        b,
        shared: HashMap::new(),
    };
    for chain in chains {
        let pointer = writer.chain(&plain(chain), pointer_bits)?;
        let address = writer.b.convert_ptr_to_u(long, None, pointer)?;
        writer.b.function_call(void, None, report, [address])?;
    }
    writer.b.ret()?;
    writer.b.end_function()?;
    Ok(writer
        .b
        .module()
        .assemble()
        .into_iter()
        .flat_map(u32::to_le_bytes)
        .collect())
}

struct Writer {
    b: Builder,
    /// Types by their text. The builder's own search for a duplicate is linear, and takes a packed
    /// struct for an unpacked one.
    shared: HashMap<String, Word>,
}

impl Writer {
    fn chain(&mut self, chain: &Chain, pointer_bits: u32) -> Result<Word, SubjectError> {
        let (mut inside, mut indices) = (chain.root.clone(), Vec::new());
        for step in &chain.steps {
            let (index, part) = match *step {
                Step::Field(field) => (Index::constant(32, field.into()), field as usize),
                Step::Element(index) => (index, 0),
            };
            indices.push(self.index(index)?);
            inside = match inside {
                Type::Vector(dtype, _) => Type::Scalar(dtype),
                outer => outer.parts()[part].clone(),
            };
        }
        let [from, to] = [&chain.root, &inside].map(|pointee| {
            let (id, pointee) = (self.b.id(), self.declare(pointee));
            self.b
                .type_pointer(Some(id), StorageClass::CrossWorkgroup, pointee)
        });
        let base = self.constant(pointer_bits, chain.base as i64);
        let base = self.b.convert_u_to_ptr(from, None, base)?;
        Ok(
            if chain.first.variable.is_none() && chain.first.constant == 0 {
                self.b.access_chain(to, None, base, indices)?
            } else {
                let element = self.index(chain.first)?;
                self.b.ptr_access_chain(to, None, base, element, indices)?
            },
        )
    }

    /// An index that is not constant is the result of an instruction.
    fn index(&mut self, index: Index) -> Result<Word, SubjectError> {
        let constant = self.constant(index.bits, index.constant);
        let Some(variable) = index.variable else {
            return Ok(constant);
        };
        let (int, variable) = (
            self.b.type_int(index.bits, 0),
            self.constant(index.bits, variable),
        );
        Ok(self.b.i_add(int, None, variable, constant)?)
    }

    /// OpenCL's integer types have no sign, so a narrow literal's spare bits are zero.
    fn constant(&mut self, bits: u32, value: i64) -> Word {
        let int = self.b.type_int(bits, 0);
        match bits {
            64 => self.b.constant_bit64(int, value as u64),
            _ => self
                .b
                .constant_bit32(int, value as u32 & u32::MAX >> (32 - bits)),
        }
    }

    fn declare(&mut self, outer: &Type) -> Word {
        let text = outer.to_string();
        if let Some(&id) = self.shared.get(&text) {
            return id;
        }
        let id = match outer {
            Type::Scalar(dtype @ (DType::F16 | DType::F32 | DType::F64)) => {
                self.b.type_float(8 * dtype.size() as u32, None)
            }
            Type::Scalar(dtype) => self.b.type_int(8 * dtype.size() as u32, 0),
            Type::Vector(dtype, length) => {
                let element = self.declare(&Type::Scalar(*dtype));
                self.b.type_vector(element, *length)
            }
            Type::Array {
                element, length, ..
            } => {
                let (id, element, length) = (
                    self.b.id(),
                    self.declare(element),
                    self.constant(64, *length as i64),
                );
                self.b.type_array_id(Some(id), element, length)
            }
            Type::Struct(fields, placement) => {
                let (id, fields) = (
                    self.b.id(),
                    Vec::from_iter(fields.iter().map(|field| self.declare(field))),
                );
                if *placement == Placement::Packed {
                    self.b.decorate(id, Decoration::CPacked, []);
                }
                self.b.type_struct_id(Some(id), fields)
            }
        };
        self.shared.insert(text, id);
        id
    }
}
