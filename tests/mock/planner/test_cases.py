"""Tasks as learners type them. A `must` task is done, and a `may` task is done or declined.

All are model-written and model-labelled, except BFCL's, which are read from outside the project.
"""

import json
import math
import re
from collections import Counter
from pathlib import Path

import pytest

from course_lib import Message, Planner, Request
from course_lib.conversation import ToolSpec
from course_lib.tools import ToolError, calculate

CASES = Path(__file__).parents[2] / "cases"
BFCL = Path(__file__).parents[4] / "shared/data/bfcl-200.jsonl"
TOOLS = json.loads((CASES / "task-tools.json").read_text("utf-8"))


def read(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def specs(keys):
    described = ((key.split("/")[-1], TOOLS[key]) for key in keys)
    return tuple(ToolSpec(name, one["description"], one["parameters"]) for name, one in described)


def run(turns, keys):
    """The calls of a whole conversation, and its last answer."""
    results = {key.split("/")[-1]: TOOLS[key]["result"] for key in keys}
    history, calls = [], []
    for turn in turns:
        history.append(Message("user", turn))
        while (reply := Planner()(Request(tuple(history), specs(keys)))).calls:
            calls += reply.calls
            assert len(calls) < 20
            history.append(reply.message)
            history += [Message("tool", results[c.name].format(**c.arguments)) for c in reply.calls]
        history.append(reply.message)
    return calls, reply.text


def accepts(wanted, got):
    """A dict lists each key's accepted values, with "" for none. A sum is judged by its value."""
    if isinstance(wanted, dict):
        options = {key: one if isinstance(one, list) else [one] for key, one in wanted.items()}
        fits = (any(accepts(one, got.get(key, "")) for one in options[key]) for key in options)
        return isinstance(got, dict) and got.keys() <= wanted.keys() and all(fits)
    if isinstance(wanted, list):
        return isinstance(got, list) and len(got) == len(wanted) and all(map(accepts, wanted, got))
    if isinstance(wanted, str) and isinstance(got, str):
        return re.sub(r"[\W_]", "", got.lower()) == re.sub(r"[\W_]", "", wanted.lower())
    if isinstance(got, str) and isinstance(wanted, int | float):
        try:
            return math.isclose(float(calculate(got)), wanted)
        except ToolError:
            return False
    return got == wanted


def verdict(calls, due):
    due = list(due)
    for call in calls:
        fits = [one for one in due if one[0] == call.name and accepts(one[1], call.arguments)]
        if not fits:
            return "wrong"
        due.remove(fits[0])
    return "declined" if due else "right"


@pytest.mark.parametrize("case", read(CASES / "tasks.jsonl"), ids=lambda case: case["id"])
def test_task(case):
    calls, _ = run(case["turns"], case["tools"])
    allowed = ("right",) if case["kind"] == "must" else ("right", "declined")
    assert verdict(calls, case["calls"]) in allowed, calls


def test_varied_tasks_are_mostly_done_and_seldom_wrong():
    cases = read(CASES / "tasks-varied.jsonl")
    verdicts = [verdict(run(case["turns"], case["tools"])[0], case["calls"]) for case in cases]
    must = [one for one, case in zip(verdicts, cases, strict=True) if case["kind"] == "must"]
    assert must.count("right") >= 0.9 * len(must)
    assert verdicts.count("wrong") <= len(verdicts) / 60


@pytest.mark.skipif(not BFCL.exists(), reason="BFCL's tasks are not part of the project")
def test_public_tasks_seldom_get_a_wrong_call():
    counts = Counter()
    for case in read(BFCL):
        tools = tuple(ToolSpec(**tool) for tool in case["tools"])
        reply = Planner()(Request((Message("user", case["task"]),), tools))
        counts[verdict(reply.calls, [next(iter(call.items())) for call in case["expect"]])] += 1
    assert counts["wrong"] <= 0.02 * counts.total()
