//! One running `mpirun`, as the fuzzing worker sees it.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use nix::unistd::Pid;
use stridefuzz::Case;
use stridefuzz::collective::{Breakdown, Collective, Image, Memory};

use crate::protocol::{self, Contents, Hello, LOG, Order, Reply, SOCKET};
use crate::watch::Watch;
use crate::{Result, keeper};

/// With the wait for a call, this stays below the minute after which a worker counts as stuck.
const START_PATIENCE: Duration = Duration::from_secs(25);

/// How often silent ranks are looked at.
const POLL_MILLISECONDS: u16 = 20;

pub struct Session {
    /// In order. Declared first, so that the sockets close before the keeper waits for the ranks.
    ranks: Vec<(Pid, UnixStream)>,
    keeper: Keeper,
}

struct Keeper {
    process: Child,
    folder: PathBuf,
}

impl Session {
    pub fn start(size: usize) -> Result<Self> {
        let mut command = Command::new("/proc/self/exe");
        command
            .arg0("openmpi")
            .args([keeper::PART, &size.to_string()]);
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut output = BufReader::new(process.stdout.take().expect("it is piped"));
        let mut keeper = Keeper {
            process,
            folder: PathBuf::new(),
        };
        let mut path = Vec::new();
        output.read_until(b'\n', &mut path)?;
        path.pop().ok_or("no temporary folder could be made")?;
        keeper.folder = OsString::from_vec(path).into();
        let listener = UnixListener::bind(keeper.folder.join(SOCKET))?;
        keeper
            .process
            .stdin
            .as_ref()
            .expect("it is piped")
            .write_all(b"\n")?;

        let (started, mut ranks) = (Instant::now(), Vec::new());
        while ranks.len() < size {
            match readable([listener.as_fd(), output.get_ref().as_fd()])? {
                Some(0) => {
                    let (socket, _) = listener.accept()?;
                    let Hello { rank, process } = protocol::receive(&socket)?;
                    ranks.push((rank, Pid::from_raw(process), socket));
                }
                Some(_) => return Err(format!("it ended: {}", keeper.log().join(" ")).into()),
                None if started.elapsed() > START_PATIENCE => return Err("it took too long".into()),
                None => {}
            }
        }
        ranks.sort_by_key(|&(rank, ..)| rank);
        let ranks = ranks
            .into_iter()
            .map(|(_, process, socket)| (process, socket))
            .collect();
        Ok(Self { ranks, keeper })
    }

    pub fn size(&self) -> usize {
        self.ranks.len()
    }

    /// Only the ranks of the call wake up. After an error, the session is of no further use.
    pub fn run(&mut self, call: &Collective, memory: &mut [Memory]) -> Result<()> {
        let case = Case::Collective(call.clone()).to_string();
        let contents = |image: &Image| Contents {
            len: image.len,
            windows: image.windows.clone(),
            bytes: image.bytes.clone().into(),
        };
        for (rank, memory) in memory.iter().enumerate() {
            let order = Order {
                case: case.clone(),
                buffers: [&memory.send, &memory.receive].map(contents),
            };
            protocol::send(&self.ranks[rank].1, &order).map_err(|_| self.crash(rank))?;
        }
        let (mut waiting, mut watch) = (Vec::from_iter(call.ranks()), Watch::new(call));
        while !waiting.is_empty() {
            let Some(position) = readable(waiting.iter().map(|&rank| self.ranks[rank].1.as_fd()))?
            else {
                watch.look(waiting.iter().map(|&rank| (rank, self.ranks[rank].0)))?;
                continue;
            };
            let rank = waiting.remove(position);
            match protocol::receive(&self.ranks[rank].1).map_err(|_| self.crash(rank))? {
                Reply::Done([send, receive]) => {
                    memory[rank].send.bytes = send.into_vec();
                    memory[rank].receive.bytes = receive.into_vec();
                }
                Reply::Failed(error) => return Err(error.into()),
                Reply::NotMade(why) => return Err(Breakdown::GaveUp(why).into()),
            }
        }
        Ok(())
    }

    /// Keeps the signal and the innermost frames of the backtrace that Open MPI prints.
    fn crash(&self, rank: usize) -> Breakdown {
        let (log, own) = (
            self.keeper.log(),
            format!(":{:05}] ", self.ranks[rank].0.as_raw()),
        );
        let lines = log.iter().filter_map(|line| Some(line.split_once(&own)?.1));
        let without_folder = |line: &str| line.rsplit('/').next().unwrap_or(line).to_owned();
        let is_telling = |line: &&str| !line.starts_with("***") && !line.starts_with("[ 0]");
        let mut details: Vec<_> = lines
            .filter(is_telling)
            .take(8)
            .map(without_folder)
            .collect();
        if details.is_empty() {
            details = log[log.len().saturating_sub(6)..].into();
        }
        Breakdown::Crash { rank, details }
    }
}

impl Keeper {
    fn log(&self) -> Vec<String> {
        let log = std::fs::read(self.folder.join(LOG)).unwrap_or_default();
        let has_words = |line: &&str| line.contains(char::is_alphabetic);
        String::from_utf8_lossy(&log)
            .lines()
            .filter(has_words)
            .map(String::from)
            .collect()
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.process.wait();
    }
}

/// The position of one of `sources` that can be read, unless none can for a while.
fn readable<'a>(sources: impl IntoIterator<Item = BorrowedFd<'a>>) -> Result<Option<usize>> {
    let mut sources: Vec<_> = sources
        .into_iter()
        .map(|source| PollFd::new(source, PollFlags::POLLIN))
        .collect();
    match poll(&mut sources, POLL_MILLISECONDS) {
        Ok(_) | Err(Errno::EINTR) => {
            Ok(sources.iter().position(|source| source.any() == Some(true)))
        }
        Err(error) => Err(error.into()),
    }
}
