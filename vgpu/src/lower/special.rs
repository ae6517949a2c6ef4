//! The registers that PTX predefines.

use super::builder::Builder;
use super::instruction::{Lowered, Refusal};
use crate::exec::formula::Formula;
use crate::exec::program::{Class, Reg, Seed, SharedArray};
use crate::memory::address;
use crate::ptx::Type;

impl Builder<'_> {
    pub fn special(&mut self, name: &str) -> Lowered<Option<(Reg, Type)>> {
        let (stem, axis) = name.split_once('.').unwrap_or((name, ""));
        let axis = ["x", "y", "z"].iter().position(|&known| known == axis);
        let seed = match (stem, axis) {
            ("%tid", Some(axis)) => Seed::ThreadIndex(axis),
            ("%ntid", Some(axis)) => Seed::BlockSize(axis),
            ("%ctaid", Some(axis)) => Seed::BlockIndex(axis),
            ("%nctaid", Some(axis)) => Seed::GridSize(axis),
            ("%laneid", _) => Seed::Lane,
            ("%warpid", _) => Seed::Warp,
            ("%dynamic_smem_size", _) => Seed::DynamicSharedBytes,
            ("WARP_SZ", _) => Seed::Constant(32),
            ("%nwarpid", _) => Seed::Constant(64),
            ("%smid", _) => Seed::Constant(0),
            ("%nsmid", _) => Seed::Constant(108),
            ("%envreg1", _) => return Ok(Some(self.grid_workspace(32))),
            ("%envreg2", _) => return Ok(Some(self.grid_workspace(0))),
            ("%reserved_smem_offset_1", _) => Seed::Constant(self.reserved_shared()),
            ("%clock", _) => return Ok(Some(self.clock(Type::U32))),
            ("%clock64" | "%globaltimer", _) => return Ok(Some(self.clock(Type::U64))),
            _ if let Some(relation) = stem.strip_prefix("%lanemask_") => {
                return Ok(self.lane_mask(relation));
            }
            _ if stem.starts_with('%') && stem.contains("cluster") => {
                return Err(Refusal::Unsupported(format!("{name} (clusters)")));
            }
            _ if OTHERS.iter().any(|other| stem.starts_with(other)) => {
                return Err(Refusal::Unsupported(name.into()));
            }
            _ => return Ok(None),
        };
        Ok(Some((self.seeded(seed, Class::Narrow), Type::U32)))
    }

    /// Half of the address by which cooperative groups synchronise a grid.
    fn grid_workspace(&mut self, shift: u32) -> (Reg, Type) {
        self.program.uses_grid_workspace = true;
        let address = (self.seeded(Seed::GridWorkspace, Class::Wide), Type::U64);
        (
            self.derive(
                Type::U32,
                &[address],
                Formula::scalar(move |[address, ..]| address >> shift),
            ),
            Type::U32,
        )
    }

    /// The shared memory through which cooperative groups of several warps talk.
    fn reserved_shared(&mut self) -> u64 {
        let arrays = &mut self.program.shared;
        address::shared(
            arrays
                .iter()
                .position(|array| array.reserved)
                .unwrap_or_else(|| {
                    arrays.push(SharedArray {
                        label: "reserved shared memory".into(),
                        bytes: Some(1024),
                        reserved: true,
                    });
                    arrays.len() - 1
                }),
        )
    }

    fn lane_mask(&mut self, relation: &str) -> Option<(Reg, Type)> {
        let mask: fn(u64) -> u64 = match relation {
            "eq" => |own| own,
            "lt" => |own| own - 1,
            "le" => |own| 2 * own - 1,
            "gt" => |own| !(2 * own - 1),
            "ge" => |own| !(own - 1),
            _ => return None,
        };
        let lane = (self.seeded(Seed::Lane, Class::Narrow), Type::U32);
        Some((
            self.derive(
                Type::U32,
                &[lane],
                Formula::scalar(move |[lane, ..]| mask(1 << lane)),
            ),
            Type::U32,
        ))
    }

    /// Time is counted in steps, so that a run repeats. Each reading adds to it, so that a loop
    /// that waits for a time soon ends.
    fn clock(&mut self, ty: Type) -> (Reg, Type) {
        let reg = self.register(Class::of(ty.bits()));
        self.emit(&[reg], &[], |warp, context, op, lanes| {
            context.changes += 1024;
            warp.registers.set_same(
                op.outputs[0],
                context.steps + context.changes,
                warp.keep(op, lanes),
            );
            Ok(())
        });
        (reg, ty)
    }
}

/// How the names start of those that are not modelled.
const OTHERS: [&str; 13] = [
    "%envreg",
    "%pm",
    "%gridid",
    "%clock_hi",
    "%globaltimer_",
    "%total_smem",
    "%aggr_smem",
    "%reserved_smem",
    "%current_graph",
    "%tid",
    "%ntid",
    "%ctaid",
    "%nctaid",
];
