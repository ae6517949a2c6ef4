//! Loading each kernel on first use, and launching it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::{CString, c_void};
use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

use cudarc::driver::{result, sys};

use super::{Device, Family, Kernel, Shared};
use crate::{Error, Result};

pub(crate) const WARP: usize = 32;

#[derive(Debug)]
struct Module {
    handle: sys::CUmodule,
    functions: HashMap<Kernel, sys::CUfunction>,
}

// SAFETY: the driver's handles may be used on any thread where their context is current.
unsafe impl Send for Module {}

/// The loaded modules, by their family's name.
#[derive(Debug, Default)]
pub(super) struct Kernels(Mutex<HashMap<&'static str, Module>>);

impl Kernels {
    /// The context must be current.
    fn function(&self, family: &Family, kernel: Kernel) -> Result<sys::CUfunction> {
        let mut modules = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let module = match modules.entry(family.name) {
            Entry::Occupied(module) => module.into_mut(),
            Entry::Vacant(empty) => {
                // SAFETY: the text is PTX, and ends in a NUL.
                let handle = unsafe { result::module::load_data(family.ptx.as_ptr().cast()) }?;
                empty.insert(Module {
                    handle,
                    functions: HashMap::new(),
                })
            }
        };
        match module.functions.entry(kernel) {
            Entry::Occupied(function) => Ok(*function.get()),
            Entry::Vacant(empty) => {
                let name = CString::new(family.entry(kernel)).expect("names hold no NUL");
                // SAFETY: the module stays loaded until the device closes.
                Ok(*empty.insert(unsafe { result::module::get_function(module.handle, name) }?))
            }
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // This fails only in a broken context, whose modules go with it.
        if self.context.synchronize().is_ok() {
            let modules = self
                .kernels
                .0
                .get_mut()
                .unwrap_or_else(PoisonError::into_inner);
            for module in modules.values() {
                // SAFETY: no kernel is running, and no handle to the device is left to start one.
                let _ = unsafe { result::module::unload(module.handle) };
            }
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Grid {
    pub blocks: usize,
    /// The grid's second axis.
    pub layers: u16,
    pub block: u32,
}

impl Grid {
    /// Enough blocks for `threads`, and no spare threads if one block will do.
    pub fn covering(threads: usize) -> Self {
        let block = threads.clamp(1, 256);
        Self {
            blocks: threads.div_ceil(block),
            layers: 1,
            block: block as u32,
        }
    }
}

/// A kernel parameter, borrowed until the launch.
pub(crate) struct Argument<'a>(*mut c_void, PhantomData<&'a ()>);

pub(crate) fn argument<T: Copy>(value: &T) -> Argument<'_> {
    Argument(std::ptr::from_ref(value).cast_mut().cast(), PhantomData)
}

impl Device {
    /// Does nothing if the grid is empty.
    ///
    /// # Safety
    /// `arguments` match the kernel's parameters, and lead it only to memory that it may use.
    pub(crate) unsafe fn launch<const N: usize>(
        &self,
        family: &Family,
        kernel: impl Into<Kernel>,
        grid: Grid,
        arguments: [Argument; N],
    ) -> Result<()> {
        if grid.blocks == 0 {
            return Ok(());
        }
        // 2^31 blocks write more than 500 GB, so a result that was allocated stays below that.
        let blocks = i32::try_from(grid.blocks).map_err(|_| Error::TooLarge)?;
        self.bind()?;
        let function = self.0.kernels.function(family, kernel.into())?;
        let (blocks, block) = ((blocks as u32, grid.layers.into(), 1), (grid.block, 1, 1));
        let mut pointers = arguments.map(|argument| argument.0);
        // SAFETY: the caller vouches for the arguments, which the driver copies before it returns.
        unsafe {
            result::launch_kernel(
                function,
                blocks,
                block,
                0,
                result::stream::null(),
                &mut pointers,
            )
        }?;
        Ok(())
    }
}
