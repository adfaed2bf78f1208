"""The Planner's summaries: each call with the start of its result, which it can read back."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from course_lib.conversation import Message, Request, ToolCall
from course_lib.mock.summaries import PLACEHOLDER, SummaryRequest, entries, summary_in

_RESULT_CHARS = 300


def summary_of(asked: SummaryRequest) -> str:
    kept = entries(asked.earlier)
    for entry in entries(asked.steps):
        if entry.startswith(("Call: ", "Result: ", "Failed: ")):
            kept.append(entry if entry.startswith("Call: ") else entry[:_RESULT_CHARS])
    return asked.answer("\n".join(kept) or "No tool was called.")


def with_summaries_unfolded(request: Request) -> Request:
    """The request with the calls and results that a summary tells of in the summary's place."""
    messages = list(request.messages[:1])
    for message in request.messages[1:]:
        if message.role == "assistant" and message.text == PLACEHOLDER:
            continue
        summary = summary_in(message)
        messages += [message] if summary is None else _steps(summary, as_text=not request.tools)
    return replace(request, messages=tuple(messages))


def _steps(summary: str, *, as_text: bool) -> Iterator[Message]:
    for first, second in pairwise(entries(summary)):
        if not first.startswith("Call: ") or second.startswith("Call: "):
            continue
        name, _, arguments = first.removeprefix("Call: ").partition(" ")
        label, _, result = second.replace("\n  ", "\n").partition(":")
        if as_text:
            yield Message("assistant", f"Action: {name}\nAction Input: {arguments}")
            yield Message("user", f"Observation:{result}")
        else:
            yield Message("assistant", calls=(_call(name, arguments),))
            yield Message("tool", result.strip(), is_error=label == "Failed")


def _call(name: str, arguments: str) -> ToolCall:
    try:
        parsed = json.loads(arguments)
    except (ValueError, RecursionError):
        parsed = None
    return ToolCall(name, parsed if isinstance(parsed, dict) else arguments)
