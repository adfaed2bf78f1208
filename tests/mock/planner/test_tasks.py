"""Model-written tasks in many phrasings, each against a whole box of tools.

tasks.txt has a paragraph for each box: lines `tool name(parameter:type, optional?) description =>
result`, then lines `[task, the tools on offer or "" for all, the calls expected]`. A task that is a
list is a conversation of several turns. One after `may` can be declined, but gets no wrong call.
"""

import contextlib
import json
import re
from pathlib import Path

import pytest

from course_lib.conversation import Message, Request, ToolSpec
from course_lib.mock.planner import Planner
from course_lib.tools import ToolError, calculate


def schema(kind):
    if "|" in kind:
        return {"type": "string", "enum": kind.split("|")}
    if kind.endswith("[]"):
        return {"type": "array", "items": {"type": kind[:-2]}}
    return {"type": kind or "string"}


def read_tool(line):
    parts = re.fullmatch(r"tool (\w+)\((.*?)\) ?(.*?) ?=> (.*)", line)
    name, signature, description, result = parts.groups()
    parameters = [part.partition(":") for part in signature.split(", ") if part]
    properties = {key.rstrip("?"): schema(kind) for key, _, kind in parameters}
    required = [key for key, _, _ in parameters if not key.endswith("?")]
    return ToolSpec(name, description, {"properties": properties, "required": required}), result


def cases():
    for box in Path(__file__).with_name("tasks.txt").read_text(encoding="utf-8").split("\n\n"):
        lines = box.strip().split("\n")
        tools = [read_tool(line) for line in lines if line.startswith("tool ")]
        for line in (line for line in lines if not line.startswith("tool ")):
            task, names, calls = json.loads(line.removeprefix("may "))
            offered = [pair for pair in tools if not names or pair[0].name in names.split()]
            turns = task if isinstance(task, list) else [task]
            yield pytest.param(turns, offered, calls, line.startswith("may "), id=turns[-1][:40])


def plain(argument):
    """A sum counts by its value, and a name in any case."""
    if isinstance(argument, str) and re.fullmatch(r"[\d(-].*[+*/ ].*[\d)]", argument):
        with contextlib.suppress(ToolError):
            return float(calculate(argument))
    return argument.lower() if isinstance(argument, str) else argument


@pytest.mark.parametrize(("turns", "tools", "expected", "may_decline"), list(cases()))
def test_makes_just_the_calls_that_the_task_needs(turns, tools, expected, may_decline):
    results = {spec.name: result for spec, result in tools}
    messages, made = [], []
    for turn in turns:
        messages.append(Message("user", turn))
        earlier = len(made)
        for _ in range(5):
            reply = Planner()(Request(tuple(messages), tuple(spec for spec, _ in tools)))
            messages += [reply.message, *(Message("tool", results[c.name]) for c in reply.calls)]
            made += [[call.name, *map(plain, call.arguments.values())] for call in reply.calls]
    expected = [[name, *map(plain, values)] for name, *values in expected]
    assert all(call in expected for call in made)
    assert may_decline or len(made) == len(expected)
    quoted = [results[name] for name, *_ in made[earlier:]]
    assert all(result in reply.text for result in quoted if not result.startswith("Error"))
