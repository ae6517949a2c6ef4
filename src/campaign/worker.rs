//! A worker's job in a campaign: it runs libFuzzer until its budget is spent.

use std::collections::HashSet;
use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use crate::entropy::{MAX_INPUT, hash};
use crate::isolation::protocol::{Job, Reply, send};
use crate::isolation::slot::Shared;
use crate::isolation::worker::check;
use crate::isolation::{self, Tally};
use crate::libfuzzer::{Session, exit_now, run_driver};
use crate::{Harness, SubjectError, Verdict};

/// More reasons than a report shows, for cases without a verdict.
const MAX_REASONS: usize = 64;

pub fn serve(open: impl FnOnce() -> Result<Harness, SubjectError>) -> Result<()> {
    isolation::serve(open, fuzz)
}

fn fuzz(harness: Harness, mut job: Job, channel: UnixStream, slot: &'static Shared) -> ! {
    Session {
        harness,
        target: job.target.clone(),
    }
    .start();
    let flags = flags(&job);
    let (started, mut tally, mut reasons) = (Instant::now(), Tally::default(), HashSet::new());
    let mut time_on_huge = Duration::ZERO;
    let tell = move |reply: Reply| {
        let is_last = !matches!(reply, Reply::Notable { .. });
        if send(&channel, &reply).is_err() || is_last {
            exit_now(0);
        }
    };
    run_driver(flags, move |input| {
        slot.beat.fetch_add(1, Relaxed);
        slot.input.set(input);
        let survives = Session::with(|session| {
            let Some((case, profile)) = session.generate(input) else {
                return true;
            };
            let rarity = profile
                .requests
                .iter()
                .filter_map(|(_, request)| job.rarity.get(request))
                .max();
            if rarity.is_some_and(|&rarity| hash(input).trailing_zeros() < rarity) {
                tally.avoided += 1;
                return true;
            }
            // Huge cases get a third of a timed run. A run of so many cases must not read the clock.
            let began = started.elapsed();
            if profile.huge && job.time != Duration::MAX && time_on_huge * 3 > began {
                return true;
            }
            slot.in_case.store(true, Relaxed);
            let verdict = check(&mut session.harness, &case);
            if profile.huge {
                time_on_huge += started.elapsed() - began;
            }
            let is_news = match &verdict {
                Verdict::Agree(_) => false,
                Verdict::Finding(finding) => job.recorded.insert(finding.cause()),
                Verdict::Unmodelled(why) => reasons.insert(why.clone()),
                Verdict::Unsupported(why) | Verdict::Inconclusive(why) => {
                    reasons.len() < MAX_REASONS && reasons.insert(why.clone())
                }
            };
            if is_news {
                tell(Reply::Notable {
                    case: case.to_string(),
                    verdict: verdict.clone(),
                    seen: SystemTime::now(),
                });
            }
            let survives = session.harness.survives(&verdict);
            tally.count(&verdict);
            slot.in_case.store(!survives, Relaxed);
            survives
        });
        slot.publish(tally);
        if tally.cases() >= job.cases || started.elapsed() >= job.time || slot.stop.load(Relaxed) {
            tell(Reply::Done);
        } else if !survives {
            tell(Reply::Worn);
        }
    })
}

fn flags(job: &Job) -> Vec<CString> {
    // The supervisor watches for signals, hangs and exits; libFuzzer only chooses inputs.
    let signals = [
        "segv", "bus", "abrt", "ill", "fpe", "int", "term", "xfsz", "usr1", "usr2",
    ];
    let fixed = [
        "-timeout=0",
        // These two would bring in what the harness itself compares, which varies with addresses.
        "-use_cmp=0",
        "-use_memmem=0",
        "-verbosity=0",
        "-print_funcs=0",
        "-reload=0",
        "-detect_leaks=0",
        "-exact_artifact_path=/dev/null",
    ];
    let mut flags = vec![
        "stridefuzz".into(),
        format!("-seed={}", job.seed.max(1)),
        format!("-max_len={MAX_INPUT}"),
        "-rss_limit_mb=4096".into(),
    ];
    flags.extend(fixed.map(String::from));
    flags.extend(signals.map(|signal| format!("-handle_{signal}=0")));
    let flags = flags
        .into_iter()
        .map(String::into_bytes)
        .chain([job.corpus.clone().into_vec()]);
    flags
        .map(|flag| CString::new(flag).expect("arguments hold no NUL"))
        .collect()
}
