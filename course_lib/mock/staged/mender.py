"""A staged model that fixes a function by trial and error. It reads code, and never runs it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from course_lib.conversation import Message, Reply, Request, ToolCall
from course_lib.mock.staged.mutations import mutations

_FENCED = re.compile(r"```\w*\n(.*?)\n?```", re.DOTALL)
_FUNCTION = re.compile(r"\bdef (\w+)\(.*(?:\n+[ \t]+\S.*)*")
_CLOSING_TAG = re.compile(r"</\w+>")
_RETURNED = re.compile(r" returned (.*), expected (.*?)\.?$", re.MULTILINE)
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


@dataclass(frozen=True)
class Mender:
    """Tries one small edit at a time, of a kind that fits the first failures that it was shown.

    With a tool it sends each version there, and otherwise it answers with it.
    """

    def __call__(self, request: Request) -> Reply:
        task = next((message.text for message in request.messages if message.role == "user"), "")
        original = _target(task, "\n".join(message.text for message in request.messages))
        if not (function := _FUNCTION.search(original)):
            return Reply("I am a staged model. Show me a Python function whose tests fail.")
        failure = _failure_of(function[1])
        reports = {original: task} if failure.search(task) else {}
        for code, report in _tried(request.messages):
            if report.is_error and not failure.search(report.text):
                continue  # the call itself went wrong, so that version is still untested
            if not failure.search(report.text):
                return Reply(f"I see no failing test, so this is my answer.\n{_fenced(code)}")
            reports.setdefault(code, report.text)
        if original not in reports:
            return _propose(request, original, "I see nothing wrong with it yet.")
        edits = mutations(original)
        for kind in _suspects("\n".join(failure.findall(reports[original]))):
            for code in edits[kind]:
                if code not in reports:
                    return _propose(request, code, _change(original, code))
        return Reply("I have tried every edit that fits these failures, and none of them helped.")


def _failure_of(name: str) -> re.Pattern[str]:
    return re.compile(rf"\b{name}\(.*\) (?:returned|raised|did not return)\b.*")


def _pieces(text: str) -> list[str]:
    """The code in a text, in order: fenced blocks that hold a function, and bare functions."""
    pieces: list[str] = []
    for position, part in enumerate(_FENCED.split(_CLOSING_TAG.sub("\n.", text))):
        functions = [function[0] for function in _FUNCTION.finditer(part)]
        pieces += [part] if position % 2 and functions else functions
    return [piece.strip() for piece in pieces]


def _code(text: str) -> str:
    return next(iter(_pieces(text)), "")


def _target(task: str, heard: str) -> str:
    """A task may show examples too. Take the function that fails, or until one does, the last."""
    pieces = _pieces(task) or [""]
    for piece in reversed(pieces):
        if any(_failure_of(name).search(heard) for name in _FUNCTION.findall(piece)):
            return piece
    return pieces[-1]


def _tried(messages: Sequence[Message]) -> Iterator[tuple[str, Message]]:
    """Each version that the model put forward, with what it heard back."""
    for position, message in enumerate(messages[:-1]):
        if message.role == "assistant":
            arguments = message.calls[0].arguments if message.calls else {}
            sent = next(iter(arguments.values()), "") if isinstance(arguments, dict) else ""
            if code := str(sent).strip() or _code(message.text):
                yield code, messages[position + 1]


def _suspects(failures: str) -> tuple[str, ...]:
    """The kinds of bug that show such symptoms, the likeliest first."""
    if "raised NameError" in failures:
        return ("name",)
    if "raised IndexError" in failures:
        return ("range", "number", "boundary")
    if not (pairs := _RETURNED.findall(failures)):
        return ("boundary", "number", "operator", "opposite")
    if all(got == "None" for got, _ in pairs):
        return ("return",)
    if all(got in ("True", "False") for got, _ in pairs):
        return ("boundary", "opposite")
    if not all(_NUMBER.fullmatch(value) for pair in pairs for value in pair):
        return ("boundary", "range", "opposite", "number", "operator")
    if all(abs(float(got) - float(expected)) == 1 for got, expected in pairs):
        return ("boundary", "number", "range", "opposite", "operator")
    return ("range", "opposite", "operator", "boundary", "number")


def _change(original: str, code: str) -> str:
    lines = zip(original.split("\n"), code.split("\n"), strict=True)
    return f"I will try `{next(new for old, new in lines if old != new).strip()}`."


def _propose(request: Request, code: str, remark: str) -> Reply:
    if not request.tools:
        return Reply(f"{remark}\n{_fenced(code)}")
    tool = next((tool for tool in request.tools if "test" in tool.name), request.tools[0])
    parameter = next(iter(tool.parameters.get("properties", {})), "code")
    return Reply(remark, (ToolCall(tool.name, {parameter: code}),))


def _fenced(code: str) -> str:
    return f"```python\n{code}\n```"
