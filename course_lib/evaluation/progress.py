"""A progress bar that leaves nothing behind, so that a notebook's saved outputs never vary."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from course_lib.tables import escape
from course_lib.trace.wording import one_line

Show = Callable[[int], None]
_BLANK = {"text/plain": ""}


def progress_bar(label: str, total: int, wanted: bool) -> AbstractContextManager[Show]:
    """Gives a function to call with the number done."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if wanted and hasattr(shell, "kernel"):
        return _in_notebook(one_line(label, 60), total)
    if wanted and sys.stderr and sys.stderr.isatty():
        return _in_terminal(one_line(label, 60), total)
    return nullcontext(lambda done: None)


@contextmanager
def _in_notebook(label: str, total: int) -> Iterator[Show]:
    from IPython.display import display

    # The output starts blank and ends blank. The bar exists only in updates, which are not saved.
    handle = display(_BLANK, raw=True, display_id=True)  # type: ignore[no-untyped-call]

    def show(done: int) -> None:
        text = f"{label}: {done} of {total}"
        bar = f'<progress value="{done}" max="{total}"></progress> {escape(text)}'
        handle.update({"text/plain": text, "text/html": bar}, raw=True)

    try:
        yield show
    finally:
        handle.update(_BLANK, raw=True)


@contextmanager
def _in_terminal(label: str, total: int) -> Iterator[Show]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)
