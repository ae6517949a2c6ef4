"""Requests that PyTorch answers: scatters, norms, convolutions, pools and resizes."""

# mypy: disable-error-code="import-not-found"

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from cases import FLOATS, Array, Case, Request, accumulator, rng


def by_torch(case: Case, function: Callable[..., Any], *arrays: Array, **options: Any) -> Any:
    """A call that computes the half types in f32, and rounds once."""
    wide = [a.astype(accumulator(case)) if a.dtype == case.x.dtype else a for a in arrays]
    tensors = [torch.from_numpy(a.copy()) for a in wide]
    return lambda: function(*tensors, **options).numpy().astype(case.x.dtype)


def spell(options: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in options.items())


def draw(count: int, *choices: int) -> list[int]:
    return [rng.choice(choices) for _ in range(count)]


def wrong() -> int:
    return int(rng.random() < 0.04)


def scatter(case: Case) -> Request:
    x = case.restart(case.dtype, draw(rng.randint(1, 3), 1, 2, 3))
    axis, op = rng.randrange(x.ndim), rng.choice(["set", "add", "min", "max", "index_add"])
    below = x.shape[axis] + wrong()
    if op == "index_add":
        ids = case.input("ids", "i64", [rng.randint(1, 4)], below)
        shape = [(len(ids) if i == axis else n) + wrong() for i, n in enumerate(x.shape)]
        src = case.input("src", case.dtype, shape)
        call = by_torch(case, lambda x, i, s: x.index_add(axis, i, s), x, ids, src)
        return f"index_add(x, ids, src, {axis})", call
    shape = [rng.randint(1, 4 if i == axis else n) + wrong() for i, n in enumerate(x.shape)]
    ids = case.input("ids", "i64", shape, below)
    src = case.input("src", case.dtype, [n + rng.choice([0, 0, 1]) - wrong() for n in shape])

    def send(x: Any, ids: Any, src: Any) -> Any:
        if op == "set":
            return x.scatter(axis, ids, src)
        return x.scatter_reduce(axis, ids, src, {"add": "sum", "min": "amin", "max": "amax"}[op])

    return f"scatter(x, ids, src, {axis}, reduce={op})", by_torch(case, send, x, ids, src)


def norm(case: Case) -> Request:
    x = case.restart(case.dtype, [*draw(rng.randrange(3), 1, 2), rng.randint(1, 6)])
    last, eps = [x.shape[-1]], rng.choice([1e-5, 1e-12, 0.5])
    w = case.input("w", case.dtype, [last[0] + wrong()])
    if rng.random() < 0.5:
        call = by_torch(case, lambda x, w: F.rms_norm(x, last, w, eps), x, w)
        return f"rms_norm(x, w, eps={eps})", call
    b = case.input("b", case.dtype, last)
    call = by_torch(case, lambda x, w, b: F.layer_norm(x, last, w, b, eps), x, w, b)
    return f"layer_norm(x, w, b, eps={eps})", call


def image(case: Case, channels: int) -> int:
    """Makes `x` an image, and gives its number of spatial axes."""
    lengths = rng.choice([[rng.randint(1, 7)], draw(2, 1, 2, 3, 4)])
    case.restart(case.dtype, [rng.choice([1, 1, 1, 2]), channels, *lengths])
    return len(lengths)


def conv(case: Case) -> Request:
    groups, inputs, outputs = draw(3, 1, 1, 2)
    rank, name = image(case, groups * inputs), rng.choice(["conv", "conv_transpose"])
    options: dict[str, Any] = {"stride": draw(rank, 1, 1, 2, 3), "padding": draw(rank, 0, 0, 1, 2)}
    options |= {"dilation": draw(rank, 1, 1, 2), "groups": groups}
    channels = [groups * outputs, inputs] if name == "conv" else [groups * inputs, outputs]
    w = case.input("w", case.dtype, [n + wrong() for n in channels] + draw(rank, 1, 2, 2, 3))
    if name == "conv_transpose":
        limits = map(max, options["stride"], options["dilation"])
        options["output_padding"] = [rng.randrange(limit) for limit in limits]
    function = getattr(F, f"{name}{rank}d")
    return f"{name}(x, w, {spell(options)})", by_torch(case, function, case.x, w, **options)


