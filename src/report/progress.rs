//! One live line on a terminal, and a plain line now and then in a log.

use std::io::Write;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar};

use crate::campaign::Tally;

const LOG_INTERVAL: Duration = Duration::from_secs(10);

/// Writes to standard output. A reader that has gone away must not cost a run its files or status.
pub fn say(text: &str) {
    let _ = std::io::stdout().write_all(text.as_bytes());
}

/// Writes lines to standard error, likewise, with nothing in them that a terminal would act on.
pub fn warn(text: &str) {
    for line in text.lines() {
        let _ = writeln!(
            std::io::stderr(),
            "{}",
            super::inert(&line.replace('\t', "    "))
        );
    }
}

pub struct Progress {
    line: ProgressBar,
    last_logged: Mutex<Instant>,
}

impl Progress {
    pub fn new() -> Self {
        Self {
            line: ProgressBar::new_spinner(),
            last_logged: Mutex::new(Instant::now()),
        }
    }

    pub fn show(&self, target: &str, tally: &Tally, elapsed: Duration, findings: usize) {
        let status = || format!("{}, {findings} found", status(target, tally, elapsed));
        let mut last_logged = self.last_logged.lock().expect("no holder panics");
        if self.line.is_hidden() && last_logged.elapsed() >= LOG_INTERVAL {
            *last_logged = Instant::now();
            self.log(&status());
        }
        if !self.line.is_hidden() {
            self.line.set_message(status());
        }
    }

    pub fn finish_target(&self, target: &str, tally: &Tally, elapsed: Duration) {
        *self.last_logged.lock().expect("no holder panics") = Instant::now();
        self.log(&status(target, tally, elapsed));
    }

    pub fn print(&self, text: &str) {
        self.line.suspend(|| say(text));
    }

    fn log(&self, line: &str) {
        self.line.suspend(|| warn(line));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.line.finish_and_clear();
    }
}

fn status(target: &str, tally: &Tally, elapsed: Duration) -> String {
    let rate = HumanCount((tally.cases() as f64 / elapsed.as_secs_f64()) as u64);
    let (compared, seconds) = (HumanCount(tally.compared), elapsed.as_secs_f64());
    format!(
        "{:<13} {seconds:5.1} s  {compared} compared, {rate} cases/s",
        super::printable(target)
    )
}
