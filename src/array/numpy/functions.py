"""What NumPy has no one call for. An exported script gets the functions that it uses."""

import numpy as np


def gather(x: np.ndarray, ids: np.ndarray, axis: int) -> np.ndarray:
    index: list[np.ndarray] = list(np.indices(ids.shape, sparse=True))
    index[axis] = ids.astype(np.int64)
    return np.asarray(x[tuple(index)])


def scatter(
    x: np.ndarray, ids: np.ndarray, src: np.ndarray, axis: int, combine: np.ufunc | None
) -> np.ndarray:
    index: list[np.ndarray] = list(np.indices(ids.shape, sparse=True))
    result, values = x.copy(), src[tuple(index)]
    index[axis] = ids.astype(np.int64)
    if combine is None:
        result[tuple(index)] = values
    else:
        combine.at(result, tuple(index), values)
    return result


def index_add(x: np.ndarray, ids: np.ndarray, src: np.ndarray, axis: int) -> np.ndarray:
    result = x.copy()
    np.add.at(np.moveaxis(result, axis, 0), ids.astype(np.int64), np.moveaxis(src, axis, 0))
    return result


def merge_axes(x: np.ndarray, axes: list[int]) -> np.ndarray:
    """Moves the axes to the end, and makes one of them."""
    kept = x.ndim - len(axes)
    moved = np.moveaxis(x, sorted(axis % x.ndim for axis in axes), range(kept, x.ndim))
    return moved.reshape(*moved.shape[:kept], int(np.prod(moved.shape[kept:])))


def softmax(x: np.ndarray, axis: int) -> np.ndarray:
    powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return np.asarray(powers / powers.sum(axis, keepdims=True))


def rms_norm(x: np.ndarray, weight: np.ndarray, eps: float) -> np.ndarray:
    return np.asarray(x / np.sqrt((x * x).mean(-1, keepdims=True) + eps) * weight)


def layer_norm(x: np.ndarray, weight: np.ndarray, bias: np.ndarray, eps: float) -> np.ndarray:
    return np.asarray(rms_norm(x - x.mean(-1, keepdims=True), weight, eps) + bias)


def assign(x: np.ndarray, to: tuple[slice, ...], y: np.ndarray) -> np.ndarray:
    result = np.array(x)
    result[to] = y
    return result


def windows(x: np.ndarray, size: int, axis: int, step: int, dilation: int = 1) -> np.ndarray:
    """Each window along an axis, with its elements on a new last axis."""
    every = np.lib.stride_tricks.sliding_window_view(x, dilation * (size - 1) + 1, axis)
    return every[(slice(None),) * (axis % x.ndim) + (slice(None, None, step), ...)][..., ::dilation]


def patches(
    x: np.ndarray,
    size: list[int],
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    fill: float,
) -> np.ndarray:
    """[batch, channel, place.., tap]"""
    x = np.pad(x, [(0, 0), (0, 0), *((p, p) for p in padding)], constant_values=fill)
    for axis in range(len(size)):
        x = windows(x, size[axis], 2 + axis, stride[axis], dilation[axis])
    return x.reshape(*x.shape[: -len(size)], int(np.prod(size)))


def conv(
    x: np.ndarray,
    w: np.ndarray,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    groups: int,
) -> np.ndarray:
    taps = patches(x, list(w.shape[2:]), stride, padding, dilation, 0)
    filters = w.reshape(*w.shape[:2], taps.shape[-1])
    pairs = zip(np.split(taps, groups, 1), np.split(filters, groups), strict=True)
    return np.concatenate([np.einsum("nc...t,oct->no...", a, b) for a, b in pairs], 1)


def conv_transpose(
    x: np.ndarray,
    w: np.ndarray,
    stride: list[int],
    padding: list[int],
    output_padding: list[int],
    dilation: list[int],
    groups: int,
) -> np.ndarray:
    last = (np.array(x.shape[2:]) - 1) * stride
    lengths = last + (np.array(w.shape[2:]) - 1) * dilation + output_padding + 1
    result = np.zeros((len(x), w.shape[1] * groups, *lengths), x.dtype)
    for tap in np.ndindex(w.shape[2:]):
        first = np.array(tap) * dilation
        pairs = zip(np.split(x, groups, 1), np.split(w[..., *tap], groups), strict=True)
        terms = [np.einsum("nc...,co->no...", a, b) for a, b in pairs]
        places = map(slice, first, first + last + 1, stride)
        result[(slice(None), slice(None), *places)] += np.concatenate(terms, 1)
    return result[(slice(None), slice(None), *map(slice, padding, lengths - padding))]


def resize(x: np.ndarray, size: list[int], mode: str, align_corners: bool) -> np.ndarray:
    for axis, new in enumerate(size, 2):
        old, places = x.shape[axis], np.arange(new)
        if mode == "nearest":
            x = x.take(places * old // new, axis)
            continue
        if align_corners:
            source = places * (old - 1) / max(new - 1, 1)
        else:
            source = np.maximum((places + 0.5) * old / new - 0.5, 0)
        low = source.astype(np.int64)
        part = (source - low).reshape(new, *[1] * (x.ndim - 1 - axis))
        x = x.take(low, axis) * (1 - part) + x.take(np.minimum(low + 1, old - 1), axis) * part
    return x


def signs(words: np.ndarray, channels: int) -> np.ndarray:
    """Unpacks the last axis, lowest bit first. A set bit is -1."""
    bits = words[..., np.arange(channels) // 32].astype(np.int64) >> np.arange(channels) % 32 & 1
    return np.asarray(1 - 2 * bits)


def binary_dots(
    x: np.ndarray, w: np.ndarray, stride: list[int], dilation: list[int], padding: str
) -> np.ndarray:
    """The convolution of signs whose channels come last."""
    if padding != "valid":
        lengths, reach = np.array(x.shape[1:3]), (np.array(w.shape[1:3]) - 1) * dilation + 1
        total = np.maximum((lengths - 1) // stride * stride + reach - lengths, 0)
        widths = [(0, 0), *((n // 2, n - n // 2) for n in total), (0, 0)]
        x = np.pad(x, widths, constant_values=int(padding == "same_one"))
    dots = conv(np.moveaxis(x, 3, 1), np.moveaxis(w, 3, 1), stride, [0, 0], dilation, 1)
    return np.moveaxis(dots, 1, 3)


def round_to_int8(x: np.ndarray) -> np.ndarray:
    """Rounds halves away from zero, and saturates."""
    return np.asarray(np.clip(np.trunc(x + np.copysign(0.5, x)), -128, 127).astype(np.int8))


def pack_bits(bits: np.ndarray) -> np.ndarray:
    whole = np.pad(bits, [(0, 0)] * (bits.ndim - 1) + [(0, -bits.shape[-1] % 32)])
    words = whole.reshape(*bits.shape[:-1], whole.shape[-1] // 32, 32)
    return np.asarray((words.astype(np.uint32) << np.arange(32)).sum(-1).astype(np.uint32))
