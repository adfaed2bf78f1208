"""Each provider's JSON, to and from `conversation`. No I/O.

The three protocol packages offer the same functions; `PROTOCOLS` picks one by name.
"""

from collections.abc import Iterator
from typing import Protocol

from course_lib.conversation import Json, ProtocolName, ProviderError, Reply, Request
from course_lib.wire import anthropic, chat, responses
from course_lib.wire.anthropic.thinking import prefix_digests, without_thinking
from course_lib.wire.errors import (
    decode_error,
    encode_error,
    error_in,
    overflow_error,
    retry_headers,
)
from course_lib.wire.events import frame
from course_lib.wire.fields import TOOL_NAME, parse_arguments, parse_object
from course_lib.wire.pairing import find_broken_pair


class Wire(Protocol):
    PATH: str

    def decode_request(self, body: Json) -> Request:
        """Raises ProviderError for a body of the wrong shape."""

    def check_request(self, body: Json, request: Request) -> None:
        """Raises ProviderError for a well-formed request that the real API refuses."""

    def encode_request(self, request: Request) -> Json: ...
    def decode_reply(self, body: Json) -> Reply: ...
    def encode_reply(self, reply: Reply, request: Request, serial: str) -> Json: ...
    def stream_reply(self, body: Json, request: Request) -> Iterator[Json | str]:
        """The events that deliver an encoded reply."""

    def stream_error(self, error: ProviderError, position: int) -> Json:
        """The event that ends a stream with an error."""


PROTOCOLS: dict[ProtocolName, Wire] = {"anthropic": anthropic, "chat": chat, "responses": responses}

__all__ = [
    "PROTOCOLS",
    "TOOL_NAME",
    "anthropic",
    "chat",
    "decode_error",
    "encode_error",
    "error_in",
    "find_broken_pair",
    "frame",
    "overflow_error",
    "parse_arguments",
    "parse_object",
    "prefix_digests",
    "responses",
    "retry_headers",
    "without_thinking",
]
