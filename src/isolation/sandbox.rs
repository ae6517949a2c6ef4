//! Checking single cases in a worker, which is replaced whenever it is lost.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use stridefuzz_oracles::Case;

use super::process::{Event, Launch, Process, RETRIES, is_poisoned, verdict_on_loss, was_killed};
use super::protocol::{Reply, Request};
use crate::{Device, Finding, Verdict};

pub struct Sandbox {
    launch: Launch,
    process: Option<Process>,
    targets: Option<Vec<String>>,
    /// The processor time after which a case counts as a hang.
    pub patience: Duration,
    /// How many workers have been lost.
    pub losses: usize,
    /// How many of them were stuck.
    pub stalls: usize,
}

/// Over a hundred times what the largest generated case takes. A card's driver spins while it
/// waits, and compiles PTX when a kernel is first used.
pub fn patience(device: Device) -> Duration {
    Duration::from_secs(if device == Device::Virtual { 5 } else { 120 })
}

impl Sandbox {
    pub fn new(device: Device) -> Self {
        Self::with_launch(device, Launch::default())
    }

    pub fn with_launch(device: Device, launch: Launch) -> Self {
        Self {
            launch,
            process: None,
            targets: None,
            patience: patience(device),
            losses: 0,
            stalls: 0,
        }
    }

    pub fn targets(&mut self) -> Result<Vec<String>> {
        if self.targets.is_none() {
            match self.ask(&Request::Targets)? {
                Ok(Reply::Targets(targets)) => self.targets = Some(targets),
                answer => return Err(unanswered("listed its targets", answer)),
            }
        }
        Ok(self.targets.clone().unwrap_or_default())
    }

    /// The case that a fuzzer's input stands for.
    pub fn generate(&mut self, target: &str, input: &[u8]) -> Result<Option<Case>> {
        match self.ask(&Request::Generate {
            target: target.into(),
            input: input.into(),
        })? {
            Ok(Reply::Case(text)) => Ok(text.map(|text| text.parse()).transpose()?),
            answer => Err(unanswered(
                &format!("generated a case for {target}"),
                answer,
            )),
        }
    }

    pub fn check(&mut self, case: &Case) -> Result<Verdict> {
        let verdict = self.check_once(case)?;
        if !verdict.finding().is_some_and(is_poisoned) {
            return Ok(verdict);
        }
        (self.process, self.losses) = (None, self.losses + 1);
        self.check_once(case)
    }

    fn check_once(&mut self, case: &Case) -> Result<Verdict> {
        let (verdict, survives) = match self.ask(&Request::Check {
            case: case.to_string(),
        })? {
            Ok(Reply::Checked { verdict, survives }) => (verdict, survives),
            Ok(_) => bail!("a worker answered out of turn"),
            Err(loss) => (verdict_on_loss(*loss, case), false),
        };
        if !survives {
            self.process = None;
            self.losses += 1;
        }
        Ok(verdict)
    }

    /// The answer to a request for coverage.
    #[cfg(feature = "cli")]
    pub fn coverage(&mut self, request: &Request) -> Result<crate::coverage::Coverage> {
        match self.ask(request)? {
            Ok(Reply::Covered(coverage)) => Ok(*coverage),
            answer => Err(unanswered("told its coverage", answer)),
        }
    }

    fn process(&mut self) -> Result<&mut Process> {
        let process = self.take()?;
        Ok(self.process.insert(process))
    }

    /// Hands over a worker that is ready for a request.
    pub fn take(&mut self) -> Result<Process> {
        (self.process.take()).map_or_else(|| Process::start(&self.launch), Ok)
    }

    /// The worker's reply, or how it was lost. A request is blamed for a kill only if that recurs.
    fn ask(&mut self, request: &Request) -> Result<Result<Reply, Box<Finding>>> {
        let mut answer = self.ask_once(request)?;
        for _ in 0..RETRIES {
            if answer.as_ref().is_err_and(|loss| was_killed(loss)) {
                self.process = None;
                answer = self.ask_once(request)?;
            }
        }
        Ok(answer)
    }

    fn ask_once(&mut self, request: &Request) -> Result<Result<Reply, Box<Finding>>> {
        let patience = self.patience;
        let process = self.process()?;
        process.send(request);
        loop {
            return Ok(match process.next_event()? {
                Event::Reply(reply) => Ok(reply),
                Event::Died(finding) => Err(finding),
                Event::Silence if process.is_stuck(patience) => {
                    let hang = process.hang();
                    self.stalls += 1;
                    Err(hang.into())
                }
                Event::Silence => continue,
            });
        }
    }
}

fn unanswered(doing: &str, answer: Result<Reply, Box<Finding>>) -> anyhow::Error {
    let last_words = answer
        .err()
        .map(|loss| crate::report::describe(&loss, None));
    let last_words = last_words.unwrap_or_default();
    anyhow!(
        "a worker was lost while it {doing}\n{}",
        last_words.trim_end()
    )
}
