"""What the cells of a handed-in notebook say."""

import json
from dataclasses import dataclass
from pathlib import Path

from course_lib.text_file import read_text

MAX_MEGABYTES = 50
MAX_SOURCE_CHARACTERS = 2_000_000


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
