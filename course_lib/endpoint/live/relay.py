"""A provider's stream, passed on as it arrives and put together for the trace."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import httpx2

from course_lib import wire
from course_lib.conversation import Json, ProviderError, Reply, estimate_tokens
from course_lib.endpoint.live.provider import Provider
from course_lib.endpoint.live.secret import Secret
from course_lib.endpoint.live.token_cap import Reservation
from course_lib.endpoint.turn import Turn
from course_lib.wire import assembly

MAX_EVENT_SIZE = 32_000_000


@dataclass
class _Event:
    name: str
    text: str  # the provider's own spelling, until `data` is changed
    data: Json

    def frame(self) -> bytes:
        lines = [f"event: {self.name}"] if self.name != "message" else []
        lines += [f"data: {line}" for line in (self.text or json.dumps(self.data)).split("\n")]
        return "\n".join([*lines, "", ""]).encode()


class Relay:
    """`accept` gets the whole reply and its body, and may raise ProviderError in its place."""

    def __init__(
        self,
        turn: Turn,
        response: httpx2.Response,
        provider: Provider,
        key: Secret,
        reservation: Reservation,
        accept: Callable[[Reply, Json], object],
    ) -> None:
        self._turn, self._response, self._provider = turn, response, provider
        self._key, self._reservation, self._accept = key, reservation, accept
        self._events: list[Json] = []
        self._last_text = ""
        self._closed = False

    def __iter__(self) -> Iterator[bytes]:
        held: list[_Event] = []
        try:
            for event in self._read():
                held.append(event)
                if self._may_spell_key(held) or assembly.is_closing(event.data):
                    continue
                self._last_text = (self._last_text + _text_of(held))[-10:]
                yield b"".join(map(_Event.frame, held))
                held.clear()
        except httpx2.HTTPError as error:
            self._turn.error = ProviderError("connection", self._provider.broke_off(error))
            held.append(self._error_event(self._turn.error))
        # The closing events wait for this, so that the trace is complete when the reply is.
        if rejection := self._finish("The provider's stream ended before the reply was finished."):
            held = [self._error_event(rejection)]
        yield b"".join(map(_Event.frame, held))

    def close(self) -> None:
        self._finish("The caller left before the stream's end.")

    def _error_event(self, error: ProviderError) -> _Event:
        data = wire.PROTOCOLS[self._turn.protocol].stream_error(error, len(self._events))
        return _Event(data.get("type", "message"), "", data)

    def _read(self) -> Iterator[_Event]:
        for sent in httpx2.EventSource(self._response, MAX_EVENT_SIZE):
            if sent.data.strip() == "[DONE]":
                yield _Event(sent.event, sent.data, {"type": "done"})
                return
            event = self._clean(sent)
            self._events.append(event.data)
            self._reservation.add_output(estimate_tokens(_text_of([event])))
            if not self._is_unasked_usage(event.data):
                yield event
            if assembly.is_last(event.data):
                return

    def _clean(self, sent: httpx2.ServerSentEvent) -> _Event:
        name = self._key.hide(sent.event)
        try:
            given = wire.parse_object(sent.data)
        except ValueError:
            return _Event(name, self._key.hide_echoes(sent.data) or " ", {})
        failed = assembly.error_of(given) is not None
        data = self._key.hide_echoes(given) if failed else self._key.hide(given)
        if failed:
            self._turn.error = assembly.error_of(data)
        return _Event(name, sent.data if data == given else "", data)

    def _is_unasked_usage(self, data: Json) -> bool:
        """The endpoint asked for this chunk. It would trip a caller that reads `choices[0]`."""
        options = (self._turn.body or {}).get("stream_options")
        asked = isinstance(options, dict) and options.get("include_usage")
        return not asked and data.get("choices") == [] and bool(data.get("usage"))

    def _may_spell_key(self, held: list[_Event]) -> bool:
        """Hides a key that is spread over several events, and says whether one has begun."""
        text = _text_of(held)
        clean = self._key.hide_rest(self._last_text, text)
        if clean != text:
            rest = clean
            for event in held:
                for holder, name in assembly.text_slots(event.data):
                    holder[name], rest, event.text = rest, "", ""
        return self._key.is_begun_by(self._last_text + clean)

    def _finish(self, if_cut_off: str) -> ProviderError | None:
        """Count and record the reply. Returns the error that is to end the stream, if any."""
        if self._closed:
            return None
        self._closed = True
        with self._reservation:
            self._response.close()
            rejection = self._assemble(if_cut_off)
        self._turn.record(200)
        return rejection

    def _assemble(self, if_cut_off: str) -> ProviderError | None:
        turn = self._turn
        turn.raw_reply = self._key.hide(assembly.assemble(turn.protocol, self._events))
        try:
            reply = wire.PROTOCOLS[turn.protocol].decode_reply(turn.raw_reply)
        except ProviderError:
            return None  # the estimate stands
        try:
            self._accept(reply, turn.raw_reply)
        except ProviderError as rejection:
            turn.error = rejection
            return rejection
        if reply.ending == "cut_off" and not turn.error:
            turn.error = ProviderError("connection", if_cut_off)
        return None


def _text_of(events: list[_Event]) -> str:
    slots = (slot for event in events for slot in assembly.text_slots(event.data))
    return "".join(holder[name] for holder, name in slots)
