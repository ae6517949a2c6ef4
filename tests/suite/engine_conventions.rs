//! Values and refusals of the engine that no case can ask for, or that the oracle leaves open.

use stridefuzz::{Harness, builtin};
use stridefuzz_engine::{Array, Binary, Device, Element, Error, Scatter, Slice, f16};

fn line<T: Element>(elements: &[T]) -> Array {
    Harness::open(stridefuzz::Device::Virtual, builtin::attach).unwrap();
    let device = Device::open(0).unwrap();
    device.upload(elements, &[elements.len()]).unwrap()
}

fn from(x: &Array, start: isize, stop: isize) -> Array {
    let (start, stop) = (Some(start), Some(stop));
    x.slice(&[Slice {
        start,
        stop,
        step: 1,
    }])
    .unwrap()
}

#[test]
fn every_integer_division_and_shift_has_a_value() {
    let apply = |op, a: &[i8], b: &[i8]| line(a).binary(op, &line(b))?.to_vec::<i8>();
    let (a, b) = ([7, -7, i8::MIN, -7], [0, 0, -1, 2]);
    assert_eq!(
        apply(Binary::FloorDivide, &a, &b),
        Ok(vec![0, 0, i8::MIN, -4])
    );
    assert_eq!(apply(Binary::Remainder, &a, &b), Ok(vec![0, 0, 0, 1]));
    let (a, counts) = ([5, -5, 5, -5], [8, 100, -1, -1]);
    assert_eq!(apply(Binary::LeftShift, &a, &counts), Ok(vec![0; 4]));
    assert_eq!(
        apply(Binary::RightShift, &a, &counts),
        Ok(vec![0, -1, 0, -1])
    );
}

#[test]
fn a_write_in_place_reads_its_source_first_and_shows_in_every_view() {
    let x = line(&[1i32, 2, 3, 4, 5]);
    let reversed = x.flip(&[0]).unwrap();
    from(&x, 1, 5)
        .binary_in_place(Binary::Subtract, &from(&x, 0, 4))
        .unwrap();
    assert_eq!(x.to_vec(), Ok(vec![1; 5]));
    from(&x, 0, 2).copy_from(&line(&[9])).unwrap();
    assert_eq!(reversed.to_vec(), Ok(vec![1, 1, 1, 9, 9]));
}

#[test]
fn a_view_that_repeats_elements_cannot_be_written() {
    let x = line(&[1u8, 2, 3, 4]);
    let zero = line(&[0u8]);
    for view in [x.broadcast_to(&[2, 4]), x.sliding_windows(2, 0, 1)] {
        assert_eq!(view.unwrap().copy_from(&zero), Err(Error::RepeatedElements));
    }
    assert_eq!(x.to_vec(), Ok(vec![1u8, 2, 3, 4]));
    assert_eq!(x.sliding_windows(2, 0, 2).unwrap().copy_from(&zero), Ok(()));
}

#[test]
fn a_scatter_adds_halves_in_f32_and_keeps_subnormals() {
    let add = |x: Array, source: Array| {
        x.scatter(Scatter::Add, &line(&[0u8, 0]), &source, 0)
            .unwrap()
    };
    let halves = |values: &[f32]| values.iter().map(|&v| f16::from_f32(v)).collect::<Vec<_>>();
    let sums = add(line(&halves(&[2048.0, 0.0])), line(&halves(&[1.0, 1.0])));
    assert_eq!(sums.to_vec(), Ok(halves(&[2050.0, 0.0])));
    let least = f32::from_bits(1);
    let sums = add(line(&[least, 0.0]), line(&[least, least]));
    assert_eq!(sums.to_vec(), Ok(vec![f32::from_bits(3), 0.0]));
}

#[test]
fn a_scatter_keeps_a_nan_of_either_sign() {
    for op in [Scatter::Min, Scatter::Max] {
        let x = line(&[f32::NAN, -f32::NAN, f32::NAN, -f32::NAN]);
        let out = x.scatter(
            op,
            &line(&[0i8, 1, 2, 3]),
            &line(&[1f32, 1.0, -1.0, -1.0]),
            0,
        );
        let out = out.unwrap().to_vec::<f32>().unwrap();
        assert!(
            out.iter().all(|value| value.is_nan()),
            "{op:?} gave {out:?}"
        );
    }
}

#[test]
fn requests_that_libraries_differ_on_are_errors() {
    let x = line(&[1f32, 2.0]);
    assert_eq!(
        Array::concatenate(&[], 0).unwrap_err(),
        Error::NothingToJoin
    );
    assert_eq!(x.rms_norm(&x, -1.0).unwrap_err(), Error::BadEpsilon(-1.0));
    assert_eq!(
        x.triu(0).unwrap_err(),
        Error::AxisOutOfRange { axis: -2, rank: 1 }
    );
    assert_eq!(
        x.take(&line(&[u64::MAX]), 0).unwrap_err(),
        Error::IdOutOfRange { length: 2 }
    );
    let nothing = x.broadcast_to(&[0, 2]).unwrap();
    let stray = nothing.index_add(&line(&[0i32, 2]), &nothing, 1);
    assert_eq!(stray.unwrap_err(), Error::IdOutOfRange { length: 2 });
}
