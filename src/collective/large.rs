//! Calls that are too large to hold: buffers are formulas, and only chosen numbers are read back.

use stridefuzz_oracles::collective::{Answer, Collective, MARGIN, Side};

use super::Subject;
use super::compare::Difference;
use crate::device_memory::{DeviceMemory, Element, landmarks};
use crate::sizes::HUGE;
use crate::{Agreement, Failure, Finding, Monitor, SubjectError, Verdict};

/// Fills and reads a subject's buffers where they lie on the device.
///
/// ```
/// # use stridefuzz::{SubjectError, collective::*};
/// # fn allocate(_: usize) -> u64 { 0 }
/// # fn launch(_: &Collective, _: &[[u64; 2]]) -> Result<(), SubjectError> { Ok(()) }
/// fn run_large(call: &Collective, probe: &mut Probe<'_>) -> Result<(), SubjectError> {
///     let buffers = |rank| [Side::Send, Side::Receive].map(|side| allocate(call.buffer_len(rank, side)));
///     let addresses: Vec<_> = call.ranks().map(buffers).collect();
///     probe.around(&addresses, || launch(call, &addresses))
/// }
/// ```
pub struct Probe<'a> {
    call: &'a Collective,
    memory: DeviceMemory,
    readings: Vec<Reading>,
}

/// A number that is known after the call, and that the oracle has an answer for.
struct Reading {
    rank: usize,
    side: Side,
    position: u64,
    is_result: bool,
    expected: u64,
    /// `None` if it is undefined.
    got: Option<u64>,
}

pub(super) fn judge(
    subject: &mut impl Subject,
    call: &Collective,
    monitor: &mut Monitor,
) -> Verdict {
    let mut probe = Probe {
        call,
        memory: DeviceMemory(monitor.gpu()),
        readings: Vec::new(),
    };
    // The seed is from the case alone, so that a replay runs the same blocks.
    let outcome = monitor.sampling(Some(call.elements() as u64), |monitor| {
        monitor.call(&call.name(), || subject.run_large(call, &mut probe))
    });
    match outcome {
        Ok(()) | Err(Failure::Error(_) | Failure::Panic(_)) if monitor.downloaded_unknown() => {
            Verdict::Inconclusive("the subject read a value from blocks that were skipped".into())
        }
        Ok(()) => probe.verdict(),
        Err(failure) => failure.into_verdict(&call.name()),
    }
}

impl Probe<'_> {
    /// Fills the buffers, lets `make_call` run, and reads them. `addresses` has each rank's send
    /// buffer and its receive buffer.
    ///
    /// ```
    /// # use stridefuzz::{SubjectError, collective::*};
    /// # fn launch() -> Result<(), SubjectError> { Ok(()) }
    /// fn with_two_ranks(probe: &mut Probe<'_>, a: [u64; 2], b: [u64; 2]) -> Result<(), SubjectError> {
    ///     probe.around(&[a, b], launch)
    /// }
    /// ```
    pub fn around(
        &mut self,
        addresses: &[[u64; 2]],
        make_call: impl FnOnce() -> Result<(), SubjectError>,
    ) -> Result<(), SubjectError> {
        let (call, dtype) = (self.call, self.call.element.dtype);
        if addresses.len() != call.ranks().len() {
            return Err("each rank needs the addresses of its buffers".into());
        }
        let buffers = call.ranks().flat_map(|rank| {
            [Side::Receive, Side::Send].map(|side| {
                let count = call.buffer_len(rank, side) / dtype.size();
                (rank, side, addresses[rank][side as usize], count as u64)
            })
        });
        for (rank, side, address, count) in buffers.clone() {
            self.memory
                .fill(address, dtype, count, call.formula(rank, side))?;
        }
        make_call()?;
        for (rank, side, address, count) in buffers {
            let answer = call.answers(rank, side);
            for position in self.worth_reading(rank, side, address, count) {
                let got = match self
                    .memory
                    .read(address + position * dtype.size() as u64, dtype)?
                {
                    Element::Bits(bits) => Some(bits),
                    Element::Undefined => None,
                    Element::Unknown => continue,
                };
                let (is_result, expected) = match answer(position) {
                    Answer::Result(bits) => (true, bits),
                    Answer::Kept(bits) => (false, bits),
                    Answer::Open => continue,
                };
                self.readings.push(Reading {
                    rank,
                    side,
                    position,
                    is_result,
                    expected,
                    got,
                });
            }
        }
        Ok(())
    }

    /// The landmarks of a buffer of `count` numbers and of each block in it, and what was stored.
    fn worth_reading(&self, rank: usize, side: Side, address: u64, count: u64) -> Vec<u64> {
        let (call, dtype) = (self.call, self.call.element.dtype);
        let mut positions = self.memory.stored(address, dtype);
        positions.extend(landmarks(count, dtype));
        for block in call
            .role(rank)
            .blocks(side)
            .map(|&block| call.positions(block))
        {
            let inside = landmarks(block.end - block.start, dtype);
            positions.extend(inside.into_iter().map(|offset| block.start + offset));
            positions.extend([block.start - 1, block.end]);
        }
        positions.sort_unstable();
        positions.dedup();
        positions
    }

    fn verdict(&self) -> Verdict {
        let (call, dtype) = (self.call, self.call.element.dtype);
        // A misplaced result also overwrites other bytes. Looking at results first keeps that one cause.
        let wrong = self.readings.iter().filter(|reading| reading.is_wrong());
        if let Some(first) = wrong.min_by_key(|reading| (reading.got.is_some(), !reading.is_result))
        {
            return self.describe(first).into();
        }
        // A number that was right before the call says nothing about it.
        let has_changed = |reading: &Reading| {
            let before = call.formula(reading.rank, reading.side);
            reading.expected != before.element(dtype, reading.position)
        };
        if !self.readings.iter().any(has_changed) {
            return Verdict::Inconclusive("no value of a huge case could be compared".into());
        }
        Verdict::Agree(Agreement {
            refused: false,
            huge: call.reach() as u64 >= HUGE,
        })
    }

    fn describe(&self, first: &Reading) -> Finding {
        let (element, rank) = (self.call.element, first.rank);
        let size = element.dtype.size();
        let offset = first.position as usize * size;
        let difference = if first.is_result {
            let results = self
                .readings
                .iter()
                .filter(|reading| reading.rank == rank && reading.is_result);
            let wrong = results.clone().filter(|reading| reading.is_wrong()).count();
            let tally = format!(
                "{wrong} of the {} numbers that were read differ",
                results.count()
            );
            let values = [first.expected, first.got.unwrap_or_default()];
            Difference::in_result(element, rank, (offset - MARGIN) / size, values, &tally)
        } else {
            let byte = first
                .got
                .map_or(0, |got| (got ^ first.expected).trailing_zeros() / 8);
            Difference::elsewhere(rank, first.side, offset + byte as usize)
        };
        match first.got {
            Some(_) => difference.into_finding(self.call),
            None => difference.into_undefined(self.call),
        }
    }
}

impl Reading {
    fn is_wrong(&self) -> bool {
        self.got != Some(self.expected)
    }
}
