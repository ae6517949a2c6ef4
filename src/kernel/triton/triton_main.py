"""Answers one request of stridefuzz's. Usage: triton_main.py compile|draft REQUEST REPLY"""

import importlib.util
import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any

from triton_draft import draft_all
from triton_load import Mistake


def answer(task: str, request: dict[str, Any]) -> Any:
    if task == "draft":
        return draft_all(request)
    if importlib.util.find_spec("triton") is None:
        install = f"{sys.executable} -m pip install triton"
        raise Mistake("source", f"this needs Triton; activate its environment, or run {install}")
    from triton_compile import compile_all

    return compile_all(request)


def watch_inputs() -> tuple[set[str], set[str]]:
    """Sets that collect the files and the variables that are read from now on."""
    files: set[str] = set()
    variables: set[str] = set()

    def note_file(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            files.add(os.fsdecode(arguments[0]))

    def look_up(environment: Any, name: Any) -> Any:
        variables.add(os.fsdecode(name))
        return plain_look_up(environment, name)

    sys.addaudithook(note_file)
    plain_look_up = type(os.environ).__getitem__
    type(os.environ).__getitem__ = look_up  # type: ignore[method-assign]
    return files, variables


def main() -> None:
    task, request, reply = sys.argv[1:]
    own = str(Path(__file__).parent)
    files, variables = watch_inputs()
    try:
        result = {"Ok": answer(task, json.loads(Path(request).read_bytes()))}
    except Mistake as mistake:
        result = {"Err": {"key": mistake.key, "message": str(mistake)}}
    except (Exception, SystemExit) as error:  # noqa: BLE001
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if not frame.filename.startswith((own, "<frozen"))]
        lines = traceback.format_list(theirs[-3:]) + traceback.format_exception_only(error)
        result = {"Err": {"key": "source", "message": "Python says:\n" + "".join(lines).rstrip()}}
    # Whatever was read may have shaped the code.
    modules = [vars(module).get("__file__") for module in list(sys.modules.values()) if module]
    files |= {file for file in modules if isinstance(file, str)}
    lasting = [file for file in files if not file.startswith((own, "/dev/", "/proc/", "/sys/"))]
    inputs = {"files": lasting, "variables": list(variables)}
    Path(reply).write_text(json.dumps({"result": result, "inputs": inputs}))


main()
