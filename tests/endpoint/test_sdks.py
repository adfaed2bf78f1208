"""The real SDKs and LangChain against the endpoint."""

import asyncio
import json

import anthropic
import openai
import pytest
from pydantic import TypeAdapter

from course_lib import CapReached, ProviderError, Reply, Script, ToolCall, connect, wire
from course_lib.conversation import Message, Request
from course_lib.tools import calculator, get_weather

HI = [{"role": "user", "content": "Hi"}]
TASK = "What is the temperature in Oslo, and what is (25 + 7) * 2?"
CALLS = (ToolCall("f", {"city": "北京", "n": [1, 2]}), ToolCall("g"))
REPLIES = [
    Reply("Plain text,\n in  pieces. 你好"),
    Reply("Let me look.", CALLS, thinking="First a thought."),
    Reply("No.", ending="refusal"),
    Reply("long " * 500),
    Reply(),
]
TYPES = {
    "anthropic": (anthropic.types.Message, anthropic.types.RawMessageStreamEvent),
    "chat": (openai.types.chat.ChatCompletion, openai.types.chat.ChatCompletionChunk),
    "responses": (openai.types.responses.Response, openai.types.responses.ResponseStreamEvent),
}
every_protocol = pytest.mark.parametrize("api", wire.PROTOCOLS)


def resource(llm, api, **options):
    if api == "anthropic":
        return llm.anthropic(**options).messages
    client = llm.openai(**options)
    return client.chat.completions if api == "chat" else client.responses


def body(api, task="Hi", **fields):
    request = Request((Message("user", task),), model="mock", **fields)
    return wire.PROTOCOLS[api].encode_request(request)


def ask(llm, api, task="Hi", **fields):
    raw = resource(llm, api).create(**body(api, task, **fields))
    return wire.PROTOCOLS[api].decode_reply(raw.to_dict())


@every_protocol
def test_replies_and_events_validate_against_the_sdk_types(api):
    whole, event = map(TypeAdapter, TYPES[api])
    for reply in REPLIES:
        create = resource(connect(lambda _, reply=reply: reply), api).with_raw_response.create
        fields = body(api, tools=(get_weather.spec,))
        whole.validate_json(create(**fields).http_response.read())
        lines = create(**fields, stream=True).http_response.read().decode().split("\n")
        events = [event.validate_json(line[6:]) for line in lines if line.startswith("data: {")]
        assert len(events) >= 2


@every_protocol
@pytest.mark.parametrize("reply", REPLIES)
def test_stream_helpers_assemble_the_plain_reply(api, reply):
    llm = connect(lambda _: reply)
    usage = {"stream_options": {"include_usage": True}} if api == "chat" else {}
    final = {"anthropic": "message", "chat": "completion", "responses": "response"}[api]
    with resource(llm, api).stream(**body(api), **usage) as stream:
        assembled = getattr(stream, f"get_final_{final}")().model_dump(warnings=False)
    assert wire.PROTOCOLS[api].decode_reply(assembled) == ask(llm, api)
    assert llm.trace[0].reply.text == reply.text


@every_protocol
def test_tool_choice_and_parallel_calls(api):
    tools = (get_weather.spec, calculator.spec)

    def called(task, **fields):
        return [call.name for call in ask(connect(), api, task, tools=tools, **fields).calls]

    assert called(TASK) == ["get_weather", "calculate"]
    assert called(TASK, parallel_calls=False) == ["get_weather"]
    assert called(TASK, tool_choice="none") == []
    assert called(TASK, forced_tool="calculate") == ["calculate"]
    assert called(TASK, tool_choice="required") == ["get_weather", "calculate"]
    with pytest.raises(Exception, match="invents no values") as refused:
        called("Hello", tool_choice="required")
    assert refused.value.status_code == 400


@every_protocol
def test_the_output_limit_cuts_text_and_calls(api):
    llm = connect(Script("word " * 100, ToolCall("f", {"text": "x" * 400})))
    text, call = ask(llm, api, max_tokens=20), ask(llm, api, max_tokens=20)
    assert (text.ending, text.text, text.usage.output_tokens) == ("max_tokens", "word " * 16, 20)
    assert call.ending == "max_tokens"
    assert call.calls[0].arguments in ({}, '{"text": "' + "x" * 66)


@pytest.mark.parametrize("api", ["anthropic", "chat"])
def test_the_earliest_stop_sequence_ends_the_text(api):
    reply = ask(connect(Script("one two three")), api, stop=("three", "two"))
    assert reply.text == "one "
    assert reply.stop_sequence == ("two" if api == "anthropic" else "")


@every_protocol
def test_the_context_window_overflows_with_both_counts(api):
    with pytest.raises((anthropic.BadRequestError, openai.BadRequestError)) as caught:
        ask(connect(context_window=50), api, "x" * 400)
    assert "103 tokens" in str(caught.value) and "50" in str(caught.value)
    assert wire.decode_error(api, 400, caught.value.body, {}).kind == "context_overflow"


def test_new_ids_lie_above_those_in_a_compacted_history():
    call = ToolCall("f", {}, "call_41")
    history = (
        Message("user", "Go"),
        Message("assistant", calls=(call,)),
        Message("tool", "1", call_id=call.id),
    )
    reply = (
        connect(Script(CALLS))
        .openai()
        .chat.completions.create(**wire.chat.encode_request(Request(history, model="m")))
    )
    assert [call.id for call in reply.choices[0].message.tool_calls] == ["call_42", "call_43"]


