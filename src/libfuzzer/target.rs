//! A `cargo fuzz` target: it checks each input, and aborts on a finding that is not known.

use std::cell::RefCell;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use libfuzzer_sys::Corpus;
use stridefuzz_oracles::Case;

use super::embedded::Embedded;
use super::{Session, ffi};
use crate::entropy::hash;
use crate::kernel::{self, Kernels};
use crate::known::Known;
use crate::shrink::{Failing, minimize};
use crate::{Attach, Device, Finding, Harness, SubjectError, Verdict, report, source};

/// ClusterFuzz takes an input that runs for 25 s for a timeout, whatever it has printed.
const SHRINKING: Duration = Duration::from_secs(5);

thread_local! {
    static KNOWN: RefCell<Known> = RefCell::default();
    static EMBEDDED: RefCell<Option<Embedded>> = const { RefCell::new(None) };
}

fn give_up(status: i32, why: &str) -> ! {
    eprintln!("error: {why}");
    drop(EMBEDDED.take());
    ffi::exit_now(status)
}

pub fn open(target: &str, attach: Attach, known: &[&str]) {
    start(target, attach, known).unwrap_or_else(|error| give_up(2, &format!("{error:#}")));
}

pub fn open_kernel(table: &str, files: &[(&str, &[u8])], known: &[&str]) {
    let open = || {
        let embedded = Embedded::unpack(files)?;
        let file = [embedded.kernel_file.clone()];
        EMBEDDED.set(Some(embedded));
        let attach = |harness: &mut Harness| {
            if harness.device() == Device::Virtual {
                kernel::prepare(&file)?;
            }
            harness.add(Kernels::open(&file)?.on_device()?);
            Ok(())
        };
        start(table, attach, known)
    };
    open().unwrap_or_else(|error| give_up(2, &format!("{error:#}")));
}

fn start(
    target: &str,
    attach: impl FnOnce(&mut Harness) -> Result<(), SubjectError>,
    known: &[&str],
) -> Result<()> {
    // libfuzzer-sys aborts on every panic, but a subject may refuse a request by panicking. One
    // that escapes the harness still aborts, where libfuzzer-sys catches it.
    drop(std::panic::take_hook());
    KNOWN.set(match std::env::var_os("STRIDEFUZZ_KNOWN") {
        Some(path) => Known::read(path.as_ref())?,
        None => known.concat().parse().context("the target's known list")?,
    });
    let device =
        std::env::var("STRIDEFUZZ_DEVICE").map_or(Ok(Device::Virtual), |name| name.parse());
    let device = device.context("STRIDEFUZZ_DEVICE must be `virtual` or `cuda`")?;
    let harness = Harness::open(device, attach).map_err(|error| anyhow!(error))?;
    // A table that is named like a built-in target has its file before its name.
    let targets = harness.targets();
    let name = targets
        .iter()
        .find(|name| name.rsplit(':').next() == Some(target));
    let name = name.with_context(|| {
        format!(
            "the subject has no target `{target}`; it has {}",
            targets.join(", ")
        )
    })?;
    Session::start(harness, name, 0);
    Ok(())
}

pub fn fuzz_one(input: &[u8]) -> Corpus {
    Session::with(|session| {
        // A case file is replayed, but not kept: mutated text is junk.
        let text = source::decode(input);
        let (case, corpus) = match Case::has_header(&text).then(|| read(&text)) {
            Some(Ok(case)) => (Some(case), Corpus::Reject),
            Some(Err(error)) => give_up(2, &format!("a case file cannot be run: {error:#}")),
            None => (session.generate(input).map(|(case, _)| case), Corpus::Keep),
        };
        let Some(case) = case else { return corpus };
        let is_new = |finding| KNOWN.with_borrow(|known| known.issue(&case, finding).is_none());
        let verdict = session.harness.check(&case);
        match &verdict {
            Verdict::Finding(finding) if is_new(finding) => {
                let (case, finding) = (case.clone(), (**finding).clone());
                fail(&mut session.harness, Failing { case, finding })
            }
            Verdict::Unmodelled(what) => give_up(3, what),
            _ if !session.harness.survives(&verdict) => give_up(
                3,
                "the subject no longer works after a refusal or a known finding; `stridefuzz fuzz` restarts such a subject",
            ),
            _ => corpus,
        }
    })
}

/// libFuzzer does not say where a case file lies, so its kernel file is looked for from here.
fn read(text: &str) -> Result<Case> {
    let mut case = text.parse()?;
    if let Case::Kernel(case) = &mut case {
        if let Some(file) = EMBEDDED.with_borrow(|files| Some(files.as_ref()?.kernel_file.clone()))
        {
            let name = file.file_name();
            ensure!(
                Path::new(&case.file).file_name() == name,
                "it is about {}",
                case.file
            );
            case.file = file.to_string_lossy().into();
        }
        kernel::resolve(case, Path::new("."))?;
    }
    Ok(case)
}

fn fail(harness: &mut Harness, failing: Failing) -> ! {
    let known = KNOWN.take();
    // The subject may die while the case shrinks; the input is saved either way.
    eprintln!("{}", report::describe(&failing.finding, None));
    let began = Instant::now();
    let Failing { case, mut finding } = minimize(failing.clone(), |case| {
        (began.elapsed() < SHRINKING).then(|| known.confine(&failing, case, harness.check(case)))
    });
    known.explain(&case, &mut finding);
    eprintln!(
        "After shrinking:\n{}",
        report::describe(&finding, Some(&case))
    );
    eprintln!("{}", signature(&finding));
    drop(EMBEDDED.take());
    std::process::abort()
}

/// Every finding aborts from the same stack. ClusterFuzz puts the text of a failed assertion
/// before the frames, and takes states that are alike for one bug unless they have a `FuzzerHash`.
/// The hash is in letters, since it blanks out long numbers.
fn signature(finding: &Finding) -> String {
    let cause = finding.cause();
    let bytes = hash(cause.as_bytes()).to_le_bytes();
    let letters = String::from_iter(bytes.map(|byte| char::from(b'a' + byte % 26)));
    format!(
        "ASSERTION FAILED: FuzzerHash={letters} {}",
        report::printable(&cause)
    )
}
