//! Copies and memsets, of one row or of several.

use super::pointers::Host;
use super::state::{Driver, Handle};
use super::status::{Error, Status, valid};
use crate::memory::State;
use crate::memory::address::Window;
use crate::report::Fault;

type Access = Result<(), Box<Fault>>;

/// One end of a copy.
#[derive(Clone, Copy)]
enum End {
    /// The host's own memory.
    Host(Host<u8>),
    /// Whatever a kernel could reach.
    Device(u64),
}

impl End {
    /// As on a card, a device's address is taken for what it is, whatever the call says.
    fn of(pointer: Host<u8>) -> Self {
        match Window::of(pointer.address()) {
            Window::Host => Self::Host(pointer),
            _ => Self::Device(pointer.address()),
        }
    }

    fn skip(self, bytes: u64) -> Self {
        match self {
            Self::Host(pointer) => Self::Host(pointer.skip(bytes)),
            Self::Device(address) => Self::Device(address.wrapping_add(bytes)),
        }
    }

    fn is_null(self) -> bool {
        matches!(self, Self::Host(pointer) if pointer.is_null())
    }
}

/// The part of a `CUDA_MEMCPY2D` or a `CUDA_MEMCPY3D` that says where memory is.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Location {
    kind: u32,
    host: Host<u8>,
    device: Host<u8>,
    array: Handle,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Side2d {
    origin: [u64; 2],
    location: Location,
    pitch: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Side3d {
    origin: [u64; 3],
    level: u64,
    location: Location,
    reserved: usize,
    pitch: u64,
    height: u64,
}

impl From<Side2d> for Side3d {
    fn from(
        Side2d {
            origin: [x, y],
            location,
            pitch,
        }: Side2d,
    ) -> Self {
        Self {
            origin: [x, y, 0],
            level: 0,
            location,
            reserved: 0,
            pitch,
            height: 0,
        }
    }
}

/// `CUDA_MEMCPY2D` and `CUDA_MEMCPY3D`. The width is in bytes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Request<Side, const AXES: usize> {
    from: Side,
    to: Side,
    size: [u64; AXES],
}

impl Side3d {
    fn end(&self, [width, height, depth]: [u64; 3]) -> Status<End> {
        valid(height * depth <= 1 || self.pitch >= self.origin[0].saturating_add(width))?;
        valid(depth <= 1 || self.height >= self.origin[1].saturating_add(height))?;
        let end = match self.location.kind {
            1 => End::of(self.location.host),
            2 => End::Device(self.location.device.address()),
            4 => End::of(self.location.device),
            // Arrays cannot be made, so there is no valid one.
            _ => return Err(Error::InvalidValue),
        };
        valid(!end.is_null()).map(|()| end)
    }

    fn row(&self, y: u64, z: u64) -> u64 {
        let [x0, y0, z0] = self.origin;
        // What does not fit lies outside every allocation, and must not wrap back into one.
        let rows = z0
            .saturating_add(z)
            .saturating_mul(self.height)
            .saturating_add(y0)
            .saturating_add(y);
        rows.saturating_mul(self.pitch)
            .saturating_add(x0)
            .min(1 << 62)
    }
}

impl Driver {
    /// Neither end is null.
    fn transfer(&mut self, to: End, from: End, len: u64) -> Access {
        for (end, action) in [(from, "a copy reads"), (to, "a copy writes")] {
            if let End::Host(pointer) = end {
                self.check_host(pointer.address(), len, action)?;
            }
        }
        let (memory, size) = (&mut self.device.memory, len as usize);
        match (to, from) {
            (End::Device(to), End::Device(from)) => memory.copy(to, from, len)?,
            (End::Device(to), End::Host(from)) => {
                memory.write(to, from.slice(size).unwrap_or_default())?
            }
            (End::Host(mut to), End::Device(from)) => {
                let worst =
                    memory.read(from, to.slice_mut(size).unwrap_or_default(), self.poison)?;
                self.report.downloaded_undefined |= worst != State::Defined;
                self.report.downloaded_quotient_by_zero |= worst == State::Quotient;
            }
            (End::Host(mut to), End::Host(from)) => {
                // The two may overlap.
                let bytes = from.slice(size).unwrap_or_default().to_vec();
                to.slice_mut(size)
                    .unwrap_or_default()
                    .copy_from_slice(&bytes);
            }
        }
        Ok(())
    }

