//! Coverage over time, as a line of steps in a square of side 100.

use minijinja::{Value, context};

use crate::coverage::Point;

/// A chart of each measure that has grown in a run of this many `seconds`.
pub fn all(history: &[Point], seconds: f64) -> Vec<Value> {
    let edges = chart("Kernel edges taken", history, seconds, |at| at.edges);
    let kinds = chart("Kinds of case tried", history, seconds, |at| {
        at.kinds_of_case
    });
    [edges, kinds].into_iter().flatten().collect()
}

fn chart(title: &str, history: &[Point], seconds: f64, of: fn(&Point) -> usize) -> Option<Value> {
    let last = history.last().filter(|last| of(last) > 0)?;
    let (top, end) = (of(last), seconds.max(last.seconds).max(f64::MIN_POSITIVE));
    let step = |at: &Point| {
        let (x, y) = (at.seconds / end, 1.0 - of(at) as f64 / top as f64);
        format!("H{:.2}V{:.2}", 100.0 * x, 100.0 * y)
    };
    let steps: String = history.iter().map(step).collect();
    let last_gain = history.iter().find(|at| of(at) == top)?.seconds;
    Some(context! {
        title,
        top,
        path => format!("M0 100{steps}H100"),
        end => time(end),
        last_gain => time(last_gain),
    })
}

fn time(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}
