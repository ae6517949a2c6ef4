use super::*;

fn dense(shape: &[usize]) -> Layout {
    Layout::dense(shape).unwrap()
}

/// Where each element lies, in row-major order.
fn offsets(layout: &Layout) -> Vec<isize> {
    layout
        .axes()
        .fold(vec![layout.offset], |outer, (length, stride)| {
            let row = |start: isize| (0..length as isize).map(move |k| start + k * stride);
            outer.into_iter().flat_map(row).collect()
        })
}

fn slice(start: Option<isize>, stop: Option<isize>, step: isize) -> Slice {
    Slice { start, stop, step }
}

#[test]
fn sizes_are_checked_even_beside_a_zero() {
    for shape in [
        &[1 << 32, 1 << 32][..],
        &[0, 1 << 32, 1 << 32],
        &[1 << 63],
        &[0, usize::MAX],
    ] {
        assert_eq!(Layout::dense(shape), Err(Error::TooLarge));
        assert_eq!(dense(&[]).broadcast_to(shape), Err(Error::TooLarge));
    }
    assert_eq!(Layout::dense(&[1; 9]), Err(Error::TooManyAxes(9)));
    assert_eq!(dense(&[1; 8]).expand_dims(0), Err(Error::TooManyAxes(9)));
}

#[test]
fn slices_follow_python() {
    let taken = |slice| offsets(&dense(&[5]).slice(&[slice]).unwrap());
    assert_eq!(taken(slice(Some(1), None, 2)), [1, 3]);
    assert_eq!(taken(slice(None, None, -2)), [4, 2, 0]);
    assert_eq!(taken(slice(Some(-2), Some(99), 1)), [3, 4]);
    assert_eq!(taken(slice(Some(99), Some(-99), -3)), [4, 1]);
    assert_eq!(taken(slice(Some(3), Some(-1), -1)), []);
    assert_eq!(
        taken(slice(Some(isize::MAX), Some(isize::MIN), isize::MIN)),
        [4]
    );
    assert_eq!(
        taken(slice(Some(isize::MIN), Some(isize::MAX), isize::MAX)),
        [0]
    );
    assert_eq!(
        dense(&[5]).slice(&[slice(None, None, 0)]),
        Err(Error::ZeroStep)
    );
    assert_eq!(dense(&[0, 3]).flip(&[0, -1]), Ok(dense(&[0, 3])));
}

#[test]
fn views_move_the_right_elements() {
    let x = dense(&[2, 1, 3]);
    assert_eq!(
        offsets(&x.permute(&[-1, 1, 0]).unwrap()),
        [0, 3, 1, 4, 2, 5]
    );
    assert_eq!(offsets(&x.flip(&[-1]).unwrap()), [2, 1, 0, 5, 4, 3]);
    assert_eq!(
        offsets(&dense(&[2, 1]).broadcast_to(&[1, 2, 2]).unwrap()),
        [0, 0, 1, 1]
    );
    assert_eq!(x.squeeze(-2), Ok(dense(&[2, 3])));
    assert_eq!(x.expand_dims(-1).unwrap().shape(), [2, 1, 3, 1]);
}

#[test]
fn bad_axes_are_named() {
    let x = dense(&[2, 3]);
    assert_eq!(x.permute(&[0, -2]), Err(Error::RepeatedAxis(0)));
    assert_eq!(
        x.permute(&[0]),
        Err(Error::WrongAxisCount { given: 1, rank: 2 })
    );
    assert_eq!(
        x.flip(&[-3]),
        Err(Error::AxisOutOfRange { axis: -3, rank: 2 })
    );
    assert_eq!(
        x.squeeze(1),
        Err(Error::CannotSqueeze { axis: 1, length: 3 })
    );
    assert!(matches!(
        x.broadcast_to(&[0, 3]),
        Err(Error::CannotBroadcast { .. })
    ));
}

#[test]
fn one_length_is_inferred() {
    assert_eq!(dense(&[2, 6]).infer_shape(&[3, -1]).unwrap()[..], [3, 4]);
    assert_eq!(dense(&[0, 2]).infer_shape(&[-1, 7]).unwrap()[..], [0, 7]);
    for request in [&[-1, -1][..], &[5, -1], &[-2, 6], &[0, -1], &[13]] {
        assert!(matches!(
            dense(&[2, 6]).infer_shape(request),
            Err(Error::CannotReshape { .. })
        ));
    }
    assert!(dense(&[0, 2]).infer_shape(&[0, -1]).is_err());
    assert_eq!(
        dense(&[0]).infer_shape(&[1 << 32, 1 << 32]),
        Err(Error::TooLarge)
    );
}

#[test]
fn any_order_is_fortran_only_for_a_fortran_array() {
    assert!(dense(&[2, 3]).transpose().counts_as_fortran(Order::A));
    assert!(!dense(&[1, 3]).transpose().counts_as_fortran(Order::A));
    assert!(
        !dense(&[2, 3])
            .transpose()
            .flip(&[0])
            .unwrap()
            .counts_as_fortran(Order::A)
    );
}

#[test]
fn a_reshape_is_a_view_exactly_when_one_exists() {
    let shapes = (1..=12).flat_map(|a| (1..=12).map(move |b| [a, b, 12 / (a * b)]));
    let shapes: Vec<[usize; 3]> = shapes
        .filter(|shape| shape.iter().product::<usize>() == 12)
        .collect();
    let strides = [-6, -1, 0, 1, 2, 3, 4, 6];
    for (from, to) in shapes
        .iter()
        .flat_map(|from| shapes.iter().map(move |to| (from, to)))
    {
        for choice in 0..strides.len().pow(3) {
            let stride = |axis: u32| strides[choice / strides.len().pow(axis) % strides.len()];
            let source = Layout::new(from.iter().copied().zip((0..3).map(stride)), 100).unwrap();
            let wanted = offsets(&source);
            // A view's stride can only be the distance to the next element on that axis.
            let forced = dense(to)
                .axes()
                .map(|(length, next)| (length, wanted[next as usize % 12] - 100))
                .collect::<Vec<_>>();
            let exists = offsets(&Layout::new(forced, 100).unwrap()) == wanted;
            let view = source.reshape(to).map(|view| offsets(&view));
            assert_eq!(view, exists.then_some(wanted), "{source:?} to {to:?}");
        }
    }
    assert_eq!(dense(&[0, 2]).reshape(&[1, 0]), Some(dense(&[1, 0])));
}
