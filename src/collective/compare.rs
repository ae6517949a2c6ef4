//! A subject's memory after a call, against the oracle's.

use stridefuzz_oracles::collective::{Block, Collective, Element, Image, MARGIN, Memory, Side};

use crate::{Finding, Kind};

/// The first thing wrong with `got`. Where `again` differs from it, its bytes are undefined.
pub fn compare(
    call: &Collective,
    mut expected: Vec<Memory>,
    got: &[Memory],
    again: Option<&[Memory]>,
) -> Option<Finding> {
    let mut again = again.map(<[Memory]>::to_vec);
    for rank in call.ranks() {
        if let Some(block) = call.scratch(rank) {
            let anything = got[rank].receive.load(call.element, block);
            for memory in again.iter_mut().chain([&mut expected]) {
                memory[rank].receive.store(call.element, block, &anything);
            }
        }
    }
    let undefined = again.and_then(|again| first_difference(call, &again, got));
    if let Some(difference) = undefined {
        return Some(difference.into_undefined(call));
    }
    Some(first_difference(call, &expected, got)?.into_finding(call))
}

pub(super) struct Difference {
    place: String,
    /// Both values, if the place is part of a result.
    values: Option<String>,
}

impl Difference {
    /// `number` counts from the first lane of element 0. `tally` says how many others differ.
    pub fn in_result(
        element: Element,
        rank: usize,
        number: usize,
        [expected, got]: [u64; 2],
        tally: &str,
    ) -> Self {
        let lane = if element.lanes > 1 {
            format!("lane {} of ", number % element.lanes)
        } else {
            String::new()
        };
        let (expected, got) = (element.dtype.spell(expected), element.dtype.spell(got));
        Self {
            place: format!("{lane}element {} of rank {rank}", number / element.lanes),
            values: Some(format!(
                "expected {expected}, got {got}; {tally}, compared bit for bit"
            )),
        }
    }

    /// `offset` counts from the start of the buffer's margin.
    pub fn elsewhere(rank: usize, side: Side, offset: usize) -> Self {
        let offset = offset as i64 - MARGIN as i64;
        Self {
            place: format!("byte {offset} of rank {rank}'s {side} buffer"),
            values: None,
        }
    }

    pub fn into_undefined(self, call: &Collective) -> Finding {
        let title = format!("{} leaves {} undefined", call.name(), self.place);
        Finding::new(Kind::Uninitialized, title)
    }

    pub fn into_finding(self, call: &Collective) -> Finding {
        let Self { place, values } = self;
        match values {
            Some(values) => Finding::new(
                Kind::WrongValue,
                format!("{} gives a wrong value in {place}", call.name()),
            )
            .detail(values),
            None => Finding::new(
                Kind::OutOfBounds,
                format!("{} overwrites {place}", call.name()),
            )
            .detail("only the elements of a result may change"),
        }
    }
}

/// A misplaced result also overwrites other bytes. Looking at results first keeps that one cause.
fn first_difference(call: &Collective, expected: &[Memory], got: &[Memory]) -> Option<Difference> {
    let mut ranks = call.ranks().filter(|&rank| expected[rank] != got[rank]);
    let in_results = ranks.clone().find_map(|rank| {
        let outputs = call.role(rank).outputs;
        wrong_number(
            call.element,
            rank,
            &outputs,
            &expected[rank].receive,
            &got[rank].receive,
        )
    });
    in_results.or_else(|| {
        let rank = ranks.next()?;
        [Side::Receive, Side::Send].into_iter().find_map(|side| {
            let offset = changed_byte(&expected[rank][side], &got[rank][side])?;
            Some(Difference::elsewhere(rank, side, offset))
        })
    })
}

fn wrong_number(
    element: Element,
    rank: usize,
    outputs: &[Block],
    expected: &Image,
    got: &Image,
) -> Option<Difference> {
    let (dtype, mut total, mut wrong, mut first) = (element.dtype, 0, 0, None);
    for &block in outputs {
        let (expected, got) = (expected.load(element, block), got.load(element, block));
        for (index, (expected, got)) in dtype.unpack(&expected).zip(dtype.unpack(&got)).enumerate()
        {
            total += 1;
            if expected != got {
                wrong += 1;
                first.get_or_insert((block.start * element.lanes + index, [expected, got]));
            }
        }
    }
    let (number, values) = first?;
    let tally = format!("{wrong} of its {total} numbers differ");
    Some(Difference::in_result(element, rank, number, values, &tally))
}

fn changed_byte(expected: &Image, got: &Image) -> Option<usize> {
    expected
        .pieces()
        .zip(got.pieces())
        .find_map(|((offset, expected), (_, got))| {
            Some(
                offset
                    + expected
                        .iter()
                        .zip(got)
                        .position(|(expected, got)| expected != got)?,
            )
        })
}
