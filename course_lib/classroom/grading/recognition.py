"""Which chapters a notebook answers, told from its content and never from its name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from course_lib.classroom.grading.cells import Cell
from course_lib.exercises.catalogue import by_chapter

_CHECKED = re.compile(r"""\bcheck\(\s*(?:name\s*=\s*)?["']([\w-]+)["']""")
_DEFINED = re.compile(
    r"^[ \t]*(?:(?:async +)?def +(\w+)|class +(\w+)|(\w+) *(?::[^=\n]{1,200})?=(?!=))", re.MULTILINE
)
_TELLING_LENGTH = 40  # shorter lines, such as imports, turn up anywhere
_ENOUGH_LINES = 5


@dataclass(frozen=True)
class Marks:
    checked: frozenset[str]
    defined: frozenset[str]
    lines: frozenset[str]


def marks_of(cells: Sequence[Cell]) -> Marks:
    code = "\n".join(cell.source for cell in cells if cell.is_code)
    lines = (line.strip() for cell in cells for line in cell.source.splitlines())
    return Marks(
        frozenset(_CHECKED.findall(code)),
        frozenset("".join(groups) for groups in _DEFINED.findall(code)),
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
