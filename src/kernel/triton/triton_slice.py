"""Picks the top-level statements of a file on which some of its names depend."""

import ast
import symtable
from collections.abc import Iterator

# Changing these changes what later imports find and do.
SETTINGS = ("sys.path", "os.environ", "os.putenv", "os.chdir")

# A call into these makes or waits for tensors, or prints. It changes no kernel.
RUNTIMES = ("torch", "triton")

Definition = ast.FunctionDef | ast.ClassDef


def names_read(scope: symtable.SymbolTable) -> set[str]:
    """The globals that a scope and those within it read."""
    is_top = scope.get_type() == "module"
    used = [symbol for symbol in scope.get_symbols() if symbol.is_referenced()]
    own = {symbol.get_name() for symbol in used if is_top or symbol.is_global()}
    return own.union(*map(names_read, scope.get_children()))


def places_changed(node: ast.AST) -> Iterator[tuple[str, bool]]:
    """What code may change in place, and whether by a call: `configs.append(x)`, `size[0] = x`."""
    for part in ast.walk(node):
        is_call = isinstance(part, ast.Expr) and isinstance(part.value, ast.Call)
        is_member = isinstance(part, ast.Subscript | ast.Attribute)
        if is_call or (is_member and not isinstance(getattr(part, "ctx", None), ast.Load)):
            yield ast.unparse(part).split("(")[0].split("[")[0], is_call


def simple_statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Each import alone, and nothing that only a script would run."""
    for node in body:
        if isinstance(node, ast.Import):
            yield from (ast.copy_location(ast.Import([name]), node) for name in node.names)
        elif isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
            yield from simple_statements(node.orelse)
        else:
            yield node


def origins(tree: ast.Module) -> dict[str, str]:
    """The package that each imported name comes from."""
    found = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                module = getattr(node, "module", None) or alias.name
                found[alias.asname or alias.name.split(".")[0]] = module.split(".")[0]
    return found


class Statement:
    def __init__(self, node: ast.stmt, imported: dict[str, str]) -> None:
        scope = symtable.symtable(ast.unparse(node), "<statement>", "exec")
        symbols = scope.get_symbols()
        self.node = node
        self.reads = names_read(scope)
        self.binds = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
        # What it changes when it runs, or for a definition when that is called.
        self.changes = {
            name for part in ast.walk(node) if isinstance(part, ast.Global) for name in part.names
        }
        self.changes_arguments = False
        parameters = {part.arg for part in ast.walk(node) if isinstance(part, ast.arg)}
        for place, is_call in places_changed(node):
            name = place.split(".")[0]
            self.changes_arguments |= name in parameters
            if place.startswith(SETTINGS):
                self.changes.add("__settings__")
            elif name in imported and not (is_call and imported[name] in RUNTIMES):
                self.changes |= {other for other in imported if imported[other] == imported[name]}
            elif name in self.reads - imported.keys() and (place != name or not is_call):
                self.changes.add(name)

    def effects(self, definitions: dict[str, "Statement"]) -> set[str]:
        """The names that running it binds or may change, through the file's own functions too."""
        node = self.node
        if isinstance(node, ast.ImportFrom) and (
            node.module == "__future__" or node.names[0].name == "*"
        ):
            return {"__settings__"}
        is_definition = isinstance(node, Definition)
        running = node.decorator_list if isinstance(node, Definition) else [node]
        parts = [part for code in running for part in ast.walk(code)]
        mentioned = {part.id for part in parts if isinstance(part, ast.Name)}
        effects = self.binds | (set() if is_definition else self.changes)
        pending, seen = mentioned & definitions.keys(), set()
        while pending:
            seen.add(name := pending.pop())
            called = definitions[name]
            effects |= called.changes
            if called.changes_arguments:
                effects |= mentioned - definitions.keys()
            pending |= (called.reads & definitions.keys()) - seen
        return effects


def needed_for(tree: ast.Module, names: set[str]) -> list[ast.stmt]:
    imported = origins(tree)
    statements = [Statement(node, imported) for node in simple_statements(tree.body)]
    definitions = {it.node.name: it for it in statements if isinstance(it.node, Definition)}
    runtimes = {name for name, package in imported.items() if package in RUNTIMES}
    effects = [
        # Using a runtime's name in a benchmark does not change it.
        it.effects(definitions) - (runtimes - it.binds - it.changes)
        for it in statements
    ]
    names = names | {"__settings__"}
    while True:
        kept = [it for it, changed in zip(statements, effects, strict=True) if changed & names]
        wanted = names.union(*(statement.reads for statement in kept))
        if wanted == names:
            return [statement.node for statement in kept]
        names = wanted
