"""Trim, and what Offload shares with it: each long result is shortened once, by one hook."""

import math
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

from course_lib.agent.context.html_text import html_to_text, is_html
from course_lib.agent.hooks import Hook
from course_lib.agent.loop import Run
from course_lib.agent.stops import require_count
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
    def shorten(self, run: Run, call: ToolCall, text: str, max_chars: int) -> str: ...

    def _readable(self, text: str) -> str:
        if not self.keep_html and is_html(text):
            with suppress(ValueError):  # nested too deeply, so it stays as it is
                return html_to_text(text) or "(The page has no text.)"
        return text

    def after_call(self, run: Run, call: ToolCall, result: Message) -> Message:
        return _shortened(run, call, result)

    def before_request(self, run: Run) -> None:
        shorten_history(run)


class Trim(Shortener):
    """Turns a long result from HTML into text, and keeps its head and tail if it is still long."""

    discards = True

    def __init__(self, max_chars: int = 2000, *, keep_html: bool = False) -> None:
        super().__init__(max_chars, keep_html)

    def shorten(self, run: Run, call: ToolCall, text: str, max_chars: int) -> str:
        return head_and_tail(self._readable(text), max_chars)


def shorten_history(run: Run) -> None:
    """A history that another agent began may hold results that no hook has seen."""
    limit = min((shortener.max_chars for shortener in _shorteners(run)), default=math.inf)
    calls: dict[str, ToolCall] = {}
    for position, message in enumerate(run.history):
        calls.update((call.id, call) for call in message.calls)
        if message.call_id in calls and len(message.text) > limit:
            run.history[position] = _shortened(run, calls[message.call_id], message)


def _shorteners(run: Run) -> list[Shortener]:
    return [hook for hook in run.hooks if isinstance(hook, Shortener)]


def _shortened(run: Run, call: ToolCall, result: Message) -> Message:
    shorteners = _shorteners(run)
    limit = min(shortener.max_chars for shortener in shorteners)
    # What the model reads back from a file has its own limit, and must not go to a file again.
    is_read_back = any(tool.name == call.name for each in shorteners for tool in each.tools)
    if is_read_back or len(result.text) <= limit:
        return result
    # Whatever one hook would cut, another that saves it does in its place.
    chosen = min(shorteners, key=lambda shortener: shortener.discards)
    return replace(result, text=chosen.shorten(run, call, result.text, limit))
