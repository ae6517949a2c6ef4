//! One rank: it sleeps on its socket, and makes the calls that come through it.

use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{SigHandler, Signal, signal};
use nix::unistd::{getpid, getppid};
use stridefuzz::Case;

use crate::Result;
use crate::mpi::Mpi;
use crate::protocol::{self, Contents, Hello, LOG, Order, Reply, SOCKET};
use crate::sparse::Arena;

/// The argument that makes this program a rank.
pub const PART: &str = "--be-a-rank";

/// Buffers up to this long share memory that stays mapped, since page faults cost more than the call.
const REUSED: usize = 2 << 20;

pub fn serve(folder: &Path) -> Result<()> {
    let mpirun = getppid();
    nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
    if getppid() != mpirun || !folder.join(SOCKET).exists() {
        return Err("the session has ended".into());
    }
    // Not by way of mpirun, so that a backtrace is complete when the socket closes.
    nix::unistd::dup2_stderr(File::options().append(true).open(folder.join(LOG))?)?;
    // Open MPI prints a backtrace only if it finds no handler, and Rust has one for these.
    for fault in [Signal::SIGSEGV, Signal::SIGBUS] {
        // SAFETY: the default action runs no code of this process.
        unsafe { signal(fault, SigHandler::SigDfl) }?;
    }
    let mut mpi = Mpi::start()?;
    let socket = UnixStream::connect(folder.join(SOCKET))?;
    protocol::send(
        &socket,
        &Hello {
            rank: mpi.rank(),
            process: getpid().as_raw(),
        },
    )?;
    let whole = 0..REUSED;
    let whole = std::slice::from_ref(&whole);
    let reused = [Arena::new(REUSED, whole)?, Arena::new(REUSED, whole)?];
    loop {
        // A call may return with messages still queued, which only go out while MPI runs. The pauses
        // grow, so that an idle rank costs nothing.
        let mut pause = 2u16;
        while poll(&mut [PollFd::new(socket.as_fd(), PollFlags::POLLIN)], pause) != Ok(1) {
            mpi.progress()?;
            pause = (pause * 2).min(1000);
        }
        let reply = obey(&mut mpi, &reused, protocol::receive(&socket)?);
        protocol::send(
            &socket,
            &reply.unwrap_or_else(|error| Reply::NotMade(error.to_string())),
        )?;
    }
}

fn obey(mpi: &mut Mpi, reused: &[Arena; 2], Order { case, buffers }: Order) -> Result<Reply> {
    let Case::Collective(call) = case.parse()? else {
        return Err("not a collective case".into());
    };
    let map = |buffer: &Contents| {
        (buffer.len > REUSED)
            .then(|| Arena::new(buffer.len, &buffer.windows))
            .transpose()
    };
    let mapped = [map(&buffers[0])?, map(&buffers[1])?];
    let arenas = [0, 1].map(|side| mapped[side].as_ref().unwrap_or(&reused[side]));
    arenas
        .iter()
        .zip(&buffers)
        .for_each(|(arena, contents)| arena.write(contents));
    // SAFETY: each arena has room for its buffer, as the oracle sized it for this call.
    Ok(
        match unsafe { mpi.call(&call, arenas.map(Arena::origin)) }? {
            Ok(()) => {
                Reply::Done([0, 1].map(|side| arenas[side].read(&buffers[side].windows).into()))
            }
            Err(error) => Reply::Failed(error),
        },
    )
}
