//! Turns operands into registers of the class that an operation needs.

use super::builder::Builder;
use super::convert::resize;
use super::instruction::{Lowered, Refusal, malformed};
use super::scope::Symbol;
use crate::exec::formula::Formula;
use crate::exec::program::{Class, FRAME, Reg, Slot};
use crate::memory::address;
use crate::ptx::{Operand, Space, Type};

/// Where a variable is.
pub enum Place {
    Fixed(u64),
    /// At this offset in the frame of a called function.
    Framed(u32),
}

impl Builder<'_> {
    /// The register with this name, and its declared type.
    pub fn named_register(&mut self, name: &str) -> Lowered<Option<(Reg, Type)>> {
        let (name, component) = name.split_once('.').unwrap_or((name, "x"));
        let Some((&Symbol::Registers { id, ty, vector, .. }, number)) =
            self.scope.find_numbered(name)
        else {
            return Ok(None);
        };
        let position = ["x", "y", "z", "w", "r", "g", "b", "a"]
            .iter()
            .position(|&c| c == component);
        let Some(component) = position
            .map(|at| at as u32 % 4)
            .filter(|&at| at < vector && ty != Type::B128)
        else {
            return Err(Refusal::Unsupported(format!(
                "the register {name}, of type .{}",
                ty.name()
            )));
        };
        let reg = match self.scope.registers.get(&(id, number, component)) {
            Some(&reg) => reg,
            None => self.register(Class::of(ty.bits())),
        };
        self.scope.registers.insert((id, number, component), reg);
        Ok(Some((reg, ty)))
    }

    pub fn place(&mut self, name: &str) -> Lowered<Place> {
        let module = self.module;
        Ok(Place::Fixed(match self.scope.find(name) {
            Some(&Symbol::Address(address)) => address,
            Some(&Symbol::Frame { offset, .. }) if self.scope.is_kernel => {
                address::LOCAL + u64::from(offset)
            }
            Some(&Symbol::Frame { offset, .. }) => return Ok(Place::Framed(offset)),
            Some(_) => return malformed(format!("`{name}` is not a variable")),
            None if let Some(&address) = self.globals.get(name).or(self.shared.get(name)) => {
                address
            }
            None if let Some(function) = module.find(name) => self.need(function)?,
            None => match module
                .variables
                .iter()
                .find(|variable| variable.name == name)
            {
                Some(variable) if variable.space == Space::Shared => {
                    let address = self.shared_array(variable)?;
                    *self.shared.entry(&variable.name).or_insert(address)
                }
                Some(_) => {
                    return Err(Refusal::Unsupported(format!(
                        "the external variable {name}"
                    )));
                }
                None => return malformed(format!("`{name}` is not declared")),
            },
        }))
    }

    /// Makes a function part of the program, and returns its address.
    pub fn need(&mut self, index: usize) -> Lowered<u64> {
        let function = &self.module.functions[index];
        let name = &function.name;
        if function.is_kernel
            || name.starts_with("cudaLaunchDevice")
            || name.starts_with("__cudaCDP")
        {
            return Err(Refusal::Unsupported(format!(
                "a launch through {name} (dynamic parallelism)"
            )));
        }
        if !function.is_defined() {
            return Err(Refusal::Unsupported(format!(
                "the external function {name}"
            )));
        }
        if !self.needed.contains(&index) {
            self.needed.push(index);
        }
        Ok(address::FUNCTIONS + index as u64)
    }

    /// A register that holds `operand` as a `ty`.
    pub fn source(&mut self, operand: &Operand, ty: Type) -> Lowered<Reg> {
        match *operand {
            Operand::Name(name) => match self
                .named_register(name)?
                .map_or_else(|| self.special(name), |r| Ok(Some(r)))?
            {
                Some(register) => self.fit(register, ty, name),
                None => self.address_value(name, 0, ty),
            },
            Operand::Offset(name, offset) if self.named_register(name)?.is_some() => {
                let inputs = [
                    (self.source(&Operand::Name(name), ty)?, ty),
                    (self.constant(offset as u64, ty), ty),
                ];
                Ok(self.derive(ty, &inputs, Formula::scalar(|[a, b, ..]| a.wrapping_add(b))))
            }
            Operand::Offset(name, offset) => self.address_value(name, offset, ty),
            Operand::Not(name) if ty == Type::Pred => {
                let predicate = self.source(&Operand::Name(name), ty)?;
                Ok(self.derive(ty, &[(predicate, ty)], Formula::unary(|p: bool| !p)))
            }
            _ => match operand.literal(ty) {
                Some(bits) => Ok(self.constant(bits, ty)),
                None => malformed(format!("an operand cannot be used as .{}", ty.name())),
            },
        }
    }

    fn fit(&mut self, (reg, declared): (Reg, Type), ty: Type, name: &str) -> Lowered<Reg> {
        match (self.class(reg), Class::of(ty.bits())) {
            (have, want) if have == want => Ok(reg),
            (Class::Wide, Class::Narrow) => Ok(self.derive(
                Type::U32,
                &[(reg, Type::U64)],
                resize(Type::U64, Class::Narrow),
            )),
            _ => malformed(format!(
                "`{name}` is .{}, and cannot be used as .{}",
                declared.name(),
                ty.name()
            )),
        }
    }

    fn address_value(&mut self, name: &str, offset: i64, ty: Type) -> Lowered<Reg> {
        match self.place(name)? {
            Place::Fixed(address) if address.checked_shr(ty.bits()).unwrap_or(0) == 0 => {
                Ok(self.constant(address.wrapping_add_signed(offset), ty))
            }
            Place::Framed(at) if ty.bits() == 64 => {
                let offset = self.constant(u64::from(at).wrapping_add_signed(offset), ty);
                Ok(self.derive(
                    ty,
                    &[(FRAME, ty), (offset, ty)],
                    Formula::binary(u64::wrapping_add),
                ))
            }
            _ => Err(Refusal::Unsupported(format!(
                "the address of {name} in {} bits",
                ty.bits()
            ))),
        }
    }

    /// The register to put a `ty` in so that it ends up in `operand`, which may be wider.
    pub fn target(&mut self, operand: &Operand, ty: Type) -> Lowered<Reg> {
        let class = Class::of(ty.bits());
        match *operand {
            Operand::Name("_") => Ok(self.register(class)),
            Operand::Name(name) => match self.named_register(name)? {
                Some((reg, declared)) if declared.bits() == ty.bits() => Ok(reg),
                Some((reg, declared)) if declared.bits() > ty.bits() && ty != Type::Pred => {
                    if self.class(reg) == class && !ty.is_signed() {
                        return Ok(reg);
                    }
                    let narrow = self.register(class);
                    self.widenings.push((narrow, ty, reg));
                    Ok(narrow)
                }
                Some((_, declared)) => malformed(format!(
                    "`{name}` is .{}, and cannot hold .{}",
                    declared.name(),
                    ty.name()
                )),
                None => malformed(format!("`{name}` is not a register")),
            },
            _ => malformed("a result needs a register"),
        }
    }

    pub fn widen_outputs(&mut self) {
        while let Some((narrow, ty, reg)) = self.widenings.pop() {
            let class = self.class(reg);
            let wide = if class == Class::Wide {
                Type::B64
            } else {
                Type::B32
            };
            self.compute((reg, wide), &[(narrow, ty)], resize(ty, class));
        }
    }

    /// Applies `each` to the `count` elements of `{a, b}` or of a vector register.
    pub fn elements(
        &mut self,
        operand: &Operand,
        count: usize,
        ty: Type,
        each: fn(&mut Self, &Operand, Type) -> Lowered<Reg>,
    ) -> Lowered<Vec<Reg>> {
        match operand {
            Operand::Vector(items) if items.len() == count => {
                items.iter().map(|item| each(self, item, ty)).collect()
            }
            _ if count == 1 => Ok(vec![each(self, operand, ty)?]),
            Operand::Name(name) if count <= 4 => {
                let components = ["x", "y", "z", "w"][..count].iter();
                components
                    .map(|c| each(self, &Operand::Name(&format!("{name}.{c}")), ty))
                    .collect()
            }
            _ => malformed(format!("expected a vector of {count}")),
        }
    }

    /// A fixed address, or else `None`.
    pub fn fixed_address(&mut self, operand: &Operand) -> Lowered<Option<u64>> {
        Ok(match address_parts(operand)? {
            (None, offset) => Some(offset as u64),
            (Some(name), _) if self.named_register(name)?.is_some() => None,
            (Some(name), offset) => match self.place(name)? {
                Place::Fixed(address) => Some(address.wrapping_add_signed(offset)),
                Place::Framed(_) => None,
            },
        })
    }

    /// The base and the offset of `[a + 4]`.
    pub fn address(&mut self, operand: &Operand, space: Space) -> Lowered<(Reg, i64)> {
        let (Some(name), offset) = address_parts(operand)? else {
            return Ok((self.constant(0, Type::U64), address_parts(operand)?.1));
        };
        if let Some((reg, _)) = self.named_register(name)? {
            return Ok((reg, offset));
        }
        Ok(match self.place(name)? {
            Place::Fixed(base) if space == Space::Generic && base >> 32 == 0 => {
                (self.constant(address::SHARED + base, Type::U64), offset)
            }
            Place::Fixed(base) => (self.constant(base, Type::U64), offset),
            Place::Framed(at) => (FRAME, offset.wrapping_add(at.into())),
        })
    }

    /// Where an argument or a result of a call is kept.
    pub fn slot(&mut self, operand: &Operand) -> Lowered<Slot> {
        if let Operand::Name(name) = *operand {
            if let Some(&Symbol::Frame { offset, bytes }) = self.scope.find(name) {
                return Ok(Slot::Frame { offset, bytes });
            }
            if let Some((reg, _)) = self.named_register(name)? {
                return Ok(Slot::Register(reg));
            }
        }
        let ty = if matches!(operand, Operand::F32(_)) {
            Type::F32
        } else {
            Type::B64
        };
        self.source(operand, ty).map(Slot::Register)
    }
}

fn address_parts<'a>(operand: &Operand<'a>) -> Lowered<(Option<&'a str>, i64)> {
    match operand {
        Operand::Address(inside) => match inside[..] {
            [Operand::Name(name)] => Ok((Some(name), 0)),
            [Operand::Offset(name, offset)] => Ok((Some(name), offset)),
            [Operand::Integer(address)] => Ok((None, address as i64)),
            _ => malformed("an address is a name with an offset, or an integer"),
        },
        _ => malformed("expected an address in square brackets"),
    }
}
