"""The process that runs one notebook and judges its answers.

Before each step it writes down what it is about to do. If the step hangs or ends the process,
the supervisor starts a new worker that leaves that step out.
"""

import ast
import contextlib
import inspect
import itertools
import json
import linecache
import os
import signal
import site
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

import course_lib
from course_lib import exercises
from course_lib.classroom.grading.lending import Borrower
from course_lib.classroom.grading.statements import (
    Statement,
    defines,
    fingerprints,
    installs_packages,
    needed_for,
    seems_to_define,
    unwrapped,
)
from course_lib.endpoint.offline import mock_only
from course_lib.exercises import checking
from course_lib.exercises.catalogue import find
from course_lib.exercises.checking import Verdict, judge
from course_lib.exercises.exercise import Exercise

IMPORT_SECONDS = 60  # a library that is slow to load on a busy machine must cost no marks
ONLY_MONTY = "That is a subset of Python: grade with Docker running, or on Python 3.12 or newer."
MAX_VERSIONS = 20  # of one answer; beyond that the newest replaces the one before it


@dataclass(frozen=True)
class Job:
    cells: list[tuple[int, str]]
    exercises: list[str]
    solutions: dict[str, list[str]]  # the fingerprints of each, by exercise
    seed: int
    skip: list[str]  # the keys of steps that stopped an earlier worker
    answers_only: bool
    desk: int | None  # the descriptor at which containers are lent


@dataclass
class Version:
    """One thing that the notebook offered as an answer."""

    key: str
    answer: object
    judged: bool = False
    too_slow: bool = False


class Shell(InteractiveShell):
    system = InteractiveShell.system_raw  # `!command` without a terminal, which confinement denies

    def enable_gui(self, gui: str | None = None) -> None:
        """Lets `%matplotlib inline` pass."""


