"""Folders on the command line. click's own errors say what is wrong, and not what to do."""

import os
from pathlib import Path
from typing import Any

import click

from course_lib.cli.chapters import checkout
from course_lib.copies import holds_chapters, learner_folder


class Folder(click.Path):
    """`advice` follows whatever click finds wrong with the path."""

    def __init__(
        self,
        advice: str = "Name a folder, new or old.",
        *,
        exists: bool = False,
        or_file: bool = False,
    ) -> None:
        super().__init__(exists=exists, file_okay=or_file, path_type=Path)
        self._advice = advice

    def convert(
        self,
        value: str | os.PathLike[str],
        param: click.Parameter | None,
        ctx: click.Context | None,
    ) -> Any:
        try:
            # A shell leaves the ~ in `--out=~/grades` alone.
            return super().convert(os.path.expanduser(value), param, ctx)
        except click.BadParameter as error:
            self.fail(f"{error.message} {self._advice}", param, ctx)


WORK = Folder("Name the folder of your notebooks.", exists=True)


def work_folder(named: Path | None) -> Path:
    """Where the learner's copies are."""
    here = Path.cwd()
    if named or holds_chapters(here) or (here / "progress.jsonl").exists():
        return named or learner_folder(here)
    return (checkout() or here) / "work"


exercises_option = click.option(
    "--exercises",
    metavar="DIR",
    type=Folder("Name the folder that holds your chNN_*.py files.", exists=True),
    help="Your own exercises. Default: COURSE_EXERCISES, or my_exercises/ in the clone.",
)


def own_exercises(named: Path | None = None) -> Path | None:
    """Put a teacher's folder of exercises to use, and see that it loads."""
    from course_lib.exercises import catalogue

    if named:
        os.environ[catalogue.OWN_FOLDER_VARIABLE] = str(named.resolve())
    try:
        catalogue.by_chapter()
        return catalogue.own_folder()
    except catalogue.CatalogueError as error:
        raise click.ClickException(str(error)) from None


def unwritable(folder: Path, error: OSError) -> click.ClickException:
    return click.ClickException(
        f"Cannot write into {folder} ({error.strerror or error}). Choose a folder you can write to."
    )
