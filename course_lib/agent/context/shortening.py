"""What Trim and Offload share: every long result passes through them once, in a fixed order."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import ClassVar

from course_lib.agent.context.markup import html_to_text, is_html
from course_lib.agent.counts import require_count
from course_lib.agent.hooks import Hook
from course_lib.agent.loop import Run
from course_lib.conversation import Message, ToolCall

_SHORTEST = 300  # characters: room for a notice and a little of the result


def head_and_tail(text: str, max_chars: int) -> str:
    """At most `max_chars` characters, with a notice in the place of the middle."""
    if len(text) <= max_chars:
        return text
    notice = "\n[... {:,} characters left out ...]\n"
    room = max_chars - len(notice.format(len(text)))
    head, tail = text[: room - room // 2], text[len(text) - room // 2 :]
    return head + notice.format(len(text) - room) + tail


class Shortener(Hook, ABC):
    """Brings each result down to `max_chars`. One that fits is left exactly as it is."""

    discards: ClassVar[bool]

    def __init__(self, max_chars: int, keep_html: bool) -> None:
        require_count("max_chars", max_chars, _SHORTEST)
        self.max_chars = max_chars
        self.keep_html = keep_html

    @abstractmethod
    def _shorten(self, run: Run, call: ToolCall, text: str) -> str: ...

    def apply(self, run: Run, call: ToolCall, text: str) -> str:
        if len(text) > self.max_chars and not self.keep_html and is_html(text):
            text = html_to_text(text) or "(The page has no text.)"
        return self._shorten(run, call, text) if len(text) > self.max_chars else text

    def after_call(self, run: Run, call: ToolCall, result: Message) -> Message:
        return _shortened(run, call, result)

    def before_request(self, run: Run) -> None:
        shorten_history(run)


def shorten_history(run: Run) -> None:
    """Catch results that missed `after_call`: a stopped run records them as they are."""
    limit = min((shortener.max_chars for shortener in _shorteners(run)), default=math.inf)
    calls: dict[str, ToolCall] = {}
    for position, message in enumerate(run.history):
        calls.update((call.id, call) for call in message.calls)
        if message.call_id in calls and len(message.text) > limit:
            run.history[position] = _shortened(run, calls[message.call_id], message)


def _shorteners(run: Run) -> list[Shortener]:
    """Those that save a text go before those that cut it, whatever the order of the hooks."""
    found = (hook for hook in run.hooks if isinstance(hook, Shortener))
    return sorted(found, key=lambda shortener: shortener.discards)


def _shortened(run: Run, call: ToolCall, result: Message) -> Message:
    shorteners = _shorteners(run)
    # What the model reads back from a file has its own limit, and must not go to a file again.
    if any(tool.name == call.name for shortener in shorteners for tool in shortener.tools):
        return result
    text = result.text
    for shortener in shorteners:
        text = shortener.apply(run, call, text)
    return replace(result, text=text)
