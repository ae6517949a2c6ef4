//! The inputs on which array engines go wrong are really drawn.

use std::collections::BTreeMap;

use stridefuzz::array::ops::*;
use stridefuzz::array::{
    Abilities, Conventions, Layout, NegativeIds, NoResult, Op, Program, Target, generate,
};
use stridefuzz::entropy::{Entropy, stretch};
use stridefuzz::oracles::scramble;
use stridefuzz::{DType, sizes};
use strum::VariantArray;

pub fn programs(target: Target, huge: bool) -> impl Iterator<Item = Program> {
    let abilities = Abilities {
        dtypes: DType::ALL.to_vec(),
        huge_one_in: huge.then_some(1),
        negative_ids: NegativeIds::Wrap,
        checks_ids: true,
    };
    (0..1_000_000).filter_map(move |seed| {
        let bytes = stretch(&scramble(seed).to_le_bytes());
        generate(target, &abilities, &|_, _| true, &mut Entropy::new(&bytes))
    })
}

/// A program's last step.
struct Request {
    program: Program,
    op: Op,
    x: Vec<Layout>,
    result: Option<Layout>,
}

impl Request {
    fn of(program: Program) -> Self {
        let (layouts, last) = (program.layouts(), program.steps.last().unwrap());
        Self {
            op: last.op.clone(),
            x: last.pick(&layouts).into_iter().cloned().collect(),
            result: layouts.get(program.steps.len() - 1).cloned(),
            program,
        }
    }

    fn is(&self, name: &str) -> bool {
        self.op.name() == name
    }

    /// An operand's length, counting its axes from the last.
    fn last(&self, slot: usize, back: usize) -> Option<usize> {
        self.x.get(slot)?.shape.iter().rev().nth(back).copied()
    }

    fn lane(&self) -> Option<usize> {
        let Op::Lanewise(op) = &self.op else {
            return self.last(0, 0);
        };
        Some(self.x[0].shape[op.axis.rem_euclid(self.x[0].rank() as i64) as usize])
    }

    fn values(&self, slot: usize) -> Vec<f64> {
        let mut before = self.program.clone();
        let operand = before.steps.pop().unwrap().operands[slot];
        let array = &before.evaluate(&rules()).unwrap()[operand];
        array
            .bits()
            .iter()
            .map(|&bits| array.layout.dtype.decode(bits).to_f64())
            .collect()
    }
}

pub fn rules() -> Conventions {
    Conventions {
        negative_ids: NegativeIds::Wrap,
        ..Conventions::default()
    }
}

type Feature = (String, Box<dyn Fn(&Request) -> bool>);

fn feature(what: impl ToString, test: impl Fn(&Request) -> bool + 'static) -> Feature {
    (what.to_string(), Box::new(test))
}

#[track_caller]
fn draws(programs: impl Iterator<Item = Program>, mut wanted: Vec<Feature>) {
    for request in programs.map(Request::of) {
        wanted.retain(|(_, test)| !test(&request));
        if wanted.is_empty() {
            return;
        }
    }
    panic!(
        "never drawn: {:?}",
        wanted.iter().map(|(what, _)| what).collect::<Vec<_>>()
    );
}

#[track_caller]
fn draws_valid(target: Target, wanted: Vec<Feature>) {
    let is_valid = |program: &Program| program.layouts().len() == program.steps.len();
    draws(programs(target, false).filter(is_valid), wanted);
}

/// Each target, with those of its operations that have arguments or operands to get wrong.
const OPERATIONS: [(Target, &str); 7] = [
    (
        Target::Strides,
        "concatenate stack repeat tile pad assign triu tril sliding_windows update",
    ),
    (
        Target::Elementwise,
        "floor_divide remainder left_shift right_shift bitwise_and bitwise_or bitwise_xor",
    ),
    (
        Target::Reduce,
        "prod any all argmin var cumsum softmax sort argsort layer_norm rms_norm",
    ),
    (Target::Index, "take gather scatter index_add masked_fill"),
    (Target::Matmul, "matmul"),
    (Target::Conv, "conv conv_transpose max_pool avg_pool resize"),
    (Target::BinaryConv, "binary_conv binary_matmul"),
];

