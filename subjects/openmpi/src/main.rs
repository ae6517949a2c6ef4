//! Open MPI, unmodified, as a collective subject. Start it with `subjects/run`.
//!
//! This one program plays three parts. A fuzzing worker holds a [`Session`]. The session starts a
//! keeper, which runs `mpirun` and clears up after it. And `mpirun` starts the ranks.

mod keeper;
mod mpi;
mod protocol;
mod rank;
mod session;
mod sparse;
mod watch;

use std::process::ExitCode;

use stridefuzz::collective::{Breakdown, Collective, MAX_RANKS, Memory, Subject};
use stridefuzz::{DType, SubjectError};

use self::session::Session;

type Result<T> = std::result::Result<T, SubjectError>;

/// Variables that `setup.sh` sets: the path of `mpirun`, and the library that goes with it.
const LAUNCHER: &str = "OPENMPI_RUN";
const LIBRARY: &str = "OPENMPI_LIBRARY";

/// A start costs the more, the more ranks it has, and most shrunk cases need no more than this.
const FEW_RANKS: usize = 4;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let outcome = match &arguments[..] {
        [part, ranks] if part == keeper::PART => keeper::keep(ranks),
        [part, folder] if part == rank::PART => rank::serve(folder.as_ref()),
        _ => {
            return stridefuzz::cli::main(|harness| {
                harness.collective(OpenMpi::new()?);
                Ok(())
            });
        }
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::from(2)
        },
        |()| ExitCode::SUCCESS,
    )
}

struct OpenMpi {
    /// Started when a call needs it.
    session: Option<Session>,
    max_reach: usize,
}

impl OpenMpi {
    fn new() -> Result<Self> {
        if [LAUNCHER, LIBRARY]
            .iter()
            .any(|name| std::env::var_os(name).is_none())
        {
            return Err("start this program with `subjects/run openmpi`".into());
        }
        // Open MPI allocates up to twice a buffer's span in one piece. It touches little of that,
        // but Linux refuses a piece that is larger than memory and swap.
        let system = nix::sys::sysinfo::sysinfo()?;
        let max_reach = (system.ram_total() + system.swap_total()) as usize / 20 * 9;
        Ok(Self {
            session: None,
            max_reach,
        })
    }
}

impl Subject for OpenMpi {
    fn supports(&self, call: &Collective) -> bool {
        !matches!(call.element.dtype, DType::F16 | DType::BF16) && call.reach() <= self.max_reach
    }

    fn run(&mut self, call: &Collective, memory: &mut [Memory]) -> Result<()> {
        let ranks = if memory.len() <= FEW_RANKS {
            FEW_RANKS
        } else {
            MAX_RANKS
        };
        let session = self
            .session
            .take()
            .filter(|session| session.size() >= ranks);
        let not_started = |error| Breakdown::GaveUp(format!("mpirun did not start: {error}"));
        let mut session = session
            .map_or_else(|| Session::start(ranks), Ok)
            .map_err(not_started)?;
        session.run(call, memory)?;
        self.session = Some(session);
        Ok(())
    }

    fn recover(&mut self) {
        self.session = None;
    }

    fn still_works(&mut self) -> bool {
        self.session.is_some()
    }
}
