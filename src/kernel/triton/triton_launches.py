"""The ways in which Triton's decorators and launcher may call a kernel."""

# mypy: disable-error-code="import-not-found, import-untyped"

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from triton.runtime import Autotuner, Heuristics, JITFunction
from triton_load import Mistake
from triton_trace import Data, Path, Size, every_path

Constants = dict[str, Any]


@dataclass
class Argument:
    """An entry of `args`."""

    name: str
    type: str
    is_size: bool
    # The value of an integer that never changes.
    fixed: int | None
    # Whether a buffer always starts on a multiple of 16 bytes.
    is_aligned: bool


class Kernel:
    def __init__(self, entry: Any, given: dict[str, list[Any]], arguments: list[Argument]) -> None:
        self.decorators = []
        while not isinstance(entry, JITFunction):
            if not hasattr(entry, "fn"):
                raise Mistake("entry", "this is not a @triton.jit function")
            self.decorators.append(entry)
            entry = entry.fn
        self.function, self.given = entry, given
        tuners = [layer for layer in self.decorators if isinstance(layer, Autotuner)]
        self.tuned = [config for tuner in tuners for config in tuner.configs]
        self.arguments = self.bind(arguments)

    def bind(self, arguments: list[Argument]) -> dict[str, Argument]:
        """Each parameter that is passed at run time, with its argument."""
        supplied = {*self.given, *(name for config in self.tuned for name in config.kwargs)}
        for layer in self.decorators:
            supplied |= set(layer.values if isinstance(layer, Heuristics) else ())
        left = [param for param in self.function.params if param.name not in supplied]
        if unset := [param.name for param in left if param.is_constexpr and not param.has_default]:
            example = ", ".join(f"{name} = 128" for name in unset)
            raise Mistake("constants", f"each constexpr needs a value: constants = {{ {example} }}")
        passed = [param for param in left if not param.is_constexpr]
        names = [param.name for param in passed]
        if len(names) != len(arguments):
            raise Mistake(
                "args",
                f"{self.function.__name__} takes {len(names)} arguments besides its constants, "
                f"not {len(arguments)}: {', '.join(names)}",
            )
        for param, argument in zip(passed, arguments, strict=True):
            if argument.name != param.name and argument.name in self.function.arg_names:
                message = f"`{argument.name}` stands where the kernel has `{param.name}`"
                raise Mistake("args", message)
            if param.annotation_type.replace("*k", "*") not in ("", argument.type):
                message = f"the kernel annotates `{param.name}` as {param.annotation_type}"
                raise Mistake("args", f"{message}, but it is {argument.type} here")
        return dict(zip(names, arguments, strict=True))

    def configs(self) -> Iterator[tuple[Constants, Any]]:
        """Each choice of the user's constants, with each of the autotuner's that agrees with it."""
        for values in itertools.product(*self.given.values()):
            given = dict(zip(self.given, values, strict=True))
            agreeing = [
                config
                for config in self.tuned
                if all(given.get(name, own) == own for name, own in config.all_kwargs().items())
            ]
            seen = []
            for config in agreeing or self.tuned or [None]:
                constants = {**(config.all_kwargs() if config else {}), **given}
                if constants not in seen:
                    seen.append(constants)
                    is_pinned = not config or (config.kwargs and config.kwargs.keys() <= set(given))
                    yield constants, None if is_pinned else config

    def launches(self, chosen: Constants, config: Any) -> list[tuple[list[str], Constants | None]]:
        """All the constants of a launch, under each condition. None where the config is pruned."""
        return list(every_path(partial(self.decorate, chosen, config)))

    def decorate(self, chosen: Constants, config: Any, path: Path) -> Constants | None:
        values: Constants = {}
        for name, argument in self.arguments.items():
            unknown = Size(path, argument.name) if argument.is_size else Data()
            values[name] = unknown if argument.fixed is None else argument.fixed
        constants = dict(chosen)
        for layer in self.decorators:
            if isinstance(layer, Heuristics):
                for name in (name for name in layer.values if name not in self.given):
                    constants[name] = follow(f"`{name}`", layer.values[name], values | constants)
            elif isinstance(layer, Autotuner) and layer.early_config_prune and config:
                given = {name: constants[name] for name in self.given}
                prune = partial(layer.early_config_prune, layer.configs, **given)
                kept = follow("the tuned constants", prune, values | given)
                if config not in kept:
                    return None
        defaults = {
            param.name: param.default
            for param in self.function.params
            if param.has_default and param.name not in self.arguments
        }
        return defaults | constants


def follow(subject: str, function: Any, values: Constants) -> Any:
    try:
        result = function(values)
        if isinstance(result, Size):
            raise TypeError("it is a size itself")
    except Exception as error:
        raise Mistake(
            "constants",
            f"the function that picks {subject} cannot be followed ahead of time ({error}); give "
            f"{subject} in `constants`, and say in `require` which sizes go with that",
        ) from error
    return result
