"""Try any text on two ReAct parsers."""

import re
from dataclasses import dataclass

import ipywidgets

from course_lib.react import Action, ReActParseError, parse_react
from course_lib.tables import escape
from course_lib.trace.wording import clip
from course_lib.widgets.panel import Panel, frame, invitation

EXAMPLE = 'Thought: I need the weather.\n**Action:** get_weather\n**Action Input:** "Beijing"'
# LangChain's pattern backtracks, so beyond these a keystroke could hold the kernel for minutes.
LONGEST_TEXT = 5_000
LONGEST_GAP = 100
# A <pre> keeps every space, also in a viewer that drops styles.
_CELL = (
    '<td style="padding:.3em .7em;vertical-align:top"><div align="left">{name}<br><b>{outcome}</b>'
    '<pre style="margin:0;white-space:pre-wrap">{detail}</pre></div></td>'
)


@dataclass(frozen=True)
class Reading:
    outcome: str
    detail: str


def react_tester(text: str = EXAMPLE) -> Panel:
    """A box to type a model's text in, with LangChain's reading of it beside the course's."""
    if not isinstance(text, str):
        raise TypeError(f"react_tester takes a model's text, not {type(text).__name__}.")
    return ReActTester(text)


class ReActTester(Panel):
    def __init__(self, text: str) -> None:
        self.box = ipywidgets.Textarea(text, rows=7, layout={"width": "auto"})
        self.box.placeholder = "Type or paste what a model wrote"
        self.box.add_class("typed")
        self.table = ipywidgets.HTML(_table(_readings(text)))
        self.box.observe(lambda _: self.show(), "value")
        self.widget = frame(self.box, self.table)

    def show(self) -> None:
        self.table.value = _table(_readings(self.box.value))

    def still(self) -> tuple[str, str]:
        text, readings = clip(self.box.value, 2_000, 40), _readings(self.box.value)
        html = f'<pre class="mathjax_ignore">{escape(text)}</pre>\n{_table(readings)}'
        lines = [f"{name}: {read.outcome}\n{read.detail}" for name, read in readings.items()]
        return invitation("try your own text", html, "\n\n".join([text, *lines]))


def _readings(text: str) -> dict[str, Reading]:
    return {
        "LangChain's ReActSingleInputOutputParser": _read_with_langchain(text),
        "The course's parse_react": _read_with_course(text),
    }


def _read_with_langchain(text: str) -> Reading:
    from langchain_classic.agents.output_parsers import ReActSingleInputOutputParser
    from langchain_core.agents import AgentAction
    from langchain_core.exceptions import OutputParserException

    if len(text) > LONGEST_TEXT:
        return Reading("Not tried", f"The text is over {LONGEST_TEXT:,} characters.")
    if re.search(rf"\s{{{LONGEST_GAP + 1}}}", text):
        return Reading("Not tried", f"The text has over {LONGEST_GAP} blanks in a row.")
    try:
        step = ReActSingleInputOutputParser().parse(text)
    except OutputParserException as error:
        return _error(str(error.observation or error).partition("\nFor troubleshooting")[0])
    if isinstance(step, AgentAction):
        return _action(step.tool, step.tool_input)
    return _finish(step.return_values["output"])


def _read_with_course(text: str) -> Reading:
    try:
        step = parse_react(text)
    except ReActParseError as error:
        return _error(str(error))
    return _action(step.tool, step.input) if isinstance(step, Action) else _finish(step.answer)


# Values are shown with repr, because a stray asterisk or line break is the very thing to see.
def _action(tool: str, tool_input: object) -> Reading:
    return Reading("Action", f"tool: {clip(repr(tool))}\ninput: {clip(repr(tool_input))}")


def _finish(answer: str) -> Reading:
    return Reading("Final answer", f"answer: {clip(repr(answer))}")


def _error(message: str) -> Reading:
    return Reading("Parse error", clip(message.strip()))


def _table(readings: dict[str, Reading]) -> str:
    cells = "".join(
        _CELL.format(name=name, outcome=read.outcome, detail=escape(read.detail))
        for name, read in readings.items()
    )
    return (
        '<table class="readings mathjax_ignore" style="width:100%;table-layout:fixed;'
        f'line-height:1.5;overflow-wrap:anywhere"><tr>{cells}</tr></table>'
    )
