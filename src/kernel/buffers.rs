//! A case's buffers on the device.
//!
//! The virtual GPU is told where the elements are, and every other byte stays undefined. A card
//! checks nothing, so there those bytes and a guard zone on each side hold a poison.

use stridefuzz_vgpu::{Buffer, VirtualGpu};

use super::driver::{Driver, DriverError};
use super::extent::Runs;
use super::plan::{FEW_ELEMENTS, Plan};
use super::spec::{Access, FULL_ALIGNMENT};
use crate::SubjectError;
use crate::device_memory::DeviceMemory;

/// A multiple of the alignment that a fresh allocation has, and longer than most rows.
pub const GUARD_BYTES: u64 = 16 << 10;

/// As a float or an integer, this is far from every small value.
pub const POISON: u8 = 0x7b;

/// A card's allocation up to this size is searched whole for stray writes, and a larger one at its ends.
const MAX_SEARCHED: u64 = 16 << 20;

pub struct DeviceBuffer<'a> {
    driver: &'a Driver,
    plan: &'a Plan<'a>,
    /// The argument's position.
    pub index: usize,
    runs: Runs,
    allocation: u64,
    len: u64,
    /// Where the first element is in the allocation.
    start: u64,
}

impl<'a> DeviceBuffer<'a> {
    /// Allocates and fills the argument at `index`, which must be a buffer.
    pub fn new(
        driver: &'a Driver,
        gpu: Option<&'static VirtualGpu>,
        plan: &'a Plan<'a>,
        index: usize,
    ) -> Result<Self, SubjectError> {
        let (arg, extent) = (&plan.spec.args[index], &plan.extents[index]);
        let (declared, size) = (
            arg.buffer().expect("it is a buffer"),
            arg.dtype.size() as u64,
        );
        let guard = if gpu.is_some() { 0 } else { GUARD_BYTES };
        let bytes = extent.span() * size + extent.pad;
        // The driver makes no empty allocation, so an empty buffer lies at the end of a short one.
        let lead = if bytes == 0 { FULL_ALIGNMENT } else { 0 };
        let start = guard + lead + plan.choices[index].offset;
        let len = start + bytes + guard;
        let buffer = Self {
            driver,
            plan,
            index,
            runs: extent.runs(),
            allocation: driver.allocate(len)?,
            len,
            start,
        };
        match gpu {
            Some(gpu) => {
                let steps: Vec<_> = buffer
                    .runs
                    .steps
                    .iter()
                    .map(|&[count, stride]| [count, stride * size])
                    .collect();
                let (label, writable) = (
                    &format!("argument {}", arg.name),
                    declared.access != Access::In,
                );
                gpu.describe_buffer(
                    buffer.allocation,
                    &Buffer {
                        label,
                        writable,
                        start,
                        run: buffer.run_bytes(),
                        steps: &steps,
                    },
                );
            }
            None => driver.fill(buffer.allocation, POISON, len)?,
        }
        // Its gaps are filled too, since there may be billions of them.
        if plan.is_sampled()
            && extent.count() > FEW_ELEMENTS
            && (gpu.is_some() || len > MAX_SEARCHED)
        {
            if declared.zeroed {
                driver.fill(buffer.address(), 0, extent.span() * size)?;
            } else if let Some(fill) = plan.fill(index) {
                DeviceMemory(gpu).fill_from(
                    buffer.allocation,
                    start,
                    arg.dtype,
                    extent.span(),
                    fill,
                )?;
            }
            return Ok(buffer);
        }
        if declared.zeroed {
            buffer.run_offsets().try_for_each(|offset| {
                driver.fill(buffer.allocation + offset, 0, buffer.run_bytes())
            })?;
        }
        buffer
            .input_runs()
            .try_for_each(|(offset, bytes)| driver.upload(buffer.allocation + offset, &bytes))?;
        Ok(buffer)
    }

    pub fn address(&self) -> u64 {
        self.allocation + self.start
    }

    /// The address of the element with this row-major number.
    pub fn address_of(&self, number: u64) -> u64 {
        self.address() + self.plan.extents[self.index].position_of(number) * self.size() as u64
    }

