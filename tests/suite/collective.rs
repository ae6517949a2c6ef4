//! What the collective generator makes, what the shrinker makes of it, and the engine's refusals.

use std::collections::HashSet;

use arbitrary::{Arbitrary, Unstructured};
use stridefuzz::collective::{Answer, Collective, MAX_COUNT, Operation, Side, generate};
use stridefuzz::entropy::{Entropy, stretch};
use stridefuzz::oracles::scramble;
use stridefuzz::property::AnyCollective;
use stridefuzz::{Case, Device, Harness, Verdict, builtin, family};
use stridefuzz_engine::collective::{Collectives, Combine, RankBuffer};
use stridefuzz_engine::{self as engine, DType, Error};
use strum::VariantArray;

fn calls(count: u32) -> impl Iterator<Item = Collective> {
    (0..count).map(|seed| {
        AnyCollective::arbitrary(&mut Unstructured::new(&scramble(seed.into()).to_le_bytes()))
            .unwrap()
            .0
    })
}

fn large_calls(count: usize) -> Vec<Collective> {
    let draw = |seed: u64| {
        generate(
            &|_| true,
            true,
            &mut Entropy::new(&stretch(&seed.to_le_bytes())),
        )
    };
    (0..)
        .filter_map(draw)
        .filter(Collective::is_large)
        .take(count)
        .collect()
}

#[test]
fn only_a_subject_that_asks_gets_large_calls() {
    let draw = |seed: u64| {
        generate(
            &|_| true,
            false,
            &mut Entropy::new(&stretch(&seed.to_le_bytes())),
        )
    };
    assert!((0..2000).all(|seed| !draw(seed).unwrap().is_large()));
}

#[test]
fn large_calls_cover_each_operation_on_both_sides_of_each_boundary() {
    let calls = large_calls(2000);
    for case in calls.iter().cloned().map(Case::Collective) {
        assert_eq!(case.to_string().parse(), Ok(case.clone()), "{case}");
    }
    for (&operation, boundary) in Operation::VARIANTS
        .iter()
        .flat_map(|op| [(op, MAX_COUNT + 1), (op, 1 << 32)])
    {
        let calls = calls.iter().filter(|call| call.operation == operation);
        let counts: Vec<_> = calls.flat_map(|call| &call.counts).collect();
        for side in [
            boundary - (1 << 21)..boundary,
            boundary..boundary + (1 << 21),
        ] {
            assert!(
                counts.iter().any(|count| side.contains(count)),
                "{operation} in {side:?}"
            );
        }
    }
}

#[test]
fn the_engine_agrees_on_most_large_calls() {
    let mut harness = Harness::open(Device::Virtual, builtin::attach).unwrap();
    let mut compared = 0;
    for case in large_calls(300).into_iter().map(Case::Collective) {
        match harness.check(&case) {
            Verdict::Agree(agreement) if agreement.huge => compared += 1,
            Verdict::Inconclusive(why) => println!("{case}{why}"),
            other => panic!("{case}{other:?}"),
        }
    }
    println!("{compared} of 300");
    assert!(compared >= 240, "{compared} of 300");
}

#[test]
fn values_past_2_32_are_compared_in_each_schedule_of_a_reduction() {
    let mut harness = Harness::open(Device::Virtual, builtin::attach).unwrap();
    for (ranks, op) in [(2, "sum"), (3, "max"), (3, "compose"), (4, "sum")] {
        let text = format!(
            "stridefuzz 1 collective\nranks({ranks})\nelement(u8)\nallreduce(4294967396, op={op})"
        );
        let verdict = harness.check(&text.parse().unwrap());
        assert!(matches!(verdict, Verdict::Agree(_)), "{text}: {verdict:?}");
    }
}

#[test]
fn answers_for_chosen_numbers_are_those_for_whole_buffers() {
    let is_small = |call: &Collective| call.element.is_dense() && call.reach() < 1024;
    for call in calls(2000).filter(is_small) {
        let dtype = call.element.dtype;
        let buffers = || {
            call.ranks()
                .flat_map(|rank| [(rank, Side::Send), (rank, Side::Receive)])
        };
        let mut before = call.before();
        for (rank, side) in buffers() {
            let (formula, count) = (
                call.formula(rank, side),
                call.buffer_len(rank, side) / dtype.size(),
            );
            let bytes = dtype.pack((0..count as u64).map(|at| formula.element(dtype, at)));
            before[rank][side].bytes.copy_from_slice(&bytes);
        }
        let after = call.after(&before);
        for (rank, side) in buffers() {
            let answer = call.answers(rank, side);
            for (position, bits) in (0..).zip(dtype.unpack(&after[rank][side].bytes)) {
                match answer(position) {
                    Answer::Result(expected) | Answer::Kept(expected) => {
                        assert_eq!(expected, bits, "{call}")
                    }
                    Answer::Open => assert!(call.scratch(rank).is_some(), "{call}"),
                }
            }
        }
    }
}

