"""The gradebook, the summary by exercise, and a page of feedback for each learner."""

import csv
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from course_lib.classroom.grading.submissions import GRADEBOOK, Submission
from course_lib.classroom.grading.supervisor import RANK, Result
from course_lib.exercises.checking import Verdict
from course_lib.saving import hide_keys

SUMMARY = "summary.csv"
DIAGNOSES = 3
MAX_NOTES_LENGTH = 1000
_UNPASSED, _SHIPPED = ("failed", "not attempted"), "shipped solution"
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNDECODED = re.compile(r"[\udc80-\udcff]+")
# Where the list separator is a semicolon, a spreadsheet starts a new cell after one.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[-=+@＝＋－＠])""")
_NUMBER_OR_DATE = re.compile(r"(?![1-9]\d{0,10}$)[\d.(][\d\s.,:/%()eE+-]*")
# Each check draws fresh values: quoted text, structures, numbers, ids and cities.
_VALUE = re.compile(
    r"""(?<!\w)'[^']*'?|"[^"]*"?|\[.*\]|\{.*\}|\S*\d[^\s.]*(?:\.\d+)?|(?<=[a-z,] )[A-Z][a-z]+\b"""
)


@dataclass(frozen=True)
class Learner:
    name: str
    submission: Submission
    results: Sequence[Result]  # one for each notebook

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """The best on each exercise."""
        verdicts = [verdict for result in self.results for verdict in result.verdicts.values()]
        return {v.name: v for v in sorted(verdicts, key=lambda verdict: RANK[verdict.status])}

    @property
    def status(self) -> str:
        whole = not self.submission.problems and all(result.graded for result in self.results)
        if self.results and whole:
            return "graded"
        return "partly graded" if self.verdicts else "not graded"

    def used_solution(self, name: str) -> bool:
        """Whether each of the learner's passing answers is the shipped solution."""
        passing = [result for result in self.results if result.verdicts.get(name)]
        return bool(passing) and all(name in result.shipped for result in passing)

    def rival_notebooks(self) -> list[str]:
        """Notebooks that attempt the same exercise, and so might be different people's."""
        attempts = defaultdict(list)
        for result in self.results:
            for name, verdict in result.verdicts.items():
                # `course update` keeps earlier versions in old/.
                if verdict.status != "not attempted" and "/old/" not in f"/{result.shown}":
                    attempts[name].append(result.shown)
        return next((shown for shown in attempts.values() if len(shown) > 1), [])

    def notes(self) -> Iterator[str]:
        yield from self.submission.problems
        if not self.results:
            yield "No notebook was found. Unpack any archive that is not a zip."
        yield from self.submission.notes
        if rivals := self.rival_notebooks():
            yield f"{' and '.join(rivals[:3])} answer the same exercise. The best counts."
        for result in sorted(self.results, key=lambda result: result.graded):
            yield from (f"{result.shown}: {note}" for note in result.notes)


@dataclass(frozen=True)
class Tally:
    """How the class did on one exercise."""

    statuses: Counter[str]
    diagnoses: list[tuple[int, str]]  # how many learners, and what one of them was told


def tally(verdicts: Iterable[Verdict]) -> Tally:
    """`verdicts` are on one exercise, one for each learner."""
    statuses, kinds = Counter[str](), defaultdict(list)
    for verdict in verdicts:
        statuses[verdict.status] += 1
        if verdict.status == "failed":
            line = verdict.diagnosis.partition("\n")[0][:300]
            kinds[_kind(line)].append(line)
    commonest = sorted(kinds.values(), key=len, reverse=True)
    return Tally(statuses, [(len(lines), lines[0]) for lines in commonest])


def _kind(diagnosis: str) -> str:
    """The words of its first sentence, less the values."""
    sentence = re.split(r"\.\s", _VALUE.sub("", diagnosis), maxsplit=1)[0]
    return " ".join(re.findall(r"\w+", sentence))


def tallies(learners: Sequence[Learner], columns: Mapping[str, str]) -> dict[str, Tally]:
    return {
        name: tally(one.verdicts[name] for one in learners if name in one.verdicts)
        for name in columns
    }


