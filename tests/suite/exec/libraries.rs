//! cuBLAS and cuRAND.

use super::answers::{ask, check_answers};
use super::cuda::{download, start, upload};
use super::run;

const F32: i32 = 0;
const F16: i32 = 2;
const BF16: i32 = 14;
const COMPUTE_F32: i32 = 68;

/// Small integers, whose sums are exact in every type.
fn numbers<T>(convert: impl Fn(f32) -> T) -> u64 {
    upload(&Vec::from_iter(
        (0..32).map(|at| convert((at * 5 % 11 - 4) as f32)),
    ))
}

#[test]
fn gemm() {
    check_answers("gemm", || {
        start();
        let (blas, a, one, two, zero) =
            (get!(cublasCreate_v2()), numbers(|x| x), &1f32, &2f32, &0f32);
        let b = a + 12;
        for (op_a, op_b) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let c = numbers(|x| x);
            ask!(cublasSgemm_v2(blas, op_a, op_b, 2, 3, 4, two, a, 5, b, 4, one, c, 3); download::<f32>(c, 9));
        }
        let c = numbers(|_| f32::NAN);
        ask!(cublasSgemm_v2(blas, 0, 0, 2, 2, 2, one, a, 2, b, 2, zero, c, 2); download::<f32>(c, 4));
        ask!(cublasSgemm_v2(blas, 0, 0, 2, 2, 0, one, a, 2, b, 1, two, c, 2); download::<f32>(c, 4));
        ask!(cublasSgemm_v2(
            blas, 0, 0, 0, 2, 2, one, 0, 1, 0, 2, zero, 0, 1
        ));
        ask!(cublasSgemm_v2(
            blas, 0, 0, 0, 2, 2, one, a, 0, b, 2, zero, c, 0
        ));
        ask!(cublasSgemm_v2(
            blas, 0, 0, 2, 2, 0, one, a, 2, b, 0, zero, c, 2
        ));
        ask!(cublasSgemm_v2(
            blas, 0, 0, -1, 2, 2, one, a, 2, b, 2, zero, c, 2
        ));
        ask!(cublasSgemm_v2(
            blas, 7, 0, 2, 2, 2, one, a, 2, b, 2, zero, c, 2
        ));
        ask!(cublasSgemm_v2(
            blas, 0, 0, 2, 2, 2, one, a, 1, b, 2, zero, c, 2
        ));
        ask!(cublasSgemm_v2(
            blas, 0, 1, 2, 3, 2, one, a, 2, b, 2, zero, c, 2
        ));
        ask!(cublasSgemm_v2(
            blas, 0, 0, 2, 1, 2, one, a, 2, b, 2, zero, c, 1
        ));
        ask!(cublasSgemm_v2(
            0, 0, 0, 2, 2, 2, one, a, 2, b, 2, zero, c, 2
        ));
        ask!(cublasSgemmStridedBatched(blas, 0, 1, 2, 2, 3, one, a, 2, 7, b, 2, 0, zero, c, 2, 4, 2); download::<f32>(c, 8));
        let [list_a, list_b, list_c] =
            [[a + 8, a], [b, b + 4], [c + 16, c]].map(|list| upload(&list));
        ask!(cublasSgemmBatched(blas, 0, 0, 2, 2, 2, one, list_a, 2, list_b, 2, zero, list_c, 2, 2); download::<f32>(c, 8));
        let (wide, product) = (numbers(f64::from), numbers(f64::from));
        ask!(cublasDgemm_v2(blas, 1, 0, 2, 2, 3, &0.5f64, wide, 3, wide, 4, &-1f64, product, 2); download::<f64>(product, 4));
        // 1, 2, 3 and -4.
        let (halves, brains) = (
            upload(&[0x3c00u16, 0x4000, 0x4200, 0xc400]),
            upload(&[0x3f80u16, 0x4000, 0x4040, 0xc080]),
        );
        ask!(cublasHgemm(blas, 0, 0, 2, 2, 2, &0x4000u16, halves, 2, halves, 2, &0u16, c, 2); download::<u16>(c, 4));
        ask!(cublasGemmEx(blas, 0, 0, 2, 2, 2, one, halves, F16, 2, halves, F16, 2, zero, c, F32, 2, COMPUTE_F32, -1); download::<f32>(c, 4));
        ask!(cublasGemmEx(
            blas,
            0,
            0,
            2,
            2,
            2,
            one,
            halves,
            F16,
            2,
            brains,
            BF16,
            2,
            zero,
            c,
            F32,
            2,
            COMPUTE_F32,
            -1
        ));
        ask!(
            cublasGemmStridedBatchedEx(blas, 1, 0, 2, 2, 2, one, brains, BF16, 2, 0, brains, BF16, 2, 0, zero, c, BF16, 2, 4, 2, COMPUTE_F32, -1);
            download::<u16>(c, 8)
        );
        ask!(cublasSetPointerMode_v2(blas, 1));
        let scalars = upload(&[3f32, 0.0]);
        ask!(cublasSgemm_v2(blas, 0, 0, 2, 2, 2, scalars, a, 2, b, 2, scalars + 4, c, 2); download::<f32>(c, 4));
        ask!(cublasDestroy_v2(blas));
    });
}

