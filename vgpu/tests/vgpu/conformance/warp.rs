//! Shuffles, votes, matches, reductions and counting barriers.

use std::ops::Range;

use super::form::{Expect, Form, Rows};
use super::operands::Ty::*;

/// PTX that sets `members`, and the members of a lane.
const GROUPINGS: [(&str, &str, fn(usize) -> Range<usize>); 2] = [
    ("a warp", ".reg .b32 members; mov.b32 members, -1;", |_| {
        0..32
    }),
    (
        "eights",
        ".reg .b32 members; and.b32 members, lane, 24; shl.b32 members, 255, members;",
        |lane| lane & 24..(lane & 24) + 8,
    ),
];

fn mask(lanes: impl Iterator<Item = usize>) -> u64 {
    lanes.map(|lane| 1 << lane).sum()
}

/// The lane that a shuffle in segments of `width` reads, as CUDA C++ describes it.
fn source_lane(mode: &str, lane: usize, b: usize, width: usize) -> Option<usize> {
    let (start, end) = (lane / width * width, lane / width * width + width);
    match mode {
        "up" => lane.checked_sub(b).filter(|&from| from >= start),
        "down" => Some(lane + b).filter(|&from| from < end),
        "bfly" => Some(lane ^ b).filter(|&from| from < end),
        _ => Some(start + b % width),
    }
}

fn shuffles(forms: &mut Vec<Form>) {
    for mode in ["up", "down", "bfly", "idx"] {
        let shuffle = |clamp: &str| format!("shfl.sync.{mode}.b32 d0|d1, s0, s1, {clamp}, -1;");
        for width in [32, 8, 2] {
            let once =
                shuffle(&((32 - width) << 8 | if mode == "up" { 0 } else { 31 }).to_string());
            let apart = format!(
                ".reg .pred odd; setp.lt.u32 odd, s0, 1000; @odd bra other; {once} bra done; other: {once} done:"
            );
            for (place, body) in [("", &once), (" from two branches", &apart)] {
                forms.push(Form::collective(
                    &format!("shfl.{mode} in {width}{place}"),
                    body,
                    &[B(32), Pred],
                    &[B(32), Amount],
                    move |rows, lane| {
                        let from = source_lane(mode, lane, rows[lane][1] as usize % 32, width);
                        vec![
                            Expect::Bits(rows[from.unwrap_or(lane)][0]),
                            Expect::Bits(from.is_some().into()),
                        ]
                    },
                ));
            }
        }
    }
}

fn polls(forms: &mut Vec<Form>) {
    // Whole warps and eights that agree, as well as ones that do not.
    let often_alike = |row: &mut [u64], index: usize| match index / 32 % 4 {
        0 => row[0] = index as u64 / 128 % 2,
        1 => row[0] = index as u64 / 8 % 2,
        _ => {}
    };
    for (grouping, setup, members) in GROUPINGS {
        let giving = move |rows: Rows, lane, value| {
            mask(members(lane).filter(|&other| rows[other][0] == value))
        };
        let mut add = |opcode: &str,
                       outputs: &[_],
                       input,
                       reference: Box<dyn Fn(Rows, usize) -> Vec<u64>>| {
            let body = format!(
                "{setup} {opcode} {}, s0, members;",
                ["d0", "d0|d1"][outputs.len() - 1]
            );
            let reference = move |rows: Rows, lane| {
                reference(rows, lane)
                    .into_iter()
                    .map(Expect::Bits)
                    .collect()
            };
            forms.push(
                Form::collective(
                    &format!("{opcode} in {grouping}"),
                    &body,
                    outputs,
                    &[input],
                    reference,
                )
                .adjusting(often_alike),
            );
        };
        let agree =
            move |rows: Rows, lane: usize| giving(rows, lane, rows[lane][0]) == mask(members(lane));
        add(
            "vote.sync.all.pred",
            &[Pred],
            Pred,
            Box::new(move |rows, lane| vec![(giving(rows, lane, 0) == 0).into()]),
        );
        add(
            "vote.sync.any.pred",
            &[Pred],
            Pred,
            Box::new(move |rows, lane| vec![(giving(rows, lane, 1) != 0).into()]),
        );
        add(
            "vote.sync.uni.pred",
            &[Pred],
            Pred,
            Box::new(move |rows, lane| vec![agree(rows, lane).into()]),
        );
        add(
            "vote.sync.ballot.b32",
            &[B(32)],
            Pred,
            Box::new(move |rows, lane| vec![giving(rows, lane, 1)]),
        );
        for ty in [B(32), B(64)] {
            add(
                &format!("match.any.sync.{ty}"),
                &[B(32)],
                ty,
                Box::new(move |rows, lane| vec![giving(rows, lane, rows[lane][0])]),
            );
            add(
                &format!("match.all.sync.{ty}"),
                &[B(32), Pred],
                ty,
                Box::new(move |rows, lane| {
                    if agree(rows, lane) {
                        vec![mask(members(lane)), 1]
                    } else {
                        vec![0, 0]
                    }
                }),
            );
        }
        let reductions: [(_, &[_], fn(i128, i128) -> i128); 6] = [
            ("add", &[U(32), S(32)], |a, b| a + b),
            ("min", &[U(32), S(32)], i128::min),
            ("max", &[U(32), S(32)], i128::max),
            ("and", &[B(32)], |a, b| a & b),
            ("or", &[B(32)], |a, b| a | b),
            ("xor", &[B(32)], |a, b| a ^ b),
        ];
        for (name, types, combine) in reductions {
            for &ty in types {
                add(
                    &format!("redux.sync.{name}.{ty}"),
                    &[ty],
                    ty,
                    Box::new(move |rows, lane| {
                        vec![
                            members(lane)
                                .map(|other| ty.integer(rows[other][0]))
                                .reduce(combine)
                                .unwrap() as u64,
                        ]
                    }),
                );
            }
        }
    }
    let body = "bar.red.popc.u32 d0, 0, s0; bar.red.and.pred d1, 1, 32, s0; barrier.red.or.pred d2, 0, !s0;";
    forms.push(
        Form::collective("bar.red", body, &[U(32), Pred, Pred], &[Pred], |rows, _| {
            let ayes: u64 = rows.iter().map(|row| row[0]).sum();
            [ayes, (ayes == 32).into(), (ayes != 32).into()]
                .map(Expect::Bits)
                .into()
        })
        .adjusting(often_alike),
    );
}

pub fn forms() -> Vec<Form> {
    let mut forms = Vec::new();
    shuffles(&mut forms);
    polls(&mut forms);
    let relations: [(_, fn(&usize, &usize) -> bool); 5] = [
        ("eq", usize::eq),
        ("lt", usize::lt),
        ("le", usize::le),
        ("gt", usize::gt),
        ("ge", usize::ge),
    ];
    for (name, holds) in relations {
        let body = format!("mov.u32 d0, %lanemask_{name};");
        forms.push(Form::collective(
            &body,
            &body,
            &[B(32)],
            &[Pred],
            move |_, lane| {
                vec![Expect::Bits(mask(
                    (0..32).filter(|other| holds(other, &lane)),
                ))]
            },
        ));
    }
    forms.push(Form::collective(
        "elect",
        "elect.sync d0|d1, -1; activemask.b32 d2;",
        &[B(32), Pred, B(32)],
        &[Pred],
        |_, lane| [0, (lane == 0).into(), u64::MAX].map(Expect::Bits).into(),
    ));
    forms
}
