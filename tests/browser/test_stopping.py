"""Chapter 03's two ways for a user to stop a run, with real clicks."""

from pathlib import Path

import nbformat
from playwright.sync_api import expect

CHAPTER = Path(__file__).resolve().parents[2] / "notebooks" / "03_stop_conditions.ipynb"
HANG = """
print("Runs:", *(run.stop for run in runs[1:]), "and no more")
@tool(name="get_weather")
def stuck(city: str) -> str:
    "Get the current weather in a city."
    status.value = "The tool hangs."
    time.sleep(600)

careful_loop(connect(Planner()), [stuck], start(TASK), seconds=600)
"""


def test_the_stop_button_and_the_kernel_interrupt_end_a_run(lab):
    cells = [c.source for c in nbformat.read(CHAPTER, as_version=4).cells if c.cell_type == "code"]
    position = next(n for n, source in enumerate(cells) if "halt.on_click" in source)
    lab.open([*cells[: position + 1], "from course_lib.tools import tool"])
    lab.run_all()
    output = lab.output(position)
    for _ in range(2):
        # Both clicks are sent before the kernel can disable the button.
        output.get_by_role("button", name="Start").click(trial=True)
        output.get_by_role("button", name="Start").evaluate("b => { b.click(); b.click() }")
        expect(output).to_contain_text("Running")
        lab.page.wait_for_timeout(1500)
        output.get_by_role("button", name="Stop").click()
        expect(output).to_contain_text("Stopped: interrupt.")

    lab.page.locator(".jp-CodeCell .cm-content").last.click()
    lab.command("notebook:insert-cell-below")
    lab.command("notebook:replace-selection", text=HANG)
    lab.page.evaluate("void jupyterapp.commands.execute('notebook:run-cell')")
    expect(output).to_contain_text("The tool hangs.")
    expect(lab.page.locator(".jp-Notebook")).to_contain_text("Runs: interrupt interrupt and no")
    lab.command("notebook:interrupt-kernel")
    expect(lab.page.locator(".jp-Notebook")).to_contain_text("Run(stop='interrupt', steps=1")
