"""The home page, which also sets the order of the book."""

import re
from collections.abc import Iterable, Sequence

from course_lib.classroom.site.book import TITLE
from course_lib.classroom.site.chapter import Chapter

_WELCOME = f"""# {TITLE}

A course in Python: build an agent, cause each of its failures, and fix it.

These pages show the chapters with their saved outputs. To run the cells, use the widgets and have
your answers checked, [open the course in JupyterLab](docs/setup.md).
"""


def home_page(chapters: Sequence[Chapter], manual: Iterable[str], readme: str) -> str:
    parts = [_WELCOME, '<div class="chapters">']
    parts += [f"- [{each.title}](<{each.name}.ipynb>)\n\n  {each.summary}" for each in chapters]
    parts += ["</div>", _contents("Chapters", [each.name for each in chapters])]
    # The README's table of docs groups the manual by reader.
    unlisted = list(manual)
    for readers, links in re.findall(r"^\| ([\w ]+) \|(.*)", readme, re.MULTILINE):
        pages = [page for page in re.findall(r"\((docs/[^)]+)\.md\)", links) if page in unlisted]
        unlisted = [page for page in unlisted if page not in pages]
        parts.append(_contents(readers, pages))
    return "\n\n".join([*parts, _contents("More", unlisted)])


def _contents(caption: str, pages: list[str]) -> str:
    lines = ["```{toctree}", ":hidden:", f":caption: {caption}", "", *pages, "```"]
    return "\n".join(lines) if pages else ""
