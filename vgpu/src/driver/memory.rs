//! Device memory, its pools, and questions about pointers.

use super::context;
use super::pinned::Kind;
use super::pointers::{Host, Out};
use super::state::{Driver, Handle};
use super::status::{Error, Status, valid};
use crate::memory::CAPACITY;

const DEFAULT_POOL: Handle = 0x200;
/// Three kinds of reuse are allowed, and nothing is held back from release.
const POOL_ATTRIBUTES: [u64; 4] = [1, 1, 1, 0];
const PITCH_ALIGNMENT: u64 = 512;

impl Driver {
    fn allocate(&mut self, address: Out<u64>, len: u64) -> Status {
        self.healthy().and_then(|()| address.set(0))?;
        address.set(
            self.device
                .memory
                .allocate(len)
                .ok_or(Error::OutOfMemory)?
                .base,
        )
    }

    fn free(&mut self, address: u64) -> Status {
        if self.pinned.kind(address) == Some(Kind::Managed) {
            self.unpin(address);
            return self.healthy();
        }
        let outcome = if address == 0 {
            Ok(())
        } else {
            self.device.memory.free(address)
        };
        self.host_access(outcome)
    }

    /// The start and length of the live allocation that holds `address`.
    pub fn extent(&mut self, address: u64) -> Option<(u64, u64)> {
        let allocation = self.device.memory.allocations.near(address)?;
        allocation
            .offset_of(address, 1)
            .map(|_| (allocation.base, allocation.len))
    }

    /// Pools only keep their attributes: memory that is used again would hide a use after free.
    fn pool(&mut self, pool: Handle) -> Status<&mut [u64; 4]> {
        self.pools.entry(DEFAULT_POOL).or_insert(POOL_ATTRIBUTES);
        self.pools.get_mut(&pool).ok_or(Error::InvalidValue)
    }

    fn pointer_attribute(&mut self, value: Out<u64>, attribute: u32, address: u64) -> Status {
        let (base, len) = self.extent(address).ok_or(Error::InvalidValue)?;
        let kind = self.pinned.kind(base);
        let on_host = matches!(kind, Some(Kind::Pinned | Kind::Registered));
        match attribute {
            1 => value.set(context::current() as u64),
            2 => value.cast().set(if on_host { 1u32 } else { 2 }), // memory type
            3 => value.set(address),                               // for the device
            4 => valid(kind.is_some()).and_then(|()| value.set(address)), // for the host
            7 | 11 => value.set(base),                             // identity; start
            8 => value.cast().set(u32::from(kind == Some(Kind::Managed))),
            9 => value.cast().set(0i32), // device
            12 => value.set(len),
            _ => Err(self.unsupported(format!("pointer attribute {attribute}"))),
        }
    }

    fn managed(&mut self, address: u64, len: u64) -> Status {
        let (base, size) = self.extent(address).ok_or(Error::InvalidValue)?;
        valid(self.pinned.kind(base) == Some(Kind::Managed) && len <= base + size - address)
    }
}

api! { at_once:
    fn cuMemAlloc_v2(address: Out<u64>, len: u64) |driver| {
        driver.context().and(valid(len != 0)).and_then(|()| driver.allocate(address, len))
    };
    fn cuMemAllocAsync(address: Out<u64>, len: u64, stream: Handle) |driver| {
        driver.stream(stream).and_then(|_| driver.allocate(address, len))
    };
    fn cuMemAllocFromPoolAsync(address: Out<u64>, len: u64, pool: Handle, stream: Handle) |driver| {
        driver.stream(stream).and(driver.pool(pool))?;
        driver.allocate(address, len)
    };
    fn cuMemAllocPitch_v2(address: Out<u64>, pitch: Out<u64>, width: u64, height: u64, element: u32) |driver| {
        driver.context().and(valid(matches!(element, 4 | 8 | 16) && width != 0 && height != 0))?;
        let row = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Error::OutOfMemory)?;
        pitch.set(row).and_then(|()| driver.allocate(address, row.saturating_mul(height)))
    };
    fn cuMemGetInfo_v2(free: Out<u64>, total: Out<u64>) |driver| {
        driver.ready()?;
        free.offer(CAPACITY - driver.device.memory.used());
        total.offer(CAPACITY);
        Ok(())
    };

    fn cuMemGetAddressRange_v2(start: Out<u64>, len: Out<u64>, address: u64) |driver| {
        let extent = driver.extent(address).ok_or(Error::NotFound)?;
        start.offer(extent.0);
        len.offer(extent.1);
        Ok(())
    };
    fn cuPointerGetAttribute(value: Out<u64>, attribute: u32, address: u64) |driver| driver.pointer_attribute(value, attribute, address);
    fn cuMemAdvise | cuMemAdvise_v2 | cuMemPrefetchAsync | cuMemPrefetchAsync_v2(address: u64, len: u64) |driver| {
        driver.managed(address, len)
    };
    fn cuStreamAttachMemAsync(stream: Handle, address: u64, len: u64, flags: u32) |driver| {
        const SINGLE: u32 = 4;
        driver.stream(stream).and(driver.managed(address, len))?;
        valid(matches!(flags, 1 | 2) || flags == SINGLE && stream > 1)
    };

    fn cuDeviceGetDefaultMemPool | cuDeviceGetMemPool(pool: Out<Handle>, ordinal: i32) |driver| {
        driver.ordinal(ordinal).and_then(|()| pool.set(DEFAULT_POOL))
    };
    fn cuDeviceSetMemPool(ordinal: i32, pool: Handle) |driver| driver.ordinal(ordinal).and(driver.pool(pool)).map(drop);
    fn cuMemPoolCreate(pool: Out<Handle>) |driver| {
        let handle = driver.new_handle();
        driver.pools.insert(handle, POOL_ATTRIBUTES);
        pool.set(handle)
    };
    fn cuMemPoolDestroy(pool: Handle) |driver| valid(pool != DEFAULT_POOL && driver.pools.remove(&pool).is_some());
    fn cuMemPoolTrimTo(pool: Handle) |driver| driver.pool(pool).map(drop);
    fn cuMemPoolGetAttribute(pool: Handle, attribute: u32, value: Out<u64>) |driver| {
        let attributes = *driver.pool(pool)?;
        match attribute {
            1..=3 => value.cast().set(attributes[attribute as usize - 1] as i32),
            4 => value.set(attributes[3]),
            _ => Err(driver.unsupported("the statistics of a memory pool".into())),
        }
    };
    fn cuMemPoolSetAttribute(pool: Handle, attribute: u32, value: Host<u64>) |driver| {
        let attributes = driver.pool(pool)?;
        match attribute {
            1..=3 => attributes[attribute as usize - 1] = value.cast::<u32>().get()?.into(),
            4 => attributes[3] = value.get()?,
            _ => return Err(driver.unsupported("the statistics of a memory pool".into())),
        }
        Ok(())
    };
}

api! { in_order:
    fn cuMemFree_v2 | cuMemFreeAsync(address: u64) |driver| driver.free(address);
}
