//! Prints what the program's processes report, each cause once.

use std::collections::HashSet;
use std::io::Write;

use stridefuzz_vgpu::Entry;

use crate::monitor::describe;
use crate::report::{self, printable};

#[derive(Default)]
pub struct Summary {
    launches: u64,
    causes: HashSet<String>,
    unchecked: HashSet<String>,
}

/// In one write, so that the program's output does not split it. A reader that has gone away must
/// not cost the status.
fn print(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

fn count(number: u64, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

impl Summary {
    pub fn add(&mut self, entry: Entry) {
        match entry {
            Entry::Launch => self.launches += 1,
            Entry::Fault(fault) => {
                let finding = describe(&fault).told_apart_by(&fault.detail);
                if self.causes.insert(finding.cause()) {
                    print(&report::describe(&finding, None));
                }
            }
            Entry::Unsupported(what) => self.add_unchecked(format!("unsupported: {what}")),
            Entry::Inconclusive(why) => self.add_unchecked(format!("inconclusive: {why}")),
        }
    }

    fn add_unchecked(&mut self, line: String) {
        if !self.unchecked.contains(&line) {
            print(&(printable(&line) + "\n"));
            self.unchecked.insert(line);
        }
    }

    pub fn print_totals(&self) {
        let launches = count(self.launches, "launch", "launches");
        let findings = count(self.causes.len() as u64, "finding", "findings");
        let rest = match self.unchecked.len() {
            0 => String::new(),
            unchecked => format!(", {unchecked} unsupported or inconclusive"),
        };
        print(&format!(
            "stridefuzz: {launches} on the virtual GPU, {findings}{rest}\n"
        ));
    }

    /// The status that replaces the program's own.
    pub fn exit_status(&self) -> Option<u8> {
        let found = (!self.causes.is_empty()).then_some(1);
        found.or((!self.unchecked.is_empty()).then_some(3))
    }
}