    /// Some of the positions at which the threads that ran have stored.
    pub fn stored(&self, memory: DeviceMemory) -> Vec<u64> {
        let offsets = memory.stored(self.allocation, self.plan.spec.args[self.index].dtype);
        let first = self.start / self.size() as u64;
        let mut positions: Vec<_> = offsets
            .into_iter()
            .filter_map(|offset| offset.checked_sub(first))
            .collect();
        positions.sort_unstable();
        positions
    }

    fn size(&self) -> usize {
        self.plan.spec.args[self.index].dtype.size()
    }

    fn run_bytes(&self) -> u64 {
        self.runs.len * self.size() as u64
    }

    /// Where each run starts in the allocation.
    fn run_offsets(&self) -> impl Iterator<Item = u64> {
        self.runs
            .starts()
            .into_iter()
            .map(|position| self.start + position * self.size() as u64)
    }

    /// Each run's offset and contents, if the buffer is an input.
    fn input_runs(&self) -> impl Iterator<Item = (u64, Vec<u8>)> {
        let offset = |position: u64| self.start + position * self.size() as u64;
        self.plan
            .input_runs(self.index, &self.runs)
            .map(move |(position, bytes)| (offset(position), bytes))
    }

    /// The elements' bits, in row-major order.
    pub fn download(&self) -> Result<Vec<u64>, DriverError> {
        let mut packed = Vec::new();
        for offset in self.run_offsets() {
            let end = packed.len();
            packed.resize(end + self.run_bytes() as usize, 0);
            self.driver
                .download(&mut packed[end..], self.allocation + offset)?;
        }
        let element = |position: u64| {
            let bytes = &packed[position as usize * self.size()..][..self.size()];
            bytes
                .iter()
                .rev()
                .fold(0, |bits, &byte| bits << 8 | u64::from(byte))
        };
        Ok(self.plan.extents[self.index]
            .packed_positions(&self.runs)
            .into_iter()
            .map(element)
            .collect())
    }

    /// On a card: how far from the buffer's start a byte lies that the kernel had no right to change.
    pub fn first_stray_write(&self) -> Result<Option<i64>, DriverError> {
        let is_whole = self.len <= MAX_SEARCHED;
        let windows = if is_whole {
            [0..self.len, 0..0]
        } else {
            [0..self.start, self.len - GUARD_BYTES..self.len]
        };
        for window in windows.into_iter().filter(|window| !window.is_empty()) {
            let mut now = vec![0; (window.end - window.start) as usize];
            self.driver
                .download(&mut now, self.allocation + window.start)?;
            let mut right = vec![POISON; now.len()];
            let run = |offset: u64| offset as usize..(offset + self.run_bytes()) as usize;
            match self.plan.spec.args[self.index]
                .buffer()
                .map(|buffer| buffer.access)
            {
                _ if !is_whole => {}
                Some(Access::In) => self
                    .input_runs()
                    .for_each(|(offset, bytes)| right[run(offset)].copy_from_slice(&bytes)),
                _ => self
                    .run_offsets()
                    .for_each(|offset| right[run(offset)].copy_from_slice(&now[run(offset)])),
            }
            if now != right {
                let changed = now
                    .iter()
                    .zip(&right)
                    .take_while(|(now, right)| now == right)
                    .count();
                return Ok(Some(
                    (window.start + changed as u64) as i64 - self.start as i64,
                ));
            }
        }
        Ok(None)
    }
}

impl Plan<'_> {
    /// The position and the bytes of each run of an argument, if it is an input.
    pub fn input_runs(
        &self,
        index: usize,
        runs: &Runs,
    ) -> impl Iterator<Item = (u64, Vec<u8>)> + use<> {
        let (fill, dtype, len) = (self.fill(index), self.spec.args[index].dtype, runs.len);
        let starts = if fill.is_some() {
            runs.starts()
        } else {
            Vec::new()
        };
        starts.into_iter().filter_map(move |start| {
            let (fill, mut bytes) = (
                fill.as_ref()?,
                Vec::with_capacity(len as usize * dtype.size()),
            );
            for position in start..start + len {
                bytes.extend_from_slice(
                    &fill.element(dtype, position).to_le_bytes()[..dtype.size()],
                );
            }
            Some((start, bytes))
        })
    }
}

impl Drop for DeviceBuffer<'_> {
    fn drop(&mut self) {
        // It fails only once a kernel has ended a card's context, which has been reported.
        let _ = self.driver.free(self.allocation);
    }
}
