"""Working through the questions, several at a time, and losing none of the answers."""

import contextvars
import threading
from collections import deque
from collections.abc import Callable, Sequence

from course_lib.endpoint import CapReached
from course_lib.evaluation.examiner import Examiner, is_hopeless
from course_lib.evaluation.outcome import QuestionOutcome
from course_lib.evaluation.progress import Show
from course_lib.evaluation.questions import Question

_INTERRUPTED = "The run was interrupted."


class Batch:
    """Workers save the outcomes. An interrupt reaches only the main thread, which just watches."""

    def __init__(
        self,
        examiner: Examiner,
        questions: Sequence[Question],
        earlier: dict[str, QuestionOutcome],
        save: Callable[[QuestionOutcome], None],
    ) -> None:
        self.outcomes = earlier
        self.reason = ""  # why the run ended early
        self._examiner = examiner
        self._ended = examiner.ended
        settled = {outcome.id for outcome in earlier.values() if outcome.settled}
        self._waiting = deque(question for question in questions if question.id not in settled)
        self._done = len(settled)
        self._save = save
        self._lock = threading.Lock()
        self._error: BaseException | None = None

    def run(self, workers: int, show: Show) -> None:
        # Daemons, because a pool would wait for a request that hangs.
        threads = [
            threading.Thread(target=contextvars.copy_context().run, args=(self._work,), daemon=True)
            for _ in range(min(workers, len(self._waiting)))
        ]
        try:
            for thread in threads:
                thread.start()
            self._watch(threads, show)
        except KeyboardInterrupt:
            self.reason = _INTERRUPTED
        finally:
            with self._lock:
                self._ended.set()
        if self._error:
            raise self._error

    def _watch(self, threads: Sequence[threading.Thread], show: Show) -> None:
        shown = None
        for thread in threads:
            while thread.is_alive():
                if shown != self._done:
                    show(shown := self._done)
                thread.join(0.2)  # short, because on Windows a long wait cannot be interrupted

    def _work(self) -> None:
        while question := self._next():
            try:
                self._keep(self._examiner.ask(question))
            except CapReached as cap:
                self._wind_down(str(cap))
            except KeyboardInterrupt:
                self._wind_down(_INTERRUPTED)
            except BaseException as error:  # such as a full disk
                self._error = error
                self._wind_down(str(error) or type(error).__name__)

    def _next(self) -> Question | None:
        with self._lock:
            go_on = self._waiting and not self.reason and not self._ended.is_set()
            return self._waiting.popleft() if go_on else None

    def _keep(self, outcome: QuestionOutcome) -> None:
        with self._lock:
            if self._ended.is_set():
                return
            self._save(outcome)
            self.outcomes[outcome.id] = outcome
            self._done += 1
        if is_hopeless(outcome):
            self._wind_down(outcome.detail)

    def _wind_down(self, reason: str) -> None:
        """Start no more questions. Those under way are paid for, and may finish."""
        with self._lock:
            if not self._ended.is_set():
                self.reason = self.reason or reason
