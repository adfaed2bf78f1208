"""The form in which a learner writes a model's reply: calls of tools, or an answer."""

from collections.abc import Callable, Iterator, Sequence

import ipywidgets

from course_lib import wire
from course_lib.conversation import Json, Reply, ToolCall, ToolSpec
from course_lib.tables import escape
from course_lib.trace.wording import call_text, clip
from course_lib.widgets.panel import button, row

_JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}


class ReplyForm:
    """Nothing is checked here: a model can write any arguments, and so can the learner."""

    def __init__(self, tools: Sequence[ToolSpec], send: Callable[[Reply], None]) -> None:
        self._tools, self._send = {tool.name: tool for tool in tools}, send
        self._calls: list[ToolCall] = []  # written, and not sent yet
        self.fields: dict[str, ipywidgets.Textarea] = {}

        options = [("Choose a tool…", ""), *((name, name) for name in self._tools)]
        self.tool = ipywidgets.Dropdown(options=options, description="Call")
        self.tool.layout.max_width = "98%"
        self.tool.style.description_width = "initial"
        self.tool.observe(lambda _: self._show(), "value")
        self.call_button = button("Send the call", self._send_calls, "primary")
        self.add_button = button("Add another call", self._add_call)
        self.answer = _text_box("Or answer", "Your answer to the user. It ends the run.")
        self.answer_button = button("Send the answer", self._send_answer, "success")
        self._written, self._arguments = ipywidgets.HTML(), ipywidgets.VBox()
        self._note = ipywidgets.HTML()

        calling = [
            self._written,
            self.tool,
            self._arguments,
            row(self.call_button, self.add_button),
        ]
        answering = [self.answer, row(self.answer_button, self._note)]
        self.widget = ipywidgets.VBox([*(calling if tools else []), *answering])
        self.widget.add_class("reply-form")
        self._show()

    def clear(self) -> None:
        self._calls.clear()
        self.tool.value = self.answer.value = self._note.value = ""
        self._show()

    def _show(self) -> None:
        self.fields = dict(_fields(self._tools[self.tool.value])) if self.tool.value else {}
        self._arguments.children = list(self.fields.values())
        self._written.value = "".join(
            f'<pre class="card assistant mathjax_ignore">{escape(clip(call_text(call)))}</pre>'
            for call in self._calls
        )
        calls = len(self._calls) + bool(self.tool.value)
        self.call_button.description = f"Send {calls} calls" if calls > 1 else "Send the call"
        self.call_button.disabled, self.add_button.disabled = not calls, not self.tool.value

    def _add_call(self) -> None:
        if not self.tool.value:
            return
        schema = self._tools[self.tool.value].parameters
        typed = {name: box.value for name, box in self.fields.items() if box.value.strip()}
        arguments: Json | str
        if properties := schema.get("properties"):
            arguments = {
                name: _value(text, set(_types(properties[name], schema)))
                for name, text in typed.items()
            }
        else:
            arguments = wire.parse_arguments(typed.get("arguments", ""))
        self._calls.append(ToolCall(self.tool.value, arguments))
        self.tool.value = ""

    def _send_calls(self) -> None:
        self._add_call()
        if calls := tuple(self._calls):  # none on the second half of a double click
            self.clear()
            self._send(Reply(calls=calls))

    def _send_answer(self) -> None:
        if text := self.answer.value.strip():
            self.clear()
            self._send(Reply(text))
        else:
            self._note.value = "Type your answer first."


def _text_box(label: str, placeholder: str) -> ipywidgets.Textarea:
    # Sent once, on leaving the box. Keystrokes sent one by one can arrive after a click on Send.
    box = ipywidgets.Textarea(description=label, placeholder=placeholder, continuous_update=False)
    box.rows, box.layout.width, box.style.description_width = 2, "auto", "initial"
    return box


def _fields(tool: ToolSpec) -> Iterator[tuple[str, ipywidgets.Textarea]]:
    schema = tool.parameters
    hints = {
        name: (" or ".join(dict.fromkeys(_types(part, schema))) or "any JSON")
        + ("" if name in schema.get("required", ()) else ", optional")
        for name, part in schema.get("properties", {}).items()
    }
    for name, hint in (hints or {"arguments": "none, or a JSON object"}).items():
        box = _text_box(name, hint)
        box.rows = 1
        box.add_class("typed")
        yield name, box


def _types(part: object, schema: Json, depth: int = 8) -> Iterator[str]:
    """The JSON types that one part of `schema` allows."""
    if not isinstance(part, dict) or not depth:
        return
    if named := part.get("type"):
        yield from [named] if isinstance(named, str) else named
        return
    values = [part["const"]] if "const" in part else part.get("enum", ())
    yield from (_JSON_TYPES[type(value)] for value in values)
    choices = [choice for key in ("anyOf", "oneOf", "allOf") for choice in part.get(key, ())]
    if "$ref" in part:
        definitions = schema.get("$defs") or schema.get("definitions", {})
        choices.append(definitions.get(part["$ref"].rpartition("/")[2]))
    for choice in choices:
        yield from _types(choice, schema, depth - 1)


def _value(text: str, types: set[str]) -> object:
    """JSON where it is JSON, else the text. Where a string is wanted, 42 is the string "42"."""
    parsed = wire.parse_arguments(f'{{"value": {text}}}')
    if isinstance(parsed, str) or len(parsed) > 1:
        return text
    kind = _JSON_TYPES[type(parsed["value"])]
    fits = kind in types or (kind == "integer" and "number" in types)
    return text if "string" in types and not fits else parsed["value"]
