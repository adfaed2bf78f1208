import errno
import http.client
import io
import signal
import socket
import sqlite3
import ssl
import threading
import time
import urllib.error
from dataclasses import replace

import httpx2
import openai
import pytest
import requests
import urllib3

from course_lib import ProviderError, Reply, Script, ToolCall, connect, faults
from course_lib.agent import Agent, Approval, Guard, Hook, Limits, Retry, Stop
from course_lib.tools import Tool, ToolError, calculator, get_weather, tool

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
def test_it_recovers(make_agent, mode, name):
    llm = connect(faults=[getattr(faults, name)(on=1), faults.tool_reason_without_call()])
    result = make_agent(llm, [get_weather, calculator], mode).run(TASK)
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


def results_of(calls, tools, **options):
    return Agent(Script(calls, "Done."), tools=tools, **options).run("Go").steps[0].results


def caused_by(error, cause):
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    "error",
    [
        requests.ReadTimeout(),
        requests.ConnectionError(),
        requests.exceptions.ChunkedEncodingError(),
        httpx2.ReadTimeout("slow"),
        httpx2.ReadError("reset"),
        httpx2.RemoteProtocolError("closed"),
        urllib3.exceptions.ProtocolError("aborted"),
        urllib3.exceptions.MaxRetryError(None, "/", urllib3.exceptions.TimeoutError()),
        urllib.error.URLError(TimeoutError()),
        urllib.error.HTTPError("/", 504, "Gateway Timeout", {}, io.BytesIO()),
        httpx2.HTTPStatusError("busy", request=None, response=httpx2.Response(503)),
        http.client.IncompleteRead(b""),
        http.client.BadStatusLine(""),
        httpx2.HTTPStatusError("broken", request=None, response=httpx2.Response(500)),
        ssl.SSLEOFError(),
        socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution"),
        OSError(errno.ENETUNREACH, "Network is unreachable"),
        ExceptionGroup("in a TaskGroup", [httpx2.ReadTimeout("slow")]),
        openai.APITimeoutError(httpx2.Request("POST", "http://127.0.0.1")),
        caused_by(RuntimeError("no receipt"), requests.ReadTimeout()),
    ],
    ids=lambda error: type(error).__name__,
)
def test_a_lost_answer_is_known_whichever_library_lost_it(error):
    for idempotent, tries in ((False, 1), (True, 3)):
        send, runs = recording(error, idempotent=idempotent)
        (result,) = results_of(ToolCall("send"), [send], retry=Retry(delay=0))
        assert len(runs) == tries and ("may have had its effect" in result.text) != idempotent


@pytest.mark.parametrize(
    "error",
    [
        requests.exceptions.MissingSchema(),
        httpx2.UnsupportedProtocol("ftp"),
        httpx2.HTTPStatusError("gone", request=None, response=httpx2.Response(404)),
        caused_by(ToolError("Give up."), TimeoutError()),
    ],
)
def test_a_permanent_error_of_those_libraries_is_not_retried(error):
    send, runs = recording(error, idempotent=True)
    assert results_of(ToolCall("send"), [send])[0].is_error and len(runs) == 1


def test_calls_with_side_effects_run_in_order_and_reads_keep_their_place():
    menu, seen = ["soup, bread"], []

    @tool
    def swap(old: str, new: str):
        text = menu[0]
        time.sleep(0.05)
        menu[0] = text.replace(old, new)

    read = tool(name="read", idempotent=True)(lambda: menu[0])
    swaps = [ToolCall("swap", {"old": a, "new": b}) for a, b in (("soup", "x"), ("bread", "y"))]
    calls = [ToolCall("read"), *swaps, ToolCall("read")]
    results = results_of(calls, [swap, read], hooks=[Guard(lambda call: seen.append(menu[0]))])
    assert (results[0].text, results[3].text) == ("soup, bread", "x, y")
    assert seen == ["soup, bread", "soup, bread", "x, bread", "x, y"]


def test_after_a_stop_no_later_call_starts():
    send, runs = recording()
    calls = [ToolCall("wait"), ToolCall("send")]
    wait = tool(name="wait")(lambda: (run.interrupt(), time.sleep(0.2)))
    run = Agent(Script(calls), tools=[wait, send]).start("Go")
    unknown, not_run = run.finish().steps[0].results
    time.sleep(0.3)
    assert "may have had its effect" in unknown.text and "Not run" in not_run.text and not runs


