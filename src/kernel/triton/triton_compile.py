"""Compiles a Triton kernel with no card, in each form that a launch may pick."""

# mypy: disable-error-code="import-not-found, import-untyped"

import difflib
import math
import re
import sys
from pathlib import Path
from typing import Any

import triton
import triton.language
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from triton.compiler.errors import CompilationError, CompileTimeAssertionFailure
from triton_launches import Argument, Constants, Kernel
from triton_load import Mistake, kernels_in, load, parse

# The virtual GPU is an sm_80.
TARGET = GPUTarget("cuda", 80, 32)
MAX_SHARED_BYTES = 163 << 10
MAX_BUILDS = 256

INLINE_ASSEMBLY = re.compile(r"// begin inline asm.*?// end inline asm", re.DOTALL)


class Card:
    """Answers a file that asks which card it is compiled for."""

    def get_current_target(self) -> Any:
        return TARGET


class Unfit(Mistake):
    """Constants that an autotuner would pass over."""


def hint(name: str, known: list[str]) -> str:
    near = difflib.get_close_matches(name, known, 1)
    return f"; did you mean `{near[0]}`?" if near else f"; it has {', '.join(known) or 'none'}"


def spell(constants: Constants) -> str:
    def word(value: Any) -> str:
        return str(getattr(value, "__name__", value))

    return ", ".join(f"{name} = {word(value)}" for name, value in constants.items())


def without_locations(assembly: re.Match[str]) -> str:
    """LLVM counts each line of a load's assembly as a further line of the source."""
    return re.sub(r"^\s*\.loc\s.*\n", "", assembly[0], flags=re.MULTILINE)


def is_folded(param: Any, argument: Argument) -> bool:
    """The launcher makes a constant of an integer that is 1."""
    return argument.fixed == 1 and not param.do_not_specialize and not param.annotation_type


def build(kernel: Kernel, constants: Constants, multiples: list[str]) -> dict[str, Any]:
    """Compiles for a launch in which the sizes named `multiples` are multiples of 16."""
    signature, constexprs, hints = {}, {}, {}
    for param in kernel.function.params:
        argument = kernel.arguments.get(param.name)
        if argument is None or is_folded(param, argument):
            signature[param.name] = "constexpr"
            constexprs[param.name] = 1 if argument else constants[param.name]
            continue
        signature[param.name] = argument.type.replace("*", "*k" if param.is_const else "*")
        is_multiple = argument.fixed is not None and argument.fixed % 16 == 0
        if takes_hints(param) and (
            argument.is_aligned or is_multiple or argument.name in multiples
        ):
            hints[param.num,] = [["tt.divisibility", 16]]
    options = {name: value for name, value in constants.items() if name not in signature}
    options.setdefault("debug", bool(kernel.function.debug))
    try:
        source = ASTSource(kernel.function, signature, constexprs, hints)
        compiled = triton.compile(source, target=TARGET, options=options)
    except CompilationError as error:
        causes: list[BaseException] = [error]
        while cause := causes[-1].__cause__:
            causes.append(cause)
        kind = Unfit if isinstance(causes[-1], CompileTimeAssertionFailure) else Mistake
        said = ""
        for text in map(str, causes):
            said += "" if text in said else f"\n{text}"
        raise kind("entry", f"Triton cannot compile it ({spell(constants)}):{said}") from error
    metadata, ptx = compiled.metadata, compiled.asm["ptx"]
    if metadata.shared > MAX_SHARED_BYTES:
        raise Unfit(
            "constants",
            f"with {spell(constants)} it needs {metadata.shared} bytes of shared memory, "
            f"and an sm_80 has {MAX_SHARED_BYTES}",
        )
    if getattr(metadata, "global_scratch_size", 0):
        raise Mistake("entry", "it needs scratch memory from Triton's allocator, which it lacks")
    declared = re.split(r"\.entry\s", ptx)[1].split(")")[0].count(".param")
    return {
        "ptx": INLINE_ASSEMBLY.sub(without_locations, ptx),
        "entry": metadata.name,
        "threads": TARGET.warp_size * metadata.num_warps,
        "shared": metadata.shared,
        "hidden": declared - (len(signature) - len(constexprs)),
        "constants": spell(constants),
    }


