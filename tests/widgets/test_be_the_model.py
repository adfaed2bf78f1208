import threading
import time
from enum import Enum
from html import escape
from typing import Literal

import pytest

from course_lib.tools import Tool, tool
from course_lib.widgets import be_the_model


def settle(panel):
    deadline = time.monotonic() + 120
    while "is working" in panel.status.value:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return panel.status.value


def write(panel, tool_name, /, **typed):
    panel.form.tool.value = tool_name
    for name, text in typed.items():
        panel.form.fields[name].value = text


def call(panel, tool_name, /, **typed):
    write(panel, tool_name, **typed)
    panel.form.call_button.click()
    return settle(panel)


def answer(panel, text):
    panel.form.answer.value = text
    panel.form.answer_button.click()
    return settle(panel)


def test_the_learner_sees_what_the_model_is_sent(monkeypatch):
    monkeypatch.setenv("COURSE_LLM", "anthropic")
    panel = be_the_model("Warm in <Oslo>?", system="Answer in <Norwegian>.")
    assert "added 1 result" in call(panel, "get_weather", city="Oslo")
    page = "".join(getattr(part, "value", "") for part in panel.widget.children)
    assert "You wrote 1 call" in answer(panel, "Nei.")
    request = panel.trace[-1].request
    texts = [request.system, *(message.text for message in request.messages)]
    texts += [text for tool in request.tools for text in (tool.name, *tool.description.split("\n"))]
    assert "Oslo: 4°C, windy" in texts and "Answer in <Norwegian>." in texts
    assert all(escape(text, quote=False) in page for text in texts)
    assert '"required": ["city"]' in page


def test_one_reply_holds_several_calls_and_a_double_click_sends_it_once():
    panel = be_the_model()
    write(panel, "get_weather", city="Oslo")
    panel.form.add_button.click()
    call(panel, "get_weather", city="Cairo")
    panel.form.call_button.click()
    assert "added 2 results" in settle(panel)
    assert len(panel.trace) == 1
    assert [call.arguments["city"] for call in panel.trace.calls] == ["Oslo", "Cairo"]


class Size(Enum):
    SMALL = "1"


@tool
def order(
    name: str = "",
    code: str | None = None,
    size: Size = Size.SMALL,
    floor: Literal["1", "2"] = "1",
    amount: float = 0,
    gift: bool = False,
    tags: list[str] | None = None,
) -> str:
    """Order something."""
    return "ordered"


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ({"name": "42", "code": "7", "size": "1", "floor": "2"}, None),
        ({"name": "北京\n  two lines", "amount": "NaN", "tags": '1, "gift": true'}, None),
        ({"name": '"Oslo"', "code": "null", "amount": " "}, {"name": "Oslo", "code": None}),
        (
            {"amount": " 2.5 ", "gift": "true", "tags": '["a"]'},
            {"amount": 2.5, "gift": True, "tags": ["a"]},
        ),
    ],
)
def test_a_field_is_read_by_its_type(typed, sent):
    panel = be_the_model("Order.", tools=[order])
    call(panel, "order", **typed)
    assert panel.trace.calls[0].arguments == (sent or typed)


def test_a_tool_without_listed_parameters_takes_json():
    anything = Tool.from_schema("echo", "", {"type": "object"}, lambda **given: sorted(given))
    panel = be_the_model("Echo.", tools=[anything])
    call(panel, "echo")
    call(panel, "echo", arguments='{"b": 1, "a": 2}')
    assert [call.arguments for call in panel.trace.calls] == [{}, {"b": 1, "a": 2}]
    assert '["a", "b"]' in panel.history.value


def test_mistakes_meet_the_real_loop():
    panel = be_the_model()
    assert "Write your reply" in answer(panel, "  ") and not panel.trace
    assert "nothing ran" in answer(panel, 'get_weather(city="Oslo")')
    call(panel, "get_weather")
    assert "'city' is missing" in panel.history.value
    assert "consecutive_errors" in call(panel, "get_weather", city="Atlantis")
    assert panel.form.widget.layout.display == "none"


def test_start_again_works_while_a_tool_hangs():
    started, release = threading.Event(), threading.Event()

    @tool
    def stuck() -> str:
        """Hang."""
        started.set()
        return f"late {release.wait(120)}"

    panel = be_the_model("Try it.", tools=[stuck])
    write(panel, "stuck")
    panel.form.call_button.click()
    assert started.wait(120)
    panel.again_button.click()
    release.set()
    assert "You wrote 0 calls" in answer(panel, "No.")
    assert "stuck" not in panel.history.value and len(panel.trace) == 1


def test_it_needs_no_tools_and_bad_input_says_what_to_do():
    assert "loop ended" in answer(be_the_model("Hello", tools=[]), "Hello.")
    with pytest.raises(TypeError, match="@tool"):
        be_the_model(tools=[len])
    with pytest.raises(TypeError, match="list of tools"):
        be_the_model(tools=order)
    with pytest.raises(ValueError, match="something in it"):
        be_the_model(" ")
