"""`evaluate`: score an agent's answers to many questions."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from course_lib.agent.stops import require_count
from course_lib.agent.thinking import ROOM_TO_THINK
from course_lib.conversation import ProtocolName
from course_lib.endpoint import Connection
from course_lib.endpoint.connection import conditions, model_identity
from course_lib.evaluation.arguments import (
    Loop,
    MakeClient,
    check_loop,
    check_seconds,
    client_maker,
)
from course_lib.evaluation.batch import Batch
from course_lib.evaluation.examiner import Examiner
from course_lib.evaluation.methods import METHODS, PROMPTS, SEARCHING, run_method
from course_lib.evaluation.progress import progress_bar
from course_lib.evaluation.questions import Question
from course_lib.evaluation.report import Report
from course_lib.evaluation.results_file import (
    Header,
    digest_questions,
    open_results,
    output_limit_in,
)
from course_lib.mock import Script
from course_lib.text_file import FilePath


def evaluate(
    agent: str | Loop,
    questions: Iterable[Question],
    llm: Connection,
    *,
    results: FilePath | None = None,
    name: str = "",
    api: ProtocolName = "anthropic",
    client: MakeClient | None = None,
    workers: int = 4,
    max_steps: int = 7,
    max_output_tokens: int | None = None,
    seconds: float = 600,
    progress: bool = True,
) -> Report:
    """Score one of METHODS, or a function `agent(client, model, tools, task)`.

    `results` names a file that gets each outcome as it arrives: the same call goes on from there.
    `seconds` is each question's deadline. An interrupt or a cap ends the run, and the report
    holds what was done.
    """
    questions = _checked_questions(questions, agent)
    if max_output_tokens is None:
        max_output_tokens = (output_limit_in(results) if results else None) or ROOM_TO_THINK
    _check_options(
        llm, name, workers=workers, max_steps=max_steps, max_output_tokens=max_output_tokens
    )
    check_seconds(seconds=seconds)
    make_client = client_maker(api, client)
    if callable(agent):
        check_loop(agent)
        loop = agent
        method, source = _name_of(agent, name, stored=results is not None), "a function"
    elif agent in METHODS:
        loop = partial(
            run_method, agent, api=api, max_steps=max_steps, max_output_tokens=max_output_tokens
        )
        method, source = (name, agent) if name else (agent, "")
    else:
        raise ValueError(
            f"`agent` is one of {', '.join(map(repr, METHODS))}, or a function of (client, model,"
            f" tools, task), not {agent!r:.60}."
        )
    make_client(llm)  # an SDK loads here, and not in several threads at once
    header = Header(
        method=method,
        method_source=source,
        model=model_identity(llm),
        question_count=len(questions),
        question_set=digest_questions(questions),
        max_steps=max_steps,
        max_output_tokens=max_output_tokens,
    )
    setup = conditions(llm) | {"api": api, "client": client}
    setup |= {"agent": agent} if callable(agent) else {"the prompt": PROMPTS[agent]}
    nowhere: Any = nullcontext(({}, lambda outcome: None))
    with open_results(results, header, setup) if results else nowhere as (earlier, save):
        if reused := sum(outcome.settled for outcome in earlier.values()):
            print(f"Reused {reused} of {len(questions)} outcomes from {Path(results or '').name}.")
        examiner = Examiner(loop, llm, make_client, max_steps, seconds)
        batch = Batch(examiner, questions, earlier, save)
        with progress_bar(method, len(questions), progress) as show:
            # A Script answers in order, whichever question asks.
            batch.run(1 if isinstance(setup["the mock"], Script) else workers, show)
    outcomes = tuple(batch.outcomes[q.id] for q in questions if q.id in batch.outcomes)
    return Report(header, outcomes, batch.reason)


def _name_of(agent: Loop, name: str, stored: bool) -> str:
    own = getattr(agent, "__name__", "").strip("<>")
    if stored and not name and own in ("", "lambda"):
        raise ValueError('A results file needs to know whose results it holds: pass name="...".')
    return name or own or "agent"


def _checked_questions(given: Iterable[Question], agent: object) -> list[Question]:
    questions = list(given) if isinstance(given, Iterable) else []
    if not questions or not all(isinstance(question, Question) for question in questions):
        raise ValueError(
            "`questions` is a list of one Question or more, as load_questions() gives."
        )
    for question in questions:
        _check_question(question)
    ((commonest, times),) = Counter(question.id for question in questions).most_common(1)
    if times > 1:
        raise ValueError(f"{times} questions have the id {commonest!r}. Give each its own.")
    if agent in SEARCHING and not any(question.passages for question in questions):
        raise ValueError(f'{agent!r} searches passages, and these questions have no "context".')
    return questions


def _check_question(question: Question) -> None:
    if not all(isinstance(text, str) for text in (question.id, question.text, question.answer)):
        raise ValueError(f"The id, text and answer of question {question.id!r} must be strings.")
    passages = question.passages
    if not isinstance(passages, Mapping) or not all(
        isinstance(text, str) for text in (*passages, *passages.values())
    ):
        raise ValueError(f"The passages of question {question.id!r} must map titles to strings.")


def _check_options(llm: object, name: object, **counts: int) -> None:
    if not isinstance(llm, Connection):
        raise TypeError(f"`llm` is what connect() gives, not {llm!r:.60}.")
    if not isinstance(name, str):
        raise TypeError(f"`name` is a string, not {name!r:.60}.")
    for option, value in counts.items():
        require_count(option, value)
