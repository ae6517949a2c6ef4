//! Reading and writing by arrays of ids, of any integer type and layout. A negative id counts from
//! the end. Every operation here waits for the device, to check its ids.

mod gather;
mod ids;
mod scatter;

pub use scatter::Scatter;
