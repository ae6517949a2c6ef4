//! Which target has the next turn. Those that still gain coverage get more of them.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub enum Budget {
    Time(Duration),
    Cases(u64),
}

/// How many times the effort of a target that gains nothing goes to the one that gains most. Bugs
/// lie in covered code too, so no target is starved.
const MAX_FAVOUR: f64 = 4.0;

impl Budget {
    /// What one of `jobs` may spend, in nanoseconds or in cases.
    pub(super) fn of_job(self, job: usize, jobs: usize) -> u64 {
        match self {
            Self::Time(time) => time.as_nanos().try_into().unwrap_or(u64::MAX),
            Self::Cases(cases) => {
                cases / jobs as u64 + u64::from((job as u64) < cases % jobs as u64)
            }
        }
    }
}

/// It reads no clock and no dice, so a run of so many cases repeats.
pub struct Schedule {
    accounts: Vec<Account>,
    /// Each job on a target needs a worker of its own, which first runs the whole corpus.
    max_jobs_on_one: usize,
}

#[derive(Clone, Default)]
struct Account {
    /// With what the running turns are expected to take.
    spent: f64,
    running: usize,
    /// Inputs kept and budget spent, in which each turn counts half as much as the next.
    recent: Option<(f64, f64)>,
}

/// A target's turn, and how much of the budget it was given.
pub struct Turn {
    pub target: usize,
    pub size: u64,
}

impl Account {
    fn gain(&self) -> Option<f64> {
        self.recent.map(|(kept, spent)| kept / spent.max(1.0))
    }
}

impl Schedule {
    pub fn new(targets: usize, jobs: usize) -> Self {
        Self {
            accounts: vec![Account::default(); targets],
            max_jobs_on_one: (2 * jobs).div_ceil(targets.max(1)),
        }
    }

    pub fn has_untried(&self) -> bool {
        self.accounts.iter().any(|account| account.spent == 0.0)
    }

    pub fn begin(&mut self, size: u64) -> Turn {
        let best =
            (self.accounts.iter().filter_map(Account::gain)).fold(f64::MIN_POSITIVE, f64::max);
        let debt = |account: &Account| {
            let promise = account.gain().map_or(1.0, |gain| gain / best);
            account.spent / (1.0 + (MAX_FAVOUR - 1.0) * promise)
        };
        let (target, account) = (self.accounts.iter_mut().enumerate())
            .filter(|(_, account)| account.running < self.max_jobs_on_one)
            .min_by(|(_, a), (_, b)| debt(a).total_cmp(&debt(b)))
            .expect("the targets have room for twice the jobs");
        account.spent += size as f64;
        account.running += 1;
        Turn { target, size }
    }

    /// `kept` is how many inputs reached something new, where the turn could tell.
    pub fn end(&mut self, turn: &Turn, spent: u64, kept: Option<u64>) {
        let account = &mut self.accounts[turn.target];
        account.spent = (account.spent - turn.size as f64).max(0.0) + spent as f64;
        account.running -= 1;
        if let Some(kept) = kept {
            let (earlier_kept, earlier_spent) = account.recent.unwrap_or_default();
            account.recent = Some((
                earlier_kept / 2.0 + kept as f64,
                earlier_spent / 2.0 + spent as f64,
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turns(schedule: &mut Schedule, count: usize, kept: [u64; 3]) -> [usize; 3] {
        let mut turns = [0; 3];
        for _ in 0..count {
            let turn = schedule.begin(100);
            schedule.end(&turn, 100, Some(kept[turn.target]));
            turns[turn.target] += 1;
        }
        turns
    }

    #[test]
    fn effort_follows_gain_and_starves_no_target() {
        let mut schedule = Schedule::new(3, 1);
        assert_eq!(turns(&mut schedule, 3, [0, 9, 3]), [1, 1, 1]);
        assert!(!schedule.has_untried());
        assert_eq!(turns(&mut schedule, 67, [0, 9, 3]), [9, 39, 19]);
        let [first, second, _] = turns(&mut schedule, 70, [9, 0, 0]);
        assert!(first > 4 * second, "{first} {second}");
        assert_eq!(turns(&mut Schedule::new(3, 1), 30, [0; 3]), [10; 3]);
    }

    #[test]
    fn jobs_spread_over_the_targets() {
        let mut schedule = Schedule::new(4, 2);
        assert_ne!(schedule.begin(1).target, schedule.begin(1).target);
        let mut schedule = Schedule::new(1, 5);
        assert!((0..5).all(|_| schedule.begin(1).target == 0));
    }
}
