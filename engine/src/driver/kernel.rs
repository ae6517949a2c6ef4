//! The committed kernels: loading each on first use, and launching it.

use std::ffi::{CString, c_void};
use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

use cudarc::driver::{result, sys};

use super::{Device, Shared};
use crate::{DType, Error, Result};

/// A PTX module, which has one kernel for each element type or each width.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Family {
    Binary,
    Cast,
    Combine,
    Compare,
    Copy,
    Gather,
    Records,
    Reduce,
    Select,
    Softmax,
    Transpose,
    Unary,
}

struct Source {
    name: &'static str,
    /// Ends in a NUL, as the driver wants.
    ptx: &'static str,
    by_width: bool,
}

macro_rules! source {
    ($name:literal, by_width: $by_width:literal) => {
        Source {
            name: $name,
            ptx: concat!(
                include_str!(concat!("../../kernels/ptx/", $name, ".ptx")),
                "\0"
            ),
            by_width: $by_width,
        }
    };
}

/// In the order of [`Family`].
static SOURCES: [Source; 12] = [
    source!("binary", by_width: false),
    source!("cast", by_width: false),
    source!("combine", by_width: false),
    source!("compare", by_width: false),
    source!("copy", by_width: true),
    source!("gather", by_width: true),
    source!("records", by_width: true),
    source!("reduce", by_width: false),
    source!("select", by_width: true),
    source!("softmax", by_width: false),
    source!("transpose", by_width: true),
    source!("unary", by_width: false),
];

impl Source {
    fn kernel_name(&self, dtype: DType) -> String {
        if self.by_width || dtype == DType::Bool {
            format!("{}_u{}", self.name, 8 * dtype.size())
        } else {
            format!("{}_{dtype}", self.name)
        }
    }
}

#[derive(Debug)]
struct Module {
    handle: sys::CUmodule,
    functions: [Option<sys::CUfunction>; DType::ALL.len()],
}

// SAFETY: the driver's handles may be used on any thread where their context is current.
unsafe impl Send for Module {}

#[derive(Debug, Default)]
pub(super) struct Kernels(Mutex<[Option<Module>; SOURCES.len()]>);

impl Kernels {
    /// The context must be current.
    fn function(&self, family: Family, dtype: DType) -> Result<sys::CUfunction> {
        let source = &SOURCES[family as usize];
        let mut modules = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let module = match &mut modules[family as usize] {
            Some(module) => module,
            empty => {
                // SAFETY: the text is PTX, and ends in a NUL.
                let handle = unsafe { result::module::load_data(source.ptx.as_ptr().cast()) }?;
                empty.insert(Module {
                    handle,
                    functions: Default::default(),
                })
            }
        };
        match &mut module.functions[dtype as usize] {
            Some(function) => Ok(*function),
            empty => {
                let name = CString::new(source.kernel_name(dtype)).expect("names hold no NUL");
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
            for module in modules.iter().flatten() {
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
        family: Family,
        dtype: DType,
        grid: Grid,
        arguments: [Argument; N],
    ) -> Result<()> {
        if grid.blocks == 0 {
            return Ok(());
        }
        // 2^31 blocks write more than 500 GB, so a result that was allocated stays below that.
        let blocks = i32::try_from(grid.blocks).map_err(|_| Error::TooLarge)?;
        self.bind()?;
        let function = self.0.kernels.function(family, dtype)?;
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::walk::Packs;

    #[test]
    fn every_family_has_a_kernel_for_every_dtype() {
        for source in &SOURCES {
            let takes = |dtype: &DType| source.name != "softmax" || dtype.require_float().is_ok();
            for name in DType::ALL
                .into_iter()
                .filter(takes)
                .map(|dtype| source.kernel_name(dtype))
            {
                assert!(
                    source.ptx.contains(&format!(".entry {name}(")),
                    "{name} is missing"
                );
            }
        }
    }

    #[test]
    fn plans_have_the_size_that_the_kernels_declare() {
        for (family, size) in [
            (Family::Binary, size_of::<Packs<3>>()),
            (Family::Cast, size_of::<Packs<2>>()),
            (Family::Combine, size_of::<crate::collective::Step>()),
            (Family::Compare, size_of::<Packs<3>>()),
            (Family::Copy, size_of::<Packs<2>>()),
            (Family::Gather, size_of::<Packs<3>>()),
            (Family::Records, size_of::<crate::records::Plan>()),
            (Family::Reduce, size_of::<crate::reduce::Plan>()),
            (Family::Select, size_of::<Packs<4>>()),
            (Family::Transpose, size_of::<crate::copy::Tiles>()),
            (Family::Unary, size_of::<Packs<2>>()),
        ] {
            let parameter = format!("{family:?}_u8_param_0[{size}]").to_lowercase();
            assert!(
                SOURCES[family as usize].ptx.contains(&parameter),
                "no {parameter}"
            );
        }
    }

    #[test]
    fn the_ptx_fits_its_budget() {
        assert!(SOURCES.iter().map(|source| source.ptx.len()).sum::<usize>() < 4_000_000);
    }
}
