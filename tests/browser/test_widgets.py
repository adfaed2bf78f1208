"""Traces and widgets, as a learner meets them. COURSE_SCREENSHOTS=folder keeps pictures."""

import os
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

HOSTILE = '<img src=x onerror="window.hacked=1"><script>window.hacked=1</script> $a^2$ \\(b\\)'
RUNS = f"""
from course_lib import Message, Reply, Request, ToolCall, Usage
from course_lib.trace import Exchange, Trace
from course_lib.widgets import be_the_model, playground, react_tester, stepper

def run_of(steps, text):
    history, exchanges = [Message("user", text)], []
    for n in range(1, steps + 1):
        reply = Reply(text, [ToolCall("look", {{"page": n}}, f"c{{n}}")], usage=Usage(10, 1))
        raw = {{"messages": [message.text for message in history]}}
        exchanges.append(Exchange("chat", Request(tuple(history)), reply, raw_request=raw))
        history += [reply.message, Message("tool", f"page {{n}}: {{text}}", call_id=f"c{{n}}")]
    return Trace(exchanges)

hostile = {HOSTILE!r}
"""


def keep_picture(part, name):
    if folder := os.environ.get("COURSE_SCREENSHOTS"):
        part.screenshot(path=Path(folder, f"{name}.png"))


def live(lab, cell):
    """A cell's widget, without the still form that is hidden below it."""
    return lab.output(cell).locator(".course-panel")


def assert_it_fits(panel):
    sticking_out = panel.evaluate(
        """panel => [...panel.querySelectorAll("button, select, input, textarea, td, pre, li")]
            .filter(part => part.getBoundingClientRect().right
                > panel.getBoundingClientRect().right + 1).map(part => part.outerHTML)"""
    )
    assert sticking_out == []


def press(output, name):
    output.get_by_role("button", name=name, exact=True).click()


def open_tab(output, name):
    output.get_by_role("tab", name=name).click()
    return output.locator(".widget-tab-contents .widget-html-content:visible")


def test_the_stepper_moves_through_1000_steps(lab):
    lab.open([RUNS, "stepper(run_of(1000, 'Read on.'))"])
    lab.run_all()
    output = live(lab, 1)
    expect(output).to_contain_text("Request 1 of 1,000")
    expect(lab.output(1).get_by_text("Run this cell")).to_be_hidden()
    press(output, "Next")
    expect(output).to_contain_text("Tokens so far: ~20 in, ~2 out")
    expect(output).to_contain_text("page 1: Read on.")
    output.locator(".widget-readout").fill("1000")
    output.locator(".widget-readout").press("Enter")
    expect(output).to_contain_text("Request 1,000 of 1,000 sent 1,999 messages")
    expect(output.get_by_role("button", name="Next")).to_be_disabled()
    expect(open_tab(output, "All that was sent")).to_contain_text("messages not shown")
    assert output.locator("tr:visible").count() < 100
    keep_picture(output, "long")
    expect(open_tab(output, "Request JSON")).to_contain_text('"page 999: Read on."')
    press(output, "Previous")
    expect(output).to_contain_text("trace[998].raw_request")
    keep_picture(output, "json")


def test_hostile_text_stays_text(lab):
    cells = ["run_of(2, hostile)", "stepper(run_of(2, hostile)[1:])", "react_tester()"]
    lab.open([RUNS, *cells])
    lab.run_all()
    table, stepper, tester = lab.output(1), live(lab, 2), live(lab, 3)
    expect(table).to_contain_text(HOSTILE)
    expect(tester).to_contain_text("tool: 'get_weather'")
    keep_picture(tester, "react")
    tester.locator("textarea").fill("Action: look\nAction Input: a   b")
    expect(tester.locator("td").first).to_contain_text("'a b'")
    assert "'a   b'" in tester.locator("td").first.inner_text()  # as it is drawn
    tester.locator("textarea").fill(f"Final Answer: {HOSTILE}")
    expect(tester.locator("td").first).to_contain_text("answer: '<img src=x")
    for tab in ("New in this step", "All that was sent", "Request JSON"):
        expect(open_tab(stepper, tab)).to_contain_text("<script>window.hacked=1</script> $a^2$")
        assert lab.page.locator(".jp-OutputArea :is(img, script, mjx-container)").count() == 0
    assert lab.page.evaluate("window.hacked") is None


