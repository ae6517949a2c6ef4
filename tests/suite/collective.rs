//! What the collective generator makes, what the shrinker makes of it, and the engine's refusals.

use std::collections::HashSet;

use arbitrary::{Arbitrary, Unstructured};
use stridefuzz::collective::{AnyCollective, Collective};
use stridefuzz::oracles::scramble;
use stridefuzz::{Case, Device, Harness, family};
use stridefuzz_engine::collective::{Collectives, Combine, RankBuffer};
use stridefuzz_engine::{self as engine, DType, Error};

fn calls(count: u32) -> impl Iterator<Item = Collective> {
    (0..count).map(|seed| {
        AnyCollective::arbitrary(&mut Unstructured::new(&scramble(seed.into()).to_le_bytes()))
            .unwrap()
            .0
    })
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
