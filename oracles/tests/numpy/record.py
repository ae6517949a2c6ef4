"""Records NumPy's answers to random requests, as test data for the oracle.

Run it with numpy and ml_dtypes installed: python record.py > answers.jsonl
"""

import json
import math
import random
import warnings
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
NAMES = {dtype: name for name, dtype in DTYPES.items()}
SPECIALS = [math.nan, math.inf, -math.inf, 0.0, -0.0, 6e-8, 65504.0]
CASES_PER_KIND = 110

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


def reshape(case: Case) -> Request:
    shape = [1] * rng.randint(1, 4)
    for length in case.x.shape:
        for factor in [2, 2] if length == 4 else [length]:
            shape[rng.randrange(len(shape))] *= factor
    for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
        shape[rng.randrange(len(shape))] = rng.choice([-1, -1, -1, 2])
    order: Any = rng.choice("CFA")
    name, copy = rng.choice([("if_needed", None), ("never", False), ("always", True)])
    text = f"reshape(x, {shape}, order={order}, copy={name})"
    return text, lambda: np.reshape(case.x, shape, order=order, copy=copy)


def rearrange(case: Case) -> Request:
    x, order = case.x, rng.choice("CFA")
    shape = [2] * rng.randrange(2) + [rng.choice([n, n, n, 3, 0]) for n in x.shape]
    old, new = case.axis(0.1, x.ndim), case.axis(0.1, x.ndim + 1)
    requests: list[Request] = [
        (f"broadcast_to(x, {shape})", lambda: np.broadcast_to(x, shape)),
        (f"squeeze(x, {old})", lambda: np.squeeze(x, (old,))),
        (f"expand_dims(x, {new})", lambda: np.expand_dims(x, new)),
        (f"copy(x, order={order})", lambda: np.array(x, order=order)),  # type: ignore[call-overload]
    ]
    return rng.choice(requests)


def unary(case: Case) -> Request:
    names = ["negative", "abs", "square", "sign"]
    if case.dtype in FLOATS:
        names += ["floor", "ceil", "sqrt", "reciprocal", "exp", "log", "tanh"] * 3
    name = rng.choice(names)
    return f"{name}(x)", lambda: getattr(np, name)(case.x)


def binary(case: Case) -> Request:
    names = ["add", "subtract", "subtract", "multiply", "maximum", "minimum"]
    name = rng.choice(names + ["divide"] * 3 * (case.dtype in FLOATS))
    y = case.partner("y", case.dtype)
    return f"{name}(x, y)", lambda: getattr(np, name)(case.x, y)


def compare(case: Case) -> Request:
    name = rng.choice(["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"])
    y = case.partner("y", case.dtype)
    return f"{name}(x, y)", lambda: getattr(np, name)(case.x, y)


def where(case: Case) -> Request:
    c, y = case.partner("c", "bool"), case.partner("y", case.dtype)
    return "where(c, x, y)", lambda: np.where(c, case.x, y)


def cast(case: Case) -> Request:
    to = rng.choice(list(DTYPES))
    return f"astype(x, {to})", lambda: case.x.astype(DTYPES[to])


def reduce(case: Case) -> Request:
    x, keep = case.x, rng.random() < 0.5
    name = rng.choice(["sum", "min", "max", "argmax"] + ["mean", "sum"] * (case.dtype in FLOATS))
    if name == "argmax" and x.ndim > 0:
        axis = rng.choice([None, case.axis(0.1, x.ndim)])
        text = f"argmax(x, keepdims={keep}" + (")" if axis is None else f", axis={axis})")
        return text, lambda: np.argmax(x, axis=axis, keepdims=keep)
    name, axes = name.replace("arg", ""), case.axes(0.1)
    options = {"dtype": accumulator(case)} if name in ("sum", "mean") else {}
    function = getattr(np, name)
    text = f"{name}(x, axis={axes}, keepdims={keep})"
    return text, lambda: function(x, axis=tuple(axes), keepdims=keep, **options).astype(x.dtype)


