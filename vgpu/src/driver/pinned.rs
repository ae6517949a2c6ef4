//! Pinned, registered and managed memory, which the host and kernels reach at the same address.
//!
//! A kernel works on a mirror, checked like any allocation. Pages are fetched as it touches them,
//! and when the call ends, the bytes that it changed are written back.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use super::pointers::{Host, Out};
use super::state::Driver;
use super::status::{Error, Status, valid};
use crate::memory::{Allocation, Background, PAGE, describe};
use crate::report::{Fault, FaultKind};

/// The executor counts on an allocation starting at a multiple of its widest access.
const ALIGNMENT: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Pinned,
    Managed,
    /// The program's own memory.
    Registered,
}

struct Region {
    kind: Kind,
    flags: u32,
    /// What the driver allocated for it.
    block: Option<(usize, Layout)>,
}

/// The live regions, by where their mirrors start.
#[derive(Default)]
pub struct Pinned(BTreeMap<u64, Region>);

impl Pinned {
    pub fn kind(&self, base: u64) -> Option<Kind> {
        self.0.get(&base).map(|region| region.kind)
    }
}

thread_local! {
    /// What this call has fetched, as it was then. Other threads may store beside what a kernel
    /// uses, so only the bytes that differ from this are the kernel's.
    static FETCHED: RefCell<Vec<(u64, Vec<u8>)>> = const { RefCell::new(Vec::new()) };
}

fn fetch(address: u64, data: &mut [u8]) {
    // SAFETY: only the mirror of a live region fetches, and only inside itself.
    unsafe {
        data.as_mut_ptr()
            .copy_from(with_exposed_provenance(address as usize), data.len())
    };
    FETCHED.with_borrow_mut(|fetched| fetched.push((address, data.to_vec())));
}

impl Driver {
    pub fn write_back(&mut self) {
        if self.pinned.0.is_empty() {
            return;
        }
        let (memory, fetched) = (
            &mut self.device.memory,
            FETCHED.try_with(RefCell::take).unwrap_or_default(),
        );
        for (address, before) in &fetched {
            let mirror = memory.allocations.near(*address).expect("it fetched");
            let mut after = before.clone();
            mirror.read(address - mirror.base, &mut after, |_, _| {});
            for at in (0..after.len()).filter(|&at| after[at] != before[at]) {
                // SAFETY: the byte was fetched in this call, from a region that is still live.
                unsafe {
                    with_exposed_provenance_mut::<u8>(*address as usize + at).write(after[at])
                };
            }
        }
        for (address, _) in fetched {
            let mirror = memory.allocations.near(address).expect("it fetched");
            mirror.reset(
                Background::Mirror {
                    base: mirror.base,
                    fetch,
                },
                &mut memory.pool,
            );
        }
        // Reading a page that was never stored to has fetched it again.
        FETCHED.try_with(RefCell::take).ok();
    }

    fn mirror(&mut self, base: u64, len: u64, region: Region) {
        let memory = &mut self.device.memory;
        let mut mirror = Allocation::new(base, len);
        mirror.label = Some(format!("{:?} memory", region.kind).to_lowercase().into());
        mirror.reset(Background::Mirror { base, fetch }, &mut memory.pool);
        // Freed regions are remembered until their addresses are used again.
        let mirrors = &mut memory.allocations.mirrors;
        let reach = base..base + len + PAGE as u64;
        mirrors.extract_if(reach, |_, old| old.freed).for_each(drop);
        mirrors.insert(base, mirror);
        self.pinned.0.insert(base, region);
    }

    fn allocate_on_host(&mut self, out: Out<u64>, len: u64, kind: Kind, flags: u32) -> Status {
        self.ready().and_then(|()| out.set(0))?;
        if len == 0 {
            return Ok(());
        }
        // The margins keep a stray access out of the next region.
        let size = (len as usize).saturating_add(3 * PAGE);
        let layout = Layout::array::<u8>(size).map_err(|_| Error::OutOfMemory)?;
        // SAFETY: the size is not zero.
        let block = unsafe { alloc_zeroed(layout) }.expose_provenance();
        if block == 0 {
            return Err(Error::OutOfMemory);
        }
        let base = (block + PAGE).next_multiple_of(PAGE) as u64;
        self.mirror(
            base,
            len,
            Region {
                kind,
                flags,
                block: Some((block, layout)),
            },
        );
        out.set(base)
    }

