//! What a run reached: kernel lines, and operations by dtype and layout.
//!
//! A worker's [`Collector`] hands over its news as [`Coverage`], which the supervisor merges. Only
//! when a report is written does a [`Listing`] turn edges into lines of source.

mod collector;
mod listing;
mod survey;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub use collector::Collector;
pub use listing::{File, Kernel, Listing, Reach};
use serde::{Deserialize, Serialize};
pub use survey::survey;
pub use table::{LayoutKind, State, Table};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    /// By the hash of their text.
    modules: BTreeMap<u64, Module>,
    pub operations: Table,
    /// The features of the cases that are not arrays'.
    features: BTreeSet<u64>,
    /// A point for each merge that brought something new.
    pub history: Vec<Point>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Module {
    /// A worker sends it once.
    ptx: Option<String>,
    /// The edges that each launched kernel took, by its mangled name.
    launched: BTreeMap<String, BTreeSet<u32>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub seconds: f64,
    pub edges: usize,
    /// Cells of the table of operations, and features of other cases.
    pub kinds_of_case: usize,
}

impl Coverage {
    /// Adds what has been reached at this `time` into the run.
    pub fn merge(&mut self, news: Self, time: Duration) {
        let before = self.history.last().copied().unwrap_or_default();
        let mut edges = before.edges;
        for (hash, Module { ptx, launched }) in news.modules {
            let module = self.modules.entry(hash).or_default();
            module.ptx = module.ptx.take().or(ptx);
            for (kernel, taken) in launched {
                let known = module.launched.entry(kernel).or_default();
                edges += taken.into_iter().filter(|&edge| known.insert(edge)).count();
            }
        }
        self.operations.merge(news.operations);
        self.features.extend(news.features);
        let kinds_of_case = self.operations.tried() + self.features.len();
        if (edges, kinds_of_case) != (before.edges, before.kinds_of_case) {
            self.history.push(Point {
                seconds: time.as_secs_f64().max(before.seconds),
                edges,
                kinds_of_case,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn news(ptx: Option<&str>, edges: &[u32]) -> Coverage {
        let module = Module {
            ptx: ptx.map(String::from),
            launched: [("k".into(), edges.iter().copied().collect())].into(),
        };
        let news = Coverage {
            modules: [(u64::MAX, module)].into(),
            ..Coverage::default()
        };
        serde_json::from_str(&serde_json::to_string(&news).unwrap()).unwrap()
    }

    #[test]
    fn workers_that_reach_the_same_edge_count_it_once() {
        let mut all = Coverage::default();
        let parts = [
            news(Some("text"), &[0, 1]),
            news(None, &[1]),
            news(None, &[1, 5]),
        ];
        for (second, part) in (1..).zip(parts) {
            all.merge(part, Duration::from_secs(second));
        }
        assert_eq!(all.modules, news(Some("text"), &[0, 1, 5]).modules);
        let history = Vec::from_iter(all.history.iter().map(|at| (at.seconds, at.edges)));
        assert_eq!(history, [(1.0, 2), (3.0, 3)]);
    }
}
