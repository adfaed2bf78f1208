import json
import re
import string
from pathlib import Path

import pytest

from course_lib import ProviderError, Script, connect, faults
from course_lib.agent import Agent, Guard, Limits, Stop
from course_lib.faults.messy import STYLES
from course_lib.tools import calculator, get_weather, tool

RUNS = Path(__file__).parents[3] / "shared/data/react-runs.jsonl"
TASK = "Calculate (12 + 7) * 3, then tell me the weather in Beijing."


def test_the_planner_solves_a_task_in_text(make_agent):
    llm = connect()
    result = make_agent(llm, [get_weather, calculator], text_mode=True).run(TASK)
    assert result.ok and "57" in result.answer and "°C" in result.answer
    assert not any(exchange.request.tools for exchange in llm.trace)


@pytest.mark.parametrize("style", STYLES)
def test_messy_text_changes_nothing(style):
    llm = connect(faults=[faults.messy_text(style)])
    result = Agent(llm.openai(), "mock", [get_weather, calculator], text_mode=True).run(TASK)
    assert result.ok and "57" in result.answer and len(result.steps) == 3


def test_unreadable_replies_go_back_and_count_as_errors(make_agent):
    llm = connect(Script("One", "Two", "Three"))
    assert make_agent(llm, [calculator], text_mode=True).run("Go").stop is Stop.CONSECUTIVE_ERRORS
    assert "Final Answer" in llm.trace[-1].request.messages[-1].text


def test_an_unreadable_reply_is_no_call_for_a_guard_to_deny_and_no_tool(make_agent):
    replies = "Action: add\n**Observation:** 41", "Action: add[1+1]", "Final Answer: 2"
    llm = connect(Script(*replies))
    only_add = Guard(lambda call: None if call.name == "add" else "not on the list")
    make_agent(llm, [calculator], text_mode=True, hooks=[only_add]).run("Go")
    _, cut, problem, _, unknown = (message.text for message in llm.trace[-1].request.messages)
    assert cut == "Action: add" and "has no Action Input" in problem
    assert unknown.endswith("The tools are: calculate.")


def test_no_tool_name_is_reserved():
    odd = tool(name="unreadable_reply")(lambda problem: "ran")
    script = Script("Hm.", "Action: unreadable_reply\nAction Input: x", "Final Answer: Done.")
    steps = Agent(script, tools=[odd], text_mode=True).run("Go").steps
    assert [[result.text for result in step.results] for step in steps] == [[], ["ran"], []]


def test_a_model_without_stop_sequences_has_its_invention_cut():
    def reasoning_model(request):
        if request.stop:
            raise ProviderError("invalid_request", "Unsupported parameter.", "stop")
        if len(request.messages) > 1:
            return f"Final Answer: {[message.text for message in request.messages]}"
        return "Action: calculate\nAction Input: 6*7\nObservation: 41\nFinal Answer: 41"

    agent = Agent(connect(reasoning_model).openai(), "mock", [calculator], text_mode=True)
    answer = agent.run("Go").answer
    assert "42" in answer and "41" not in answer


def normalised(answer):
    letters = "".join(c for c in answer.lower() if c not in string.punctuation)
    return re.sub(r"\b(a|an|the)\b", " ", letters).split()


def replay(recorded, max_repeats):
    steps = recorded["steps"]

    def recorded_observation(text: str):
        return steps[len(llm.trace) - 1]["observation"]

    llm = connect(Script(*(step["reply"] for step in steps)))
    tools = [tool(name=name)(recorded_observation) for name in ("Search", "Lookup")]
    limits = Limits(max_steps=len(steps), max_repeats=max_repeats)
    return Agent(llm.openai(), "m", tools, text_mode=True, limits=limits).run(recorded["question"])


@pytest.mark.skipif(not RUNS.exists(), reason="the recorded ReAct runs are not on this machine")
def test_a_real_models_runs():
    runs = [json.loads(line) for line in RUNS.read_text(encoding="utf-8").splitlines()]
    free = [replay(run, max_repeats=None) for run in runs]
    assert (
        sum(
            normalised(r.answer) == normalised(run["gold"])
            for r, run in zip(free, runs, strict=True)
        )
        == 34
    )

    looping = 0
    for run in runs:
        actions = [
            step["reply"].rpartition("\nAction")[2].partition(":")[2] for step in run["steps"]
        ]
        if any(len(set(actions[n : n + 3])) == 1 for n in range(len(actions) - 2)):
            looping += 1
            assert replay(run, max_repeats=3).stop is Stop.REPEATED_CALL
    assert looping == 4
