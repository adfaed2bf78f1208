"""Trying again: only after a transient error, a few times, a little later each time."""

import errno
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from course_lib import deadline
from course_lib.agent.stops import require_count
from course_lib.conversation import Model, ProviderError, Reply, Request
from course_lib.tools import ToolError

_T = TypeVar("_T")
# requests, httpx, urllib3, aiohttp and the SDKs each have error classes of their own, which
# derive from neither TimeoutError nor ConnectionError. They do agree on the words.
_NO_ANSWER = re.compile(
    r"Timeout|TimedOut|DeadlineExceeded|Connect(ion)?(Closed)?Error|NetworkError|Disconnected"
    r"|^(Remote)?ProtocolError|IncompleteRead|ChunkedEncodingError|ClientPayloadError"
    r"|BadStatusLine|SSLEOFError|ProxyError|gaierror|MaxRetryError"
)
_NO_ROUTE = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH)
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)


def is_transient(error: BaseException) -> bool:
    if isinstance(error, ProviderError | ToolError):
        return error.transient
    return is_unanswered(error)


def is_unanswered(error: BaseException, depth: int = 10) -> bool:
    """Whether `error`, or one behind it, is a timeout, a lost connection or a busy server."""
    if any(_NO_ANSWER.search(kind.__name__) for kind in type(error).__mro__):
        return True
    if isinstance(error, OSError) and error.errno in _NO_ROUTE:
        return True
    holders = (error, getattr(error, "response", None))
    statuses = [getattr(each, name, None) for each in holders for name in ("status_code", "status")]
    if any(status in _TRANSIENT_STATUSES for status in statuses):
        return True
    grouped = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    behind = (error.__cause__ or error.__context__, getattr(error, "reason", None), *grouped)
    return depth > 0 and any(
        is_unanswered(each, depth - 1) for each in behind if isinstance(each, BaseException)
    )


@dataclass(frozen=True, kw_only=True)
class Retry:
    attempts: int = 3  # the first try included: 1 turns retries off
    delay: float = 0.5  # seconds before the second try; it doubles each time
    max_delay: float = 30  # a provider that asks for a longer wait is not waited for

    def __post_init__(self) -> None:
        require_count("attempts", self.attempts)
        if self.delay < 0 or self.max_delay < 0:
            raise ValueError("Retry needs delays of 0 or more.")

    def call(self, work: Callable[[], _T], sleep: Callable[[float], None] = deadline.sleep) -> _T:
        backoff = self.delay
        for _ in range(self.attempts - 1):
            try:
                return work()
            except Exception as error:
                asked_for = getattr(error, "retry_after", None) or 0
                if not is_transient(error) or asked_for > self.max_delay:
                    raise
            # The jitter keeps a classroom of agents from all coming back at the same instant.
            sleep(asked_for or min(backoff, self.max_delay) * random.uniform(0.75, 1))
            backoff *= 2
        return work()


def retrying(model: Model, retry: Retry) -> Model:
    """`model`, asked again after a transient error."""

    def ask(request: Request) -> Reply:
        try:
            return model(request)
        except ProviderError:
            deadline.report(None)  # whatever text it had sent is void
            raise

    return lambda request: retry.call(lambda: ask(request))
