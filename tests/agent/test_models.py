"""What stands between the loop and a provider: clients, streams and repairs."""

import json
import threading

import anthropic
import httpx2
import openai
import pytest

from course_lib import Planner, ProviderError, Script, ToolCall, connect, faults
from course_lib.agent import Agent, Hook, Limits, Retry, Stop
from course_lib.tools import get_weather

ADVICE = "It is safe to sail today only if you stay inside the harbour wall."
WEATHER = ToolCall("get_weather", {"city": "Turku"})


def served(respond, api="chat", **options):
    """An Agent whose requests `respond` answers, with no socket. Also gives those requests."""
    sent = []

    def serve(request):
        sent.append(json.loads(request.content))
        return respond()

    http = httpx2.Client(transport=httpx2.MockTransport(serve), trust_env=False)
    kind = anthropic.Anthropic if api == "anthropic" else openai.OpenAI
    client = kind(api_key="dummy", base_url="http://127.0.0.1/v1", http_client=http)
    return Agent(client, "local", [get_weather], api=api, retry=Retry(delay=0), **options), sent


def chat_body(message, **more):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant"} | message}
    return httpx2.Response(200, json={"choices": [choice], **more})


def chat_stream(chunks):
    return httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=chunks)


def chunk(text, reason=None):
    event = {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": reason}]}
    return f"data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()


def test_a_plain_model_runs_as_it_would_behind_the_endpoint():
    task, llm = "What is the weather in Oslo?", connect(Planner())
    plain = Agent(Planner(), tools=[get_weather]).run(task)
    assert plain == Agent(llm.openai(), llm.model_name, [get_weather]).run(task) and plain.ok


def test_a_plain_models_errors_are_retried_or_raised():
    errors = [ProviderError("overloaded", "Busy."), TimeoutError()]

    async def model(request):
        if errors:
            raise errors.pop()
        return f"I am {request.model}."

    assert Agent(model, "mine", retry=Retry(delay=0)).run("Hi").answer == "I am mine."
    with pytest.raises(ZeroDivisionError):
        Agent(lambda request: 1 / 0).run("Hi")


def test_a_hook_gets_the_text_in_pieces_on_the_runs_thread(make_agent, listener):
    class Where(Hook):
        def on_text(self, run, text):
            assert threading.current_thread() is threading.main_thread()

    llm = connect(Script(WEATHER, ADVICE), faults=[faults.thinking_first()])
    result = make_agent(llm, [get_weather], hooks=[listener, Where()]).run("Go")
    silent, pieces = listener.replies
    assert not silent and len(pieces) > 10 and "".join(pieces) == result.answer == ADVICE
    assert result.usage == llm.trace.usage and result.steps[1].reply.thinking


def test_text_is_shown_before_the_reply_ends_and_stays_whole():
    shown = threading.Event()

    class Show(Hook):
        def on_text(self, run, text):
            shown.set()

    def chunks():
        yield chunk("a\u2028b")
        yield chunk(" in time" if shown.wait(30) else " late", "stop")

    agent, _ = served(lambda: chat_stream(chunks()), hooks=[Show()])
    assert agent.run("Go").answer == "a\u2028b in time"


@pytest.mark.parametrize("fault", [faults.stream_error, faults.stream_silence])
def test_a_broken_stream_is_discarded_and_asked_again(make_agent, listener, fault):
    llm = connect(Script(ADVICE, ADVICE), faults=[fault(on=1)])
    assert make_agent(llm, hooks=[listener]).run("Go").answer == ADVICE
    (half,) = listener.discarded
    assert half and ADVICE.startswith(half) and "".join(listener.replies[0]) == ADVICE


def test_a_stopped_run_hangs_up_on_its_stream(listener):
    closed = threading.Event()

    class Endless(httpx2.SyncByteStream):
        def __iter__(self):
            while not closed.wait(0.01):
                yield chunk("more ")

        def close(self):
            closed.set()

    headers = {"content-type": "text/event-stream"}
    agent, _ = served(
        lambda: httpx2.Response(200, headers=headers, stream=Endless()),
        hooks=[listener],
        limits=Limits(timeout=0.5),
    )
    assert agent.run("Go").stop is Stop.TIMEOUT and closed.wait(30)


def test_a_server_that_does_not_stream_gives_one_piece(listener):
    agent, _ = served(lambda: chat_body({"content": ADVICE}), hooks=[listener])
    assert agent.run("Go").ok and listener.replies == [[ADVICE]]


def test_a_long_reply_is_streamed_where_the_sdk_demands_it():
    llm = connect(Script(ADVICE))
    with anthropic.Anthropic(
        base_url=llm.base_url, api_key="dummy", http_client=httpx2.Client(trust_env=False)
    ) as client:
        assert Agent(client, "m", max_output_tokens=32_000).run("Go").answer == ADVICE


@pytest.mark.parametrize("api", ["anthropic", "chat", "responses"])
@pytest.mark.parametrize(
    ("body", "kind", "tries"),
    [
        ({"error": {"message": "The reason", "code": 429}}, "rate_limit", 3),
        ({"error": {"message": "The reason", "code": "402"}}, "out_of_money", 1),
        ({"error": {"message": "The reason", "code": "invalid_api_key"}}, "bad_key", 1),
        ({"error": {"message": "The reason: prompt is too long"}}, "context_overflow", 1),
        ({"error": {"message": "The reason", "type": "overloaded_error"}}, "overloaded", 3),
        ({"object": "error", "message": "The reason", "code": 400}, "invalid_request", 1),
        ({"choices": [{"error": {"message": "The reason"}, "message": {}}]}, "server", 3),
        ({"error": "The reason"}, "server", 3),
        ({"code": 1008, "msg": "The reason"}, "server", 3),
        ("<html>The reason</html>", "server", 3),
    ],
)
def test_an_error_inside_a_200_keeps_its_reason_and_its_kind(api, body, kind, tries):
    text = body if isinstance(body, str) else json.dumps(body)
    agent, sent = served(lambda: httpx2.Response(200, text=text), api)
    result = agent.run("Go")
    assert "The reason" in result.detail and (result.error.kind, len(sent)) == (kind, tries)


@pytest.mark.parametrize("api", ["anthropic", "chat"])
@pytest.mark.parametrize(("status", "header", "tries"), [(503, "false", 1), (400, "true", 3)])
def test_the_provider_may_say_whether_to_retry(api, status, header, tries):
    agent, sent = served(lambda: httpx2.Response(status, headers={"x-should-retry": header}), api)
    assert agent.run("Go").stop is Stop.PROVIDER_ERROR and len(sent) == tries


@pytest.mark.parametrize("usage", [None, {}, {"prompt_tokens": 0, "completion_tokens": 5}])
def test_a_token_budget_holds_where_the_server_does_not_count(usage):
    call = {"id": "a", "function": {"name": "get_weather", "arguments": '{"city": "Oslo"}'}}
    agent, sent = served(
        lambda: chat_body({"tool_calls": [call]}, usage=usage), limits=Limits(max_tokens=500)
    )
    assert agent.run("word " * 500).stop is Stop.TOKEN_BUDGET and len(sent) == 1


CALL = '{"name": "get_weather", "arguments": {"city": "Turku"}}'


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        CALL[:-4],
        CALL.replace('"', "'"),
        CALL.replace("get_weather", "weather_now"),
        f"[{CALL}, {CALL}]",
        f"`{CALL}`",
        f"Let me check: {CALL}",
        f"I will call this.\n```json\n{json.dumps(json.loads(CALL), indent=2)}\n```\nOne moment.",
        f"<think>Easy.</think>{CALL}",
        '{"type": "function", "function": {"name": "get_weather", "parameters": {}}}',
        '{"tool": "get_weather", "city": "Turku"}',
        '{"name": "get_weather"}',
        '{"get_weather": {"city": "Turku"}}',
        f"Sure. <tool_call>\n{CALL}\n</tool_call> Then we know.",
        f"<|python_tag|>{CALL}",
        f"<tools>{CALL}</tools>",
        f"[TOOL_CALLS] [{CALL}]",
        '[TOOL_CALLS]get_weather[ARGS]{"city": "Turku"}',
        f"functools[{CALL}]",
        '<function=get_weather>{"city": "Turku"}</function>',
        '<function_calls>\n<invoke name="get_weather">',
        "<tool_call>get_weather\n<arg_key>city</arg_key><arg_value>Turku</arg_value></tool_call>",
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>get_weather",
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.get_weather:0",
        "<start_function_call>call:get_weather{city:Turku}<end_function_call>",
        '<|channel|>commentary to=functions.get_weather <|message|>{"city": "Turku"}',
        '```tool_code\nprint(default_api.get_weather(city="Turku"))\n```',
        '[get_weather(city="Turku")]',
        'get_weather("Turku")',
        'get_weather({"city": "Turku"})',
        "<get_weather>\n<city>Turku</city>\n</get_weather>",
        "Action: get_weather\nAction Input: Turku",
        '>>>get_weather\n{"city": "Turku"}',
        'get_weather\n{\n  "city": "Turku"\n}',
        'I will look.\n✿FUNCTION✿: get_weather\n✿ARGS✿: {"city": "Turku"}',
        'Wait. <tool>get_weather</tool><args>{"city": "Turku"}</args>',
        "<use_tool>\n<name>get_weather</name>\n<city>Turku</city>\n</use_tool>",
        '<call>get_weather(city="Turku")</call>',
        '[Called get_weather with {"city": "Turku"}]',
        "<|function_call|>get_weather\ncity=Turku",
        "<tool_call>",
        "<think>I need the weather.</think>\n",
    ],
)
def test_a_call_left_in_the_text_is_no_answer(text, listener):
    result = Agent(Script(text, "It is mild."), tools=[get_weather], hooks=[listener]).run("Go")
    assert listener.discarded == [text]
    assert result.answer == "It is mild." and len(result.history) == 2


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "Turku", "temperature": 12}',
        '{"name": "resnet", "parameters": {"depth": 50}}',
        '{"city": "Turku", "source": "get_weather"}',
        '{"tool": "get_weather", "result": "12°C"}',
        json.dumps(get_weather.openai()),
        f"A model writes {CALL} and waits for the result.",
        f"Qwen writes `<tool_call>{CALL}</tool_call>`.",
        "Qwen puts its calls between <tool_call> tags.",
        'I ran get_weather(city="Turku"), and it is mild.',
        'Use this:\n```python\nimport weather\nget_weather(city="Turku")\n```',
        f"<think>Perhaps\n{CALL}\n</think>It is mild.",
        "<tool_call> is the tag that Qwen uses.",
        'It is mild.\nSource: get_weather(city="Turku")',
        'I called:\n- get_weather(city="Turku")\nIt is mild.',
        'Called get_weather with {"city": "Turku"} and found it mild.',
        "Tool: get_weather\nParameters:\n  city: where to look",
        "See [tools] (the second list), or <function> <b>bold</b>.",
    ],
)
def test_an_answer_may_be_json_or_speak_of_calls(text):
    assert Agent(Script(text), tools=[get_weather]).run("Go").answer == text
