"""Move through a run, one request at a time."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import ipywidgets

from course_lib.conversation import Usage
from course_lib.tables import escape
from course_lib.trace import Exchange, Trace
from course_lib.trace.display import as_html
from course_lib.trace.record import EMPTY, steps_of
from course_lib.trace.rows import Line, Row, ends, heading, message_row, outcome_rows
from course_lib.trace.steps import Delta
from course_lib.trace.table import step_rows
from course_lib.trace.wording import clip, count, one_line
from course_lib.widgets.panel import Panel, button, frame, invitation, row

MOST_MESSAGES = 120
roomy = partial(clip, characters=6_000, lines=120)


def stepper(trace: Sequence[Exchange]) -> Panel:
    """Step through a trace, or a slice of one, as it stands now."""
    if not isinstance(trace, Sequence) or not all(isinstance(item, Exchange) for item in trace):
        raise TypeError(f"stepper takes a trace, such as llm.trace, not {type(trace).__name__}.")
    return Stepper(trace[:] if isinstance(trace, Trace) else Trace(trace))


class Stepper(Panel):
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.steps = steps_of(trace)
        replies = [exchange.reply for exchange in trace]
        self.spent = list(accumulate(reply.usage if reply else Usage() for reply in replies))
        self.mark = "~" if any(exchange.estimated and exchange.reply for exchange in trace) else ""

        self.slider = ipywidgets.IntSlider(1, 1, max(len(trace), 1), layout={"flex": "1 1 12em"})
        self.slider.readout = len(trace) > 20  # a number to type in, where dragging is too coarse
        self.back = button("Previous", partial(self.move, -1))
        self.forward = button("Next", partial(self.move, 1), "primary")
        self.status = ipywidgets.HTML()
        pages = [ipywidgets.HTML(layout={"max_height": "34em", "overflow": "auto"}) for _ in VIEWS]
        self.tabs = ipywidgets.Tab(pages, titles=tuple(VIEWS))
        controls = row(self.back, self.forward, self.slider)
        self.widget = frame(controls, self.status, self.tabs)
        if not self.steps:
            self.widget = frame(ipywidgets.HTML(f"<i>{EMPTY}</i>"))
            return
        self.slider.observe(lambda _: self.show(), "value")
        self.tabs.observe(lambda _: self.show(), "selected_index")
        self.show()

    def move(self, by: int) -> None:
        self.slider.value += by

    def show(self) -> None:
        """Draw the open tab alone, so that a move costs little however long the run is."""
        at, tab = self.slider.value - 1, self.tabs.selected_index or 0
        step, spent = self.steps[at], self.spent[at]
        self.back.disabled, self.forward.disabled = at == 0, at == len(self.steps) - 1
        sent = len(step.exchange.request.messages) if step.exchange.request else 0
        self.tabs.children[tab].value = list(VIEWS.values())[tab](step)
        self.status.value = (
            f"<b>Request {step.number:,} of {self.steps[-1].number:,}</b>"
            f" sent {count(sent, 'message')}. Tokens so far:"
            f" {self.mark}{spent.input_tokens:,} in, {self.mark}{spent.output_tokens:,} out."
        )

    def still(self) -> tuple[str, str]:
        what = "step through this run, one request at a time"
        return invitation(what, self.trace._repr_html_(), repr(self.trace))


def _sent_rows(step: Delta) -> Iterator[Row]:
    """The whole request, with the part that is new marked off, and then the reply."""
    request = step.exchange.request
    if request is None:
        yield heading("The request could not be read")
    else:
        if request.system:
            yield Row("system", (Line(roomy(request.system)),))
        if request.tools:
            tools = (
                Line(one_line(tool.description, 300), one_line(tool.name, 64))
                for tool in request.tools[:MOST_MESSAGES]
            )
            yield Row("", (Line("tools offered", kind="note"), *tools))
        repeated = len(step.previous.request.messages) if step.previous else None
        head, hidden, tail = ends(range(len(request.messages)), MOST_MESSAGES)
        for at in (*head, *tail):
            if hidden and at == tail[0]:
                yield heading(f"… {count(len(hidden), 'message')} not shown …")
            if step.change == "continues" and at == repeated:
                yield heading("Added since the request before")
            yield message_row(request.messages, at, roomy)
    yield heading("What came back")
    yield from outcome_rows(step.exchange)


def _sent(step: Delta) -> str:
    first, *rest = _sent_rows(step)
    return as_html([replace(first, number=step.number), *rest])


def _raw(step: Delta, field: str) -> str:
    value = getattr(step.exchange, field)
    if value is None:
        return "<i>No JSON body was recorded.</i>"
    text = json.dumps(value, indent=2, ensure_ascii=False, default=repr)
    return (
        f"<small>trace[{step.number - 1}].{field}</small>"
        '<pre class="mathjax_ignore" style="line-height:1.4;margin:0;white-space:pre-wrap">'
        f"{escape(clip(text, characters=40_000, lines=1_000))}</pre>"
    )


VIEWS: dict[str, Callable[[Delta], str]] = {
    "New in this step": lambda step: as_html(step_rows(step)),
    "All that was sent": _sent,
    "Request JSON": partial(_raw, field="raw_request"),
    "Reply JSON": partial(_raw, field="raw_reply"),
}
