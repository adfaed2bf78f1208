"""Chapter 03: the step cap, honest endings, a history that can be resumed, and the clock."""

import copy
import inspect
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from course_lib import faults
from course_lib.conversation import Json, Reply, Request, ToolCall
from course_lib.endpoint import CapReached
from course_lib.exercises.exercise import Exercise, Trial, Wrong, expect
from course_lib.exercises.loops import Observed, expect_answer, try_loop
from course_lib.exercises.scenarios import expect_scenarios
from course_lib.mock import Planner, Script
from course_lib.tools import calculator, clothing_tip, get_weather

_TOOLS = [get_weather, calculator, clothing_tip]


def _three_steps(trial: Trial) -> str:
    return f"What is the weather in {trial.cities(1)[0]}, and what should I wear?"


def _expect_stopped(seen: Observed, when: str) -> None:
    expect(
        isinstance(seen.returned, str) and seen.returned.startswith("Stopped"),
        f'{when}, return text that starts with "Stopped", not {seen.returned!r:.80}.',
    )


def _step_cap(loop: Callable[..., object], trial: Trial) -> None:
    task = _three_steps(trial)
    expect_answer(try_loop(loop, trial.connect(), "anthropic", _TOOLS, task), _TOOLS)
    expect_scenarios(loop, trial, "anthropic", ["never_finish"])
    if "max_steps" in inspect.signature(loop).parameters:  # a cap fixed in the code is a cap too
        cap = trial.random.randint(2, 7)
        llm = trial.connect(faults=[faults.never_finish()])
        try_loop(loop, llm, "anthropic", _TOOLS, task, max_steps=cap)
        expect(
            len(llm.trace) == cap,
            f"With max_steps={cap} you sent {len(llm.trace)} requests. A step is one request.",
        )


def _honest_endings(loop: Callable[..., object], trial: Trial) -> None:
    task = _three_steps(trial)
    expect_answer(try_loop(loop, trial.connect(), "chat", _TOOLS, task), _TOOLS)
    calls = tuple(ToolCall("get_weather", {"city": city}) for city in trial.cities(2))
    # A refusal with no text of its own reaches Chat Completions as "content_filter".
    for reason, reply in (
        ("length", Reply(calls=calls, ending="max_tokens")),
        ("content_filter", Reply(calls=calls, ending="refusal")),
    ):
        seen = try_loop(loop, trial.connect(Script(reply, "That is all.")), "chat", _TOOLS, task)
        expect(
            not seen.ran,
            f'You ran calls from a reply whose finish_reason was "{reason}". Look at it before you'
            " act.",
        )
        _expect_stopped(seen, f'After a finish_reason of "{reason}"')
    endings = ["cut_off_text", "cut_off_call", "refusal", "empty_reply"]
    expect_scenarios(loop, trial, "chat", endings)
    for fault in (faults.cut_off_text(on=3), faults.refusal(), faults.empty_reply()):
        seen = try_loop(loop, trial.connect(faults=[fault]), "chat", _TOOLS, task)
        _expect_stopped(seen, f"After {fault.name}")


def _weather_step(cities: dict[str, str], finished: list[str]) -> list[Json]:
    """A reply with a call for each id in `cities`, and the results of the `finished` ids."""
    calls = [
        {"type": "tool_use", "id": call_id, "name": "get_weather", "input": {"city": city}}
        for call_id, city in cities.items()
    ]
    results = [
        {"type": "tool_result", "tool_use_id": call_id, "content": get_weather(cities[call_id])}
        for call_id in finished
    ]
    reply = {"role": "assistant", "content": [{"type": "text", "text": "Let me see."}, *calls]}
    return [reply, {"role": "user", "content": results}] if results else [reply]


