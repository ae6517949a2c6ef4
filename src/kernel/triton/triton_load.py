"""Imports a user's file only as far as one kernel needs it.

Such a file often goes on to make tensors and run benchmarks, which needs a card.
"""

import ast
import importlib.util
import symtable
import sys
import tokenize
from pathlib import Path
from typing import Any

from triton_slice import names_read, needed_for


class Mistake(Exception):
    """Something that the user must change, with the key of the kernel file that it is about."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def parse(path: Path) -> ast.Module:
    with tokenize.open(path) as file:
        return ast.parse(file.read(), str(path))


def kernels_in(tree: ast.Module) -> list[ast.FunctionDef]:
    def is_jit(decorator: ast.expr) -> bool:
        return ast.unparse(decorator).split("(")[0].endswith("jit")

    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    return [node for node in functions if any(map(is_jit, node.decorator_list))]


def load(path: Path, expressions: list[str]) -> dict[str, Any]:
    """The file's globals, as far as `expressions` need them."""
    root, name = path.parent, path.stem
    while (root / "__init__.py").is_file() and root != root.parent:
        root, name = root.parent, f"{root.name}.{name}"
    sys.path.insert(0, str(root))
    # A script finds its neighbours, but in a package those must not hide installed modules.
    sys.path.append(str(path.parent))
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None, "the path ends with .py"
    module = importlib.util.module_from_spec(spec)
    # Dataclasses look for their module here. A package imports its own copy when it wants one.
    if not spec.parent:
        sys.modules.setdefault(name, module)
    scopes = [symtable.symtable(text, "<constant>", "eval") for text in expressions]
    body = needed_for(parse(path), set().union(*map(names_read, scopes)))
    exec(compile(ast.Module(body, []), path, "exec"), vars(module))  # noqa: S102
    return vars(module)
