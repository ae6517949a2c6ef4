//! The interpreter's process, and the bytes that pass to and from `serve.py`.
//!
//! A batch of requests goes down a pipe, and one byte comes back when it is done. The replies go to
//! a file in memory: writing there wakes nobody, and they outlast a crash.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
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

/// A reply's status, and the sizes of its JSON and its data.
const HEADER_BYTES: usize = 24;

pub struct Process {
    child: Child,
    done: UnixStream,
    replies: File,
    /// What has been fetched from `replies`, and how much of that has been handed on.
    fetched: Vec<u8>,
    taken: usize,
    /// What it has printed during this batch.
    output: File,
    is_busy: bool,
    loss: Option<Lost>,
}

impl Process {
    pub fn spawn(python: &Path, script: &str) -> io::Result<Self> {
        let replies = File::from(memfd_create("python-replies", MFdFlags::empty())?);
        let output = File::from(memfd_create("python-output", MFdFlags::MFD_CLOEXEC)?);
        let (done, theirs) = UnixStream::pair()?;
        done.set_read_timeout(Some(POLL))?;
        fcntl(&theirs, FcntlArg::F_SETFD(FdFlag::empty()))?;
        let mut command = Command::new(python);
        command
            .args(["-c", include_str!("serve.py")])
            .args([replies.as_raw_fd(), theirs.as_raw_fd()].map(|fd| fd.to_string()))
            .env("STRIDEFUZZ_ADAPTER", script)
            .stdin(Stdio::piped())
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?);
        // An interpreter that hangs would not see its input close.
        let die_with_parent = || Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?);
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        let child = unsafe { command.pre_exec(die_with_parent) }.spawn()?;
        crate::isolation::slot::note_helper(child.id());
        Ok(Self {
            child,
            done,
            replies,
            fetched: Vec::new(),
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
        // Until it has answered something, its output may say why it cannot start.
        if !self.fetched.is_empty() {
            self.output.rewind()?;
        }
        self.replies.rewind()?;
        self.fetched.clear();
        (self.taken, self.is_busy) = (0, self.loss.is_none());

        let (mut entries, mut data, mut end) = (Vec::new(), Vec::new(), 0);
        for request in batch {
            let start = end;
            end += request.data.len();
            entries.push(format!("[{},{start},{end}]", request.json));
            data.push(&request.data[..]);
        }
        let text = format!("[{}]", entries.join(","));
        let sizes = [text.len(), end].map(|size| (size as u64).to_le_bytes());
        data.splice(..0, [sizes.as_flattened(), text.as_bytes()]);
        // An interpreter that has died shows as such in the next reply.
        if let Some(input) = &mut self.child.stdin {
            let _ = input.write_all(&data.concat());
        }
        Ok(())
    }

    /// The next reply of the batch: the script's JSON and its bytes, or what it raised. After an
    /// error the batch has no more.
    pub fn receive(&mut self) -> Result<(&[u8], &[u8]), SubjectError> {
        while self.taken == self.fetched.len() {
            match &self.loss {
                Some(loss) => return Err(loss.clone().into()),
                None if self.is_busy => self.wait()?,
                None => unreachable!("each request of a batch has a reply, up to an error"),
            }
        }
        let (header, rest) = self.fetched[self.taken..].split_at(HEADER_BYTES);
        let [status, text_size, data_size] =
            bytemuck::pod_read_unaligned::<[u64; 3]>(header).map(|number| number as usize);
        let (text, data) = rest[..text_size + data_size].split_at(text_size);
        self.taken += HEADER_BYTES + text_size + data_size;
        match status {
            0 => Ok((text, data)),
            1 => Err(serde_json::from_slice::<String>(text)?.into()),
            _ => Err(Unsupported(serde_json::from_slice(text)?).into()),
        }
    }

    /// Waits a moment for the batch to end, and fetches the replies that there are.
    fn wait(&mut self) -> io::Result<()> {
        match self.done.read(&mut [0]).map_err(|error| error.kind()) {
            Ok(1) => self.is_busy = false,
            // A process that the library forked may keep the socket open.
            Err(ErrorKind::WouldBlock | ErrorKind::Interrupted)
                if self.child.try_wait()?.is_none() => {}
            _ => (self.is_busy, self.loss) = (false, Some(self.post_mortem()?)),
        }
        // The two processes share the position, which moves by whole replies.
        let (start, end) = (self.fetched.len(), self.replies.stream_position()?);
        self.fetched.resize(end as usize, 0);
        self.replies
            .read_exact_at(&mut self.fetched[start..], start as u64)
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
