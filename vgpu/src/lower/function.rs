//! Lowers one function: its names, its frame, its labels and its statements.

use std::collections::HashMap;
use std::ops::Range;

use super::builder::Builder;
use super::instruction::{Inst, Lowered, Refusal, malformed};
use super::scope::{Scope, Symbol, labels_by_scope};
use super::source::{is_toolkit_header, source_name};
use crate::exec::calls::MAX_STACK_BYTES;
use crate::exec::context::Stop;
use crate::exec::program::{
    Block, Exit, FRAME, Function, Guard, Origin, Reg, Seed, SharedArray, Slot,
};
use crate::memory::address;
use crate::ptx::{Instruction, Location, Operand, Space, Statement, SyntaxError, Type, Variable};
use crate::race::Record;

const MAX_REGISTERS: usize = 1 << 18;
/// What CUDA 12.1 and later allow.
const MAX_PARAM_BYTES: usize = 32764;

/// Where each parameter of a kernel lies among its parameter bytes.
pub fn parameter_layout(params: &[Variable]) -> Vec<Range<usize>> {
    let place = |end: &mut usize, param: &Variable| {
        let start = end.next_multiple_of(param.align as usize);
        *end = start + param.bytes as usize;
        Some(start..*end)
    };
    params.iter().scan(0, place).collect()
}

fn at_line<T>(line: u32, result: Lowered<T>) -> Result<T, SyntaxError> {
    result.map_err(
        |(Refusal::Malformed(message) | Refusal::Unsupported(message))| SyntaxError {
            line,
            message,
        },
    )
}

