"""A real model behind llama.cpp's server, which shares no code with the course."""

import os

import anthropic
import openai
import pytest

from course_lib import Replay, connect, wire
from course_lib.wire.assembly import assemble
from tests.endpoint.live.standins import HI, KEY, create

URL = os.environ.get("LOCAL_MODEL_URL")
pytestmark = pytest.mark.skipif(not URL, reason="LOCAL_MODEL_URL names no llama.cpp server")


@pytest.fixture(params=["anthropic", "openai"], autouse=True)
def provider(request, project, monkeypatch):
    settings = {"COURSE_LLM": request.param, "LLM_BASE_URL": URL, "LLM_API_KEY": KEY}
    for name, value in (settings | {"CHAT_MODEL": "smollm2"}).items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("api", wire.PROTOCOLS)
def test_whole_and_streamed_replies_are_recorded_and_replayed(api, tmp_path):
    def run(llm):
        whole = wire.PROTOCOLS[api].decode_reply(create(llm, api, limit=16).to_dict())
        events = [event.to_dict() for event in create(llm, api, limit=16, stream=True)]
        streamed = wire.PROTOCOLS[api].decode_reply(assemble(api, events))
        return [whole.text, streamed.text]

    llm = connect()
    texts = run(llm)
    assert all(texts) and texts == [exchange.reply.text for exchange in llm.trace]
    for exchange in llm.trace:
        # The server's chat template makes "Hi" far longer than any estimate of it.
        assert not exchange.estimated and exchange.reply.usage.input_tokens > 20
        assert 0 < exchange.reply.usage.output_tokens <= 16 and not exchange.error
    llm.trace.save(tmp_path / "run.jsonl")
    replay = connect(Replay(tmp_path / "run.jsonl"))
    assert run(replay) == texts and replay.trace.usage == llm.trace.usage


@pytest.mark.parametrize("api", ["anthropic", "chat"])
def test_an_overflow_is_the_sdks_usual_error(api):
    llm = connect()
    with pytest.raises((anthropic.BadRequestError, openai.BadRequestError)):
        create(llm, api, "one two " * 6000)
    assert llm.trace[0].error_kind == "context_overflow"


def test_tools_and_their_results_reach_the_model():
    llm = connect()
    call = {"type": "tool_use", "id": "a", "name": "calculate", "input": {"expression": "6 * 7"}}
    result = {"type": "tool_result", "tool_use_id": "a", "content": "42 " * 20}
    history = [*HI, {"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    tools = [{"name": "calculate", "input_schema": {"type": "object"}}]
    alone, after = (
        create(llm, "anthropic", limit=2, tools=tools, messages=m) for m in (HI, history)
    )
    assert alone.stop_reason in ("max_tokens", "end_turn") and after.type == "message"
    assert llm.trace[1].reply.usage.input_tokens > llm.trace[0].reply.usage.input_tokens + 20
