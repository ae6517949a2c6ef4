//! Words for sizes, allocations and stray addresses.

use super::Allocation;
use crate::report::FaultKind;

/// A number of bytes: exact unless it is large.
pub fn amount(bytes: u64) -> String {
    const GIB: u64 = 1 << 30;
    match bytes {
        1 => "1 byte".into(),
        GIB.. if bytes.is_multiple_of(GIB) => format!("{} GiB", bytes / GIB),
        GIB.. => format!("{:.1} GiB", bytes as f64 / GIB as f64),
        _ => format!("{bytes} bytes"),
    }
}

/// Names an allocation, by its label or else by the argument, counted from 1, that points to it.
pub fn describe(allocation: &Allocation, argument: Option<usize>) -> String {
    let size = amount(allocation.len);
    match (&allocation.label, argument) {
        (Some(label), _) => format!("{label} ({size})"),
        (None, Some(argument)) => format!("argument {argument} (an allocation of {size})"),
        (None, None) => format!("an allocation of {size}"),
    }
}

/// What is wrong with an access that is not inside a live allocation, worded to follow
/// "reads 4 bytes".
pub fn stray(
    near: Option<&Allocation>,
    address: u64,
    len: u64,
    argument: Option<usize>,
) -> (FaultKind, String) {
    let Some(allocation) = near else {
        let place = match address {
            0 => " through a null pointer".into(),
            _ => format!(" at {address:#x}, which is in no allocation"),
        };
        return (FaultKind::OutOfBounds, place);
    };
    let name = describe(allocation, argument);
    if allocation.freed {
        return (
            FaultKind::UseAfterFree,
            format!(" of {name}, which has been freed"),
        );
    }
    let end = allocation.base + allocation.len;
    let place = if address < allocation.base {
        format!(", {} before {name}", amount(allocation.base - address))
    } else if address >= end {
        format!(", {} past the end of {name}", amount(address - end))
    } else {
        format!(", {} of them past the end of {name}", len - (end - address))
    };
    (FaultKind::OutOfBounds, place)
}
