"""Grading one notebook: workers are started until one gets to the end or the time is up."""

import ast
import compileall
import itertools
import os
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from stat import S_ISREG
from typing import Any

from course_lib.classroom.grading.keeper import MAX_DISK_MEGABYTES
from course_lib.classroom.grading.notebook import Cell, Marks, Unreadable, read_cells, recognise
from course_lib.classroom.grading.process import WorkerProcess, start_worker
from course_lib.classroom.grading.statements import fingerprints
from course_lib.classroom.grading.submissions import Submission
from course_lib.exercises.checking import Verdict
from course_lib.exercises.exercise import Exercise

MAX_MEGABYTES = 2000
MAX_COPIED_MEGABYTES, MAX_COPIED_FILES = 100, 2000
MAX_NOTES = 20
STALLS_BEFORE_SHORTCUT = 2
RANK = {"not attempted": 0, "failed": 1, "passed": 2}


@dataclass(frozen=True)
class Limits:
    notebook: float  # seconds
    statement: float
    readable: Mapping[str, list[str]] | None  # from `readable_paths`; None is unconfined


@dataclass(frozen=True)
class Assignment:
    exercises: Mapping[str, Sequence[Exercise]]  # those that count, by chapter
    originals: Mapping[str, Marks]  # of the course's notebooks, by chapter
    solutions: Mapping[str, list[str]]  # from `solution_fingerprints`


@dataclass
class Result:
    shown: str  # the notebook's path in what was handed in
    graded: bool = False  # to the end
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    shipped: set[str] = field(default_factory=set)  # exercises passed with the course's solution
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes and len(self.notes) < MAX_NOTES:
            self.notes.append(text)

    def record(self, verdict: Verdict) -> None:
        """The best version of an answer counts, and of equals the last."""
        if RANK[verdict.status] >= RANK[self.verdicts[verdict.name].status]:
            self.verdicts[verdict.name] = verdict


class Abandoned(Exception):
    """No further worker would help. The message says why."""


def grade_notebook(
    submission: Submission, position: int, work: Assignment, limits: Limits, stop: threading.Event
) -> Result:
    """`position` is the notebook's among the learner's."""
    place, notebook = submission.notebooks[position]
    result = Result(notebook.shown or notebook.name)
    try:
        if stop.is_set():
            raise Abandoned("Grading was interrupted before it began.")
        cells = read_cells(notebook.path)
        chapters = recognise(cells, work.originals)
        if not chapters:
            raise Abandoned("It matches no chapter, and defines no exercise's answer.")
        exercises = [one for number in chapters for one in work.exercises.get(number, ())]
        result.verdicts = {one.name: Verdict(one.name, "not attempted") for one in exercises}
        start = partial(start_worker, files=_files_to_copy(submission, result), start=place.parent)
        _run(cells, work.solutions, start, result, limits, stop)
        result.graded = True
    except (Unreadable, Abandoned) as error:
        result.notes.insert(0, str(error))
    except Exception as error:  # Whatever one notebook causes, the others are still graded.
        result.notes.insert(0, f"Grading failed with {type(error).__name__}: {error}")
    return result


def _files_to_copy(submission: Submission, result: Result) -> dict[PurePosixPath, Path]:
    """Modules first, and then the smallest. A link is left out: it could lead anywhere."""
    found = {place: file.path for place, file in submission.files}
    sizes = {p: path.lstat().st_size for p, path in found.items() if S_ISREG(path.lstat().st_mode)}
    chosen, room = dict[PurePosixPath, Path](), MAX_COPIED_MEGABYTES * 10**6
    for place in sorted(sizes, key=lambda place: (place.suffix != ".py", sizes[place])):
        if sizes[place] <= room and len(chosen) < MAX_COPIED_FILES:
            chosen[place], room = found[place], room - sizes[place]
    if left := [place.name for place in found if place not in chosen and place.suffix != ".ipynb"]:
        result.note(
            f"It was run without {len(left)} of the files beside it, such as {left[0]}. Links are "
            f"left out, and all beyond {MAX_COPIED_MEGABYTES} MB or {MAX_COPIED_FILES:,} files."
        )
    return chosen


