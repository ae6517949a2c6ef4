"""Jit functions that the other files import."""

# Triton's kernels are not Python to a type checker.
# mypy: ignore-errors

import triton
import triton.language as tl


@triton.jit
def block_offsets(BLOCK: tl.constexpr):
    return tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)


@triton.jit
def load_row(x, row, stride, columns, mask):
    start = row * stride
    return tl.load(x + start + columns, mask=mask, other=0.0)


@triton.jit
def relu(x):
    return tl.maximum(x, 0)
