"""A playground run in order: its requests, and what happened between them.

A trace holds only what crossed the wire. A tool's failed try, a wait and a retry never do.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from course_lib import deadline
from course_lib.agent import Hook, Retry, Run
from course_lib.agent.retry import is_transient
from course_lib.conversation import Message, ToolCall
from course_lib.trace import Trace
from course_lib.trace.display import as_html
from course_lib.trace.record import steps_of
from course_lib.trace.rows import Line, Row, ends, heading, message_row
from course_lib.trace.table import step_rows, total_row
from course_lib.trace.wording import clip, count

_T = TypeVar("_T")
MOST_REQUESTS = 40
TRYING = ContextVar("trying", default="the request")  # each tool call has a context of its own


class Timeline:
    def __init__(self) -> None:
        self.traces: list[Trace] = []  # one for the run, and one for each time it was resumed
        self._after: defaultdict[int, list[Row]] = defaultdict(list)  # by request number

    @property
    def trace(self) -> Trace:
        return Trace(exchange for trace in self.traces for exchange in trace)

    def add(self, row: Row) -> None:
        deadline.check_cancelled()  # a tool that the run has abandoned is no part of it
        self._after[sum(map(len, self.traces))].append(row)

    def agent(self, does: str) -> None:
        self.add(_agent_row(does))

    def html(self, history: Sequence[Message]) -> str:
        if not (steps := steps_of(self.trace)):
            return ""
        rows = list(self._after[0])
        head, hidden, tail = ends(steps, MOST_REQUESTS)
        for step in (*head, *tail):
            if hidden and step is tail[0]:
                rows.append(heading(f"… {count(len(hidden), 'request')} not shown …"))
            rows += step_rows(step)
            if "slow_reply" in step.exchange.faults:
                rows.append(
                    _agent_row("Waits for the slow reply. Only a timeout or Stop ends that.")
                )
            rows += self._after[step.number]
        last = steps[-1].exchange.request
        rows += _unsent_results(history, len(last.messages) if last else 0)
        return as_html(rows, total_row(steps))


def _agent_row(does: str) -> Row:
    return Row("agent", (Line(clip(does)),))


def _unsent_results(history: Sequence[Message], sent: int) -> Iterator[Row]:
    """A trace holds a tool's result only once a request has carried it."""
    if unsent := [at for at in range(sent, len(history)) if history[at].role == "tool"]:
        yield heading("Not sent yet")
        yield from (message_row(history, at) for at in unsent)


@dataclass(frozen=True, kw_only=True)
class ReportedRetry(Retry):
    """Agent's own retries, each written on the timeline."""

    timeline: Timeline

    def call(self, work: Callable[[], _T], sleep: Callable[[float], None] = deadline.sleep) -> _T:
        errors: list[Exception] = []

        def attempt() -> _T:
            try:
                return work()
            except Exception as error:
                errors.append(error)
                raise

        def wait(seconds: float) -> None:
            asked = ", as the provider asked" if getattr(errors[-1], "retry_after", None) else ""
            self.timeline.agent(
                f"The error is transient. Waits {seconds:.1f} s{asked}, then retries"
                f" {TRYING.get()} (try {len(errors) + 1} of {self.attempts})."
            )
            sleep(seconds)

        try:
            return super().call(attempt, wait)
        except Exception as error:
            if is_transient(error):
                self.timeline.agent(f"Gives up on {TRYING.get()} after try {len(errors)}.")
            else:
                self.timeline.agent(
                    f"The error is not transient, so {TRYING.get()} is not retried."
                )
            raise


@dataclass(frozen=True)
class ReportErrors(Hook):
    timeline: Timeline

    def after_call(self, run: Run, call: ToolCall, result: Message) -> Message:
        if result.is_error:
            does = f"Makes the error the result of {call.id}, for the model to read."
            if not (tool := run.setup.tools.get(call.name)):
                does = f"Has no tool {call.name}, and runs nothing. {does}"
            elif not tool.idempotent:
                does = f"{call.name} is not idempotent, so it is not retried. {does}"
            self.timeline.agent(does)
        return result
