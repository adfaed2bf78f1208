import copy
import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course_lib import wire
from course_lib.conversation import (
    Message,
    ProviderError,
    Reply,
    Request,
    ToolCall,
    ToolSpec,
    Usage,
)

QUICK = settings(max_examples=60, derandomize=True, deadline=None, database=None)
every_protocol = pytest.mark.parametrize("name", wire.PROTOCOLS)
texts = st.text(min_size=1, max_size=20).filter(str.strip)
names = st.sampled_from(["add", "get_weather", "a-b"])
arguments = st.dictionaries(names, texts | st.integers(), max_size=2) | st.just('{"cut": "o')


@st.composite
def requests(draw):
    messages = [Message("user", draw(texts))]
    for turn in range(draw(st.integers(0, 3))):
        count = draw(st.integers(1, 3))
        calls = [ToolCall(draw(names), draw(arguments), f"c{turn}_{n}") for n in range(count)]
        messages.append(Message("assistant", draw(texts | st.just("")), tuple(calls)))
        messages += [Message("tool", draw(texts), call_id=call.id) for call in calls]
        messages += draw(st.lists(st.builds(Message, st.just("user"), texts), max_size=1))
    forced = draw(st.sampled_from(["", "add"]))
    return Request(
        tuple(messages),
        (ToolSpec("add", draw(texts)),),
        system=draw(texts | st.just("")),
        tool_choice="required" if forced else draw(st.sampled_from(["auto", "required"])),
        forced_tool=forced,
        parallel_calls=draw(st.booleans()),
        max_tokens=draw(st.integers(16, 99)),
        model="m",
        stream=draw(st.booleans()),
    )


@every_protocol
@QUICK
@given(requests())
def test_a_request_survives_and_is_accepted(name, sent):
    protocol = wire.PROTOCOLS[name]
    body = json.loads(json.dumps(protocol.encode_request(sent)))
    assert protocol.decode_request(body) == sent
    protocol.check_request(body, sent)


@every_protocol
@pytest.mark.parametrize(
    "reply",
    [
        Reply("你好", ending="end_turn", thinking="Hm.", usage=Usage(3, 4)),
        Reply("Let me see.", (ToolCall("f", {"a": 1}, "c1"), ToolCall("g", "{", "c2")), "tool_use"),
        Reply("Half", ending="max_tokens"),
        Reply("No.", ending="refusal"),
        Reply(ending="refusal"),
        Reply("Hal", ending="cut_off"),
    ],
)
def test_a_reply_survives(name, reply):
    protocol = wire.PROTOCOLS[name]
    assert protocol.decode_reply(protocol.encode_reply(reply, Request(()), "1")) == reply


FUNCTION = {"name": "f", "arguments": "{}"}
UNKNOWN = {
    "anthropic": [
        {"type": "thinking", "thinking": "a", "signature": "s1"},
        {"type": "text", "text": "b", "citations": [{"x": 1}]},
        {"type": "redacted_thinking", "data": "s2"},
        {"type": "tool_use", "id": "c", "name": "f", "input": {}, "caller": {"type": "direct"}},
    ],
    "chat": {
        "role": "assistant",
        "content": "b",
        "reasoning_content": "a",
        "tool_calls": [
            {"id": "c", "type": "function", "function": FUNCTION, "extra_content": {"k": 1}}
        ],
    },
    "responses": [
        {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "s1"},
        {"type": "function_call", "id": "fc", "call_id": "c", "namespace": "n", **FUNCTION},
    ],
}
BODIES = {
    "anthropic": {"content": UNKNOWN["anthropic"]},
    "chat": {"choices": [{"message": UNKNOWN["chat"]}]},
    "responses": {"output": UNKNOWN["responses"]},
}


@every_protocol
def test_unknown_fields_go_back_unchanged_and_only_to_their_own_protocol(name):
    message = wire.PROTOCOLS[name].decode_reply(BODIES[name]).message
    for other, protocol in wire.PROTOCOLS.items():
        body = protocol.encode_request(Request((message,)))
        if other != name:
            assert body == protocol.encode_request(Request((replace(message, native=None),)))
        elif name == "responses":
            assert body["input"] == UNKNOWN[name]
        else:
            sent = body["messages"][0]
            assert (sent if name == "chat" else sent["content"]) == UNKNOWN[name]


@every_protocol
@pytest.mark.parametrize(
    "kind", ["invalid_request", "bad_key", "out_of_money", "rate_limit", "overloaded", "server"]
)
def test_an_error_keeps_its_kind(name, kind):
    error = ProviderError(kind, "Why.", retry_after=0.25 if kind == "rate_limit" else None)
    decoded = wire.decode_error(name, *wire.encode_error(name, error), wire.retry_headers(error))
    assert (decoded.kind, decoded.message, decoded.retry_after) == (kind, "Why.", error.retry_after)


def places(value):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in list(children):
        yield value, key
        if isinstance(child, dict | list):
            yield from places(child)


def test_any_value_in_any_place_is_accepted_or_refused_and_never_crashes():
    lines = (
        (Path(__file__).parents[1] / "cases/wire.jsonl").read_text(encoding="utf-8").splitlines()
    )
    refused = 0
    for case in (case for case in map(json.loads, lines) if case["status"] == 200):
        origin = wire.anthropic if case["api"] == "anthropic" else wire.chat
        request = replace(origin.decode_request(case["body"]), forced_tool="calculator")
        for protocol in wire.PROTOCOLS.values():
            body = copy.deepcopy(protocol.encode_request(request))
            for holder, key in places(body):
                original = holder[key]
                for holder[key] in (None, 1, "", [], {}, [None], [{}], True):
                    try:
                        protocol.check_request(body, protocol.decode_request(body))
                    except ProviderError:
                        refused += 1
                holder[key] = original
    assert refused > 1000
