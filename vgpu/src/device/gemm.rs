//! `C = alpha * A * B + beta * C` on column-major matrices, with the checks that a kernel gets.
//! It sums in f64 and rounds once, whatever the precision asked for.

use super::{Device, routine_fault};
use crate::exec::context::Stop;
use crate::float::{Format, Rounding};
use crate::memory::{Allocation, Allocations, Memory, State, amount};
use crate::report::{Fault, FaultKind};

type Checked<T = ()> = Result<T, Box<Fault>>;

/// A number, and the worst state of the bytes that it came from.
type Value = (f64, State);

pub fn size(format: Format) -> usize {
    (format.sign().ilog2() as usize + 1) / 8
}

fn bits(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

#[derive(Clone, Copy)]
pub enum Scalar {
    Given(f64),
    /// In device memory.
    At(u64, Format),
}

impl Scalar {
    pub fn of(bytes: &[u8], format: Format) -> Self {
        Self::Given(format.decode(bits(bytes)))
    }

    fn load(self, memory: &mut Memory) -> Checked<Value> {
        match self {
            Self::Given(value) => Ok((value, State::Defined)),
            Self::At(address, format) => {
                let (bits, state) = word(memory, address, size(format), "reads a scalar of")?;
                Ok((format.decode(bits), state))
            }
        }
    }
}

fn word(memory: &mut Memory, address: u64, len: usize, action: &str) -> Checked<(u64, State)> {
    let (allocation, offset) = memory.allocations.range(address, len as u64, action)?;
    let (mut bytes, mut worst) = ([0; 8], State::Defined);
    allocation.read(offset, &mut bytes[..len], |_, state| {
        worst = worst.max(state)
    });
    Ok((bits(&bytes), worst))
}

#[derive(Clone, Copy)]
pub struct Matrix {
    pub address: u64,
    pub format: Format,
    /// Whether it is stored as the transpose of what is multiplied.
    pub transposed: bool,
    /// Elements from one stored column to the next.
    pub leading: i64,
    /// Elements from one matrix of the batch to the next. Without it, `address` is that of a
    /// pointer to each.
    pub stride: Option<i64>,
}

/// A matrix with its name and the shape in which it is stored.
struct Stored {
    matrix: Matrix,
    name: char,
    rows: usize,
    columns: usize,
}

impl Stored {
    fn new(matrix: Matrix, name: char, shape: [usize; 2]) -> Checked<Self> {
        let [rows, columns] = if matrix.transposed {
            [shape[1], shape[0]]
        } else {
            shape
        };
        if matrix.leading < rows.max(1) as i64 {
            let (ld, leading) = (name.to_ascii_lowercase(), matrix.leading);
            let detail = format!(
                "is given ld{ld} = {leading}, which must be at least {}",
                rows.max(1)
            );
            return Err(Fault::new(FaultKind::LaunchLimit, detail).into());
        }
        Ok(Self {
            matrix,
            name,
            rows,
            columns,
        })
    }

    /// Where the batch's `index`th matrix starts.
    fn start(&self, memory: &mut Memory, index: u64) -> Checked<u64> {
        let (
            Matrix {
                address,
                format,
                stride,
                ..
            },
            name,
        ) = (self.matrix, self.name);
        let size = size(format) as u64;
        let start = match stride {
            Some(stride) => address.wrapping_add((stride as u64).wrapping_mul(index * size)),
            None => match word(
                memory,
                address.wrapping_add(8 * index),
                8,
                &format!("reads a pointer to {name} as"),
            )? {
                (pointer, State::Defined) => pointer,
                _ => {
                    return Err(Fault::new(
                        FaultKind::Uninitialized,
                        format!("reads an undefined pointer to {name}"),
                    )
                    .into());
                }
            },
        };
        if !start.is_multiple_of(size) {
            let detail = format!(
                "is given {name} at an address that is not a multiple of {}",
                amount(size)
            );
            return Err(Fault::new(FaultKind::Misaligned, detail).into());
        }
        Ok(start)
    }

    /// The allocation that holds a matrix that is not empty, and the offset of each column in it.
    fn locate<'a>(
        &self,
        allocations: &'a mut Allocations,
        start: u64,
        verb: &str,
    ) -> Checked<(&'a mut Allocation, impl Iterator<Item = u64> + use<>)> {
        let (
            size,
            leading,
            Self {
                name,
                rows,
                columns,
                ..
            },
        ) = (
            size(self.matrix.format) as u64,
            self.matrix.leading as u64,
            self,
        );
        let span = ((*columns as u64 - 1) * leading + *rows as u64).saturating_mul(size);
        let action = format!("{verb} {name} ({rows} x {columns}, leading dimension {leading}) as");
        let (allocation, offset) = allocations.range(start, span, &action)?;
        Ok((
            allocation,
            (0..*columns as u64).map(move |column| offset + column * leading * size),
        ))
    }

    /// The elements, a stored column after another, or else a row after another.
    fn load(&self, memory: &mut Memory, index: u64, by_rows: bool) -> Checked<Vec<Value>> {
        let (format, size, start) = (
            self.matrix.format,
            size(self.matrix.format),
            self.start(memory, index)?,
        );
        let (allocation, offsets) = self.locate(&mut memory.allocations, start, "reads")?;
        let mut values = vec![(0.0, State::Defined); self.rows * self.columns];
        let mut bytes = vec![0; self.rows * size];
        for (column, offset) in offsets.enumerate() {
            let place = |row| {
                if by_rows {
                    row * self.columns + column
                } else {
                    column * self.rows + row
                }
            };
            allocation.read(offset, &mut bytes, |at, state| {
                let worst = &mut values[place(at / size)].1;
                *worst = state.max(*worst);
            });
            for (row, element) in bytes.chunks(size).enumerate() {
                values[place(row)].0 = format.decode(bits(element));
            }
        }
        Ok(values)
    }

    fn store(
        &self,
        memory: &mut Memory,
        index: u64,
        element: impl Fn(usize, usize) -> Value,
    ) -> Checked {
        let (format, size, start) = (
            self.matrix.format,
            size(self.matrix.format),
            self.start(memory, index)?,
        );
        let (allocation, offsets) = self.locate(&mut memory.allocations, start, "writes")?;
        for (column, offset) in offsets.enumerate() {
            let (mut bytes, mut states) = (Vec::new(), Vec::new());
            for (value, state) in (0..self.rows).map(|row| element(row, column)) {
                bytes.extend(&format.encode(value, Rounding::NearestEven).to_le_bytes()[..size]);
                states.resize(bytes.len(), state);
            }
            allocation.write(offset, &bytes, &mut memory.pool);
            allocation.write_states(offset, &states, &mut memory.pool);
        }
        Ok(())
    }
}

