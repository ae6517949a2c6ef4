"""Requests for integer operations, further reductions, joins, pads and writes into slices."""

from collections.abc import Callable
from typing import Any

import numpy as np
from basics import rearrange
from cases import DTYPES, FLOATS, INTS, Case, Request, accumulator, rng


def integers(case: Case) -> Request:
    names = ["bitwise_and", "bitwise_or", "bitwise_xor", "invert"]
    if case.dtype != "bool":
        names += ["floor_divide", "remainder", "left_shift", "right_shift"] * 2
    name = rng.choice(names)
    if name == "invert":
        return "invert(x)", lambda: np.invert(case.x)
    y = case.partner("y", case.dtype)
    return f"{name}(x, y)", lambda: getattr(np, name)(case.x, y)


def reductions(case: Case) -> Request:
    x, axes, keep = case.x, case.axes(0.1), rng.random() < 0.5
    wide, text = x.astype(accumulator(case)), f"x, axis={axes}, keepdims={keep}"
    options: dict[str, Any] = {"axis": tuple(axes), "keepdims": keep}
    if case.dtype == "bool":
        name = rng.choice(["any", "all"])
        return f"{name}({text})", lambda: getattr(np, name)(x, **options)
    if case.dtype in FLOATS and rng.random() < 0.6:
        ddof = rng.choice([0, 0, 1, 1, 2])
        return f"var({text}, ddof={ddof})", lambda: wide.var(ddof=ddof, **options).astype(x.dtype)
    return f"prod({text})", lambda: wide.prod(dtype=wide.dtype, **options).astype(x.dtype)


def positions(case: Case) -> Request:
    if case.x.ndim == 0:
        return rearrange(case)
    wide, axis = case.x.astype(accumulator(case)), case.axis(0.1, case.x.ndim)
    if rng.random() < 0.5:
        return f"argmin(x, axis={axis})", lambda: np.argmin(wide, axis)
    return f"argsort(x, axis={axis})", lambda: np.argsort(wide, axis, kind="stable")


def join(case: Case) -> Request:
    x, name = case.x, rng.choice(["concatenate", "stack"])
    axis = case.axis(0.1, x.ndim + (name == "stack"))
    arrays = {"x": x}
    for other in "yz"[: rng.randrange(3)]:
        shape = list(x.shape)
        if shape and (name == "concatenate" or rng.random() < 0.1):
            shape[axis % x.ndim if rng.random() < 0.9 else 0] = rng.randrange(3)
        arrays[other] = case.input(other, case.dtype, shape)
    names = rng.sample(list(arrays), len(arrays))
    text = f"{name}([{', '.join(names)}], axis={axis})"
    return text, lambda: getattr(np, name)([arrays[n] for n in names], axis)


def repeats(case: Case) -> Request:
    x = case.x
    if x.ndim == 0 or rng.random() < 0.5:
        reps = [rng.choice([0, 1, 1, 1, 2, 2, 3]) for _ in range(rng.randrange(4))]
        return f"tile(x, {reps})", lambda: np.tile(x, reps)
    count, axis = rng.randrange(4), case.axis(0.1, x.ndim)
    return f"repeat(x, {count}, axis={axis})", lambda: np.repeat(x, count, axis)


def pad(case: Case) -> Request:
    x = case.x
    if not 0 < x.ndim < 4:
        return repeats(case)
    mode: Any = rng.choice(["constant", "edge", "reflect", "reflect"])
    widths = [[rng.choice([0, 0, 1, 2, 9 // x.ndim]) for _ in range(2)] for _ in x.shape]
    return f"pad(x, {widths}, mode={mode})", lambda: np.pad(x, widths, mode)


def matrices(case: Case) -> Request:
    x = case.x
    if x.ndim == 0:
        return rearrange(case)
    if x.ndim > 1 and rng.random() < 0.6:
        name, k = rng.choice(["triu", "tril"]), rng.randint(-3, 3)
        return f"{name}(x, {k})", lambda: getattr(np, name)(x, k)
    size, axis, step = rng.choice([0, 1, 1, 2, 2, 3]), case.axis(0.1, x.ndim), rng.randint(1, 3)

    def windows() -> Any:
        every = np.lib.stride_tricks.sliding_window_view(x, size, axis)
        return every[(slice(None),) * (axis % x.ndim) + (slice(None, None, step),)]

    return f"sliding_windows(x, {size}, {axis}, step={step})", windows


def slices(rank: int) -> tuple[str, Any]:
    choices = [":", ":", "::-1", "1:", ":-1", "::2", "1::2", "-1:", ":1", "-2::-1"]
    texts = [rng.choice(choices) for _ in range(rng.randint(0, min(rank, 2)))]
    parts = [slice(*(int(n) if n else None for n in text.split(":"))) for text in texts]
    return f"[{', '.join(texts)}]", (*parts, ...)


def assign(case: Case) -> Request:
    text, to = slices(case.x.ndim)
    shape = [rng.choice([n, n, n, n, n, n, 1, 1, 2]) for n in case.x[to].shape]
    y, result = case.input("y", case.dtype, shape[rng.randrange(2) :]), case.x.copy()

    def write() -> Any:
        result[to] = y
        return result

    return f"assign(x, y, to={text})", write


def update(case: Case) -> Request:
    (to_text, to), (from_text, source) = slices(case.x.ndim), slices(case.x.ndim)
    op, result = rng.choice(["copy"] + ["add"] * (case.dtype != "bool")), case.x.copy()

    def write() -> Any:
        if op == "add":
            result[to] += result[source]
        else:
            np.copyto(result[to], result[source].copy())
        return result

    return f"update(x, to={to_text}, from={from_text}, op={op})", write


def masks(case: Case) -> Request:
    x = case.x
    if x.size > 0 and x.ndim > 0 and rng.random() < 0.4:
        axis = rng.randrange(x.ndim)
        ids = [rng.randrange(-x.shape[axis] - 1, x.shape[axis]) for _ in range(2)]
        text = f"take(x, input(i64, [2], values={ids}), axis={axis})"
        return text, lambda: np.take(x, ids, axis)
    mask, value = case.partner("mask", "bool"), case.input("value", case.dtype, [])
    return "masked_fill(x, mask, value)", lambda: np.where(np.broadcast_to(mask, x.shape), value, x)


MOVES = [positions, join, join, repeats, pad, matrices, assign, update, update, masks]
KINDS: list[tuple[Callable[[Case], Request], list[str]]] = [
    *[(integers, ["bool", *INTS])] * 2,
    *[(reductions, ["bool"] * 4 + [*INTS, *FLOATS, *FLOATS, *FLOATS])] * 3,
    *[(kind, list(DTYPES)) for kind in MOVES],
]
