"""Live slides, with real keys and clicks, on a projector's screen."""

from itertools import cycle, pairwise

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from playwright.sync_api import expect

from course_lib.cli.chapters import chapters_folder

LAB_SETTINGS = {"notebook-extension/tracker": {}}  # cells are drawn as they are for a teacher
CONTENT = "jupyterapp.shell.currentWidget.model.toJSON().cells"


@pytest.fixture
def page(page):
    page.set_viewport_size({"width": 1920, "height": 1080})
    return page


def typed(slide_type, cell):
    cell.metadata.slideshow = {"slide_type": slide_type}
    return cell


def press(lab, key):
    lab.page.keyboard.press(key)
    return lab.on_screen()


def test_a_chapter_is_presented_with_keys(lab):
    notebook = nbformat.read(chapters_folder() / "01_the_loop.ipynb", as_version=4)
    lab.open(notebook, trusted=True)
    before = lab.page.evaluate(CONTENT)
    lab.present()
    steps, keys = [lab.on_screen()], cycle(["Space", "ArrowRight", "PageDown"])
    while not steps[-1]["isLast"]:
        steps.append(press(lab, next(keys)))
        assert steps[-1]["parts"] not in ({}, steps[-2]["parts"])

    assert [text for step in steps for text in step["cut"]] == []
    assert min(step["prose"] for step in steps) >= 24
    assert min(step["code"] for step in steps) >= 18
    shown = {int(part.split()[0]) for step in steps for part in step["parts"]}
    types = [cell.metadata.slideshow.slide_type for cell in notebook.cells]
    assert shown == {index for index, kind in enumerate(types) if kind not in ("skip", "notes")}

    questions = [i for i, cell in enumerate(notebook.cells) if "**Predict" in cell.source]
    assert questions
    for index in questions:
        answer = f"{types.index('fragment', index)} output"
        asked, answered = next(pair for pair in pairwise(steps) if answer in pair[1]["parts"])
        assert "Predict" in asked["parts"][f"{index} source"], answered["counter"]

    for step, key in zip(steps[-2:-14:-1], cycle(["Shift+Space", "ArrowLeft", "PageUp"])):
        assert press(lab, key)["parts"] == step["parts"]
    # In the notebook these fold a heading, add cells, cut one and change its type.
    for key in ["Home", "ArrowLeft", "b", "a", "x", "y", "Escape"]:
        lab.page.keyboard.press(key)
    expect(lab.page.locator(".jp-NotebookPanel-toolbar")).to_be_visible()
    assert lab.page.evaluate(CONTENT) == before


def test_a_teacher_s_own_notebook_is_run_and_edited_on_the_slides(lab):
    lines = new_output("stream", text="".join(f"line {n}\n" for n in range(70)))
    cells = [
        typed("slide", new_markdown_cell("# Sums\n**Predict:** what is printed?")),
        typed("fragment", new_code_cell("print(6 * 7)")),
        typed("notes", new_markdown_cell("Wait for hands.")),
        typed("-", new_markdown_cell("As expected.")),
        typed("slide", new_code_cell("long()", outputs=[lines])),
        typed("skip", new_markdown_cell("For home.")),
    ]
    lab.open(new_notebook(cells=cells))
    lab.present()
    assert lab.on_screen()["parts"].keys() == {"0 source", "1 source"}
    lab.page.keyboard.press("Shift+Enter")
    expect(lab.page.get_by_text("As expected.").last).to_be_in_viewport()
    assert lab.on_screen()["parts"]["1 output"].strip() == "42"

    # In an editor, Space types. A clicker still turns the page.
    lab.page.locator(".jp-CodeCell .cm-content").first.click()
    for key in ["End", "Space", "#"]:
        lab.page.keyboard.press(key)
    lab.page.set_viewport_size({"width": 1024, "height": 768})
    steps = [press(lab, "PageDown")]
    while not steps[-1]["isLast"]:
        steps.append(press(lab, "Space"))
    assert len(steps) > 1 and not any(step["cut"] for step in steps)
    assert {part for step in steps for part in step["parts"]} == {"4 source", "4 output"}
    assert press(lab, "Space") == steps[-1]

    lab.page.get_by_role("button", name="End the slides").click()
    expect(lab.page.get_by_text("For home.").last).to_be_visible()
    panel = lab.page.locator(".jp-NotebookPanel").evaluate("node => node.clientWidth")
    expect(lab.page.locator(".jp-Notebook")).to_have_js_property("offsetWidth", panel)
    sources = [cell["source"] for cell in lab.page.evaluate(CONTENT)]
    assert sources == [cell.source.replace("7)", "7) #") for cell in cells]
