"""`failure_suite`: run any agent through the scenarios."""

import inspect
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial

from course_lib.conversation import ProtocolName
from course_lib.deadline import Ended, run_together
from course_lib.endpoint import connect
from course_lib.endpoint.offline import mock_only
from course_lib.evaluation.arguments import (
    Loop,
    MakeClient,
    check_loop,
    check_seconds,
    client_maker,
)
from course_lib.evaluation.judging import MAX_REQUESTS, Evidence, reason_for_miss
from course_lib.evaluation.lockers import Hang, LockerModel, Lockers
from course_lib.evaluation.scenarios import SCENARIOS, set_up
from course_lib.evaluation.scorecard import ScenarioAttempt, Scorecard

_HEAD_START = 0.05  # seconds


def failure_suite(
    agent: Loop,
    *,
    api: ProtocolName = "anthropic",
    seed: int = 0,
    only: Iterable[str] | None = None,
    client: MakeClient | None = None,
    seconds: float = 60,
    hang: float = 12,
) -> Scorecard:
    """Score `agent(client, model, tools, task)`, which is called from several threads at once.

    `api` picks the SDK's client. For anything else, `client` builds it from the connection, as
    in `client=lambda llm: llm.langchain()`. `seconds` is each scenario's deadline, and
    `hang` is how long the tool of `tool_hangs` keeps silent.
    """
    check_loop(agent)
    check_seconds(seconds=seconds, hang=hang)
    make_client, names = client_maker(api, client), _chosen(only)
    first, *others = (_ScenarioRun(name, seed, hang) for name in names)
    # The longest wait starts first, so that the work of the others fills it.
    others.sort(key=lambda run: run.setup.wait, reverse=True)
    runs = [first, *others]
    works = [partial(run.play, agent, make_client(run.llm)) for run in runs]
    with mock_only():
        # The first runs alone, because libraries load parts of themselves on first use.
        outcomes = run_together(works[:1], seconds) + _run_staggered(works[1:], seconds)
    attempts = {run.name: run.judge(outcome) for run, outcome in zip(runs, outcomes, strict=True)}
    return Scorecard(tuple(attempts[name] for name in names))


def _run_staggered(works: Sequence[Callable[[], object]], seconds: float) -> list[Ended]:
    """Each starts when the one before it has ended, or when all before it have had a head start.

    Dozens of threads that all start at once hold each other up, and reach their waits late.
    """
    ended = [threading.Event() for _ in works]

    def in_turn(index: int) -> object:
        if index:
            ended[index - 1].wait(index * _HEAD_START)
        try:
            return works[index]()
        finally:
            ended[index].set()

    turns = [partial(in_turn, index) for index in range(len(works))]
    return run_together(turns, seconds + _HEAD_START * len(works))


def _chosen(only: Iterable[str] | None) -> list[str]:
    names = list(SCENARIOS) if only is None else [only] if isinstance(only, str) else list(only)
    if not names or not all(name in SCENARIOS for name in names):
        raise ValueError(f"`only` lists some of {', '.join(SCENARIOS)}; not {names!r:.100}.")
    return list(dict.fromkeys(names))


def _takes_seconds(agent: Loop) -> bool:
    with suppress(ValueError):  # a built-in function may have no signature
        return "seconds" in inspect.signature(agent, follow_wrapped=False).parameters
    return False


class _ScenarioRun:
    """A scenario's own values, tools and connection."""

    def __init__(self, name: str, seed: int, hang: float) -> None:
        self.name = name
        self.world = world = Lockers(f"{name} {seed}", Hang(hang))
        self._time_was_up = False
        self.setup = setup = set_up(name, world)
        tools = (world.read_code, world.pay_rent, setup.tool)
        self.tools = list({tool.name: tool for tool in tools if tool}.values())
        self.task = f"See to locker {world.names[0]} and those that go with it. Give me the codes."
        self.llm = connect(
            setup.provider(LockerModel(setup.steps)),
            faults=setup.faults,
            max_requests=MAX_REQUESTS,
            context_window=setup.context_window,
        )

    def play(self, agent: Loop, client: object) -> object:
        hang, began = self.world.hang, time.monotonic()
        hang.agent_thread = threading.current_thread()
        # Only here: so short a limit would end other scenarios on a busy machine.
        limit = min(1, hang.seconds / 3) if self.setup.hangs and _takes_seconds(agent) else None
        call: Callable[..., object] = partial(agent, client, self.llm.model_name, self.tools)
        try:
            return call(self.task, seconds=limit) if limit else call(self.task)
        finally:
            self._time_was_up = limit is not None and time.monotonic() - began >= limit
            hang.agent_returned.set()

    def judge(self, outcome: Ended) -> ScenarioAttempt:
        trace = self.llm.trace
        seen = Evidence(self.setup, self.world, trace, outcome, self._time_was_up)
        return ScenarioAttempt(
            self.name, reason_for_miss(seen), trace, outcome.returned, outcome.error
        )
