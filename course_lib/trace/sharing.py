"""Every request repeats the history, so a trace keeps one copy of each message for them all."""

import marshal
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from course_lib.conversation import Message, ToolSpec
from course_lib.trace.exchange import Exchange

T = TypeVar("T")


def share(exchange: Exchange, earlier: Iterable[Exchange]) -> Exchange:
    """An equal exchange, built from an earlier one's objects wherever it repeats them."""
    request, raw = exchange.request, exchange.raw_request
    if request is None or len(request.messages) < 2:  # a first request repeats no history
        return exchange
    recent = [(old.request, old.raw_request) for old in earlier]
    candidates = [(old, old_raw) for old, old_raw in reversed(recent) if old is not None]
    if not candidates:
        return exchange
    # Conversations may take turns on one connection: prefer the one that this request extends.
    old, old_raw = next(
        (pair for pair in candidates if _extends(request.messages, pair[0].messages)), candidates[0]
    )
    request = replace(
        request,
        messages=tuple(_reuse(request.messages, old.messages, _same_message)),
        tools=tuple(_reuse(request.tools, old.tools, _same_tool)),
        system=old.system if old.system == request.system else request.system,
    )
    if isinstance(raw, dict) and isinstance(old_raw, dict):
        raw = {key: _reuse_json(value, old_raw.get(key)) for key, value in raw.items()}
    return replace(exchange, request=request, raw_request=raw)


def same_json(one: Any, other: Any) -> bool:
    """Stricter than ==, which takes 1 for True and ignores the order of keys."""
    try:
        return one is other or marshal.dumps(one, 2) == marshal.dumps(other, 2)
    except ValueError:  # not plain data
        return False


def _extends(new: Sequence[Message], old: Sequence[Message]) -> bool:
    return 0 < len(old) <= len(new) and old[0] == new[0] and old[-1] == new[len(old) - 1]


def _reuse(new: Sequence[T], old: Sequence[T], same: Callable[[T, T], bool]) -> list[T]:
    reused = [known if same(item, known) else item for item, known in zip(new, old, strict=False)]
    return [*reused, *new[len(old) :]]


def _reuse_json(new: Any, old: Any) -> Any:
    if isinstance(new, list) and isinstance(old, list):
        return _reuse(new, old, same_json)
    return old if same_json(new, old) else new


def _same_message(one: Message, other: Message) -> bool:
    return one is other or (one == other and same_json(_json_parts(one), _json_parts(other)))


def _json_parts(message: Message) -> object:
    native = message.native and (message.native.protocol, message.native.parts)
    return native, [call.arguments for call in message.calls]


def _same_tool(one: ToolSpec, other: ToolSpec) -> bool:
    return one == other and same_json(one.parameters, other.parameters)
