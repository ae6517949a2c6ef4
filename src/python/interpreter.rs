//! Asking a Python script for things, one at a time or ahead of need.

use std::collections::VecDeque;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::process::Process;
use crate::SubjectError;

/// A Python process that runs one adapter's script for as long as this value and its thread live.
///
/// The script defines `answer(request, data)`, which takes a [`Request`]'s value and bytes and
/// returns a value and bytes. What it raises is a refusal, except that `NotImplementedError` is
/// [`Unsupported`](crate::Unsupported). It may print anything. If the process dies, that request
/// and all later ones give [`Lost`](crate::Lost), and a campaign starts a new worker.
///
/// ```no_run
/// use stridefuzz::python::{Interpreter, Request, executable};
///
/// let script = "def answer(count, data): return len(data), bytes(data) * count";
/// let mut python = Interpreter::start(&executable(), script)?;
/// let (length, twice): (usize, _) = python.ask(&Request::new(&2, b"ab".to_vec()))?;
/// assert_eq!((length, &twice[..]), (2, &b"abab"[..]));
/// # Ok::<(), stridefuzz::SubjectError>(())
/// ```
pub struct Interpreter {
    process: Process,
    /// Requests that have been sent, and whose replies have not been read.
    pending: VecDeque<Request>,
}

/// A value, which travels as JSON, and bytes that go with it.
///
/// ```
/// # use stridefuzz::python::{Interpreter, Request, executable};
/// assert_ne!(Request::new(&"sum", vec![1, 2]), Request::new(&"sum", vec![3]));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub(super) json: String,
    pub(super) data: Vec<u8>,
}

impl Request {
    /// # Panics
    /// If JSON cannot hold `value`.
    ///
    /// ```
    /// # use stridefuzz::python::{Interpreter, Request, executable};
    /// let request = Request::new(&("reshape", [2, 3]), vec![0; 6]);
    /// ```
    pub fn new(value: &impl Serialize, data: Vec<u8>) -> Self {
        let json = serde_json::to_string(value).expect("a request is plain data");
        Self { json, data }
    }
}

impl Interpreter {
    /// Starts `python`. A fault in the script shows in the first answer.
    ///
    /// ```
    /// # use stridefuzz::python::{Interpreter, Request, executable};
    /// assert!(Interpreter::start("/no/such/python".as_ref(), "").is_err());
    /// ```
    pub fn start(python: &Path, script: &str) -> Result<Self, SubjectError> {
        let process = Process::spawn(python, script).map_err(|error| {
            format!(
                "cannot run {}: {error}. Activate a Python environment, or set PYTHON to its interpreter",
                python.display()
            )
        })?;
        Ok(Self {
            process,
            pending: VecDeque::new(),
        })
    }

    /// Sends the requests that are likely to be asked next, in that order, and does not wait. They
    /// run up to the first that raises, and cost one round trip in all.
    ///
    /// ```
    /// # use stridefuzz::{SubjectError, python::{Interpreter, Request}};
    /// fn ask_both(python: &mut Interpreter, a: Request, b: Request) -> Result<u64, SubjectError> {
    ///     python.send_ahead(vec![a.clone(), b.clone()]);
    ///     Ok(python.ask::<u64>(&a)?.0 + python.ask::<u64>(&b)?.0)
    /// }
    /// ```
    pub fn send_ahead(&mut self, requests: Vec<Request>) {
        self.pending.clear();
        // Otherwise `ask` meets the same error, and can report it.
        if self.process.send(&requests).is_ok() {
            self.pending = requests.into();
        }
    }

    /// The script's answer. A request that was not sent ahead voids those that were.
    ///
    /// ```
    /// # use stridefuzz::{SubjectError, python::{Interpreter, Request}};
    /// fn version(python: &mut Interpreter) -> Result<String, SubjectError> {
    ///     let (text, _bytes) = python.ask(&Request::new(&"version", Vec::new()))?;
    ///     Ok(text)
    /// }
    /// ```
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        request: &Request,
    ) -> Result<(T, Vec<u8>), SubjectError> {
        let place = self.pending.iter().position(|sent| sent == request);
        let reply = match place.filter(|&place| (0..place).all(|_| self.process.receive().is_ok()))
        {
            Some(place) => {
                self.pending.drain(..=place);
                self.process.receive()
            }
            None => {
                self.pending.clear();
                self.process.send([request])?;
                self.process.receive()
            }
        };
        let (json, data) = reply.inspect_err(|_| self.pending.clear())?;
        Ok((serde_json::from_slice(json)?, data.to_vec()))
    }
}
