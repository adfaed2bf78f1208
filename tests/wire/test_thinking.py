"""A thinking block comes back only with the history that it was written for."""

import anthropic
import pytest

from course_lib import Reply, ToolCall, connect

TOOLS = [{"name": name, "input_schema": {"type": "object"}} for name in ("f", "g")]


@pytest.fixture
def send():
    client = connect(lambda _: Reply(calls=[ToolCall("f")], thinking="Hm.")).anthropic()

    def create(messages, **changes):
        fields = {"model": "m", "max_tokens": 99, "system": "Be brief.", "tools": TOOLS} | changes
        with client.messages.stream(messages=messages, **fields) as stream:
            return [block.to_dict() for block in stream.get_final_message().content]

    return create


def step(send, history):
    blocks = send(history)
    result = {"type": "tool_result", "tool_use_id": blocks[-1]["id"], "content": "1"}
    history += [{"role": "assistant", "content": blocks}, {"role": "user", "content": [result]}]


@pytest.fixture
def history(send):
    """The model's turns are at 1, 3 and 5."""
    messages = [{"role": "user", "content": "Go."}]
    for _ in range(3):
        step(send, messages)
    return messages


def drop_thinking(history, *turns):
    for turn in turns:
        del history[turn]["content"][0]


def refused_at(turn):
    match = rf"messages\.{turn}\.content\.0: .*bound to a different conversation"
    return pytest.raises(anthropic.BadRequestError, match=match)


@pytest.mark.parametrize("changes", [{"system": "Be long."}, {"tools": TOOLS[:1]}])
def test_another_system_prompt_or_other_tools_are_refused(changes, send, history):
    with refused_at(1):
        send(history, **changes)


def test_what_is_no_part_of_the_history_may_change(send, history):
    history[0]["content"] = [
        {"type": "text", "text": "Go.", "cache_control": {"type": "ephemeral"}}
    ]
    assert send(history, tools=TOOLS[::-1], max_tokens=50)


def test_an_edit_is_refused_until_all_later_blocks_are_dropped(send, history):
    history[2]["content"][0]["content"] = "[shortened]"
    for turn in (3, 5):
        with refused_at(turn):
            send(history)
        drop_thinking(history, turn)
    step(send, history)
    assert send(history)


def test_blocks_may_go_from_the_front_but_not_from_the_middle(send, history):
    drop_thinking(history, 3)
    with refused_at(5):
        send(history)
    drop_thinking(history, 1)
    assert send(history)


def test_a_request_may_ask_for_stale_blocks_to_be_dropped(send, history):
    binding = {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    assert send(history, system="Be long.", thinking={"type": "adaptive"} | binding)
