//! The interpreter's process, and the bytes that pass to and from `serve.py`.
//!
//! A batch of requests goes down a socket, and one byte comes back when it is done. The replies go
//! to a file in memory: writing there wakes nobody, and they outlast a crash.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::Signal;

use super::Request;
use crate::{Kind, Lost, SubjectError, Unsupported};

/// How often a slow batch is looked at, so that a hang is held against the request that hangs.
const POLL: Duration = Duration::from_millis(10);

/// How much of the end of the interpreter's output a crash report draws on.
const TAIL_BYTES: u64 = 16 << 10;
const TAIL_LINES: usize = 6;

/// What Python says of any crash, and the frames of our own scripts.
const NOISE: [&str; 4] = [
    "Fatal Python error",
    "Current thread",
    "Extension modules:",
    "File \"<string>\"",
];

/// The script's JSON and its bytes, or what it raised.
pub type Reply = Result<(Vec<u8>, Vec<u8>), SubjectError>;

pub struct Process {
    child: Child,
    channel: UnixStream,
    replies: File,
    /// How much of `replies` has been read.
    taken: u64,
    /// What it has printed during this batch.
    output: File,
    is_busy: bool,
    loss: Option<Lost>,
}

impl Process {
    pub fn spawn(python: &Path, script: &str) -> io::Result<Self> {
        let replies = File::from(memfd_create("python-replies", MFdFlags::empty())?);
        let output = File::from(memfd_create("python-output", MFdFlags::MFD_CLOEXEC)?);
        let (channel, theirs) = UnixStream::pair()?;
        channel.set_read_timeout(Some(POLL))?;
        let mut command = Command::new(python);
        command
            .args(["-c", include_str!("serve.py")])
            .arg(replies.as_raw_fd().to_string())
            .env("STRIDEFUZZ_ADAPTER", script)
            .stdin(OwnedFd::from(theirs))
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?);
        // An interpreter that hangs would not see its input close.
        let die_with_parent = || Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?);
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        let child = unsafe { command.pre_exec(die_with_parent) }.spawn()?;
        crate::isolation::slot::note_helper(child.id());
        Ok(Self {
            child,
            channel,
            replies,
            taken: 0,
            output,
            is_busy: false,
            loss: None,
        })
    }

    /// Starts a batch, once the last is over. What was not read of that one is dropped.
    pub fn send<'a>(&mut self, batch: impl IntoIterator<Item = &'a Request>) -> io::Result<()> {
        while self.is_busy {
            self.wait()?;
        }
        if self.loss.is_some() {
            self.taken = self.replies.stream_position()?;
            return Ok(());
        }
        let (mut entries, mut data) = (Vec::new(), Vec::new());
        for request in batch {
            let start = data.len();
            data.extend_from_slice(&request.data);
            entries.push(format!("[{},{start},{}]", request.json, data.len()));
        }
        let text = format!("[{}]", entries.join(","));
        let sizes = [text.len(), data.len()].map(|size| (size as u64).to_le_bytes());
        self.replies.rewind()?;
        if self.is_past_start() {
            self.output.rewind()?;
        }
        (self.taken, self.is_busy) = (0, true);
        // An interpreter that has died shows as such in the next reply.
        let _ = self
            .channel
            .write_all(&[sizes.as_flattened(), text.as_bytes(), &data].concat());
        Ok(())
    }

    /// Until it has answered something, its output may say why it cannot start.
    fn is_past_start(&self) -> bool {
        self.taken > 0
    }

    /// The next reply of the batch. After one that is an error, the batch has no more.
    pub fn receive(&mut self) -> Reply {
        if self.is_busy && self.taken == 0 {
            self.wait()?;
        }
        while self.replies.stream_position()? == self.taken {
            match &self.loss {
                Some(loss) => return Err(loss.clone().into()),
                None if self.is_busy => self.wait()?,
                None => unreachable!("each request of a batch has a reply, up to an error"),
            }
        }
        let [status, text_size, data_size]: [u64; 3] =
            bytemuck::pod_read_unaligned(&self.take(24)?);
        let mut text = self.take(text_size + data_size)?;
        let data = text.split_off(text_size as usize);
        match status {
            0 => Ok((text, data)),
            1 => Err(serde_json::from_slice::<String>(&text)?.into()),
            _ => Err(Unsupported(serde_json::from_slice(&text)?).into()),
        }
    }

    fn take(&mut self, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; count as usize];
        self.replies.read_exact_at(&mut bytes, self.taken)?;
        self.taken += count;
        Ok(bytes)
    }

    /// Waits a moment for the batch to end.
    fn wait(&mut self) -> io::Result<()> {
        match self.channel.read(&mut [0]).map_err(|error| error.kind()) {
            Ok(1) => {}
            // A process that the library forked may keep the socket open.
            Err(ErrorKind::WouldBlock | ErrorKind::Interrupted)
                if self.child.try_wait()?.is_none() =>
            {
                return Ok(());
            }
            _ => self.loss = Some(self.post_mortem()?),
        }
        self.is_busy = false;
        Ok(())
    }

    fn post_mortem(&mut self) -> io::Result<Lost> {
        let status = self.child.wait()?;
        let how = match status.signal().map(Signal::try_from) {
            Some(Ok(signal)) => format!("dies of {signal}"),
            _ => format!("ends the interpreter ({status})"),
        };
        let end = self.output.stream_position()?;
        let mut tail = vec![0; end.min(TAIL_BYTES) as usize];
        self.output
            .read_exact_at(&mut tail, end.saturating_sub(TAIL_BYTES))?;
        let tail = String::from_utf8_lossy(&tail);
        let says_something =
            |line: &&str| !line.is_empty() && !NOISE.iter().any(|start| line.starts_with(start));
        let lines: Vec<_> = tail.lines().map(str::trim).filter(says_something).collect();
        let last = &lines[lines.len().saturating_sub(TAIL_LINES)..];
        Ok(Lost {
            kind: Kind::Crash,
            how: [&[how.as_str()], last].concat().join("\n"),
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
