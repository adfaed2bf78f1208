"""Requests that the real APIs refuse or accept, wherever they stand in a conversation."""

import copy
import json
from pathlib import Path

import anthropic
import httpx2
import pytest

from course_lib import Script, connect, wire

LINES = (Path(__file__).parents[1] / "cases/wire.jsonl").read_text(encoding="utf-8").splitlines()
CASES = [json.loads(line) for line in LINES]
ONLY_AT_THE_START = {"anthropic-system-role-first", "anthropic-no-messages"}
ONLY_AT_THE_END = {"anthropic-prefill-trailing-space", "anthropic-no-messages"}
ROUND = {
    "anthropic": [
        {"role": "user", "content": "What is 1 + 1?"},
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "t0", "name": "calculator", "input": {}}],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t0", "content": "2"}]},
        {"role": "assistant", "content": "2"},
    ],
    "openai": [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "What is 1 + 1?"},
        {
            "role": "assistant",
            "tool_calls": [
                {
                    "id": "t0",
                    "type": "function",
                    "function": {"name": "calculator", "arguments": "{}"},
                }
            ],
        },
        {"role": "tool", "tool_call_id": "t0", "content": "2"},
        {"role": "assistant", "content": "2"},
    ],
}
LATER = [{"role": "assistant", "content": "Anything else?"}, {"role": "user", "content": "No."}]


@pytest.fixture(scope="module")
def post():
    llm = connect(max_requests=None)
    with httpx2.Client(trust_env=False) as client:
        yield lambda api, body: client.post(
            f"{llm.base_url}/v1{wire.PROTOCOLS[api].PATH}", json=body
        )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
@pytest.mark.parametrize("stream", [False, True])
def test_case_holds_at_every_position(post, case, stream):
    before = [] if case["id"] in ONLY_AT_THE_START else ROUND[case["api"]]
    after = [] if case["id"] in ONLY_AT_THE_END else LATER
    for head, tail in [([], []), (before, []), ([], after), (before, after)]:
        body = copy.deepcopy(case["body"]) | {"stream": stream}
        body["messages"] = head + body["messages"] + tail
        response = post("anthropic" if case["api"] == "anthropic" else "chat", body)
        assert response.status_code == case["status"], response.text
        for word in case["mentions"]:
            assert word in response.json()["error"]["message"]


USER = {"role": "user", "content": "Hi"}


def call(call_id, **changes):
    return {"type": "function_call", "call_id": call_id, "name": "f", "arguments": "{}"} | changes


def output(call_id, **changes):
    return {"type": "function_call_output", "call_id": call_id, "output": "1"} | changes


@pytest.mark.parametrize(
    ("items", "named"),
    [
        ([USER, call("c1")], "c1"),
        ([USER, call("c1"), call("c2"), output("c1"), USER], "c2"),
        ([USER, output("c3")], "c3"),
        ([USER, output("c4"), call("c4")], "c4"),
    ],
)
def test_responses_pairing_names_the_call(post, items, named):
    response = post("responses", {"model": "m", "input": items})
    assert response.status_code == 400
    assert response.json()["error"]["param"] == "input"
    assert named in response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("body", "status", "mention"),
    [
        ({"input": [USER, call("a"), call("b"), output("b"), USER, output("a")]}, 200, ""),
        ({"input": [USER, call("a", arguments={}), output("a")]}, 400, "arguments"),
        ({"input": [USER, call("a"), output("a", output={"x": 1})]}, 400, "output"),
        ({"input": [{"role": "tool", "content": "1"}]}, 400, "role"),
        ({"input": "Hi", "tools": [{"type": "function", "function": {}}]}, 400, "tools[0].name"),
        ({"input": "Hi", "previous_response_id": "resp_1"}, 400, "previous_response_id"),
        ({"input": "Hi", "tools": [{"type": "web_search"}]}, 400, "web_search"),
        ({"input": "Hi", "temperature": 2}, 200, ""),
        ({"input": "Hi", "temperature": 2.5}, 400, "temperature"),
        ({"input": "Hi", "max_output_tokens": 15}, 400, "max_output_tokens"),
        ({"input": "Hi", "max_output_tokens": 16}, 200, ""),
        ({"input": "Hi", "a_field_from_next_year": 1}, 200, ""),
    ],
)
def test_responses_rules(post, body, status, mention):
    response = post("responses", {"model": "m"} | body)
    assert response.status_code == status
    assert mention in response.text


def named(length):
    return {"tools": [{"name": "n" * length, "input_schema": {"type": "object"}}]}


@pytest.mark.parametrize(
    ("fields", "status", "mention"),
    [
        (named(128), 200, ""),
        (named(129), 400, "pattern"),
        ({"messages": [USER, {"role": "assistant", "content": "\n"}]}, 400, "final assistant"),
        ({"max_tokens": 0}, 200, '"content": [], "stop_reason": "max_tokens"'),
        ({"max_tokens": -1}, 400, "max_tokens"),
        ({"messages": [USER | {"name": "Ada"}]}, 400, "messages.0.name: Extra inputs"),
        ({"thread": {"type": "create"}}, 400, "thread=False"),
    ],
)
def test_anthropic_rules(post, fields, status, mention):
    response = post("anthropic", {"model": "m", "max_tokens": 9, "messages": [USER]} | fields)
    assert response.status_code == status
    assert mention in response.text


def test_a_whole_reply_is_no_message():
    create = connect(Script("Hello.", "Again.")).anthropic().messages.create
    reply = create(model="m", max_tokens=9, messages=[USER])
    with pytest.raises(anthropic.BadRequestError, match=r"messages\.1\.\w+: Extra inputs"):
        create(model="m", max_tokens=9, messages=[USER, reply, USER])
    assert create(model="m", max_tokens=9, messages=[USER, reply.to_param(), USER]).content
