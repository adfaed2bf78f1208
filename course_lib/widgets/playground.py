"""Type a task, tick faults, set limits, and watch the finished Agent cope."""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import wait

import ipywidgets

from course_lib.agent import Limits, Run
from course_lib.deadline import Job
from course_lib.tools import Tool, calculator, clothing_tip, get_weather
from course_lib.trace import Trace
from course_lib.trace.display import as_html, escape
from course_lib.trace.record import steps_of
from course_lib.trace.rows import heading, message_row
from course_lib.trace.table import table_rows, total_row
from course_lib.trace.wording import clip, count
from course_lib.widgets.panel import Panel, button, invitation, row
from course_lib.widgets.settings import Settings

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
        self.trace = Trace()
        self._run: Run | None = None
        self._paused_at = 0.0
        self._turn = threading.Lock()
        self._stop_wanted = False

        self.step_button = button("Step", lambda: self._go(Run.step))
        self.run_button = button("Run", lambda: self._go(Run.finish), "primary")
        self.stop_button = button("Stop", self._stop, "danger")
        self.status, self.table = ipywidgets.HTML(), ipywidgets.HTML(layout={"overflow": "auto"})
        buttons = row(self.step_button, self.run_button, self.stop_button)
        self.widget = ipywidgets.VBox([settings.widget, buttons, self.status, self.table])
        self._set_state("Ready. Step takes one step, and Run takes them all.")

    def still(self) -> tuple[str, str]:
        lines = {name: clip(text) for name, text in self.settings.summary().items()}
        items = "".join(f"<li><b>{name}:</b> {escape(text)}</li>" for name, text in lines.items())
        return invitation(
            "type a task, tick faults, set limits, and then Step, Run or Stop",
            f'<ul class="mathjax_ignore">{items}</ul>',
            "\n".join(f"{name}: {text}" for name, text in lines.items()),
        )

    def _go(self, advance: Callable[[Run], object]) -> None:
        if self.run_button.disabled:
            return  # the second half of a double click
        self._stop_wanted = False
        self._set_state("Running…", busy=True)
        Job(lambda: self._work(advance))

    def _stop(self) -> None:
        self._stop_wanted = True  # for a run that is still being set up
        if run := self._run:
            run.interrupt()
        Job(self._end_paused_run)

    def _end_paused_run(self) -> None:
        with self._turn:
            if self._run and self._stop_wanted:
                self._advance(self._run, Run.finish)

    def _work(self, advance: Callable[[Run], object]) -> None:
        with self._turn:
            try:
                self._advance(self._run or self._start(), advance)
            except BaseException as error:  # on this thread, nobody else would see it
                self._run = None
                self._set_state(f"<b>Could not run.</b> {escape(clip(str(error) or repr(error)))}")

    def _start(self) -> Run:
        self.table.value = ""
        if not self.settings.task.value.strip():
            raise ValueError("Type a task first.")
        agent, self.trace = self.settings.make_agent()
        run = agent.start(self.settings.task.value)
        self._run, self._paused_at = run, time.monotonic()
        return run

    def _advance(self, run: Run, advance: Callable[[Run], object]) -> None:
        run.budget.deadline += time.monotonic() - self._paused_at  # a pause does not count
        if self._stop_wanted:
            run.interrupt()
        progress = Job(lambda: advance(run)).future
        while not wait([progress], REDRAW_SECONDS).done:
            self._draw(run)
        self._paused_at = time.monotonic()
        self._draw(run)
        progress.result()
        steps = count(len(run.steps), "step")
        if result := run.result:
            self._run = None
            said = escape(clip(result.answer or result.detail))
            self._set_state(f"<b>Stopped: {result.stop.value}</b>, after {steps}. {said}")
        else:
            self._set_state(f"Paused after {steps}.")

    def _draw(self, run: Run) -> None:
        if not (steps := steps_of(self.trace)):
            return
        rows, history, last = list(table_rows(steps)), list(run.history), steps[-1].exchange.request
        # A trace holds a tool's result only once a request has carried it.
        sent = len(last.messages) if last else 0
        unsent = [at for at in range(sent, len(history)) if history[at].role == "tool"]
        if unsent:
            rows += [heading("Not sent yet"), *(message_row(history, at) for at in unsent)]
        self.table.value = as_html(rows, total_row(steps))

    def _set_state(self, html: str, busy: bool = False) -> None:
        under_way = busy or self._run is not None
        self.settings.lock(under_way)
        self.stop_button.disabled = not under_way
        self.step_button.disabled = self.run_button.disabled = busy
        self.status.value = f'<div class="mathjax_ignore" role="status">{html}</div>'
