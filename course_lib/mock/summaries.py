"""Reading a request for a summary, and a summary in a history, as a real model would: as text."""

import re
from dataclasses import dataclass

from course_lib.conversation import Message, Request

PLACEHOLDER = "[My steps here were replaced by a summary.]"  # Compact keeps roles alternating
_ASKS = re.compile(r"\s*Summari[sz]e\b", re.IGNORECASE)
_ENTRY = re.compile(r"^(?=(?:Call|Result|Failed|User|Assistant|System): )", re.MULTILINE)


@dataclass(frozen=True)
class SummaryRequest:
    task: str
    earlier: str
    steps: str
    wants_tags: bool

    def answer(self, summary: str) -> str:
        return f"<summary>\n{summary}\n</summary>" if self.wants_tags else summary


def read_summary_request(request: Request) -> SummaryRequest | None:
    """A request without tools that opens with "Summarise" and holds text in <steps> tags."""
    text = request.messages[-1].text if request.messages else ""
    if request.tools or not (_ASKS.match(request.system) or _ASKS.match(text)):
        return None
    if (steps := _between("steps", text)) is None:
        return None
    opening = text.partition("<steps>")[0]
    task, earlier = (_between(tag, opening) or "" for tag in ("task", "summary"))
    return SummaryRequest(task, earlier, steps, wants_tags="<summary>" in request.system)


def summary_in(message: Message) -> str | None:
    is_summary = message.role == "user" and message.text.endswith("</summary>")
    return _between("summary", message.text) if is_summary else None


def entries(text: str) -> list[str]:
    """The pieces that start with "Call: ", "Result: " and so on."""
    return [entry.strip() for entry in _ENTRY.split(text) if entry.strip()]


def _between(tag: str, text: str) -> str | None:
    inside, closed, _ = text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")
    return inside.strip() if closed else None