#[test]
fn every_call_is_valid_and_reads_back_from_its_text() {
    for case in calls(20_000).map(Case::Collective) {
        assert_eq!(case.to_string().parse(), Ok(case.clone()), "{case}");
    }
}

#[test]
fn every_simpler_call_reads_back_too() {
    for case in calls(100).map(Case::Collective) {
        for simpler in family::simpler(&case).take(100) {
            assert_eq!(simpler.to_string().parse(), Ok(simpler.clone()), "{case}");
        }
    }
}

#[test]
fn the_generator_covers_each_form_and_boundary() {
    let calls: Vec<_> = calls(10_000).collect();
    let forms: HashSet<_> = calls
        .iter()
        .map(|call| (call.name(), call.is_inter(), call.in_place))
        .collect();
    // Each operation has three forms, but for a scan across groups and a bcast in place.
    assert_eq!(forms.len(), 2 * (14 * 3 - 2));
    let sizes: HashSet<_> = calls.iter().map(|call| call.ranks().len()).collect();
    assert_eq!(sizes, (1..=16).collect());
    let reaches: HashSet<_> = calls.iter().map(Collective::reach).collect();
    for boundary in [1 << 31, 1 << 32] {
        assert!(reaches.contains(&boundary));
        assert!((1..64).any(|by| reaches.contains(&(boundary - by))));
        assert!((1..64).any(|by| reaches.contains(&(boundary + by))));
    }
    let has = |test: fn(&Collective) -> bool| calls.iter().any(test);
    assert!(has(|call| call.element.extent == 1));
    assert!(has(|call| call.element.size() > 20_000));
    assert!(has(|call| call.is_huge() && call.element.is_dense()));
    assert!(has(|call| call.counts.contains(&0) && call.elements() > 0));
    assert!(has(
        |call| call.name() == "gatherv" && !call.displacements.is_sorted()
    ));
    assert!(calls.iter().filter(|call| call.elements() == 0).count() < 1000);
}

#[test]
fn the_engine_refuses_spans_that_do_not_fit() {
    // Opening a harness loads the virtual driver, and gives this test its turn with it.
    let test = |_: &mut Harness| {
        let device = engine::Device::open(0)?;
        let (floats, wide) = (
            Collectives::new(&device, DType::F32, 1)?,
            Collectives::new(&device, DType::F32, 4)?,
        );
        let buffer = RankBuffer::new(&device, 16)?;
        let span = |offset, count, extent| floats.span(&buffer, offset, count, extent);
        let outside = |result| matches!(result, Some(Error::OutsideBuffer { .. }));
        assert!(outside(span(4, 2, 12).err()) && outside(span(0, 3, 1 << 63).err()));
        assert!(
            outside(buffer.write(9, &[0; 8]).err()) && outside(buffer.read(usize::MAX, 2).err())
        );
        assert!(outside(
            wide.broadcast(span(0, 1, 16)?, &[span(4, 1, 16)?]).err()
        ));
        assert!(matches!(span(2, 1, 4), Err(Error::BadSpan { .. })));
        assert!(matches!(span(0, 2, 0), Err(Error::BadSpan { .. })));
        let (one, two) = (span(0, 1, 4)?, span(8, 2, 4)?);
        let disagree = |result| matches!(result, Err(Error::RanksDisagree { .. }));
        assert!(disagree(floats.broadcast(one, &[two])) && disagree(floats.gather(&[one], &[])));
        assert!(disagree(floats.reduce_scatter(
            Combine::Sum,
            &[two],
            &[one]
        )));
        assert_eq!(floats.scan(Combine::Sum, &[], &[]), Err(Error::NoRanks));
        assert!(matches!(
            floats.reduce(Combine::Compose, &[one], one),
            Err(Error::UnsuitableDType { .. })
        ));
        Ok(())
    };
    Harness::open(Device::Virtual, test).unwrap();
}
