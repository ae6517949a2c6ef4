//! A checking virtual GPU behind the CUDA driver API.
//!
//! This source is compiled twice over, in two parts. The build script makes the driver library
//! from it, always optimised and never instrumented. The crate proper is only [`VirtualGpu`] and
//! [`install`], which carry that library into a process or onto a disk. Clippy sees both parts.

mod report;
mod wire;

#[cfg(any(driver_library, clippy))]
pub mod driver;
#[cfg(not(driver_library))]
mod host;

#[cfg(any(driver_library, clippy, feature = "internals"))]
pub mod device;
#[cfg(any(driver_library, clippy, feature = "internals"))]
mod exec;
#[cfg(any(driver_library, clippy, feature = "internals"))]
mod float;
#[cfg(any(driver_library, clippy, feature = "internals"))]
mod huge;
#[cfg(any(driver_library, clippy, feature = "internals"))]
mod lanes;
#[cfg(any(driver_library, clippy, feature = "internals"))]
mod lower;
#[cfg(any(driver_library, clippy, feature = "internals"))]
mod memory;
#[cfg(any(driver_library, clippy, feature = "internals"))]
mod ptx;
#[cfg(any(driver_library, clippy, feature = "internals"))]
mod race;

#[cfg(not(driver_library))]
pub use host::{Journal, LoadError, VirtualGpu, install};
pub use report::*;
