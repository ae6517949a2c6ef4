//! Modules, functions and launches.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use super::pointers::{Host, Out, Text};
use super::state::{Driver, Handle};
use super::status::{Error, Status};
use crate::device::{LaunchShape, LoadedModule, MAX_SHARED_BYTES};
use crate::ptx::SyntaxError;

const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;

impl Driver {
    fn malformed(&mut self, error: &SyntaxError) -> Error {
        self.unsupported(format!("PTX that cannot be read: {error}"));
        Error::InvalidPtx
    }

    fn load(&mut self, out: Out<Handle>, image: &[u8]) -> Status {
        const CUBIN: &[u8] = b"\x7fELF";
        const FATBIN: &[u8] = &0xba55_ed50_u32.to_le_bytes();
        if image.starts_with(CUBIN) || image.starts_with(FATBIN) {
            self.unsupported("a binary module: build PTX instead, with `nvcc --ptx`".into());
            return Err(Error::NoBinaryForGpu);
        }
        let module = LoadedModule::load(&String::from_utf8_lossy(image), &mut self.device.memory);
        let (module, handle) = (
            module.map_err(|error| self.malformed(&error))?,
            self.new_handle(),
        );
        self.modules.insert(handle, (module, Default::default()));
        out.set(handle)
    }

    fn function(&mut self, module: Handle, name: &str) -> Status<Handle> {
        let handle = self.new_handle();
        let (module, known) = self.modules.get_mut(&module).ok_or(Error::InvalidHandle)?;
        let index = module.find_kernel(name).ok_or(Error::NotFound)?;
        if let Some(&known) = known.get(&index) {
            return Ok(known);
        }
        match module.lower_kernel(index) {
            Ok(kernel) => {
                known.insert(index, handle);
                self.kernels.insert(handle, kernel);
                Ok(handle)
            }
            Err(error) => Err(self.malformed(&error)),
        }
    }

    fn launch(
        &mut self,
        function: Handle,
        shape: LaunchShape,
        arguments: Host<Host<u8>>,
    ) -> Status {
        self.healthy()?;
        let kernel = self
            .kernels
            .get_mut(&function)
            .ok_or(Error::InvalidHandle)?;
        if self.halted {
            return Ok(());
        }
        let (layout, params) = (&kernel.program().params, &mut self.scratch);
        params.clear();
        for (range, argument) in layout.iter().zip(arguments.slice(layout.len())?) {
            params.resize(range.start, 0);
            params.extend(argument.slice(range.len())?);
        }
        self.report.launches += 1;
        self.last_kernel = Some(kernel.program().name.clone());
        let outcome = self.device.launch(kernel, shape, params);
        let output = std::mem::take(&mut self.device.executor.output);
        if !self.supervised && !output.is_empty() {
            // A kernel cannot learn that its output was lost.
            std::io::stdout()
                .write_all(&output)
                .and_then(|()| std::io::stdout().flush())
                .ok();
        }
        outcome.or_else(|stop| self.stop(*stop))
    }
}

api! {
    fn cuModuleLoadData | cuModuleLoadDataEx(module: Out<Handle>, image: Text) |driver| driver.load(module, image.bytes()?);
    fn cuModuleLoad(module: Out<Handle>, path: Text) |driver| {
        driver.load(module, &std::fs::read(OsStr::from_bytes(path.bytes()?)).map_err(|_| Error::FileNotFound)?)
    };
    fn cuModuleUnload(module: Handle) |driver| {
        let (module, kernels) = driver.modules.remove(&module).ok_or(Error::InvalidHandle)?;
        kernels.values().for_each(|kernel| drop(driver.kernels.remove(kernel)));
        module.unload(&mut driver.device.memory);
        Ok(())
    };
    fn cuModuleGetFunction(function: Out<Handle>, module: Handle, name: Text) |driver| {
        function.set(driver.function(module, &String::from_utf8_lossy(name.bytes()?))?)
    };
    fn cuModuleGetGlobal_v2(address: Out<u64>, len: Out<u64>, module: Handle, name: Text) |driver| {
        let (module, _) = driver.modules.get(&module).ok_or(Error::InvalidHandle)?;
        let base = *module.globals.get(&*String::from_utf8_lossy(name.bytes()?)).ok_or(Error::NotFound)?;
        let variable = driver.device.memory.allocations.near(base).ok_or(Error::NotFound)?;
        // Either result may be unwanted.
        address.set(base).or(Ok(())).and(len.set(variable.len).or(Ok(())))
    };
    fn cuFuncSetAttribute(function: Handle, attribute: u32, value: u32) |driver| {
        let kernel = driver.kernels.get_mut(&function).ok_or(Error::InvalidHandle)?;
        if attribute == MAX_DYNAMIC_SHARED_SIZE_BYTES {
            if kernel.program().static_shared_bytes() + u64::from(value) > MAX_SHARED_BYTES.into() {
                return Err(Error::InvalidValue);
            }
            kernel.max_dynamic_shared_bytes = value;
        }
        Ok(())
    };
    fn cuLaunchKernel | cuLaunchCooperativeKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, _stream: Handle, arguments: Host<Host<u8>>
    ) |driver| {
        let shape = LaunchShape { grid: [grid_x, grid_y, grid_z], block: [block_x, block_y, block_z], shared_bytes };
        driver.launch(function, shape, arguments)
    };
}
