"""Requests for reshapes, arithmetic, plain reductions and indexing."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from cases import DTYPES, FLOATS, Case, Request, accumulator, rng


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