def pool(case: Case) -> Request:
    rank, name = image(case, rng.randint(1, 2)), rng.choice(["max_pool", "avg_pool"])
    size = draw(rank, 1, 2, 2, 3, 4)
    options = {"padding": [rng.randint(0, n // 2) + wrong() for n in size]}
    if rng.random() < 0.7:
        options["stride"] = draw(rank, 1, 1, 2, 3)
    call = by_torch(case, getattr(F, f"{name}{rank}d"), case.x, kernel_size=size, **options)
    return f"{name}(x, {size}, {spell(options)})", call


def resize(case: Case) -> Request:
    rank = image(case, rng.randint(1, 2))
    size = [0 if wrong() else rng.randint(1, 12 // rank) for _ in range(rank)]
    if rng.random() < 0.4:
        return f"resize(x, {size})", by_torch(case, F.interpolate, case.x, size=size)
    aligned, mode = rng.random() < 0.5, "linear" if rank == 1 else "bilinear"
    call = by_torch(case, F.interpolate, case.x, size=size, mode=mode, align_corners=aligned)
    return f"resize(x, {size}, mode=bilinear, align_corners={aligned})", call


def unpacked(words: Array, channels: int) -> Any:
    """Ones and minus ones, with the channels on the second axis."""
    bits = np.unpackbits(words.view("u1"), axis=-1, count=channels, bitorder="little")
    return torch.from_numpy(1.0 - 2.0 * bits).movedim(-1, 1)


def binary(case: Case) -> Request:
    """Binary layers, as PyTorch's float ones on the unpacked values."""
    channels, output = rng.choice([1, 5, 32, 33]), rng.choice(["f32", "i8", "bits"])
    is_conv, words = rng.random() < 0.75, -(-channels // 32)
    count = 33 if output == "bits" and not is_conv else rng.randint(1, 3)
    x = case.restart("u32", [rng.randint(1, 2), *draw(2 * is_conv, 1, 2, 3), words], 2**32)
    w = case.input("w", "u32", [count, *draw(2 * is_conv, 1, 2, 2, 3), words], 2**32)
    depth, options = w[0].size // words * channels, dict[str, Any](channels=channels, output=output)
    if is_conv:
        kinds = ["valid", "same_one"] + ["same_zero"] * (output != "bits")
        options |= {"stride": draw(2, 1, 1, 2), "dilation": draw(2, 1, 1, 2)}
        options["padding"] = rng.choice(kinds)
    if output == "bits":
        per_channel = {"threshold": case.input("threshold", "i32", [count], depth + 1)}
    else:
        per_channel = {name: case.input(name, "f32", [count]) for name in ["multiplier", "bias"]}
        options["clamp"] = rng.choice([[-999, 999], [-999, 999], [0, 4], [-3, 2]])

    def dots() -> Any:
        a, b = unpacked(x, channels), unpacked(w, channels)
        if not is_conv:
            return (a @ b.T).numpy()
        stride, dilation, widths = options["stride"], options["dilation"], list[int]()
        for n, taps, s, d in zip(a.shape[2:], b.shape[2:], stride, dilation, strict=True):
            total = max((-(-n // s) - 1) * s + (taps - 1) * d + 1 - n, 0)
            widths = [total // 2, total - total // 2, *widths]
        if options["padding"] != "valid":
            a = F.pad(a, widths, value=float(options["padding"] == "same_one"))
        return F.conv2d(a, b, stride=stride, dilation=dilation).movedim(1, -1).numpy()

    def layer() -> Any:
        if output == "bits":
            bits = (depth - dots()) // 2 > per_channel["threshold"]
            bits = np.pad(bits, [(0, 0)] * (bits.ndim - 1) + [(0, -count % 32)])
            return np.packbits(bits, axis=-1, bitorder="little").copy().view("u4")
        y = dots().clip(*options["clamp"]).astype("f4") * per_channel["multiplier"]
        y += per_channel["bias"]
        rounded = np.trunc(y.astype("f8") + np.copysign(0.5, y))
        return y if output == "f32" else rounded.clip(-128, 127).astype("i1")

    name = "binary_conv" if is_conv else "binary_matmul"
    return f"{name}(x, w, {', '.join(per_channel)}, {spell(options)})", layer


KINDS: list[tuple[Callable[[Case], Request], list[str]]] = [
    *[(scatter, ["i8", "u8", "i32", "i64", *FLOATS])] * 2,
    *[(kind, [*FLOATS, "f32"]) for kind in [norm, conv, conv, pool, resize, binary, binary]],
]
