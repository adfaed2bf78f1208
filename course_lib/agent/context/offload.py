"""Long results go to files. The model gets a summary, a handle and a tool to read parts."""

import os
import re
import warnings
from pathlib import Path

from course_lib.agent.context.shortening import Shortener, head_and_tail
from course_lib.agent.context.store import Store
from course_lib.agent.context.summary import summarise, transcript
from course_lib.agent.loop import Run
from course_lib.conversation import Message, ToolCall
from course_lib.tools import Tool, ToolError, tool

_OPENING = 160  # characters of a result that stand for it
_AROUND = 100  # characters on each side of a match, where its line is that long


class Offload(Shortener):
    """Saves each result above `max_chars` in `folder`, by default a temporary one.

    The model sees how the result opens or, with `summarise`, a summary that costs a request.
    """

    discards = False

    def __init__(
        self,
        max_chars: int = 2000,
        *,
        folder: str | os.PathLike[str] | None = None,
        summarise: bool = False,
        keep_html: bool = False,
    ) -> None:
        super().__init__(max_chars, keep_html)
        self.summarise = summarise
        self._store = Store(folder)
        self._reader = _reading_tool(self._store, max_chars)

    @property
    def folder(self) -> Path:
        return self._store.folder

    @property
    def tools(self) -> tuple[Tool, ...]:
        return (self._reader,)

    def _shorten(self, run: Run, call: ToolCall, text: str) -> str:
        try:
            handle = self._store.save(text)
        except OSError as error:
            warnings.warn(f"A long result stays in the history: {error}", stacklevel=1)
            return text
        notice = f"[Saved as {handle}: {len(text):,} characters. Use read_result for more.]\n"
        room = self.max_chars - len(notice)
        if self.summarise:
            step = [Message("assistant", calls=(call,)), Message("tool", text, call_id=call.id)]
            if summary := summarise(run, transcript(step), words=room // 10):
                return notice + head_and_tail(f"Summary: {summary}", room)
        return f"{notice}It opens: {text[:_OPENING]}..."


def _reading_tool(store: Store, max_chars: int) -> Tool:
    @tool(idempotent=True)
    def read_result(handle: str, find: str = "", offset: int = 0) -> str:
        """Read part of a long result that was saved.

        Args:
            handle: The name that it was saved as.
            find: Give only the lines that hold this text.
            offset: The number of characters to skip.
        """
        text = store.load(handle.strip())
        if not 0 <= offset < len(text):
            raise ToolError(f"The offset is from 0 to {len(text) - 1}, not {offset}.")
        if find:
            return _matches(text, find, offset, max_chars)
        end = offset + max_chars
        return text[offset:end] + (f"\n[More from offset {end}.]" if end < len(text) else "")

    return read_result


def _matches(text: str, find: str, offset: int, max_chars: int) -> str:
    search = re.compile(re.escape(find), re.IGNORECASE).search
    found = ""
    while match := search(text, offset):
        if len(found) >= max_chars:
            return f"{found}[More matches from offset {match.start()}.]"
        before = text[max(match.start() - _AROUND, 0) : match.start()].rpartition("\n")[2]
        after = text[match.end() : match.end() + _AROUND].partition("\n")[0]
        found += f"[{match.start() - len(before)}] {before}{match[0]}{after}\n"
        # Where the line was cut, a later match in `after` is shown again, with what follows it.
        offset = match.end() + (len(after) if len(after) < _AROUND else _AROUND // 4)
    return found.rstrip() or f"Nothing matches {find!r:.80}."
