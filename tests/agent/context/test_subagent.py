import itertools
import threading
from dataclasses import replace

import pytest

from course_lib import Reply, Script, ToolCall, connect
from course_lib.agent import Agent, Approval, Guard, Limits, Stop
from course_lib.agent.context import Subagent
from course_lib.tools import tool

NO_LIMITS = Limits(max_steps=None, max_repeats=None, max_errors=None)


@tool(idempotent=True)
def work(number: int) -> str:
    """Do some work."""
    return f"detail {number}"


def team(helpers=1, steps=2):
    """The parent delegates once, to `helpers` at a time. Each works for `steps` steps."""
    numbers = itertools.count()

    def model(request):
        task, *rest = request.messages
        if task.text == "Lead.":
            calls = [ToolCall("delegate", {"task": f"Part {n}."}) for n in range(helpers)]
            return " ".join(m.text for m in rest[1:]) if rest else calls
        if steps is None or len(rest) < 2 * steps:
            return ToolCall("work", {"number": next(numbers)})
        return f"{task.text} Done."

    return connect(model)


def lead(make_agent, llm, tools=(work,), helper_limits=NO_LIMITS, hooks=(), **options):
    helper = make_agent(llm, tools, limits=helper_limits)
    return make_agent(llm, tools, hooks=[Subagent(helper), *hooks], **options)


def test_only_answers_come_back_and_all_tokens_count(make_agent):
    llm = team(helpers=3)
    result = lead(make_agent, llm, limits=Limits(max_steps=11)).run("Lead.")
    assert result.answer == "Part 0. Done. Part 1. Done. Part 2. Done."
    assert "detail" not in repr(result.history)
    assert result.usage == llm.trace.usage and len(llm.trace) == 11


def test_parallel_helpers_share_the_step_cap(make_agent):
    llm = team(helpers=4, steps=None)
    result = lead(make_agent, llm, limits=Limits(max_steps=7)).run("Lead.")
    assert result.stop is Stop.STEP_CAP and len(llm.trace) == 7
    assert all(r.is_error and "stopped early" in r.text for r in result.steps[0].results)


def test_parallel_helpers_share_the_token_budget(make_agent):
    llm = team(helpers=3, steps=None)
    result = lead(make_agent, llm, limits=Limits(max_steps=None, max_tokens=900)).run("Lead.")
    largest = max(exchange.reply.usage.total_tokens for exchange in llm.trace)
    assert result.stop is Stop.TOKEN_BUDGET and result.usage == llm.trace.usage
    assert 900 <= result.usage.total_tokens < 900 + 3 * largest


def test_a_helper_that_stops_early_says_so(make_agent):
    result = lead(make_agent, team(steps=None), helper_limits=Limits(max_steps=2)).run("Lead.")
    assert "no answer (step_cap)" in result.answer and "calls to work" in result.answer


def test_half_a_reply_is_no_answer(make_agent):
    helper = make_agent(connect(lambda request: Reply("The code is 12", ending="max_tokens")))
    result = make_agent(team(), hooks=[Subagent(helper)]).run("Lead.")
    assert "truncation" in result.answer and "12" not in result.answer


@pytest.mark.parametrize("stop", [Stop.INTERRUPT, Stop.TIMEOUT])
def test_a_helper_stops_with_its_parent(make_agent, stop):
    helper_ended, release = threading.Event(), threading.Event()

    class Watched(Subagent):
        def _delegate(self, task: str) -> str:
            try:
                return super()._delegate(task)
            finally:
                helper_ended.set()

    @tool(name="work")
    def hang(number: int):
        if stop is Stop.INTERRUPT:
            run.interrupt()
        else:
            run.budget.deadline -= 60
        release.wait(30)

    llm = team(steps=None)
    hooks = [Watched(make_agent(llm, [hang], limits=NO_LIMITS))]
    run = make_agent(llm, hooks=hooks, limits=Limits(timeout=60)).start("Lead.")
    try:
        assert run.finish().stop is stop
        assert helper_ended.wait(10) and len(llm.trace) == 2
        assert "stopped before delegate finished" in run.history[-1].text
    finally:
        release.set()


@pytest.mark.parametrize(
    "guard",
    [
        Guard(lambda call: "no" if call.name == "work" else None),
        Approval(["work"], lambda _: False),
    ],
)
def test_the_parents_guards_hold_for_the_helper(make_agent, guard):
    ran, llm = [], team(steps=1)
    spy = tool(name="work")(lambda number: ran.append(number))
    assert lead(make_agent, llm, [spy], hooks=[guard]).run("Lead.").ok
    assert not ran and "Permission denied" in llm.trace[2].request.messages[-1].text


@pytest.mark.parametrize("approved", [False, True])
def test_approval_may_name_a_tool_that_only_a_helpers_helper_has(approved):
    wiped = []
    wipe = tool(name="wipe")(lambda: wiped.append(1))
    agent = Agent(Script(ToolCall("wipe"), "Ok."), tools=[wipe])
    for hooks in ([], [Approval(["wipe"], lambda call: approved)]):
        script = Script(ToolCall("delegate", {"task": "Wipe."}), "Ok.")
        agent = Agent(script, hooks=[Subagent(agent), *hooks])
    assert agent.run("Go.").ok and bool(wiped) == approved


def test_helpers_whose_tools_have_side_effects_work_in_turn(make_agent):
    llm = team(helpers=3, steps=1)
    assert lead(make_agent, llm, [replace(work, idempotent=False)]).run("Lead.").ok
    tasks = [exchange.request.messages[0].text for exchange in llm.trace[1:-1]]
    assert tasks == [f"Part {number}." for number in (0, 0, 1, 1, 2, 2)]


def test_a_helpers_helper_counts_against_the_top(make_agent):
    bottom = team(steps=None)
    middle = connect(lambda request: ToolCall("delegate", {"task": "Deeper."}))
    helper = make_agent(middle, hooks=[Subagent(make_agent(bottom, [work], limits=NO_LIMITS))])
    result = make_agent(team(), hooks=[Subagent(helper)], limits=Limits(max_steps=5)).run("Lead.")
    assert result.stop is Stop.STEP_CAP and (len(middle.trace), len(bottom.trace)) == (1, 3)


def test_subagent_needs_an_agent():
    with pytest.raises(TypeError, match="takes the Agent"):
        Subagent([work])
