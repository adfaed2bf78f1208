"""Errors as each provider sends them: a status, an envelope and retry headers."""

import math
import re
from collections.abc import Mapping

from course_lib.conversation import ErrorKind, Json, ProtocolName, ProviderError

_ANTHROPIC: dict[ErrorKind, tuple[int, str]] = {
    "invalid_request": (400, "invalid_request_error"),
    "context_overflow": (400, "invalid_request_error"),
    "bad_key": (401, "authentication_error"),
    "out_of_money": (402, "billing_error"),
    "forbidden": (403, "permission_error"),
    "not_found": (404, "not_found_error"),
    "too_large": (413, "request_too_large"),
    "rate_limit": (429, "rate_limit_error"),
    "server": (500, "api_error"),
    "connection": (502, "api_error"),
    "overloaded": (529, "overloaded_error"),
}
_OPENAI: dict[ErrorKind, tuple[int, str, str | None]] = {
    "invalid_request": (400, "invalid_request_error", None),
    "context_overflow": (400, "invalid_request_error", "context_length_exceeded"),
    "bad_key": (401, "invalid_request_error", "invalid_api_key"),
    "forbidden": (403, "invalid_request_error", None),
    "not_found": (404, "invalid_request_error", None),
    "too_large": (413, "invalid_request_error", "request_too_large"),
    "rate_limit": (429, "requests", "rate_limit_exceeded"),
    "out_of_money": (429, "insufficient_quota", "insufficient_quota"),
    "server": (500, "server_error", None),
    "connection": (502, "server_error", None),
    "overloaded": (503, "server_error", "server_is_overloaded"),
}
_BY_LABEL = {name: status for status, name in reversed(_ANTHROPIC.values())} | {
    code: status for status, _, code in _OPENAI.values() if code
}
_BY_STATUS: dict[int, ErrorKind] = {
    401: "bad_key",
    402: "out_of_money",
    403: "forbidden",
    404: "not_found",
    408: "connection",
    409: "server",
    413: "too_large",
    429: "rate_limit",
    503: "overloaded",
    529: "overloaded",
}
# Most servers have no code for these two, so the wording is all there is to go by.
_OVERFLOW = re.compile(
    r"context[ _](length|window|size|limit)"
    r"|(maximum|range of) (allowed )?(prompt|input|model) length|length of the messages"
    r"|(prompt|input|message)s?`? (token|length).{0,50}(exceed|supports up to|must be <)"
    r"|(prompt|input) (is )?too long|(prompt|request) exceed.{0,12}(max length|token limit)",
    re.IGNORECASE,
)
_OUT_OF_MONEY = re.compile(
    r"insufficient_quota|spend_limit_reached|credit balance is too low|arrearage"
    r"|reached your specified .{0,30}usage limits",
    re.IGNORECASE,
)


def encode_error(protocol: ProtocolName, error: ProviderError) -> tuple[int, Json]:
    if protocol == "anthropic":
        status, name = _ANTHROPIC[error.kind]
        return status, {"type": "error", "error": {"type": name, "message": error.message}}
    status, name, code = _OPENAI[error.kind]
    detail = {"message": error.message, "type": name, "param": error.param, "code": code}
    return status, {"error": detail}


def retry_headers(error: ProviderError) -> dict[str, str]:
    if error.retry_after is None:
        return {}
    return {
        "retry-after": f"{error.retry_after:g}",
        "retry-after-ms": f"{error.retry_after * 1000:.0f}",
    }


def decode_error(
    protocol: ProtocolName, status: int, body: object, headers: Mapping[str, str]
) -> ProviderError:
    """Any failed response, also one from a proxy or a server with an envelope of its own."""
    detail = body.get("error", body) if isinstance(body, dict) else body
    fields = detail if isinstance(detail, dict) else {}
    message = str(fields.get("message") or detail or f"HTTP {status}")[:2000]
    labels = [fields.get(name) for name in ("type", "code", "error_code", "details")]
    wait = _seconds(headers.get("retry-after-ms"), 1000) or _seconds(headers.get("retry-after"), 1)

    kind = _BY_STATUS.get(status, "server" if status >= 500 else "invalid_request")
    if _OUT_OF_MONEY.search(f"{labels} {message}"):  # as a 400 or a 429, more often than a 402
        kind = "out_of_money"
    elif kind == "invalid_request" and _OVERFLOW.search(f"{labels} {message}"):
        kind = "context_overflow"
    param = fields.get("param")
    error = ProviderError(kind, message, param if isinstance(param, str) else None, wait)
    error.should_retry = {"true": True, "false": False}.get(headers.get("x-should-retry", ""))
    return error


def error_in(
    protocol: ProtocolName, body: Json, headers: Mapping[str, str]
) -> ProviderError | None:
    """The error in a body or an event that came with status 200, as a gateway's may."""
    match body:
        case {"error": detail} | {"response": {"error": detail}} if detail:
            pass
        case {"choices": [{"error": detail}, *_]} if detail:
            pass
        case {"type": "error" | "response.failed"} | {"object": "error"}:
            detail = body
        case _:
            return None
    fields = detail if isinstance(detail, dict) else {}
    labels = [str(fields.get(name)) for name in ("code", "status", "status_code", "type")]
    meant = (int(s) if re.fullmatch(r"[45]\d\d", s) else _BY_LABEL.get(s) for s in labels)
    status = next(filter(None, meant), 400 if _OVERFLOW.search(str(detail)) else 500)
    return decode_error(protocol, status, {"error": detail}, headers)


def _seconds(header: str | None, per_second: int) -> float | None:
    try:
        value = float(header or "") / per_second
    except ValueError:
        return None
    return value if math.isfinite(value) and value >= 0 else None


def overflow_error(protocol: ProtocolName, tokens: int, window: int) -> ProviderError:
    if protocol == "anthropic":
        message = f"prompt is too long: {tokens} tokens > {window} maximum"
    else:
        message = (
            f"This model's maximum context length is {window} tokens. However, your messages"
            f" resulted in {tokens} tokens. Please reduce the length of the messages."
        )
    return ProviderError(
        "context_overflow", message, "input" if protocol == "responses" else "messages"
    )
