"""Guesses what the parameters of each kernel in a file are, from its text alone."""

import ast
from pathlib import Path
from typing import Any

from triton_load import kernels_in, parse


def base(expression: ast.expr, sources: dict[str, str]) -> str | None:
    """The parameter that a pointer starts from, which is taken to stand leftmost."""
    match expression:
        case ast.Name(name):
            return sources.get(name)
        case ast.BinOp(left, ast.Add() | ast.Sub()) | ast.Subscript(left):
            return base(left, sources)
        case ast.Call(_, [first, *_]) | ast.Call(_, [], [ast.keyword(_, first), *_]):
            is_pointer = any(word in ast.unparse(expression.func) for word in ("make_", "advance"))
            return base(first, sources) if is_pointer else None
    return None


def accesses(kernel: ast.FunctionDef) -> dict[str, str]:
    sources = {param.arg: param.arg for param in kernel.args.args}
    assignments = [node for node in ast.walk(kernel) if isinstance(node, ast.Assign)]
    for node in sorted(assignments, key=lambda node: node.lineno):
        if isinstance(target := node.targets[0], ast.Name) and (start := base(node.value, sources)):
            sources[target.id] = start
    found: dict[str, str] = {}
    for call in ast.walk(kernel):
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
            verb = call.func.attr.split("_")[0]
            access = {"load": "in", "store": "out", "atomic": "inout"}.get(verb)
            starts = (base(pointer, sources) for pointer in [call.func.value, *call.args[:1]])
            if access and (start := next(filter(None, starts), None)):
                found[start] = access if found.get(start, access) == access else "inout"
    return found


def describe(kernel: ast.FunctionDef, text: str) -> dict[str, Any]:
    params, found = kernel.args.args, accesses(kernel)
    decorators = " ".join(map(ast.unparse, kernel.decorator_list))
    described = []
    for position, param in enumerate(params):
        name, annotation = param.arg, ast.unparse(param.annotation) if param.annotation else ""
        is_tuned = "autotune" in decorators and (f"'{name}':" in text or f"{name}=" in text)
        has_default = position >= len(params) - len(kernel.args.defaults)
        described.append(
            {
                "name": name,
                "access": found.get(name, "in" if name.lower().endswith("ptr") else None),
                "is_constexpr": "constexpr" in annotation,
                "is_supplied": is_tuned or has_default or f"'{name}':" in decorators,
            }
        )
    return {"name": kernel.name, "params": described}


def draft_all(request: dict[str, Any]) -> list[dict[str, Any]]:
    tree = parse(Path(request["source"]))
    kernels = kernels_in(tree)
    # A helper is named by another jit function.
    inner = [node for kernel in kernels for part in kernel.body for node in ast.walk(part)]
    helpers = {node.id for node in inner if isinstance(node, ast.Name)}
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    configs = " ".join(ast.unparse(call) for call in calls if "Config" in ast.unparse(call.func))
    return [describe(kernel, configs) for kernel in kernels if kernel.name not in helpers]
