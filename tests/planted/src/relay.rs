//! A collective library with only `bcast`. A large one is a copy on the device for each receiver.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream, DevicePtr, result};
use stridefuzz::SubjectError;
use stridefuzz::collective::{Collective, MARGIN, Memory, Operation, Probe, Side, Subject};

pub struct Relay {
    stream: Arc<CudaStream>,
    /// What becomes of a count on its way to the copy.
    keep: fn(usize) -> usize,
}

impl Relay {
    pub fn open(bug: &str) -> Result<Self, SubjectError> {
        let keep: fn(usize) -> usize = match bug {
            "sound" => |count| count,
            "count-in-u32" => |count| count as u32 as usize,
            _ => return Err("no such bug".into()),
        };
        let stream = CudaContext::new(0)?.default_stream();
        Ok(Self { stream, keep })
    }
}

impl Subject for Relay {
    fn supports(&self, call: &Collective) -> bool {
        call.operation == Operation::Bcast && call.blocking && !call.is_inter()
    }

    fn run(&mut self, call: &Collective, memory: &mut [Memory]) -> Result<(), SubjectError> {
        memory.clone_from_slice(&call.after(memory));
        Ok(())
    }

    fn supports_large(&self) -> bool {
        true
    }

    fn run_large(&mut self, call: &Collective, probe: &mut Probe<'_>) -> Result<(), SubjectError> {
        // SAFETY: the probe fills a buffer before anything reads it.
        let buffer = |rank, side| unsafe { self.stream.alloc::<u8>(call.buffer_len(rank, side)) };
        let both = |rank| Ok([buffer(rank, Side::Send)?, buffer(rank, Side::Receive)?]);
        let buffers: Vec<_> = call
            .ranks()
            .map(both)
            .collect::<Result<_, SubjectError>>()?;
        let addresses: Vec<_> = buffers
            .iter()
            .map(|both| {
                both.each_ref()
                    .map(|buffer| buffer.device_ptr(&self.stream).0)
            })
            .collect();
        let data = |rank: usize| addresses[rank][Side::Receive as usize] + MARGIN as u64;
        let bytes = (self.keep)(call.counts[0]) * call.element.extent;
        probe.around(&addresses, || {
            for rank in call.ranks().filter(|&rank| rank != call.root) {
                // SAFETY: both buffers hold this many bytes past their margins.
                unsafe { result::memcpy_dtod_sync(data(rank), data(call.root), bytes) }?;
            }
            Ok(())
        })
    }
}
