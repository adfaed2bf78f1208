"""Chapter 01: schemas, results, the loop and its memory."""

from collections.abc import Callable
from typing import Any

from course_lib import faults
from course_lib.conversation import Json, Reply, ToolCall
from course_lib.exercises.exercise import Exercise, Trial, Wrong, expect, watched
from course_lib.exercises.loops import Observed, expect_answer, try_loop
from course_lib.mock import Script
from course_lib.tools import ToolError, calculator, clothing_tip, get_weather

_TOOLS = [get_weather, calculator, clothing_tip]


def _tool_schema(schema: Any, trial: Trial) -> None:
    expect(isinstance(schema, dict), "The schema is one dict, like weather_schema.")
    expect(schema.get("name") == "get_forecast", 'The tool\'s "name" has to be get_forecast.')
    expect(schema.get("description"), "Add a description: the model picks a tool by reading it.")
    arguments = schema.get("input_schema")
    expect(isinstance(arguments, dict), 'The arguments go in a dict under "input_schema".')
    for name, kind in (("city", "string"), ("days", "integer")):
        entry = arguments.get("properties", {}).get(name)
        expect(isinstance(entry, dict), f'"properties" needs an entry "{name}" that is a dict.')
        expect(
            entry.get("type") == kind,
            f'In JSON Schema the type of {name} is "{kind}", not {entry.get("type")!r}.',
        )
        expect(
            name in arguments.get("required", ()),
            f'{name} is not listed under "required" in "input_schema", so the model may leave it'
            " out.",
        )
    task: Any = {"role": "user", "content": f"Get the forecast for {trial.cities(1)[0]}."}
    client = trial.connect().anthropic()
    client.messages.create(model="mock", max_tokens=99, tools=[schema], messages=[task])


def _tool_results(results_message: Callable[..., Any], trial: Trial) -> None:
    (city,), (expression, value) = trial.cities(1), trial.sum()
    calls = (
        ToolCall("get_weather", {"city": city}),
        ToolCall("calculate", {"expression": expression}),
        ToolCall("get_weather", {"city": "Atlantis"}),
        ToolCall("clothing_tip", {"temperature": 20}),
    )
    ran: list[tuple[str, Json]] = []
    bug = RuntimeError("The wardrobe is stuck.")
    tools = [watched(get_weather, ran), calculator, faults.raises(clothing_tip, bug)]
    for count in (2, 4):  # first only the calls that work, then those that fail as well
        llm = trial.connect(Script(Reply("Let me see.", calls[:count]), "Thank you."))
        create: Any = llm.anthropic().messages.create
        history: list[Any] = [{"role": "user", "content": "Please look these up."}]
        reply = create(model="mock", max_tokens=999, messages=history)
        try:
            message = results_message(reply, tools)
        except ToolError as error:
            raise Wrong(
                f"A tool's error got out ({error}). Catch it, and make it the result."
            ) from error
        except RuntimeError as error:
            if error.args != bug.args:
                raise
            raise Wrong("A tool can raise any exception, not only ToolError.") from error
        expect(
            isinstance(message, dict) and "role" in message,
            'Return one message, {"role": "user", "content": [...]}, with the results inside.',
        )
        history += [{"role": "assistant", "content": reply.content}, message]
        create(model="mock", max_tokens=999, messages=history)

    results = {result.call_id: result for result in Observed(llm, message, ran).results}
    for call_id, truth in (("call_1", get_weather(city)), ("call_2", str(value))):
        sent = results[call_id]
        expect(truth in sent.text, f"The result of {call_id} is {truth!r}. You sent {sent.text!r}.")
        expect(not sent.is_error, f"{call_id} worked, but you marked its result as an error.")
    expect(ran, "Look each tool up in the `tools` that you were given, not in the notebook's.")
    for call_id, words in (("call_3", "not found"), ("call_4", str(bug))):
        sent = results[call_id]
        expect(sent.is_error, f'{call_id} failed, so its result needs "is_error": True.')
        expect(words in sent.text, "Send the error's own text as the result.")


def _first_loop(loop: Callable[..., object], trial: Trial) -> None:
    first, second = trial.cities(2)
    for task in (
        f"What is the weather in {first}, and what is {trial.sum()[0]}?",
        f"What is the weather in {second}, and what should I wear?",
        "What is the weather in Atlantis?",
    ):
        try:
            expect_answer(try_loop(loop, trial.connect(), "anthropic", _TOOLS, task), _TOOLS)
        except ToolError as error:
            raise Wrong(
                f"A tool's error ended your loop ({error}). Send it back as a result."
            ) from error


def _conversation(converse: Callable[..., Any], trial: Trial) -> None:
    cities = trial.cities(3)
    tasks = [f"What is the weather in {cities[0]}?", *(f"And in {city}?" for city in cities[1:])]
    llm = trial.connect()
    seen = try_loop(
        lambda client, model, tools, _: converse(client, model, tools, list(tasks)),
        llm,
        "anthropic",
        _TOOLS,
        tasks[0],
    )
    asked = [message.text for message in seen.history if message.role == "user"]
    expect(tasks[-1] in asked, f"The last task, {tasks[-1]!r}, never reached the model.")
    expect(
        asked == tasks,
        f"The last request holds only these tasks: {asked}. Keep one history for all of them.",
    )
    answers = [e.reply.text for e in llm.trace if e.reply and not e.reply.calls]
    expect(
        answers and answers[0] in [message.text for message in seen.history],
        "The model's earlier answers are missing from the history. Append the last reply too.",
    )
    expect(
        seen.returned == answers and len(answers) == len(tasks),
        f"Return a list with the closing text for each task, not {seen.returned!r:.200}.",
    )
    for city, answer in zip(cities, answers, strict=True):
        expect(get_weather(city) in answer, f"The model never got the true weather in {city}.")


EXERCISES = (
    Exercise(
        name="tool-schema",
        answer_name="forecast_schema",
        examine=_tool_schema,
        imports=("anthropic",),
        hints=(
            "Start from weather_schema, and change its name and description.",
            'Add "days" in two places: under "properties" and in "required".',
            'JSON Schema has its own names for types. A whole number is an "integer".',
        ),
    ),
    Exercise(
        name="tool-results",
        answer_name="results_message",
        examine=_tool_results,
        imports=("anthropic",),
        hints=(
            'reply.content mixes text and calls. Keep the blocks whose type is "tool_use".',
            "Find each tool by its name, and call tool.run(call.input) inside try and except.",
            'All the tool_result blocks go in one list: {"role": "user", "content": results}.',
        ),
    ),
    Exercise(
        name="first-loop",
        answer_name="my_loop",
        examine=_first_loop,
        imports=("anthropic",),
        hints=(
            "Before the loop: a history with the task, and [tool.anthropic() for tool in tools].",
            "In the loop: send the history. If the reply has no calls, return its text.",
            "Otherwise append two messages: the reply's content, then results_message(...).",
        ),
    ),
    Exercise(
        name="conversation",
        answer_name="converse",
        examine=_conversation,
        imports=("anthropic",),
        hints=(
            "You need two loops: one over the tasks, and the agent loop inside it.",
            "Make the history once, outside both, and append each task to it.",
            "The loop of this chapter never appends the closing reply. Now it has to.",
        ),
    ),
)
