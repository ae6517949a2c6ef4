//! Every DS instruction. Opcodes follow CLRX's description of GCN and, for GFX9 and GFX10, agree
//! with Mesa's compiler. Operands follow from what each instruction does. None of it is LLVM's.

use std::sync::LazyLock;

use strum::VariantArray;

use super::Isa::{self, Ci, Gfx9, Vi};

#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub mnemonic: String,
    /// In the order of [`Isa`].
    pub opcodes: [Option<u8>; 5],
    /// How many registers vdst, addr, data0 and data1 each name. Zero leaves the operand out.
    pub registers: [u8; 4],
    pub offsets: Offsets,
    pub gds: Gds,
    /// A generation of which the descriptions disagree whether it has the instruction.
    pub disputed: Option<Isa>,
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offsets {
    None,
    /// `offset`, of 16 bits.
    One,
    /// `offset0` and `offset1`, of 8 bits each.
    Two,
    /// `offset` holds a pattern of lanes.
    Swizzle,
}

/// Whether the instruction works on the global data share.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gds {
    Optional,
    Required,
    /// It touches no memory.
    Meaningless,
}

/// `ds_condxchg32_rtn_b128`, which CI and VI list without its operands.
pub(super) const UNDOCUMENTED_OPCODE: u8 = 253;

#[doc(hidden)]
pub fn table() -> &'static [Definition] {
    static TABLE: LazyLock<Vec<Definition>> = LazyLock::new(|| {
        let mut table = [regular(32, 1, 0), regular(64, 2, 64), irregular()].concat();
        table.sort_by_key(|row| row.opcode(Vi).or(row.opcode(Gfx9)));
        table
    });
    &TABLE
}

impl Definition {
    pub fn opcode(&self, isa: Isa) -> Option<u8> {
        self.opcodes[isa as usize]
    }

    fn since(mut self, first: Isa) -> Self {
        self.opcodes[..first as usize].fill(None);
        self
    }

    /// VI renumbered some instructions and GFX9 followed it. GFX10 went back.
    fn moved_on_vi(mut self, opcode: u8) -> Self {
        self.opcodes[Vi as usize..=Gfx9 as usize].fill(Some(opcode));
        self
    }

    fn offsets(self, offsets: Offsets) -> Self {
        Self { offsets, ..self }
    }

    fn gds(self, gds: Gds) -> Self {
        Self { gds, ..self }
    }

    fn disputed_on(mut self, isa: Isa) -> Self {
        self.opcodes[isa as usize] = self.opcodes[isa as usize + 1];
        Self {
            disputed: Some(isa),
            ..self
        }
    }
}

fn row(name: &str, opcode: u8, registers: [u8; 4]) -> Definition {
    Definition {
        mnemonic: format!("ds_{name}"),
        opcodes: [Some(opcode); Isa::VARIANTS.len()],
        registers,
        offsets: Offsets::One,
        gds: Gds::Optional,
        disputed: None,
    }
}

/// The instructions that exist for both widths: of `bits`, in `n` registers, from opcode `first`.
fn regular(bits: u8, n: u8, first: u8) -> Vec<Definition> {
    // Name, type letter, opcode and number of data operands.
    const ATOMICS: [(&str, char, u8, u8); 17] = [
        ("add", 'u', 0, 1),
        ("sub", 'u', 1, 1),
        ("rsub", 'u', 2, 1),
        ("inc", 'u', 3, 1),
        ("dec", 'u', 4, 1),
        ("min", 'i', 5, 1),
        ("max", 'i', 6, 1),
        ("min", 'u', 7, 1),
        ("max", 'u', 8, 1),
        ("and", 'b', 9, 1),
        ("or", 'b', 10, 1),
        ("xor", 'b', 11, 1),
        ("mskor", 'b', 12, 2),
        ("cmpst", 'b', 16, 2),
        ("cmpst", 'f', 17, 2),
        ("min", 'f', 18, 1),
        ("max", 'f', 19, 1),
    ];
    let typed = |name: &str, letter: char, opcode: u8, registers| {
        row(&format!("{name}_{letter}{bits}"), first + opcode, registers)
    };
    let mut rows = vec![
        typed("write", 'b', 13, [0, 1, n, 0]),
        typed("wrxchg_rtn", 'b', 45, [n, 1, n, 0]),
        typed("read", 'b', 54, [n, 1, 0, 0]),
        typed("write_src2", 'b', 141, [0, 1, 0, 0]),
    ];
    for (name, letter, opcode, data) in ATOMICS {
        let data1 = n * (data - 1);
        rows.push(typed(name, letter, opcode, [0, 1, n, data1]));
        rows.push(typed(
            &format!("{name}_rtn"),
            letter,
            opcode + 32,
            [n, 1, n, data1],
        ));
        if data == 1 {
            rows.push(typed(
                &format!("{name}_src2"),
                letter,
                opcode + 128,
                [0, 1, 0, 0],
            ));
        }
    }
    for (next, pair) in [(0, "2"), (1, "2st64")] {
        let pairs = [
            typed(&format!("write{pair}"), 'b', 14 + next, [0, 1, n, n]),
            typed(
                &format!("wrxchg{pair}_rtn"),
                'b',
                46 + next,
                [2 * n, 1, n, n],
            ),
            typed(&format!("read{pair}"), 'b', 55 + next, [2 * n, 1, 0, 0]),
        ];
        rows.extend(pairs.map(|row| row.offsets(Offsets::Two)));
    }
    rows
}

