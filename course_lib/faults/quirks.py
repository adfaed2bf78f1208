"""Quirks reported of compatible servers (Ollama, vLLM, DeepSeek, Qwen, Gemini).

The reply means the same, and its JSON is a little off. Where a protocol lacks the field that a
quirk bends, the quirk does nothing.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Unpack

from course_lib.conversation import Json, Message, ProviderError, Reply, Request
from course_lib.faults.schedule import Schedule, When

Edit = Callable[[Json], None]


def _unchanged(data: Json) -> None:
    pass


@dataclass(frozen=True)
class Quirk:
    name: str
    schedule: Schedule = field(repr=False)
    edit_body: Edit = field(default=_unchanged, repr=False)
    edit_event: Edit = field(default=_unchanged, repr=False)
    # Text that the quirk adds to a reply with calls, and that later requests must bring back.
    echoed: str = ""


def _calls(body: Json) -> Iterator[tuple[Json, str]]:
    """Each call in a reply of any protocol, with the key of its id."""
    for message in _chat_messages(body):
        yield from ((call, "id") for call in message.get("tool_calls", ()))
    yield from ((b, "id") for b in body.get("content", ()) if b["type"] == "tool_use")
    yield from ((i, "call_id") for i in body.get("output", ()) if i["type"] == "function_call")


def _chat_messages(body: Json) -> list[Json]:
    return [choice["message"] for choice in body.get("choices", ())]


def _each_call(
    name: str, edit: Callable[[Json, str], object], when: When, echoed: str = ""
) -> Quirk:
    def edit_body(body: Json) -> None:
        for call, id_key in _calls(body):
            edit(call, id_key)

    return Quirk(name, Schedule(name, **when), edit_body, echoed=echoed)


def _wrong_reason(name: str, with_calls: bool, anthropic: str, chat: str, when: When) -> Quirk:
    def edit_body(body: Json) -> None:
        if any(_calls(body)) != with_calls:
            return
        if body.get("stop_reason") in ("end_turn", "tool_use"):
            body["stop_reason"] = anthropic
        for choice in body.get("choices", ()):
            if choice["finish_reason"] in ("stop", "tool_calls"):
                choice["finish_reason"] = chat

    return Quirk(name, Schedule(name, **when), edit_body)


def stop_beside_calls(**when: Unpack[When]) -> Quirk:
    """The reply has calls, and its stop reason says that the model is done."""
    return _wrong_reason("stop_beside_calls", True, "end_turn", "stop", when)


def tool_reason_without_call(**when: Unpack[When]) -> Quirk:
    """The stop reason announces calls, and there are none."""
    return _wrong_reason("tool_reason_without_call", False, "tool_use", "tool_calls", when)


def empty_call_ids(**when: Unpack[When]) -> Quirk:
    """Every call has the id ""."""
    return _each_call("empty_call_ids", lambda call, key: call.update({key: ""}), when)


def missing_call_ids(**when: Unpack[When]) -> Quirk:
    """No call has an id."""
    return _each_call("missing_call_ids", lambda call, key: call.pop(key, None), when)


def shared_call_ids(**when: Unpack[When]) -> Quirk:
    """Every call has the same id."""
    return _each_call("shared_call_ids", lambda call, key: call.update({key: "call_0"}), when)


def empty_arguments(**when: Unpack[When]) -> Quirk:
    """A call without arguments has "" where "{}" belongs."""

    def blank(call: Json, id_key: str) -> None:
        holder = call.get("function", call)
        if holder.get("arguments") == "{}":
            holder["arguments"] = ""

    return _each_call("empty_arguments", blank, when)


def empty_call_list(**when: Unpack[When]) -> Quirk:
    """A reply without calls has `tool_calls: []`, which is refused when it is sent back."""

    def edit_body(body: Json) -> None:
        for message in _chat_messages(body):
            message.setdefault("tool_calls", [])

    return Quirk("empty_call_list", Schedule("empty_call_list", **when), edit_body)


def _each_streamed_call(name: str, edit: Callable[[Json], object], when: When) -> Quirk:
    def edit_event(event: Json) -> None:
        for choice in event.get("choices", ()):
            for call in choice["delta"].get("tool_calls", ()):
                edit(call)

    return Quirk(name, Schedule(name, **when), edit_event=edit_event)


def stream_without_index(**when: Unpack[When]) -> Quirk:
    """Streamed calls do not say which call a piece belongs to."""
    return _each_streamed_call("stream_without_index", lambda call: call.pop("index", None), when)


def stream_index_zero(**when: Unpack[When]) -> Quirk:
    """Every streamed call claims to be the first."""
    return _each_streamed_call("stream_index_zero", lambda call: call.update(index=0), when)


def reasoning_content(**when: Unpack[When]) -> Quirk:
    """The message has `reasoning_content`. A request that leaves it out later is refused."""
    reasoning = "A tool can tell me this."

    def edit_body(body: Json) -> None:
        for message in _chat_messages(body):
            message["reasoning_content"] = reasoning

    schedule = Schedule("reasoning_content", **when)
    return Quirk("reasoning_content", schedule, edit_body, echoed=reasoning)


def extra_content(**when: Unpack[When]) -> Quirk:
    """Each call has `extra_content`. A request that leaves it out later is refused."""
    signature = "c2lnbmVkLXRob3VnaHQ"
    extra = {"thought_signature": signature}
    return _each_call(
        "extra_content", lambda call, _: call.update(extra_content=extra), when, signature
    )


class EchoCheck:
    """Remembers which turns carried a field that the server wants to see again."""

    def __init__(self) -> None:
        self._echoed: dict[str, list[Quirk]] = {}

    def note(self, reply: Reply, quirks: list[Quirk]) -> None:
        echoed = [q for q in quirks if q.echoed and _holds(reply.message, q.echoed)]
        if echoed and reply.calls:
            self._echoed[repr(reply.calls)] = echoed
        elif self._echoed:
            self._echoed.pop(repr(reply.calls), None)

    def check(self, request: Request) -> None:
        for message in request.messages if self._echoed else ():
            for quirk in self._echoed.get(repr(message.calls), ()):
                if not _holds(message, quirk.echoed):
                    raise ProviderError(
                        "invalid_request",
                        f"The `{quirk.name}` of the turn that made {message.calls[0].id} must be"
                        " passed back unchanged.",
                    )


def _holds(message: Message, text: str) -> bool:
    return message.native is not None and text in repr(message.native.parts)
