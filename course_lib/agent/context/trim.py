"""The cheapest strategy, and the one that throws text away unread."""

from course_lib.agent.context.shortening import Shortener, head_and_tail
from course_lib.agent.loop import Run
from course_lib.conversation import ToolCall


class Trim(Shortener):
    """Turns a long result from HTML into text, and keeps its head and tail if it is still long."""

    discards = True

    def __init__(self, max_chars: int = 2000, *, keep_html: bool = False) -> None:
        super().__init__(max_chars, keep_html)

    def _shorten(self, run: Run, call: ToolCall, text: str) -> str:
        return head_and_tail(text, self.max_chars)
