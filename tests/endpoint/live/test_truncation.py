"""A server that drops old messages and says nothing, as Ollama does."""

from functools import partial

import anthropic
import openai
import pytest

from course_lib import Replay, Reply, ToolCall, connect, wire
from course_lib.agent import Agent
from course_lib.tools import tool
from tests.endpoint.live.standins import HI, answer, client_for, counting, create, provider_of

PROSE = "The north gate was checked at dawn and found to be in order. "
LONG = [{"role": "user", "content": PROSE * 60}, {"role": "assistant", "content": "I see."}, *HI]


@tool
def read_page(number: int) -> str:
    """Read a page of the logbook, which has one for each day since the station was opened."""
    return f"Page {number}. {PROSE * 8}"


def reader(request):
    last = request.messages[-1]
    number = int(last.text.split()[1].rstrip(".")) if last.role == "tool" else 0
    return (
        Reply("Done.")
        if number == 6
        else Reply(calls=[ToolCall("read_page", {"number": number + 1})])
    )


@pytest.mark.parametrize("api", wire.PROTOCOLS)
@pytest.mark.parametrize("name", ["anthropic", "openai"])
@pytest.mark.parametrize("stream", [False, True])
def test_a_count_that_is_too_low_is_an_overflow(api, name, stream, live):
    live(name, partial(counting, window=400))
    llm, history = connect(), {"input" if api == "responses" else "messages": LONG}
    with pytest.raises((anthropic.APIError, openai.APIError), match="OLLAMA_CONTEXT_LENGTH"):
        list(create(llm, api, stream=stream, **history))
    assert llm.trace[0].error_kind == "context_overflow" and llm.trace.usage.total_tokens


@pytest.mark.parametrize("api", wire.PROTOCOLS)
def test_a_run_stops_at_the_step_where_its_history_no_longer_grows(api, live, tmp_path):
    def run(llm):
        return Agent(client_for(llm, api), llm.model_name, [read_page], api=api).run("Read all.")

    live(provider_of(api), partial(counting, model=reader))
    assert run(connect()).ok
    live(provider_of(api), partial(counting, model=reader, window=500))
    llm = connect()
    result = run(llm)
    assert not result.ok and "OLLAMA_CONTEXT_LENGTH" in result.detail
    assert [exchange.error_kind for exchange in llm.trace] == [None] * 4 + ["context_overflow"]
    llm.trace.save(tmp_path / "run.jsonl")
    assert run(connect(Replay(tmp_path / "run.jsonl"))).detail == result.detail


@pytest.mark.parametrize("api", wire.PROTOCOLS)
@pytest.mark.parametrize("window", [None, 500])
def test_agent_notices_it_on_a_client_of_your_own(api, window, stand_in):
    server = stand_in(partial(counting, model=reader, window=window))
    sdk, kind = (anthropic, "Anthropic") if api == "anthropic" else (openai, "OpenAI")
    http = sdk.DefaultHttpxClient(trust_env=False)
    with getattr(sdk, kind)(base_url=server.url, api_key="ollama", http_client=http) as client:
        result = Agent(client, "m", [read_page], api=api).run("Read all.")
    assert "OLLAMA_CONTEXT_LENGTH" in result.detail if window else result.ok


@pytest.mark.parametrize(
    "usage",
    [
        None,
        {"prompt_tokens": 0, "completion_tokens": 0},
        {"prompt_tokens": 930, "prompt_tokens_details": {"cached_tokens": 900}},
        {"prompt_tokens": 30, "prompt_tokens_details": {"cached_tokens": 900}},
    ],
)
def test_a_cached_or_uncounted_prompt_raises_no_alarm(usage, live):
    live(behave=lambda seen: answer(seen, lambda _: Reply("Hi."), lambda b: b.update(usage=usage)))
    assert create(connect(), "chat", messages=LONG).choices


def test_text_that_takes_far_fewer_tokens_than_its_estimate_raises_no_alarm(live):
    live(behave=lambda seen: answer(seen, lambda _: Reply("Hi.")))
    padded = [{"role": "user", "content": f"|{'-' * 200}|{' ' * 200}\n" * 30}, *LONG[1:]]
    assert create(connect(), "chat", messages=padded).choices
