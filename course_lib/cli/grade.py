"""`course grade FOLDER`: run the learners' notebooks, and check their answers afresh."""

import itertools
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TYPE_CHECKING

import click

from course_lib.cli.chapters import chapters_folder
from course_lib.cli.folders import Folder, unwritable

if TYPE_CHECKING:
    from course_lib.classroom.grading.supervisor import Result

INTERRUPTED = 130
SECONDS = click.FloatRange(0, min_open=True)
SUBMISSIONS = Folder("Name a folder that holds the notebooks, out of any archive.", exists=True)


@click.command("grade")
@click.argument("folder", type=SUBMISSIONS)
@click.option(
    "--out",
    metavar="DIR",
    type=Folder("Name a new or empty folder."),
    help="A new or empty folder for the results. Default: grades, then grades-2, and so on.",
)
@click.option(
    "--jobs",
    metavar="N",
    type=click.IntRange(1),
    default=min(os.cpu_count() or 1, 8),
    help="Notebooks at once. Default: one for each core, up to 8.",
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=SECONDS,
    default=300,
    show_default=True,
    help="For one notebook.",
)
@click.option(
    "--statement-timeout",
    metavar="SECONDS",
    type=SECONDS,
    default=30,
    show_default=True,
    help="For one statement in a cell.",
)
@click.option(
    "--unconfined",
    is_flag=True,
    help="Accept that submissions can read, change and delete your files, and use the network.",
)
def command(
    folder: Path,
    out: Path | None,
    jobs: int,
    timeout: float,
    statement_timeout: float,
    unconfined: bool,
) -> None:
    """Grade the notebooks in FOLDER.

    FOLDER holds a folder for each learner, or notebooks named after their learners. You get a CSV
    gradebook, and feedback for each learner. Solutions ship with the course, so grades show
    completion.

    Each notebook runs confined: it reads Python, the course and a copy of its learner's files, and
    reaches none of your files, no other submission and no network.
    """
    from course_lib.classroom.grading.recognition import marks_of
    from course_lib.classroom.grading.report import best_verdicts, status, write_reports
    from course_lib.classroom.grading.submissions import GRADEBOOK, find_submissions, read_cells
    from course_lib.classroom.grading.supervisor import Limits, grade_notebook

    chapters = sorted(chapters_folder().glob("[0-9][0-9]_*.ipynb"))
    found = find_submissions(folder, [path.stem for path in chapters])
    for path in found.unread:
        click.echo(f"Not a notebook, so not graded: {path.name!r}", err=True)
    paths = [path for own in found.notebooks.values() for path in own]
    if not paths:
        raise click.ClickException(f"{folder} holds no .ipynb file. Unpack any archives first.")
    originals = {path.name[:2]: marks_of(read_cells(path.resolve())) for path in chapters}
    readable = None if unconfined else confinement(hidden=[folder])
    out = make_output_folder(out)

    limits, stop = Limits(timeout, statement_timeout, readable), threading.Event()
    graded = in_parallel(lambda p: grade_notebook(p, originals, limits, stop), paths, jobs, stop)
    results = {name: [graded[path] for path in own] for name, own in found.notebooks.items()}
    try:
        write_reports(results, folder, out)
    except OSError as error:
        raise unwritable(out, error) from error

    passed = sum(bool(v) for own in results.values() for v in best_verdicts(own).values())
    unfinished = sum(status(own) != "graded" for own in results.values())
    click.echo(
        f"Learners: {len(results)}. Notebooks: {len(paths)}. Exercises passed: {passed}.\n"
        f"Gradebook: {out / GRADEBOOK}\nFeedback:  {out / 'feedback'}\n"
        "Solutions ship with the course, so these grades show completion."
    )
    if unfinished:
        click.echo(f"Learners not fully graded: {unfinished}. The notes column says why.")
    if stop.is_set():
        click.echo("Interrupted. What was done by then is saved.", err=True)
        raise SystemExit(INTERRUPTED)


def confinement(hidden: list[Path]) -> dict[str, list[str]]:
    """What submissions may read, once it is proved that this system holds them to it."""
    from course_lib.classroom.grading.confinement import Unavailable, readable_paths
    from course_lib.classroom.grading.process import try_confinement

    readable = readable_paths(hidden)
    try:
        network = try_confinement(readable)
    except Unavailable as error:
        raise click.ClickException(
            f"Submissions cannot be confined on this system: {error}. Nothing was run. Grade on "
            "another system, or add --unconfined to let them run with all of your rights."
        ) from error
    if network == "open":
        click.echo("This system keeps submissions from your files, not from TCP hosts.", err=True)
    return readable


def make_output_folder(out: Path | None) -> Path:
    """Never one that holds files, so neither a submission nor an edited gradebook is lost."""
    if out is None:
        names = itertools.chain(["grades"], (f"grades-{n}" for n in itertools.count(2)))
        out = Path(next(name for name in names if not os.path.lexists(name)))
    try:
        out.mkdir(parents=True, exist_ok=True)
        if any(out.iterdir()) or not os.access(out, os.W_OK):
            raise click.ClickException(
                f"{out} is not an empty folder that you can write to. Give --out a new one."
            )
    except OSError as error:
        raise click.ClickException(f"Cannot make {out} ({error.strerror}). Use --out.") from error
    return out


def in_parallel(
    grade: Callable[[Path], "Result"], paths: Sequence[Path], jobs: int, stop: threading.Event
) -> dict[Path, "Result"]:
    """Ctrl-C sets `stop`, at which `grade` returns at once with what it has."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    signals = (signal.SIGINT, signal.SIGTERM)
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in signals}
    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console())
    try:
        with bar, ThreadPoolExecutor(jobs) as pool:
            task = bar.add_task("Grading", total=len(paths))
            futures = {path: pool.submit(grade, path) for path in paths}
            pending = set(futures.values())
            while pending:
                # Short waits, because on Windows a long one cannot be interrupted.
                pending = wait(pending, timeout=0.2).not_done
                if not stop.is_set():
                    bar.update(task, completed=len(paths) - len(pending))
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    return {path: future.result() for path, future in futures.items()}
