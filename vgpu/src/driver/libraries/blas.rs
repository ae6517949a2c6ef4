//! cuBLAS: handles, and GEMM in its forms.

use std::ffi::{CStr, c_char};

use crate::device::gemm::{Gemm, Matrix, Scalar};
use crate::driver::pointers::{Host, Out};
use crate::driver::state::{Driver, Handle, in_order};
use crate::driver::status::{Error, Status, valid};
use crate::float::Format;

/// The `cudaDataType`s that GEMM takes.
const F32: u32 = 0;
const F64: u32 = 1;
const F16: u32 = 2;
const BF16: u32 = 14;

#[derive(Default)]
pub struct Session {
    stream: Handle,
    /// 1 if alpha and beta are in device memory.
    pointer_mode: u32,
    math_mode: u32,
}

const STATUSES: [(u32, &CStr); 7] = [
    (0, c"CUBLAS_STATUS_SUCCESS"),
    (1, c"CUBLAS_STATUS_NOT_INITIALIZED"),
    (3, c"CUBLAS_STATUS_ALLOC_FAILED"),
    (7, c"CUBLAS_STATUS_INVALID_VALUE"),
    (13, c"CUBLAS_STATUS_EXECUTION_FAILED"),
    (14, c"CUBLAS_STATUS_INTERNAL_ERROR"),
    (15, c"CUBLAS_STATUS_NOT_SUPPORTED"),
];

