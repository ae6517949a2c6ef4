//! Shrinking a finding out of process, where each candidate may crash or hang.

use anyhow::Result;

use super::Sandbox;
use crate::known::Known;
use crate::shrink::{Failing, minimize};
use crate::{Kind, Verdict};

/// Each lost worker costs a start-up, and each hang its wait as well.
const MAX_CRASHES: usize = 150;
const MAX_HANGS: usize = 30;

/// While a hang shrinks, or once a candidate has hung, the others get this part of the usual patience.
pub const IMPATIENCE: u32 = 50;

/// The smallest case found with the same cause, which is not a `known` one if `failing` is new.
/// `None` if the finding does not happen again.
pub fn investigate(
    known: &Known,
    sandbox: &mut Sandbox,
    failing: &Failing,
    interrupted: impl Fn() -> bool,
) -> Result<Option<Failing>> {
    let cause = failing.finding.cause();
    let reproduces = |verdict: Verdict| {
        verdict
            .finding()
            .is_some_and(|finding| finding.cause() == cause)
    };
    // A hang with a kernel or a symptom was seen from inside the worker, which keeps its own time.
    let finding = &failing.finding;
    let stalls =
        finding.kind == Kind::Hang && finding.kernel.is_none() && finding.symptom.is_none();
    let (patience, losses, stalled) = (sandbox.patience, sandbox.losses, sandbox.stalls);
    if stalls {
        sandbox.patience /= IMPATIENCE;
    }
    let mut outcome = sandbox.check(&failing.case).map(reproduces);
    let smallest = minimize(failing.clone(), |case| {
        let spent = sandbox.losses - losses > if stalls { MAX_HANGS } else { MAX_CRASHES };
        if spent || interrupted() || !matches!(outcome, Ok(true)) {
            return None;
        }
        if sandbox.stalls > stalled {
            sandbox.patience = patience / IMPATIENCE;
        }
        sandbox
            .check(case)
            .map(|verdict| known.confine(failing, case, verdict))
            .map_err(|error| outcome = Err(error))
            .ok()
    });
    sandbox.patience = patience;
    if !outcome? {
        return Ok(None);
    }
    // A candidate that was merely slow must not pass for the hang.
    let confirmed =
        !stalls || smallest.case == failing.case || reproduces(sandbox.check(&smallest.case)?);
    Ok(Some(if confirmed { smallest } else { failing.clone() }))
}
