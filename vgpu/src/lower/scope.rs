//! The names inside a function.

use std::collections::HashMap;

use crate::exec::program::Reg;
use crate::ptx::{Statement, Type};

#[derive(Clone)]
pub enum Symbol {
    /// `count` is that of `name<count>`. Registers are made when they are first used.
    Registers {
        id: u32,
        ty: Type,
        count: Option<u64>,
        vector: u32,
    },
    Address(u64),
    Frame {
        offset: u32,
        bytes: u32,
    },
    Label(u32),
    Targets(Vec<String>),
}

/// What the names in a function mean.
#[derive(Default)]
pub struct Scope {
    /// Innermost last.
    pub levels: Vec<HashMap<String, Symbol>>,
    pub declarations: u32,
    /// By declaration, number and component.
    pub registers: HashMap<(u32, u64, u32), Reg>,
    pub carry: Option<Reg>,
    pub frame_bytes: u32,
    /// The block that each label starts.
    pub labels: Vec<u32>,
    /// Blocks whose exits still name labels.
    pub jumps: Vec<usize>,
    pub is_kernel: bool,
}

impl Scope {
    pub fn find(&self, name: &str) -> Option<&Symbol> {
        self.levels.iter().rev().find_map(|level| level.get(name))
    }

    /// Finds `%r7` as itself or among `%r<8>`, and gives its number.
    pub fn find_numbered(&self, name: &str) -> Option<(&Symbol, u64)> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = name[stem.len()..].parse().ok();
        self.levels.iter().rev().find_map(|level| {
            match (number, number.and_then(|_| level.get(stem))) {
                (
                    Some(number),
                    Some(
                        symbol @ &Symbol::Registers {
                            count: Some(count), ..
                        },
                    ),
                ) if number < count => Some((symbol, number)),
                _ => level.get(name).map(|symbol| (symbol, 0)),
            }
        })
    }

    pub fn define(&mut self, name: &str, symbol: Symbol) {
        self.levels
            .last_mut()
            .expect("a function has a scope")
            .insert(name.into(), symbol);
    }
}

/// The labels of each scope, in the order in which the scopes open. A jump may come before its label.
pub fn labels_by_scope<'a>(statements: &[Statement<'a>]) -> Vec<Vec<&'a str>> {
    let (mut labels, mut open) = (vec![Vec::new()], vec![0]);
    for statement in statements {
        match statement {
            Statement::Open => {
                open.push(labels.len());
                labels.push(Vec::new());
            }
            Statement::Close => drop(open.pop()),
            Statement::Label(name) => labels[open[open.len() - 1]].push(*name),
            _ => {}
        }
    }
    labels
}
