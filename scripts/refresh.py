"""Run chapters in place on the mock, so that their saved outputs are today's.

python scripts/refresh.py [NOTEBOOK ...]
"""

import os
from pathlib import Path

import click
import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

from course_lib.sandbox.engine import docker_status

NOTEBOOKS = Path(__file__).resolve().parents[1] / "notebooks"
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


@click.command(help=__doc__)
@click.argument("notebooks", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(notebooks: tuple[Path, ...]) -> None:
    if not (docker := docker_status()).ok:
        raise click.ClickException(f"Saved outputs come from Docker. {docker.message}")
    os.environ["COURSE_LLM"] = "mock"
    os.environ["COURSE_RECORDINGS"] = "off"
    os.environ.pop("COURSE_SANDBOX", None)
    for path in notebooks or sorted(NOTEBOOKS.glob("[!.]*.ipynb")):
        try:
            refresh(path)
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            raise click.ClickException(f"{path.name} is left as it was.\n{error}") from None
        click.echo(path.name)


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    metadata = nbformat.from_dict(notebook.metadata)  # a copy: the run adds Python's version
    client = NotebookClient(
        notebook,
        timeout=300,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        extra_arguments=["--IPKernelApp.log_level=ERROR"],
    )
    client.execute(cwd=path.parent)
    notebook.metadata = metadata
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        # Without its kernel, a view shows an error where the widget's static form should be.
        output.get("data", {}).pop(WIDGET_VIEW, None)
        if output.output_type == "error":  # a traceback holds this machine's paths
            output.traceback = [f"{output.ename}: {output.evalue}"]
    for cell in notebook.cells:
        # An emptied view stays after another output, which the still form would hide in its place.
        while cell.get("outputs") and cell.outputs[0].get("data") == {}:
            del cell.outputs[0]
    nbformat.write(notebook, path)


if __name__ == "__main__":
    main()