    /// No bytes need no valid address.
    fn copy(&mut self, to: End, from: End, len: u64) -> Status {
        if len == 0 {
            return self.healthy();
        }
        valid(!to.is_null() && !from.is_null())?;
        let outcome = self.transfer(to, from, len);
        self.host_access(outcome)
    }

    fn copy_rows(
        &mut self,
        to: Side3d,
        from: Side3d,
        size @ [width, height, depth]: [u64; 3],
    ) -> Status {
        if size.contains(&0) {
            return self.healthy();
        }
        let (target, source) = (to.end(size)?, from.end(size)?);
        let mut rows = (0..depth).flat_map(|z| (0..height).map(move |y| (y, z)));
        let outcome = rows.try_for_each(|(y, z)| {
            self.transfer(
                target.skip(to.row(y, z)),
                source.skip(from.row(y, z)),
                width,
            )
        });
        self.host_access(outcome)
    }

    /// Sets `height` rows of `width` elements, each of the bytes of `value`.
    fn set(&mut self, to: u64, pitch: u64, value: &[u8], width: u64, height: u64) -> Status {
        let size = value.len() as u64;
        let len = width.saturating_mul(size);
        if len == 0 || height == 0 {
            return self.healthy();
        }
        valid(
            to.is_multiple_of(size) && (height == 1 || pitch >= len && pitch.is_multiple_of(size)),
        )?;
        let pattern = std::array::from_fn(|at| value[at % value.len()]);
        let outcome =
            (0..height).try_for_each(|row| self.device.memory.fill(to + row * pitch, len, pattern));
        self.host_access(outcome)
    }
}

api! { in_order:
    fn cuMemcpy | cuMemcpyAsync(to: Host<u8>, from: Host<u8>, len: u64) |driver| driver.copy(End::of(to), End::of(from), len);
    fn cuMemcpyHtoD_v2 | cuMemcpyHtoDAsync_v2(to: u64, from: Host<u8>, len: u64) |driver| driver.copy(End::Device(to), End::of(from), len);
    fn cuMemcpyDtoH_v2 | cuMemcpyDtoHAsync_v2(to: Host<u8>, from: u64, len: u64) |driver| driver.copy(End::of(to), End::Device(from), len);
    fn cuMemcpyDtoD_v2 | cuMemcpyDtoDAsync_v2(to: u64, from: u64, len: u64) |driver| driver.copy(End::Device(to), End::Device(from), len);
    fn cuMemcpyPeer | cuMemcpyPeerAsync(to: u64, _target: Handle, from: u64, _source: Handle, len: u64) |driver| {
        driver.copy(End::Device(to), End::Device(from), len)
    };
    fn cuMemcpy2D_v2 | cuMemcpy2DUnaligned_v2 | cuMemcpy2DAsync_v2(request: Host<Request<Side2d, 2>>) |driver| {
        let Request { from, to, size: [width, height] } = request.get()?;
        driver.copy_rows(to.into(), from.into(), [width, height, 1])
    };
    fn cuMemcpy3D_v2 | cuMemcpy3DAsync_v2(request: Host<Request<Side3d, 3>>) |driver| {
        let Request { from, to, size } = request.get()?;
        driver.copy_rows(to, from, size)
    };

    fn cuMemsetD8_v2 | cuMemsetD8Async(to: u64, value: u8, len: u64) |driver| driver.set(to, 0, &[value], len, 1);
    fn cuMemsetD16_v2 | cuMemsetD16Async(to: u64, value: u16, len: u64) |driver| driver.set(to, 0, &value.to_le_bytes(), len, 1);
    fn cuMemsetD32_v2 | cuMemsetD32Async(to: u64, value: u32, len: u64) |driver| driver.set(to, 0, &value.to_le_bytes(), len, 1);
    fn cuMemsetD2D8_v2 | cuMemsetD2D8Async(to: u64, pitch: u64, value: u8, width: u64, height: u64) |driver| {
        driver.set(to, pitch, &[value], width, height)
    };
    fn cuMemsetD2D16_v2 | cuMemsetD2D16Async(to: u64, pitch: u64, value: u16, width: u64, height: u64) |driver| {
        driver.set(to, pitch, &value.to_le_bytes(), width, height)
    };
    fn cuMemsetD2D32_v2 | cuMemsetD2D32Async(to: u64, pitch: u64, value: u32, width: u64, height: u64) |driver| {
        driver.set(to, pitch, &value.to_le_bytes(), width, height)
    };
}
