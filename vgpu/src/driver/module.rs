//! Modules. With one device, a library is a module and a kernel is a function.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::image;
use super::pointers::{Host, Out, Text};
use super::state::{Driver, Handle};
use super::status::{Error, Status, valid};
use crate::device::LoadedModule;
use crate::ptx::SyntaxError;

/// The `CUjit_option`s for the error log and for its size.
const ERROR_LOG: [u32; 2] = [5, 6];

fn read_file(path: Text) -> Status<Vec<u8>> {
    std::fs::read(OsStr::from_bytes(path.bytes()?)).map_err(|_| Error::FileNotFound)
}

/// Gives `text` to a caller whose options ask for the compiler's errors.
fn log_error(text: &str, options: &[u32], values: &[Host<u8>]) {
    let value = |option| Some(values[options.iter().position(|&given| given == option)?]);
    if let [Some(log), Some(size)] = ERROR_LOG.map(value) {
        log.out()
            .set_text(text, size.address() as u32 as usize)
            .ok();
    }
}

impl Driver {
    fn malformed(&mut self, error: &SyntaxError) -> Error {
        self.unsupported(format!("PTX that cannot be read: {error}"));
        Error::InvalidPtx
    }

    fn load(&mut self, out: Out<Handle>, image: &[u8], log: impl FnOnce(&str)) -> Status {
        self.initialized().and(self.healthy())?;
        let text = image::ptx(image).map_err(|advice| {
            self.unsupported(advice.into());
            Error::NoBinaryForGpu
        })?;
        let module = LoadedModule::load(&String::from_utf8_lossy(text), &mut self.device.memory);
        let module = module.map_err(|error| {
            log(&error.to_string());
            self.malformed(&error)
        })?;
        let handle = self.new_handle();
        self.modules.insert(handle, (module, Default::default()));
        out.set(handle)
    }

    pub(super) fn function(&mut self, module: Handle, name: &str) -> Status<Handle> {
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

    fn global(&mut self, address: Out<u64>, len: Out<u64>, module: Handle, name: Text) -> Status {
        let (module, _) = self.modules.get(&module).ok_or(Error::InvalidHandle)?;
        let base = *module
            .globals
            .get(&*String::from_utf8_lossy(name.bytes()?))
            .ok_or(Error::NotFound)?;
        address.offer(base);
        len.offer(
            self.device
                .memory
                .allocations
                .near(base)
                .ok_or(Error::NotFound)?
                .len,
        );
        Ok(())
    }
}

api! { at_once:
    fn cuModuleLoadData | cuModuleLoadFatBinary(module: Out<Handle>, data: Text) |driver| {
        driver.ready().and_then(|()| driver.load(module, &image::read(data)?, |_| {}))
    };
    fn cuModuleLoadDataEx(module: Out<Handle>, data: Text, count: u32, options: Host<u32>, values: Host<Host<u8>>) |driver| {
        let (options, values) = (options.slice(count as usize)?, values.slice(count as usize)?);
        driver.ready().and_then(|()| driver.load(module, &image::read(data)?, |text| log_error(text, options, values)))
    };
    fn cuModuleLoad(module: Out<Handle>, path: Text) |driver| {
        driver.ready().and_then(|()| driver.load(module, &read_file(path)?, |_| {}))
    };
    fn cuLibraryLoadData(library: Out<Handle>, data: Text) |driver| driver.load(library, &image::read(data)?, |_| {});
    fn cuLibraryLoadFromFile(library: Out<Handle>, path: Text) |driver| driver.load(library, &read_file(path)?, |_| {});
    fn cuModuleUnload | cuLibraryUnload(module: Handle) |driver| {
        driver.keep_reach(module);
        let (module, kernels) = driver.modules.remove(&module).ok_or(Error::InvalidHandle)?;
        kernels.values().for_each(|kernel| drop(driver.kernels.remove(kernel)));
        module.unload(&mut driver.device.memory);
        Ok(())
    };
    fn cuModuleGetLoadingMode(mode: Out<u32>) |_| {
        const LAZY: u32 = 2;
        mode.set(LAZY)
    };

    fn cuModuleGetFunction | cuLibraryGetKernel(function: Out<Handle>, module: Handle, name: Text) |driver| {
        function.set(driver.function(module, &String::from_utf8_lossy(name.bytes()?))?)
    };
    fn cuModuleGetGlobal_v2 | cuLibraryGetGlobal(address: Out<u64>, len: Out<u64>, module: Handle, name: Text) |driver| {
        driver.global(address, len, module, name)
    };
    fn cuLibraryGetModule(module: Out<Handle>, library: Handle) |driver| {
        valid(driver.modules.contains_key(&library)).and_then(|()| module.set(library))
    };
    fn cuKernelGetFunction(function: Out<Handle>, kernel: Handle) |driver| driver.kernel(kernel).and_then(|_| function.set(kernel));
}
