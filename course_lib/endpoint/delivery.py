"""From a model's reply, or a fault, to the answer that the caller gets."""

from dataclasses import replace

from course_lib import wire
from course_lib.conversation import Json, ProviderError, Reply, Request
from course_lib.endpoint.answer import Answer, json_answer
from course_lib.endpoint.turn import Turn
from course_lib.faults.model import ModelFault
from course_lib.faults.provider import ProviderFault
from course_lib.faults.quirks import EchoCheck, Edit, Quirk


def apply_model_faults(turn: Turn, request: Request, reply: Reply) -> Reply:
    for fault in turn.faults(ModelFault):
        changed = fault.change(request, reply)
        if changed != reply:
            turn.applied_faults.append(fault.name)
        reply = changed
    return reply


def deliver(turn: Turn, request: Request, reply: Reply, echoes: EchoCheck) -> Answer:
    protocol, quirks = wire.PROTOCOLS[turn.protocol], turn.faults(Quirk)
    # LangGraph merges messages by id, so ids must differ even where a history moves on to
    # another connection.
    body = protocol.encode_reply(reply, request, f"{turn.number}_{len(request.messages)}")
    for quirk in quirks:
        _bend(turn, quirk.name, quirk.edit_body, [body])
    if quirks:
        reply = protocol.decode_reply(body)
    echoes.note(reply, quirks)
    turn.reply, turn.raw_reply = reply, body
    if not request.stream:
        return json_answer(200, body)

    events = list(protocol.stream_reply(body, request))
    for quirk in quirks:
        _bend(turn, quirk.name, quirk.edit_event, [e for e in events if isinstance(e, dict)])
    if failure := turn.failure():
        events = _break_off(turn, events, failure)
    frames = b"".join(map(wire.frame, events))
    return Answer(200, stream=[frames, failure.delay] if failure else [frames])


def _bend(turn: Turn, name: str, edit: Edit, parts: list[Json]) -> None:
    """The trace names a quirk only where it changed something."""
    before = repr(parts)
    for part in parts:
        edit(part)
    if repr(parts) != before:
        turn.applied_faults.append(name)


def failure_answer(turn: Turn, error: ProviderError) -> Answer:
    turn.error = error
    status, turn.raw_reply = wire.encode_error(turn.protocol, error)
    return json_answer(status, turn.raw_reply, wire.retry_headers(error) | turn.headers)


def injected_failure(turn: Turn, tokens: int) -> Answer | None:
    """The answer of a fault that comes before the model is asked, if one is due."""
    fault = turn.failure()
    if not fault or (fault.mid_stream and turn.request and turn.request.stream):
        return None
    error = _apply_failure(turn, fault)
    if fault.kind == "connection":
        return Answer(0, delay=fault.delay)
    if fault.kind == "context_overflow":
        error = wire.overflow_error(turn.protocol, tokens, tokens * 3 // 4)
    return failure_answer(turn, error)


def _apply_failure(turn: Turn, fault: ProviderFault) -> ProviderError:
    turn.applied_faults.append(fault.name)
    turn.error = ProviderError(fault.kind or "server", fault.message, retry_after=fault.retry_after)
    return turn.error


def _break_off(turn: Turn, events: list[Json | str], fault: ProviderFault) -> list[Json | str]:
    error = _apply_failure(turn, fault)
    turn.reply = turn.reply and replace(turn.reply, ending="cut_off")
    sent = events[: max(1, (len(events) - 1) // 2)]
    if fault.mid_stream == "error":
        sent.append(wire.PROTOCOLS[turn.protocol].stream_error(error, len(sent)))
    return sent
