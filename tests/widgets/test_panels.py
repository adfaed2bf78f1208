import ipywidgets
import pytest

from course_lib import Reply, connect
from course_lib.widgets import (
    be_the_model,
    panel,
    playground,
    react_tester,
    stepper,
    with_still_form,
)


def chat(turns):
    llm = connect(lambda request: Reply(f"Answer {len(request.messages)}"))
    client, messages = llm.openai(), []
    for turn in range(turns):
        messages.append({"role": "user", "content": f"Question {turn} <b>"})
        reply = client.chat.completions.create(model="mock", messages=messages)
        messages.append({"role": "assistant", "content": reply.choices[0].message.content})
    return llm


@pytest.mark.parametrize(
    "make",
    [
        lambda: stepper(chat(2).trace),
        lambda: playground("Hi <b>"),
        lambda: react_tester("Hi <b>"),
        lambda: be_the_model("Hi <b>"),
        lambda: with_still_form(ipywidgets.Button(), "say Hi <b>"),
    ],
)
def test_the_still_form_is_the_same_on_every_run(make, monkeypatch):
    outputs = []
    monkeypatch.setattr(panel, "publish_display_data", outputs.append)
    make()._ipython_display_()
    make()._ipython_display_()
    assert outputs[0].pop(panel.WIDGET_VIEW) != outputs[2].pop(panel.WIDGET_VIEW)
    assert outputs[:2] == outputs[2:]
    assert " &lt;b&gt;" in outputs[1]["text/html"] and " <b>" in outputs[1]["text/plain"]


def test_the_stepper_shows_the_news_the_whole_and_the_json():
    trace = chat(3).trace
    view = stepper(trace)
    view.forward.click()
    pages = []
    for tab in range(4):
        view.tabs.selected_index = tab
        pages.append(view.tabs.children[tab].value)
    news, whole, request, reply = pages
    assert "Question 1" in news and "Question 0" not in news
    assert whole.index("Question 0") < whole.index("Added since") < whole.index("Question 1")
    assert '"role": "assistant"' in request and '"finish_reason": "stop"' in reply
    assert f"~{trace[:2].usage.input_tokens} in" in view.status.value


def test_the_stepper_takes_slices_and_empty_traces_but_not_a_connection():
    llm = chat(3)
    assert "Request 3 of 3" in stepper(llm.trace[2:]).status.value
    assert "No requests" in stepper(llm.trace[:0]).widget.children[0].value
    with pytest.raises(TypeError, match=r"llm\.trace"):
        stepper(llm)


@pytest.mark.parametrize(
    ("text", "langchain", "course"),
    [
        ("Action: add\nAction Input: 1+1", "Action", "Action"),
        ("Final Answer: 2", "Final answer", "Final answer"),
        ("action: add\naction input: 1+1", "Parse error", "Action"),
        ("", "Parse error", "Parse error"),
        pytest.param("Final Answer: " + "x" * 9000, "Not tried", "Final answer", id="long"),
        pytest.param("Final Answer:" + " " * 900 + "x", "Not tried", "Final answer", id="gap"),
    ],
)
def test_the_react_tester_reads_text_both_ways(text, langchain, course):
    view = react_tester()
    view.box.value = text
    left, right = view.table.value.split("<td")[1:]
    assert f"<b>{langchain}</b>" in left and f"<b>{course}</b>" in right
