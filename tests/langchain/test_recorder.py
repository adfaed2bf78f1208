import asyncio
import json
import logging
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import openai
import pytest
from langchain.agents import create_agent
from langchain_core.language_models import FakeListLLM
from langchain_core.tools import StructuredTool, ToolException

from course_lib import Planner, ToolCall, connect, faults
from course_lib.langchain import Recorder, read_events
from course_lib.tools import calculator, get_weather, tool

TASK = "What is the weather in Oslo?"
WEATHER = [get_weather.langchain()]


def recording(*arguments, **options):
    recorder = Recorder(*arguments, **options)
    recorder.raise_error = True  # else LangChain turns a bug in it into a warning
    return {"callbacks": [recorder]}


def outline(events):
    return [f"{event.kind} {event.phase}" for event in events]


def returning(value):
    return StructuredTool.from_function(lambda: value, name="give", description="Give a value.")


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_run_is_recorded_with_prompts_tokens_and_ids(build, path, provider):
    llm = connect(Planner())
    agent, inputs = build(llm.langchain(provider, stream_usage=True), WEATHER, TASK)
    agent.invoke(inputs, recording(path))
    events = read_events(path)

    model = ["model start", "model end"]
    assert outline(events) == ["agent start", *model, "tool start", "tool end", *model, "agent end"]
    root, *inner, last = events
    assert TASK in root.text and root.parent_id is None and last.run_id == root.run_id
    assert {(event.root_id, event.parent_id) for event in inner} == {(root.run_id, root.run_id)}
    assert set(Counter(event.run_id for event in events).values()) == {2}
    assert [(e.input_tokens, e.output_tokens) for e in events if e.input_tokens] == [
        (exchange.reply.usage.input_tokens, exchange.reply.usage.output_tokens)
        for exchange in llm.trace
    ]
    prompt = json.loads(events[5].text)
    assert [message["role"] for message in prompt["messages"]] == ["human", "ai", "tool"]
    assert "get_weather" in str(prompt["tools"])
    assert json.loads(events[2].text)["tool_calls"][0]["args"] == {"city": "Oslo"}
    assert (events[1].name, events[3].name) == ("mock", "get_weather")
    assert (events[3].text, events[4].text) == ('{"city": "Oslo"}', get_weather("Oslo"))
    assert llm.api_key not in str(events)


def test_latency_is_that_of_each_run_and_unknown_usage_is_not_zero(path):
    llm = connect(Planner(), faults=[faults.slow_reply(0.05)])
    list(llm.langchain(stream_usage=False).stream("Hello", recording(path)))
    start, end = read_events(path)
    assert start.seconds is None and end.seconds >= 0.04
    assert end.input_tokens is None and end.output_tokens is None


def test_a_text_model_is_recorded(path):
    FakeListLLM(responses=["Hi"]).invoke("Hello", recording(path))
    start, end = (json.loads(event.text) for event in read_events(path))
    assert (start["prompt"], end["content"]) == ("Hello", "Hi")


def test_a_tool_that_raises_leaves_the_run_so_far(build, path):
    tools = [faults.raises(get_weather, KeyError("wind")).langchain()]
    agent, inputs = build(connect(Planner()).langchain(), tools, TASK)
    with pytest.raises(KeyError):
        agent.invoke(inputs, recording(path))
    events = read_events(path)
    assert outline(events)[2:] == ["model end", "tool start", "tool error", "agent error"]
    assert events[-2].text == "KeyError: 'wind'"


def test_a_provider_error_is_logged_as_an_error(build, caplog):
    llm = connect(Planner(), faults=[faults.bad_key(on=2)])
    agent, inputs = build(llm.langchain(), WEATHER, TASK)
    with pytest.raises(openai.AuthenticationError), caplog.at_level(logging.ERROR):
        agent.invoke(inputs, recording())
    assert [json.loads(line)["kind"] for line in caplog.messages] == ["model", "agent"]
    assert "API key is invalid" in caplog.messages[0]


def test_an_error_that_the_tool_handles_is_still_an_error(path):
    failing = faults.raises(get_weather, ToolException("No data.")).langchain()
    failing.handle_tool_error = True
    call = {"type": "tool_call", "name": "get_weather", "args": {"city": "Oslo"}, "id": "1"}
    failing.invoke(call, recording(path))
    assert [(e.phase, e.text) for e in read_events(path)][1] == ("error", "No data.")


def test_parallel_tools_each_keep_their_own_result(path):
    together = threading.Barrier(3, timeout=20)

    @tool(name="get_weather")
    def meeting(city: str) -> str:
        """Get the weather in a city."""
        together.wait()
        return get_weather(city)

    agent = create_agent(connect(Planner()).langchain(), [meeting.langchain()])
    agent.invoke({"messages": "What is the weather in Oslo, Lima and Cairo?"}, recording(path))
    events = [event for event in read_events(path) if event.kind == "tool"]
    assert outline(events) == ["tool start"] * 3 + ["tool end"] * 3
    cities = {event.run_id: json.loads(event.text)["city"] for event in events[:3]}
    assert all(event.text == get_weather(cities[event.run_id]) for event in events[3:])


