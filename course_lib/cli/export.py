"""`course export [DIR]`: the whole course as a static site."""

from pathlib import Path

import click

from course_lib.cli.chapters import chapters_folder
from course_lib.cli.folders import WORK, Folder, unwritable


@click.command("export")
@click.argument("folder", metavar="[DIR]", default="site", type=Folder())
@click.option(
    "--from",
    "source",
    metavar="FOLDER",
    type=WORK,
    help="The chapters to export, such as your copies in work/. Default: the course's originals.",
)
def command(folder: Path, source: Path | None) -> None:
    """Write the chapters and the manual as web pages that open offline.

    The pages show the chapters' saved outputs; nothing is run. DIR is `site` unless you name
    another. An earlier export there is replaced, and no other file is.
    """
    from course_lib.classroom.site.export import ExportError, export_site

    originals = chapters_folder()
    if source:
        click.echo(f"Exporting the chapters in {source.resolve()}")
    else:
        click.echo(f"Exporting the originals in {originals}. For your copies, add: --from work")
    try:
        chapters = export_site(source or originals, originals.parent, folder)
    except ExportError as error:
        raise click.ClickException(str(error)) from error
    except OSError as error:
        raise unwritable(folder, error) from error
    if unrun := ", ".join(chapter.name for chapter in chapters if not chapter.was_run):
        click.echo(f"These have no saved outputs. Run and save them, and export again: {unrun}")
    home = (folder / "index.html").resolve().as_uri()
    click.echo(f"Chapters exported: {len(chapters)}. Open {home}")
