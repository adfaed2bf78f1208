"""`course progress`: passed, tried and open exercises, and what comes next."""

from pathlib import Path

import click

from course_lib.cli.chapters import chapters_folder
from course_lib.cli.folders import WORK, work_folder


@click.command("progress")
@click.argument("folder", metavar="[DIR]", type=WORK, required=False)
def command(folder: Path | None) -> None:
    """Show which exercises you have passed, and what comes next.

    DIR is this folder if it holds your copies of the chapters, and otherwise work/.
    """
    from course_lib.exercises.progress import report

    try:
        click.echo("\n".join(report(work_folder(folder), chapters_folder())))
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from None
