import threading

import openai
import pytest

from course_lib import ProviderError, Reply, Script, ToolCall, connect, faults
from course_lib.agent import Agent, Approval, Guard, Hook, Limits, Retry
from course_lib.tools import ToolError, calculator, get_weather, tool

TASK = "What is the temperature in Oslo, and what is (25 + 7) * 2?"


def recording(error=None, **options):
    runs = []

    @tool(**options)
    def send(text: str = ""):
        runs.append(text)
        if error:
            raise error
        return "sent"

    return send, runs


@pytest.mark.parametrize(
    "name",
    [
        "rate_limit", "overload", "dropped_connection", "unknown_tool", "missing_argument",
        "mistyped_argument", "broken_json", "empty_reply", "thinking_first", "call_as_text",
        "stop_beside_calls", "empty_call_ids", "missing_call_ids", "shared_call_ids",
        "reasoning_content", "extra_content",
    ],
)  # fmt: skip
def test_it_recovers(make_agent, name):
    llm = connect(faults=[getattr(faults, name)(on=1), faults.tool_reason_without_call()])
    result = make_agent(llm, [get_weather, calculator]).run(TASK)
    no_such_field = {
        "reasoning_content": ("anthropic", "responses"),
        "stop_beside_calls": ("responses",),
    }
    assert (name in llm.trace[0].faults) != (llm.trace[0].protocol in no_such_field.get(name, ()))
    assert result.ok and "64" in result.answer and "°C" in result.answer


@pytest.mark.parametrize(
    ("error", "idempotent", "tries", "told"),
    [
        (TimeoutError("slow"), True, 3, "TimeoutError: slow"),
        (ToolError("busy", transient=True), True, 3, "busy"),
        (TimeoutError("slow"), False, 1, "may have had its effect"),
        (PermissionError("no"), True, 1, "PermissionError: no"),
        (ToolError("not found"), True, 1, "not found"),
        (SystemExit(), True, 1, "SystemExit"),
    ],
)
def test_only_what_passes_and_is_safe_is_retried_and_the_model_is_told(
    make_agent, error, idempotent, tries, told
):
    send, runs = recording(error, idempotent=idempotent)
    llm = connect(Script(ToolCall("send"), "Sorry."))
    assert make_agent(llm, [send]).run("Go").ok
    assert len(runs) == tries
    assert told in llm.trace[-1].request.messages[-1].text


def test_backoff_doubles_and_obeys_retry_after():
    errors = [TimeoutError(), TimeoutError(), ProviderError("rate_limit", "", retry_after=7)]
    waits = []

    def work():
        if errors:
            raise errors.pop(0)
        return "at last"

    assert Retry(attempts=4, delay=1).call(work, waits.append) == "at last"
    assert 0.75 <= waits[0] <= 1 and 1.5 <= waits[1] <= 2 and waits[2] == 7


def test_no_call_of_a_cut_off_reply_is_run(make_agent):
    send, runs = recording()
    calls = [ToolCall("send", {"text": "whole"}), ToolCall("send", {"text": "x" * 500})]
    make_agent(connect(Script(calls)), [send], max_output_tokens=30).run("Go")
    assert runs == []


def test_parallel_calls_run_together_and_keep_their_order(make_agent):
    together = threading.Barrier(3, timeout=30)

    @tool(idempotent=True)
    def meet(number: int):
        together.wait()
        return number

    llm = connect(Script([ToolCall("meet", {"number": n}) for n in range(3)], "Done"))
    step = make_agent(llm, [meet]).run("Go").steps[0]
    assert [(r.call_id, r.text) for r in step.results] == [
        (f"call_{n + 1}", str(n)) for n in range(3)
    ]


@pytest.mark.parametrize(
    "hook",
    [
        Guard(lambda call: "it is secret" if call.arguments["text"] == "bad" else None),
        Approval(["send"], ask=lambda call: call.arguments["text"] == "good" or "no"),
    ],
)
def test_a_denied_call_is_not_run_and_the_model_hears_of_it(make_agent, hook):
    send, runs = recording()
    llm = connect(Script([ToolCall("send", {"text": t}) for t in ("bad", "good")], "Done"))
    denied, allowed = make_agent(llm, [send], hooks=[hook]).run("Go").steps[0].results
    assert (runs, denied.is_error, allowed.is_error) == (["good"], True, False)
    assert "Permission denied" in denied.text


class SaysFalse(Hook):
    def before_call(self, run, call):
        return False


@pytest.mark.parametrize("hook", [Guard(lambda call: True), SaysFalse(), Approval(["sned"])])
def test_a_mistaken_hook_fails_closed(make_agent, hook):
    send, runs = recording()
    with pytest.raises((TypeError, ValueError), match=r"Guard|SaysFalse|sned"):
        make_agent(connect(Script(ToolCall("send"))), [send], hooks=[hook]).run("Go")
    assert runs == []


def test_a_hook_that_forgets_to_return_the_result_is_named(make_agent):
    class Logger(Hook):
        def after_call(self, run, call, result):
            pass

    with pytest.raises(TypeError, match=r"Logger\.after_call must return"):
        make_agent(connect(), [get_weather], hooks=[Logger()]).run(TASK)


def test_half_a_character_does_not_end_the_run(make_agent):
    listing = tool(name="listing")(lambda: "caf\udce9 北京")
    llm = connect(Script(ToolCall("listing"), "Done"))
    assert make_agent(llm, [listing]).run("Go").ok
    assert llm.trace[-1].request.messages[-1].text == "caf? 北京"


def test_an_endless_timeout_is_none(make_agent):
    assert make_agent(connect(Script("Hi")), limits=Limits(timeout=float("inf"))).run("Hi").ok


@pytest.mark.parametrize(
    "mistake",
    [{"model": [calculator]}, {"limits": 5}, {"retry": 3}, {"hooks": [Hook]}, {"system": ["a"]}],
)
def test_an_argument_of_the_wrong_kind_is_named(mistake):
    with pytest.raises(TypeError, match=f"`{next(iter(mistake))}` is"):
        Agent(connect().openai(), **{"model": "mock"} | mistake)


def test_an_illegal_tool_name_does_not_poison_the_history(make_agent):
    llm = connect(Script(ToolCall("get.weather", {"city": "Oslo"}), "Done"))
    result = make_agent(llm, [get_weather]).run("Go")
    assert result.ok and "Unknown tool" in result.steps[0].results[0].text


def test_a_paused_turn_goes_on():
    llm = connect(Script(Reply("Working.", ending="pause_turn"), "Done"))
    assert Agent(llm.anthropic(), "mock").run("Go").answer == "Done"


def test_a_plain_client_works_and_its_own_retries_stay_off():
    llm = connect(faults=[faults.overload()])
    http = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=llm.base_url, api_key="dummy", http_client=http) as client:
        result = Agent(client, "any", retry=Retry(attempts=1)).run("Hi")
    assert (result.error.kind, len(llm.trace), client.max_retries) == ("overloaded", 1, 2)


def test_mistakes_in_the_set_up_are_explained():
    llm = connect()
    with pytest.raises(TypeError, match=r"llm\.openai"):
        Agent(llm, "mock")
    with pytest.raises(TypeError, match="@tool"):
        Agent(llm.openai(), "mock", [len])
    with pytest.raises(ValueError, match="Two tools"):
        Agent(llm.openai(), "mock", [calculator, calculator])
    with pytest.raises(ValueError, match="'anthropic'"):
        Agent(llm.anthropic(), "mock", api="chat")
    with pytest.raises(ValueError, match="task"):
        Agent(llm.openai(), "mock").run(" ")
