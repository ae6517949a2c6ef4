//! Matrices that a warp holds between its lanes.

use std::ops::Range;

use super::access::{Chunk, Request};
use super::context::{Context, Step};
use super::program::{Op, Reg, ZERO};
use super::undefined::Undefined;
use super::warp::Warp;
use crate::float::{Format, Rounding};
use crate::lanes::{self, WARP};
use crate::memory::State;
use crate::ptx::Type;

/// Rows and columns.
pub type Shape = (usize, usize);

#[derive(Clone, Copy)]
pub enum Layout {
    /// Tiles of eight rows, going down and then across. Four lanes share a row of a tile, with
    /// `run` adjacent elements each.
    Tiles { run: usize, transposed: bool },
    /// Four separate matrices, each in two quads of lanes, with a line or half a line to a lane.
    Quads { transposed: bool },
    /// The 32-bit sums of those.
    QuadSums,
}

/// How a matrix lies in registers.
#[derive(Clone, Copy)]
pub struct Fragment {
    pub ty: Type,
    pub shape: Shape,
    pub layout: Layout,
    /// In each lane. Those past the lane's share repeat it.
    pub elements: usize,
}

impl Fragment {
    fn per_register(self) -> usize {
        (32 / self.ty.bits() as usize).max(1)
    }

    pub fn registers(self) -> usize {
        self.elements / self.per_register()
    }

    /// The elements in the `register`th register, each with its shift there.
    fn in_register(self, register: usize) -> impl Iterator<Item = (usize, u32)> {
        (0..self.per_register()).map(move |at| {
            (
                register * self.per_register() + at,
                at as u32 * self.ty.bits(),
            )
        })
    }

    /// Which of the separate matrices a lane's element is in, and its row and column there.
    fn place(self, lane: usize, element: usize) -> (usize, usize, usize) {
        let (quads, upper) = (lane / 4 % 4, lane / 16 * 4);
        let (Layout::Tiles { transposed, .. } | Layout::Quads { transposed }) = self.layout else {
            return (
                quads,
                (lane & 1) + (element & 2) + upper,
                (element & 5) + (lane & 2),
            );
        };
        let (rows, columns) = if transposed {
            (self.shape.1, self.shape.0)
        } else {
            self.shape
        };
        let (which, row, column) = match self.layout {
            Layout::Tiles { run, .. } => {
                let (tile, down) = (element / run, (rows / 8).max(1));
                (
                    0,
                    lane / 4 + tile % down * 8,
                    (tile / down * 4 + lane % 4) * run + element % run,
                )
            }
            _ if rows == 8 => (quads, lane % 4 + upper, element),
            _ => (quads, lane % 4, element + upper),
        };
        let (row, column) = (row % rows, column % columns);
        if transposed {
            (which, column, row)
        } else {
            (which, row, column)
        }
    }

    fn decode(self, bits: u64) -> f64 {
        match Format::of(self.ty) {
            Some(format) => format.decode(bits & self.ty.mask()),
            None if self.ty == Type::Tf32 => Format::F32.decode(bits & !0x1fff),
            None => self.ty.integer(bits) as f64,
        }
    }
}

/// One lane of a register; undefined if the lane takes no part.
fn offered(warp: &Warp, op: &Op, lanes: u32, reg: Reg, lane: usize) -> (u64, Undefined) {
    let absent = Undefined::new(State::Unwritten, op.index);
    (
        warp.registers.get(reg, lane),
        if lanes::has(lanes, lane) {
            warp.registers.undefined(reg, lane)
        } else {
            absent
        },
    )
}

/// An operand of a multiplication, put together.
#[derive(Default)]
pub struct Matrix {
    shape: Shape,
    cells: Vec<(f64, Undefined)>,
}

impl Matrix {
    fn index(&self, (which, row, column): (usize, usize, usize)) -> usize {
        (which * self.shape.0 + row) * self.shape.1 + column
    }

