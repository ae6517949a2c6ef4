//! A safe face for the parts of libgpuarray's C interface that are tested.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;

use stridefuzz::array::{Layout, Order};
use stridefuzz::{DType, SubjectError};

type Result<T> = std::result::Result<T, SubjectError>;
type Handle = *mut c_void;

/// C's `GpuArray`. Its offset and strides are in bytes.
#[repr(C)]
pub struct Array {
    data: Handle,
    dimensions: *mut usize,
    strides: *mut isize,
    offset: usize,
    rank: c_uint,
    flags: c_int,
    type_code: c_int,
}

#[link(name = "gpuarray")]
unsafe extern "C" {
    fn gpucontext_props_new(props: &mut Handle) -> c_int;
    fn gpucontext_props_opencl_dev(props: Handle, platform: c_int, device: c_int) -> c_int;
    fn gpucontext_init(context: &mut Handle, name: *const c_char, props: Handle) -> c_int;
    fn gpucontext_error(context: Handle, status: c_int) -> *const c_char;
    fn gpudata_read(to: *mut u8, from: Handle, offset: usize, size: usize) -> c_int;
    fn GpuArray_context(x: &Array) -> Handle;
    fn GpuArray_clear(x: &mut Array);
    fn GpuArray_empty(
        new: *mut Array,
        context: Handle,
        type_code: c_int,
        rank: c_uint,
        shape: *const usize,
        order: c_int,
    ) -> c_int;
    fn GpuArray_write(x: &mut Array, bytes: *const u8, size: usize) -> c_int;
    fn GpuArray_fromdata(
        new: *mut Array,
        data: Handle,
        offset: usize,
        type_code: c_int,
        rank: c_uint,
        shape: *const usize,
        strides: *const isize,
        writeable: c_int,
    ) -> c_int;
    fn GpuArray_index(
        new: *mut Array,
        x: &Array,
        starts: *const isize,
        stops: *const isize,
        steps: *const isize,
    ) -> c_int;
    fn GpuArray_transpose(new: *mut Array, x: &Array, axes: *const c_uint) -> c_int;
    fn GpuArray_reshape(
        new: *mut Array,
        x: &Array,
        rank: c_uint,
        shape: *const usize,
        order: c_int,
        no_copy: c_int,
    ) -> c_int;
    fn GpuArray_copy(new: *mut Array, x: &Array, order: c_int) -> c_int;
    fn GpuArray_setarray(x: &mut Array, value: &Array) -> c_int;
    fn GpuArray_concatenate(
        new: *mut Array,
        parts: *const &Array,
        count: usize,
        axis: c_uint,
        type_code: c_int,
    ) -> c_int;
    fn GpuArray_take1(result: &mut Array, x: &Array, ids: &Array, check_ids: c_int) -> c_int;
}

const TYPE_CODES: [(DType, c_int); 12] = [
    (DType::Bool, 0),
    (DType::I8, 1),
    (DType::U8, 2),
    (DType::I16, 3),
    (DType::U16, 4),
    (DType::I32, 5),
    (DType::U32, 6),
    (DType::I64, 7),
    (DType::U64, 8),
    (DType::F32, 11),
    (DType::F64, 12),
    (DType::F16, 23),
];

pub fn type_code(dtype: DType) -> Option<c_int> {
    let entry = TYPE_CODES.iter().find(|entry| entry.0 == dtype);
    entry.map(|entry| entry.1)
}

fn order_code(order: Order) -> c_int {
    (order == Order::F).into()
}

/// It lives as long as the process.
#[derive(Clone, Copy)]
pub struct Context(Handle);

impl Context {
    /// On the first device of the first OpenCL platform.
    pub fn open() -> Result<Self> {
        let (mut props, mut context, none) = (null_mut(), null_mut(), Self(null_mut()));
        // SAFETY: each call gets what the one before it made. The last takes over `props`.
        unsafe {
            none.check(gpucontext_props_new(&mut props))?;
            none.check(gpucontext_props_opencl_dev(props, 0, 0))?;
            none.check(gpucontext_init(&mut context, c"opencl".as_ptr(), props))?;
        }
        Ok(Self(context))
    }

    fn check(self, status: c_int) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: the library keeps a message for each context, and one for a null context.
        let message = unsafe { CStr::from_ptr(gpucontext_error(self.0, status)) };
        Err(message.to_string_lossy().into())
    }

    /// The array that `fill` makes. One that fails leaves nothing to free.
    fn make(self, fill: impl FnOnce(*mut Array) -> c_int) -> Result<Array> {
        let mut array = std::mem::MaybeUninit::zeroed();
        self.check(fill(array.as_mut_ptr()))?;
        // SAFETY: any bits are an `Array`, and the library has made these a valid one.
        Ok(unsafe { array.assume_init() })
    }

    pub fn empty(self, dtype: DType, shape: &[usize]) -> Result<Array> {
        let (code, rank) = (
            type_code(dtype).ok_or("no such dtype")?,
            shape.len() as c_uint,
        );
        // SAFETY: `shape` has `rank` entries.
        self.make(|new| unsafe { GpuArray_empty(new, self.0, code, rank, shape.as_ptr(), 0) })
    }
}

