"""A conversation as the user's turns, each with the calls made for it and their results."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from course_lib.conversation import Message, Request, ToolCall
from course_lib.mock.planner.results import Attempt, classify, literal
from course_lib.mock.summaries import PLACEHOLDER, SummaryRequest, entries, summary_in

# How many turns a follow-up can build on.
MAX_TURNS = 6
_GO_ON = r"(?i)\W*(?:(?:please|ok|yes|now|请)\W*)*(?:continue|go on|go ahead|carry on|keep going"
_GO_ON += (
    r"|resume|proceed|try again|retry|继续|重试|再试一次)(?: please| the task| where you .*|吧)?\W*"
)
# What a loop says to its model, as against what a user asks for.
_NUDGE = r"(?i)\b(?:your (?:last |previous )?(?:reply|answer|response|message|output)|final answer|"
_NUDGE += r"you (have )?(called|made|repeated)|cut off|(call|use) a tool)\b|^validation feedback"
# smolagents sends its task, its calls and their results as text with these labels.
_NEW_TASK = "New task:\n"
_CALLS = r"'name': '([^']*)', 'arguments': (\{.*?\})\}\}(?=, \{'id'|\])"
_MAY_PASS = ("transient", "not_run")
Turn = tuple[str, list[Attempt]]


def read_turns(messages: Sequence[Message], asks: Callable[[str], bool]) -> list[Turn]:
    """`asks` tells a new task from a loop's remark that has some of the same words."""
    turns, waiting = list[Turn]([("", [])]), list[Attempt]()
    is_smolagents = any(message.text.startswith(_NEW_TASK) for message in messages[:2])
    for number, message in enumerate(_from_smolagents(messages) if is_smolagents else messages):
        text, (task, attempts) = message.text.strip(), turns[-1]
        if message.calls:
            waiting = [Attempt(call, number) for call in message.calls]
            attempts += waiting
        elif message.role == "tool":
            if attempt := next((one for one in waiting if one.call.id == message.call_id), None):
                attempt.result, attempt.outcome = text, classify(text, message.is_error)
                waiting.remove(attempt)
        elif message.role == "user" and text:
            is_remark = task and (classify(text) != "done" or re.search(_NUDGE, text[:500]))
            if task and re.fullmatch(_GO_ON, text[:200]):  # This grants new tries.
                attempts[:] = [one for one in attempts if one.outcome not in _MAY_PASS]
            elif not is_remark or asks(text):
                turns.append((text, []))
    return turns[1:][-MAX_TURNS:] or turns


def _from_smolagents(messages: Sequence[Message]) -> Iterator[Message]:
    """The conversation with real calls and results."""
    calls: list[tuple[str, str]] = []
    for message in messages:
        text, _, task = message.text.partition(_NEW_TASK)
        if message.role == "user" and text.strip():
            # After an error the calls are left out, and only its message says which one failed.
            calls = calls or re.findall(r"tool '([^']+)' with arguments (\{.*?\}):", text)[:1]
            text = re.sub(r"\A(?:Call id: \S+\s+)?(?:Observation:\s)?", "", text).strip()
            lines = text.split("\n", len(calls) - 1) if classify(text) == "done" else []
            yield Message("assistant", calls=tuple(_call(*one) for one in calls or [("", "")]))
            yield from (Message("tool", line) for line in [*lines, *[text] * (len(calls) + 1)])
        calls = re.findall(_CALLS, text) if message.role == "assistant" else []
        yield Message("user", task)


def _call(name: str, arguments: str) -> ToolCall:
    return ToolCall(name, parsed if isinstance(parsed := literal(arguments), dict) else arguments)


def summary_of(asked: SummaryRequest) -> str:
    """Each call with the start of its result, which `with_summaries_unfolded` can read back."""
    steps = (one for one in entries(asked.steps) if re.match("Call: |Result: |Failed: ", one))
    kept = [*entries(asked.earlier), *(one if one[0] == "C" else one[:300] for one in steps)]
    return asked.answer("\n".join(kept) or "No tool was called.")


def with_summaries_unfolded(request: Request) -> Request:
    """The request with the calls and results that a summary tells of in the summary's place."""
    messages = list(request.messages[:1])
    for message in (one for one in request.messages[1:] if one.text != PLACEHOLDER):
        summary = summary_in(message)
        messages += [message] if summary is None else _steps(summary, as_text=not request.tools)
    return replace(request, messages=tuple(messages))


def _steps(summary: str, *, as_text: bool) -> Iterator[Message]:
    for first, second in pairwise(entries(summary)):
        if first.startswith("Call: ") and not second.startswith("Call: "):
            name, _, arguments = first.removeprefix("Call: ").partition(" ")
            label, _, result = second.replace("\n  ", "\n").partition(":")
            if as_text:
                yield Message("assistant", f"Action: {name}\nAction Input: {arguments}")
                yield Message("user", f"Observation:{result}")
            else:
                yield Message("assistant", calls=(_call(name, arguments),))
                yield Message("tool", result, is_error=label == "Failed")