    /// The inputs of `op` are the fragment.
    pub fn assemble(&mut self, fragment: Fragment, warp: &Warp, op: &Op, lanes: u32) {
        self.shape = fragment.shape;
        self.cells
            .resize(4 * self.shape.0 * self.shape.1, (0.0, Undefined::NONE));
        for (register, &reg) in op.inputs[..fragment.registers()].iter().enumerate() {
            for lane in 0..WARP {
                let (bits, undefined) = offered(warp, op, lanes, reg, lane);
                for (element, shift) in fragment.in_register(register) {
                    let at = self.index(fragment.place(lane, element));
                    self.cells[at] = (
                        fragment.decode(bits >> shift),
                        undefined.within(fragment.ty.mask() << shift),
                    );
                }
            }
        }
    }
}

/// Puts the `wanted` registers of A * B + C in the outputs. PTX leaves the order and the rounding
/// of the sums open; here they are made in `f64` and rounded at the end.
pub fn multiply(
    [a, b, c]: &[Matrix; 3],
    result: Fragment,
    wanted: Range<usize>,
    saturates: bool,
    warp: &mut Warp,
    op: &Op,
    lanes: u32,
) {
    for (register, &output) in wanted.zip(&op.outputs) {
        for lane in lanes::each(lanes) {
            let mut packed = (0, Undefined::NONE);
            for (element, shift) in result.in_register(register) {
                let place @ (which, row, column) = result.place(lane, element);
                let (mut sum, mut undefined) = c.cells[c.index(place)];
                for k in 0..a.shape.1 {
                    let (a, b) = (
                        a.cells[a.index((which, row, k))],
                        b.cells[b.index((which, k, column))],
                    );
                    (sum, undefined) = (a.0.mul_add(b.0, sum), undefined.or(a.1).or(b.1));
                }
                let bits = match Format::of(result.ty) {
                    Some(format) => format.encode(sum, Rounding::NearestEven),
                    None if saturates => result.ty.saturate(sum as i128),
                    None => sum as i64 as u64,
                };
                insert(&mut packed, (bits, undefined), result.ty.mask(), shift);
            }
            warp.registers.set(output, lane, packed.0, packed.1);
        }
    }
}

/// Adds the `mask` bits of `part` to a register that is being packed.
fn insert(packed: &mut (u64, Undefined), part: (u64, Undefined), mask: u64, shift: u32) {
    let bits = packed.1.bits | (part.1.bits & mask) << shift;
    *packed = (
        packed.0 | (part.0 & mask) << shift,
        Undefined {
            bits,
            ..packed.1.or(part.1.within(mask))
        },
    );
}

fn extract((bits, undefined): (u64, Undefined), shift: u32) -> (u64, Undefined) {
    (
        bits >> shift,
        Undefined {
            bits: undefined.bits >> shift,
            ..undefined
        },
    )
}

/// The warp makes these accesses as one, so they are ordered with all its others.
fn as_one(
    warp: &mut Warp,
    context: &mut Context,
    lanes: u32,
    access: impl FnOnce(&mut Warp, &mut Context) -> Step,
) -> Step {
    context
        .order
        .warp_barrier(warp.index, lanes, warp.alive == lanes);
    access(warp, context)?;
    context
        .order
        .warp_barrier(warp.index, lanes, warp.alive == lanes);
    Ok(())
}

/// Loads one register of a fragment, or if `op` has no output stores it. The inputs are the
/// address, the stride in elements, and the register to store.
pub fn transfer_fragment(
    fragment: Fragment,
    register: usize,
    by_rows: bool,
    warp: &mut Warp,
    context: &mut Context,
    op: &Op,
    lanes: u32,
) -> Step {
    context.require_defined(warp, op, lanes, op.inputs[1], "takes an address from")?;
    let bytes = usize::from(op.access.element);
    as_one(warp, context, lanes, |warp, context| {
        for lane in lanes::each(lanes) {
            let (start, stride) = (
                Request::new(warp, context, op, lane, 0, op.access)?,
                warp.registers.get(op.inputs[1], lane),
            );
            let mut packed = (0, Undefined::NONE);
            for (element, shift) in fragment.in_register(register) {
                let (_, row, column) = fragment.place(lane, element);
                let (line, along) = if by_rows {
                    (row, column)
                } else {
                    (column, row)
                };
                let address = start
                    .address
                    .wrapping_add((line as u64 * stride + along as u64) * bytes as u64);
                let request = Request { address, ..start };
                if op.outputs[0] == ZERO {
                    let (mut chunk, (value, undefined)) = (
                        Chunk::default(),
                        extract(offered(warp, op, lanes, op.inputs[2], lane), shift),
                    );
                    chunk.set(0, bytes, value, undefined);
                    context.store(warp, request, &chunk)?;
                } else {
                    insert(
                        &mut packed,
                        context.load(warp, request)?.get(0, bytes, op.index),
                        fragment.ty.mask(),
                        shift,
                    );
                }
            }
            if op.outputs[0] != ZERO {
                warp.registers.set(op.outputs[0], lane, packed.0, packed.1);
            }
        }
        Ok(())
    })
}