impl Array {
    fn context(&self) -> Context {
        // SAFETY: the array is live.
        Context(unsafe { GpuArray_context(self) })
    }

    pub fn buffer(&self) -> usize {
        self.data as usize
    }

    pub fn layout(&self) -> Layout {
        let entry = TYPE_CODES.iter().find(|entry| entry.1 == self.type_code);
        let dtype = entry.expect("the dtype is one that was asked for").0;
        // SAFETY: both lists have `rank` entries.
        let axis = |i| unsafe { (*self.dimensions.add(i), *self.strides.add(i)) };
        let in_elements = |bytes: isize| (bytes / dtype.size() as isize) as i64;
        let axes = (0..self.rank as usize).map(axis);
        let (shape, strides) = axes
            .map(|(length, stride)| (length, in_elements(stride)))
            .unzip();
        Layout {
            dtype,
            shape,
            strides,
            offset: in_elements(self.offset as isize),
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        // SAFETY: it reads `bytes`, and checks their number against the buffer.
        self.context()
            .check(unsafe { GpuArray_write(self, bytes.as_ptr(), bytes.len()) })
    }

    /// The first `size` bytes of the buffer.
    pub fn read_buffer(&self, size: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; size];
        // SAFETY: it writes `size` bytes, and OpenCL checks them against the buffer.
        let status = unsafe { gpudata_read(bytes.as_mut_ptr(), self.data, 0, size) };
        self.context().check(status)?;
        Ok(bytes)
    }

    /// Another view of the buffer, which `layout` must stay within.
    pub fn with_layout(&self, layout: &Layout) -> Result<Self> {
        let in_bytes = |&elements: &i64| elements as isize * layout.dtype.size() as isize;
        let strides = Vec::from_iter(layout.strides.iter().map(in_bytes));
        let (offset, rank) = (in_bytes(&layout.offset) as usize, strides.len() as c_uint);
        let (shape, strides) = (layout.shape.as_ptr(), strides.as_ptr());
        // SAFETY: both lists have `rank` entries.
        self.context().make(|new| unsafe {
            GpuArray_fromdata(
                new,
                self.data,
                offset,
                self.type_code,
                rank,
                shape,
                strides,
                1,
            )
        })
    }

    /// Takes a start, a stop and a step for each axis. A step of 0 drops the axis.
    pub fn index(&self, axes: &[[isize; 3]]) -> Result<Self> {
        assert_eq!(axes.len(), self.rank as usize);
        let lists = [0, 1, 2].map(|i| Vec::from_iter(axes.iter().map(|axis| axis[i])));
        let [starts, stops, steps] = lists.each_ref().map(Vec::as_ptr);
        // SAFETY: each list has an entry for every axis.
        self.context()
            .make(|new| unsafe { GpuArray_index(new, self, starts, stops, steps) })
    }

    pub fn transpose(&self, axes: &[c_uint]) -> Result<Self> {
        assert!(axes.len() == self.rank as usize && axes.iter().all(|&axis| axis < self.rank));
        // SAFETY: there is an entry for every axis, and each names one.
        self.context()
            .make(|new| unsafe { GpuArray_transpose(new, self, axes.as_ptr()) })
    }

    pub fn reshape(&self, shape: &[usize], order: Order, no_copy: bool) -> Result<Self> {
        let (rank, order) = (shape.len() as c_uint, order_code(order));
        // SAFETY: `shape` has `rank` entries.
        self.context().make(|new| unsafe {
            GpuArray_reshape(new, self, rank, shape.as_ptr(), order, no_copy.into())
        })
    }

    pub fn copy(&self, order: Order) -> Result<Self> {
        // SAFETY: the array is live.
        self.context()
            .make(|new| unsafe { GpuArray_copy(new, self, order_code(order)) })
    }

    /// Broadcasts and casts `value` into this array.
    pub fn set(&mut self, value: &Self) -> Result<()> {
        // SAFETY: both arrays are live.
        self.context()
            .check(unsafe { GpuArray_setarray(self, value) })
    }

    pub fn concatenate(parts: &[&Self], axis: c_uint) -> Result<Self> {
        let (first, count) = (parts[0], parts.len());
        // SAFETY: there are `count` live arrays.
        first.context().make(|new| unsafe {
            GpuArray_concatenate(new, parts.as_ptr(), count, axis, first.type_code)
        })
    }

    /// Fills this array with the rows of `x` that `ids` name.
    pub fn take(&mut self, x: &Self, ids: &Self) -> Result<()> {
        // SAFETY: the arrays are live, and it checks their shapes and the ids.
        self.context()
            .check(unsafe { GpuArray_take1(self, x, ids, 1) })
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        // SAFETY: the array is live, and is not used again.
        unsafe { GpuArray_clear(self) }
    }
}
