//! Telling a deadlock from a slow call, on a machine of any speed and load.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use nix::unistd::Pid;
use stridefuzz::collective::{Breakdown, Collective};

/// Ranks spin while they wait. Once each has spun for this long, and longer for each byte of data,
/// none was merely kept from running. A small call needs about a thousandth of it.
const PATIENCE: Duration = Duration::from_millis(200);
const PATIENCE_PER_BYTE: Duration = Duration::from_nanos(200);

/// A worker that is silent for a minute counts as stuck, so the ranks are stopped before that.
const WALL_LIMIT: Duration = Duration::from_secs(30);

/// A library may copy the gaps between elements, and so make a sparse buffer real.
const MAX_GROWTH: usize = 512 << 20;

pub struct Watch {
    started: Instant,
    patience: Duration,
    /// Each rank's processor time and resident bytes when it was first looked at.
    baselines: HashMap<usize, (Duration, usize)>,
}

impl Watch {
    pub fn new(call: &Collective) -> Self {
        let bytes = u32::try_from(call.elements() * call.element.size()).unwrap_or(u32::MAX);
        Self {
            started: Instant::now(),
            patience: PATIENCE + PATIENCE_PER_BYTE * bytes,
            baselines: HashMap::new(),
        }
    }

    /// Looks at the ranks that have not answered, and says if they should be stopped.
    pub fn look(&mut self, ranks: impl Iterator<Item = (usize, Pid)>) -> Result<(), Breakdown> {
        let (mut waiting, mut least_spent, mut growth) = (Vec::new(), Duration::MAX, 0);
        for (rank, process) in ranks {
            // A rank that has just died shows in its socket.
            let Some((time, resident)) = usage(process) else {
                return Ok(());
            };
            let baseline = self.baselines.entry(rank).or_insert((time, resident));
            least_spent = least_spent.min(time.saturating_sub(baseline.0));
            growth += resident.saturating_sub(baseline.1);
            waiting.push(rank);
        }
        let gave_up = |why: &str| Err(Breakdown::GaveUp(why.into()));
        // Ranks that keep taking memory are at work, however long it lasts.
        let is_growing = growth > MAX_GROWTH / 16;
        if growth > MAX_GROWTH {
            gave_up("the ranks were stopped after taking 512 MiB")
        } else if least_spent > self.patience && !is_growing {
            Err(Breakdown::Deadlock { waiting })
        } else if self.started.elapsed() > WALL_LIMIT {
            gave_up("the ranks were stopped after 30 s, with no proof of a deadlock")
        } else {
            Ok(())
        }
    }
}

fn usage(process: Pid) -> Option<(Duration, usize)> {
    let time = nix::time::clock_getcpuclockid(process)
        .and_then(nix::time::clock_gettime)
        .ok()?;
    let sizes = std::fs::read_to_string(format!("/proc/{process}/statm")).ok()?;
    let pages: usize = sizes.split(' ').nth(1)?.parse().ok()?;
    Some((time.into(), pages * crate::sparse::page_size()))
}