/// The rows of an 8 by 8 tile of 16 bits.
type Tile = [Chunk; 8];

fn tile_place(transposed: bool, lane: usize, half: usize) -> (usize, usize) {
    let (row, column) = (lane / 4, lane % 4 * 2 + half);
    if transposed {
        (column, row)
    } else {
        (row, column)
    }
}

fn gather_tile(warp: &Warp, op: &Op, lanes: u32, reg: Reg, transposed: bool) -> Tile {
    let mut tile = Tile::default();
    for (lane, half) in (0..2 * WARP).map(|at| (at / 2, at % 2)) {
        let (row, column) = tile_place(transposed, lane, half);
        let (value, undefined) = extract(offered(warp, op, lanes, reg, lane), 16 * half as u32);
        tile[row].set(column, 2, value, undefined);
    }
    tile
}

fn deal_tile(warp: &mut Warp, op: &Op, lanes: u32, reg: Reg, transposed: bool, tile: &[Chunk]) {
    for lane in lanes::each(lanes) {
        let mut packed = (0, Undefined::NONE);
        for half in 0..2 {
            let (row, column) = tile_place(transposed, lane, half);
            insert(
                &mut packed,
                tile[row].get(column, 2, op.index),
                0xffff,
                16 * half as u32,
            );
        }
        warp.registers.set(reg, lane, packed.0, packed.1);
    }
}

pub fn transpose(warp: &mut Warp, _: &mut Context, op: &Op, lanes: u32) -> Step {
    let tile = gather_tile(warp, op, lanes, op.inputs[0], true);
    deal_tile(warp, op, lanes, op.outputs[0], false, &tile);
    Ok(())
}

/// The lanes that give the addresses of the rows of `count` tiles.
fn row_lanes(count: usize, lanes: u32) -> impl Iterator<Item = usize> {
    lanes::each(lanes).take_while(move |&lane| lane < 8 * count)
}

pub fn load_tiles(
    count: usize,
    transposed: bool,
    warp: &mut Warp,
    context: &mut Context,
    op: &Op,
    lanes: u32,
) -> Step {
    as_one(warp, context, lanes, |warp, context| {
        let mut rows = [Chunk {
            states: [State::Unwritten; _],
            ..Chunk::default()
        }; WARP];
        for lane in row_lanes(count, lanes) {
            rows[lane] =
                context.load(warp, Request::new(warp, context, op, lane, 0, op.access)?)?;
        }
        for (&output, tile) in op.outputs[..count].iter().zip(rows.chunks(8)) {
            deal_tile(warp, op, lanes, output, transposed, tile);
        }
        Ok(())
    })
}

pub fn store_tiles(
    count: usize,
    transposed: bool,
    warp: &mut Warp,
    context: &mut Context,
    op: &Op,
    lanes: u32,
) -> Step {
    as_one(warp, context, lanes, |warp, context| {
        let rows: Vec<Chunk> = op.inputs[1..=count]
            .iter()
            .flat_map(|&reg| gather_tile(warp, op, lanes, reg, transposed))
            .collect();
        row_lanes(count, lanes).try_for_each(|lane| {
            context.store(
                warp,
                Request::new(warp, context, op, lane, 0, op.access)?,
                &rows[lane],
            )
        })
    })
}
