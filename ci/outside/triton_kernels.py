"""Compiles three Triton kernels without a card, runs them through libcuda, and checks them.

Usage: triton_kernels.py FOLDER, which receives their PTX.
"""

# Triton's kernels are not Python to a type checker.
# mypy: disable-error-code="import-not-found, import-untyped, no-untyped-def, untyped-decorator"

import ctypes
import math
import random
import struct
import sys
from pathlib import Path
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

cuda = ctypes.CDLL("libcuda.so.1")
numbers = random.Random(1)


@triton.jit
def vector_add(x, y, total, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    tl.store(total + at, tl.load(x + at, inside) + tl.load(y + at, inside), inside)


@triton.jit
def softmax(x, y, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + column
    row = tl.load(x + at, column < width, -math.inf)
    weights = tl.exp(row - tl.max(row, 0))
    tl.store(y + at, weights / tl.sum(weights, 0), column < width)


@triton.jit
def matmul(a, b, c, m, n, k, BLOCK: tl.constexpr):
    row = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))[:, None]
    column = (tl.program_id(1) * BLOCK + tl.arange(0, BLOCK))[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, k, BLOCK):
        inner = start + tl.arange(0, BLOCK)
        left = tl.load(a + row * k + inner[None, :], (row < m) & (inner[None, :] < k), 0.0)
        right = tl.load(b + inner[:, None] * n + column, (inner[:, None] < k) & (column < n), 0.0)
        total = tl.dot(left, right, total)
    tl.store(c + row * n + column, total, (row < m) & (column < n))


def call(name: str, *arguments: Any) -> None:
    if status := getattr(cuda, name)(*arguments):
        sys.exit(f"{name} failed with {status}")


def make(name: str, *arguments: Any) -> ctypes.c_void_p:
    result = ctypes.c_void_p()
    call(name, ctypes.byref(result), *arguments)
    return result


def upload(values: list[float], code: str) -> ctypes.c_void_p:
    data = struct.pack(f"{len(values)}{code}", *values)
    address = make("cuMemAlloc_v2", ctypes.c_size_t(len(data)))
    call("cuMemcpyHtoD_v2", address, data, ctypes.c_size_t(len(data)))
    return address


def run(
    kernel: Any,
    block: int,
    grid: tuple[int, int],
    code: str,
    inputs: list[list[float]],
    sizes: list[int],
    count: int,
) -> tuple[float, ...]:
    """Runs a kernel whose parameters are its inputs, `count` f32 results, and its sizes."""
    pointer = {"e": "*fp16", "f": "*fp32"}[code]
    types = [pointer] * len(inputs) + ["*fp32"] + ["i32"] * len(sizes) + ["constexpr"]
    # As Triton's launcher does. It is what brings vector loads and cp.async.
    aligned = [True] * (len(inputs) + 1) + [size % 16 == 0 for size in sizes]
    hints = {(at,): [["tt.divisibility", 16]] for at, holds in enumerate(aligned) if holds}
    signature = dict(zip(kernel.arg_names, types, strict=True))
    source = ASTSource(kernel, signature, {"BLOCK": block}, hints)
    compiled = triton.compile(source, target=GPUTarget("cuda", 80, 32))
    name, ptx = compiled.metadata.name, compiled.asm["ptx"]
    Path(sys.argv[1], f"{name}-{code}-{sizes[-1]}.ptx").write_text(ptx)

    function = make("cuModuleGetFunction", make("cuModuleLoadData", ptx.encode()), name.encode())
    results = ctypes.create_string_buffer(4 * count)
    output = make("cuMemAlloc_v2", ctypes.c_size_t(len(results)))
    buffers = [upload(values, code) for values in inputs]
    # Triton adds two pointers to scratch memory, which these kernels do not use.
    arguments: list[Any] = [*buffers, output, *map(ctypes.c_int, sizes)]
    arguments += [ctypes.c_void_p(), ctypes.c_void_p()]
    pointers = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
    threads, shared = 32 * compiled.metadata.num_warps, compiled.metadata.shared
    call("cuLaunchKernel", function, *grid, 1, threads, 1, 1, shared, None, pointers, None)
    call("cuMemcpyDtoH_v2", results, output, ctypes.c_size_t(len(results)))
    return struct.unpack(f"{count}f", results.raw)


def integers(count: int) -> list[float]:
    """Small enough that every sum of their products is exact."""
    return [numbers.randint(-8, 8) for _ in range(count)]


def check(name: str, got: tuple[float, ...], right: list[float], tolerance: float = 0) -> None:
    for at, (x, y) in enumerate(zip(got, right, strict=True)):
        if not math.isclose(x, y, rel_tol=tolerance):
            sys.exit(f"{name}: element {at} is {x}, not {y}")
    print(f"{name}: {len(right)} values are right")


def main() -> None:
    call("cuInit", 0)
    call("cuCtxSetCurrent", make("cuDevicePrimaryCtxRetain", 0))
    for n in (3001, 3008):
        x, y = integers(n), integers(n)
        got = run(vector_add, 1024, (3, 1), "f", [x, y], [n], n)
        check(f"vector add of {n}", got, [p + q for p, q in zip(x, y, strict=True)])

    height, width = 5, 781
    x = integers(height * width)
    got = run(softmax, 1024, (height, 1), "f", [x], [width], len(x))
    sums = [sum(map(math.exp, x[row * width :][:width])) for row in range(height)]
    right = [math.exp(value) / sums[at // width] for at, value in enumerate(x)]
    # In roundings of f32: up to 16 for each exponential, on both sides of the quotient, and
    # fewer than 32 for the sum's tree and the division.
    check("softmax", got, right, 64 * 2**-24)

    for code, (m, n, k) in [("e", (48, 80, 112)), ("e", (33, 45, 70)), ("f", (48, 80, 112))]:
        a, b = integers(m * k), integers(k * n)
        got = run(matmul, 32, (-(-m // 32), -(-n // 32)), code, [a, b], [m, n, k], m * n)
        right = [
            sum(a[row * k + inner] * b[inner * n + column] for inner in range(k))
            for row in range(m)
            for column in range(n)
        ]
        check(f"{'f16' if code == 'e' else 'tf32'} matmul of {m} x {k} by {k} x {n}", got, right)


main()
