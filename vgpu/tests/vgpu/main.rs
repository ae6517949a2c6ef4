//! The virtual GPU, driven through cudarc as any program would drive a card.

mod bench;
mod checks;
mod conformance;
mod control;
mod huge;
mod programs;
mod syntax;
