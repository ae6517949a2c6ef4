//! Field access on arrays of records: nested structs and arrays, laid out in bytes.

mod path;
mod record;

pub use path::{MAX_INDICES, Path, Pointer, Step};
pub use record::Record;