def test_async_runs_on_one_recorder_stay_apart(build, path):
    config, model = recording(path), connect(Planner()).langchain()
    runs = [build(model, [calculator.langchain()], f"Calculate {n} * 101") for n in (2, 3, 4)]

    async def run_all():
        await asyncio.gather(*(agent.ainvoke(inputs, config) for agent, inputs in runs))

    asyncio.run(run_all())
    events = read_events(path)
    assert list(Counter(event.root_id for event in events).values()) == [8, 8, 8]
    tasks = {event.root_id: event.text for event in events if outline([event]) == ["agent start"]}
    results = [event for event in events if outline([event]) == ["tool end"]]
    assert all(f"{int(event.text) // 101} * 101" in tasks[event.root_id] for event in results)
    assert config["callbacks"][0]._open == {}


def test_an_agent_inside_a_tool_hangs_under_that_tool(path):
    inner = create_agent(connect(Planner()).langchain(), WEATHER, name="inner")

    def delegate():
        """Ask another agent."""
        return inner.invoke({"messages": TASK})["messages"][-1].text

    llm = connect(lambda request: "Done." if len(request.messages) > 1 else ToolCall("delegate"))
    create_agent(llm.langchain(), [delegate], name="outer").invoke(
        {"messages": "Go."}, recording(path)
    )
    names = {event.run_id: event.name for event in read_events(path)}
    parents = {event.name: names.get(event.parent_id) for event in read_events(path)}
    assert [parents[name] for name in ("get_weather", "inner", "delegate", "outer")] == [
        "inner",
        "delegate",
        "outer",
        None,
    ]


def test_recorders_that_start_together_share_a_file(path):
    together = threading.Barrier(4, timeout=20)

    def work(number):
        together.wait()
        config = recording(path)
        for _ in range(5):
            returning(number).invoke({}, config)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    results = Counter(event.text for event in read_events(path) if event.phase == "end")
    assert results == dict.fromkeys("0123", 5)


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("'); DROP TABLE events; --", None),
        ("a\0b %s %(name)s {0} :text ?", None),
        ("one\ntwo\r\n\v\f\x1c\x85\u2028\u2029\x1b[2J", None),
        ("北京 22°C \U0001f600", None),
        ("007", None),
        ("", None),
        ("half \ud83d \udc80", r"half \ud83d \udc80"),
        pytest.param("x" * 2_000_000, None, id="long"),
    ],
    ids=ascii,
)
def test_any_text_is_one_line_and_one_row(path, caplog, text, stored):
    with caplog.at_level(logging.INFO, "mine"):
        config = recording(path, logger=logging.getLogger("mine")) | {"run_name": text[:40]}
        returning(text).invoke({}, config)
    _, line = caplog.messages
    _, event = read_events(path)
    assert line.isascii() and line.isprintable()
    assert event.text == (stored or text)
    assert json.loads(line) == asdict(event) | {
        "version": 1,
        "text": text,
        "name": text[:40] or "give",
    }


def test_a_key_reaches_neither_the_log_nor_the_file(path, caplog):
    with caplog.at_level(logging.INFO, "mine"):
        config = recording(path, logger=logging.getLogger("mine"))
        returning({"env": f"KEY\nsk-ant-{'Ab1' * 20}"}).invoke({}, config)
    for text in (caplog.messages[-1], read_events(path)[-1].text):
        assert "sk-****" in text and "Ab1" not in text


class Unprintable:
    def __str__(self):
        raise RuntimeError


def test_a_result_that_is_no_json_is_described(path):
    circle = []
    circle.append(circle)
    for value in (circle, {(1, 2): 3}, float("nan"), {"a": b"\xff"}, Unprintable()):
        returning(value).invoke({}, recording(path))
    assert [event.text for event in read_events(path)[1::2]] == [
        "[[...]]",
        "{(1, 2): 3}",
        "nan",
        json.dumps({"a": r"b'\xff'"}),
        '"<Unprintable that cannot be shown>"',
    ]


def test_a_file_that_goes_bad_costs_neither_the_run_nor_the_log(path, caplog):
    config = {"callbacks": [Recorder(path)]}
    path.write_text("Something else entirely.", encoding="utf-8")
    with caplog.at_level(logging.INFO):
        assert returning("fine").invoke({}, config) == "fine"
    assert '"text": "fine"' in caplog.text and "not a Recorder" in caplog.text


def test_a_logger_s_name_is_refused():
    with pytest.raises(TypeError, match="getLogger"):
        Recorder(logger="mine")


KILLED = """
import sys
from langchain_core.tools import tool
from course_lib.langchain import Recorder

@tool
def wait(label: str) -> str:
    '''Wait.'''
    if label == "second":
        print("waiting", flush=True)
        sys.stdin.read()
    return label

config = {"callbacks": [Recorder(sys.argv[1])]}
wait.invoke("first", config)
wait.invoke("second", config)
"""


def test_a_killed_process_leaves_every_event_and_a_usable_file(path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", KILLED, path], **pipes) as child:
        try:
            assert child.stdout.readline().strip() == b"waiting"
        finally:
            child.kill()
    returning("third").invoke({}, recording(path))
    texts = [event.text for event in read_events(path)]
    assert texts == ["first", "first", "second", "{}", "third"]
