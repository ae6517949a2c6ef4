//! Follows what programs on the virtual GPU report, whichever process they are in.

use std::fs::File;
use std::io::{self, Read};

use crate::report::Entry;
use crate::wire::Wire;

/// Reads the file that [`JOURNAL_VARIABLE`](crate::JOURNAL_VARIABLE) names, as it grows.
#[derive(Debug)]
pub struct Journal {
    file: File,
    /// The start of an entry that is still being written.
    partial: Vec<u8>,
}

impl Journal {
    /// Follows `file` from its current position.
    pub fn new(file: File) -> Self {
        Self {
            file,
            partial: Vec::new(),
        }
    }

    /// The entries written since the last call.
    pub fn read(&mut self) -> io::Result<Vec<Entry>> {
        self.file.read_to_end(&mut self.partial)?;
        let (mut entries, mut unread, mut used) = (Vec::new(), &self.partial[..], 0);
        while let Some(entry) = Entry::decode(&mut unread) {
            entries.push(entry);
            used = self.partial.len() - unread.len();
        }
        self.partial.drain(..used);
        Ok(entries)
    }
}
