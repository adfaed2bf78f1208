from dataclasses import replace

import pytest

from course_lib import (
    Message,
    Planner,
    ProviderError,
    Replay,
    Reply,
    Request,
    Script,
    ToolCall,
    Trace,
    connect,
    faults,
)
from course_lib.agent import Agent
from course_lib.conversation import Native, ToolSpec
from course_lib.tools import calculator, get_weather
from course_lib.trace import Exchange

CALLS = (ToolCall("f", {"n": 1}, "a"), ToolCall("f", {"n": 2}, "b"))
HISTORY = (
    Message("user", "Go"),
    Message("assistant", calls=CALLS),
    Message("tool", "one", call_id="a"),
    Message("tool", "two", call_id="b"),
)
REQUEST = Request(HISTORY, (ToolSpec("f"),), "Be brief.", model="real-1")


def changed(position, **fields):
    messages = list(HISTORY)
    messages[position] = replace(messages[position], **fields)
    return {"messages": tuple(messages)}


@pytest.fixture
def recorded(tmp_path):
    def record(*exchanges):
        Trace(exchanges).save(tmp_path / "run.jsonl")
        return Replay(tmp_path / "run.jsonl")

    return record


def run(llm, api="chat"):
    client = llm.anthropic() if api == "anthropic" else llm.openai()
    agent = Agent(client, llm.model_name, [get_weather, calculator], api=api)
    return agent.run("What is the temperature in Oslo, and what is 6 * 7?")


@pytest.mark.parametrize("api", ["anthropic", "chat", "responses"])
def test_each_connection_replays_the_run_from_the_top(api, recorded):
    due = [faults.rate_limit(on=1, retry_after=0.001)]
    original = connect(Planner(), faults=due)
    answer = run(original, api).answer
    replay = recorded(*original.trace)
    for llm in (connect(replay), connect(replay, faults=due)):
        assert run(llm, api).answer == answer and llm.trace.usage == original.trace.usage
        assert "run.jsonl is used up at request 3" in run(llm, api).detail


@pytest.mark.parametrize(
    ("change", "where"),
    [
        ({"system": "Be long."}, "the system prompt: it was 'Be brief.', and is now 'Be long.'"),
        ({"tools": ()}, "the names of the tools"),
        ({"tools": (ToolSpec("f", "New."),)}, "the tool f"),
        (changed(3, text="deux"), r"the text of message 4 \(tool\): it was 'two'"),
        (changed(3, is_error=True), "the error flag of message 4"),
        (changed(2, call_id="b"), "the call that message 3 answers"),
        (changed(1, calls=(replace(CALLS[0], arguments={"n": True}), CALLS[1])), "the calls of"),
        ({"messages": HISTORY[:1]}, "the number of messages: it was '4', and is now '1'"),
        ({"messages": HISTORY * 2}, "the number of messages"),
        ({"max_tokens": 5}, "the option max_tokens"),
        ({"stop": ("x",)}, "the option stop"),
        ({"native": Native("chat", ({"seed": 1},))}, "the other options"),
    ],
)
def test_a_request_that_departs_is_told_where_and_loses_nothing(change, where, recorded):
    replay = recorded(Exchange("chat", REQUEST, Reply("Done.")))
    with pytest.raises(ProviderError, match=f"Request 1 departs .* in {where}"):
        replay(replace(REQUEST, **change))
    assert replay(replace(REQUEST, model="other", stream=True)).text == "Done."
    assert connect(replay).model_name == "real-1"


def test_equal_requests_get_their_replies_in_order_and_others_in_any(recorded):
    other = replace(REQUEST, system="Other.")
    pairs = [(REQUEST, "1"), (other, "2"), (REQUEST, "3")]
    replay = recorded(*(Exchange("chat", request, Reply(text)) for request, text in pairs))
    assert [replay(request).text for request in (other, REQUEST, REQUEST)] == ["2", "1", "3"]


def test_an_error_that_stayed_is_replayed(recorded):
    failed = Exchange("chat", REQUEST, status=400, error="Too long.", error_kind="context_overflow")
    with pytest.raises(ProviderError, match="Too long") as caught:
        recorded(failed)(REQUEST)
    assert caught.value.kind == "context_overflow"


def test_a_recording_of_nothing_is_refused(recorded):
    with pytest.raises(ValueError, match="holds no request"):
        recorded(*connect(Script()).trace)


def test_a_trace_in_place_of_its_file_gets_advice():
    with pytest.raises(TypeError, match=r"trace\.save\(path\)"):
        Replay(connect(Planner()).trace)


def test_a_run_with_a_key_in_its_prompt_can_be_replayed(tmp_path):
    request = Request((Message("user", f"Is sk-ant-{'Ab1' * 20} valid?"),))
    Trace([Exchange("chat", request, Reply("No."))]).save(tmp_path / "run.jsonl")
    assert Replay(tmp_path / "run.jsonl")(request).text == "No."
