"""Times the engine and PyTorch on the same cases, on the first card, beside a plain device copy.

    python3 engine/examples/beside_torch.py [BINARY]

BINARY is a build of the `bandwidth` example. Without it, cargo builds one.
"""

import csv
import math
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

SIDE = 1 << 14
REPEATS = 20
CARGO = "cargo run --quiet --release -p stridefuzz-engine --example bandwidth"
DTYPES = {"f32": "float32", "f16": "float16", "u8": "uint8"}

# Imported by name, so that checking this file's types needs no PyTorch.
torch: Any = import_module("torch")
Work = Callable[[], Any]


def cases(dtype: Any) -> dict[str, Work]:
    """The cases of bandwidth.rs, by name. Every result is row-major, as the engine's are."""
    flat = (torch.arange(SIDE * SIDE, dtype=torch.int32, device="cuda") % 251).to(dtype)

    def shaped(*shape: int) -> Any:
        return flat[: math.prod(shape)].view(shape)

    x, row, column = shaped(SIDE, SIDE), shaped(SIDE), shaped(SIDE, 1)
    y = x.clone()
    batch, per_channel = shaped(256, 64, 128, 128), shaped(64, 1, 1)
    pixels, planes, rgb = shaped(64, 1 << 20, 3), shaped(64, 3, 1 << 20), shaped(3)
    return {
        "x": x.clone,
        "x[:, 1:]": x[:, 1:].contiguous,
        "square(x)": lambda: x * x,
        "x + y": lambda: x + y,
        "x < y": lambda: x < y,
        "x to bf16": x.bfloat16,
        "sum(x)": partial(x.sum, dtype=dtype),
        **{f"sum(x, {a})": partial(x.sum, a, dtype=dtype) for a in range(2)},
        **{f"max(x, {a})": partial(x.amax, a) for a in range(2)},
        **{f"argmax(x, {a})": partial(x.argmax, a) for a in range(2)},
        "sum(x[:, 1:], 1)": partial(x[:, 1:].sum, 1, dtype=dtype),
        **{f"sum(batch, {a})": partial(batch.sum, a, dtype=dtype) for a in range(4)},
        "x.T": x.T.contiguous,
        "batch to 0 2 3 1": batch.permute(0, 2, 3, 1).contiguous,
        "batch to 0 3 1 2": batch.permute(0, 3, 1, 2).contiguous,
        "batch to 0 2 1 3": batch.permute(0, 2, 1, 3).contiguous,
        "pixels to planes": pixels.permute(0, 2, 1).contiguous,
        "planes to pixels": planes.permute(0, 2, 1).contiguous,
        "x + y.T": lambda: x + y.T,
        "x + row": lambda: x + row,
        "x + column": lambda: x + column,
        "column + row": lambda: column + row,
        "row to x's shape": row.expand(SIDE, SIDE).contiguous,
        "batch + per channel": lambda: batch + per_channel,
        "pixels + rgb": lambda: pixels + rgb,
        **{f"cumsum(x, {a})": partial(x.cumsum, a, dtype=dtype) for a in range(2)},
        "sort(x, 1)": lambda: x.sort(1).values,
        "var(x, 1)": partial(x.var, 1, unbiased=False),
        "softmax(x, 1)": partial(x.softmax, 1),
        "layer_norm(x)": lambda: torch.nn.functional.layer_norm(x, [SIDE], row, row),
    }


def microseconds(work: Work, shape: str) -> float:
    """For one call, after a first that also checks the result's shape and order."""
    result = work()
    if str(list(result.shape)) != shape or not result.is_contiguous():
        sys.exit(f"error: PyTorch's result is not a row-major {shape}")
    del result
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(REPEATS):
        work()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / REPEATS * 1e6


def goal(group: str, ours: float, theirs: float) -> str:
    """Takes each side's percentage of the plain copy's bandwidth."""
    if group in ("copy", "elementwise", "reduce"):
        return "met" if ours >= 85 else "missed"
    if group in ("permuted", "broadcast") and theirs < 50:
        return "met" if ours >= 2 * theirs else "missed"
    return ""


def main() -> None:
    command = [str(Path(sys.argv[1]).resolve())] if sys.argv[1:] else CARGO.split()
    engine = subprocess.run(
        command, cwd=Path(__file__).parent, stdout=subprocess.PIPE, text=True, check=False
    )
    if engine.returncode:
        sys.exit(engine.returncode)
    title, *table = engine.stdout.splitlines()
    rows = list(csv.DictReader(table, delimiter="\t"))
    print(f"{title}. PyTorch {torch.__version__}. Percentages are of that copy.")
    print(f"{'case':<28}{'engine':>8}{'PyTorch':>9}{'ratio':>7}  goal")
    for name, dtype in DTYPES.items():
        work = cases(getattr(torch, dtype))
        for row in (row for row in rows if row["dtype"] == name):
            ratio = microseconds(work[row["case"]], row["result"]) / float(row["microseconds"])
            ours = float(row["% of plain"])
            theirs = ours / ratio
            figures = f"{ours:>7.0f}%{theirs:>8.0f}%{ratio:>7.2f}"
            print(f"{name:<4}{row['case']:<24}{figures}  {goal(row['group'], ours, theirs)}")


if __name__ == "__main__":
    main()
