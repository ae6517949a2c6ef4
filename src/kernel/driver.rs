//! The few calls of the CUDA driver that launching a kernel takes. They are made directly, so
//! that a subject's crate keeps its own version of cudarc.

use std::ffi::{CStr, CString, c_char, c_void};

use libloading::Library;

type Handle = usize;

const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{call} fails with {name}")]
pub struct DriverError {
    call: &'static str,
    pub code: u32,
    name: String,
}

type Outcome<T = ()> = Result<T, DriverError>;

/// A loaded kernel.
#[derive(Clone, Copy)]
pub struct Function(Handle);

macro_rules! driver {
    ($($name:ident($($param:ty),*);)*) => {
        #[expect(non_snake_case, reason = "the names are NVIDIA's")]
        pub struct Driver {
            $($name: unsafe extern "C" fn($($param),*) -> u32,)*
            context: Handle,
            _library: Library,
        }

        impl Driver {
            fn load() -> Result<Self, libloading::Error> {
                // SAFETY: this is the CUDA driver, real or virtual, and these are its documented
                // signatures. The pointers live no longer than the library beside them.
                unsafe {
                    let library = Library::new("libcuda.so.1")?;
                    Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* context: 0, _library: library })
                }
            }
        }
    };
}

driver! {
    cuInit(u32);
    cuGetErrorName(u32, *mut *const c_char);
    cuDeviceGetName(*mut u8, i32, i32);
    cuDevicePrimaryCtxRetain(*mut Handle, i32);
    cuCtxSetCurrent(Handle);
    cuCtxSynchronize();
    cuModuleLoadData(*mut Handle, *const c_char);
    cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    cuFuncSetAttribute(Handle, u32, u32);
    cuMemAlloc_v2(*mut u64, u64);
    cuMemFree_v2(u64);
    cuMemsetD8_v2(u64, u8, u64);
    cuMemcpyHtoD_v2(u64, *const u8, usize);
    cuMemcpyDtoH_v2(*mut u8, u64, usize);
    cuLaunchKernel(Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *const *const u8, *const c_void);
}

macro_rules! call {
    ($driver:ident.$name:ident($($argument:expr),*)) => {
        // SAFETY: each use passes host pointers that are valid for the lengths beside them.
        $driver.status(stringify!($name), unsafe { ($driver.$name)($($argument),*) })
    };
}

impl Driver {
    /// Opens the first device of whichever driver the process has.
    pub fn open() -> Result<Self, crate::SubjectError> {
        let mut driver =
            Self::load().map_err(|error| format!("there is no CUDA driver: {error}"))?;
        let mut context = 0;
        call!(driver.cuInit(0))?;
        call!(driver.cuDevicePrimaryCtxRetain(&raw mut context, 0))?;
        driver.context = context;
        Ok(driver.enter().map(|()| driver)?)
    }

    fn status(&self, call: &'static str, code: u32) -> Outcome {
        if code == 0 {
            return Ok(());
        }
        let mut name = std::ptr::null();
        // SAFETY: the driver gives a static C string, or leaves the pointer null.
        let name = unsafe {
            (self.cuGetErrorName)(code, &raw mut name);
            if name.is_null() {
                c"an unknown error"
            } else {
                CStr::from_ptr(name)
            }
        };
        Err(DriverError {
            call,
            code,
            name: name.to_string_lossy().into(),
        })
    }

    pub fn device_name(&self) -> Outcome<String> {
        let mut name = [0; 256];
        call!(self.cuDeviceGetName(name.as_mut_ptr(), 255, 0))?;
        Ok(String::from_utf8_lossy(&name).trim_end_matches('\0').into())
    }

    /// Makes the context this thread's.
    pub fn enter(&self) -> Outcome {
        call!(self.cuCtxSetCurrent(self.context))
    }

    pub fn synchronize(&self) -> Outcome {
        call!(self.cuCtxSynchronize())
    }

    pub fn function(&self, ptx: &str, entry: &str, max_shared: Option<u32>) -> Outcome<Function> {
        let [ptx, entry] = [ptx, entry].map(|text| CString::new(text).unwrap_or_default());
        let (mut module, mut function) = (0, 0);
        call!(self.cuModuleLoadData(&raw mut module, ptx.as_ptr()))?;
        call!(self.cuModuleGetFunction(&raw mut function, module, entry.as_ptr()))?;
        if let Some(bytes) = max_shared {
            call!(self.cuFuncSetAttribute(function, MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes))?;
        }
        Ok(Function(function))
    }

    pub fn allocate(&self, len: u64) -> Outcome<u64> {
        let mut address = 0;
        call!(self.cuMemAlloc_v2(&raw mut address, len)).map(|()| address)
    }

    pub fn free(&self, address: u64) -> Outcome {
        call!(self.cuMemFree_v2(address))
    }

    pub fn fill(&self, address: u64, byte: u8, len: u64) -> Outcome {
        call!(self.cuMemsetD8_v2(address, byte, len))
    }

    pub fn upload(&self, address: u64, bytes: &[u8]) -> Outcome {
        call!(self.cuMemcpyHtoD_v2(address, bytes.as_ptr(), bytes.len()))
    }

    pub fn download(&self, bytes: &mut [u8], address: u64) -> Outcome {
        call!(self.cuMemcpyDtoH_v2(bytes.as_mut_ptr(), address, bytes.len()))
    }

    /// Runs a kernel to its end.
    ///
    /// # Safety
    /// `parameters` must be as many and as long as the kernel's.
    pub unsafe fn launch(
        &self,
        function: Function,
        [x, y, z]: [u32; 3],
        [width, height, depth]: [u32; 3],
        shared: u32,
        parameters: &[Vec<u8>],
    ) -> Outcome {
        let pointers: Vec<_> = parameters.iter().map(|bytes| bytes.as_ptr()).collect();
        call!(self.cuLaunchKernel(
            function.0,
            x,
            y,
            z,
            width,
            height,
            depth,
            shared,
            0,
            pointers.as_ptr(),
            std::ptr::null()
        ))?;
        self.synchronize()
    }
}
