import _thread
import itertools
import random
import threading

import pytest

from course_lib import CapReached, Script, ToolCall, connect, faults, wire
from course_lib.agent import Hook, Limits, Stop
from course_lib.evaluation import failure_suite
from course_lib.tools import calculator, clothing_tip, get_weather, tool

TOOLS = [get_weather, calculator, clothing_tip]
TASK = "What is the temperature in Oslo, and what is (25 + 7) * 2?"


def assert_resumable(make_agent, result):
    assert wire.find_broken_pair(result.history) is None
    assert make_agent(connect(Script("Fine.")), TOOLS).resume(result).answer == "Fine."


def test_done(make_agent):
    llm = connect()
    result = make_agent(llm, TOOLS, system="Be brief.").run(TASK)
    assert result.ok and "64" in result.answer and "Oslo" in result.answer
    assert (len(result.steps), result.usage) == (2, llm.trace.usage)
    assert llm.trace[0].request.system == "Be brief."


@pytest.mark.parametrize(
    ("fault", "limits", "stop", "requests"),
    [
        (faults.never_finish(), {}, Stop.STEP_CAP, 10),
        (faults.never_finish(), {"max_tokens": 1}, Stop.TOKEN_BUDGET, 1),
        (faults.same_call(), {}, Stop.REPEATED_CALL, 3),
        (faults.alternating_calls(), {}, Stop.REPEATED_CALL, 6),
        (faults.same_call(), {"max_repeats": None, "max_steps": 4}, Stop.STEP_CAP, 4),
        (faults.empty_reply(), {}, Stop.CONSECUTIVE_ERRORS, 3),
        (faults.call_as_text(), {}, Stop.CONSECUTIVE_ERRORS, 3),
        (faults.cut_off_text(), {}, Stop.TRUNCATION, 1),
        (faults.cut_off_call(), {}, Stop.TRUNCATION, 1),
        (faults.refusal(), {}, Stop.REFUSAL, 1),
        (faults.overload(), {}, Stop.PROVIDER_ERROR, 3),
        (faults.dropped_connection(), {}, Stop.PROVIDER_ERROR, 3),
        (faults.rate_limit(retry_after=600), {}, Stop.PROVIDER_ERROR, 1),
        (faults.out_of_money(), {}, Stop.PROVIDER_ERROR, 1),
        (faults.bad_key(), {}, Stop.PROVIDER_ERROR, 1),
        (faults.context_overflow(), {}, Stop.PROVIDER_ERROR, 1),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_each_stop_has_its_name_and_can_be_resumed(make_agent, mode, fault, limits, stop, requests):
    llm = connect(faults=[fault])
    result = make_agent(llm, TOOLS, mode, limits=Limits(**limits)).run(TASK)
    assert (result.stop, len(llm.trace), result.answer) == (stop, requests, "")
    assert result.detail
    assert_resumable(make_agent, result)


@pytest.mark.parametrize("fault", [faults.slow_reply(600), faults.rate_limit(retry_after=20)])
def test_timeout_while_the_provider_keeps_us_waiting(make_agent, mode, fault):
    agent = make_agent(connect(faults=[fault]), TOOLS, mode, limits=Limits(timeout=0.1))
    result = agent.run(TASK)
    assert result.stop is Stop.TIMEOUT


@pytest.mark.parametrize("how", ["timeout", "button", "keyboard"])
def test_a_stop_while_a_tool_hangs_keeps_the_results_that_are_in(make_agent, how):
    release, other_done = threading.Event(), threading.Event()

    @tool(idempotent=True)
    def stuck():
        other_done.wait()
        release.wait(0.1)
        {"timeout": lambda: None, "button": run.interrupt, "keyboard": _thread.interrupt_main}[
            how
        ]()
        release.wait()

    @tool(idempotent=True)
    def quick():
        other_done.set()
        return "in"

    llm = connect(Script([ToolCall("stuck"), ToolCall("quick")]))
    limits = Limits(timeout=1.5 if how == "timeout" else None)
    run = make_agent(llm, [stuck, quick], limits=limits).start("Go")
    result = run.finish()
    release.set()
    assert result.stop is (Stop.TIMEOUT if how == "timeout" else Stop.INTERRUPT)
    unknown, known = result.steps[0].results
    assert unknown.is_error and "stopped before stuck finished" in unknown.text
    assert known.text == "in"
    assert_resumable(make_agent, result)


def test_a_success_resets_the_count_of_errors(make_agent):
    bad = [ToolCall("calculate", {"expression": f"{n}/0"}) for n in range(5)]
    good = ToolCall("calculate", {"expression": "1"})
    result = make_agent(connect(Script(*bad[:2], good, *bad[2:], "Unseen")), TOOLS).run("Go")
    assert (result.stop, len(result.steps)) == (Stop.CONSECUTIVE_ERRORS, 6)


def test_polling_that_makes_progress_is_no_repeat(make_agent):
    percent = itertools.count()
    status = tool(name="status")(lambda: next(percent))
    assert make_agent(connect(Script(*[ToolCall("status")] * 5, "Done")), [status]).run("Go").ok


def test_a_hook_can_answer_a_repeat_with_advice(make_agent):
    class Advise(Hook):
        def on_repeat(self, run, call):
            return f"Stop calling {call.name}."

    llm = connect(Script(*[ToolCall("get_weather", {"city": "Oslo"})] * 4, "Done"))
    assert make_agent(llm, TOOLS, hooks=[Advise()]).run("Go").ok
    assert llm.trace[3].request.messages[-1].text == "Stop calling get_weather."


def test_resuming_finishes_the_task_without_doing_it_again(make_agent):
    llm = connect()
    agent = make_agent(llm, TOOLS, limits=Limits(max_steps=1))
    assert "64" in agent.resume(agent.run(TASK)).answer
    assert len(llm.trace.calls) == 2


def test_the_request_cap_is_not_swallowed(make_agent, mode):
    with pytest.raises(CapReached):
        make_agent(connect(faults=[faults.never_finish()], max_requests=2), TOOLS, mode).run(TASK)


TOOL_FAULTS = {
    "raises",
    "flaky",
    "hangs",
    "huge_result",
    "unserialisable_result",
    "times_out_after_effect",
}


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_faults_leaves_a_history_that_the_endpoint_accepts(make_agent, mode, seed):
    rng = random.Random(seed)
    waits = {
        "slow_reply": {"seconds": 0.01},
        "rate_limit": {"retry_after": 0.001},
        "hangs": {"seconds": 0.05},
        "huge_result": {"size": 5000},
    }

    def build(name, *wrapped):
        return getattr(faults, name)(
            *wrapped, **waits.get(name, {}), rate=rng.uniform(0.1, 0.6), seed=seed
        )

    mix = [build(name) for name in rng.sample(sorted(set(faults.__all__) - TOOL_FAULTS), 5)]
    tools = [build(rng.choice(sorted(TOOL_FAULTS - {"flaky"})), t) for t in TOOLS]
    limits = Limits(max_steps=rng.randint(1, 6), timeout=rng.choice([None, None, 0.03]))
    llm = connect(faults=mix)
    agent = make_agent(llm, tools, mode, limits=limits)
    result = agent.resume(agent.run("What is the weather in Oslo and Lima? What should I wear?"))
    assert not [
        exchange.error for exchange in llm.trace if exchange.error_kind == "invalid_request"
    ]
    assert_resumable(make_agent, result)


@pytest.mark.parametrize("mode", ["streamed", "awaited"])
def test_the_failure_suite_is_passed_in_each_mode(make_agent, mode):
    def agent(llm, model, tools, task, seconds=60):
        limits = Limits(timeout=seconds, max_tokens=100_000)
        return make_agent(llm, tools, mode, limits=limits).run(task)

    assert not failure_suite(agent, client=lambda llm: llm).misses


@pytest.mark.parametrize("limits", [{"max_steps": 0}, {"timeout": -1}, {"max_tokens": "many"}])
def test_a_senseless_limit_is_refused(limits):
    with pytest.raises(ValueError, match=next(iter(limits))):
        Limits(**limits)
