"""What the two loops share: a record of attempts, one budget for all of them, and the ending."""

import copy
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from course_lib.agent.agent import Agent
from course_lib.agent.counts import require_count
from course_lib.agent.feedback.checker import Checker, Feedback, consult
from course_lib.agent.feedback.reflection import reflect
from course_lib.agent.result import Result
from course_lib.agent.stops import Limits, Stop, Stopped, reached
from course_lib.conversation import Message, ProviderError, Usage

Status: TypeAlias = Literal[
    "passed",
    "attempt_cap",
    "token_budget",
    "timeout",
    "interrupt",
    "refusal",
    "provider_error",
    "checker_error",
]
# No feedback fixes these. After any other stop, the next attempt may do better.
_FINAL: dict[Stop, Status] = {
    Stop.INTERRUPT: "interrupt",
    Stop.REFUSAL: "refusal",
    Stop.PROVIDER_ERROR: "provider_error",
}


@dataclass(frozen=True)
class Attempt:
    """One run of the agent, what the checker said of it, and any reflection that followed."""

    result: Result
    feedback: Feedback
    reflection: str = ""


@dataclass(frozen=True, repr=False)
class Outcome:
    """`answer` is empty unless it passed. `usage` covers every attempt and reflection."""

    status: Status
    detail: str
    attempts: tuple[Attempt, ...]
    usage: Usage
    error: Exception | None = field(default=None, compare=False)

    @property
    def ok(self) -> bool:
        return self.status == "passed"

    @property
    def answer(self) -> str:
        return self.attempts[-1].result.answer if self.ok else ""

    def __repr__(self) -> str:
        said = f"answer={self.answer!r}" if self.ok else f"detail={self.detail!r}"
        counts = f"attempts={len(self.attempts)}, tokens={self.usage.total_tokens}"
        return f"Outcome(status={self.status!r}, {counts}, {said})"


class Attempts:
    """Makes attempts until `outcome` is set."""

    def __init__(self, agent: Agent, checker: Checker, max_attempts: int, total: Limits) -> None:
        require_count("max_attempts", max_attempts)
        if not isinstance(agent, Agent) or not callable(checker) or isinstance(checker, type):
            raise TypeError("Give an Agent, a task and a checker such as RuleCheck(max_words=50).")
        self.made: list[Attempt] = []
        self.outcome: Outcome | None = None
        self._agent, self._checker = agent, checker
        self._max_attempts, self._total = max_attempts, total
        self._deadline = time.monotonic() + (total.timeout or math.inf)
        self._usage = Usage()

    def make(self, message: str, history: Sequence[Message] = ()) -> None:
        result = self._within_budget().start(message, history=history).finish()
        self._usage += result.usage
        unfinished = f"The attempt ended without an answer. {result.detail}"
        self.made.append(Attempt(result, Feedback(False, unfinished)))
        if result.stop in _FINAL:
            return self._end(_FINAL[result.stop], result.detail, result.error)
        try:
            if result.ok:
                self.made[-1] = Attempt(result, consult(self._checker, result.answer))
        except KeyboardInterrupt:
            return self._unchecked("interrupt", "The check was interrupted.")
        except Exception as error:  # not the model's fault, so not for the model to hear
            why = f"The checker raised {type(error).__name__}: {error}"
            return self._unchecked("checker_error", why, error)
        if feedback := self.made[-1].feedback:
            return self._end("passed", feedback.text)
        self._end_if_spent()
        if not self.outcome and len(self.made) >= self._max_attempts:
            self._end("attempt_cap", f"No attempt passed. The last: {feedback.text}")

    def reflect(self, task: str) -> None:
        """Add a reflection to the last attempt."""
        last, run = self.made[-1], self._within_budget().start(task)
        try:
            note = reflect(run, task, last.result.steps, last.feedback.text)
        except KeyboardInterrupt:
            return self._end("interrupt", "The reflection was interrupted.")
        except ProviderError as error:
            return self._end("provider_error", error.message, error)
        except Stopped:  # out of time; what was left of the whole decides below
            note = ""
        self._usage += run.usage
        self.made[-1] = replace(last, reflection=note)
        self._end_if_spent()

    def _within_budget(self) -> Agent:
        """The agent, with its own limits cut down to what is left of the whole."""
        agent, limits = copy.copy(self._agent), self._agent.limits
        if self._total.max_tokens:
            left = self._total.max_tokens - self._usage.total_tokens
            limits = replace(limits, max_tokens=min(left, limits.max_tokens or left))
        if self._total.timeout:
            seconds = max(self._deadline - time.monotonic(), 0.001)
            limits = replace(limits, timeout=min(seconds, limits.timeout or seconds))
        agent.setup = replace(agent.setup, limits=limits)
        return agent

    def _end_if_spent(self) -> None:
        if reached(self._usage.total_tokens, budget := self._total.max_tokens):
            self._end("token_budget", f"The budget of {budget} tokens is spent.")
        elif time.monotonic() >= self._deadline:
            self._end("timeout", f"The attempts took more than {self._total.timeout:g} s.")

    def _unchecked(self, status: Status, why: str, error: Exception | None = None) -> None:
        self.made[-1] = replace(self.made[-1], feedback=Feedback(False, why))
        self._end(status, why, error)

    def _end(self, status: Status, detail: str, error: Exception | None = None) -> None:
        self.outcome = Outcome(status, detail, tuple(self.made), self._usage, error)
