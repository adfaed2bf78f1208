"""The process that holds pyeryx, with a new instance of CPython for each run.

Programs inherit its stdout and stderr. After a run, each gets the request's mark and the outcome.
"""

import json
import math
import os
from functools import cache

import eryx

from course_lib.sandbox.child import Exit
from course_lib.sandbox.result import KILLED
from course_lib.sandbox.sources import sources_folder

FILE_BYTES = 16 * 2**20


def main() -> None:
    # Programs inherit stdin too, and must not read the requests.
    requests = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    eryx.Sandbox()  # a failure to load shows before we say that we are ready
    os.write(1, b"R")
    for request in requests:
        code, timeout, memory_bytes, mark = json.loads(request)
        outcome = json.dumps(execute(code, timeout, memory_bytes))
        for descriptor in 1, 2:
            os.write(descriptor, bytes.fromhex(mark) + outcome.encode("ascii") + b"\n")


@cache
def prelude() -> str:
    lines = ["helpers = {'__name__': 'sandbox'}"]
    for name in ("guest.py", "wasm_guest.py"):
        source = (sources_folder() / name).read_text(encoding="utf-8")
        lines.append(f"exec(compile({source!a}, '<sandbox>', 'exec'), helpers)")
    return "\n".join(lines)


def execute(code: str, timeout: float, memory_bytes: int) -> Exit:
    instance = eryx.Sandbox(
        resource_limits=eryx.ResourceLimits(
            execution_timeout_ms=math.ceil(timeout * 1000),
            max_memory_bytes=memory_bytes,
            max_vfs_bytes=FILE_BYTES,
        )
    )
    script = f"{prelude()}\nresult = helpers['run_adapted'](helpers['run_main'], {code!a})"
    try:
        outcome = instance.execute(script).result
    except eryx.TimeoutError:
        return KILLED, "time"
    except eryx.ResourceLimitError:
        return KILLED, "memory"
    except eryx.ExecutionError as error:
        if str(error).rstrip().endswith("MemoryError"):
            return 1, "memory"
        outcome = None
    match outcome:
        case [int(exit_code), bool(out_of_memory)]:
            return exit_code % 256, "memory" if out_of_memory else None
    # The error's text is the host's own stack, which is nothing for a model to read.
    os.write(2, b"The program crashed the interpreter.\n")
    return KILLED, None
