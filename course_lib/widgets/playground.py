"""Type a task, tick faults, set limits, and watch the finished Agent cope."""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import wait

import ipywidgets

from course_lib.agent import Limits, Result, Run
from course_lib.deadline import Job
from course_lib.tables import escape
from course_lib.tools import Tool, calculator, clothing_tip, get_weather
from course_lib.trace import Trace
from course_lib.trace.rows import heading
from course_lib.trace.wording import clip, count
from course_lib.widgets.panel import Panel, button, frame, invitation, row, status_line
from course_lib.widgets.settings import Settings
from course_lib.widgets.staging import Staging

TASK = "What is the weather in Beijing, and what should I wear?"
REDRAW_SECONDS = 0.2


def playground(
    task: str = TASK,
    *,
    faults: Iterable[str] = (),
    tools: Iterable[Tool] = (get_weather, clothing_tip, calculator),
    limits: Limits | None = None,
) -> "Playground":
    """A form that runs Agent on the mock. `faults` names the boxes that start out ticked."""
    tools = tuple(tools)
    if not isinstance(task, str) or not all(isinstance(tool, Tool) for tool in tools):
        raise TypeError("playground takes a task as a string, and tools made with @tool.")
    if not isinstance(limits, Limits | None):
        raise TypeError(f"`limits` is like Limits(max_steps=5), not {limits!r:.60}.")
    ticked = [faults] if isinstance(faults, str) else faults
    return Playground(Settings(task, ticked, tools, limits or Limits(timeout=30)))


class Playground(Panel):
    """A kernel handles no click while it is busy, so each click does its work on a thread."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._staging = Staging()
        self._run: Run | None = None
        self._stopped: Result | None = None  # a run that Resume can go on with
        self._paused_at = 0.0
        self._turn = threading.Lock()
        self._stop_wanted = False

        self.step_button = button("Step", lambda: self._go(Run.step))
        self.run_button = button("Run", lambda: self._go(Run.finish), "primary")
        self.stop_button = button("Stop", self._stop, "danger")
        self.resume_button = button("Resume", lambda: self._go(Run.finish, resume=True))
        self.status, self.table = ipywidgets.HTML(), ipywidgets.HTML(layout={"overflow": "auto"})
        buttons = row(self.step_button, self.run_button, self.stop_button, self.resume_button)
        self.widget = frame(settings.widget, buttons, self.status, self.table)
        settings.task.observe(lambda _: self._offer_resume(), "value")
        self._set_state("Ready. Step takes one step, and Run takes them all.")

    @property
    def trace(self) -> Trace:
        return self._staging.timeline.trace

    def still(self) -> tuple[str, str]:
        lines = {name: clip(text) for name, text in self.settings.summary().items()}
        items = "".join(f"<li><b>{name}:</b> {escape(text)}</li>" for name, text in lines.items())
        return invitation(
            "type a task, tick faults, set limits, and then Step, Run, Stop or Resume",
            f'<ul class="mathjax_ignore">{items}</ul>',
            "\n".join(f"{name}: {text}" for name, text in lines.items()),
        )

    def _go(self, advance: Callable[[Run], object], resume: bool = False) -> None:
        if (self.resume_button if resume else self.run_button).disabled:
            return  # the second half of a double click
        self._stop_wanted = False
        self._set_state("Running…", busy=True)
        Job(lambda: self._work(advance, resume))

    def _stop(self) -> None:
        self._stop_wanted = True  # for a run that is still being set up
        if run := self._run:
            run.interrupt()
        Job(self._end_paused_run)

    def _end_paused_run(self) -> None:
        with self._turn:
            if self._run and self._stop_wanted:
                self._advance(self._run, Run.finish)

    def _work(self, advance: Callable[[Run], object], resume: bool) -> None:
        with self._turn:
            try:
                if not self._run:
                    self._run = self._resume() if resume else self._start()
                    self._paused_at = time.monotonic()
                self._advance(self._run, advance)
            except BaseException as error:  # on this thread, nobody else would see it
                self._run = None
                self._set_state(f"<b>Could not run.</b> {escape(clip(str(error) or repr(error)))}")

    def _start(self) -> Run:
        self.table.value, self._stopped, self._staging = "", None, Staging()
        if not self.settings.task.value.strip():
            raise ValueError("Type a task first.")
        return self.settings.make_agent(self._staging).start(self.settings.task.value)

    def _resume(self) -> Run:
        """The old history, under the faults and limits that the form has now."""
        assert self._stopped
        history, agent = self._stopped.history, self.settings.make_agent(self._staging)
        self._staging.timeline.add(heading("Resumed from the same history, with fresh limits"))
        return agent.start(
            "Continue." if history[-1].role == "assistant" else None, history=history
        )

    def _advance(self, run: Run, advance: Callable[[Run], object]) -> None:
        run.budget.deadline += time.monotonic() - self._paused_at  # a pause does not count
        if self._stop_wanted:
            run.interrupt()
        progress = Job(lambda: advance(run)).future
        while not wait([progress], REDRAW_SECONDS).done:
            self._draw(run)
        self._paused_at = time.monotonic()
        if run.result and not run.result.ok:
            self._staging.timeline.agent(f"Stops with {run.result.stop.value}. {run.result.detail}")
        self._draw(run)
        progress.result()
        steps = count(len(run.steps), "step")
        if result := run.result:
            self._run, self._stopped = None, None if result.ok else result
            said = escape(clip(result.answer or result.detail))
            if not result.ok:
                said += "<br>Resume goes on from here. You can change faults and limits first."
            self._set_state(f"<b>Stopped: {result.stop.value}</b>, after {steps}. {said}")
        else:
            self._set_state(f"Paused after {steps}.")

    def _draw(self, run: Run) -> None:
        self.table.value = self._staging.timeline.html(list(run.history))

    def _offer_resume(self) -> None:
        task = self._stopped.history[0].text if self._stopped else None
        self.resume_button.disabled = self.run_button.disabled or task != self.settings.task.value

    def _set_state(self, html: str, busy: bool = False) -> None:
        under_way = busy or self._run is not None
        self.settings.lock(under_way)
        self.stop_button.disabled = not under_way
        self.step_button.disabled = self.run_button.disabled = busy
        self._offer_resume()
        self.status.value = status_line(html)