fn irregular() -> Vec<Definition> {
    const READ: [u8; 4] = [1, 1, 0, 0];
    const WRITE: [u8; 4] = [0, 1, 1, 0];
    const EXCHANGE: [u8; 4] = [1, 1, 1, 0];
    // The one operand of a global wave sync, where it has one, goes in the addr field.
    let sync = |name, opcode: u8, operands| {
        row(name, opcode, [0, operands, 0, 0])
            .moved_on_vi(opcode + 128)
            .gds(Gds::Required)
    };
    let mut rows = vec![
        row("write_b8", 30, WRITE),
        row("write_b16", 31, WRITE),
        row("read_i8", 57, READ),
        row("read_u8", 58, READ),
        row("read_i16", 59, READ),
        row("read_u16", 60, READ),
        row("swizzle_b32", 53, READ)
            .moved_on_vi(61)
            .offsets(Offsets::Swizzle)
            .gds(Gds::Meaningless),
        row("consume", 61, [1, 0, 0, 0]).moved_on_vi(189),
        row("append", 62, [1, 0, 0, 0]).moved_on_vi(190),
        row("ordered_count", 63, READ)
            .moved_on_vi(191)
            .gds(Gds::Required),
        sync("gws_sema_release_all", 24, 0).since(Ci),
        sync("gws_init", 25, 1),
        sync("gws_sema_v", 26, 0),
        sync("gws_sema_br", 27, 1),
        sync("gws_sema_p", 28, 0),
        sync("gws_barrier", 29, 1),
        row("nop", 20, [0; 4])
            .since(Ci)
            .offsets(Offsets::None)
            .gds(Gds::Meaningless),
        row("wrap_rtn_b32", 52, [1; 4]).since(Ci),
        row("condxchg32_rtn_b64", 126, [2, 1, 2, 0]).since(Ci),
        row("write_b96", 222, [0, 1, 3, 0]).since(Ci),
        row("write_b128", 223, [0, 1, 4, 0]).since(Ci),
        row("read_b96", 254, [3, 1, 0, 0]).since(Ci),
        row("read_b128", 255, [4, 1, 0, 0]).since(Ci),
        row("add_f32", 21, WRITE).since(Vi),
        row("add_rtn_f32", 85, EXCHANGE).moved_on_vi(53).since(Vi),
        row("add_src2_f32", 149, [0, 1, 0, 0]).since(Vi),
        row("permute_b32", 178, EXCHANGE)
            .moved_on_vi(62)
            .since(Vi)
            .gds(Gds::Meaningless),
        row("bpermute_b32", 179, EXCHANGE)
            .moved_on_vi(63)
            .since(Vi)
            .gds(Gds::Meaningless),
        row("write_addtid_b32", 176, [0, 0, 1, 0])
            .moved_on_vi(29)
            .since(Gfx9)
            .disputed_on(Vi),
        row("read_addtid_b32", 177, [1, 0, 0, 0])
            .moved_on_vi(182)
            .since(Gfx9)
            .disputed_on(Vi),
    ];
    let halves = [
        ("write_b8_d16_hi", WRITE),
        ("write_b16_d16_hi", WRITE),
        ("read_u8_d16", READ),
        ("read_u8_d16_hi", READ),
        ("read_i8_d16", READ),
        ("read_i8_d16_hi", READ),
        ("read_u16_d16", READ),
        ("read_u16_d16_hi", READ),
    ];
    rows.extend((0..).zip(halves).map(|(next, (name, registers))| {
        row(name, 160 + next, registers)
            .moved_on_vi(84 + next)
            .since(Gfx9)
    }));
    rows
}
