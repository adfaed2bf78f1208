"""Where the chapters are, in a wheel or in a checkout."""

from pathlib import Path

import click

from course_lib.copies import originals_folder

PACKAGE = Path(__file__).resolve().parents[1]
FIRST_CHAPTER = "00_start_here.ipynb"


def checkout() -> Path | None:
    """The repository that this code runs from, or None where it was installed from a wheel."""
    return PACKAGE.parent if (PACKAGE.parent / "start.py").is_file() else None


def chapters_folder() -> Path:
    """The folder of the original notebooks and their figures."""
    if ((folder := originals_folder(PACKAGE)) / FIRST_CHAPTER).is_file():
        return folder
    raise click.ClickException(
        f"{FIRST_CHAPTER} is missing. In a clone, run `git restore notebooks`; "
        "otherwise install the course again."
    )
