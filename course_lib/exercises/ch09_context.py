"""Chapter 09: making a history smaller without breaking it or losing what it knew."""

from collections.abc import Callable, Sequence
from typing import Any

from course_lib import wire
from course_lib.conversation import Message, ProviderError, ToolCall
from course_lib.exercises.exercise import Exercise, Trial, Wrong, expect

_CLEARED = "[cleared]"
_SUMMARY = "[Summary]"


def _task(trial: Trial) -> Message:
    return Message("user", f"Find code {trial.random.randrange(10**6)}.")


def _step(trial: Trial, calls: int) -> list[Message]:
    numbers = trial.random.sample(range(10**9), calls)
    made = tuple(ToolCall("read_page", {"number": n}, f"call_{n}") for n in numbers)
    results = [
        Message("tool", f"Text of page {n}.", call_id=f"call_{n}", is_error=n == numbers[0])
        for n in numbers
    ]
    return [Message("assistant", "I will read on.", made), *results]


def _joined(steps: Sequence[Sequence[Message]]) -> list[Message]:
    return [message for step in steps for message in step]


def _rewritten(rewrite: Callable[..., Any], history: list[Message], extra: object) -> list[Message]:
    """What `rewrite` makes of `history`, provided that an API would accept it."""
    given = list(history)
    new = rewrite(given, extra)
    expect(
        isinstance(new, list | tuple) and all(isinstance(message, Message) for message in new),
        f"Return the new history as a list of Messages, not {new!r:.100}.",
    )
    expect(given == history, "Return a new list, and leave the one that you were given as it is.")
    expect(new and new[0] == history[0], "The task has to stay the first message.")
    expect(
        all(message.call_id for message in new if message.role == "tool"),
        "A result has lost its call_id. replace(message, text=...) keeps all the other fields.",
    )
    if broken := wire.find_broken_pair(new):
        has, lacks = ("call", "result") if broken.kind == "unanswered" else ("result", "call")
        raise Wrong(f"Your history has a {has} without its {lacks}, which earns a 400.")
    return list(new)


def _clear_results(clear_old: Callable[..., Any], trial: Trial) -> None:
    history = [_task(trial), *_joined([_step(trial, calls) for calls in (2, 1, 3, 2)])]
    positions = [i for i, message in enumerate(history) if message.role == "tool"]
    for keep in (trial.random.randint(3, 5), 1, 0, len(positions) + 2):
        new = _rewritten(clear_old, history, keep)
        expect(len(new) == len(history), "Keep every message. Only the text of a result changes.")
        old = positions[: max(len(positions) - keep, 0)]
        for i, (before, after) in enumerate(zip(history, new, strict=True)):
            which = f"With keep={keep} and {len(positions)} results, history[{i}]"
            if i in old:
                expect(after.text == _CLEARED, f"{which} is an old result, so clear it.")
                expect(after.is_error == before.is_error, "A cleared error has to stay an error.")
            else:
                expect(after == before, f"{which} has to stay as it was.")


def _whole_steps(newest_steps: Callable[..., Any], trial: Trial) -> None:
    steps = [_step(trial, calls) for calls in (1, *trial.random.sample(range(1, 5), 4), 2)]
    history = [_task(trial), *_joined(steps)]
    tails = [_joined(steps[first:]) for first in range(len(steps) + 1)]
    for limit in (*range(4, len(history) + 2), 3, 2, 1):
        new = _rewritten(newest_steps, history, limit)
        best = next(tail for tail in tails if len(tail) < limit)
        expect(
            len(new) <= limit,
            f"With max_messages={limit} you returned {len(new)} messages. The task counts too.",
        )
        expect(
            new[1:] == best,
            f"With max_messages={limit} there is room for the task and the last {len(best)}"
            " messages. Return those, in their order.",
        )


