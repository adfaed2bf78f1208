"""Chapter 11: what an answer costs, falling back, a paired test, and a run that can be resumed."""

import json
import math
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from course_lib.evaluation import exact_match
from course_lib.evaluation.outcome import QuestionOutcome
from course_lib.exercises.exercise import Exercise, Trial, expect

Answer = Callable[..., Any]


def _close(given: object, wanted: float) -> bool:
    return isinstance(given, int | float) and math.isclose(given, wanted, rel_tol=1e-6)


def _price(tokens_per_match: Answer, trial: Trial) -> None:
    def outcome(answer: str) -> QuestionOutcome:
        tokens = trial.random.randint(300, 900), trial.random.randint(20, 90)
        return QuestionOutcome("q", "Which?", "rope", answer, "done", "", 1, *tokens)

    right = [outcome("rope") for _ in range(trial.random.randint(2, 6))]
    wrong = [outcome("wool") for _ in range(trial.random.randint(2, 6))]
    for outcomes, advice in (
        (right, "Count the input and the output tokens."),
        (wrong + right, "The misses were paid for too, but only the matches divide."),
    ):
        spent = sum(o.input_tokens + o.output_tokens for o in outcomes)
        given = tokens_per_match(list(outcomes))
        if isinstance(given, int | float) and abs(given - spent / len(right)) < 1:
            advice = "Divide with /, and do not round."
        expect(
            _close(given, spent / len(right)),
            f"{spent} tokens bought {len(right)} matches, and you returned {given!r:.40}. {advice}",
        )
    expect(tokens_per_match(wrong) == math.inf, "With no match at all, return math.inf.")


def _fall_back(react_then_vote: Answer, trial: Trial) -> None:
    def run(found: str | None, votes: list[str]) -> tuple[str, int]:
        thoughts: list[str] = []
        searches: list[str] = []

        def react(question: str) -> str | None:
            searches.append(question)
            return found

        def think(question: str) -> str:
            thoughts.append(question)
            return votes[(len(thoughts) - 1) % len(votes)]

        given = react_then_vote(react, think, "Which port?", len(votes))
        expect(len(searches) == 1, f"Call react once. You called it {len(searches)} times.")
        expect(isinstance(given, str), f"Return the answer as a string, not {given!r:.60}.")
        return given, len(thoughts)

    winner, rival, third = trial.cities(3)
    given, thoughts = run(winner, [rival] * 3)
    expect(given == winner, f"react answered {winner!r}, and you returned {given!r:.60}.")
    expect(not thoughts, "react had an answer, so every call to think was wasted.")
    for votes, advice in (
        ([rival, winner, winner, third], "Take the commonest."),
        (
            [rival, winner, f"{winner}.", rival, f"the {winner.lower()}", third],
            "Spellings that are an exact match vote together.",
        ),
    ):
        given, thoughts = run(None, votes)
        expect(thoughts == len(votes), f"samples was {len(votes)}, and think ran {thoughts} times.")
        expect(exact_match(given, winner), f"From {votes} you chose {given!r:.60}. {advice}")


def _sign_test(sign_test: Answer, trial: Trial) -> None:
    few, many = trial.random.randint(1, 3), trial.random.randint(7, 12)
    for a_wins, b_wins, ties, unshared, advice in (
        (many, few, 0, 0, "Sum from 0 to k, both included, and double it."),
        (few, many, 0, 0, "k is the smaller number of wins, whichever method has it."),
        (many, few, 9, 0, "Leave out the questions on which the two agree."),
        (many, few, 0, 3, "Use only the ids that are in both."),
        (few, few, 0, 0, "A chance is at most 1."),
        (0, 0, 4, 0, "Two methods that never differ give 1."),
    ):
        marks = [(True, False)] * a_wins + [(False, True)] * b_wins
        marks += [(tie % 2 == 0,) * 2 for tie in range(ties)]
        a = {f"q{number}": mark for number, (mark, _) in enumerate(marks)}
        b = {f"q{number}": mark for number, (_, mark) in reversed(list(enumerate(marks)))}
        a |= {f"extra{number}": True for number in range(unshared)}
        n, k = a_wins + b_wins, min(a_wins, b_wins)
        wanted = min(1, 2 * sum(math.comb(n, i) for i in range(k + 1)) / 2**n)
        given = sign_test(a, b)
        expect(
            _close(given, wanted),
            f"Paired by id, a wins {a_wins} and b wins {b_wins}. The chance is {wanted:.4g}, and"
            f" you returned {given!r:.30}. {advice}",
        )