impl Builder<'_> {
    pub fn function(&mut self, index: usize) -> Result<(), SyntaxError> {
        let function = &self.module.functions[index];
        let statements = self.module.body(function)?;
        let mut labels = labels_by_scope(&statements).into_iter();
        self.scope = Scope {
            is_kernel: self.program.functions.is_empty(),
            ..Scope::default()
        };
        self.open_scope(labels.next());
        self.origin = Origin {
            ptx_line: function.line,
            ..Origin::default()
        };
        let (entry, first_op) = (self.block_start(), self.program.ops.len());
        let (params, results) = at_line(function.line, self.signature(function))?;
        let mut inlined = HashMap::new();
        for statement in &statements {
            match statement {
                Statement::Open => self.open_scope(labels.next()),
                Statement::Close => drop(self.scope.levels.pop()),
                Statement::Declare(variable) => at_line(variable.line, self.declare(variable))?,
                Statement::Label(name) => {
                    if let Some(&Symbol::Label(label)) = self.scope.find(name) {
                        self.scope.labels[label as usize] = self.block_start();
                    }
                }
                Statement::Targets(name, labels) => {
                    self.scope.define(
                        name,
                        Symbol::Targets(labels.iter().map(|&label| label.into()).collect()),
                    );
                }
                &Statement::Location(here, inlined_at) => {
                    self.locate(here, inlined_at, &mut inlined)
                }
                Statement::Instruction(instruction) => {
                    at_line(instruction.line, self.instruction(instruction))?
                }
            }
        }
        self.guard = None;
        self.exit(
            if self.scope.is_kernel {
                Exit::End
            } else {
                Exit::Return
            },
            &[],
            &[],
        );
        self.link(entry);
        let mut registers: Vec<Reg> = self.program.ops[first_op..]
            .iter()
            .flat_map(|op| op.outputs)
            .collect();
        registers.extend(self.scope.registers.values());
        registers.sort_unstable();
        registers.dedup();
        registers.retain(|&reg| reg > crate::exec::program::EXCHANGE);
        let (address, frame_bytes) = (address::FUNCTIONS + index as u64, self.scope.frame_bytes);
        self.program.functions.push(Function {
            address,
            entry,
            params,
            results,
            frame_bytes,
            registers,
        });
        self.program.uses_stack |= frame_bytes != 0 || !self.scope.is_kernel;
        if self.program.functions.len() == 2 {
            self.program.warp_seeds.push((FRAME, Seed::Frame));
        }
        Ok(())
    }

    fn open_scope(&mut self, labels: Option<Vec<&str>>) {
        self.scope.levels.push(HashMap::new());
        for name in labels.into_iter().flatten() {
            self.scope
                .define(name, Symbol::Label(self.scope.labels.len() as u32));
            self.scope.labels.push(0);
        }
    }

    fn signature(&mut self, function: &crate::ptx::Function) -> Lowered<(Vec<Slot>, Vec<Slot>)> {
        if self.scope.is_kernel {
            self.program.params = parameter_layout(&function.params);
            if self
                .program
                .params
                .last()
                .is_some_and(|last| last.end > MAX_PARAM_BYTES)
            {
                return malformed(format!(
                    "the parameters are larger than the limit of {MAX_PARAM_BYTES} bytes"
                ));
            }
            for (param, range) in function.params.iter().zip(&self.program.params) {
                if param.ty.is_integer() && (param.ty.bits(), range.len()) == (64, 8) {
                    self.program.wide_params.push(range.start);
                }
                self.scope.define(
                    &param.name,
                    Symbol::Address(address::PARAM + range.start as u64),
                );
            }
            return Ok(Default::default());
        }
        let mut slots = |variables: &[Variable]| -> Lowered<Vec<Slot>> {
            let slot = |variable: &Variable| {
                self.declare(variable)?;
                self.slot(&Operand::Name(&variable.name))
            };
            variables.iter().map(slot).collect()
        };
        Ok((slots(&function.params)?, slots(&function.results)?))
    }

    fn declare(&mut self, variable: &Variable) -> Lowered {
        let symbol = match variable.space {
            Space::Reg => {
                self.scope.declarations += 1;
                let Variable {
                    ty, count, vector, ..
                } = *variable;
                Symbol::Registers {
                    id: self.scope.declarations,
                    ty,
                    count,
                    vector,
                }
            }
            Space::Local | Space::Param => {
                let offset = u64::from(self.scope.frame_bytes).next_multiple_of(variable.align);
                if offset + variable.bytes > MAX_STACK_BYTES as u64 {
                    return malformed(format!(
                        "local memory is larger than the limit of {} KiB",
                        MAX_STACK_BYTES >> 10
                    ));
                }
                self.scope.frame_bytes = (offset + variable.bytes) as u32;
                Symbol::Frame {
                    offset: offset as u32,
                    bytes: variable.bytes as u32,
                }
            }
            Space::Shared => Symbol::Address(self.shared_array(variable)?),
            _ => return malformed("global and constant variables belong outside functions"),
        };
        self.scope.define(&variable.name, symbol);
        Ok(())
    }

    /// Gives a shared array its address. All dynamic arrays are the same one.
    pub fn shared_array(&mut self, variable: &Variable) -> Lowered<u64> {
        let arrays = &mut self.program.shared;
        let bytes = (!variable.external).then_some(variable.bytes);
        let dynamic = arrays
            .iter()
            .position(|array| array.bytes.is_none() && bytes.is_none());
        if arrays.len() >= address::MAX_SHARED_ARRAYS {
            return malformed(format!(
                "there are more shared arrays than the limit of {}",
                arrays.len()
            ));
        }
        let index = dynamic.unwrap_or_else(|| {
            let label = match bytes {
                Some(_) => format!("shared array `{}`", source_name(&variable.name)),
                None => "dynamic shared memory".into(),
            };
            arrays.push(SharedArray {
                label: label.into(),
                bytes,
                reserved: false,
            });
            arrays.len() - 1
        });
        Ok(address::shared(index))
    }

    /// Blames what follows on the innermost line of the user's own in its chain of inlined calls.
    fn locate(
        &mut self,
        here: Location,
        inlined_at: Option<Location>,
        blamed: &mut HashMap<Location, Location>,
    ) {
        let in_toolkit = self
            .module
            .files
            .get(&here.file)
            .is_some_and(|path| is_toolkit_header(path));
        let own = match inlined_at {
            Some(caller) if in_toolkit => blamed.get(&caller).copied().unwrap_or(caller),
            _ => here,
        };
        blamed.insert(here, own);
        self.origin.is_moved = own.line == 0;
        if own.line != 0 {
            self.origin.source = (own.file as u32, own.line);
        }
    }

    fn instruction(&mut self, instruction: &Instruction) -> Lowered {
        if self.program.classes.len() > MAX_REGISTERS {
            return malformed(format!(
                "the kernel uses more registers than the limit of {MAX_REGISTERS}"
            ));
        }
        if self.program.ops.len() > Record::MAX_OPS / 2 {
            return malformed(format!(
                "the kernel has more instructions than the limit of {}",
                Record::MAX_OPS / 2
            ));
        }
        self.origin.ptx_line = instruction.line;
        self.guard = match &instruction.guard {
            Some(Operand::Not(name)) => Some(Guard {
                predicate: self.source(&Operand::Name(name), Type::Pred)?,
                negated: true,
            }),
            Some(predicate) => Some(Guard {
                predicate: self.source(predicate, Type::Pred)?,
                negated: false,
            }),
            None => None,
        };
        let (mut inst, first_op) = (Inst::new(instruction), self.program.ops.len());
        match super::dispatch(self, &mut inst).and_then(|()| inst.finish()) {
            Ok(()) => {
                let main = (self.program.ops.len() - first_op).saturating_sub(1);
                self.widen_outputs();
                super::meaning::annotate(&mut self.program.ops[first_op..], main, inst.opcode);
            }
            Err(Refusal::Unsupported(what)) => {
                let closed = self.program.blocks.last().map_or(0, |block| block.last + 1);
                self.program.ops.truncate(first_op.max(closed));
                self.widenings.clear();
                let message = format!(
                    "{what}, in {} at PTX line {}",
                    self.program.name, instruction.line
                );
                self.program.unsupported.push((instruction.line, what));
                self.emit(&[], &[], move |_, _, _, _| {
                    Err(Box::new(Stop::Unsupported(message.clone())))
                });
            }
            malformed => return malformed,
        }
        Ok(())
    }

    /// Fills in what was not known until the end of the function that starts at `entry`.
    fn link(&mut self, entry: u32) {
        let (blocks, labels) = (&mut self.program.blocks, &self.scope.labels);
        for &from in &self.scope.jumps {
            match &mut blocks[from].exit {
                Exit::Jump(label) => *label = labels[*label as usize],
                Exit::Table(table) => table
                    .iter_mut()
                    .for_each(|label| *label = labels[*label as usize]),
                _ => {}
            }
        }
        for from in (entry as usize..blocks.len()).rev() {
            // Lanes that jump to the end had better end at once: the rest then have the warp to
            // themselves.
            if let Exit::Jump(to) = blocks[from].exit
                && let Block {
                    ops,
                    last,
                    exit: Exit::End,
                    ..
                } = &blocks[to as usize]
                && ops.is_empty()
                && self.program.ops[*last].guard.is_none()
            {
                blocks[from].exit = Exit::End;
            }
        }
    }
}