def index(case: Case) -> Request:
    x = case.x
    if x.size == 0 or x.ndim == 0:
        return rearrange(case)
    axis, dtype = rng.randrange(x.ndim), rng.choice(["u8", "i16", "u32", "i64"])
    below = x.shape[axis] + (rng.random() < 0.15)
    if rng.random() < 0.5:
        ids = case.input("ids", dtype, rng.choice([[], [1], [3], [5], [2, 2]]), below)
        return f"take(x, ids, axis={axis})", lambda: np.take(x, ids, axis)
    shape = [rng.randint(1, 4 if i == axis else n) for i, n in enumerate(x.shape)]
    ids = case.input("ids", dtype, shape, below)
    corner = x[tuple(slice(None if i == axis else n) for i, n in enumerate(shape))]
    return f"gather(x, ids, axis={axis})", lambda: np.take_along_axis(corner, ids, axis)


def accumulator(case: Case) -> Any:
    return np.dtype("f4") if case.dtype in ("f16", "bf16") else case.x.dtype


def lanewise(case: Case) -> Request:
    x = case.x
    if x.ndim == 0:
        return rearrange(case)
    axis, wide = case.axis(0.1, x.ndim), x.astype(accumulator(case))

    def softmax() -> Any:
        powers = np.exp(wide - wide.max(axis, keepdims=True, initial=-math.inf))
        return (powers / powers.sum(axis, keepdims=True)).astype(x.dtype)

    calls: dict[str, Callable[[], Any]] = {
        "cumsum": lambda: np.cumsum(wide, axis, dtype=wide.dtype).astype(x.dtype),
        "sort": lambda: np.sort(wide, axis).astype(x.dtype),
        **({"softmax": softmax} if case.dtype in FLOATS else {}),
    }
    name = rng.choice(list(calls))
    return f"{name}(x, axis={axis})", calls[name]


def matmul(case: Case) -> Request:
    x, wide = case.x, accumulator(case)
    inner = x.shape[-1] if x.ndim > 0 and rng.random() < 0.9 else 2
    batch = [rng.choice([n, n, n, 1, 2]) for n in (2, *x.shape[:-2])][rng.randrange(3) :]
    y = case.input("y", case.dtype, rng.choice([[inner], [inner, 3], [*batch, inner, 2]]))
    return "matmul(x, y)", lambda: np.matmul(x.astype(wide), y.astype(wide)).astype(x.dtype)


def arange(case: Case) -> Request:
    start, stop, step = rng.randrange(9), rng.randrange(9), rng.choice([1, 2, 3, -1, -2])
    if rng.random() < 0.3:
        return f"arange({stop})", lambda: np.arange(stop)
    text = f"arange({start}, {stop}, {step}, dtype={case.dtype})"
    return text, lambda: np.arange(start, stop, step).astype(case.x.dtype)


def answer(case: Case, call: Callable[[], Any]) -> dict[str, Any] | None:
    try:
        result = np.asarray(call())
    except (ValueError, IndexError):
        return None
    is_view = np.shares_memory(result, case.x)
    return {
        "dtype": NAMES[result.dtype],
        "shape": result.shape,
        "bits": result.flatten().view(f"u{result.itemsize}").tolist(),
        "view_strides": [s // result.itemsize for s in result.strides] if is_view else None,
    }


def main() -> None:
    warnings.simplefilter("ignore")
    moves: list[Callable[[Case], Request]] = [transpose, slicing, flip, rearrange, index, where]
    moves += [reshape, reshape, reshape, compare, cast, cast]
    kinds = [(kind, list(DTYPES)) for kind in moves]
    kinds += [(kind, [*INTS, *FLOATS, *FLOATS]) for kind in [unary, binary, reduce] * 2]
    kinds += [(kind, [*INTS, *FLOATS, *FLOATS]) for kind in [lanewise, lanewise, matmul, arange]]
    for kind, dtypes in kinds:
        for _ in range(CASES_PER_KIND):
            case = Case(dtypes)
            text, call = kind(case)
            record = {"case": "\n".join([*case.lines, text]), "numpy": answer(case, call)}
            print(json.dumps(record, separators=(",", ":")))


if __name__ == "__main__":
    main()
