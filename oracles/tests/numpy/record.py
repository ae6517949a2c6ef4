"""Records NumPy's answers to random requests, and PyTorch's where NumPy has none.

They are test data for the oracle. With numpy 2.4.6, ml_dtypes 0.7.0 and torch 2.13.0 (CPU):

    python record.py > answers.jsonl

An argument multiplies the number of requests, for a longer check that is not kept.
"""

import json
import sys
import warnings
from collections.abc import Callable
from typing import Any

import extras
import layers
import numpy as np
from basics import (
    arange,
    binary,
    cast,
    compare,
    index,
    lanewise,
    matmul,
    rearrange,
    reduce,
    reshape,
    unary,
    where,
)
from cases import DTYPES, FLOATS, INTS, Case, Request, flip, slicing, transpose

NAMES = {dtype: name for name, dtype in DTYPES.items()}


def answer(case: Case, call: Callable[[], Any]) -> dict[str, Any] | None:
    try:
        result = np.asarray(call())
    except (ValueError, IndexError, RuntimeError):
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
    counted = [(kind, dtypes, 110) for kind, dtypes in kinds]
    counted += [(kind, dtypes, 50) for kind, dtypes in extras.KINDS + layers.KINDS]
    for kind, dtypes, count in counted:
        for _ in range(count * int(sys.argv[1] if sys.argv[1:] else 1)):
            case = Case(dtypes)
            text, call = kind(case)
            record = {"case": "\n".join([*case.lines, text]), "numpy": answer(case, call)}
            print(json.dumps(record, separators=(",", ":")))


if __name__ == "__main__":
    main()