def test_each_connection_starts_a_script_from_the_top_and_says_when_it_is_used_up():
    script = Script("one")
    first, second = connect(script), connect(script)
    assert [ask(first, "chat").text, ask(second, "chat").text] == ["one", "one"]
    with pytest.raises(openai.BadRequestError, match="used up"):
        ask(first, "chat")
    assert (len(first.trace), len(second.trace)) == (2, 1)


def throw(error):
    raise error


@pytest.mark.parametrize(
    ("model", "said"),
    [
        (lambda _: 1 / 0, "ZeroDivision"),
        (lambda _: throw(CapReached("Spent.")), "Spent"),
        (lambda _: throw(ProviderError("timeout", "Late.")), "`kind` is one of"),
        (lambda _: throw(ProviderError("rate_limit", "Wait.", retry_after="1")), "`retry_after`"),
        (lambda _: None, "not None"),
        (lambda _: Reply(42), "`text` is a string"),
        (lambda _: Reply("Hi", ending="stop"), "`ending` is one of"),
        (lambda _: Reply("Hi", usage=(1, 2)), "`usage`"),
        (lambda _: Reply(calls=[{"name": "f"}]), "is a ToolCall"),
        (lambda _: ToolCall(get_weather), "`name`"),
        (lambda _: ToolCall("f", ["Oslo"]), "`arguments` is a dict"),
        (lambda _: ToolCall("f", {"cities": {"Oslo"}}), "set is not JSON"),
    ],
)
def test_a_broken_model_function_is_named_and_not_retried(model, said):
    llm = connect(model)
    with pytest.raises(openai.InternalServerError, match=said):
        ask(llm, "chat")
    assert len(llm.trace) == 1


@pytest.mark.parametrize("api", ["anthropic", "chat"])
@pytest.mark.parametrize("messages", [HI, "a bad request"])
def test_the_cap_gets_past_except_exception(api, messages):
    llm = connect(max_requests=3)
    create = resource(llm, api).create
    with pytest.raises(CapReached, match="max_requests"):
        for _ in range(10):
            try:
                create(model="m", max_tokens=9, messages=messages)
            except Exception:
                continue
    assert len(llm.trace) == 4


@pytest.mark.parametrize(
    ("provider", "options"),
    [("openai", {}), ("openai", {"use_responses_api": True}), ("anthropic", {})],
)
@pytest.mark.parametrize("streaming", [False, True])
def test_create_agent_works_unmodified(provider, options, streaming):
    from langchain.agents import create_agent

    model = connect().langchain(provider, streaming=streaming, **options)
    agent = create_agent(model, [get_weather.langchain(), calculator.langchain()])
    for state in (agent.invoke({"messages": TASK}), asyncio.run(agent.ainvoke({"messages": TASK}))):
        assert [m.type for m in state["messages"]] == ["human", "ai", "tool", "tool", "ai"]
        assert "64" in state["messages"][-1].text


def test_the_environment_changes_nothing(monkeypatch):
    from langsmith.utils import get_env_var, tracing_is_enabled

    elsewhere = connect(Script())
    for name in (
        "HTTP_PROXY",
        "OPENAI_PROXY",
        "ANTHROPIC_PROXY",
        "OPENAI_BASE_URL",
        "OPENAI_API_BASE",
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_API_URL",
        "LANGSMITH_ENDPOINT",
        "LANGSMITH_GATEWAY",
    ):
        monkeypatch.setenv(name, elsewhere.base_url)
    monkeypatch.setenv("ALL_PROXY", elsewhere.base_url.replace("http", "socks5"))
    for name in (
        "OPENAI_API_KEY",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "LANGSMITH_API_KEY",
    ):
        monkeypatch.setenv(name, "dummy")
    for name in ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2", "LANGCHAIN_TRACING"):
        monkeypatch.setenv(name, "true")
    get_env_var.cache_clear()

    llm = connect(lambda _: "Hello")
    assert [ask(llm, api).text for api in wire.PROTOCOLS] == ["Hello"] * 3
    assert [llm.langchain(p).invoke("Hi").text for p in ("openai", "anthropic")] == ["Hello"] * 2
    assert not tracing_is_enabled()
    assert not elsewhere.trace
    get_env_var.cache_clear()


def test_one_base_url_serves_clients_built_by_hand():
    llm = connect(lambda request: json.dumps([request.system, request.model]))
    for sdk, kind in ((anthropic, anthropic.Anthropic), (openai, openai.OpenAI)):
        http = sdk.DefaultHttpxClient(trust_env=False)
        with kind(base_url=llm.base_url, api_key=llm.api_key, http_client=http) as client:
            api = "anthropic" if sdk is anthropic else "responses"
            target = client.messages if sdk is anthropic else client.responses
            target.create(**body(api, system="Be brief."))
    assert [exchange.reply.text for exchange in llm.trace] == ['["Be brief.", "mock"]'] * 2


@pytest.mark.parametrize(
    "arguments",
    [
        {"model": "gpt"},
        {"model": Script},
        {"faults": [get_weather]},
        {"max_requests": "5"},
        {"context_window": "8k"},
    ],
)
def test_connect_explains_a_wrong_argument(arguments):
    with pytest.raises(TypeError, match=next(iter(arguments))):
        connect(**arguments)
