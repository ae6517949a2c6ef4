//! A checking virtual GPU behind the CUDA driver API.

mod report;

pub use report::{Fault, FaultKind, FeedbackHooks, Report, SourceLine};
