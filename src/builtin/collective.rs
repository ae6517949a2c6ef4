//! The built-in engine as a collective subject.

use stridefuzz_engine::collective::{self as engine, Combine, RankBuffer, Span};
use stridefuzz_engine::{Device, Error, Result};

use crate::collective::{
    Block, Collective, Image, MARGIN, Memory, Operation, Probe, Reduction, Side, Subject,
};
use crate::{SubjectError, Unsupported};

pub struct Collectives {
    device: Device,
}

impl Collectives {
    /// Opens the first device of whichever driver the process has.
    pub fn open() -> std::result::Result<Self, SubjectError> {
        Ok(Self {
            device: Device::open(0)?,
        })
    }

    fn upload(&self, image: &Image) -> Result<RankBuffer> {
        let buffer = RankBuffer::new(&self.device, image.len)?;
        image
            .pieces()
            .try_for_each(|(offset, bytes)| buffer.write(offset, bytes))?;
        Ok(buffer)
    }

    /// `buffers` has each rank's send buffer and its receive buffer.
    fn make_call(&self, call: &Collective, buffers: &[[RankBuffer; 2]]) -> Result<()> {
        let element = call.element;
        let engine = engine::Collectives::new(
            &self.device,
            super::array::dtype(element.dtype),
            element.lanes,
        )?;
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for (rank, buffers) in buffers.iter().enumerate() {
            let spans = |side: Side, blocks: &[Block]| -> Result<Vec<Span>> {
                let offset = |block: &Block| MARGIN + block.start * element.extent;
                let span = |block| {
                    engine.span(
                        &buffers[side as usize],
                        offset(block),
                        block.count,
                        element.extent,
                    )
                };
                blocks.iter().map(span).collect()
            };
            let role = call.role(rank);
            inputs.push(spans(role.source, &role.inputs)?);
            outputs.push(spans(Side::Receive, &role.outputs)?);
        }
        if call.in_place && matches!(call.operation, Operation::Scatter | Operation::Scatterv) {
            outputs[call.root] = vec![inputs[call.root][call.root]];
        }
        for senders in (0..call.groups.len()).map(|group| call.members(group)) {
            let receivers = call.peers(senders.start);
            dispatch(&engine, call, &inputs[senders], &outputs[receivers])?;
        }
        if call.blocking {
            self.device.synchronize()?;
        }
        Ok(())
    }

    fn try_run(&self, call: &Collective, memory: &mut [Memory]) -> Result<()> {
        let upload =
            |memory: &Memory| Ok([self.upload(&memory.send)?, self.upload(&memory.receive)?]);
        let buffers = memory.iter().map(upload).collect::<Result<Vec<_>>>()?;
        self.make_call(call, &buffers)?;
        for (memory, buffers) in memory.iter_mut().zip(&buffers) {
            for side in [Side::Send, Side::Receive] {
                let buffer = &buffers[side as usize];
                memory[side].refill(|offset, bytes| {
                    buffer
                        .read(offset, bytes.len())
                        .map(|read| bytes.copy_from_slice(&read))
                })?;
            }
        }
        Ok(())
    }
}

impl Subject for Collectives {
    fn supports(&self, _call: &Collective) -> bool {
        true
    }

    fn run(
        &mut self,
        call: &Collective,
        memory: &mut [Memory],
    ) -> std::result::Result<(), SubjectError> {
        self.try_run(call, memory).map_err(explain)
    }

    fn supports_large(&self) -> bool {
        true
    }

    fn run_large(
        &mut self,
        call: &Collective,
        probe: &mut Probe<'_>,
    ) -> std::result::Result<(), SubjectError> {
        let buffer = |rank, side| RankBuffer::new(&self.device, call.buffer_len(rank, side));
        let both = |rank| Ok([buffer(rank, Side::Send)?, buffer(rank, Side::Receive)?]);
        let buffers = call
            .ranks()
            .map(both)
            .collect::<Result<Vec<_>>>()
            .map_err(explain)?;
        let addresses: Vec<_> = buffers
            .iter()
            .map(|both| both.each_ref().map(RankBuffer::address))
            .collect();
        probe.around(&addresses, || {
            self.make_call(call, &buffers).map_err(explain)
        })
    }
}

fn explain(error: Error) -> SubjectError {
    match error {
        // A card's memory is not sparse.
        Error::OutOfMemory { .. } => Unsupported("buffers larger than the device".into()).into(),
        error => error.into(),
    }
}

/// What one group sends to its peers.
fn dispatch(
    engine: &engine::Collectives,
    call: &Collective,
    inputs: &[Vec<Span>],
    outputs: &[Vec<Span>],
) -> Result<()> {
    let op = match call.reduction {
        Reduction::Sum => Combine::Sum,
        Reduction::Max => Combine::Max,
        Reduction::Compose => Combine::Compose,
    };
    let (from, to) = (inputs.concat(), outputs.concat());
    match call.operation {
        // With a root, an intercommunicator carries data one way only.
        _ if from.is_empty() => Ok(()),
        Operation::Bcast => engine.broadcast(from[0], &to),
        Operation::Gather | Operation::Gatherv => engine.gather(&from, &to),
        Operation::Scatter | Operation::Scatterv => engine.scatter(&from, &to),
        Operation::Allgather | Operation::Allgatherv => engine.all_gather(&from, outputs),
        Operation::Alltoall | Operation::Alltoallv => engine.all_to_all(inputs, outputs),
        Operation::Reduce => engine.reduce(op, &from, to[0]),
        Operation::Allreduce => engine.all_reduce(op, &from, &to),
        Operation::ReduceScatter | Operation::ReduceScatterBlock => {
            engine.reduce_scatter(op, &from, &to)
        }
        Operation::Scan => engine.scan(op, &from, &to),
    }
}
