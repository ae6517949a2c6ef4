//! The CUDA driver API, over one device behind one lock. Every call completes before it returns,
//! so streams and events have nothing to wait for.

#![allow(non_snake_case, reason = "the names are NVIDIA's")]
#![allow(
    clippy::missing_safety_doc,
    reason = "each function has the contract that NVIDIA documents"
)]

/// Exports functions that run with the driver locked and return a status. A function is exported
/// under each of its names.
macro_rules! api {
    ($(fn $($name:ident)|+ ($($params:tt)*) $body:expr;)*) => {
        $(api!(@each [$($name)+] ($($params)*) $body);)*
    };
    (@each [$($name:ident)+] $params:tt $body:expr) => { $(api!(@one $name $params $body);)+ };
    (@one $name:ident ($($param:ident: $ty:ty),*) $body:expr) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($param: $ty),*) -> u32 {
            $crate::driver::state::with($body)
        }
    };
}

mod context;
mod control;
mod huge;
mod libraries;
mod memory;
mod module;
mod pointers;
mod state;
mod status;