fn for_each(names: &'static str, what: &str, test: fn(&Request) -> bool) -> Vec<Feature> {
    let each = |name| feature(format!("{name}: {what}"), move |r| r.is(name) && test(r));
    names.split(' ').map(each).collect()
}

#[test]
fn every_operation_has_near_misses_and_a_place_in_chains() {
    let is_refused =
        |r: &Request| matches!(r.program.evaluate(&rules()), Err(NoResult::Invalid(_)));
    for (target, names) in OPERATIONS {
        draws(
            programs(target, false),
            for_each(names, "invalid", is_refused),
        );
        draws_valid(Target::Program, for_each(names, "in a chain", |_| true));
    }
}

#[test]
fn every_operand_of_every_operation_gets_every_kind_of_layout() {
    // Each with the least rank that can show it.
    type Kind = (&'static str, usize, fn(&Layout) -> bool);
    const KINDS: [Kind; 7] = [
        ("empty", 1, |x| x.is_empty()),
        ("offset", 0, |x| x.is_contiguous() && x.offset > 0),
        ("reversed", 1, |x| {
            x.long_axes().any(|(_, stride)| stride < 0)
        }),
        ("broadcast", 1, |x| {
            x.long_axes().any(|(_, stride)| stride == 0)
        }),
        ("gaps", 1, |x| {
            x.len() > 1 && x.long_axes().all(|(_, stride)| stride > 1)
        }),
        ("permuted", 2, |x| {
            !x.is_contiguous() && x.clone().transposed().is_contiguous()
        }),
        ("long", 1, |x| x.len() > 1024),
    ];
    for &target in Target::VARIANTS
        .iter()
        .filter(|&&target| target != Target::Program)
    {
        let mut ranks = BTreeMap::new();
        for r in programs(target, false)
            .take(5000)
            .map(Request::of)
            .filter(|r| r.result.is_some())
        {
            for (slot, x) in r.x.iter().enumerate().take(4) {
                let rank = ranks.entry((r.op.name(), slot)).or_insert(0);
                *rank = x.rank().max(*rank);
            }
        }
        let mut wanted = Vec::new();
        for ((name, slot), rank) in ranks {
            for (kind, _, has) in KINDS.into_iter().filter(|kind| kind.1 <= rank) {
                let test = move |r: &Request| r.is(name) && r.x.get(slot).is_some_and(has);
                wanted.push(feature(format!("operand {slot} of {name}: {kind}"), test));
            }
        }
        draws_valid(target, wanted);
    }
}

#[test]
fn every_dtype_and_rank_is_drawn() {
    let dtypes = DType::ALL
        .iter()
        .map(|&dtype| feature(dtype, move |r| r.x[0].dtype == dtype));
    let ranks = (0..=8).map(|rank| feature(rank, move |r| r.x[0].rank() == rank));
    draws_valid(Target::Program, dtypes.chain(ranks).collect());
}

#[test]
fn every_operation_has_huge_cases_of_each_kind() {
    const HUGE: usize = sizes::HUGE as usize;
    for (target, names) in OPERATIONS {
        let kinds = [
            for_each(names, "dense", |r| {
                r.result.is_some() && r.x[0].len() > HUGE
            }),
            for_each(names, "a huge offset", |r| {
                r.x[0].len() < 1000 && r.x[0].offset > HUGE as i64
            }),
            for_each(names, "a huge stride", |r| {
                r.x[0].len() < 1000 && r.x[0].long_axes().any(|(_, stride)| stride > HUGE as i64)
            }),
        ];
        draws(
            programs(target, true),
            kinds.into_iter().flatten().collect(),
        );
    }
    let grows =
        |r: &Request| r.x[0].len() < 1 << 22 && r.result.as_ref().is_some_and(|x| x.len() > HUGE);
    for (target, names) in [
        (Target::Strides, "concatenate repeat tile pad"),
        (Target::Matmul, "matmul"),
        (Target::Conv, "conv conv_transpose resize"),
        (Target::BinaryConv, "binary_conv binary_matmul"),
    ] {
        draws(
            programs(target, true),
            for_each(names, "a huge result", grows),
        );
    }
}

#[test]
fn lengths_are_all_equal_all_different_one_and_zero() {
    fn distinct(r: &Request) -> Option<usize> {
        let mut lengths = r.x[0].shape.clone();
        lengths.sort_unstable();
        lengths.dedup();
        (r.x[0].rank() > 1 && lengths[0] > 1).then_some(lengths.len())
    }
    for (target, names) in OPERATIONS {
        let mut wanted = for_each(names, "all equal", |r| distinct(r) == Some(1));
        wanted.extend(for_each(names, "all different", |r| {
            distinct(r) == Some(r.x[0].rank())
        }));
        wanted.extend(for_each(names, "empty", |r| r.x[0].is_empty()));
        for (name, back) in names.split(' ').flat_map(|name| [(name, 0), (name, 1)]) {
            let what = format!("{name}: 1 at {back} from the last");
            wanted.push(feature(what, move |r| {
                r.is(name) && r.last(0, back) == Some(1)
            }));
        }
        draws_valid(target, wanted);
    }
}

#[test]
fn lanes_meet_the_limits_of_blocks_grids_and_shared_memory() {
    let mut wanted = Vec::new();
    for name in [
        "cumsum",
        "softmax",
        "sort",
        "argsort",
        "layer_norm",
        "rms_norm",
    ] {
        for length in [0, 1024, 1025, 4097, 12_289, 65_535, 65_536] {
            let what = format!("{name} of {length}");
            wanted.push(feature(what, move |r| {
                r.is(name) && r.lane() == Some(length)
            }));
        }
    }
    wanted.extend(for_each("sum cumsum", "a long positive bf16 sum", |r| {
        r.x[0].dtype == DType::BF16 && r.x[0].len() > 1000 && r.values(0).iter().all(|&x| x > 0.0)
    }));
    wanted.push(feature("one element decides a long any", |r| {
        r.is("any") && r.x[0].len() > 1000 && r.values(0).iter().sum::<f64>() == 1.0
    }));
    draws_valid(Target::Reduce, wanted);
}

#[test]
fn ids_repeat_count_from_the_end_and_stray_and_masks_hide_nans() {
    const INDEXED: &str = "take gather scatter index_add";
    let kinds = [
        for_each(INDEXED, "duplicates", |r| {
            r.values(1).windows(2).any(|ids| ids[0] == ids[1])
        }),
        for_each(INDEXED, "negative", |r| {
            r.values(1).iter().any(|&id| id < 0.0) && r.program.evaluate(&rules()).is_ok()
        }),
        for_each(INDEXED, "too large", |r| {
            r.values(1).contains(&4_294_967_296.0)
        }),
        for_each(INDEXED, "too small", |r| {
            r.values(1).contains(&-4_294_967_296.0)
        }),
        for_each("scatter", "fewer ids than values", |r| {
            r.x[1].len() < r.x[2].len()
        }),
        for_each("scatter", "more ids than places", |r| {
            r.x[1].len() > r.x[0].len()
        }),
        for_each("masked_fill", "NaN under the mask", |r| {
            let hidden = |(x, mask): (f64, f64)| x.is_nan() && mask == 1.0;
            r.x[0].shape == r.x[1].shape && r.values(0).into_iter().zip(r.values(1)).any(hidden)
        }),
        for_each("scatter", "a maximum of both zeros and NaN", |r| {
            let has = |x: f64| r.values(2).iter().any(|y| y.to_bits() == x.to_bits());
            matches!(&r.op, Op::Scatter(op) if op.reduce == ScatterOp::Max)
                && [0.0, -0.0, f64::NAN].into_iter().all(has)
        }),
    ];
    draws_valid(Target::Index, kinds.into_iter().flatten().collect());
}

#[test]
fn updates_overlap_in_both_directions_and_counts_are_zero() {
    let shifted = |by: i64| {
        feature(format!("a shift by {by}"), move |r| {
            let Op::Update(op) = &r.op else { return false };
            let [to, from] = [&op.to, &op.from].map(|part| part.resolve(&r.x[0].shape).unwrap());
            matches!((&to[..], &from[..]), ([to], [from])
                if to.len > 1024 && to.step == from.step && to.first as i64 - from.first as i64 == by)
        })
    };
    let mut wanted = Vec::from([-1, 0, 1].map(shifted));
    wanted.extend(for_each("repeat tile", "no copies", |r| {
        !r.x[0].is_empty() && r.result.as_ref().is_some_and(Layout::is_empty)
    }));
    wanted.extend(for_each("concatenate stack", "many", |r| r.x.len() > 64));
    draws_valid(Target::Strides, wanted);
}

#[test]
fn each_side_of_a_product_meets_tiles_and_limits() {
    let mut wanted = Vec::new();
    for (side, slot, back) in [("batch", 0, 2), ("m", 0, 1), ("k", 0, 0), ("n", 1, 0)] {
        for length in [0, 1, 1024, 1025, 65_535, 65_536] {
            let test = move |r: &Request| r.x[1].rank() > 1 && r.last(slot, back) == Some(length);
            wanted.push(feature(format!("{side} = {length}"), test));
        }
    }
    wanted.extend([
        feature("whole tiles", |r| r.x.iter().all(|x| x.shape == [128, 128])),
        feature("two vectors", |r| r.x.iter().all(|x| x.rank() == 1)),
        feature("both broadcast", |r| {
            r.x.iter().all(|x| x.rank() == 4)
                && r.x[0].shape[0] < r.x[1].shape[0]
                && r.x[0].shape[1] > r.x[1].shape[1]
        }),
    ]);
    draws_valid(Target::Matmul, wanted);
}

#[test]
fn groups_have_every_number_of_channels_up_to_a_warp() {
    let mut wanted = Vec::new();
    for count in 0..=33 {
        for axis in [0, 1] {
            wanted.push(feature(
                format!("{count} a group on axis {axis}"),
                move |r| {
                    matches!(&r.op, Op::Conv(op)
                    if op.groups > 1 && r.x[1].shape[axis] == count * [op.groups, 1][axis])
                },
            ));
        }
    }
    draws_valid(Target::Conv, wanted);
}

#[test]
fn binary_layers_have_every_remainder_and_fill_16_bits() {
    fn depth(r: &Request) -> usize {
        let (Op::BinaryConv(BinaryConv { channels, .. })
        | Op::BinaryMatmul(BinaryMatmul { channels, .. })) = r.op
        else {
            panic!("{}", r.program)
        };
        r.x[1].shape[1..r.x[1].rank() - 1].iter().product::<usize>() * channels
    }
    let mut wanted = Vec::new();
    for rest in 0..32 {
        wanted.push(feature(format!("{rest} more channels"), move |r| {
            depth(r) % 32 == rest
        }));
        for &output in BinaryOutput::VARIANTS {
            wanted.push(feature(
                format!("{rest} more filters to {output:?}"),
                move |r| {
                    matches!(&r.op, Op::BinaryConv(op) if op.output == output)
                        && r.x[1].shape[0] % 32 == rest
                },
            ));
        }
    }
    for k in [65_023, 65_024, 65_535, 65_536] {
        wanted.push(feature(format!("opposite signs at depth {k}"), move |r| {
            let all = |slot, word: u32| r.values(slot).iter().all(|&x| x == f64::from(word));
            depth(r) == k && all(0, 0) && all(1, u32::MAX)
        }));
    }
    draws_valid(Target::BinaryConv, wanted);
}