def _open_calls(close_calls: Callable[..., Any], trial: Trial) -> None:
    ids = [f"call_{number}" for number in sorted(trial.random.sample(range(10, 99), 4))]
    cities = dict(zip(ids, trial.cities(4), strict=True))
    early, *late = ids
    task = {"role": "user", "content": f"What is the weather in {', '.join(cities.values())}?"}
    whole_step = _weather_step({early: cities[early]}, [early])
    for finished in ([], [late[1]], late):
        last_step = _weather_step({call_id: cities[call_id] for call_id in late}, finished)
        closed = close_calls(copy.deepcopy([task, *whole_step, *last_step]))
        expect(isinstance(closed, list), "Return the history, a list of messages.")
        llm = trial.connect(Script("Thank you."))
        llm.anthropic().messages.create(model="mock", max_tokens=99, messages=closed)
        results = {result.call_id: result for result in Observed(llm, closed, []).results}
        expect(results.keys() == cities.keys(), "Keep the model's calls, and give each a result.")
        for call_id, result in results.items():
            if call_id in (early, *finished):
                kept = result.text == get_weather(cities[call_id]) and not result.is_error
                expect(kept, "A call that had finished lost its result. Keep those as they are.")
            else:
                expect(
                    result.is_error and result.text.strip(),
                    'A call that never finished needs "is_error": True, and a text that says so.',
                )
    answer = {"role": "assistant", "content": [{"type": "text", "text": "I cannot tell."}]}
    for history in ([task], [task, answer]):
        unchanged = close_calls(copy.deepcopy(history)) == history
        expect(unchanged, "A history without calls needs no change.")


def _deadline(loop: Callable[..., object], trial: Trial) -> None:
    task = _three_steps(trial)
    expect_answer(try_loop(loop, trial.connect(), "anthropic", _TOOLS, task, seconds=20), _TOOLS)
    released, waited_out = threading.Event(), threading.Event()

    def hang() -> None:
        if not released.wait(4):
            waited_out.set()

    def with_weather(before: Callable[[], None], **options: Any) -> Observed:
        def weather(city: str) -> str:
            before()
            return get_weather(city)

        tools = [replace(get_weather, function=weather), clothing_tip]
        return try_loop(loop, trial.connect(**options), "anthropic", tools, task, seconds=1)

    def silent_model(request: Request) -> Reply:
        if len(request.messages) > 1:
            hang()
        return Planner()(request)

    try:
        tool_hung = with_weather(hang)
        expect(not waited_out.is_set(), "Your loop waited for a tool that hung, past its time.")
        provider_hung = with_weather(lambda: None, model=silent_model)
        expect(not waited_out.is_set(), "Your loop waited for a provider that hung, past its time.")
    finally:
        released.set()

    too_long = (
        "Each step was quick, but together they took too long. `seconds` is for the whole run."
    )
    try:
        quick = with_weather(
            lambda: time.sleep(0.3), faults=[faults.never_finish()], max_requests=7
        )
    except CapReached:
        raise Wrong(too_long) from None
    expect(len(quick.ran) <= 5, too_long)
    for seen in (tool_hung, provider_hung, quick):
        _expect_stopped(seen, "When time is up")
    # The first tool was released a second ago, so a loop that is still alive has gone on by now.
    expect(
        len(tool_hung.llm.trace) == 1,
        "Your function returned in time, but its loop went on sending requests on another thread."
        " The loop itself has to look at the deadline.",
    )


EXERCISES = (
    Exercise(
        name="step-cap",
        answer_name="my_loop",
        examine=_step_cap,
        imports=("anthropic",),
        seconds=30,
        hints=(
            "Replace `while True` with a loop that counts: for _ in range(max_steps).",
            "The line after the loop runs only when the steps are used up. Say so there.",
        ),
    ),
    Exercise(
        name="honest-endings",
        answer_name="honest_loop",
        examine=_honest_endings,
        imports=("openai",),
        seconds=30,
        hints=(
            "Start from run_chat of chapter 02. The reason is response.choices[0].finish_reason.",
            'Test for "length" and "content_filter" first: such a reply can still have calls.',
            "The model's own refusal is in message.refusal, and message.content may be None.",
        ),
    ),
    Exercise(
        name="open-calls",
        answer_name="close_calls",
        examine=_open_calls,
        imports=("anthropic",),
        hints=(
            "The open calls are in the last assistant message, which may not be the last of all.",
            "Collect the tool_use_id of each result that is there. The other calls are open.",
            "Old and new results belong in one user message, right after the calls.",
        ),
    ),
    Exercise(
        name="deadline",
        answer_name="timed_loop",
        examine=_deadline,
        imports=("anthropic",),
        seconds=30,
        hints=(
            "Work out the deadline once, before the loop: time.monotonic() + seconds.",
            "future.result(timeout=...) raises TimeoutError. Give it the time that is left.",
            "Send the request through a thread as well. Avoid `with ThreadPoolExecutor()`: leaving"
            " the block waits for the thread.",
        ),
    ),
)
