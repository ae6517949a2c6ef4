//! Moving sizes to nearby ones that meet a contract, one variable at a time.

use stridefuzz_oracles::syntax::{Formula, Operator};

use crate::entropy::Entropy;

/// No size is larger: past it, nothing fits a card's memory.
pub const MAX_SIZE: u64 = 1 << 40;

/// How many moves each condition is given, since meeting one can break another.
const MOVES_PER_CONDITION: usize = 4;

/// How far to walk when a condition's terms suggest nothing, as those of `(N + 3) % 7 == 0` do not.
const WALK: u64 = 64;

/// How readily a variable is moved.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moves {
    First,
    IfNeeded,
    Never,
}

/// Changes `sizes` until every condition holds. The error is the position of one that still does not.
pub fn solve(
    conditions: &[&Formula],
    sizes: &mut [u64],
    moves: impl Fn(usize) -> Moves,
    dice: &mut Entropy<'_>,
) -> Result<(), usize> {
    let first_broken = |sizes: &[u64]| {
        conditions
            .iter()
            .position(|condition| !condition.holds(sizes))
    };
    for _ in 0..MOVES_PER_CONDITION * conditions.len() {
        let Some(broken) = first_broken(sizes) else {
            return Ok(());
        };
        let mut variables: Vec<_> = conditions[broken]
            .variables()
            .filter(|&variable| moves(variable) != Moves::Never)
            .collect();
        variables.sort_unstable();
        variables.dedup();
        dice.shuffle(&mut variables);
        variables.sort_by_key(|&variable| moves(variable));
        let kept: Vec<_> = conditions
            .iter()
            .copied()
            .filter(|condition| condition.holds(sizes))
            .collect();
        // A move that keeps what already holds is better than one that has to be made up for.
        let mut tries = [&kept[..], &[]]
            .into_iter()
            .flat_map(|kept| variables.iter().map(move |&variable| (variable, kept)));
        let found = tries.find_map(|(variable, kept)| {
            Some((
                variable,
                Move {
                    goal: conditions[broken],
                    kept,
                    sizes: sizes.to_vec(),
                    variable,
                }
                .find(dice)?,
            ))
        });
        match (found, variables.first()) {
            (Some((variable, size)), _) => sizes[variable] = size,
            // No one variable can meet it from here, as none can `A * B == 64` from A = 3, B = 5.
            (None, Some(&variable)) => sizes[variable] = 1 << dice.below(4),
            (None, None) => return Err(broken),
        }
    }
    first_broken(sizes).map_or(Ok(()), Err)
}

/// The search for a value of one variable that meets `goal`.
struct Move<'a> {
    goal: &'a Formula,
    kept: &'a [&'a Formula],
    sizes: Vec<u64>,
    variable: usize,
}

/// The value nearest to `bad` for which `is_good`, if that changes only once on the way from `good`.
pub fn bisect(mut good: u64, mut bad: u64, mut is_good: impl FnMut(u64) -> bool) -> u64 {
    while good.abs_diff(bad) > 1 {
        let middle = good.midpoint(bad);
        *(if is_good(middle) { &mut good } else { &mut bad }) = middle;
    }
    good
}

impl Move<'_> {
    fn meets(&mut self, formula: &Formula, size: u64) -> bool {
        self.sizes[self.variable] = size;
        formula.holds(&self.sizes)
    }

    fn works(&mut self, size: u64) -> bool {
        size <= MAX_SIZE
            && self.meets(self.goal, size)
            && self
                .kept
                .iter()
                .all(|condition| condition.holds(&self.sizes))
    }

    fn find(mut self, dice: &mut Entropy<'_>) -> Option<u64> {
        let now = self.sizes[self.variable];
        let mut guesses = self.guesses(now);
        // Rounding 3 to a multiple of 64 should mostly not give 0.
        let (upwards, varies) = (dice.one_in(2), dice.one_in(2));
        guesses.sort_unstable_by_key(|&size| {
            (
                (upwards && size < now) || (size == 0 && (upwards || varies)),
                size.abs_diff(now),
            )
        });
        guesses.dedup();
        let walk = (1..=WALK).flat_map(|distance| [now + distance, now.saturating_sub(distance)]);
        let mut size = guesses
            .into_iter()
            .chain(walk)
            .find(|&size| self.works(size))
            .or_else(|| self.at_an_edge(now))?;
        if self.works(if size < now {
            size + 1
        } else {
            size.saturating_sub(1)
        }) {
            size = bisect(size, now, |size| self.works(size));
        }
        // Not always the boundary itself.
        let inside = if size < now {
            dice.range(size.min(1) as usize..=size as usize) as u64
        } else {
            size + dice.below(5) as u64
        };
        Some(if varies && self.works(inside) {
            inside
        } else {
            size
        })
    }

    /// The values of the terms, their neighbours, and the multiples of divisors around `now`.
    fn guesses(&self, now: u64) -> Vec<u64> {
        let term = |part: &Formula| {
            u64::try_from(part.value(&self.sizes)?)
                .ok()
                .filter(|&n| n <= MAX_SIZE)
        };
        let mut guesses = vec![0, 1];
        guesses.extend(
            self.goal
                .parts()
                .filter_map(term)
                .flat_map(|n| [n.saturating_sub(1), n, n + 1]),
        );
        let mut common = 1;
        for part in self
            .kept
            .iter()
            .chain([&self.goal])
            .flat_map(|condition| condition.parts())
        {
            if let Formula::Apply(Operator::Remainder | Operator::Divide, _, divisor) = part
                && let Some(divisor @ 2..) = term(divisor)
            {
                common = if common % divisor == 0 {
                    common
                } else {
                    divisor.saturating_mul(common).min(MAX_SIZE)
                };
                let rounded =
                    |n: u64| [divisor, common].map(|step| [n - n % step, n.next_multiple_of(step)]);
                let limits: Vec<_> = self.goal.parts().filter_map(term).chain([now]).collect();
                let multiples: Vec<_> = limits.into_iter().flat_map(rounded).flatten().collect();
                // For `N % 1000 == 7`, and for `(N + 7) % 1000 == 0`.
                let wanted = self
                    .kept
                    .iter()
                    .chain([&self.goal])
                    .flat_map(|condition| condition.parts());
                let rests = wanted.filter_map(|part| match part {
                    &Formula::Constant(rest) if divisor > WALK => {
                        u64::try_from(rest).ok().filter(|&rest| rest < divisor)
                    }
                    _ => None,
                });
                for rest in rests.chain([0]) {
                    guesses.extend(
                        multiples
                            .iter()
                            .flat_map(|n| [n + rest, n.saturating_sub(rest)]),
                    );
                }
            }
        }
        guesses
    }

    /// A value at which the two sides of one of the goal's comparisons cross.
    fn at_an_edge(&mut self, now: u64) -> Option<u64> {
        self.goal.parts().find_map(|part| {
            let Formula::Apply(operator, left, right) = part else {
                return None;
            };
            let is_less = operator
                .compares()
                .then(|| left.clone().with(Operator::Less, (**right).clone()))?;
            let here = self.meets(&is_less, now);
            let far = [0, MAX_SIZE]
                .into_iter()
                .find(|&far| self.meets(&is_less, far) != here)?;
            let edge = bisect(far, now, |size| self.meets(&is_less, size) != here);
            let near = [
                edge,
                edge + 1,
                edge.saturating_sub(1),
                edge.next_multiple_of(WALK),
            ];
            near.into_iter().find(|&size| self.works(size))
        })
    }
}
