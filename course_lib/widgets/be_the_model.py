"""The learner plays the model: reads each request, and writes the reply. Agent does the rest."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import ipywidgets

from course_lib.agent import Agent, Run
from course_lib.agent.result import Unusable
from course_lib.conversation import Message, Reply, Request
from course_lib.deadline import Job
from course_lib.endpoint import connect
from course_lib.tables import escape
from course_lib.tools import Tool, calculator, get_weather
from course_lib.trace import Trace
from course_lib.trace.wording import call_text, clip, count
from course_lib.widgets.panel import Panel, button, frame, invitation, row, status_line
from course_lib.widgets.reply_form import ReplyForm

TASK = "How many degrees warmer is it in Cairo than in Oslo?"
LONGEST_TEXT = 40_000


def be_the_model(
    task: str = TASK, *, tools: Iterable[Tool] = (get_weather, calculator), system: str = ""
) -> "BeTheModel":
    """Show each request as a model gets it, and take your reply: calls, or an answer."""
    if not isinstance(task, str) or not isinstance(tools, Iterable):
        raise TypeError("be_the_model takes a task as a string, and a list of tools.")
    return BeTheModel(task, tuple(tools), system)


class BeTheModel(Panel):
    def __init__(self, task: str, tools: tuple[Tool, ...], system: str) -> None:
        self._task, self._tools, self._system = task, tools, system
        self._start()
        self._opening = self._run.request()

        self.form = ReplyForm(self._opening.tools, self._send)
        self.again_button = button("Start again", self._start_again)
        self.history, self.status = ipywidgets.HTML(), ipywidgets.HTML()
        title = ipywidgets.HTML("<b>You are the model. This is all that you see.</b>")
        title.layout.flex = "1 1 12em"
        briefing = ipywidgets.HTML(_html(_briefing(self._opening)))
        self.widget = frame(
            row(title, self.again_button), briefing, self.history, self.status, self.form.widget
        )
        self._show()

    def still(self) -> tuple[str, str]:
        cards = [*_briefing(self._opening), *map(_card, self._opening.messages)]
        text = "\n".join(f"{card.title}: {card.text}\n{card.code}".strip() for card in cards)
        return invitation(
            "be the model: read this request, and write the reply", _html(cards), text
        )

    def _start(self) -> None:
        replies: list[Reply] = []
        llm = connect(lambda request: replies[-1])
        agent = Agent(llm.anthropic(), llm.model_name, self._tools, system=self._system)
        self._run, self._replies, self._busy = agent.start(self._task), replies, False
        self.trace: Trace = llm.trace

    def _start_again(self) -> None:
        self._run.interrupt()
        self._start()
        self.form.clear()
        self._show()

    def _send(self, reply: Reply) -> None:
        if self._busy or self._run.result:
            return
        self._busy, run = True, self._run
        self._replies.append(reply)
        self.status.value = status_line("The loop has your reply, and is working…")
        self.form.widget.layout.visibility = "hidden"
        Job(lambda: self._step(run))  # a tool may hang, and Start again must still work

    def _step(self, run: Run) -> None:
        problem = ""
        try:
            run.step()
        except Exception as error:  # on this thread, nobody else would see it
            problem = f"<b>The loop failed.</b> {escape(clip(str(error) or repr(error)))}"
        if run is self._run:
            self._busy = False
            self._show(problem)

    def _show(self, problem: str = "") -> None:
        self.history.value = _html(map(_card, self._run.request().messages))
        self.form.widget.layout.visibility = None
        self.form.widget.layout.display = "none" if self._run.result else None
        self.status.value = status_line(problem or _what_happened(self._run))


def _what_happened(run: Run) -> str:
    if result := run.result:
        if not result.ok:
            return f"<b>The loop stopped: {result.stop.value}.</b> {escape(clip(result.detail))}"
        calls = count(sum(len(step.results) for step in run.steps), "call")
        return (
            "<b>Your reply had no calls, so the loop ended.</b> The user gets it as the answer,"
            f" true or not. You wrote {calls}, and ran none yourself."
        )
    turn = f"<b>Request {len(run.steps) + 1}.</b>"
    if not run.steps:
        return f"{turn} Write your reply."
    if isinstance(run.steps[-1].reply, Unusable):
        return f"{turn} That was a call written as text, so nothing ran. Choose a tool under Call."
    results = count(len(run.steps[-1].results), "result")
    return f"{turn} The loop added {results} to the history, and sent you all of it again."


@dataclass(frozen=True)
class Card:
    """One part of a request."""

    kind: str
    title: str
    text: str
    code: str = ""


def _briefing(request: Request) -> Iterator[Card]:
    if request.system:
        yield Card("system", "System prompt", request.system)
    for tool in request.tools:
        schema = json.dumps(tool.parameters, ensure_ascii=False)
        yield Card("offer", f"Tool {tool.name}", tool.description, schema)


def _card(message: Message) -> Card:
    if message.role == "tool":
        kind = "error" if message.is_error else "tool"
        return Card(kind, f"Result of {message.call_id}", "", message.text)
    calls = "\n".join(f"{call_text(call)} [{call.id}]" for call in message.calls)
    return Card(message.role, "You" if message.role == "assistant" else "User", message.text, calls)


def _html(cards: Iterable[Card]) -> str:
    return "\n".join(
        f'<div class="card {card.kind} mathjax_ignore"><b>{escape(card.title)}</b>'
        f"{_element('p', card.text)}{_element('pre', card.code)}</div>"
        for card in cards
    )


def _element(tag: str, text: str) -> str:
    shown = escape(clip(text, LONGEST_TEXT, LONGEST_TEXT))
    return f'<{tag} style="white-space:pre-wrap;margin:0">{shown}</{tag}>' if text else ""
