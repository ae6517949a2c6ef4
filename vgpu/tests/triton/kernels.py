"""Compiles three Triton kernels to the PTX beside this file. It needs Triton, and no card."""

import os
from pathlib import Path

import triton  # type: ignore[import-not-found]
import triton.language as tl  # type: ignore[import-not-found]
from triton.backends.compiler import GPUTarget  # type: ignore[import-not-found]


def add(a: tl.tensor, b: tl.tensor, c: tl.tensor, n: tl.tensor) -> None:
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(c + at, tl.load(a + at, mask=at < n) + tl.load(b + at, mask=at < n), mask=at < n)


def softmax(a: tl.tensor, b: tl.tensor, c: tl.tensor, n: tl.tensor) -> None:
    """The softmax of each row of a + b."""
    column = tl.arange(0, 256)
    at = tl.program_id(0) * n + column
    row = tl.load(a + at, mask=column < n, other=-1e30) + tl.load(b + at, mask=column < n, other=0)
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(c + at, powers / tl.sum(powers, axis=0), mask=column < n)


def matmul(a: tl.tensor, b: tl.tensor, c: tl.tensor, n: tl.tensor) -> None:
    """A 32 by n matrix times an n by 32 one."""
    side = tl.arange(0, 32)
    total = tl.zeros((32, 32), dtype=tl.float32)
    for k in range(0, n, 32):
        left = tl.load(a + side[:, None] * n + k + side[None, :])
        total = tl.dot(left, tl.load(b + (k + side[:, None]) * 32 + side[None, :]), total)
    tl.store(c + side[:, None] * 32 + side[None, :], total)


def main() -> None:
    os.environ["TRITON_DISABLE_LINE_INFO"] = "1"
    for kernel, element in [(add, "fp32"), (softmax, "fp32"), (matmul, "fp16")]:
        signature = {"a": f"*{element}", "b": f"*{element}", "c": "*fp32", "n": "i32"}
        aligned = range(4 if kernel is matmul else 3)
        hints = {(at,): [["tt.divisibility", 16]] for at in aligned}
        source = triton.compiler.ASTSource(triton.jit(kernel), signature, attrs=hints)
        ptx = triton.compile(source, target=GPUTarget("cuda", 80, 32)).asm["ptx"]
        Path(__file__).with_name(f"{kernel.__name__}.ptx").write_text(ptx)


if __name__ == "__main__":
    main()