def forms(
    kernel: Kernel, constants: Constants, conditions: list[str], sizes: list[str]
) -> list[dict[str, Any]]:
    """The form for any sizes, after that for multiples of 16 if its code is other code."""
    general = build(kernel, constants, []) | {"when": conditions}
    when = conditions + [f"{size} % 16 == 0" for size in sizes]
    special = build(kernel, constants, sizes) | {"when": when} if sizes else general
    return [general] if special["ptx"] == general["ptx"] else [special, general]


def takes_hints(param: Any) -> bool:
    return not (param.do_not_specialize or param.do_not_specialize_on_alignment)


def find_kernel(request: dict[str, Any]) -> Kernel:
    source, entry, texts = Path(request["source"]), request["entry"], request["constants"]
    names = [entry] if entry.isidentifier() else []
    names += [text for choices in texts.values() for text in choices]
    scope = {"triton": triton, "tl": triton.language} | load(source, names)
    if entry not in scope:
        known = [function.name for function in kernels_in(parse(source))]
        raise Mistake("entry", f"the source has no kernel named `{entry}`{hint(entry, known)}")
    try:
        given = {name: [eval(text, scope) for text in choices] for name, choices in texts.items()}
    except Exception as error:
        raise Mistake("constants", f"a constant has no value: {error}") from error
    function = scope[entry]
    options = list(vars(make_backend(TARGET).parse_options({})))
    params = list(getattr(function, "arg_names", given))
    for name in given:
        if name not in params + options:
            raise Mistake("constants", f"{entry} has no parameter `{name}`{hint(name, params)}")
    return Kernel(function, given, [Argument(**argument) for argument in request["arguments"]])


def numbers(launches: list[Constants]) -> Constants:
    """The constants that a kernel file may compute with: numbers that all `launches` share."""
    found: Constants = {}
    for name, value in launches[0].items():
        number = getattr(value, "value", value)
        is_shared = all(other.get(name) == value for other in launches)
        if is_shared and isinstance(number, int | float) and math.isfinite(number):
            found[name] = number + 0
    return found


def compile_all(request: dict[str, Any]) -> dict[str, Any]:
    triton.runtime.driver.set_active(Card())
    # Machine code takes most of the time, and is not used.
    type(make_backend(TARGET)).make_cubin = lambda *_: b""  # type: ignore[attr-defined, unused-ignore]
    kernel = find_kernel(request)
    passed = [
        (param, kernel.arguments[param.name])
        for param in kernel.function.params
        if param.name in kernel.arguments
    ]
    sizes = [arg.name for param, arg in passed if arg.is_size and takes_hints(param)]
    each = 2 if sizes else 1
    plans = []
    for chosen, config in kernel.configs():
        plans.append(kernel.launches(chosen, config))
        if sum(map(len, plans)) * each > MAX_BUILDS:
            message = f"a kernel is limited to {MAX_BUILDS} compiled forms"
            raise Mistake("constants", f"{message}; settle some of its constants in `constants`")
    if (count := sum(map(len, plans)) * each) > 4:
        print(f"compiling {count} forms of {request['entry']} with Triton", file=sys.__stderr__)

    configs, unfit = [], Unfit("constants", "the autotuner prunes every config")
    for plan in plans:
        builds, launches = [], []
        for conditions, constants in plan:
            if constants is None:
                continue
            try:
                builds += forms(kernel, constants, conditions, sizes)
                launches.append(constants)
            except Unfit as error:
                # Only an autotuner has others to fall back on.
                if not kernel.tuned:
                    raise
                unfit = error
        if builds:
            is_whole = len(launches) == len(plan)
            configs.append({"numbers": numbers(launches), "builds": builds, "is_whole": is_whole})
    if not configs:
        raise unfit
    return {"configs": configs, "folded": [arg.name for p, arg in passed if is_folded(p, arg)]}
