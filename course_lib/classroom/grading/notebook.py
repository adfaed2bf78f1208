"""Reading a notebook: its cells, and which chapters they answer, whatever the file is called."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from course_lib.exercises.catalogue import by_chapter
from course_lib.text_file import read_text

MAX_MEGABYTES = 50
MAX_SOURCE_CHARACTERS = 2_000_000
_CHECKED = re.compile(r"""\bcheck\(\s*(?:name\s*=\s*)?["']([\w-]+)["']""")
_DEFINED = re.compile(
    r"^[ \t]*(?:(?:async +)?def +(\w+)|class +(\w+)|(\w+) *(?::[^=\n]{1,200})?=(?!=))", re.MULTILINE
)
_IMPORTED = re.compile(r"^from +(?!course_lib)[\w.]+ +import +(\([\w\s,]*\)|[\w ,]+)", re.MULTILINE)
_TELLING_LENGTH = 40  # shorter lines, such as imports, turn up anywhere
_ENOUGH_LINES = 5


class Unreadable(Exception):
    """The message says why, and what the learner can do."""


@dataclass(frozen=True)
class Cell:
    number: int  # from 1, counting every kind of cell
    source: str
    is_code: bool


def read_cells(path: Path) -> list[Cell]:
    """Only the sources. Outputs and metadata are never looked at, so they may be anything."""
    notebook = _read_json(path)
    listed = notebook.get("cells") if isinstance(notebook, dict) else None
    if not isinstance(listed, list):
        raise Unreadable("It has no list of cells. Save it from JupyterLab and hand it in again.")
    cells = []
    for number, cell in enumerate(listed, 1):
        source = cell.get("source") if isinstance(cell, dict) else None
        if isinstance(source, list) and all(isinstance(line, str) for line in source):
            source = "".join(source)
        if isinstance(source, str):
            cells.append(Cell(number, source, cell.get("cell_type") == "code"))
    if sum(len(cell.source) for cell in cells if cell.is_code) > MAX_SOURCE_CHARACTERS:
        raise Unreadable(f"Its code is over {MAX_SOURCE_CHARACTERS:,} characters. Shorten it.")
    return cells


def _read_json(path: Path) -> object:
    try:
        if path.is_symlink() or not path.is_file():
            raise Unreadable("It is a link or a device. Hand in the file itself.")
        if path.stat().st_size > MAX_MEGABYTES * 10**6:
            raise Unreadable(f"It is over {MAX_MEGABYTES} MB. Clear its outputs and save it.")
        text = read_text(path)
    except OSError as error:
        raise Unreadable(f"It cannot be opened: {error.strerror}.") from None
    except ValueError:
        raise Unreadable("It is not UTF-8 or UTF-16 text. Save it from JupyterLab.") from None
    if not text.strip():
        raise Unreadable("It is empty. Hand it in again.")
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise Unreadable(
            f"It is damaged ({error}). Save it from JupyterLab and hand it in again."
        ) from None


@dataclass(frozen=True)
class Marks:
    """What tells one chapter from another."""

    checked: frozenset[str]
    defined: frozenset[str]
    lines: frozenset[str]


def marks_of(cells: Sequence[Cell]) -> Marks:
    code = "\n".join(cell.source for cell in cells if cell.is_code)
    lines = (line.strip() for cell in cells for line in cell.source.splitlines())
    imported = re.findall(r"\w+", " ".join(_IMPORTED.findall(code)))
    return Marks(
        frozenset(_CHECKED.findall(code)),
        frozenset([*map("".join, _DEFINED.findall(code)), *imported]),
        frozenset(line for line in lines if len(line) >= _TELLING_LENGTH),
    )


def recognise(cells: Sequence[Cell], originals: Mapping[str, Marks]) -> list[str]:
    """Chapter numbers: usually one, several where chapters were pasted together, or none."""
    marks = marks_of(cells)
    by_text = {
        number
        for number in originals.keys() & by_chapter().keys()
        if len(marks.lines & _own_lines(number, originals)) >= _ENOUGH_LINES
    }
    checked = marks.checked.difference(*(originals[number].checked for number in by_text))
    exercises = [(number, one) for number, chapter in by_chapter().items() for one in chapter]
    chapters = by_text | {number for number, one in exercises if one.name in checked}
    if not by_text:  # a chapter's own text may well use a name that is an answer in another
        askers = [{n for n, one in exercises if one.answer_name == name} for name in marks.defined]
        # A name that several chapters ask for adds them only if none is known already.
        for numbers in sorted(askers, key=lambda numbers: (len(numbers), sorted(numbers))):
            if not numbers & chapters:
                chapters |= numbers
    return sorted(chapters)


def _own_lines(number: str, originals: Mapping[str, Marks]) -> frozenset[str]:
    others = (marks.lines for other, marks in originals.items() if other != number)
    return originals[number].lines.difference(*others)