@pytest.mark.parametrize("written", [{"number": "13"}, {"number": 13.0}, {"number": None}, {}])
def test_guards_see_what_the_tool_would_get(written):
    seen, opened = [], []

    @tool
    def open_locker(number: int = 13):
        opened.append(number)

    hooks = [Guard(seen.append), Approval(["open_locker"], lambda c: c.arguments["number"] != 13)]
    agent = Agent(Script(ToolCall("open_locker", written), "No."), "", [open_locker], hooks=hooks)
    result = agent.run("Go")
    assert not opened and repr(seen[0].arguments) == "{'number': 13}"
    assert result.history[1].calls[0].arguments == written


def test_a_guard_holds_in_text_mode_and_for_a_given_schema():
    schema = {"type": "object", "properties": {"number": {"type": "integer"}}}
    locker = Tool.from_schema("locker", "Open a locker.", schema, lambda number: "open")
    guard = Guard(lambda call: "private" if call.arguments["number"] == 13 else None)
    script = Script("Action: locker\nAction Input: 13", "Final Answer: No.")
    result = Agent(script, tools=[locker], hooks=[guard], text_mode=True).run("Go")
    assert result.steps[0].results[0].text == "Error: Permission denied: private"


def test_a_call_that_is_not_valid_reaches_no_guard():
    seen = []
    calls = [ToolCall("get_weather", '{"city'), ToolCall("get_weather"), ToolCall("other")]
    results = results_of(calls, [get_weather], hooks=[Guard(seen.append)])
    assert not seen and all(result.is_error for result in results)


class Redact(Hook):
    def after_call(self, run, call, result):
        return replace(result, text=result.text.replace("4242", "****"))


class Asks(Hook):
    def after_call(self, run, call, result):
        run.ask(run.request())


@pytest.mark.parametrize(("hooks", "kept"), [([Redact()], "card ****"), ([Asks()], "Error: card")])
def test_after_a_stop_a_result_is_shown_to_the_hooks_or_withheld(hooks, kept):
    slow = tool(name="slow", idempotent=True)(lambda: time.sleep(5))
    card = tool(name="card", idempotent=True)(lambda: "card 4242")
    script = Script([ToolCall("slow"), ToolCall("card")])
    result = Agent(script, tools=[slow, card], hooks=hooks, limits=Limits(timeout=0.5)).run("Go")
    assert result.stop is Stop.TIMEOUT and "4242" not in repr((result.history, result.steps))
    assert result.history[-1].text.startswith(kept)


def test_errors_and_denials_pass_the_hooks_too():
    send, _ = recording(ValueError("card 4242"))
    calls = [ToolCall("send", {"text": text}) for text in ("a", "deny", ["4242"])]
    guard = Guard(lambda call: "not 4242" if call.arguments["text"] == "deny" else None)
    assert all("****" in r.text for r in results_of(calls, [send], hooks=[guard, Redact()]))


def test_a_tool_that_is_bound_to_a_thread_names_the_remedy_and_the_remedy_works(make_agent, mode):
    db = sqlite3.connect(":memory:")
    bound = [
        lambda: db.execute("select 1").fetchall(),
        lambda: signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM)),
    ]
    for function in bound:
        for same_thread in (False, True):
            use = tool(name="use", same_thread=same_thread)(function)
            agent = make_agent(connect(Script(ToolCall("use"), "Done")), [use], mode)
            (result,) = agent.run("Go").steps[0].results
            assert result.is_error == ("same_thread=True" in result.text) != same_thread
    db.close()


def test_a_tool_that_changes_its_arguments_leaves_the_history_alone():
    grow = Tool.from_schema("grow", "", {"type": "object"}, lambda items: items.append(2))
    result = Agent(Script(ToolCall("grow", {"items": [1]}), "Done"), tools=[grow]).run("Go")
    assert result.history[1].calls[0].arguments == {"items": [1]}


def test_the_model_is_told_what_a_group_of_errors_holds():
    send, _ = recording(ExceptionGroup("in a TaskGroup", [KeyError("k"), ToolError("No room.")]))
    assert results_of(ToolCall("send"), [send])[0].text == "Error: KeyError: 'k'; No room."


def test_approval_holds_for_every_call_whatever_lists_its_names():
    send, runs = recording()
    approval = Approval((each.name for each in [send]), lambda call: False)
    results_of([ToolCall("send")] * 2, [send], hooks=[approval])
    assert not runs
