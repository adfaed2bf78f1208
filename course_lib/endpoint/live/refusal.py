"""A provider's error on its way to the caller, with advice where a setting is to blame."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from course_lib import wire
from course_lib.conversation import ErrorKind, Json, ProtocolName, ProviderError
from course_lib.endpoint.answer import NO_RETRY, Answer, json_answer
from course_lib.endpoint.live.settings import Settings
from course_lib.endpoint.turn import Turn

_PASSED_HEADERS = re.compile(r"retry-after.*|x-should-retry|(x-)?request-id|.*-ratelimit-.*")
_BAD_KEY = re.compile(r"api.?key.{0,20}(not valid|invalid)|(valid|incorrect) api.?key", re.I)
_NO_MODEL = re.compile(
    r"model\b.{0,100}(not found|not exist)|(unknown|invalid|not a valid|no such) model", re.I
)
# Ollama's 400, and OpenRouter's 404.
_NO_TOOLS = re.compile(r"does not support tools|no endpoints found that support tool use", re.I)
# A gateway that knows the model, and has nobody to pass this request to.
_NO_ROUTE = re.compile(r"no (endpoints|allowed providers) (are )?(found|available)", re.I)


@dataclass
class Refusal(Exception):
    protocol: ProtocolName  # the provider's
    status: int
    error: ProviderError
    headers: dict[str, str]
    envelope: Json | None  # None where the body was no JSON object

    @property
    def lacks_model(self) -> bool:
        text = self.error.message
        if self.status == 404 and re.search(r"\bmodel\b", text, re.IGNORECASE):
            return True
        return self.status in (400, 404, 422) and bool(_NO_MODEL.search(text))

    @property
    def lacks_tools(self) -> bool:
        return bool(_NO_TOOLS.search(self.error.message))

    @property
    def lacks_route(self) -> bool:
        return self.status == 404 and bool(_NO_ROUTE.search(self.error.message))

    @property
    def blames_model(self) -> bool:
        """If so, the address was right, and no other way of asking will help."""
        return self.lacks_model or self.lacks_tools or self.lacks_route


def passed_headers(headers: Mapping[str, str], settings: Settings) -> dict[str, str]:
    passed = {name: value for name, value in headers.items() if _PASSED_HEADERS.fullmatch(name)}
    return dict(settings.key.hide_echoes(passed))


def read_refusal(
    protocol: ProtocolName, status: int, text: str, headers: Mapping[str, str], settings: Settings
) -> Refusal:
    try:
        # Gemini wraps its envelope in a list.
        body = wire.parse_object(text.strip().removeprefix("[").removesuffix("]"))
    except ValueError:
        envelope, detail = None, " ".join(settings.key.hide_echoes(text).split())[:300]
    else:
        envelope = detail = settings.key.hide_echoes(body)
    error = wire.decode_error(protocol, status, detail, headers)
    return Refusal(protocol, status, error, passed_headers(headers, settings), envelope)


def refusal_answer(turn: Turn, refusal: Refusal, settings: Settings) -> Answer:
    """In the caller's own protocol the status, envelope and headers stay as they came."""
    error, headers = refusal.error, refusal.headers
    if advice := _advice(refusal, settings):
        kind, sentence = advice
        said = " ".join(error.message.split())[:300].rstrip(".")
        error = ProviderError(kind, f'{sentence} (it said "{said}").')
    status, body = wire.encode_error(turn.protocol, error)
    if refusal.protocol == turn.protocol:
        status, body = refusal.status, refusal.envelope or body
        if advice:
            detail = body.get("error")
            fields = detail if isinstance(detail, dict) else {}
            body = body | {"error": fields | {"message": error.message}}
    elif error.kind == "out_of_money":
        headers = NO_RETRY
    elif error.kind == "context_overflow" and turn.protocol == "anthropic":
        body["error"]["message"] = f"prompt is too long: {error.message}"
    turn.error, turn.raw_reply = error, body
    return json_answer(status, body, headers)


def _advice(refusal: Refusal, settings: Settings) -> tuple[ErrorKind, str] | None:
    host, variables, error = settings.host, settings.variables, refusal.error
    if error.kind == "bad_key" or (refusal.status in (400, 403) and _BAD_KEY.search(error.message)):
        if not settings.key:
            return "bad_key", f"{host} wants a key: {settings.where_to_put_a_key}"
        return "bad_key", f"{host} refused the key: correct {variables[settings.key_name]}"
    if refusal.lacks_tools:
        change = f"set {variables['CHAT_MODEL']} to a model that does"
        return "invalid_request", f"{settings.model} does not call tools: {change}"
    if refusal.lacks_route:
        change = f"do what it says, or set {variables['CHAT_MODEL']} to another"
        return "not_found", f"{host} has no provider of {settings.model} for this request: {change}"
    if refusal.lacks_model:
        change = f"set {variables['CHAT_MODEL']} to one that it has"
        return "not_found", f"{host} has no model {settings.model}: {change}"
    if refusal.status in (404, 405) and not error.param:
        change = f"correct {variables['LLM_BASE_URL']}, or COURSE_LLM"
        return "not_found", f"{host} has no {settings.provider} API at that address: {change}"
    return None
