import pytest

from course_lib.classroom.grading.cells import Cell, read_cells
from course_lib.classroom.grading.recognition import marks_of, recognise
from course_lib.cli.chapters import chapters_folder
from course_lib.exercises.catalogue import by_chapter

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
