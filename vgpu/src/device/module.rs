//! A module on the device, and its kernels.

use std::collections::HashMap;

use super::limits::{DEFAULT_SHARED_BYTES, MAX_THREADS};
use crate::exec::launch::Runnable;
use crate::exec::program::Program;
use crate::lower::{lower, parameter_layout};
use crate::memory::{Background, Memory, address};
use crate::ptx::{Module, Space, SyntaxError, Variable};
use crate::report::{KernelInfo, Parameter};

pub struct LoadedModule {
    pub ptx: Module,
    /// The addresses of its global and constant variables.
    pub globals: HashMap<String, u64>,
}

pub struct Kernel {
    pub runnable: Runnable,
    pub max_threads: u32,
    pub required_block: Option<[u32; 3]>,
    pub clustered: bool,
    pub max_dynamic_shared_bytes: u32,
    /// The share of the L1 cache, in percent, that it would like as shared memory; -1 for any.
    pub carveout: i32,
}

impl Kernel {
    pub fn program(&self) -> &Program {
        &self.runnable.program
    }
}

impl LoadedModule {
    /// Indexes `text` and gives its variables their memory and their initial values.
    pub fn load(text: &str, memory: &mut Memory) -> Result<Self, SyntaxError> {
        let mut module = Self {
            ptx: Module::parse(text)?,
            globals: HashMap::new(),
        };
        match module.place_variables(memory) {
            Ok(()) => Ok(module),
            Err(error) => {
                module.unload(memory);
                Err(error)
            }
        }
    }

    fn place_variables(&mut self, memory: &mut Memory) -> Result<(), SyntaxError> {
        let has_memory = |variable: &&Variable| {
            !variable.external && matches!(variable.space, Space::Global | Space::Const)
        };
        let error = |variable: &Variable, message| SyntaxError {
            line: variable.line,
            message,
        };
        for variable in self.ptx.variables.iter().filter(has_memory) {
            let name = &variable.name;
            if self.globals.contains_key(name) {
                return Err(error(variable, format!("`{name}` is defined twice")));
            }
            let allocation = memory
                .allocate(variable.bytes)
                .ok_or_else(|| error(variable, format!("`{name}` does not fit in memory")))?;
            allocation.label = Some(format!("variable `{name}`").into());
            allocation.writable = variable.space == Space::Global;
            self.globals.insert(name.clone(), allocation.base);
        }
        for variable in self.ptx.variables.iter().filter(has_memory) {
            let mut initial = variable.initial.clone();
            for pointer in &variable.pointers {
                let function = || Some(address::FUNCTIONS + self.ptx.find(&pointer.symbol)? as u64);
                let Some(address) = self.globals.get(&pointer.symbol).copied().or_else(function)
                else {
                    return Err(error(
                        variable,
                        format!("`{}` is not defined", pointer.symbol),
                    ));
                };
                let bytes = address.wrapping_add_signed(pointer.offset).to_le_bytes();
                initial[pointer.at..][..pointer.part.len()]
                    .copy_from_slice(&bytes[pointer.part.clone()]);
            }
            let allocation = memory
                .allocations
                .near(self.globals[&variable.name])
                .expect("it was just made");
            allocation.reset(Background::Pattern([0; 4]), &mut memory.pool);
            allocation.write(0, &initial, &mut memory.pool);
        }
        Ok(())
    }

    pub fn unload(self, memory: &mut Memory) {
        for address in self.globals.into_values() {
            // A program may have freed one itself.
            memory.free(address).ok();
        }
    }

    /// The index of each kernel that it defines.
    pub fn kernels(&self) -> impl Iterator<Item = usize> {
        let functions = &self.ptx.functions;
        (0..functions.len()).filter(|&i| functions[i].is_kernel && functions[i].is_defined())
    }

    /// The index of the kernel with this name.
    pub fn find_kernel(&self, name: &str) -> Option<usize> {
        self.ptx.find(name).filter(|&index| {
            self.ptx.functions[index].is_kernel && self.ptx.functions[index].is_defined()
        })
    }

    pub fn lower_kernel(&self, index: usize) -> Result<Kernel, SyntaxError> {
        let (function, program) = (
            &self.ptx.functions[index],
            lower(&self.ptx, index, &self.globals)?,
        );
        // Other compilers of Python leave the block's size to the launch.
        let is_from_triton = function.required_block.is_some()
            && self.ptx.files.values().any(|path| path.ends_with(".py"));
        Ok(Kernel {
            max_threads: function
                .max_threads
                .map_or(MAX_THREADS, |most| most.min(MAX_THREADS.into()) as u32),
            required_block: function.required_block,
            clustered: function.clustered,
            max_dynamic_shared_bytes: u64::from(DEFAULT_SHARED_BYTES)
                .saturating_sub(program.static_shared_bytes())
                as u32,
            carveout: -1,
            runnable: Runnable::new(program, is_from_triton),
        })
    }
}

/// Lists the kernels in `text`, or `only` one, with their parameters and whatever in them cannot run.
pub fn inspect(text: &str, only: Option<&str>) -> Result<Vec<KernelInfo>, SyntaxError> {
    let module = LoadedModule::load(text, &mut Memory::default())?;
    module
        .kernels()
        .filter(|&index| only.is_none_or(|name| module.ptx.functions[index].name == name))
        .map(|index| {
            let function = &module.ptx.functions[index];
            let mut program = module.lower_kernel(index)?.runnable.program;
            program.unsupported.extend(
                function
                    .clustered
                    .then(|| (function.line, "a launch in clusters".into())),
            );
            let params = function
                .params
                .iter()
                .zip(parameter_layout(&function.params))
                .map(|(param, range)| Parameter {
                    name: param.name.clone(),
                    ty: param.ty.name().into(),
                    offset: range.start as u32,
                    bytes: range.len() as u32,
                });
            Ok(KernelInfo {
                name: function.name.clone(),
                params: params.collect(),
                shared_bytes: program.static_shared_bytes(),
                unsupported: program.unsupported,
            })
        })
        .collect()
}
