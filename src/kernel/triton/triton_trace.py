"""Follows the Python that runs before a launch, such as a heuristic, for all sizes at once.

It is given sizes that record what is done with them, and is run once for each way that its
comparisons can turn out. Conditions are written as kernel files write them.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")

# A loop over a size has no last path.
MAX_DECISIONS = 32


class Path:
    """One way through the traced code. A comparison past `answers` is taken to hold."""

    def __init__(self, answers: list[bool]) -> None:
        self.answers = answers
        self.decided: dict[str, bool] = {}

    def decide(self, condition: str) -> bool:
        position = len(self.decided)
        if position > MAX_DECISIONS:
            raise TypeError("it makes too many comparisons of sizes")
        answer = self.answers[position] if position < len(self.answers) else True
        return self.decided.setdefault(condition, answer)

    def conditions(self) -> list[str]:
        return [text if holds else f"{text} == 0" for text, holds in self.decided.items()]


def operator(symbol: str, *, is_reflected: bool = False) -> Callable[["Size", Any], Any]:
    def apply(size: "Size", other: Any) -> Any:
        if not isinstance(other, Size | int):
            return NotImplemented
        sides = [size.text, other.text if isinstance(other, Size) else f"({int(other)})"]
        left, right = reversed(sides) if is_reflected else sides
        result = Size(size.path, f"({left} {symbol} {right})")
        return bool(result) if symbol in ("==", "!=", "<", "<=", ">", ">=") else result

    return apply


class Size:
    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text = path, text

    def __bool__(self) -> bool:
        return self.path.decide(f"({self.text} != 0)")

    __add__, __radd__ = operator("+"), operator("+", is_reflected=True)
    __sub__, __rsub__ = operator("-"), operator("-", is_reflected=True)
    __mul__, __rmul__ = operator("*"), operator("*", is_reflected=True)
    __floordiv__, __rfloordiv__ = operator("/"), operator("/", is_reflected=True)
    __mod__, __rmod__ = operator("%"), operator("%", is_reflected=True)
    __lt__, __le__ = operator("<"), operator("<=")
    __gt__, __ge__ = operator(">"), operator(">=")
    __eq__ = operator("==")
    __ne__ = operator("!=")


class Data:
    """A tensor or a data scalar, of which traced code may only ask whether it is None."""

    def __eq__(self, other: object) -> bool:
        return other is not None and bool(self)

    def __bool__(self) -> bool:
        raise TypeError("it looks at an argument that is not a size")


def every_path(run: Callable[[Path], T]) -> Iterator[tuple[list[str], T]]:
    """What `run` gives, each time with the conditions under which it does."""
    pending: list[list[bool]] = [[]]
    while pending:
        path = Path(pending.pop())
        result = run(path)
        yield path.conditions(), result
        taken = list(path.decided.values())
        pending += [[*taken[:at], False] for at in range(len(path.answers), len(taken))]
