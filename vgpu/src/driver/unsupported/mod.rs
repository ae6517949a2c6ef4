//! The functions that are exported so that programs link and load, and that only say so.

use super::runners::{at_once, cublas, curand};

/// Exports each name, with the suffix in brackets if there is one.
macro_rules! unsupported {
    ($refuse:ident: $($name:ident)*) => { unsupported!($refuse [""]: $($name)*); };
    ($refuse:ident [$suffix:literal]: $($name:ident)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!(stringify!($name), $suffix))]
            extern "C" fn refuse() -> u32 {
                super::$refuse(concat!(stringify!($name), $suffix))
            }
        };
    )*};
}

mod driver;
mod libraries;

#[inline(never)]
fn in_driver(name: &str) -> u32 {
    at_once(|driver| Err(driver.unsupported(name.into())))
}

#[inline(never)]
fn in_cublas(name: &str) -> u32 {
    cublas(|driver| Err(driver.unsupported(name.into())))
}

#[inline(never)]
fn in_curand(name: &str) -> u32 {
    curand(|driver| Err(driver.unsupported(name.into()).into()))
}
