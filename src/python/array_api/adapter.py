"""Carries out requests on a library that follows the array API standard. `mod.rs` makes them."""

from __future__ import annotations

import importlib
import os
import warnings
from array import array
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import array_api_compat
import numpy as np

Answer = tuple[object, bytes]

CPU = 1

# Libraries whose standard functions are in another module than the one that people name.
NAMESPACES = {
    "numpy": "array_api_compat.numpy",
    "torch": "array_api_compat.torch",
    "cupy": "array_api_compat.cupy",
    "dask": "array_api_compat.dask.array",
    "dask.array": "array_api_compat.dask.array",
    "jax": "jax.numpy",
}

# In the order of `calls.rs`, since a dtype is reported by its position.
STANDARD_DTYPES = ["bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
STANDARD_DTYPES += ["float32", "float64"]
POSITIONS = {np.dtype(name): position for position, name in enumerate(STANDARD_DTYPES)}

# Without these dtypes, the functions beside them could only be left out.
COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
NEEDED_BY = {
    "bool": (*COMPARISONS, "any", "all", "where"),
    "int64": ("argmin", "argmax", "argsort", "take", "take_along_axis"),
}

xp: Any = None
shows_strides = False
arrays: dict[int, Any] = {}


def open_library(module: str) -> Answer:
    global xp, shows_strides
    # Otherwise JAX has no 64-bit types.
    os.environ.setdefault("JAX_ENABLE_X64", "1")
    importlib.import_module(module)
    xp = importlib.import_module(NAMESPACES.get(module, module))
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    dtypes = [name for name in STANDARD_DTYPES if hasattr(xp, name) and hasattr(xp, "asarray")]
    for name, users in NEEDED_BY.items():
        if dtypes and name not in dtypes and (left := [f for f in users if hasattr(xp, f)]):
            raise AttributeError(f"to test {', '.join(left)}, the module needs the dtype {name}")
    if dtypes and hasattr(xp, "__array_namespace_info__"):
        declared = xp.__array_namespace_info__().dtypes()
        dtypes = [name for name in dtypes if name in declared]
    functions = [name for name in dir(xp) if not name.startswith("_")]
    # What fails here fails again in a case, where it can be reported.
    with suppress(Exception):
        x = to_library(np.zeros(4, dtypes[0]))
        functions += [name for name in ("__getitem__", "__setitem__") if hasattr(x, name)]
        if not array_api_compat.is_writeable_array(x):
            functions = [name for name in functions if name != "__setitem__"]
        shows_strides = np.shares_memory(to_numpy(x), to_numpy(x[::2]))
    return {
        "namespace": xp.__name__,
        "edition": str(getattr(xp, "__array_api_version__", "")),
        "dtypes": [name in dtypes for name in STANDARD_DTYPES],
        "functions": functions,
        "shows_strides": shows_strides,
    }, b""


def to_library(host: np.ndarray) -> Any:
    dtype = getattr(xp, STANDARD_DTYPES[POSITIONS[host.dtype]])
    try:
        return xp.asarray(host.copy(), dtype=dtype)
    except (TypeError, ValueError):
        x = xp.asarray(host.tolist(), dtype=dtype)
        return x if host.size else xp.reshape(x, host.shape)


def to_numpy(x: Any) -> np.ndarray:
    """The same memory, where the library lends it."""
    if isinstance(x, np.ndarray):
        return x
    if hasattr(x, "__dlpack__"):
        on_host = x.__dlpack_device__()[0] == CPU
        return np.from_dlpack(x) if on_host else np.from_dlpack(x, device="cpu")
    if hasattr(x, "__array__"):
        return np.asarray(x)
    name = next(name for name in STANDARD_DTYPES if x.dtype == getattr(xp, name, None))
    convert = bool if name == "bool" else float if "float" in name else int
    return np.array([convert(x[index]) for index in np.ndindex(x.shape)], name).reshape(x.shape)


def keep(slot: int, x: Any) -> Answer:
    """Describes the array in numbers, which cost less than JSON, or else names its odd dtype."""
    # NumPy's scalars have no memory to lend.
    arrays[slot] = x = np.asarray(x) if isinstance(x, np.generic) else x
    # This also makes a lazy library do the work.
    host = to_numpy(x)
    if (dtype := POSITIONS.get(host.dtype)) is None:
        return str(host.dtype), b""
    numbers = (dtype, host.ndim, *host.shape)
    if shows_strides:
        numbers += (host.__array_interface__["data"][0], *host.strides)
    return None, array("q", numbers).tobytes()


def replace(x: Any, unspecified: np.ndarray) -> Any:
    """A library may raise or die where the standard gives no result, so it is not asked for one."""
    return to_library(np.where(unspecified, 1, to_numpy(x))) if unspecified.any() else x


def divide(function: Any, x: Any, y: Any) -> Any:
    a, b = to_numpy(x), to_numpy(y)
    y = replace(y, b == 0)
    if a.dtype.kind == "i" and (a == np.iinfo(a.dtype).min).any() and (b == -1).any():
        y = replace(y, (a == np.iinfo(a.dtype).min) & (b == -1))
    return function(x, y)


def shift(function: Any, x: Any, y: Any) -> Any:
    counts = to_numpy(y)
    return function(x, replace(y, (counts < 0) | (counts >= 8 * counts.itemsize)))


def cast(function: Any, x: Any, name: str) -> Any:
    host = to_numpy(x)
    if host.dtype.kind == "f" and "int" in name:
        whole, limits = np.trunc(host), np.iinfo(name)
        x = replace(x, ~((whole >= float(limits.min)) & (whole < float(limits.max + 1))))
    return function(x, getattr(xp, name))


def positions(function: Any, x: Any, **keywords: Any) -> Any:
    """The dtype of an index is the library's choice."""
    found = function(x, **keywords)
    return xp.astype(found, xp.int64) if to_numpy(found).dtype == np.int32 else found


def join(function: Any, *operands: Any, axis: int) -> Any:
    return function(operands, axis=axis)


def index(axes: tuple[list[int | None], ...]) -> tuple[Any, ...]:
    return (*[slice(*axis) for axis in axes], ...)


def assign(_: None, x: Any, y: Any, axes: tuple[list[int | None], ...]) -> Any:
    result = xp.asarray(x, copy=True)
    result[index(axes)] = y
    return result


# Each stands between a request and the function of that name.
WRAPPERS: dict[str, Callable[..., Any]] = {
    "__getitem__": lambda _, x, axes: x[index(axes)],
    "__setitem__": assign,
    "astype": cast,
    **dict.fromkeys(["floor_divide", "remainder"], divide),
    **dict.fromkeys(["bitwise_left_shift", "bitwise_right_shift"], shift),
    **dict.fromkeys(["argmin", "argmax", "argsort"], positions),
    **dict.fromkeys(["concat", "stack"], join),
}


def call(slot: int, name: str, slots: list[int], rest: list[Any], named: dict[str, Any]) -> Answer:
    # JSON has neither tuples nor dtypes.
    arguments = [*map(arrays.__getitem__, slots)]
    for value in rest:
        arguments.append(tuple(value) if isinstance(value, list) else value)
    if isinstance(named.get("axis"), list):
        named["axis"] = tuple(named["axis"])
    if "dtype" in named:
        named["dtype"] = getattr(xp, named["dtype"])
    if name in WRAPPERS:
        return keep(slot, WRAPPERS[name](getattr(xp, name, None), *arguments, **named))
    return keep(slot, getattr(xp, name)(*arguments, **named))


def answer(request: list[Any], data: memoryview) -> Answer:
    kind, *details = request
    if kind == "call":
        return call(*details)
    if kind == "download":
        return None, to_numpy(arrays[details[0]]).tobytes()
    if kind == "upload":
        slot, dtype, shape = details
        return keep(slot, to_library(np.frombuffer(data, dtype).reshape(shape)))
    return open_library(*details)
