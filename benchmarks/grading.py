"""`course grade` on solved chapters, against the same with --unconfined.

python -m benchmarks.grading [NN ...]
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import nbformat

from benchmarks.timing import medians, report
from course_lib.copies import originals_folder
from course_lib.exercises.catalogue import shipped


def write_class(folder: Path, numbers: list[str]) -> int:
    """A learner for each chapter. Returns the number of exercises."""
    for number in numbers:
        notebook = nbformat.read(next(originals_folder().glob(f"{number}_*.ipynb")), 4)
        notebook.cells += [nbformat.v4.new_code_cell(one.solution) for one in shipped()[number]]
        nbformat.write(notebook, folder / f"s{number}.ipynb")
    return sum(len(shipped()[number]) for number in numbers)


def grade(folder: Path, exercises: int, *options: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "course_lib.cli", "grade", folder, "--out", out, *options]
        said = subprocess.check_output(command, encoding="utf-8")
    if f"Exercises passed: {exercises}." not in said:
        sys.exit(f"Not all {exercises} solutions passed:\n{said}")


def main(numbers: list[str]) -> int:
    with tempfile.TemporaryDirectory() as name:
        run = partial(grade, Path(name), write_class(Path(name), numbers or list(shipped())))
        times = medians({"confined": run, "unconfined": partial(run, "--unconfined")}, rounds=3)
    return 0 if report("Grading", times["confined"], "unconfined", times["unconfined"], 1.1) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
