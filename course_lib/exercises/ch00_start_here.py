"""Chapter 00: a warm-up."""

import re
from collections.abc import Callable

from course_lib.agent import Agent
from course_lib.exercises.exercise import Exercise, Trial, Wrong, expect
from course_lib.tools import calculator, get_weather

_WEATHER = re.compile(r"weather|temperature|forecast|天气|气温", re.IGNORECASE)
# From a negation to the end of its clause.
_DENIED = re.compile(
    r"(?:\b(?:not?|never|ignore|skip|without)\b|n['’]t|不|别)[^.,;:!?\n。，；：！？]*",
    re.IGNORECASE,
)


def _first_task(make_task: Callable[[str, str], object], trial: Trial) -> None:
    for city in trial.cities(2):
        expression, value = trial.sum()
        task = make_task(city, expression)
        if not isinstance(task, str) or not task.strip():
            raise Wrong(f"Return the task as a string. Your function returned {task!r:.80}.")
        expect(city in task, f"The check passed the city {city}, and your task is {task!r}.")
        expect(
            expression.replace(" ", "") in task.replace(" ", ""),
            f"Your task, {task!r}, does not ask the agent to work out {expression}. Put the"
            " expression in as it is, and leave the sum to the agent.",
        )
        wanted = _DENIED.sub("", task)
        if _WEATHER.search(wanted) and expression.replace(" ", "") in wanted.replace(" ", ""):
            continue  # any real model would do it, whether or not the mock knows all its words
        llm = trial.connect()
        answer = Agent(llm.anthropic(), llm.model_name, [get_weather, calculator]).run(task).answer
        advice = f"Ask for it in plain words.\nYour task:  {task}\nIts answer: {answer}"
        expect(
            get_weather(city) in answer,
            f"The agent did not look up the weather in {city}. {advice}",
        )
        expect(str(value) in answer, f"The agent did not work out {expression}. {advice}")


EXERCISES = (
    Exercise(
        name="first-task",
        answer_name="make_task",
        examine=_first_task,
        imports=("anthropic",),
        hints=(
            "The task is one sentence with two questions in it, like the one at the top.",
            'An f-string puts the values in: f"What is the weather in {city}, and ...?"',
        ),
    ),
)
