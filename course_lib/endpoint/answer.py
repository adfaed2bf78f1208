"""What the server is to send, with no sockets in sight."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from course_lib import wire
from course_lib.conversation import ProtocolName, ProviderError

# Marks the answer that ends a runaway loop: see `clients.CapHook`.
CAP_HEADER = "x-course-cap"
NO_RETRY = {"x-should-retry": "false"}


class CapReached(BaseException):
    """A connection's request cap, or the kernel's token cap, was reached.

    It is no `Exception`, so it gets past the `except Exception` that kept the loop going.
    """


class NotRecorded(CapReached):
    """A recording has no reply to this request. No loop may take that for a model's failure."""


@dataclass(frozen=True)
class Answer:
    status: int  # 0 hangs up
    body: bytes = b""
    # A stream instead of a body: bytes are sent at once, and a number is a pause in seconds.
    stream: Iterable[bytes | float] | None = None
    headers: dict[str, str] = field(default_factory=dict)
    delay: float = 0
    # Called when the answer has been sent, or the client has left before its end.
    on_close: Callable[[], None] | None = None


def json_answer(status: int, body: object, headers: dict[str, str] | None = None) -> Answer:
    return Answer(status, json.dumps(body).encode(), headers=headers or {})


def error_answer(protocol: ProtocolName, error: ProviderError) -> Answer:
    status, envelope = wire.encode_error(protocol, error)
    return json_answer(status, envelope, wire.retry_headers(error))
