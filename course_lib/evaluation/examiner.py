"""Putting one question to an agent, on an address of its own so that its cost can be counted."""

import threading
from dataclasses import dataclass, field
from functools import lru_cache

from course_lib.agent import Result, Stop
from course_lib.deadline import OutOfTime, call_within
from course_lib.endpoint import CapReached, Connection
from course_lib.endpoint.connection import branch
from course_lib.evaluation.arguments import Loop, MakeClient
from course_lib.evaluation.outcome import CONTEXT_OVERFLOW, DEADLINE, EXCEPTION, QuestionOutcome
from course_lib.evaluation.questions import Question
from course_lib.tools import Tool, search_tool
from course_lib.trace import Trace
from course_lib.trace.record import add_exchange

_TRIES_PER_STEP = 5  # ends a loop whose requests all fail, and so never make a step
_HOPELESS = ("bad_key", "forbidden", "not_found", "out_of_money")
_recording = threading.Lock()  # keeps each question's requests together in the shared trace


@dataclass(frozen=True)
class Examiner:
    """Asks one agent any number of questions. Once `ended` is set, nothing more is sent."""

    agent: Loop
    llm: Connection
    make_client: MakeClient
    max_steps: int
    seconds: float
    ended: threading.Event = field(default_factory=threading.Event)

    def ask(self, question: Question) -> QuestionOutcome:
        """Raises CapReached where a cap of `llm` is reached."""
        trace, capped, over = Trace(), threading.Event(), threading.Event()
        step_cap = f"The step cap of {self.max_steps} was reached."

        def refusal() -> str:
            if self.ended.is_set() or over.is_set():
                return "The evaluation has left this question."
            if _steps(trace) >= self.max_steps or len(trace) >= _TRIES_PER_STEP * self.max_steps:
                capped.set()
                return step_cap
            return ""

        client = self.make_client(branch(self.llm, trace, refusal))
        tools = [_search_over(tuple(question.passages.items()))]
        answer, stop, detail = "", "", ""
        try:
            returned = call_within(
                self.seconds, lambda: self.agent(client, self.llm.model_name, tools, question.text)
            )
            answer, stop, detail = _read(returned)
        except CapReached:
            if not capped.is_set():
                raise
        except OutOfTime:
            stop, detail = DEADLINE, f"It was still running after {self.seconds:g} seconds."
        except (Exception, SystemExit) as error:
            stop, detail = EXCEPTION, f"{type(error).__name__}: {error}"
        finally:
            over.set()
            with _recording:
                for exchange in trace:
                    add_exchange(self.llm.trace, exchange)

        # The trace outranks the agent, which may have swallowed an error and returned it as text.
        if trace and (kind := trace[-1].error_kind):
            stop = CONTEXT_OVERFLOW if kind == "context_overflow" else Stop.PROVIDER_ERROR
            answer, detail = "", trace[-1].error
        elif capped.is_set():
            answer, stop, detail = "", Stop.STEP_CAP, step_cap
        return QuestionOutcome(
            id=question.id,
            question=question.text,
            expected=question.answer,
            answer=answer,
            stop=str(stop),
            detail=detail[:500],
            steps=_steps(trace),
            input_tokens=trace.usage.input_tokens,
            output_tokens=trace.usage.output_tokens,
            estimated=any(exchange.estimated for exchange in trace if exchange.reply),
            trace=trace,
        )


def is_hopeless(outcome: QuestionOutcome) -> bool:
    """Whether every further question would meet the same error."""
    return bool(outcome.trace) and outcome.trace[-1].error_kind in _HOPELESS


@lru_cache(maxsize=4)
def _search_over(passages: tuple[tuple[str, str], ...]) -> Tool:
    """Questions often share their passages, and an index is slow to build."""
    return search_tool(dict(passages))


def _steps(trace: Trace) -> int:
    return sum(not exchange.error_kind for exchange in trace)


def _read(returned: object) -> tuple[str, str, str]:
    """The answer, the stop and its detail."""
    if isinstance(returned, Result):
        return returned.answer, returned.stop, returned.detail
    if not isinstance(returned, str):
        raise TypeError(f"The agent returns a string or Agent's Result, not {returned!r:.60}.")
    return returned, Stop.DONE, ""