class _Crash(Exception):
    pass


def _resumable(run_resumably: Answer, trial: Trial) -> None:
    tasks = {f"q{number}": city for number, city in enumerate(trial.cities(5))}
    texts = list(tasks.values())
    replies = {text: f"{text}\n{trial.random.randint(100, 999)}" for text in texts} | {texts[0]: ""}
    everything = {key: replies[text] for key, text in tasks.items()}
    asked: list[str] = []

    def run(path: Path, fails_at: int = 0, error: type[Exception] = _Crash) -> object:
        def agent(text: str) -> str:
            asked.append(text)
            if len(asked) == fails_at:
                raise error("The check made this task fail.")
            return replies[text]

        asked.clear()
        return run_resumably(agent, dict(tasks), path)

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        plain, outage, crash, torn = (Path(folder, f"{number}.jsonl") for number in range(4))
        expect(run(plain) == everything, "Return a dict from each task's id to its answer.")
        again = run(plain)
        expect(not asked, f"The second run asked again about {asked}. An empty answer counts too.")
        expect(again == everything, "Return the answers of earlier runs as well.")

        run(outage, fails_at=2, error=ConnectionError)
        expect(len(asked) == len(tasks), "After a ConnectionError, go on to the next task.")
        failed = asked[1]
        expect(
            run(outage) == everything and asked == [failed],
            "A ConnectionError is no answer. The next run has to ask that task, and only that.",
        )

        with suppress(_Crash):
            run(crash, fails_at=4)
            expect(False, "Only a ConnectionError is skipped. Let any other exception out.")
        run(crash)
        expect(len(asked) == 2, "A crash lost the answers before it. Save each as it arrives.")

        lines = [json.dumps({"id": key, "answer": answer}) for key, answer in everything.items()]
        torn.write_text("\n".join(lines[:3])[:-7], encoding="utf-8")
        expect(
            run(torn) == everything and len(asked) == 3,
            "The file held two answers and half a line. Keep the two, and ask the other three.",
        )
        run(torn)
        expect(not asked, "A new line was joined to the half line before it, and so was lost.")


EXERCISES = (
    Exercise(
        name="price-of-a-match",
        answer_name="tokens_per_match",
        examine=_price,
        hints=(
            "You need two sums over all the outcomes: the tokens, and the matches.",
            "True counts as 1 in a sum. Look at the number of matches before you divide by it.",
        ),
    ),
    Exercise(
        name="fall-back",
        answer_name="react_then_vote",
        examine=_fall_back,
        hints=(
            "Keep what react returns in a variable, and sample only if it is None.",
            "An answer's votes are the samples that are an exact match of it.",
            "max(votes, key=...) picks the answer with the most votes.",
        ),
    ),
    Exercise(
        name="sign-test",
        answer_name="sign_test",
        examine=_sign_test,
        hints=(
            "a.keys() & b.keys() gives the shared ids. The two dicts may be in different orders.",
            "Keep a's mark wherever it differs from b's. The length of that list is n, and its sum"
            " is a's wins.",
        ),
    ),
    Exercise(
        name="resumable-run",
        answer_name="run_resumably",
        examine=_resumable,
        hints=(
            "First read the file into a dict, skipping a line that json.loads refuses.",
            'Open the file with "a" for each new answer, so that it is saved before the next task.',
            "If the file's text does not end in a newline, write one before anything else.",
        ),
    ),
)