def test_a_reopened_notebook_shows_something_sensible(lab):
    lab.open([RUNS, "stepper(run_of(2, 'Read on.'))"])
    lab.run_all()
    expect(lab.output(1)).to_contain_text("Request 1 of 2")
    lab.command("docmanager:save")
    saved = nbformat.read(lab.path, as_version=4)
    assert "widgets" not in saved.metadata

    lab.open(saved)  # the learner's own work is trusted, so JupyterLab looks for the widget
    expect(lab.output(1)).to_contain_text("model not found")
    shown = lab.output(1).inner_text()
    assert "Run this cell" in shown and "page 1: Read on." in shown and "not found" not in shown
    keep_picture(lab.output(1), "reopened")
    lab.run_all()
    expect(live(lab, 1).get_by_role("button", name="Next")).to_be_visible()
    expect(lab.output(1).get_by_text("Run this cell")).to_be_hidden()

    saved.cells[0].source += "# from somebody else"
    lab.open(saved)
    expect(lab.output(1)).to_contain_text("Run this cell in JupyterLab to step through")
    expect(lab.output(1).locator("table")).to_contain_text("page 1: Read on.")
    keep_picture(lab.output(1), "untrusted")


def test_the_playground_steps_and_stops_while_a_tool_hangs(lab):
    lab.open(["from course_lib.widgets import playground\nplayground()"])
    lab.run_all()
    output = live(lab, 0)
    status = output.get_by_role("status")
    output.get_by_label("Seconds").fill("0")
    output.get_by_label("Task").fill("What is the weather in Oslo?")
    press(output, "Step")
    expect(status).to_contain_text("Paused after 1 step")
    expect(output).to_contain_text('get_weather(city="Oslo")')
    keep_picture(output, "playground-paused")
    press(output, "Run")
    expect(status).to_contain_text("Stopped: done")

    output.get_by_label("Task").fill("What is the weather in Lima?")
    output.get_by_label("Never finishes").check()
    output.get_by_label("Hangs for a minute").check()
    press(output, "Run")
    expect(output).to_contain_text("fault: never_finish")
    expect(status).to_contain_text("Running")
    press(output, "Stop")
    expect(status).to_contain_text("Stopped: interrupt")
    keep_picture(output, "playground-stopped")

    output.get_by_label("Never finishes").uncheck()
    output.get_by_label("Hangs for a minute").uncheck()
    output.get_by_label("Fails once, then works").check()
    press(output, "Resume")
    expect(status).to_contain_text("Stopped: done")
    expect(output).to_contain_text("then retries get_weather (try 2 of 3)")
    keep_picture(output, "playground-resumed")

    output.get_by_label("Unknown tool", exact=True).check()
    output.get_by_title("Unknown tool: how often").select_option("always")
    press(output, "Run")
    expect(output.get_by_text("fault: unknown_tool").nth(1)).to_be_visible()


def test_be_the_model_from_the_first_call_to_the_answer(lab):
    lab.open([RUNS, "be_the_model(system='Be brief. ' + hostile)"])
    lab.run_all()
    output = live(lab, 1)
    status = output.get_by_role("status")
    expect(output).to_contain_text(f"Be brief. {HOSTILE}")
    output.get_by_label("Call").select_option("get_weather")
    output.get_by_label("city").press_sequentially("Cairo")
    press(output, "Add another call")
    expect(output).to_contain_text('get_weather(city="Cairo")')
    expect(output.get_by_label("city")).to_be_hidden()
    output.get_by_label("Call").select_option("get_weather")
    output.get_by_label("city").press_sequentially("Oslo")
    keep_picture(output, "model-writing")
    output.get_by_role("button", name="Send 2 calls").dblclick()
    expect(status).to_contain_text("Request 2. The loop added 2 results")
    expect(output).to_contain_text("Oslo: 4°C, windy")
    output.get_by_label("Or answer").press_sequentially("A lot.")
    press(output, "Send the answer")
    expect(status).to_contain_text("You wrote 2 calls")
    expect(output.locator(".card").last).to_contain_text("A lot.")
    keep_picture(output, "model-done")
    press(output, "Start again")
    expect(status).to_contain_text("Request 1.")
    expect(output).not_to_contain_text("Oslo: 4°C")
    assert lab.page.evaluate("window.hacked") is None


def test_every_widget_fits_a_narrow_window(lab):
    cells = ["stepper(run_of(2, 'Read on, ' * 9))", "playground(faults=['flaky'])"]
    lab.open([RUNS, *cells, "react_tester()", "be_the_model()"])
    lab.run_all()
    lab.page.set_viewport_size({"width": 420, "height": 2400})
    stepper, playground, _, model = panels = [live(lab, cell) for cell in (1, 2, 3, 4)]
    press(stepper, "Next")
    expect(stepper).to_contain_text("Request 2 of 2")
    for title in stepper.locator(".lm-TabBar-tabLabel").all():
        assert title.evaluate("title => title.scrollWidth <= title.clientWidth")
    message = stepper.locator("td", has_text="page 1").bounding_box()
    assert message["width"] == pytest.approx(stepper.bounding_box()["width"], rel=0.15)
    press(playground, "Run")
    expect(playground).to_contain_text("Stopped: done")
    model.get_by_label("Call").select_option("calculate")
    model.get_by_label("expression").click()
    for number, panel in enumerate(panels):
        keep_picture(panel, f"narrow-{number}")
        assert_it_fits(panel)
