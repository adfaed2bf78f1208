"""Chapter 10: a checker, a revise loop that knows when to give up, and Reflexion on a budget."""

import re
from collections.abc import Callable
from typing import Any

from course_lib.agent import Agent
from course_lib.agent.feedback import Feedback, RuleCheck
from course_lib.conversation import Message, Model, Reply, Request
from course_lib.endpoint import Connection
from course_lib.exercises.exercise import Exercise, Trial, expect
from course_lib.mock import Script
from course_lib.mock.staged import Reviser, Seeker
from course_lib.tools import tool

_PLACES = ("attic", "barn", "cellar", "drawer", "garage", "kitchen", "porch", "shed")
_COMPLAINT = "The door is still locked."


def _mentions(mentions: Callable[..., Any], trial: Trial) -> None:
    first, second, third = names = trial.cities(3)
    checker = mentions(list(names))
    expect(callable(checker), "Return the checker itself: a function that takes an answer.")
    full = checker(f"We saw {third}, {first} and {second}.")
    expect(isinstance(full, Feedback), f"A checker returns Feedback, and yours gave {full!r:.80}.")
    expect(full.passed, "An answer with all the names has to pass, in whatever order they come.")
    expect(checker(" ".join(names).upper()).passed, "Upper and lower case should not matter.")
    partial = checker(f"We saw {second}.")
    expect(not partial.passed, "An answer with only one of the three names passed.")
    said = partial.text.casefold()
    expect(
        first.casefold() in said and third.casefold() in said,
        f"{first} and {third} are missing, and your feedback says {partial.text!r}. Name them all,"
        " or the model needs another attempt for each.",
    )
    expect(second.casefold() not in said, f"Your feedback asks for {second}, which is there.")


def _patient_revise(revise: Callable[..., Any], trial: Trial) -> None:
    limit = trial.random.randint(5, 20)
    task, checker = f"Shorten: {'Ships come in. ' * 9}", RuleCheck(max_words=limit)

    def revised(model: Model) -> tuple[Any, Connection]:
        llm = trial.connect(model)
        return revise(Agent(llm.anthropic(), llm.model_name), task, checker, 4), llm

    answer, llm = revised(Reviser())
    expect(len(llm.trace) > 1, "The first answer failed the check, and you did not ask again.")
    heard = _texts(llm)[1]
    expect(f"at most {limit} words" in heard, "The feedback's text never reached the model.")
    expect(task in heard, "The second request has lost the task. Resume the run.")
    expect(
        llm.trace[0].reply and llm.trace[0].reply.text in heard.replace(task, "", 1),
        "The second request has lost the first answer. Keep one history: resume the run.",
    )
    expect(
        isinstance(answer, str) and checker(answer) and len(llm.trace) == 2,
        f"The second answer passed, so stop there and return it. You returned {answer!r:.80}.",
    )
    a, b, c, d = (f"{city} " * 30 for city in trial.cities(4))
    answer, llm = revised(Script(a, b, c, d, "Short."))
    expect(len(llm.trace) == 4, f"max_attempts was 4, and you made {len(llm.trace)} attempts.")
    expect(answer is None, "No answer passed, so return None and not the last one.")
    answer, llm = revised(Script(a, b, a, "Short."))
    expect(
        len(llm.trace) == 3 and answer is None,
        "The third answer was the first one over again. Remember them all, and return None there.",
    )


