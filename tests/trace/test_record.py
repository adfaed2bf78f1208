import copy
import pickle
import tracemalloc
from collections.abc import MutableSequence, Sequence
from concurrent.futures import ThreadPoolExecutor

import pytest

from course_lib.conversation import Message, Native, Request, ToolCall, Usage
from course_lib.trace import Exchange, Trace
from course_lib.trace.record import add_exchange


def test_a_trace_is_a_read_only_sequence(run_of):
    trace = run_of(4)
    assert isinstance(trace, Sequence) and not isinstance(trace, MutableSequence)
    assert (len(trace), trace.index(trace[-1])) == (4, 3)
    assert list(trace[::-1][1:3]) == [trace[2], trace[1]]
    assert not Trace()
    with pytest.raises(TypeError, match=r"Trace\.load"):
        Trace("run.jsonl")
    with pytest.raises(IndexError, match=r"No trace\[4\]: its length is 4"):
        trace[4]


def test_usage_and_calls_cover_what_was_answered(run_of):
    trace = run_of(3)
    add_exchange(trace, Exchange("chat", None, status=400, error="Broken JSON"))
    assert trace.usage == Usage(30, 6)
    assert [call.id for call in trace.calls] == ["call_1", "call_2", "call_3"]
    assert trace[1:2].calls == [ToolCall("look", {"page": 1}, "call_2")]


def test_a_slice_stays_as_it_was_taken(run_of):
    trace = run_of(2)
    part = trace[1:]
    add_exchange(trace, trace[0])
    assert len(part) == 1
    with pytest.raises(TypeError, match="slice"):
        add_exchange(part, trace[0])


def test_a_trace_can_be_copied_and_pickled(run_of):
    trace = run_of(2)
    assert copy.deepcopy(trace) == pickle.loads(pickle.dumps(trace)) == trace


def test_threads_lose_no_exchange():
    trace = Trace()
    sent = [Exchange("chat", Request((Message("user", str(n)),))) for n in range(400)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda exchange: add_exchange(trace, exchange), sent))
    assert sorted(int(exchange.request.messages[0].text) for exchange in trace) == [*range(400)]


@pytest.mark.parametrize("protocol", ["anthropic", "chat", "responses"])
def test_memory_grows_about_linearly(run_of, protocol):
    def kept(steps):
        tracemalloc.start()
        trace = run_of(steps, protocol, result="x" * 4000)
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        assert len(trace) == steps
        return size

    assert kept(40) < 2.6 * kept(20)


def test_conversations_that_take_turns_each_share_their_history(run_of):
    trace = Trace()
    for pair in zip(run_of(3, task="A"), run_of(3, task="B"), strict=True):
        for exchange in pair:
            add_exchange(trace, copy.deepcopy(exchange))
    assert trace[4].request.messages[2] is trace[2].request.messages[2]
    assert trace[5].raw_request["messages"][2] is trace[3].raw_request["messages"][2]
    assert trace[5].request.tools[0] is trace[1].request.tools[0]


@pytest.mark.parametrize("value", [True, 1.0, 2])
def test_sharing_keeps_differences_that_equality_ignores(value):
    trace = Trace()
    for item in (1, value):
        messages = (
            Message("user", "Hi", native=Native("chat", ({"extra": item},))),
            Message("assistant", calls=(ToolCall("f", {"n": item}),)),
        )
        add_exchange(trace, Exchange("chat", Request(messages), raw_request={"messages": [item]}))
    user, model = trace[1].request.messages
    kept = [user.native.parts[0]["extra"], model.calls[0].arguments["n"]]
    assert repr(kept + trace[1].raw_request["messages"]) == repr([value] * 3)
