//! Strided GPU arrays on cudarc.