class Worker:
    def __init__(self, job: Job, events: int, folder: Path) -> None:
        self.job, self.events, self.folder, self.pid = job, events, str(folder), os.getpid()
        self.shell: Any = Shell.instance()  # IPython is typed only in part
        self.unpassed = {name: find(name) for name in job.exercises}
        self.versions: dict[str, list[Version]] = {name: [] for name in job.exercises}
        self.borrower = Borrower(job.desk) if job.desk else None
        self.current = ""
        self.begun: list[ast.stmt] = []
        for exercise in self.unpassed.values():
            for module in exercise.imports:
                __import__(module)
        for names in (vars(course_lib), vars(exercises), vars(checking), self.shell.user_ns):
            names["check"] = self.note_answer
            names["solution"] = names["progress"] = lambda *_, **__: None
        # As in a kernel: the learner's modules come after the standard library, before the rest.
        installed = [n for n, path in enumerate(sys.path) if path in site.getsitepackages()]
        sys.path.insert(min(installed, default=len(sys.path)), os.getcwd())

    def tell(self, event: str, **fields: object) -> None:
        if os.getpid() != self.pid:  # the notebook forked, and the copy has come back here
            os._exit(0)
        os.write(self.events, json.dumps({"event": event, **fields}).encode("ascii") + b"\n")

    def fail(self, name: str, why: str) -> None:
        """For an answer that was attempted, and never came to exist."""
        self.tell("verdict", name=name, status="failed", why=why, shipped=False)

    def note_answer(self, name: str, answer: object) -> Verdict:
        """Stands in for `check`, and so finds an answer that the learner has renamed."""
        versions = self.versions.get(name)
        if versions is not None and all(known.answer is not answer for known in versions):
            versions[MAX_VERSIONS - 1 :] = [Version(f"{name}@{self.current}", answer)]
        return Verdict(name, "not attempted")

    def grade(self) -> None:
        statements = list(self.parse())
        if self.job.answers_only:
            needed = needed_for([one.answer_name for one in self.unpassed.values()], statements)
            statements = [statement for statement in statements if statement.key in needed]
        too_early = []
        for _, cell in itertools.groupby(statements, lambda statement: statement.cell):
            too_early += [statement for statement in cell if not self.run(statement, patient=True)]
            self.judge_answers(again=False)
        # Cells may be out of order: what they lacked may exist by now.
        for statement in too_early:
            self.run(statement, patient=False)
        self.judge_answers(again=True)
        self.tell("done", uncompiled=_uncompiled())

    def parse(self) -> Iterator[Statement]:
        for number, source in self.job.cells:
            if not self.begin(f"{number}.parse", f"Cell {number}"):
                continue
            try:
                plain = unwrapped(source.replace("\r\n", "\n"))
                # IPython drops blank lines at the top, which would shift the line numbers.
                blank = plain.removesuffix(plain.lstrip()).count("\n")
                code = "\n" * blank + self.shell.transform_cell(plain)
                nodes = ast.parse(code, _file_name(number)).body
            except Exception as error:
                self.tell("note", text=f"Cell {number} was left out. {_describe(error)}")
                for name, exercise in self.unpassed.items():
                    if seems_to_define(source, exercise.answer_name):
                        self.fail(name, f"Your answer's cell is not Python. {_describe(error)}")
                continue
            lines = [f"{line}\n" for line in code.split("\n")]
            # For tracebacks and `inspect.getsource`.
            linecache.cache[_file_name(number)] = (len(code), None, lines, _file_name(number))
            for position, node in enumerate(nodes):
                statement = Statement(number, position, node)
                if installs_packages(lines[node.lineno - 1]):
                    self.tell("note", text=f"{statement.place} installs packages: left out.")
                else:
                    yield statement

    def begin(self, key: str, place: str, exercise: str = "", extra: float = 0) -> bool:
        """`extra` is the time that the step may take beyond a statement's."""
        if key in self.job.skip:
            return False
        self.tell("step", key=key, place=place, exercise=exercise, extra=extra)
        return True

    def run(self, statement: Statement, *, patient: bool) -> bool:
        """False if it lacked a name and, being `patient`, is worth another try at the end."""
        imports = isinstance(statement.node, ast.Import | ast.ImportFrom)
        if not self.begin(statement.key, statement.place, extra=IMPORT_SECONDS if imports else 0):
            return True
        self.current, namespace = statement.key, self.shell.user_ns
        self.begun.append(statement.node)
        try:
            with self.shell.compile.extra_flags(ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
                module = ast.Module([statement.node], [])
                code = self.shell.compile(module, _file_name(statement.cell), "exec")
            if inspect.iscoroutine(pending := eval(code, namespace)):
                self.shell.loop_runner(pending)
        except NotImplementedError:
            pass  # an exercise that is not attempted
        except BaseException as error:
            if patient and isinstance(error, NameError):
                return False
            self.tell("note", text=f"{statement.place} raised {_describe(error)}")
            for name, exercise in self.unpassed.items():
                if defines(statement.node, exercise.answer_name):
                    self.fail(name, f"Defining your answer raised {_describe(error)}")
        for name, exercise in self.unpassed.items():
            if exercise.answer_name in namespace:
                self.note_answer(name, namespace[exercise.answer_name])
        return True

    def judge_answers(self, *, again: bool) -> None:
        for name, exercise in list(self.unpassed.items()):
            for version in list(self.versions[name]):
                due = not version.judged or (again and not version.too_slow)
                if due and self.passes(exercise, version):
                    del self.unpassed[name]
                    break

    def passes(self, exercise: Exercise, version: Version) -> bool:
        if not self.begin(version.key, "Your answer", exercise.name, exercise.seconds):
            return False
        started = time.monotonic()
        # One seed for every try, so that more tries do not mean more luck.
        with self.borrower.borrowing() if self.borrower else contextlib.nullcontext():
            verdict = judge(exercise, version.answer, self.job.seed)
        if verdict.status == "failed" and self.borrower and self.borrower.was_refused:
            self.tell("note", text=f"{exercise.name} failed on Monty. {ONLY_MONTY}")
        version.judged, version.too_slow = True, time.monotonic() - started >= exercise.seconds
        why, shipped = verdict.diagnosis[:2000], bool(verdict) and self.has_solution(exercise)
        self.tell("verdict", name=verdict.name, status=verdict.status, why=why, shipped=shipped)
        return bool(verdict)

    def has_solution(self, exercise: Exercise) -> bool:
        """Whether the code so far holds it. One that is pasted below a right answer is not seen."""
        wanted, statements = set(self.job.solutions.get(exercise.name, ())), list(self.begun)
        for spec in _loaded():
            if spec.origin and spec.origin.startswith(self.folder):
                with contextlib.suppress(OSError, SyntaxError, ValueError):
                    statements += ast.parse(Path(spec.origin).read_bytes()).body
        return bool(wanted) and wanted <= fingerprints(statements)


def _file_name(cell: int) -> str:
    return f"<cell {cell}>"


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")[:200]


def _loaded() -> Iterator[ModuleSpec]:
    for module in list(sys.modules.values()):
        if issubclass(type(module), ModuleType):
            # Not `getattr`, which would make a lazy module load.
            spec = object.__getattribute__(module, "__dict__").get("__spec__")
            if isinstance(spec, ModuleSpec):
                yield spec


def _uncompiled() -> list[str | None]:
    """The source files whose bytecode could not be saved, for the supervisor to compile."""
    return [spec.origin for spec in _loaded() if spec.cached and not os.path.exists(spec.cached)]


def main(job: Job, events: int, folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a lesson interrupts itself
    with mock_only():
        worker = Worker(job, events, folder)
        # The supervisor reads stderr only to say why a worker did not start.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        worker.grade()
        time.sleep(60)  # stay, so that the supervisor can still find our children
