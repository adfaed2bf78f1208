"""An address whose model is real: check the caller, faults, the token cap, forward, record."""

import json
import secrets
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import httpx2

from course_lib import wire
from course_lib.conversation import (
    Json,
    ProtocolName,
    ProviderError,
    Reply,
    estimate_request,
    estimate_tokens,
)
from course_lib.endpoint.answer import Answer, error_answer, json_answer
from course_lib.endpoint.delivery import apply_model_faults, deliver, injected_failure
from course_lib.endpoint.live.outgoing import Outgoing, output_limit_of
from course_lib.endpoint.live.provider import BrokenOff, Provider, is_stream
from course_lib.endpoint.live.refusal import Refusal, passed_headers, refusal_answer
from course_lib.endpoint.live.relay import Relay
from course_lib.endpoint.live.settings import Settings
from course_lib.endpoint.live.token_cap import TOKEN_CAP, Reservation
from course_lib.endpoint.live.translation import translate_reply
from course_lib.endpoint.offline import is_mock_only
from course_lib.endpoint.route import Route
from course_lib.endpoint.turn import Fault, Turn
from course_lib.mock.generation import finish_reply
from course_lib.trace import Trace

# How providers refuse an output limit beyond the model's, the window's or the account's.
_TOO_MUCH_OUTPUT = ("invalid_request", "context_overflow", "too_large", "out_of_money")


class LiveRoute(Route):
    def __init__(
        self,
        settings: Settings,
        faults: Iterable[Fault],
        trace: Trace,
        max_requests: int | None,
        context_window: int | None,
    ) -> None:
        super().__init__(faults, trace, max_requests, context_window)
        self._settings = settings
        self._provider = Provider(settings)
        self.api_key = f"course-{secrets.token_hex(16)}"
        TOKEN_CAP.limit = settings.token_cap

    def answer(self, protocol: ProtocolName, raw: bytes, headers: Mapping[str, str]) -> Answer:
        offered = (headers.get("x-api-key", ""), headers.get("authorization", ""))
        tokens = (text.removeprefix("Bearer ").encode() for text in offered)
        if any(secrets.compare_digest(token, self.api_key.encode()) for token in tokens):
            return super().answer(protocol, raw, headers)
        # A stranger's request is not recorded, and moves neither a fault nor a cap.
        message = "A connection to a real model takes only its own token: pass api_key=llm.api_key."
        return error_answer(protocol, ProviderError("bad_key", message))

    def _parse(self, raw: bytes) -> Json:
        """A tool may have read `.env`. Neither the model nor the trace gets a key from it."""
        body = super()._parse(raw)
        for key in (self._settings.key, *self._settings.other_keys):
            body = key.hide(body)
        return body

    def _respond(self, turn: Turn) -> Answer:
        if is_mock_only():
            raise ProviderError(
                "forbidden",
                "No real model is called during a check. Use the client and the model that your"
                " function is given, not the notebook's own.",
            )
        if turn.request is None and turn.body is not None:
            # Beyond the course's vocabulary, but the provider may know it.
            tokens = estimate_tokens(json.dumps(turn.body))
        else:
            _, request = turn.readable()
            self._echoes.check(request)
            tokens = estimate_request(request)
        self._check_window(turn, tokens)
        if failure := injected_failure(turn, tokens):
            return failure
        reservation = TOKEN_CAP.reserve(turn, tokens, output_limit_of(turn, self._settings))
        with ExitStack() as in_flight:
            in_flight.enter_context(reservation)
            answer = self._forward(turn, reservation)
            if answer.on_close:  # a stream that is still arriving ends its reservation itself
                in_flight.pop_all()
            return answer

    def _forward(self, turn: Turn, reservation: Reservation) -> Answer:
        try:
            outgoing, response = self._send(turn, reservation)
            headers = passed_headers(response.headers, self._settings)
            if outgoing.body.get("stream") and is_stream(response):
                key, accept = self._settings.key, partial(self._accept, turn, reservation)
                relay = Relay(turn, response, self._provider, key, reservation, accept)
                return Answer(200, stream=relay, headers=headers, on_close=relay.close)
            body = self._provider.read_body(outgoing, response)
        except BrokenOff:
            raise
        except Refusal as refusal:
            reservation.charge(0)
            return refusal_answer(turn, refusal, self._settings)
        except ProviderError:
            reservation.charge(0)
            raise
        return replace(self._whole(turn, outgoing, body, reservation), headers=headers)

    def _send(self, turn: Turn, reservation: Reservation) -> tuple[Outgoing, httpx2.Response]:
        try:
            return self._provider.send(turn, reservation.lowered_limit)
        except Refusal as refusal:
            is_ours = reservation.lowered_limit and output_limit_of(turn, self._settings) is None
            if not is_ours or refusal.error.kind not in _TOO_MUCH_OUTPUT:
                raise
        reservation.lowered_limit = None  # a model that cannot write that much needs no limit
        return self._provider.send(turn, None)

    def _whole(
        self, turn: Turn, outgoing: Outgoing, body: Json, reservation: Reservation
    ) -> Answer:
        # Some servers answer a request for a stream in one piece.
        as_it_came = outgoing.untouched and not (turn.request and turn.request.stream)
        try:
            reply = wire.PROTOCOLS[outgoing.protocol].decode_reply(body)
        except ProviderError as error:
            reservation.add_output(estimate_tokens(json.dumps(body)))
            if not as_it_came:
                message = f"{self._settings.host} sent no usable reply: {error}"
                raise BrokenOff("server", message) from None
        else:
            counted = self._accept(turn, reservation, reply, body)
            if not as_it_came:
                return self._rework(turn, outgoing, counted)
        turn.raw_reply = body
        return json_answer(200, body)

    def _accept(self, turn: Turn, reservation: Reservation, reply: Reply, body: Json) -> Reply:
        """Count a reply. Raises ProviderError where it is not the reply that was asked for."""
        counted = reservation.settle(turn, reply)
        if turn.request and not self._settings.is_official_api:
            read = reply.usage.input_tokens
            self._provider.prompt_counts.check(turn.request, read, body, self._settings.roots[0])
        self._provider.memory.note(counted)
        return counted

    def _rework(self, turn: Turn, outgoing: Outgoing, reply: Reply) -> Answer:
        """From here on a real reply is treated like one of the mock's."""
        request = turn.readable()[1]
        if outgoing.protocol != turn.protocol:
            reply = translate_reply(request, reply, self._provider.memory)
        changed = replace(apply_model_faults(turn, request, reply), usage=reply.usage)
        if changed.thinking and not reply.thinking:
            changed = replace(changed, native=None)  # the provider's layout has no place for it
        finished = finish_reply(request, changed, reply.usage.input_tokens)
        return deliver(turn, request, finished, self._echoes)