    pub fn unpin(&mut self, base: u64) {
        let mirror = self.device.memory.allocations.mirrors.get_mut(&base);
        mirror.expect("a region has one").freed = true;
        if let Some((block, layout)) = self.pinned.0.remove(&base).and_then(|region| region.block) {
            // SAFETY: `allocate_on_host` allocated it so, and its region is gone.
            unsafe { dealloc(with_exposed_provenance_mut(block), layout) };
        }
    }

    fn free_pinned(&mut self, base: u64) -> Status {
        if self.pinned.kind(base) == Some(Kind::Pinned) {
            self.unpin(base);
        } else if base != 0 {
            let fault = match self.device.memory.allocations.mirrors.get(&base) {
                Some(old) if old.freed => Fault::new(
                    FaultKind::UseAfterFree,
                    format!("the host frees {} twice", describe(old, None)),
                ),
                _ => Fault::new(
                    FaultKind::OutOfBounds,
                    "the host frees an address at which no pinned memory starts".into(),
                ),
            };
            return self.host_access(Err(fault.into()));
        }
        self.healthy()
    }

    fn register(&mut self, address: u64, len: u64, flags: u32) -> Status {
        self.ready()
            .and(valid(address != 0 && len != 0 && flags <= 15))?;
        let (base, end) = (
            address - address % ALIGNMENT,
            address.checked_add(len).ok_or(Error::InvalidValue)?,
        );
        let mut earlier = self.device.memory.allocations.mirrors.range(..end).rev();
        if earlier
            .find(|(_, old)| !old.freed)
            .is_some_and(|(start, old)| start + old.len > base)
        {
            return Err(Error::AlreadyRegistered);
        }
        self.mirror(
            base,
            end - base,
            Region {
                kind: Kind::Registered,
                flags,
                block: None,
            },
        );
        Ok(())
    }

    fn region(&mut self, address: u64) -> Status<&Region> {
        let (base, _) = self.extent(address).ok_or(Error::InvalidValue)?;
        self.pinned.0.get(&base).ok_or(Error::InvalidValue)
    }

    /// Checks the host's side of a copy, if it starts in memory that the driver allocated.
    pub fn check_host(&mut self, address: u64, len: u64, action: &str) -> Result<(), Box<Fault>> {
        if !self.pinned.0.is_empty()
            && self
                .region(address)
                .is_ok_and(|region| region.block.is_some())
        {
            self.device.memory.allocations.range(address, len, action)?;
        }
        Ok(())
    }
}

api! { at_once:
    fn cuMemAllocHost_v2(address: Out<u64>, len: u64) |driver| driver.allocate_on_host(address, len, Kind::Pinned, 0);
    fn cuMemHostAlloc(address: Out<u64>, len: u64, flags: u32) |driver| {
        valid(flags <= 7).and_then(|()| driver.allocate_on_host(address, len, Kind::Pinned, flags))
    };
    fn cuMemAllocManaged(address: Out<u64>, len: u64, flags: u32) |driver| {
        valid(len != 0 && matches!(flags, 1 | 2)).and_then(|()| driver.allocate_on_host(address, len, Kind::Managed, flags))
    };
    fn cuMemHostRegister_v2(memory: Host<u8>, len: u64, flags: u32) |driver| driver.register(memory.address(), len, flags);
    fn cuMemHostGetDevicePointer_v2(out: Out<u64>, address: u64, flags: u32) |driver| {
        valid(flags == 0).and(driver.region(address)).and_then(|_| out.set(address))
    };
    fn cuMemHostGetFlags(flags: Out<u32>, address: u64) |driver| {
        const DEVICE_MAP: u32 = 2;
        flags.set(driver.region(address)?.flags | DEVICE_MAP)
    };
}

api! { in_order:
    fn cuMemFreeHost(address: u64) |driver| driver.free_pinned(address);
    fn cuMemHostUnregister(address: u64) |driver| {
        let base = address - address % ALIGNMENT;
        (driver.pinned.kind(base) == Some(Kind::Registered)).then(|| driver.unpin(base)).ok_or(Error::NotRegistered)
    };
}
