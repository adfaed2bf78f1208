"""`Trace.load` on ten times the steps: the time for each step. 1.0 is linear."""

import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

from course_lib import Message, Reply, Request, ToolCall, Trace, wire
from course_lib.trace import Exchange

SHORT, LONG = 100, 1000
MAX_RATIO = 1.5  # linear, with room for noise and for the garbage collector


def trace_of(steps: int) -> Trace:
    encode = wire.PROTOCOLS["chat"].encode_request
    history, raw, exchanges = [Message("user", "Read every page.")], [], []
    for number in range(steps):
        raw = raw + encode(Request(tuple(history[len(raw) :])))["messages"]
        reply = Reply(calls=(ToolCall("read", {"page": number}, f"call_{number}"),))
        request = Request(tuple(history))
        exchanges.append(Exchange("chat", request, reply, raw_request={"messages": raw}))
        history += [reply.message, Message("tool", f"Page {number}", call_id=f"call_{number}")]
    return Trace(exchanges)


def seconds_per_step(steps: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        trace_of(steps).save(path := Path(folder, "run.jsonl"))
        load = partial(Trace.load, path)
        return min(timeit.repeat(load, "import gc; gc.enable()", number=1, repeat=5)) / steps


def main() -> int:
    ratio = seconds_per_step(LONG) / seconds_per_step(SHORT)
    print(f"A step at {LONG} steps over one at {SHORT}: {ratio:.2f}; the target is {MAX_RATIO}.")
    return int(ratio > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
