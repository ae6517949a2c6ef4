"""Hypothesis drives the strided add on Oclgrind, and NumPy judges it.

Usage: oclgrind --data-races python hypothesis_cases.py LIBRARY kernels.cl
It prints whole cases a processor-second.
"""

import ctypes
import sys
import time

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.typing import NDArray

CASES = 600
Array = NDArray[np.float32]


class Buffer(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("bytes", ctypes.c_size_t))


class Launch(ctypes.Structure):
    """As in launch.h."""

    _fields_ = (
        ("kernel", ctypes.c_int),
        ("grid", ctypes.c_uint * 2),
        ("block", ctypes.c_uint * 2),
        ("buffers", ctypes.c_int),
        ("scalars", ctypes.c_int),
        ("buffer", Buffer * 4),
        ("scalar", ctypes.c_uint * 2),
    )


@st.composite
def operands(draw: st.DrawFn) -> list[tuple[Array, Array]]:
    """Two views of 64 to 150 elements and of one shape, each after its buffer."""
    shape = [draw(st.integers(4, most)) for most in (5, 5, 6)]
    values = np.random.default_rng(draw(st.integers(0, 2**32)))
    pairs = []
    for _ in range(2):
        order, step = draw(st.permutations(range(3))), draw(st.integers(1, 3))
        lengths = [shape[order[0]], shape[order[1]], shape[order[2]] * step]
        buffer = values.integers(-60, 60, lengths).astype(np.float32)
        pairs.append((buffer, buffer[..., ::step].transpose(np.argsort(order))))
    return pairs


def main() -> None:
    library = ctypes.CDLL(sys.argv[1])
    library.prepare(sys.argv[2].encode(), b"strided_add")
    checked = 0

    @settings(
        max_examples=CASES,
        database=None,
        deadline=None,
        derandomize=True,
        suppress_health_check=list(HealthCheck),
    )
    @given(operands())
    def adds(pairs: list[tuple[Array, Array]]) -> None:
        nonlocal checked
        (a_buffer, a), (b_buffer, b) = pairs
        strides = [stride // 4 for stride in a.strides + b.strides]
        layout, out = np.array([*a.shape, *strides], np.uint32), np.empty(a.shape, np.float32)
        buffers = tuple((x.ctypes.data, x.nbytes) for x in (a_buffer, b_buffer, layout, out))
        grid = ((a.size + 127) // 128, 1)
        library.run(ctypes.byref(Launch(0, grid, (128, 1), 4, 2, buffers, (a.size, 3))))
        assert np.array_equal(out, a + b)
        checked += 1

    started = time.process_time()
    adds()
    print(checked / (time.process_time() - started))


if __name__ == "__main__":
    main()
