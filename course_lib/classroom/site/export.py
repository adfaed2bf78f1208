"""The chapters and the manual as a folder of web pages."""

import base64
import hashlib
import re
import tempfile
from pathlib import Path

from course_lib.classroom.site.book import build_book
from course_lib.classroom.site.chapter import Chapter, read_chapter
from course_lib.classroom.site.contents import home_page
from course_lib.text_file import read_text

# Each file says that it is ours to replace. The site needs no other kind of file.
_COMMENT = "/* Written by course export. */"
MARKS = {
    ".html": '<meta name="generator" content="course export">',
    ".css": _COMMENT,
    ".js": _COMMENT,
    ".txt": _COMMENT,  # the licences of the theme's scripts
}


class ExportError(Exception):
    """The message says what to do."""


def export_site(source: Path, course: Path, folder: Path) -> list[Chapter]:
    """Write the chapters in `source`, and the manual in `course`, into `folder`."""
    paths = sorted(source.glob("[0-9][0-9]_*.ipynb"))
    if not paths:
        raise ExportError(
            f"There are no chapters in {source}. Name a folder of notebooks"
            " whose names begin with two digits, such as 01_the_loop.ipynb."
        )
    try:
        chapters = list(map(read_chapter, paths))
        pages = {chapter.name: chapter.text for chapter in chapters}
        manual = {f"docs/{path.stem}": read_text(path) for path in course.glob("docs/[!.]*.md")}
        readme = read_text(course / "README.md") if manual else ""
    except (OSError, ValueError) as error:
        raise ExportError(f"{error} In a clone, `git restore` brings an original back.") from error
    pages |= manual | {"index": home_page(chapters, sorted(manual), readme)}
    _require_ours(folder, [f"{page}.html" for page in pages])  # before the wait

    with tempfile.TemporaryDirectory() as scratch:
        sources, built = Path(scratch, "sources"), Path(scratch, "built")
        _write(sources, {f"{page}.md": text for page, text in pages.items()})
        build_book(sources, built, lambda page: course / "docs" if page in manual else source)
        files = _finished_files(built)
    _require_ours(folder, list(files))
    _write(folder, files)
    return chapters


def _finished_files(built: Path) -> dict[str, str]:
    files = {
        path.relative_to(built).as_posix(): path.read_text(encoding="utf-8")
        for path in built.rglob("*")
        if path.suffix in MARKS
    }
    head = f'<meta charset="utf-8">{MARKS[".html"]}{_policy(files["search.html"])}'
    head += '<link rel="icon" href="data:,">'
    return {
        name: text.replace('<meta charset="utf-8">', head, 1)
        if name.endswith(".html")
        else f"{text}\n{_COMMENT}\n"
        for name, text in files.items()
    }


def _policy(plain_page: str) -> str:
    """Whatever an output holds, a browser asks no other host, and runs only the theme's code."""
    scripts = re.findall(r"<script>(.*?)</script>", plain_page, re.DOTALL)
    digests = [base64.b64encode(hashlib.sha256(code.encode()).digest()) for code in scripts]
    allowed = " ".join(f"'sha256-{digest.decode()}'" for digest in digests)
    return (
        '<meta http-equiv="Content-Security-Policy" content="'
        f"default-src 'self'; script-src 'self' file: {allowed}; "
        "style-src 'self' file: 'unsafe-inline'; img-src data:\">"
    )


def _require_ours(folder: Path, names: list[str]) -> None:
    for path in (folder / name for name in names):
        if path.exists() and MARKS[path.suffix].encode("ascii") not in path.read_bytes():
            raise ExportError(f"{path} is not from an earlier export. Choose another folder.")


def _write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        # Half a surrogate pair, which a notebook can hold, has no UTF-8 form.
        (folder / name).write_text(text, encoding="utf-8", errors="replace", newline="\n")