/// A matrix is held whole, at 16 bytes an element.
const MAX_ELEMENTS: usize = 1 << 26;
/// A product cannot be run in part, so a sampled run takes only those that cost milliseconds.
const MAX_SAMPLED_PRODUCTS: u64 = 1 << 20;

pub struct Gemm {
    /// The routine, which a report names as the kernel.
    pub name: &'static str,
    /// A is m x k, and B is k x n.
    pub sizes: [usize; 3],
    pub scalars: [Scalar; 2],
    pub matrices: [Matrix; 3],
    /// How many products the batch has.
    pub count: u64,
}

impl Gemm {
    pub fn run(&self, device: &mut Device) -> Result<(), Box<Stop>> {
        let [m, n, k] = self.sizes;
        let products = [m, n, k.max(1)]
            .iter()
            .fold(self.count, |all, &size| all.saturating_mul(size as u64));
        let largest = [[m, k], [k, n], [m, n]].map(|[rows, columns]| rows.saturating_mul(columns));
        let is_too_large = largest.iter().any(|&elements| elements > MAX_ELEMENTS)
            || device.executor.huge.sampling.is_some() && products > MAX_SAMPLED_PRODUCTS;
        // A step of a kernel does the work of a warp.
        if is_too_large || products / 32 > device.step_budget {
            return Err(Stop::Inconclusive(format!(
                "{} of {m} x {k} by {k} x {n} is too large to run",
                self.name
            ))
            .into());
        }
        self.multiply(&mut device.memory)
            .map_err(|fault| routine_fault(self.name, *fault))
    }

    fn multiply(&self, memory: &mut Memory) -> Checked {
        let ([m, n, k], [a, b, c]) = (self.sizes, self.matrices);
        let (a, b, c) = (
            Stored::new(a, 'A', [m, k])?,
            Stored::new(b, 'B', [k, n])?,
            Stored::new(c, 'C', [m, n])?,
        );
        if m == 0 || n == 0 {
            return Ok(());
        }
        let (alpha, beta) = (self.scalars[0].load(memory)?, self.scalars[1].load(memory)?);
        // An operand whose factor is zero need not be valid.
        let k = if alpha.0 == 0.0 { 0 } else { k };
        for index in 0..self.count {
            let mut load = |matrix: &Stored, used: bool, by_rows| {
                if used {
                    matrix.load(memory, index, by_rows)
                } else {
                    Ok(Vec::new())
                }
            };
            let rows = load(&a, k != 0, !a.matrix.transposed)?;
            let columns = load(&b, k != 0, b.matrix.transposed)?;
            let old = load(&c, beta.0 != 0.0, false)?;
            c.store(memory, index, |row, column| {
                let pairs = rows[row * k..][..k].iter().zip(&columns[column * k..][..k]);
                let sum = pairs.fold((0.0, State::Defined), |sum: Value, (a, b)| {
                    (sum.0 + a.0 * b.0, sum.1.max(a.1).max(b.1))
                });
                let old = old.get(column * m + row).copied().unwrap_or_default();
                (
                    alpha.0 * sum.0 + beta.0 * old.0,
                    sum.1.max(old.1).max(alpha.1).max(beta.1),
                )
            })?;
        }
        Ok(())
    }
}
