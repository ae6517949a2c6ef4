//! How much memory a worker holds, and whether that keeps growing.

use std::fs::read_to_string;

/// A worker is stopped in the middle of a case when it holds this much.
pub const HARD_LIMIT: u64 = 4 << 30;

/// In a timed run, a huge case is given up when its worker has grown by this much. Nearly all of
/// them take megabytes, and a machine that is full of workers has no gigabytes for the others.
const HUGE_GROWTH: u64 = 768 << 20;

/// A worker that has grown by this much is replaced between two cases.
const MAX_GROWTH: u64 = 512 << 20;

/// While memory grows by less than this between two looks, they become rarer.
const CALM: u64 = 8 << 20;
const MAX_INTERVAL: u32 = 128;

/// The bytes that a process has in memory, or 0 once it is gone.
pub fn resident(process: u32) -> u64 {
    let status = read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    let kibibytes = line.and_then(|line| line.split_whitespace().next()?.parse().ok());
    kibibytes.unwrap_or(0) << 10
}

/// The same, with the programs that it has started.
pub fn resident_with_children(process: u32) -> u64 {
    let children = read_to_string(format!("/proc/{process}/task/{process}/children"));
    let children = children.unwrap_or_default();
    let children = children.split_whitespace().flat_map(str::parse);
    resident(process) + children.map(resident_with_children).sum::<u64>()
}

/// Watches this process for a leak. It counts cases and not seconds, so that a seeded run repeats.
#[derive(Default)]
pub struct Gauge {
    /// After the first case, which may load what the subject needs.
    first: Option<u64>,
    last: u64,
    interval: u32,
    waited: u32,
}

impl Gauge {
    /// How much the process may hold during a huge case.
    pub fn limit_for_huge(&self) -> u64 {
        self.first.unwrap_or_else(|| resident(std::process::id())) + HUGE_GROWTH
    }

    /// Makes the next look a real one.
    pub fn look_next(&mut self) {
        self.waited = self.interval;
    }

    /// To be asked after each case.
    pub fn is_bloated(&mut self) -> bool {
        self.waited += 1;
        if self.waited < self.interval {
            return false;
        }
        let now = resident_with_children(std::process::id());
        let is_calm = now < std::mem::replace(&mut self.last, now) + CALM;
        self.interval = if is_calm { 2 * self.interval } else { 1 }.clamp(1, MAX_INTERVAL);
        self.waited = 0;
        let most = *self.first.get_or_insert(now) + MAX_GROWTH;
        if now <= most {
            return false;
        }
        // What a large case has freed is no leak, but glibc keeps it while anything lies above it.
        // SAFETY: this only returns free pages to the system.
        unsafe { nix::libc::malloc_trim(0) };
        resident_with_children(std::process::id()) > most
    }
}
