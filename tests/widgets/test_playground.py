import re
import time

import pytest

from course_lib.agent import Limits
from course_lib.tools import tool
from course_lib.widgets import playground


def wait_for(html, words):
    deadline = time.monotonic() + 120
    while words not in html.value:
        assert time.monotonic() < deadline, html.value
        time.sleep(0.01)
    return html.value


def run(panel):
    panel.run_button.click()
    return wait_for(panel.status, "<b>")


@pytest.mark.parametrize("api", ["anthropic", "chat", "responses"])
def test_a_run_uses_the_mock_whatever_the_setting(api, monkeypatch):
    monkeypatch.setenv("COURSE_LLM", "anthropic")
    panel = playground("What is (25 + 7) * 2?")
    panel.settings.api.value = api
    assert "Stopped: done" in run(panel) and "64" in panel.status.value
    assert [exchange.protocol for exchange in panel.trace] == [api, api]


@pytest.mark.parametrize(
    ("fault", "stop", "shown"),
    [
        ("rate_limit", "done", "retry of request 1"),
        ("dropped_connection", "done", "no answer"),
        ("overload", "provider_error", "Gives up on the request after try 3"),
        ("out_of_money", "provider_error", "HTTP 402"),
        ("never_finish", "step_cap", "Not sent yet"),
        ("same_call", "repeated_call", "fault: same_call"),
        ("cut_off_call", "truncation", "max_tokens"),
        ("refusal", "refusal", "fault: refusal"),
        ("unknown_tool", "done", "tool error"),
        ("raises", "", "has a bug"),
        ("huge_result", "", "characters …"),
    ],
)
def test_a_ticked_fault_strikes(fault, stop, shown):
    panel = playground(faults=[fault], limits=Limits())
    assert f"Stopped: {stop}" in run(panel)
    assert shown in panel.table.value


def in_order(panel, *patterns):
    text = re.sub(r"<[^>]*>", "", panel.table.value)
    assert re.search(".*".join(patterns), text, re.DOTALL), text


def test_each_fault_wait_and_retry_is_shown_where_it_happened():
    panel = playground(faults=["rate_limit", "unknown_tool", "flaky"], limits=Limits())
    assert "wear long sleeves" in run(panel)
    in_order(
        panel,
        "fault: rate_limit",
        r"Waits 0\.1 s, as the provider asked, then retries the request \(try 2 of 3\)",
        "retry of request 1",
        "fault: unknown_tool",
        "Has no tool get_weather_v2",
        "ConnectionError: get_weather is unavailable",
        "fault: flaky",
        r"Waits 0\.[45] s, then retries get_weather \(try 2 of 3\)",
        "Beijing: 22°C",
    )
    assert panel.table.value.count("fault: ") == 3


def test_a_tool_that_is_not_idempotent_is_not_retried():
    @tool
    def get_weather(city: str) -> str:
        """Get the weather in a city."""
        return "sunny"

    panel = playground("What is the weather in Oslo?", tools=[get_weather], faults=["flaky"])
    run(panel)
    in_order(panel, "fault: flaky", "not idempotent, so it is not retried")
    assert "Waits" not in panel.table.value


def test_an_unknown_tool_can_stay():
    panel = playground(faults=["unknown_tool"], limits=Limits())
    panel.settings.how_often["unknown_tool"].value = "always"
    assert "wear long sleeves" not in run(panel)
    assert panel.table.value.count("fault: unknown_tool") > 1


def test_resume_keeps_the_history_and_takes_the_form_as_it_is_now():
    panel = playground(faults=["rate_limit"], limits=Limits(max_steps=1))
    assert panel.resume_button.disabled
    assert "Stopped: step_cap" in run(panel)
    panel.settings.task.value += "!"
    assert panel.resume_button.disabled
    panel.settings.task.value = panel.settings.task.value[:-1]
    panel.settings.limits["max_steps"].value = 5
    panel.resume_button.click()
    wait_for(panel.status, "Stopped: done")
    assert [call.name for call in panel.trace.calls] == ["get_weather", "clothing_tip"]
    in_order(panel, "Stops with step_cap", "Resumed", "Beijing: 22°C")
    assert panel.table.value.count("fault: rate_limit") == 1 and panel.resume_button.disabled


def test_time_between_steps_does_not_count(monkeypatch):
    panel = playground(limits=Limits(timeout=600))
    panel.step_button.click()
    wait_for(panel.status, "Paused after 1 step")
    assert len(panel.trace) == 1 and panel.settings.task.disabled
    now = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: now() + 3600)
    assert "Stopped: done" in run(panel)


@pytest.mark.parametrize("moment", ["starting", "hanging", "paused"])
def test_stop_ends_a_run_and_another_can_follow(moment):
    panel = playground(faults=[] if moment == "paused" else ["hangs"], limits=Limits())
    (panel.step_button if moment == "paused" else panel.run_button).click()
    if moment == "hanging":
        wait_for(panel.table, "get_weather(")
    elif moment == "paused":
        wait_for(panel.status, "Paused")
    panel.stop_button.click()
    wait_for(panel.status, "Stopped: interrupt")
    panel.settings.boxes["hangs"].value = False
    assert "Stopped: done" in run(panel)


def test_your_own_tool_and_its_text_stays_text():
    @tool
    def get_weather(city: str) -> str:
        """Get the weather in a city."""
        return "<img src=x>"

    panel = playground("What is the weather in Oslo?", tools=[get_weather])
    for html in (run(panel), panel.table.value):
        assert "&lt;img" in html and "<img" not in html


def test_bad_input_says_what_to_do():
    panel = playground(" ")
    assert "Type a task first" in run(panel) and not panel.run_button.disabled
    with pytest.raises(ValueError, match=r"Name any of .*never_finish"):
        playground(faults=["endless"])
    with pytest.raises(TypeError, match="@tool"):
        playground(tools=[len])
    with pytest.raises(TypeError, match="Limits"):
        playground(limits=3)
