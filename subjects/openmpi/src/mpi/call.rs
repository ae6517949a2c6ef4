//! A case as the arguments that one rank passes.

use std::ffi::{c_int, c_void};

use stridefuzz::collective::{Block, Collective, Operation};

use super::library::{IN_PLACE, PROC_NULL, ROOT, invoke, require};
use super::{Mpi, NULL};
use crate::Result;

/// One side of a call, in the forms that MPI's functions take.
struct Layout {
    count: c_int,
    counts: Vec<c_int>,
    displacements: Vec<c_int>,
}

impl Layout {
    /// Where a rank has no blocks the arguments are not significant, and it passes zeros.
    fn new(blocks: &[Block], ranks: usize) -> Self {
        let list = |field: fn(&Block) -> usize| -> Vec<c_int> {
            (0..ranks)
                .map(|index| blocks.get(index).map_or(0, field) as c_int)
                .collect()
        };
        let counts = list(|block| block.count);
        Self {
            count: counts[0],
            counts,
            displacements: list(|block| block.start),
        }
    }
}

impl Mpi {
    /// Makes the call and waits for it. The inner error is the one that MPI returned.
    ///
    /// # Safety
    /// The send and receive buffers hold the blocks of this rank's role.
    pub unsafe fn call(
        &mut self,
        call: &Collective,
        [mut send, mut receive]: [*mut c_void; 2],
    ) -> Result<std::result::Result<(), String>> {
        let (communicator, op) = (self.communicator(call)?, self.operation(call)?);
        let (library, rank, role) = (&self.library, self.rank, call.role(self.rank));
        let [sent, received] =
            [&role.inputs, &role.outputs].map(|blocks| Layout::new(blocks, call.ranks().len()));
        let (send_counts, send_starts) = (sent.counts.as_ptr(), sent.displacements.as_ptr());
        let (counts, starts) = (received.counts.as_ptr(), received.displacements.as_ptr());
        let root = match call.peers(rank).contains(&call.root) {
            true => call.local_rank(call.root) as c_int,
            false if rank == call.root => ROOT,
            false => PROC_NULL,
        };
        match call.operation {
            _ if !call.passes_in_place(rank) => {}
            Operation::Scatter | Operation::Scatterv => receive = IN_PLACE,
            _ => send = IN_PLACE,
        }
        let count = call.counts[0] as c_int;
        let (name, mut request) = (call.name(), NULL);
        let name = format!("MPI_{}{}", name[..1].to_uppercase(), &name[1..]);
        let shares: Vec<_> = call
            .members(call.group_of(rank))
            .filter(|_| call.operation.scatters_a_reduction())
            .map(|member| call.count(member, member) as c_int)
            .collect();

        macro_rules! collective {
            ($($argument:expr),*) => {
                if call.blocking {
                    invoke!(library, &name, $($argument,)* communicator)
                } else {
                    match invoke!(library, &name, $($argument,)* communicator, &raw mut request) {
                        0 => invoke!(library, "MPI_Wait", &raw mut request, NULL),
                        error => error,
                    }
                }
            };
        }
        // SAFETY: the signatures are the standard's, and the caller vouches for the buffers.
        let code = self.with_datatype(call.element, |of| unsafe {
            use Operation::*;
            Ok(match call.operation {
                Bcast => collective!(receive, count, of, root),
                Gather | Scatter => collective!(send, count, of, receive, count, of, root),
                Gatherv => collective!(send, sent.count, of, receive, counts, starts, of, root),
                Scatterv => collective!(
                    send,
                    send_counts,
                    send_starts,
                    of,
                    receive,
                    received.count,
                    of,
                    root
                ),
                Allgather | Alltoall => {
                    collective!(send, sent.count, of, receive, received.count, of)
                }
                Allgatherv => collective!(send, sent.count, of, receive, counts, starts, of),
                Alltoallv => collective!(
                    send,
                    send_counts,
                    send_starts,
                    of,
                    receive,
                    counts,
                    starts,
                    of
                ),
                Reduce => collective!(send, receive, count, of, op, root),
                Allreduce | Scan => collective!(send, receive, count, of, op),
                ReduceScatter => collective!(send, receive, shares.as_ptr(), of, op),
                ReduceScatterBlock => collective!(send, receive, received.count, of, op),
            })
        })?;
        if code == 0 && !call.blocking {
            // Non-blocking collectives are matched by their order. If this one left the ranks out
            // of step, that must show now, and not in whichever case comes next.
            // SAFETY: the signatures are the standard's, and a null status is ignored.
            unsafe {
                require!(library, "MPI_Ibarrier", communicator, &raw mut request);
                require!(library, "MPI_Wait", &raw mut request, NULL);
            }
        }
        library.check(code)
    }
}
