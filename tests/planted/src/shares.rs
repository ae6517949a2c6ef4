//! A collective library that is the oracle in all but one call: across an intercommunicator,
//! `ireduce_scatter` finds each rank's share of the result by a byte offset.

use std::collections::HashMap;

use stridefuzz::SubjectError;
use stridefuzz::collective::{Block, Collective, MARGIN, Memory, Operation, Subject};

pub enum Shares {
    Sound,
    /// The offset is kept in an `i32`.
    NarrowOffset,
    /// A share is copied with the bytes between its elements.
    CopiesGaps,
}

impl Shares {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "sound" => Some(Self::Sound),
            "offset-in-i32" => Some(Self::NarrowOffset),
            "copies-gaps" => Some(Self::CopiesGaps),
            _ => None,
        }
    }

    fn deal(&self, call: &Collective, group: usize, memory: &mut [Memory]) {
        let element = call.element;
        let one = |start| Block { start, count: 1 };
        let places = || {
            call.members(group)
                .flat_map(|rank| (0..call.counts[rank]).map(move |index| (rank, index)))
        };
        // The whole result, by byte offset, as the group's first rank would hold it.
        let offsets = (0..).step_by(element.extent);
        let result: HashMap<i64, _> = offsets
            .zip(places().map(|(rank, index)| memory[rank].receive.load(element, one(index))))
            .collect();
        let mut offset = 0i64;
        for (rank, index) in places() {
            let data = result.get(&(offset + (index * element.extent) as i64));
            let receive = &mut memory[rank].receive;
            receive.store(
                element,
                one(index),
                data.unwrap_or(&vec![0; element.size()]),
            );
            if index + 1 == call.counts[rank] {
                offset += (call.counts[rank] * element.extent) as i64;
                if matches!(self, Self::NarrowOffset) {
                    offset = (offset as i32).into();
                }
            } else if matches!(self, Self::CopiesGaps) && !element.is_dense() {
                let gap = MARGIN + index * element.extent + element.size();
                receive[gap..gap + 1][0] ^= 1;
            }
        }
    }
}

impl Subject for Shares {
    fn supports(&self, _call: &Collective) -> bool {
        true
    }

    fn run(&mut self, call: &Collective, memory: &mut [Memory]) -> Result<(), SubjectError> {
        memory.clone_from_slice(&call.after(memory));
        if call.operation == Operation::ReduceScatter && call.is_inter() && !call.blocking {
            (0..2).for_each(|group| self.deal(call, group, memory));
        }
        Ok(())
    }
}
