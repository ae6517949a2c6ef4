"""Runs an adapter's script, and puts requests to its `answer`. `process.rs` is the other end."""

import faulthandler
import json
import os
import struct
import sys
from typing import Any

BATCH = struct.Struct("<QQ")
REPLY = struct.Struct("<QQQ")
ANSWERED, RAISED, DECLINED = range(3)


def serve(replies: int, done: int, script: str) -> None:
    # The library must not read the requests as its own input.
    requests = os.fdopen(os.dup(0), "rb", buffering=1 << 16)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    faulthandler.enable()
    decode = json.JSONDecoder().raw_decode
    adapter: dict[str, Any] = {"__name__": "adapter"}
    exec(script, adapter)  # noqa: S102 - the script is part of the program that started this
    answer = adapter["answer"]

    while header := requests.read(BATCH.size):
        text_size, data_size = BATCH.unpack(header)
        batch, _ = decode(requests.read(text_size).decode())
        data = memoryview(requests.read(data_size))
        for request, start, end in batch:
            try:
                status, (value, output) = ANSWERED, answer(request, data[start:end])
            except NotImplementedError as error:
                status, value, output = DECLINED, str(error), b""
            except Exception as error:  # noqa: BLE001 - a library may refuse with any of them
                status, value, output = RAISED, f"{type(error).__name__}: {error}", b""
            text = b"null" if value is None else json.dumps(value).encode()
            # Written at once, so that a crash in the next request does not take it along.
            os.writev(replies, (REPLY.pack(status, len(text), len(output)), text, output))
            if status != ANSWERED:
                break
        os.write(done, b".")


serve(int(sys.argv.pop(1)), int(sys.argv.pop(1)), os.environ.pop("STRIDEFUZZ_ADAPTER"))
