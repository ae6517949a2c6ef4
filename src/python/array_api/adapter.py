"""Carries out requests on a library that follows the array API standard. `mod.rs` makes them."""

import importlib
import os
import warnings
from collections.abc import Callable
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

STANDARD_DTYPES = ["bool", "float32", "float64"]
STANDARD_DTYPES += [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
NAMES = {np.dtype(name): name for name in STANDARD_DTYPES}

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
    if dtypes and hasattr(xp, "__array_namespace_info__"):
        declared = xp.__array_namespace_info__().dtypes()
        dtypes = [name for name in dtypes if name in declared]
    functions = [name for name in dir(xp) if not name.startswith("_")]
    if dtypes:
        x = to_library(np.zeros(4, dtypes[0]))
        if hasattr(x, "__getitem__"):
            functions.append("__getitem__")
            shows_strides = np.shares_memory(to_numpy(x), to_numpy(x[::2]))
        if hasattr(x, "__setitem__") and array_api_compat.is_writeable_array(x):
            functions.append("__setitem__")
    return {
        "namespace": xp.__name__,
        "edition": str(getattr(xp, "__array_api_version__", "")),
        "dtypes": dtypes,
        "functions": functions,
        "shows_strides": shows_strides,
    }, b""


def to_library(host: np.ndarray) -> Any:
    dtype = getattr(xp, NAMES[host.dtype])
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
    # NumPy's scalars have no memory to lend.
    arrays[slot] = x = np.asarray(x) if isinstance(x, np.generic) else x
    # This also makes a lazy library do the work.
    host = to_numpy(x)
    dtype = NAMES.get(host.dtype) or str(host.dtype)
    if not shows_strides:
        return (dtype, host.shape, None), b""
    return (dtype, host.shape, (host.__array_interface__["data"][0], host.strides)), b""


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


def cast(function: Any, x: Any, dtype: Any) -> Any:
    name = next(name for name in STANDARD_DTYPES if dtype == getattr(xp, name, None))
    host = to_numpy(x)
    if host.dtype.kind == "f" and "int" in name:
        whole, limits = np.trunc(host), np.iinfo(name)
        x = replace(x, ~((whole >= float(limits.min)) & (whole < float(limits.max + 1))))
    return function(x, dtype)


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


def argument(value: Any) -> Any:
    """JSON has neither tuples nor dtypes."""
    kind = type(value)
    return tuple(value) if kind is list else getattr(xp, value) if kind is str else value


def call(
    slot: int, name: str, operands: list[int], rest: list[Any], named: dict[str, Any]
) -> Answer:
    arguments = [*map(arrays.__getitem__, operands), *map(argument, rest)]
    keywords = {key: argument(value) for key, value in named.items()}
    if name in WRAPPERS:
        return keep(slot, WRAPPERS[name](getattr(xp, name, None), *arguments, **keywords))
    return keep(slot, getattr(xp, name)(*arguments, **keywords))


def answer(request: list[Any], data: memoryview) -> Answer:
    match request:
        case ["call", *details]:
            return call(*details)
        case ["download", slot]:
            return None, to_numpy(arrays[slot]).tobytes()
        case ["upload", slot, dtype, shape]:
            return keep(slot, to_library(np.frombuffer(data, dtype).reshape(shape)))
        case _:
            return open_library(request[1])
