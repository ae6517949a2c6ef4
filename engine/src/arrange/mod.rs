//! New arrays from the elements of others: joined, repeated, padded or cut along a diagonal.

mod join;
mod pad;
mod repeat;
mod triangle;

pub use pad::PadMode;
