"""An address whose model is real: check the caller, faults, the token cap, forward, record."""

import json
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import replace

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
from course_lib.endpoint.answer import CAP_HEADER, NO_RETRY, Answer, error_answer, json_answer
from course_lib.endpoint.delivery import apply_model_faults, deliver, injected_failure
from course_lib.endpoint.live.budget import BUDGET, Bill
from course_lib.endpoint.live.outgoing import Outgoing
from course_lib.endpoint.live.provider import BrokenOff, Provider, is_stream
from course_lib.endpoint.live.refusal import Refusal, passed_headers, refusal_answer
from course_lib.endpoint.live.relay import Relay
from course_lib.endpoint.live.settings import Settings
from course_lib.endpoint.live.translation import translate_reply
from course_lib.endpoint.offline import is_mock_only
from course_lib.endpoint.route import Route
from course_lib.endpoint.turn import Fault, Turn
from course_lib.mock.generation import finish_reply
from course_lib.trace import Trace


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
        BUDGET.cap = settings.token_cap

    def answer(self, protocol: ProtocolName, raw: bytes, headers: Mapping[str, str]) -> Answer:
        offered = (headers.get("x-api-key", ""), headers.get("authorization", ""))
        tokens = (text.removeprefix("Bearer ").encode() for text in offered)
        if any(secrets.compare_digest(token, self.api_key.encode()) for token in tokens):
            return super().answer(protocol, raw, headers)
        # A stranger's request is not recorded, and moves neither a fault nor a cap.
        message = "A connection to a real model takes only its own token: pass api_key=llm.api_key."
        return error_answer(protocol, ProviderError("bad_key", message))

    def _parse(self, raw: bytes) -> Json:
        """A tool may have read `.env`. Neither the model nor the trace gets the key."""
        return dict(self._settings.key.hide(super()._parse(raw)))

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
        return self._forward(turn, _open_bill(turn, tokens))

    def _forward(self, turn: Turn, bill: Bill) -> Answer:
        try:
            outgoing, response = self._provider.send(turn)
            headers = passed_headers(response.headers, self._settings)
            if outgoing.body.get("stream") and is_stream(response):
                relay = Relay(turn, response, self._provider, self._settings.key, bill)
                return Answer(200, stream=relay, headers=headers, on_close=relay.close)
            return replace(self._whole(turn, outgoing, response, bill), headers=headers)
        except BrokenOff:
            raise
        except Refusal as refusal:
            bill.charge(0)
            return refusal_answer(turn, refusal, self._settings)
        except ProviderError:
            bill.charge(0)
            raise

    def _whole(
        self, turn: Turn, outgoing: Outgoing, response: httpx2.Response, bill: Bill
    ) -> Answer:
        body = self._provider.read_body(outgoing, response)
        # Some servers answer a request for a stream in one piece.
        as_it_came = outgoing.untouched and not (turn.request and turn.request.stream)
        try:
            reply = wire.PROTOCOLS[outgoing.protocol].decode_reply(body)
        except ProviderError as error:
            bill.charge(bill.input_estimate + estimate_tokens(json.dumps(body)))
            if not as_it_came:
                message = f"{self._settings.host} sent no usable reply: {error}"
                raise BrokenOff("server", message) from None
        else:
            reply = bill.settle(turn, reply)
            self._provider.memory.note(reply)
            if not as_it_came:
                return self._rework(turn, outgoing, reply)
        turn.raw_reply = body
        return json_answer(response.status_code, body)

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


def _open_bill(turn: Turn, tokens: int) -> Bill:
    if bill := BUDGET.open_bill(tokens):
        return bill
    turn.headers = NO_RETRY | {CAP_HEADER: "tokens"}
    raise ProviderError(
        "invalid_request",
        f"This kernel has spent {BUDGET.spent:,} tokens on real models, and its cap is"
        f" {BUDGET.cap:,}. If no loop has run away, raise the cap: set"
        f" COURSE_TOKEN_CAP={2 * BUDGET.spent} in .env (or in os.environ, which wins), and call"
        " connect() again.",
    )