/// Runs a call, and gives its `cublasStatus_t`.
pub fn cublas(call: impl FnOnce(&mut Driver) -> Status) -> u32 {
    match in_order(call) {
        0 => 0,
        code if code == Error::InvalidHandle as u32 => 1,
        code if code == Error::InvalidValue as u32 => 7,
        code if code == Error::NotSupported as u32 => 15,
        _ => 13,
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasGetStatusName(status: u32) -> *const c_char {
    let name = STATUSES.iter().find(|(code, _)| *code == status);
    name.map_or(c"an unknown status", |(_, name)| name).as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasGetStatusString(status: u32) -> *const c_char {
    cublasGetStatusName(status)
}

/// A matrix as the caller describes it: its address, `cudaDataType` and leading dimension.
type Operand = (u64, u32, i32);

/// How the matrices of a batch are found from each operand's address.
#[derive(Clone, Copy)]
enum Batch {
    /// This many, that many elements apart.
    Strided(i32, [i64; 3]),
    /// It is that of this many pointers.
    Listed(i32),
}

const ONE: Batch = Batch::Strided(1, [0; 3]);

struct Call {
    name: &'static str,
    operations: [u32; 2],
    sizes: [i32; 3],
    scalars: [Host<u8>; 2],
    operands: [Operand; 3],
    /// A `cublasComputeType_t`, or the `cudaDataType` that older callers give.
    compute: u32,
    batch: Batch,
}

/// The formats of A and B, of C and of the scalars, for a combination that cuBLAS has.
fn formats(types: [u32; 3], compute: u32) -> Option<[Format; 3]> {
    let scalars = match compute {
        F16 | 64 | 65 => Format::F16,
        F32 | 68 | 69 | 74..=78 => Format::F32,
        F64 | 70 | 71 => Format::F64,
        _ => return None,
    };
    let (inputs, output) = match (types, scalars) {
        ([F16, F16, F16], Format::F16 | Format::F32) => (Format::F16, Format::F16),
        ([F16, F16, F32], Format::F32) => (Format::F16, Format::F32),
        ([BF16, BF16, BF16], Format::F32) => (Format::BF16, Format::BF16),
        ([BF16, BF16, F32], Format::F32) => (Format::BF16, Format::F32),
        ([F32, F32, F32], Format::F32) | ([F64, F64, F64], Format::F64) => (scalars, scalars),
        _ => return None,
    };
    Some([inputs, output, scalars])
}

impl Driver {
    fn session(&mut self, session: Handle) -> Status<&mut Session> {
        self.libraries
            .sessions
            .get_mut(&session)
            .ok_or(Error::InvalidHandle)
    }

    fn gemm(&mut self, session: Handle, call: Call) -> Status {
        let on_device = self.session(session)?.pointer_mode == 1;
        let (Batch::Strided(count, _) | Batch::Listed(count)) = call.batch;
        valid(
            call.operations.iter().all(|&op| op <= 2)
                && call.sizes.iter().all(|&size| size >= 0)
                && count >= 0,
        )?;
        let types = call.operands.map(|(_, ty, _)| ty);
        let Some([inputs, output, scalars]) = formats(types, call.compute) else {
            return Err(self.unsupported(format!(
                "{} of the types {types:?}, computed as {}",
                call.name, call.compute
            )));
        };
        let scalar = |pointer: Host<u8>| match on_device {
            true => Ok(Scalar::At(pointer.address(), scalars)),
            false => pointer
                .slice(crate::device::gemm::size(scalars))
                .map(|bytes| Scalar::of(bytes, scalars)),
        };
        let matrices = [0, 1, 2].map(|which| {
            let (address, _, leading) = call.operands[which];
            Matrix {
                address,
                format: if which == 2 { output } else { inputs },
                transposed: call.operations.get(which).is_some_and(|&op| op != 0),
                leading: leading.into(),
                stride: match call.batch {
                    Batch::Strided(_, strides) => Some(strides[which]),
                    Batch::Listed(_) => None,
                },
            }
        });
        let gemm = Gemm {
            name: call.name,
            sizes: call.sizes.map(|size| size as usize),
            scalars: [scalar(call.scalars[0])?, scalar(call.scalars[1])?],
            matrices,
            count: count as u64,
        };
        self.run(call.name.into(), |driver| gemm.run(&mut driver.device))
    }
}

/// The plain, strided and batched GEMM of one type.
macro_rules! gemms {
    ($($ty:ident: $plain:ident $strided:ident $batched:ident,)*) => {$(api! { cublas:
        fn $plain(
            session: Handle, op_a: u32, op_b: u32, m: i32, n: i32, k: i32, alpha: Host<u8>, a: u64, lda: i32, b: u64, ldb: i32,
            beta: Host<u8>, c: u64, ldc: i32
        ) |driver| driver.gemm(session, Call {
            name: stringify!($plain).trim_end_matches("_v2"), operations: [op_a, op_b], sizes: [m, n, k], scalars: [alpha, beta],
            operands: [(a, $ty, lda), (b, $ty, ldb), (c, $ty, ldc)], compute: $ty, batch: ONE,
        });
        fn $strided(
            session: Handle, op_a: u32, op_b: u32, m: i32, n: i32, k: i32, alpha: Host<u8>, a: u64, lda: i32, stride_a: i64,
            b: u64, ldb: i32, stride_b: i64, beta: Host<u8>, c: u64, ldc: i32, stride_c: i64, count: i32
        ) |driver| driver.gemm(session, Call {
            name: stringify!($strided), operations: [op_a, op_b], sizes: [m, n, k], scalars: [alpha, beta],
            operands: [(a, $ty, lda), (b, $ty, ldb), (c, $ty, ldc)], compute: $ty,
            batch: Batch::Strided(count, [stride_a, stride_b, stride_c]),
        });
        fn $batched(
            session: Handle, op_a: u32, op_b: u32, m: i32, n: i32, k: i32, alpha: Host<u8>, a: u64, lda: i32, b: u64, ldb: i32,
            beta: Host<u8>, c: u64, ldc: i32, count: i32
        ) |driver| driver.gemm(session, Call {
            name: stringify!($batched), operations: [op_a, op_b], sizes: [m, n, k], scalars: [alpha, beta],
            operands: [(a, $ty, lda), (b, $ty, ldb), (c, $ty, ldc)], compute: $ty, batch: Batch::Listed(count),
        });
    })*};
}

gemms! {
    F16: cublasHgemm cublasHgemmStridedBatched cublasHgemmBatched,
    F32: cublasSgemm_v2 cublasSgemmStridedBatched cublasSgemmBatched,
    F64: cublasDgemm_v2 cublasDgemmStridedBatched cublasDgemmBatched,
}

api! { cublas:
    fn cublasGemmEx(
        session: Handle, op_a: u32, op_b: u32, m: i32, n: i32, k: i32, alpha: Host<u8>, a: u64, type_a: u32, lda: i32,
        b: u64, type_b: u32, ldb: i32, beta: Host<u8>, c: u64, type_c: u32, ldc: i32, compute: u32
    ) |driver| driver.gemm(session, Call {
        name: "cublasGemmEx", operations: [op_a, op_b], sizes: [m, n, k], scalars: [alpha, beta],
        operands: [(a, type_a, lda), (b, type_b, ldb), (c, type_c, ldc)], compute, batch: ONE,
    });
    fn cublasGemmStridedBatchedEx(
        session: Handle, op_a: u32, op_b: u32, m: i32, n: i32, k: i32, alpha: Host<u8>, a: u64, type_a: u32, lda: i32,
        stride_a: i64, b: u64, type_b: u32, ldb: i32, stride_b: i64, beta: Host<u8>, c: u64, type_c: u32, ldc: i32,
        stride_c: i64, count: i32, compute: u32
    ) |driver| driver.gemm(session, Call {
        name: "cublasGemmStridedBatchedEx", operations: [op_a, op_b], sizes: [m, n, k], scalars: [alpha, beta],
        operands: [(a, type_a, lda), (b, type_b, ldb), (c, type_c, ldc)], compute,
        batch: Batch::Strided(count, [stride_a, stride_b, stride_c]),
    });
    fn cublasGemmBatchedEx(
        session: Handle, op_a: u32, op_b: u32, m: i32, n: i32, k: i32, alpha: Host<u8>, a: u64, type_a: u32, lda: i32,
        b: u64, type_b: u32, ldb: i32, beta: Host<u8>, c: u64, type_c: u32, ldc: i32, count: i32, compute: u32
    ) |driver| driver.gemm(session, Call {
        name: "cublasGemmBatchedEx", operations: [op_a, op_b], sizes: [m, n, k], scalars: [alpha, beta],
        operands: [(a, type_a, lda), (b, type_b, ldb), (c, type_c, ldc)], compute, batch: Batch::Listed(count),
    });

    fn cublasCreate_v2(session: Out<Handle>) |driver| {
        let handle = driver.new_handle();
        driver.libraries.sessions.insert(handle, Session::default());
        session.set(handle)
    };
    fn cublasDestroy_v2(session: Handle) |driver| driver.libraries.sessions.remove(&session).map(drop).ok_or(Error::InvalidHandle);
    fn cublasGetVersion_v2(_session: Handle, version: Out<i32>) |_| version.set(130_000);
    fn cublasSetStream_v2(session: Handle, stream: Handle) |driver| driver.session(session).map(|session| session.stream = stream);
    fn cublasGetStream_v2(session: Handle, stream: Out<Handle>) |driver| stream.set(driver.session(session)?.stream);
    fn cublasSetPointerMode_v2(session: Handle, mode: u32) |driver| {
        valid(mode <= 1).and(driver.session(session)).map(|session| session.pointer_mode = mode)
    };
    fn cublasGetPointerMode_v2(session: Handle, mode: Out<u32>) |driver| mode.set(driver.session(session)?.pointer_mode);
    fn cublasSetMathMode(session: Handle, mode: u32) |driver| driver.session(session).map(|session| session.math_mode = mode);
    fn cublasGetMathMode(session: Handle, mode: Out<u32>) |driver| mode.set(driver.session(session)?.math_mode);
    fn cublasSetWorkspace_v2(session: Handle) |driver| driver.session(session).map(drop);
}
