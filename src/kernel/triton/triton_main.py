"""Answers one request of stridefuzz's. Usage: triton_main.py compile|draft REQUEST REPLY"""

import importlib.util
import json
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


def main() -> None:
    task, request, reply = sys.argv[1:]
    own = str(Path(__file__).parent)
    try:
        result = {"Ok": answer(task, json.loads(Path(request).read_bytes()))}
    except Mistake as mistake:
        result = {"Err": {"key": mistake.key, "message": str(mistake)}}
    except (Exception, SystemExit) as error:  # noqa: BLE001
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if not frame.filename.startswith((own, "<frozen"))]
        lines = traceback.format_list(theirs[-3:]) + traceback.format_exception_only(error)
        result = {"Err": {"key": "source", "message": "Python says:\n" + "".join(lines).rstrip()}}
    # Whatever was imported may have shaped the code.
    files = [vars(module).get("__file__") for module in list(sys.modules.values()) if module]
    imported = [file for file in files if isinstance(file, str) and not file.startswith(own)]
    Path(reply).write_text(json.dumps({"result": result, "files": imported}))


main()
