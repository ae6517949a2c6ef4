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

# Changing these changes what later imports find and do.
SETTINGS = ("sys.path", "os.environ")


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


def names_read(scope: symtable.SymbolTable) -> set[str]:
    """The globals that a scope and those within it read."""
    is_top = scope.get_type() == "module"
    used = [symbol for symbol in scope.get_symbols() if symbol.is_referenced()]
    own = {symbol.get_name() for symbol in used if is_top or symbol.is_global()}
    return own.union(*map(names_read, scope.get_children()))


def places_changed(node: ast.AST) -> set[str]:
    """What a statement may change in place, as `configs.append(x)` and `sizes[0] = x` do."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return set()
    is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    is_store = isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store)
    if is_call or is_store:
        return {ast.unparse(node).split("(")[0].split("[")[0]}
    return set().union(*map(places_changed, ast.iter_child_nodes(node)))


class Statement:
    def __init__(self, node: ast.stmt) -> None:
        scope = symtable.symtable(ast.unparse(node), "<statement>", "exec")
        symbols = scope.get_symbols()
        self.node = node
        self.reads = names_read(scope)
        self.binds = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
        assigned = {s.get_name() for s in symbols if s.is_assigned() and not s.is_namespace()}
        self.variables = assigned
        places = places_changed(node)
        self.changes = {place.split(".")[0] for place in places}
        self.is_always_needed = any(place.startswith(SETTINGS) for place in places) or (
            isinstance(node, ast.ImportFrom)
            and (node.module == "__future__" or node.names[0].name == "*")
        )


def needed_for(tree: ast.Module, names: set[str]) -> list[ast.stmt]:
    statements = [Statement(node) for node in tree.body]
    variables = set().union(*(statement.variables for statement in statements))
    while True:
        kept = [
            statement
            for statement in statements
            if statement.is_always_needed
            or statement.binds & names
            or statement.changes & variables & names
        ]
        wanted = names.union(*(statement.reads for statement in kept))
        if wanted == names:
            return [statement.node for statement in kept]
        names = wanted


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
