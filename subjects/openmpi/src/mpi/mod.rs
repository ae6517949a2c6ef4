//! A rank's MPI: the communicators, datatypes and operations that calls need.

mod call;
mod library;

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::c_int;
use std::ptr::null_mut;

use stridefuzz::DType;
use stridefuzz::collective::{Collective, Element, Reduction};

use self::library::{ANY, Handle, Library, invoke, require};
use crate::Result;

const NULL: Handle = null_mut();

pub struct Mpi {
    library: Library,
    world: Handle,
    rank: usize,
    /// By the sizes of their groups, which are the first ranks of the world.
    communicators: HashMap<Vec<usize>, Handle>,
    /// [`combine`], declared as not commuting and as commuting.
    user_operations: [Handle; 2],
}

thread_local! {
    /// What [`combine`] does in the call that is being made.
    static REDUCING: Cell<Option<(Element, Reduction)>> = const { Cell::new(None) };
}

impl Mpi {
    pub fn start() -> Result<Self> {
        let library = Library::open()?;
        let (world, mut rank, mut user_operations) = (
            library.symbol("ompi_mpi_comm_world")?,
            0 as c_int,
            [NULL; 2],
        );
        let function: unsafe extern "C" fn(_, _, _, _) = combine;
        // SAFETY: the signatures are the standard's, and results go to live variables.
        unsafe {
            require!(library, "MPI_Init", NULL, NULL);
            // Communicators made from the world inherit this.
            require!(
                library,
                "MPI_Comm_set_errhandler",
                world,
                library.symbol("ompi_mpi_errors_return")?
            );
            require!(library, "MPI_Comm_rank", world, &raw mut rank);
            for (commutes, operation) in user_operations.iter_mut().enumerate() {
                require!(
                    library,
                    "MPI_Op_create",
                    function,
                    commutes as c_int,
                    &raw mut *operation
                );
            }
        }
        Ok(Self {
            library,
            world,
            rank: rank as usize,
            communicators: HashMap::new(),
            user_operations,
        })
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    /// Lets queued messages go out.
    pub fn progress(&self) -> Result<()> {
        let mut found: c_int = 0;
        // SAFETY: the signature is the standard's, and a null status is ignored.
        unsafe {
            require!(
                self.library,
                "MPI_Iprobe",
                ANY,
                ANY,
                self.world,
                &raw mut found,
                NULL
            )
        };
        Ok(())
    }

    /// Made on first use, by the ranks of the call alone.
    fn communicator(&mut self, call: &Collective) -> Result<Handle> {
        if let Some(&communicator) = self.communicators.get(&call.groups) {
            return Ok(communicator);
        }
        let (library, world, group) = (&self.library, self.world, call.group_of(self.rank));
        let members: Vec<_> = call.members(group).map(|rank| rank as c_int).collect();
        let [mut everyone, mut own, mut made] = [NULL; 3];
        let (leader, remote_leader, tag): (c_int, _, c_int) =
            (0, call.peers(self.rank).start as c_int, 0);
        // SAFETY: the signatures are the standard's, and results go to live variables.
        unsafe {
            require!(library, "MPI_Comm_group", world, &raw mut everyone);
            require!(
                library,
                "MPI_Group_incl",
                everyone,
                members.len() as c_int,
                members.as_ptr(),
                &raw mut own
            );
            require!(
                library,
                "MPI_Comm_create_group",
                world,
                own,
                tag,
                &raw mut made
            );
            if call.is_inter() {
                require!(
                    library,
                    "MPI_Intercomm_create",
                    made,
                    leader,
                    world,
                    remote_leader,
                    tag + 1,
                    &raw mut made
                );
            }
        }
        self.communicators.insert(call.groups.clone(), made);
        Ok(made)
    }

    /// Runs `use_it` with the element's datatype.
    fn with_datatype<T>(
        &self,
        element: Element,
        use_it: impl FnOnce(Handle) -> Result<T>,
    ) -> Result<T> {
        let library = &self.library;
        let number = library.symbol(&match (element.dtype, 8 * element.dtype.size()) {
            (DType::F32, _) => "ompi_mpi_float".into(),
            (DType::F64, _) => "ompi_mpi_double".into(),
            (dtype, bits) => format!(
                "ompi_mpi_{}int{bits}_t",
                if dtype.is_signed() { "" } else { "u" }
            ),
        })?;
        if is_predefined(element) {
            return use_it(number);
        }
        let [mut lanes, mut resized] = [NULL; 2];
        // SAFETY: the signatures are the standard's, and results go to live variables.
        unsafe {
            require!(
                library,
                "MPI_Type_contiguous",
                element.lanes as c_int,
                number,
                &raw mut lanes
            );
            require!(
                library,
                "MPI_Type_create_resized",
                lanes,
                0isize,
                element.extent as isize,
                &raw mut resized
            );
            require!(library, "MPI_Type_commit", &raw mut resized);
            let result = use_it(resized);
            require!(library, "MPI_Type_free", &raw mut resized);
            require!(library, "MPI_Type_free", &raw mut lanes);
            result
        }
    }

    /// The standard defines its own operations on predefined datatypes only.
    fn operation(&self, call: &Collective) -> Result<Handle> {
        REDUCING.set(Some((call.element, call.reduction)));
        match call.reduction {
            Reduction::Sum if is_predefined(call.element) => self.library.symbol("ompi_mpi_op_sum"),
            Reduction::Max if is_predefined(call.element) => self.library.symbol("ompi_mpi_op_max"),
            reduction => Ok(self.user_operations[usize::from(reduction.commutes())]),
        }
    }
}

fn is_predefined(element: Element) -> bool {
    element == Element::dense(element.dtype, 1)
}

/// An `MPI_User_function`: each element of `right` becomes that of `left` combined with it.
unsafe extern "C" fn combine(
    left: *const u8,
    right: *mut u8,
    count: *const c_int,
    _datatype: *const Handle,
) {
    let (element, reduction) = REDUCING
        .get()
        .expect("MPI reduces on the thread that called it");
    let (dtype, size) = (element.dtype, element.size());
    // SAFETY: MPI passes `count` elements of the datatype in each buffer. If it does not, that is
    // the bug being looked for, and this process is there to be lost.
    unsafe {
        for offset in (0..*count).map(|index| index as usize * element.extent) {
            let (left, right) = (left.wrapping_add(offset), right.wrapping_add(offset));
            let [lefts, rights] =
                [left, right].map(|at| dtype.unpack(std::slice::from_raw_parts(at, size)));
            let result = dtype.pack(
                lefts
                    .zip(rights)
                    .map(|(left, right)| reduction.apply(dtype, left, right)),
            );
            right.copy_from(result.as_ptr(), size);
        }
    }
}
