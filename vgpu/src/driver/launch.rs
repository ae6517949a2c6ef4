//! Launches.

use std::io::Write;

use super::pointers::Host;
use super::state::{Driver, Handle};
use super::status::{Error, Status, valid};
use crate::device::LaunchShape;
use crate::device::occupancy::{MULTIPROCESSORS, resident_blocks};

/// `CUlaunchConfig`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Config {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: Handle,
    attributes: Host<Attribute>,
    attribute_count: u32,
}

/// `CUlaunchAttribute`
#[repr(C, align(8))]
#[derive(Clone, Copy)]
pub struct Attribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

/// A pointer to each argument, or else a list of options that holds them packed.
#[derive(Clone, Copy)]
struct Arguments {
    each: Host<Host<u8>>,
    extra: Option<Host<Host<u8>>>,
}

impl Arguments {
    fn lay_out(self, layout: &[std::ops::Range<usize>], params: &mut Vec<u8>) -> Status {
        params.clear();
        if let Some(extra) = self.extra.filter(|extra| !extra.is_null()) {
            let len = layout.last().map_or(0, |last| last.end);
            valid(self.each.is_null())?;
            params.extend(packed(extra, len)?.slice(len)?);
            return Ok(());
        }
        for (range, argument) in layout.iter().zip(self.each.slice(layout.len())?) {
            params.resize(range.start, 0);
            params.extend(argument.slice(range.len())?);
        }
        Ok(())
    }
}

/// The buffer that `extra` names, if it has at least `len` bytes.
fn packed(mut extra: Host<Host<u8>>, len: usize) -> Status<Host<u8>> {
    let (mut buffer, mut size) = (None, 0);
    loop {
        match extra.get()?.address() {
            0 => return buffer.filter(|_| size >= len).ok_or(Error::InvalidValue),
            1 => buffer = Some(extra.skip(1).get()?),
            2 => size = extra.skip(1).get()?.cast().get()?,
            _ => return Err(Error::InvalidValue),
        }
        extra = extra.skip(2);
    }
}

impl Driver {
    fn launch(
        &mut self,
        function: Handle,
        shape: LaunchShape,
        stream: Handle,
        arguments: Arguments,
    ) -> Status {
        self.stream(stream)?;
        let program = self
            .kernels
            .get(&function)
            .ok_or(Error::InvalidHandle)?
            .program();
        arguments.lay_out(&program.params, &mut self.scratch)?;
        self.run(program.name.clone(), |driver| {
            let kernel = driver
                .kernels
                .get_mut(&function)
                .expect("it was just found");
            let outcome = driver.device.launch(kernel, shape, &driver.scratch);
            let output = std::mem::take(&mut driver.device.executor.output);
            if !driver.supervised && !output.is_empty() {
                // A kernel cannot learn that its output was lost.
                std::io::stdout()
                    .write_all(&output)
                    .and_then(|()| std::io::stdout().flush())
                    .ok();
            }
            outcome
        })
    }

    /// The blocks of a cooperative launch wait for each other, so all must run at once.
    fn check_cooperative(&mut self, function: Handle, shape: LaunchShape) -> Status {
        let product = |sizes: [u32; 3]| sizes.into_iter().fold(1, u32::saturating_mul);
        let room = resident_blocks(
            self.kernel(function)?,
            product(shape.block),
            shape.shared_bytes.into(),
        );
        // With no room at all, it is the block that is at fault.
        if room != 0 && product(shape.grid) > room * MULTIPROCESSORS {
            return Err(Error::CooperativeLaunchTooLarge);
        }
        Ok(())
    }

    fn check_attribute(
        &mut self,
        function: Handle,
        shape: LaunchShape,
        attribute: &Attribute,
    ) -> Status {
        match (attribute.id, attribute.value) {
            (2, [wanted, ..]) if wanted != 0 => self.check_cooperative(function, shape),
            (4, [1, 1, 1, ..]) => Ok(()),
            (4, _) => Err(self.unsupported("a launch in clusters".into())),
            // Hints on caching, scheduling and priority.
            (0..=3 | 5 | 6 | 8..=10 | 14, _) => Ok(()),
            (id, _) => Err(self.unsupported(format!("launch attribute {id}"))),
        }
    }
}

api! { in_order:
    fn cuLaunchKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: Handle, each: Host<Host<u8>>, extra: Host<Host<u8>>
    ) |driver| {
        let shape = LaunchShape { grid: [grid_x, grid_y, grid_z], block: [block_x, block_y, block_z], shared_bytes };
        driver.launch(function, shape, stream, Arguments { each, extra: Some(extra) })
    };
    fn cuLaunchCooperativeKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: Handle, each: Host<Host<u8>>
    ) |driver| {
        let shape = LaunchShape { grid: [grid_x, grid_y, grid_z], block: [block_x, block_y, block_z], shared_bytes };
        driver.check_cooperative(function, shape)?;
        driver.launch(function, shape, stream, Arguments { each, extra: None })
    };
    fn cuLaunchKernelEx(config: Host<Config>, function: Handle, each: Host<Host<u8>>, extra: Host<Host<u8>>) |driver| {
        let Config { grid, block, shared_bytes, stream, attributes, attribute_count } = config.get()?;
        let shape = LaunchShape { grid, block, shared_bytes };
        for attribute in attributes.slice(attribute_count as usize)? {
            driver.check_attribute(function, shape, attribute)?;
        }
        driver.launch(function, shape, stream, Arguments { each, extra: Some(extra) })
    };
}
