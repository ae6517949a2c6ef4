//! The families `access_chain` and `encoding`: their text, their generators, and the engine's records.

use std::collections::HashSet;

use stridefuzz::encoding::{Answer, Direction, Isa, Outcomes, Request, Subject, Word, table};
use stridefuzz::oracles::scramble;
use stridefuzz::{Case, Device, Harness, builtin, family};
use stridefuzz_engine::{self as engine, DType, Error, Record, Step};
use strum::VariantArray;

use crate::stridefuzz;

/// Only cases are made for it.
struct RefusesAll;

impl Subject for RefusesAll {
    fn supports(&self, _: Isa, _: Direction) -> bool {
        true
    }

    fn assemble(&mut self, _: Isa, _: &[String]) -> Outcomes<Vec<u8>> {
        Err("no".into())
    }

    fn disassemble(&mut self, _: Isa, _: &[Word]) -> Outcomes<String> {
        Err("no".into())
    }
}

fn cases(target: &str, count: u64) -> Vec<Case> {
    let mut harness = Harness::open(Device::Virtual, builtin::attach).unwrap();
    harness.encoding(RefusesAll);
    (0..count)
        .filter_map(|seed| harness.generate(target, &scramble(seed).to_le_bytes()))
        .collect()
}

#[test]
fn generated_and_simplified_cases_read_back() {
    for case in [cases("access_chain", 1500), cases("encoding", 1500)].concat() {
        for case in family::simpler(&case).step_by(5).chain([case.clone()]) {
            assert_eq!(case.to_string().parse().as_ref(), Ok(&case), "{case}");
        }
    }
}

#[test]
fn simplifying_comes_to_an_end() {
    for mut case in [cases("access_chain", 30), cases("encoding", 30)].concat() {
        let mut seen = HashSet::new();
        while let Some(simpler) = family::simpler(&case)
            .nth(seen.len() % 7)
            .or_else(|| family::simpler(&case).next())
        {
            assert!(
                seen.insert(simpler.to_string()) && seen.len() < 5000,
                "{simpler}"
            );
            case = simpler;
        }
    }
}

#[test]
fn every_instruction_and_every_kind_of_near_miss_is_generated() {
    let (mut mnemonics, mut reasons) = (HashSet::new(), HashSet::new());
    for case in cases("encoding", 20_000) {
        let Case::Encoding(listing) = case else {
            panic!("{case}")
        };
        if let Request::Assemble(instruction) = &listing.requests[0] {
            match listing.isa.assemble(instruction) {
                Answer::Refuse(why) => reasons.insert(why),
                _ => mnemonics.insert(instruction.mnemonic.clone()),
            };
        }
    }
    assert_eq!(
        (mnemonics.len(), reasons.len()),
        (table().len(), 8),
        "{reasons:?}"
    );
}

#[test]
fn no_two_instructions_share_an_opcode() {
    for &isa in Isa::VARIANTS {
        let mut taken = HashSet::new();
        for row in table() {
            assert!(
                row.opcode(isa).is_none_or(|opcode| taken.insert(opcode)),
                "{} on {isa}",
                row.mnemonic
            );
        }
    }
}

#[test]
fn a_malformed_case_names_its_cause() {
    let chain = |line| format!("access_chain\nrule = llvm\n{line}");
    let listing = |line| format!("encoding\nisa = vi\n{line}");
    for (text, cause) in [
        (chain(""), "nothing to check"),
        (
            chain("index_bits = 16\nchain(i8, [i8(0)])"),
            "pointer_bits is 32 or 64",
        ),
        (chain("chain(i8, [i8(256)])"), "256 does not fit 8 bits"),
        (chain("chain(i8, [])"), "needs its first index"),
        (chain("chain(i32, [i8(2)], gives=2)"), "the rule gives 8"),
        (
            chain("chain(array(i32, 2, stride=3), [i8(0)])"),
            "stride is less",
        ),
        (
            chain("chain(array(i64, 18446744073709551615), [i8(0)])"),
            "limited to 2^52",
        ),
        (
            chain("chain(struct([i32, i8], offsets=[0, 3]), [i8(0)])"),
            "starts before",
        ),
        (
            chain("chain(struct([i32, i8], offsets=[0]), [i8(0)])"),
            "needs one offset",
        ),
        (
            "access_chain\nrule = spirv\nchain(array(i8, 2), [i8(0), i8(2)])".into(),
            "out of bounds",
        ),
        (listing("assemble(\"v_nop\")"), "not among the documented"),
        (listing("assemble(\"ds_nop x\")"), "`x` is not a register"),
        (
            listing("assemble(\"ds_nop\", gives=\"error\")"),
            "the table gives 00 00 28 d8",
        ),
        (listing("disassemble(\"00 00\")"), "expected eight bytes"),
    ] {
        let error = format!("stridefuzz 1 {text}").parse::<Case>().unwrap_err();
        assert!(error.message.contains(cause), "{text}: {error}");
    }
}

#[test]
fn a_bare_run_says_that_it_leaves_encoding_out() {
    let folder = tempfile::tempdir().unwrap();
    let bare = stridefuzz(&folder, &["fuzz", "--cases", "100", "--seed", "1"]);
    assert!(
        bare.stderr
            .contains("leaving out encoding: the subject has no assembler"),
        "{bare:#?}"
    );
    let named = stridefuzz(&folder, &["fuzz", "encoding"]);
    assert!(
        named.status == 2 && named.stderr.contains("subjects/run llvm"),
        "{named:#?}"
    );
}

#[test]
fn the_engine_reads_unaligned_fields_and_refuses_stray_ones() -> engine::Result<()> {
    Harness::open(Device::Virtual, builtin::attach).unwrap();
    let device = engine::Device::open(0)?;
    let pair = Record::array(Record::scalar(DType::U16), 2)?;
    let record = Record::packed(vec![Record::scalar(DType::Bool), pair])?;
    let bytes = device.upload(&[0u8, 1, 0, 2, 0, 9, 3, 0, 4, 1], &[10])?;
    let rows = device.upload(&[0i8, 1, 1], &[3])?.flip(&[0])?;
    let columns = device.upload(&[1u32, 0, 1], &[3])?;
    let read = |steps: &[Step<'_>]| bytes.field(&record.path(steps)?);
    assert_eq!(
        read(&[Step::Each(&rows), Step::Field(1), Step::Each(&columns)])?.to_vec::<u16>()?,
        [260, 3, 2]
    );
    assert_eq!(
        read(&[Step::Each(&rows), Step::Field(0)])?.to_vec::<bool>()?,
        [true, true, false]
    );
    for (steps, error) in [
        (
            &[Step::At(-1), Step::Field(0)][..],
            Error::IdOutOfRange { length: 10 },
        ),
        (
            &[Step::At(1), Step::Field(1), Step::At(2)],
            Error::IdOutOfRange { length: 10 },
        ),
        (
            &[Step::At(0), Step::Field(2)],
            Error::NoSuchPart { step: 1 },
        ),
        (&[Step::At(0), Step::Field(1)], Error::NotScalar),
    ] {
        assert_eq!(read(steps).err(), Some(error));
    }
    Ok(())
}