def _thrifty_reflexion(reflexion: Callable[..., Any], trial: Trial) -> None:
    places = trial.random.sample(_PLACES, 5)

    def hunt(hiding_place: str, budget: int) -> tuple[Any, Connection, list[int]]:
        @tool
        def look(place: str) -> str:
            """Look in a place."""
            return f"The key is in the {place}." if place == hiding_place else "Nothing here."

        llm = trial.connect(_hasty_seeker, max_requests=150)
        agent, critic = (Agent(llm.anthropic(), llm.model_name, tools) for tools in ([look], []))
        task = f"Find the key. Places: {', '.join(places)}."
        returned = reflexion(agent, critic, task, _found_key, budget)
        expect(isinstance(returned, tuple) and len(returned) == 2, "Return (answer, tokens).")
        costs = [exchange.reply.usage.total_tokens for exchange in llm.trace if exchange.reply]
        expect(
            returned[1] == sum(costs),
            f"You report {returned[1]} tokens, and {sum(costs)} were spent. Reflections cost too.",
        )
        return returned[0], llm, costs

    answer, llm, costs = hunt(places[3], 6000)
    expect(
        any("is not in the" in text for text in _texts(llm)),
        "No useful reflection reached the agent. Show the critic the task, the agent's answer and"
        " the feedback, and put what it says after the task of the next attempt.",
    )
    expect(
        any(_COMPLAINT in text for text in _texts(llm)),
        "The feedback's text never reached the critic, which needs it to tell what went wrong.",
    )
    expect(
        answer == f"The key is in the {places[3]}.",
        f"Three reflections lead to the key, and you returned {answer!r:.80}. Keep the last three.",
    )
    # An attempt is two requests, and a reflection one.
    for requests in (2, 3):
        answer, llm, _ = hunt(places[3], sum(costs[:requests]) - 1)
        expect(
            len(llm.trace) == requests and answer is None,
            f"The budget was spent after {requests} requests, and you sent {len(llm.trace)}. Look"
            " at it before each attempt and each reflection, and return None once it is spent.",
        )
    _, llm, _ = hunt(places[4], 2 * sum(costs))
    expect(
        all(text.count("is not in the") <= 3 for text in _texts(llm)),
        "A request held more than three reflections. Drop the oldest.",
    )
    expect(
        any(f"is not in the {places[3]}" in text for text in _texts(llm)),
        "The fourth reflection never reached the agent. Keep the newest three, not the first.",
    )


def _found_key(answer: str) -> Feedback:
    return Feedback(True) if "key is in" in answer else Feedback(False, _COMPLAINT)


def _hasty_seeker(request: Request) -> Reply:
    """Gives up after one look, so that its answer shows what it did."""
    last = request.messages[-1]
    if not request.tools:  # one lesson for each reflection, even where it is shown the old ones
        new = re.sub(r"The key is not in the \w+\.", "", last.text)
        return Seeker()(Request((Message("user", new),)))
    reply = Seeker()(request)
    if reply.calls and last.role == "tool":
        return Reply(f"I found nothing with {reply.calls[0].arguments_text}.")
    return reply


def _texts(llm: Connection) -> list[str]:
    """Each request, as one text."""
    requests = (exchange.request for exchange in llm.trace if exchange.request)
    return ["\n".join(message.text for message in request.messages) for request in requests]


EXERCISES = (
    Exercise(
        name="own-checker",
        answer_name="mentions",
        examine=_mentions,
        hints=(
            "Define a function of the answer inside mentions, and return that function.",
            "Make a list of the names for which name.lower() is not in answer.lower().",
            "The answer passes if that list is empty. Otherwise the list is your feedback.",
        ),
    ),
    Exercise(
        name="patient-revise",
        answer_name="patient_revise",
        examine=_patient_revise,
        imports=("anthropic",),
        hints=(
            "The first attempt is agent.run(task). Each later one is agent.resume(result, text).",
            "Keep a set of the answers that failed. A model may swing between two of them.",
            "Count the requests: after the last attempt has failed, do not resume again.",
        ),
    ),
    Exercise(
        name="thrifty-reflexion",
        answer_name="thrifty_reflexion",
        examine=_thrifty_reflexion,
        imports=("anthropic",),
        seconds=30,
        hints=(
            "Add result.usage.total_tokens to a running total after every run, the critic's too.",
            "There are two places to stop for the budget: before an attempt and before the critic.",
            "Keep the notes in a list, and send notes[-3:] after the task.",
        ),
    ),
)
