//! The engine's promises that the oracle leaves open, because other libraries differ on them.

use stridefuzz::{Harness, builtin};
use stridefuzz_engine::{Binary, DType, Device, Error, Reduction, Unary, bf16};

fn device() -> Device {
    Harness::open(stridefuzz::Device::Virtual, builtin::attach).unwrap();
    Device::open(0).unwrap()
}

#[test]
fn a_bad_id_is_an_error_even_if_nothing_is_taken() {
    let device = device();
    let full = device.upload(&[1u8, 2, 3], &[1, 3]).unwrap();
    let empty = device.upload::<u8>(&[], &[0, 3]).unwrap();
    let take = |x: &stridefuzz_engine::Array, ids: [i8; 2]| {
        x.take(&device.upload(&ids, &[2])?, 1)?.to_vec::<u8>()
    };
    for ids in [[0, -4], [3, 0]] {
        assert_eq!(take(&full, ids), Err(Error::IdOutOfRange { length: 3 }));
        assert_eq!(take(&empty, ids), Err(Error::IdOutOfRange { length: 3 }));
    }
    assert_eq!(take(&full, [-1, 0]), Ok(vec![3, 1]));
    assert_eq!(take(&empty, [2, 0]), Ok(vec![]));
}

#[test]
fn types_are_never_promoted() {
    let device = device();
    let (int, float) = (
        device.upload(&[1i32], &[]).unwrap(),
        device.upload(&[1f32], &[]).unwrap(),
    );
    let wrong = Error::WrongDType {
        expected: DType::I32,
        found: DType::F32,
    };
    assert_eq!(int.binary(Binary::Add, &float).unwrap_err(), wrong);
    assert_eq!(float.to_vec::<i32>().unwrap_err(), wrong);
    for refused in [
        int.unary(Unary::Exp),
        int.binary(Binary::Divide, &int),
        int.reduce(Reduction::Mean, &[], false),
        int.expand_dims(0).unwrap().take(&float, 0),
    ] {
        assert!(
            matches!(refused, Err(Error::UnsuitableDType { .. })),
            "{refused:?}"
        );
    }
}

#[test]
fn bad_data_and_impossible_sizes_are_errors() {
    let device = device();
    let upload = |bytes: &[u8], dtype| device.upload_bytes(bytes, dtype, &[2]).unwrap_err();
    assert_eq!(upload(&[0, 2], DType::Bool), Error::InvalidBool);
    assert_eq!(
        upload(&[0, 2], DType::U16),
        Error::WrongByteCount {
            expected: 4,
            given: 2
        }
    );
    let one = device.upload(&[1f32], &[]).unwrap();
    let negate = |length| {
        one.broadcast_to(&[length])
            .unwrap()
            .unary(Unary::Negative)
            .unwrap_err()
    };
    assert_eq!(negate(1 << 62), Error::TooLarge);
    assert_eq!(negate(1 << 50), Error::OutOfMemory { bytes: 1 << 52 });
    assert!(matches!(
        Device::open(999),
        Err(Error::NoDevice { ordinal: 999, .. })
    ));
}

#[test]
fn a_cast_to_a_half_type_rounds_once() {
    // Just above the midpoint of 2^40 and the next bf16. By way of f32 it would be a tie.
    let (above_tie, rounded) = ((1i64 << 40) + (1 << 32) + 1, (1i64 << 40) + (1 << 33));
    let device = device();
    for x in [
        device.upload(&[above_tie], &[]),
        device.upload(&[above_tie as f64], &[]),
    ] {
        let got = x.unwrap().astype(DType::BF16).unwrap().to_vec();
        assert_eq!(got, Ok(vec![bf16::from_f32(rounded as f32)]));
    }
}