def write_reports(learners: Sequence[Learner], columns: Mapping[str, str], out: Path) -> None:
    """`columns` has the heading of each exercise that counts, under its name."""
    _write_table(out / GRADEBOOK, _gradebook(learners, columns))
    _write_table(out / SUMMARY, _summary(learners, columns))
    (out / "feedback").mkdir()
    for learner in learners:
        text = printable("\n".join(_feedback(learner, columns)))
        path = _free_name(out / "feedback", learner.name)
        path.write_text(text + "\n", encoding="utf-8-sig", errors="replace")


def _write_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    # Without the byte-order mark, Excel and older Notepads misread any name that is not ASCII.
    with path.open("x", encoding="utf-8-sig", errors="replace", newline="") as file:
        csv.writer(file).writerows(
            [as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )


def _gradebook(learners: Sequence[Learner], columns: Mapping[str, str]) -> Iterator[list[object]]:
    first, last = ["learner", "status", "passed", "out of"], ["notes", *_UNPASSED, _SHIPPED]
    yield [*first, *columns.values(), *last]
    for learner in learners:
        verdicts = learner.verdicts
        marks = [int(bool(verdicts[name])) if name in verdicts else "" for name in columns]
        notes = " | ".join(learner.notes())[:MAX_NOTES_LENGTH]
        present = [verdicts[name] for name in columns if name in verdicts]
        lists = [" ".join(v.name for v in present if v.status == status) for status in _UNPASSED]
        lists.append(" ".join(filter(learner.used_solution, columns)))
        yield [learner.name, learner.status, marks.count(1), len(columns), *marks, notes, *lists]


def _summary(learners: Sequence[Learner], columns: Mapping[str, str]) -> Iterator[list[object]]:
    numbers = range(1, DIAGNOSES + 1)
    commonest = [heading for n in numbers for heading in (f"diagnosis {n}", f"learners {n}")]
    yield ["exercise", "passed", *_UNPASSED, "not handed in", _SHIPPED, *commonest]
    for name, found in tallies(learners, columns).items():
        counts = [found.statuses[status] for status in ("passed", *_UNPASSED)]
        shipped = sum(learner.used_solution(name) for learner in learners)
        told = [cell for count, text in found.diagnoses for cell in (text, count)]
        told = [*told, *[""] * len(commonest)][: len(commonest)]
        yield [columns[name], *counts, len(learners) - sum(counts), shipped, *told]


def printable(text: str) -> str:
    """No control characters or keys. Names that the locale could not decode read as UTF-8."""
    decoded = _UNDECODED.sub(
        lambda run: run[0].encode(errors="surrogateescape").decode(errors="backslashreplace"), text
    )
    return hide_keys(_CONTROL.sub(" ", decoded))


def as_text(text: str) -> str:
    """One line that no spreadsheet takes for a formula, or rewrites as a number or a date."""
    text = printable(text).replace("\n", " ")
    return f"'{text}" if _NUMBER_OR_DATE.fullmatch(text) else _FORMULA.sub(r"\1'", text)


def _feedback(learner: Learner, columns: Mapping[str, str]) -> Iterator[str]:
    yield f"Feedback for {learner.name}"
    yield f"{sum(map(bool, learner.verdicts.values()))} of {len(columns)} exercises passed.\n"
    missing = "not handed in" if learner.status == "graded" else "not graded"
    for name, heading in columns.items():
        verdict = learner.verdicts.get(name)
        yield f"{heading}: {missing if verdict is None else verdict.status}"
        if verdict is not None and verdict.diagnosis:
            yield textwrap.indent(verdict.diagnosis, "    ")
    if notes := list(learner.notes()):
        yield "\nNotes (cells are counted from the top, text cells included):"
        yield from (f"- {note}" for note in notes)


def _free_name(folder: Path, learner: str) -> Path:
    stem = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", learner)[:60]
    path, copies = folder / f"{stem}.txt", 1
    while path.exists():
        copies += 1
        path = folder / f"{stem} ({copies}).txt"
    return path
