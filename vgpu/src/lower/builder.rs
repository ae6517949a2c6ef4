//! Collects the registers, operations and blocks of a program.

use std::collections::HashMap;

use super::instruction::{Inst, Lowered};
use super::scope::Scope;
use crate::exec::context::{Context, Step};
use crate::exec::formula::Formula;
use crate::exec::handler::Handler;
use crate::exec::meaning::Meaning;
use crate::exec::program::{
    Access, Action, Block, Class, Exit, Guard, Op, Origin, Program, Reg, Seed, ZERO,
};
use crate::exec::warp::Warp;
use crate::ptx::{Module, Space, Type};

pub struct Builder<'a> {
    pub module: &'a Module,
    pub globals: &'a HashMap<String, u64>,
    pub program: Program,
    /// The module's functions that the program has or will have, in order.
    pub needed: Vec<usize>,
    /// The addresses of the module's shared arrays that are in use.
    pub shared: HashMap<&'a str, u64>,
    pub scope: Scope,
    /// Those of the instruction that is being lowered.
    pub origin: Origin,
    pub guard: Option<Guard>,
    /// Outputs that went to a temporary, as its type, and the wider register that they are for.
    pub widenings: Vec<(Reg, Type, Reg)>,
    /// What the latest compare-and-swap found, and what it expected.
    pub last_swap: Option<[Reg; 2]>,
    seeds: HashMap<(Seed, Class), Reg>,
    /// The first operation of the open block.
    open: usize,
}

impl<'a> Builder<'a> {
    pub fn new(module: &'a Module, kernel: usize, globals: &'a HashMap<String, u64>) -> Self {
        let program = Program {
            name: module.functions[kernel].name.as_str().into(),
            ops: Vec::new(),
            blocks: Vec::new(),
            functions: Vec::new(),
            // `ZERO`, `FRAME` and `EXCHANGE`.
            classes: vec![Class::Wide; 3],
            launch_seeds: Vec::new(),
            warp_seeds: Vec::new(),
            shared: Vec::new(),
            uses_stack: false,
            uses_grid_workspace: false,
            params: Vec::new(),
            wide_params: Vec::new(),
            files: module.files.clone(),
            unsupported: Vec::new(),
        };
        Self {
            module,
            globals,
            program,
            needed: vec![kernel],
            shared: HashMap::new(),
            scope: Scope::default(),
            origin: Origin::default(),
            guard: None,
            widenings: Vec::new(),
            last_swap: None,
            seeds: HashMap::new(),
            open: 0,
        }
    }

    pub fn register(&mut self, class: Class) -> Reg {
        self.program.classes.push(class);
        self.program.classes.len() as Reg - 1
    }

    pub fn class(&self, reg: Reg) -> Class {
        self.program.classes[reg as usize]
    }

    pub fn seeded(&mut self, seed: Seed, class: Class) -> Reg {
        if let Some(&reg) = self.seeds.get(&(seed, class)) {
            return reg;
        }
        let reg = self.register(class);
        self.seeds.insert((seed, class), reg);
        match seed {
            Seed::BlockIndex(_) | Seed::ThreadIndex(_) | Seed::Warp => {
                self.program.warp_seeds.push((reg, seed))
            }
            _ => self.program.launch_seeds.push((reg, seed)),
        }
        reg
    }

    pub fn constant(&mut self, value: u64, ty: Type) -> Reg {
        self.seeded(Seed::Constant(value & ty.mask()), Class::of(ty.bits()))
    }

    fn push(&mut self, outputs: &[Reg], inputs: &[Reg], action: Action) -> &mut Op {
        fn padded<const N: usize>(regs: &[Reg]) -> [Reg; N] {
            let mut all = [ZERO; N];
            all[..regs.len()].copy_from_slice(regs);
            all
        }
        self.program.ops.push_mut(Op {
            handler: Handler::GENERAL,
            guard: self.guard,
            preserve: u32::MAX,
            index: self.program.ops.len() as u32,
            outputs: padded(outputs),
            inputs: padded(inputs),
            access: Access::plain(Space::Generic, 0),
            action,
            pure: false,
            invariant: false,
            origin: self.origin,
            meaning: Meaning::NONE,
        })
    }

    pub fn emit(
        &mut self,
        outputs: &[Reg],
        inputs: &[Reg],
        action: impl Fn(&mut Warp, &mut Context, &Op, u32) -> Step + Send + Sync + 'static,
    ) -> &mut Op {
        self.push(outputs, inputs, Box::new(action))
    }

    pub fn compute(&mut self, (output, ty): (Reg, Type), inputs: &[(Reg, Type)], formula: Formula) {
        let masks = std::array::from_fn(|at| inputs.get(at).map_or(0, |(_, ty)| ty.mask()));
        let (handler, is_total) = (formula.handler, formula.is_total());
        let from = inputs.first().map_or(ty, |input| input.1);
        let inputs: Vec<Reg> = inputs.iter().map(|&(reg, _)| reg).collect();
        let op = self.push(&[output], &inputs, formula.into_action(ty.mask(), masks));
        (op.handler, op.pure, op.invariant) = (handler, true, is_total);
        (op.meaning.from, op.meaning.to) = (from, ty);
    }

    /// Computes into a new register.
    pub fn derive(&mut self, ty: Type, inputs: &[(Reg, Type)], formula: Formula) -> Reg {
        let output = self.register(Class::of(ty.bits()));
        self.compute((output, ty), inputs, formula);
        output
    }

    /// Lowers an instruction whose first operand is a formula of the others.
    pub fn apply(
        &mut self,
        inst: &Inst,
        output: Type,
        inputs: &[Type],
        formula: Formula,
    ) -> Lowered {
        let inputs = self.inputs(inst, inputs)?;
        let target = self.target(&inst.operands[0], output)?;
        self.compute((target, output), &inputs, formula);
        Ok(())
    }

    /// The operands after the first, which must be as many as `types`.
    pub fn inputs(&mut self, inst: &Inst, types: &[Type]) -> Lowered<Vec<(Reg, Type)>> {
        if inst.operands.len() != types.len() + 1 {
            return inst.wrong_count(types.len() + 1);
        }
        inst.operands[1..]
            .iter()
            .zip(types)
            .map(|(operand, &ty)| Ok((self.source(operand, ty)?, ty)))
            .collect()
    }

    /// Closes the open block with the operation that was emitted last.
    pub fn close_block(&mut self, exit: Exit) {
        let last = self.program.ops.len() - 1;
        self.program.blocks.push(Block {
            ops: self.open..last,
            last,
            exit,
            in_prologue: false,
        });
        self.open = last + 1;
    }

    /// Closes the open block with an exit that has no action.
    pub fn exit(&mut self, exit: Exit, outputs: &[Reg], inputs: &[Reg]) {
        self.emit(outputs, inputs, |_, _, _, _| Ok(()));
        self.close_block(exit);
    }

    /// Makes sure that a block starts here, and returns it.
    pub fn block_start(&mut self) -> u32 {
        if self.open != self.program.ops.len() {
            self.guard = None;
            self.exit(Exit::Jump(self.program.blocks.len() as u32 + 1), &[], &[]);
        }
        self.program.blocks.len() as u32
    }
}
