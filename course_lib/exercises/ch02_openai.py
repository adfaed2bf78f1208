"""Chapter 02: OpenAI's formats, a tool of your own, a last step without calls, and streams."""

import copy
import json
from collections.abc import Callable
from typing import Any

from course_lib import faults
from course_lib.agent import Agent
from course_lib.conversation import Reply, ToolCall
from course_lib.exercises.exercise import Exercise, Trial, Wrong, expect
from course_lib.exercises.loops import expect_answer, try_loop
from course_lib.mock import Script
from course_lib.tools import Tool, ToolError, calculator, clothing_tip, get_weather

_TOOLS = [get_weather, clothing_tip]
_HELLO: Any = [{"role": "user", "content": "Hello"}]


def _openai_schema(to_openai: Callable[[Any], Any], trial: Trial) -> None:
    for tool in trial.random.sample([*_TOOLS, calculator], 3):
        given = copy.deepcopy(tool.anthropic())
        schema = to_openai(given)
        expect(given == tool.anthropic(), "You changed the schema that you got. Build a new dict.")
        llm = trial.connect()
        llm.openai().chat.completions.create(model="mock", tools=[schema], messages=_HELLO)
        for key, value in tool.openai()["function"].items():
            expect(
                schema["function"].get(key) == value,
                f'The API took your schema, but its "{key}" is not that of {tool.name}, so the'
                " model would not know it.",
            )


def _air_quality(make_air_tool: Callable[[dict[str, int]], object], trial: Trial) -> None:
    *known, unknown = trial.cities(3)
    readings = dict(zip(known, trial.random.sample(range(101, 400), 2), strict=True))
    air = make_air_tool(dict(readings))
    if not isinstance(air, Tool):
        raise Wrong(
            f"Return a Tool: a function with @tool above it. You returned {type(air).__name__}."
        )
    expect(air.description, "Your tool has no docstring, so the model gets no description of it.")
    for city, index in readings.items():
        llm = trial.connect()
        agent = Agent(llm.openai(), llm.model_name, [*_TOOLS, air])
        result = agent.run(f"What is the air quality in {city}?")
        expect(
            air.name in [call.name for call in llm.trace.calls],
            "Asked for the air quality, the model did not pick your tool. Say in its name or"
            " docstring what it is for, and give it one parameter, the city.",
        )
        expect(
            str(index) in result.answer,
            f"The index for {city} is {index}, but the agent answered {result.answer!r}.",
        )
    try:
        said = air(unknown)
    except ToolError as error:
        expect(
            unknown in str(error), "Name the city in the error, so that the model can explain it."
        )
    except KeyError:
        raise Wrong(
            "An unknown city raises KeyError, which tells a model little. Raise ToolError."
        ) from None
    else:
        raise Wrong(f"For a city with no reading your tool says {said!r}. Raise ToolError.")


def _max_steps(loop: Callable[..., object], trial: Trial) -> None:
    first, second = trial.cities(2)
    chained = f"What is the weather in {first}, and what should I wear?"
    parallel = f"Compare the weather in {first} and {second}."
    for task, cap in ((chained, 10), (parallel, 10), (chained, 2), (chained, 1)):
        llm = trial.connect()
        seen = try_loop(loop, llm, "responses", _TOOLS, task, max_steps=cap)
        requests = [exchange.request for exchange in llm.trace if exchange.request]
        expect(len(requests) <= cap, f"With max_steps={cap} you sent {len(requests)} requests.")
        for step, request in enumerate(requests, 1):
            where = f"With max_steps={cap}, request {step}"
            expect(request.tools, f"{where} offers no tools. Send them every time.")
            forbids_calls = request.tool_choice == "none"
            if step == cap:
                expect(forbids_calls, f'{where} is the last, and needs tool_choice="none".')
            else:
                expect(not forbids_calls, f"{where} forbids calls, though it is not the last.")
        expect_answer(seen, _TOOLS)


def _stream_calls(collect_calls: Callable[[Any], Any], trial: Trial) -> None:
    def collect(reply: Reply, **options: Any) -> Any:
        create = trial.connect(Script(reply), **options).openai().chat.completions.create
        try:
            return collect_calls(create(model="mock", messages=_HELLO, stream=True))
        except json.JSONDecodeError as error:
            raise Wrong(
                f"You parsed something that is not one whole JSON object ({error}). Join the"
                " pieces for each index, and parse them only if a finish_reason has arrived."
            ) from error

    calls = [ToolCall("get_weather", {"city": city}) for city in trial.cities(2)]
    calls.append(ToolCall("calculate", {"expression": trial.sum()[0]}))
    got = collect(Reply("Let me see.", tuple(calls)))
    expect(isinstance(got, list), f"Return a list of (id, name, arguments), not {got!r:.80}.")
    expect(len(got) == 3, f"The reply had 3 calls and you found {len(got)}. Group pieces by index.")
    for number, (found, call) in enumerate(zip(got, calls, strict=True), 1):
        wanted = (f"call_{number}", call.name, call.arguments)
        expect(tuple(found) == wanted, f"A call was {wanted}, and you made it {found!r:.200}.")
    expect(collect(Reply("Just text.")) == [], "A finished reply without calls has to give [].")
    expect(
        collect(Reply(calls=tuple(calls)), faults=[faults.stream_silence()]) is None,
        "A stream ended with no finish_reason, so calls may be missing. Return None for that.",
    )


EXERCISES = (
    Exercise(
        name="openai-schema",
        answer_name="to_openai",
        examine=_openai_schema,
        imports=("openai",),
        hints=(
            "Compare get_weather.anthropic() with get_weather.openai().",
            'The outer dict has "type" and "function". Inside, one of three keys changes its name.',
        ),
    ),
    Exercise(
        name="air-quality",
        answer_name="make_air_tool",
        examine=_air_quality,
        imports=("openai",),
        hints=(
            "A function that is defined inside make_air_tool can read `readings`.",
            "Give it one typed parameter, `city: str`, and a docstring about air quality.",
            "Test `if city not in readings` first. Then return the tool, without calling it.",
        ),
    ),
    Exercise(
        name="max-steps",
        answer_name="wrap_up_loop",
        examine=_max_steps,
        imports=("openai",),
        hints=(
            "Start from run_responses, and count the steps: for step in range(1, max_steps + 1).",
            'tool_choice is an argument of responses.create. "auto" leaves the model free to call.',
            "A cap of 1 finds out nothing, and 2 only the weather. A cap of 10 sends 3 requests.",
        ),
    ),
    Exercise(
        name="stream-calls",
        answer_name="collect_calls",
        examine=_stream_calls,
        imports=("openai",),
        hints=(
            "Keep a dict from piece.index to what you know of that call so far.",
            "Take the id and name from a call's first piece, and add up the arguments of all.",
            "Note whether any chunk had a finish_reason. Call json.loads only after the loop.",
        ),
    ),
)