def solution_fingerprints(exercises: Iterable[Exercise]) -> dict[str, list[str]]:
    """By exercise. Raises SyntaxError or ValueError where a teacher's solution is not Python."""
    paths = {one.name: path for one in exercises if (path := one.solution_path)}
    return {name: [*fingerprints(ast.parse(p.read_bytes(), p).body)] for name, p in paths.items()}


def _run(
    cells: Sequence[Cell],
    solutions: Mapping[str, list[str]],
    start: Callable[[Mapping[str, object]], AbstractContextManager[WorkerProcess]],
    result: Result,
    limits: Limits,
    stop: threading.Event,
) -> None:
    deadline, seed = time.monotonic() + limits.notebook, secrets.randbits(64)
    skip: list[str] = []
    while not all(result.verdicts.values()):
        # One endless function, called in cell after cell, must not use up all the time.
        short_of_time = deadline - time.monotonic() < limits.notebook / 2
        answers_only = short_of_time or len(skip) >= STALLS_BEFORE_SHORTCUT
        if answers_only:
            result.note("From then on, only the code that the answers need was run.")
        job = {
            "cells": [(cell.number, cell.source) for cell in cells if cell.is_code],
            "exercises": [name for name, verdict in result.verdicts.items() if not verdict],
            "solutions": solutions,
            "seed": seed,
            "skip": skip,
            "answers_only": answers_only,
            "readable": limits.readable,
        }
        with start(job) as worker:
            stalled = _follow(worker, result, limits, deadline, stop)
        if stalled is None:
            return
        step, what = stalled
        skip.append(step["key"])
        if step["exercise"]:
            result.record(Verdict(step["exercise"], "failed", f"{step['place']} {what}."))
        else:
            result.note(f"{step['place']} {what}, and was left out.")


def _follow(
    worker: WorkerProcess,
    result: Result,
    limits: Limits,
    deadline: float,
    stop: threading.Event,
) -> tuple[dict[str, Any], str] | None:
    """Record what the worker reports. Returns the step where it stalled and how, if it did."""
    step, since = None, time.monotonic()
    for turn in itertools.count(1):
        ended = worker.process.poll() is not None  # asked first, so that no event is missed
        for event in worker.new_events():
            match event["event"]:
                case "step":
                    step, since = event, time.monotonic()
                case "note":
                    result.note(event["text"])
                case "verdict":
                    result.record(Verdict(event["name"], event["status"], event["why"]))
                    if event["shipped"]:
                        result.shipped.add(event["name"])
                case "done":
                    if limits.readable:
                        _compile(event["uncompiled"], limits.readable["read"])
                    return None
        if step is not None:
            allowed = min(limits.statement, limits.notebook / 4) + step["extra"]
            if ended:
                return step, "ended the Python process"
            if worker.survey() > MAX_MEGABYTES:
                return step, f"used more than {MAX_MEGABYTES:,} MB of memory"
            if turn % 10 == 0 and worker.disk_megabytes() > MAX_DISK_MEGABYTES:
                return step, f"wrote more than {MAX_DISK_MEGABYTES:,} MB of files"
            if time.monotonic() - since > allowed:
                return step, f"was still running after {allowed:g} seconds"
        elif ended:
            raise Abandoned(f"Python did not start: {worker.last_words()}")
        if time.monotonic() > deadline:
            raise Abandoned(f"It was stopped after {limits.notebook:g} seconds, unfinished.")
        if stop.wait(0.1):
            break
    raise Abandoned("Grading was interrupted before it finished.")


def _compile(sources: Sequence[str], libraries: Sequence[str]) -> None:
    """A confined worker cannot save bytecode, so each would compile the same libraries again."""
    allowed = set(map(Path, libraries))
    for source in (Path(name).resolve() for name in sources):
        is_library = not allowed.isdisjoint([source, *source.parents])
        if is_library and os.access(source.parent, os.W_OK):
            compileall.compile_file(source, quiet=2)
