"""The playground's form: a task, faults to tick and limits to set, and the run they describe."""

from collections.abc import Iterable, Sequence

import ipywidgets

from course_lib.agent import Agent, Limits
from course_lib.endpoint import connect
from course_lib.mock import Planner
from course_lib.tools import Tool
from course_lib.widgets.panel import row
from course_lib.widgets.staging import GROUPS, Staging
from course_lib.widgets.timeline import ReportedRetry, ReportErrors

OPTIONS = {name: option for group in GROUPS.values() for name, option in group.items()}
LIMITS = {
    "max_steps": "Steps",
    "timeout": "Seconds",
    "max_errors": "Errors in a row",
    "max_repeats": "Repeats",
    "max_tokens": "Tokens",
}
APIS = {"Anthropic Messages": "anthropic", "OpenAI Chat": "chat", "OpenAI Responses": "responses"}


class Settings:
    def __init__(
        self, task: str, ticked: Iterable[str], tools: Sequence[Tool], limits: Limits
    ) -> None:
        self.tools = tools
        self.task = ipywidgets.Text(
            task, description="Task", layout={"flex": "1 1 24em", "min_width": "0"}
        )
        self.task.style.description_width = "initial"
        self.api = ipywidgets.Dropdown(options=APIS, layout={"width": "13em"})
        self.boxes = {
            name: ipywidgets.Checkbox(description=option.label, indent=False)
            for name, option in OPTIONS.items()
        }
        self.how_often = {
            name: ipywidgets.Dropdown(
                options=option.how_often, tooltip=f"{option.label}: how often"
            )
            for name, option in OPTIONS.items()
        }
        for name in ticked:
            if not isinstance(name, str) or name not in self.boxes:
                raise ValueError(f"`faults` holds {name!r:.60}. Name any of {list(self.boxes)}.")
            self.boxes[name].value = True
        self.limits = {name: _limit_box(name, getattr(limits, name)) for name in LIMITS}
        columns = [_column(title, map(self._line, group)) for title, group in GROUPS.items()]
        columns.append(_column("Limits (0 for none)", self.limits.values()))
        self.widget = ipywidgets.VBox(
            [row(self.task, self.api), ipywidgets.HBox(columns, layout={"flex_flow": "row wrap"})]
        )

    def _line(self, name: str) -> ipywidgets.HBox:
        box, how_often = self.boxes[name], self.how_often[name]
        box.layout.width, how_often.layout.width = "auto", "6em"
        controls = [box, how_often] if len(how_often.options) > 1 else [box]
        layout = {"width": "18em", "max_width": "100%", "justify_content": "space-between"}
        return ipywidgets.HBox(controls, layout=layout)

    def lock(self, locked: bool) -> None:
        tables = (self.boxes, self.how_often, self.limits)
        for control in (self.task, self.api, *(c for table in tables for c in table.values())):
            control.disabled = locked

    def make_agent(self, staging: Staging) -> Agent:
        """An agent on a fresh connection. It names its model, so it can never go live."""
        chosen = {name: self.how_often[name].value for name, box in self.boxes.items() if box.value}
        llm = connect(Planner(), faults=staging.on_the_wire(chosen), max_requests=None)
        staging.timeline.traces.append(llm.trace)
        return Agent(
            llm.anthropic() if self.api.value == "anthropic" else llm.openai(),
            llm.model_name,
            [staging.tool(tool, chosen) for tool in self.tools],
            api=self.api.value,
            limits=Limits(**{name: box.value or None for name, box in self.limits.items()}),
            retry=ReportedRetry(timeline=staging.timeline),
            hooks=[ReportErrors(staging.timeline)],
        )

    def summary(self) -> dict[str, str]:
        """The form in words."""
        lines = {"Task": self.task.value, "Tools": ", ".join(tool.name for tool in self.tools)}
        for title, group in GROUPS.items():
            lines[title] = "; ".join(
                f"{'☑' if self.boxes[name].value else '☐'} {option.label}"
                for name, option in group.items()
            )
        lines["Limits"] = "; ".join(
            f"{box.description}: " + (f"{box.value:,.10g}" if box.value else "none")
            for box in self.limits.values()
        )
        return lines


def _limit_box(name: str, value: float | None) -> ipywidgets.Widget:
    kind = ipywidgets.BoundedFloatText if name == "timeout" else ipywidgets.BoundedIntText
    box = kind(min(value or 0, 10**9), min=0, max=10**9, description=LIMITS[name])
    box.continuous_update = True  # else a click on Run can arrive before the number does
    box.style.description_width, box.layout.width = "7.5em", "13.5em"
    return box


def _column(title: str, controls: Iterable[ipywidgets.Widget]) -> ipywidgets.VBox:
    return ipywidgets.VBox(
        [ipywidgets.HTML(f"<b>{title}</b>"), *controls], layout={"margin": "0 1em 0 0"}
    )