def _compact_again(compacted: Callable[..., Any], trial: Trial) -> None:
    task, rule = _task(trial), Message("user", f"Skip page {trial.random.randrange(999)}.")
    earlier = Message("user", f"{_SUMMARY} The first code is {trial.random.randrange(10**6)}.")
    first, second, newest = _step(trial, 1), _step(trial, 2), _step(trial, 3)
    summary = f"The codes add up to {trial.random.randrange(10**6)}."
    for old in ([*first, *second], [*first, rule, *second], [earlier, *first, rule, *second]):
        shown: list[Message] = []

        def summarise(messages: Sequence[Message], shown: list[Message] = shown) -> str:
            shown += messages
            return summary

        new = _rewritten(compacted, [task, *old, *newest], summarise)
        expect(new[-len(newest) :] == newest, "The newest step stays last, with all its results.")
        expect(all(m in shown for m in first + second), "Pass all the older steps to summarise.")
        expect(
            earlier not in old or earlier in shown,
            "The earlier summary never reached summarise, so its facts are lost.",
        )
        expect(earlier not in new, "The new summary replaces the earlier one. Else they pile up.")
        expect(rule not in old or rule in new, f"The user's later message {rule.text!r} is gone.")
        said = [task, rule] if rule in old else [task]
        expect(
            new[: len(said)] == said and len(new) == len(said) + 1 + len(newest),
            "The order is the user's messages, then one summary, then the newest step.",
        )
        made = new[len(said)]
        expect(made.role != "system", "A summary is made of tool text. Keep it out of `system`.")
        expect(
            made.role == "user" and made.text.startswith(_SUMMARY) and summary in made.text,
            f'The summary is a user message: "{_SUMMARY}", then what summarise returned.',
        )
    history = [task, *first, *second, *newest]
    expect(
        _rewritten(compacted, history, lambda messages: "") == history,
        "The summary came back empty, and you threw the old steps away all the same.",
    )


def _summary_in_parts(summarise_all: Callable[..., Any], trial: Trial) -> None:
    pages = [f"page-{n}" for n in trial.random.sample(range(10**6), trial.random.randint(33, 47))]
    for window in (len(pages), trial.random.randint(9, 14), 1):
        ask, sizes = _narrow_model(window)
        try:
            summary = summarise_all(list(pages), ask)
        except ProviderError as error:
            raise Wrong("An overflow got out. Catch it, and send fewer pages.") from error
        expect(isinstance(summary, str), f"Return the last summary, not {summary!r:.80}.")
        expect(
            summary.split() == pages,
            "The summary has to cover every page once, in order. Pass each summary on to the next"
            " request, and skip no part that was refused.",
        )
        expect(
            window == 1 or len(sizes) <= 30,
            f"That took {len(sizes)} requests, though {window} pages fit in one. Start with all"
            " of them, and halve what is refused.",
        )

    def bad_key(summary: str, part: Sequence[str]) -> str:
        expect(
            len(part) == len(pages),
            "A smaller request cannot mend a bad key. Start with all the pages, and look at the"
            " error's kind.",
        )
        raise ProviderError("bad_key", "The key is not valid.")

    no_room, _ = _narrow_model(0)
    for failing, what in ((no_room, "a single page is refused"), (bad_key, "another error comes")):
        try:
            summarise_all(list(pages), failing)
        except ProviderError:
            continue
        raise Wrong(f"Where {what}, let the error out.")


def _narrow_model(window: int) -> tuple[Callable[[str, Sequence[str]], str], list[int]]:
    """An `ask` that takes `window` pages at most, and the size of each request that it gets."""
    sizes: list[int] = []

    def ask(summary: str, pages: Sequence[str]) -> str:
        sizes.append(len(pages))
        expect(
            pages and len(sizes) < 999,
            "Where a single page is refused, give up: let the error out.",
        )
        if len(pages) > window:
            raise ProviderError("context_overflow", "The prompt is too long.")
        return " ".join([summary, *pages]).strip()

    return ask, sizes


EXERCISES = (
    Exercise(
        name="clear-results",
        answer_name="clear_old",
        examine=_clear_results,
        hints=(
            'First list the positions of the messages whose role is "tool".',
            "replace(message, text=...) keeps a result's call_id and is_error.",
            "positions[:-keep] is empty when keep is 0. Count from the front instead.",
        ),
    ),
    Exercise(
        name="whole-steps",
        answer_name="newest_steps",
        examine=_whole_steps,
        hints=(
            "After the task there is room for max_messages - 1 messages.",
            "Start where that many are left. Is the message there the start of a step?",
            'Move forward for as long as the role is "tool".',
        ),
    ),
    Exercise(
        name="compact-again",
        answer_name="compacted",
        examine=_compact_again,
        hints=(
            'Cut at the last message whose role is "assistant".',
            "Give summarise everything between the task and the cut, the earlier summary too.",
            'Of that part, keep the user messages that do not start with "[Summary]".',
        ),
    ),
    Exercise(
        name="summary-in-parts",
        answer_name="summarise_all",
        examine=_summary_in_parts,
        hints=(
            "Keep three things: the summary so far, the pages that are left, and a part's size.",
            "After an overflow, halve the size and try the same pages again.",
            'Raise where error.kind is not "context_overflow", or the size is 1 already.',
        ),
    ),
)
