import json

import pytest

from course_lib.classroom.grading import notebook
from course_lib.classroom.grading.notebook import Cell, Unreadable, marks_of, read_cells, recognise
from course_lib.cli.chapters import chapters_folder
from course_lib.exercises.catalogue import by_chapter

NOTEBOOK = {"cells": [{"cell_type": "code", "source": ["x = '北京'\n", "y = 2"]}]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_every_unicode_encoding_reads_alike(tmp_path, encoding):
    path = tmp_path / "a.ipynb"
    path.write_text(json.dumps(NOTEBOOK, ensure_ascii=False, indent=1), encoding, newline="\r\n")
    assert read_cells(path) == [Cell(1, "x = '北京'\ny = 2", True)]


def test_a_broken_cell_costs_only_itself(tmp_path):
    path = tmp_path / "a.ipynb"
    path.write_text(json.dumps({"cells": [7, {"source": [1]}, *NOTEBOOK["cells"]]}), "utf-8")
    assert [cell.number for cell in read_cells(path)] == [3]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b'{"cells": [', "damaged"),
        (b"<!DOCTYPE html>", "damaged"),
        pytest.param(b"[" * 200_000, "damaged", id="nested"),
        (b"[]", "no list of cells"),
        (json.dumps(NOTEBOOK, ensure_ascii=False).encode("gbk"), "not UTF-8"),
        pytest.param(b" " * 1_000_001, "over 1 MB", id="huge"),
    ],
)
def test_what_cannot_be_read_says_why(tmp_path, monkeypatch, content, reason):
    monkeypatch.setattr(notebook, "MAX_MEGABYTES", 1)
    (tmp_path / "a.ipynb").write_bytes(content)
    with pytest.raises(Unreadable, match=reason):
        read_cells(tmp_path / "a.ipynb")


CELLS = {path.name[:2]: read_cells(path) for path in chapters_folder().glob("[0-9]*.ipynb")}
ORIGINALS = {number: marks_of(cells) for number, cells in CELLS.items()}


@pytest.mark.parametrize("number", sorted(CELLS.keys() & by_chapter().keys()))
def test_a_chapter_is_itself_and_no_other(number):
    cells = CELLS[number]
    assert recognise(cells, ORIGINALS) == [number]
    assert recognise([cell for cell in cells if cell.is_code][::-1], ORIGINALS) == [number]
    assert recognise([cell for cell in cells if "check(" not in cell.source], ORIGINALS) == [number]


def test_chapters_pasted_together():
    assert recognise(CELLS["00"] + CELLS["02"], ORIGINALS) == ["00", "02"]


@pytest.mark.parametrize(
    ("code", "chapters"),
    [
        ("def make_task(city, expression): ...", ["00"]),
        ("forecast_schema: dict = {}", ["01"]),
        ("check('max-steps', mine)", ["02"]),
        ("print('hello')", []),
    ],
)
def test_answers_alone(code, chapters):
    assert recognise([Cell(1, code, True)], ORIGINALS) == chapters
