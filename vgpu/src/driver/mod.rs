//! The CUDA driver API, over one device behind one lock. Work on the device completes before its
//! call returns, so streams and events only ever wait for host functions.

#![allow(non_snake_case, reason = "the names are NVIDIA's")]
#![allow(
    clippy::missing_safety_doc,
    reason = "each function has the contract that NVIDIA documents"
)]

/// Exports functions, each under all of its names. The runner, named first, calls a body with the
/// driver locked and turns its result into a status code.
///
/// A function may leave out parameters at the end, such as the stream of an asynchronous copy:
/// the C calling convention lets it ignore them.
macro_rules! api {
    ($runner:ident: $(fn $($name:ident)|+ ($($params:tt)*) $body:expr;)*) => {
        $(api!(@each $runner [$($name)+] ($($params)*) $body);)*
    };
    (@each $runner:ident [$($name:ident)+] $params:tt $body:expr) => {
        $(api!(@one $runner $name $params $body);)+
    };
    (@one $runner:ident $name:ident ($($param:ident: $ty:ty),*) $body:expr) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($param: $ty),*) -> u32 {
            $crate::driver::runners::$runner($body)
        }
    };
}

mod runners {
    pub use super::libraries::{cublas, curand};
    pub use super::state::{at_once, in_order};
}

mod callbacks;
mod context;
mod control;
mod copy;
mod device;
mod function;
mod huge;
mod image;
mod journal;
mod launch;
mod libraries;
mod lookup;
mod memory;
mod module;
mod pinned;
mod pointers;
mod reach;
mod state;
mod status;
mod stream;
mod swap;
mod unsupported;
