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
        let title = format!("{} leaves {} undefined", call.name(), difference.place);
        return Some(Finding::new(Kind::Uninitialized, title));
    }
    let Difference { place, values } = first_difference(call, &expected, got)?;
    Some(match values {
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
    })
}

struct Difference {
    place: String,
    /// Both values, if the place is part of a result.
    values: Option<String>,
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
            let offset =
                changed_byte(&expected[rank][side], &got[rank][side])? as i64 - MARGIN as i64;
            Some(Difference {
                place: format!("byte {offset} of rank {rank}'s {side} buffer"),
                values: None,
            })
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
                first.get_or_insert((
                    block.start + index / element.lanes,
                    index % element.lanes,
                    expected,
                    got,
                ));
            }
        }
    }
    let (index, lane, expected, got) = first?;
    let lane = if element.lanes > 1 {
        format!("lane {lane} of ")
    } else {
        String::new()
    };
    let (expected, got) = (dtype.spell(expected), dtype.spell(got));
    Some(Difference {
        place: format!("{lane}element {index} of rank {rank}"),
        values: Some(format!(
            "expected {expected}, got {got}; {wrong} of its {total} numbers differ, compared bit for bit"
        )),
    })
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
