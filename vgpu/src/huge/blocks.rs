//! Which blocks of a large grid run, and in what order. A card may run them in any.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::exec::launch::Launch;

/// A grid of this many blocks always runs whole.
const FEW: u64 = 12;
/// So many blocks with long loops are enough: each of them covers much ground.
const FEW_LONG: u64 = 5;
/// Any other grid runs whole if that seems to take less work than this, in warp-instructions.
const WHOLE_WORK: u64 = 1 << 19;
/// Or than this, if the chosen blocks leave the end of a result alone: only all can show a gap.
const SUSPECT_WORK: u64 = 1 << 22;
/// After this much work, the first and the last block must do.
const CHOSEN_WORK: u64 = 1 << 18;
/// Where a 32-bit count of bytes, or of elements of up to 8 bytes, wraps.
const BOUNDARIES: [u64; 5] = [1 << 31, 1 << 32, 1 << 33, 1 << 34, 1 << 35];
/// How many blocks may be spent on finding the one whose accesses cross a boundary.
const GUESSES: u8 = 2;

pub struct Chooser {
    count: u64,
    random: u64,
    /// The last runs first.
    planned: Vec<u64>,
    /// The blocks that were chosen, each with the offsets that it accessed in each huge allocation.
    chosen: BTreeMap<u64, BTreeMap<u64, Range<u64>>>,
    running: u64,
    /// By allocation and boundary.
    guesses: BTreeMap<(u64, u64), u8>,
    /// The blocks to go through once the grid is known to run whole.
    rest: Option<Range<u64>>,
    pub started: u64,
}

impl Chooser {
    pub fn new(launch: &Launch, seed: Option<u64>) -> Self {
        let (count, [x, y, _]) = (launch.blocks(), launch.grid.map(u64::from));
        let by_thread = BOUNDARIES[..2].iter().flat_map(|boundary| {
            [launch.threads_per_block() as u64, launch.block[0].into()]
                .map(|threads| boundary / threads)
        });
        let corners = [x - 1, x * (y - 1), count - 1, 0];
        Self {
            count,
            random: seed.unwrap_or(0),
            planned: by_thread
                .chain(corners)
                .filter(|&block| block < count)
                .collect(),
            chosen: BTreeMap::new(),
            running: 0,
            guesses: BTreeMap::new(),
            rest: (count <= FEW || seed.is_none()).then_some(0..count),
            started: 0,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.started == self.count
    }

    /// `exact` says whether the blocks so far ran with nothing left out.
    pub fn next(
        &mut self,
        work: u64,
        exact: bool,
        fall_short: impl FnOnce() -> bool,
    ) -> Option<u64> {
        if self.rest.is_none() {
            let affordable = self.started < 2
                || self.started < (if exact { FEW } else { FEW_LONG }) && work < CHOSEN_WORK;
            if affordable {
                self.running = self.choose();
                self.chosen.insert(self.running, BTreeMap::new());
                self.started += 1;
                return Some(self.running);
            }
            let all_work = (work / self.started).saturating_mul(self.count);
            let whole = exact && all_work <= WHOLE_WORK || all_work <= SUSPECT_WORK && fall_short();
            self.rest = Some(0..if whole { self.count } else { 0 });
        }
        let next = self
            .rest
            .as_mut()?
            .find(|block| !self.chosen.contains_key(block))?;
        self.started += 1;
        Some(next)
    }

    /// Notes that the running block accessed these offsets of the allocation at `base`.
    pub fn saw(&mut self, base: u64, offsets: Range<u64>) {
        if self.rest.is_none()
            && let Some(spans) = self.chosen.get_mut(&self.running)
        {
            let span = spans.entry(base).or_insert(offsets.clone());
            *span = span.start.min(offsets.start)..span.end.max(offsets.end);
        }
    }

    fn choose(&mut self) -> u64 {
        loop {
            let block = self
                .planned
                .pop()
                .or_else(|| self.crossing())
                .unwrap_or_else(|| {
                    self.random = self
                        .random
                        .wrapping_mul(6_364_136_223_846_793_005)
                        .wrapping_add(1_442_695_040_888_963_407);
                    ((u128::from(self.random) * u128::from(self.count)) >> 64) as u64
                });
            if !self.chosen.contains_key(&block) {
                return block;
            }
        }
    }

    /// Interpolates between two neighbours, among the chosen, that lie on both sides of a boundary.
    fn crossing(&mut self) -> Option<u64> {
        let mut bases: Vec<u64> = self
            .chosen
            .values()
            .flat_map(|spans| spans.keys().copied())
            .collect();
        bases.sort_unstable();
        bases.dedup();
        for (boundary, base) in BOUNDARIES
            .into_iter()
            .flat_map(|at| bases.iter().map(move |&base| (at, base)))
        {
            let spans: Vec<_> = self
                .chosen
                .iter()
                .filter_map(|(&block, spans)| Some((block, spans.get(&base)?)))
                .collect();
            let guesses = self.guesses.entry((base, boundary)).or_default();
            if *guesses == GUESSES || spans.iter().any(|(_, span)| span.contains(&boundary)) {
                continue;
            }
            let sides = spans.array_windows().find(|[(a, from), (b, to)]| {
                b - a > 1 && (from.start < boundary) != (to.start < boundary)
            });
            if let Some(&[(a, from), (b, to)]) = sides {
                *guesses += 1;
                let (part, all) = (boundary.abs_diff(from.start), to.start.abs_diff(from.start));
                let ahead = (u128::from(part) * u128::from(b - a) / u128::from(all)) as u64;
                return Some((a + ahead).clamp(a + 1, b - 1));
            }
        }
        None
    }
}