#[test]
fn random_numbers() {
    const COUNT: usize = 20_000;
    /// The mean and the variance, to the nearest tenth.
    fn moments(address: u64) -> [i32; 2] {
        let values = download::<f32>(address, COUNT);
        let mean = values.iter().sum::<f32>() / COUNT as f32;
        let variance = values.iter().map(|x| (x - mean).powi(2)).sum::<f32>() / COUNT as f32;
        [mean, variance].map(|moment| (10.0 * moment).round() as i32)
    }
    check_answers("random", || {
        start();
        let (generator, x, count) = (
            get!(curandCreateGenerator(100)),
            upload(&[0f32; COUNT]),
            COUNT as u64,
        );
        let drawn_from = |seed| {
            must!(curandSetPseudoRandomGeneratorSeed(generator, seed));
            must!(curandSetGeneratorOffset(generator, 0));
            must!(curandGenerate(generator, x, 4));
            download::<u32>(x, 4)
        };
        println!(
            "seeds repeat, and differ: {:?}",
            [
                drawn_from(1) == drawn_from(1),
                drawn_from(1) != drawn_from(2)
            ]
        );
        ask!(curandGenerateUniform(generator, x, count); moments(x));
        ask!(curandGenerateNormal(generator, x, count => 3.0, 1.0); moments(x));
        ask!(curandGenerateLogNormal(generator, x, count => 0.0, 0.4); moments(x));
        ask!(curandGenerateNormal(generator, x, 3 => 0.0, 1.0));
        ask!(curandGenerateUniform(generator, x, 0));
        ask!(curandDestroyGenerator(generator));
    });
}

#[test]
fn gemm_is_checked_like_a_kernel() {
    let output = run(|| {
        // A fault sticks until the context goes.
        let product = |lda: i32, offset: u64, c_len: usize| {
            start();
            let (a, c) = (upload(&[1f32; 6]) + offset, upload(&vec![0f32; c_len]));
            call!(cublasSgemm_v2(
                get!(cublasCreate_v2()),
                0,
                0,
                2,
                2,
                2,
                &1f32,
                a,
                lda,
                a,
                2,
                &0f32,
                c,
                2
            ));
            must!(cuDevicePrimaryCtxRelease_v2(0));
        };
        for (lda, offset, c_len) in [(4, 0, 4), (5, 0, 4), (1, 0, 4), (2, 2, 4), (2, 0, 3)] {
            product(lda, offset, c_len);
        }
    });
    assert_eq!(
        output.stderr,
        "\
out-of-bounds: cublasSgemm reads A (2 x 2, leading dimension 5) as 28 bytes, 4 of them past the end of an allocation of 24 bytes
launch-limit: cublasSgemm is given lda = 1, which must be at least 2
misaligned: cublasSgemm is given A at an address that is not a multiple of 4 bytes
out-of-bounds: cublasSgemm writes C (2 x 2, leading dimension 2) as 16 bytes, 4 of them past the end of an allocation of 12 bytes
stridefuzz: 5 launches on the virtual GPU, 4 findings
"
    );
}

#[test]
fn gemm_passes_on_what_is_undefined() {
    let output = run(|| {
        start();
        let (a, c) = (get!(cuMemAlloc_v2(16)), get!(cuMemAlloc_v2(8)));
        // Only the first row of A is written.
        must!(cuMemsetD2D32_v2(a, 8, 0x4000_0000, 1, 2));
        must!(cublasSgemm_v2(
            get!(cublasCreate_v2()),
            0,
            0,
            2,
            1,
            2,
            &1f32,
            a,
            2,
            upload(&[1f32; 2]),
            2,
            &0f32,
            c,
            2
        ));
        print!("{:x?}", download::<u32>(c, 2));
    });
    assert_eq!(
        (output.status, &*output.stdout),
        (0, "[40800000, a5a5a5a5]")
    );
}
