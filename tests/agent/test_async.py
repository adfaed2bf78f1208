import asyncio
import functools
import threading

import anthropic
import httpx2
import openai
import pytest

from course_lib import Script, ToolCall, connect, faults
from course_lib.agent import Agent, Approval, Guard, Hook, Limits, Retry, Stop
from course_lib.agent.context import Subagent
from course_lib.tools import get_weather, tool


async def ring(room: str) -> str:
    await asyncio.sleep(0)
    return f"rang {room}"


async def rings(room: str):
    yield await ring(room)


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


class Bell:
    async def __call__(self, room: str):
        return await ring(room)


def in_a_script(agent):
    return agent.run("Go")


def in_a_notebook(agent):
    async def cell():
        return agent.run("Go")

    return asyncio.run(cell())


def awaited(agent):
    return asyncio.run(agent.arun("Go"))


each_way = pytest.mark.parametrize("drive", [in_a_script, in_a_notebook, awaited])


def calling(*tools, arguments=None, **options):
    calls = [ToolCall(each.name, arguments or {}) for each in tools]
    return Agent(Script(calls, "Done."), tools=tools, **options)


@each_way
@pytest.mark.parametrize("function", [ring, logged(ring), functools.partial(ring), Bell(), rings])
def test_a_coroutine_runs_however_it_is_wrapped(drive, function):
    bell = tool(function)
    (result,) = drive(calling(bell, arguments={"room": "hall"})).steps[0].results
    assert result.text == bell("hall") == asyncio.run(bell.arun({"room": "hall"}))
    assert result.text.strip('["]') == "rang hall"


def hanging(on_start=lambda: None):
    cleaned = []

    @tool
    async def hang():
        try:
            on_start()
            await asyncio.sleep(60)
        finally:
            await asyncio.sleep(0.01)
            cleaned.append(True)

    return hang, cleaned


@each_way
@pytest.mark.parametrize("in_helper", [False, True])
def test_a_timeout_cancels_a_tool_before_the_run_returns(drive, in_helper):
    hang, cleaned = hanging()
    agent = calling(hang, limits=Limits(timeout=0.5))
    if in_helper:
        script, hooks = Script(ToolCall("delegate", {"task": "Go"})), [Subagent(calling(hang))]
        agent = Agent(script, hooks=hooks, limits=Limits(timeout=0.5))
    assert drive(agent).stop is Stop.TIMEOUT and cleaned


def test_an_interrupt_cancels_a_tool():
    hang, cleaned = hanging(lambda: run.interrupt())
    run = calling(hang).start("Go")
    assert run.finish().stop is Stop.INTERRUPT and cleaned


def test_to_cancel_the_await_is_to_interrupt_the_run():
    async def main():
        hang, cleaned = hanging(lambda: task.cancel())
        run = calling(hang).start("Go")
        task = asyncio.create_task(run.afinish())
        with pytest.raises(asyncio.CancelledError):
            await task
        assert cleaned and run.result.stop is Stop.INTERRUPT and run.history[-1].is_error

    asyncio.run(main())


def test_awaited_runs_go_side_by_side_and_their_tools_share_the_callers_loop():
    async def main():
        barrier, loops = asyncio.Barrier(50), set()

        @tool
        async def meet():
            loops.add(asyncio.get_running_loop())
            await barrier.wait()

        limits = Limits(timeout=30)
        results = await asyncio.gather(
            *(calling(meet, limits=limits).arun("Go") for _ in range(50))
        )
        assert all(result.ok for result in results) and loops == {asyncio.get_running_loop()}

    asyncio.run(main())


@each_way
def test_an_async_tool_may_block_on_another(drive):
    @tool
    async def outer():
        return tool(ring)("attic")

    assert drive(calling(outer, limits=Limits(timeout=30))).history[2].text == "rang attic"


@each_way
@pytest.mark.parametrize("error", [SystemExit(), asyncio.CancelledError(), KeyError("k")])
def test_an_async_tools_error_goes_to_the_model(drive, error):
    @tool
    async def broken():
        raise error

    result = drive(calling(broken))
    assert result.ok and result.history[2].is_error


def test_faults_and_retries_work_on_an_async_tool():
    tries = []

    @tool(idempotent=True)
    async def count():
        tries.append(threading.get_ident())
        return len(tries)

    agent = calling(faults.times_out_after_effect(count, on=1), retry=Retry(delay=0))
    assert agent.run("Go").history[2].text == "2"


@each_way
def test_async_hooks_are_awaited(drive):
    pieces = []

    class Show(Hook):
        async def on_text(self, run, text):
            pieces.append(text)

    async def yes(call):
        return True

    async def no(call):
        return "not today"

    hooks = [Show(), Approval(["ring"], yes), Guard(no)]
    result = drive(calling(tool(ring), arguments={"room": "hall"}, hooks=hooks))
    assert result.history[2].text.endswith("denied: not today") and pieces == ["Done."]


@each_way
@pytest.mark.parametrize("api", ["anthropic", "chat", "responses"])
@pytest.mark.parametrize("streamed", [False, True])
def test_an_async_client(drive, api, streamed, listener):
    script = Script(ToolCall("get_weather", {"city": "Oslo"}), "It is cold there.")
    llm = connect(script, faults=[faults.overload(on=1), faults.dropped_connection(on=2)])
    kind = anthropic.AsyncAnthropic if api == "anthropic" else openai.AsyncOpenAI
    limits = httpx2.Limits(max_keepalive_connections=0)
    http = httpx2.AsyncClient(trust_env=False, verify=False, limits=limits)
    client = kind(base_url=llm.base_url, api_key=llm.api_key, http_client=http)
    hooks = [listener] * streamed
    result = drive(Agent(client, "m", [get_weather], api=api, hooks=hooks, retry=Retry(delay=0)))
    assert result.answer == "It is cold there." and result.usage == llm.trace.usage
    assert not streamed or listener.replies[-1] == ["It", " is", " cold", " there."]


def test_an_async_tool_that_blocks_does_not_hold_up_later_runs():
    release = threading.Event()

    @tool
    async def block():
        release.wait(60)

    assert calling(block, limits=Limits(timeout=0.5)).run("Go").stop is Stop.TIMEOUT
    later = calling(tool(ring), arguments={"room": "hall"}, limits=Limits(timeout=20)).run("Go")
    release.set()
    assert later.ok


def test_an_async_tool_cannot_choose_its_thread():
    with pytest.raises(TypeError, match="arun"):
        tool(same_thread=True)(logged(ring))


def test_an_awaited_run_hands_over_its_text_on_the_callers_loop():
    loops = []

    class Show(Hook):
        def on_text(self, run, text):
            loops.append(asyncio.get_running_loop())

    async def main():
        await Agent(Script("Done."), hooks=[Show()]).arun("Go")
        assert loops == [asyncio.get_running_loop()]

    asyncio.run(main())
