"""Kernels with a fault each. A comment names the finding, and marks the lines that it must show."""

# Triton's kernels are not Python to a type checker.
# mypy: ignore-errors

import triton
import triton.language as tl
from triton_helpers import block_offsets


@triton.jit
def missing_mask(x, y, n, BLOCK: tl.constexpr):
    at = block_offsets(BLOCK)
    values = tl.load(x + at)  # missing_mask: out-of-bounds
    tl.store(y + at, 2 * values, mask=at < n)


@triton.jit
def narrow_row(x, y, stride, width, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    start = row * stride  # narrow_row: overflow
    columns = tl.arange(0, BLOCK)
    values = tl.load(x + start + columns, columns < width, 0.0)  # narrow_row: out-of-bounds
    tl.store(y + row, tl.sum(values))


@triton.jit
def narrow_offset(x, y, n, BLOCK: tl.constexpr):
    start = tl.program_id(0) * BLOCK  # narrow_offset: overflow
    at = start + tl.arange(0, BLOCK)
    values = tl.load(x + at, mask=at < n)  # narrow_offset: out-of-bounds
    tl.store(y + at, values, mask=at < n)


@triton.autotune([triton.Config({"BLOCK": 32}), triton.Config({"BLOCK": 64})], ["n"])
@triton.heuristics({"EVEN": lambda arguments: arguments["n"] % 32 == 0})
@triton.jit
def stale_heuristic(y, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    at = block_offsets(BLOCK)
    tl.store(y + at, 1, mask=None if EVEN else at < n)  # stale_heuristic: out-of-bounds


@triton.jit
def false_promise(x, y, stride, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    start = tl.multiple_of(row * stride, 16)
    values = tl.load(x + start + columns)  # false_promise: misaligned
    tl.store(y + row * BLOCK + columns, values)


@triton.jit
def plain_update(x, total, n, BLOCK: tl.constexpr):
    at = block_offsets(BLOCK)
    part = tl.sum(tl.load(x + at, at < n, 0))
    tl.store(total, tl.load(total) + part)  # plain_update: race


@triton.jit
def zero_for_padding(x, y, width, BLOCK: tl.constexpr):  # zero_for_padding: wrong-value
    row, columns = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    tl.store(y + row, tl.max(tl.load(x + row * width + columns, columns < width, 0.0)))


@triton.jit
def missing_barrier(x, spare, y, BLOCK: tl.constexpr):  # missing_barrier: uninitialized
    at = tl.arange(0, BLOCK)
    tl.store(spare + at, tl.load(x + at))
    tl.store(y + at, tl.load(spare + BLOCK - 1 - at))
