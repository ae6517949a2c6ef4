"""Random cases: their text, and the same operands as NumPy arrays."""

import math
import random
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np

Array = np.ndarray[Any, Any]
# The request as a case spells it, and the call that NumPy answers.
Request = tuple[str, Callable[[], Any]]

FLOATS: dict[str, Any] = {"f16": "f2", "bf16": ml_dtypes.bfloat16, "f32": "f4", "f64": "f8"}
INTS = {f"{kind}{8 * size}": f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)}
DTYPES = {name: np.dtype(code) for name, code in {"bool": "?", **INTS, **FLOATS}.items()}
SPECIALS = [math.nan, math.inf, -math.inf, 0.0, -0.0, 6e-8, 65504.0]

rng = random.Random(1)


class Case:
    """The lines of a case, with an operand `x` that may be a view."""

    def __init__(self, dtypes: list[str]) -> None:
        self.lines = ["stridefuzz 1 array"]
        self.dtype = rng.choice(dtypes)
        rank = rng.choice([0, 1, 1, 2, 2, 2, 3, 3, 4, 8])
        lengths = [1, 2, 2, 3, 4] if rank < 4 else [1, 1, 1, 2]
        shape = [rng.choice(lengths) for _ in range(rank)]
        if shape and rng.random() < 0.1:
            shape[rng.randrange(rank)] = 0
        self.x = self.input("x", self.dtype, shape)
        for view in rng.sample([transpose, slicing, flip], rng.randrange(3)):
            text, call = view(self, 0.0)
            self.x = np.asarray(call())
            self.lines.append(f"x = {text}")

    def input(self, name: str, dtype: str, shape: list[int], below: int = 0) -> Array:
        values = [rng.randrange(below) if below else value(dtype) for _ in range(math.prod(shape))]
        array = np.array(values, dtype=DTYPES[dtype]).reshape(shape)
        spelt = [float(v) if dtype in FLOATS else int(v) for v in array.ravel()]
        self.lines.append(f"{name} = input({dtype}, {shape}, values={spelt})")
        return array

    def restart(self, dtype: str, shape: list[int], below: int = 0) -> Array:
        """Replaces `x` by an input of this shape."""
        del self.lines[1:]
        self.x = self.input("x", dtype, shape, below)
        return self.x

    def partner(self, name: str, dtype: str) -> Array:
        shape = [rng.choice([n, n, n, n, n, 1, 2]) for n in self.x.shape]
        return self.input(name, dtype, shape[rng.choice([0, 0, 1]) :])

    def axis(self, wrong: float, rank: int) -> int:
        return rank if rank == 0 or rng.random() < wrong else rng.randrange(-rank, rank)

    def axes(self, wrong: float) -> list[int]:
        axes = rng.sample(range(self.x.ndim), rng.randint(0, self.x.ndim))
        return [*axes, self.axis(0.5, self.x.ndim)] if rng.random() < wrong else axes


def value(dtype: str) -> float:
    if dtype in FLOATS:
        kinds = [rng.choice(SPECIALS), round(rng.uniform(-9, 9), 3), rng.randint(-9, 9)]
        return rng.choices(kinds, [1, 4, 7])[0]
    if dtype == "bool":
        return rng.randrange(2)
    limits = np.iinfo(DTYPES[dtype])
    return rng.choice([limits.min, limits.max, rng.randint(limits.min, limits.max), *range(9)])


def transpose(case: Case, wrong: float = 0.1) -> Request:
    axes = case.axes(1) if rng.random() < wrong else rng.sample(range(case.x.ndim), case.x.ndim)
    return f"transpose(x, {axes})", lambda: np.transpose(case.x, axes)


def slicing(case: Case, wrong: float = 0.1) -> Request:
    bounds = [None, None, None, None, None, 0, 1, 2, -1, -2, 9, -9]
    count = case.x.ndim + 1 if rng.random() < wrong else rng.randint(0, min(2, case.x.ndim))
    steps = [0 if rng.random() < wrong else rng.choice([1, 2, -1, -2, 5]) for _ in range(count)]
    parts = [(rng.choice(bounds), rng.choice(bounds), step) for step in steps]
    text = ", ".join(":".join("" if n is None else str(n) for n in part) for part in parts)
    index: Any = (*(slice(*part) for part in parts), ...)
    return f"x[{text}]", lambda: case.x[index]


def flip(case: Case, wrong: float = 0.1) -> Request:
    axes = case.axes(wrong)
    return f"flip(x, axis={axes})", lambda: np.flip(case.x, tuple(axes)) if axes else case.x


def accumulator(case: Case) -> Any:
    return np.dtype("f4") if case.dtype in ("f16", "bf16") else case.x.dtype
