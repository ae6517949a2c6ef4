"""Correct kernels in the usual styles, in a file that cannot be imported whole without a card."""

# Triton's kernels are not Python to a type checker.
# mypy: ignore-errors

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton_helpers import block_offsets, load_row, relu  # noqa: F401

DEVICE = triton.runtime.driver.active.get_active_torch_device()


@triton.jit
def add(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
    at = block_offsets(BLOCK)
    inside = at < n
    tl.store(out_ptr + at, tl.load(x_ptr + at, inside) + tl.load(y_ptr + at, inside), inside)


@triton.jit(do_not_specialize=["shift"])
def options(
    x,
    BLOCK: tl.constexpr,
    bias,
    y,
    n: tl.int64,
    alpha,
    shift,
    negate,
    MODE: tl.constexpr,
    GAIN: tl.constexpr,
    ACTIVATION: tl.constexpr,
    WIDE: tl.constexpr,
    HAS_TAIL: tl.constexpr = True,
):
    at = block_offsets(BLOCK)
    inside = at < n if HAS_TAIL else None
    value = tl.load(x + at, inside).to(WIDE) * alpha
    if bias is not None:
        value += tl.load(bias + at, inside)
    if MODE == "scaled":
        value *= GAIN
    if negate:
        value = -value
    tl.store(y + at, ACTIVATION(value) + shift, inside)


@triton.jit
def softmax(x, y, stride, rows, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    first = tl.program_id(0).to(tl.int64)
    for row in tl.range(first, rows, tl.num_programs(0), num_stages=2):
        values = tl.load(x + row * stride + columns, mask=inside, other=-float("inf"))
        weights = tl.exp(values - tl.max(values, axis=0))
        tl.store(y + row * width + columns, weights / tl.sum(weights, axis=0), mask=inside)


@triton.jit
def layer_norm(x, y, gain, bias, stride, width, eps, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    total = tl.zeros([BLOCK], tl.float32)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        total += load_row(x, row, stride, columns, columns < width).to(tl.float32)
    mean = tl.sum(total) / width
    squares = tl.zeros([BLOCK], tl.float32)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        values = load_row(x, row, stride, columns, columns < width).to(tl.float32)
        centred = tl.where(columns < width, values - mean, 0.0)
        squares += centred * centred
    scale = 1 / tl.sqrt(tl.sum(squares) / width + eps)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        inside = columns < width
        values = load_row(x, row, stride, columns, inside).to(tl.float32)
        result = (values - mean) * scale * tl.load(gain + columns, inside)
        tl.store(y + row * width + columns, result + tl.load(bias + columns, inside), inside)


@triton.jit
def rms_norm(x, y, width, eps, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    values = tl.load(x + row * width + columns, columns < width, 0.0)
    scale = tl.rsqrt(tl.sum(values * values) / width + eps)
    tl.store(y + row * width + columns, values * scale, columns < width)


CONFIGS = [triton.Config({"BM": 32, "BN": 32, "BK": 32}, num_warps=2, num_stages=3)]
if triton.runtime.driver.active.get_current_target().backend == "cuda":
    CONFIGS.append(triton.Config({"BM": 16, "BN": 32, "BK": 16}, num_warps=1, num_stages=2))


def without_wide_tiles(configs, arguments, **_):
    return [config for config in configs if config.kwargs["BM"] == 16 or arguments["M"] > 16]


@triton.autotune(CONFIGS, ["M", "N"], prune_configs_by={"early_config_prune": without_wide_tiles})
@triton.heuristics({"EVEN_K": lambda arguments: arguments["K"] % arguments["BK"] == 0})
@triton.jit
def matmul(
    a,
    b,
    c,
    M,
    N,
    K,
    step,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    EVEN_K: tl.constexpr,
):
    rows = (tl.program_id(0).to(tl.int64) * BM + tl.arange(0, BM))[:, None]
    columns = (tl.program_id(1).to(tl.int64) * BN + tl.arange(0, BN))[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        inner = (start + tl.arange(0, BK)).to(tl.int64)
        in_a, in_b = rows < M, columns < N
        if not EVEN_K:
            in_a, in_b = in_a & (inner[None, :] < K), in_b & (inner[:, None] < K)
        left = tl.load(a + rows * K + inner[None, :] * step, in_a, 0.0)
        right = tl.load(b + inner[:, None] * N + columns * step, in_b, 0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * N + columns, total, (rows < M) & (columns < N))


@triton.jit
def total(x, result, n, BLOCK: tl.constexpr):
    at = block_offsets(BLOCK)
    tl.atomic_add(result, tl.sum(tl.load(x + at, at < n, 0)))


@triton.jit
def add_rows(x, ids, sums, peaks, width, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    values = tl.load(x + row * width + columns, columns < width)
    tl.atomic_add(sums + tl.load(ids + row) * width + columns, values, columns < width)
    tl.atomic_max(peaks + columns, values, columns < width, sem="relaxed")


@triton.jit
def scans(x, sums, best, ordered, width, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    at, inside = row * width + columns, columns < width
    values = tl.load(x + at, inside, 0)
    tl.store(sums + at, tl.cumsum(values, 0), inside)
    tl.store(best + row, tl.argmax(tl.where(inside, values, -float("inf")), 0))
    tl.store(ordered + at, tl.sort(tl.where(inside, values, float("inf"))), inside)


@triton.jit
def transpose(x, y, rows, columns, TILE: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    j = tl.program_id(1).to(tl.int64) * TILE + tl.arange(0, TILE)
    tile = tl.load(x + i[:, None] * columns + j, (i[:, None] < rows) & (j < columns))
    tl.store(y + j[:, None] * rows + i, tl.trans(tile), (j[:, None] < columns) & (i < rows))


@triton.jit
def activations(x, keep, gated, squashed, n, BLOCK: tl.constexpr):
    at = block_offsets(BLOCK)
    values, kept = tl.load(x + at, at < n), tl.load(keep + at, at < n)
    tl.store(gated + at, tl.where(kept, values * tl.sigmoid(values), 0), at < n)
    tl.store(squashed + at, libdevice.tanh(values) + tl.log(1 + tl.abs(values)), at < n)


@triton.jit
def in_place(x, steps, n, BLOCK: tl.constexpr):
    at = block_offsets(BLOCK)
    tl.store(x + at, tl.load(x + at, at < n) + 1, at < n)
    tl.store(steps + tl.program_id(0), tl.load(steps + tl.program_id(0)) + 1)


x = torch.rand(1000, device=DEVICE)
add[8,](x, x, torch.empty_like(x), 1000, BLOCK=128)
