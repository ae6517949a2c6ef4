//! Checking single cases in a worker, which is replaced whenever it is lost.

use std::time::Duration;

use anyhow::{Result, bail};
use stridefuzz_oracles::Case;

use super::process::{Event, Launch, Process, verdict_on_loss};
use super::protocol::{Reply, Request};
use crate::{Device, Finding, Verdict};

pub struct Sandbox {
    launch: Launch,
    process: Option<Process>,
    /// The processor time after which a case counts as a hang.
    pub patience: Duration,
    /// How many workers have been lost.
    pub losses: usize,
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
            patience: patience(device),
            losses: 0,
        }
    }

    pub fn targets(&mut self) -> Result<Vec<String>> {
        Ok(self.process()?.targets.clone())
    }

    /// The case that a fuzzer's input stands for.
    pub fn generate(&mut self, target: &str, input: &[u8]) -> Result<Option<Case>> {
        match self.ask(&Request::Generate {
            target: target.into(),
            input: input.into(),
        })? {
            Ok(Reply::Case(text)) => Ok(text.map(|text| text.parse()).transpose()?),
            _ => bail!("the worker was lost while it generated a case for {target}"),
        }
    }

    pub fn check(&mut self, case: &Case) -> Result<Verdict> {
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

    fn process(&mut self) -> Result<&mut Process> {
        let process = self
            .process
            .take()
            .map_or_else(|| Process::start(&self.launch), Ok)?;
        Ok(self.process.insert(process))
    }

    /// The worker's reply, or how it was lost.
    fn ask(&mut self, request: &Request) -> Result<Result<Reply, Box<Finding>>> {
        let patience = self.patience;
        let process = self.process()?;
        process.send(request);
        loop {
            return Ok(match process.next_event()? {
                Event::Reply(reply) => Ok(reply),
                Event::Died(finding) => Err(finding),
                Event::Silence if process.is_stuck(patience) => Err(process.hang().into()),
                Event::Silence => continue,
            });
        }
    }
}
