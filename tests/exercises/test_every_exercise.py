"""For every exercise: right answers pass, and the starter and typical wrong answers do not.

`wrong/chNN.py` holds `WRONG = {exercise: [(old, new, words of the diagnosis), ...]}`. A wrong
answer is the solution with `old` replaced by `new`; where `old` is None, `new` is all of it.
`right/chNN.py` holds `RIGHT = {exercise: [answer, ...]}`. COURSE_SEEDS=20 tries each on 20 seeds.
"""

import itertools
import os
import runpy
import textwrap
from pathlib import Path

import nbformat
import pytest

from course_lib.exercises.catalogue import shipped
from course_lib.exercises.checking import judge

HERE = Path(__file__).parent
NOTEBOOKS = HERE.parents[1] / "notebooks"
SEEDS = range(int(os.environ.get("COURSE_SEEDS", "1")))
every_exercise = pytest.mark.parametrize(
    ("chapter", "exercise"),
    [
        pytest.param(chapter, exercise, id=f"ch{chapter}-{exercise.name}")
        for chapter, exercises in shipped().items()
        for exercise in exercises
    ],
)


def answer_from(source, exercise):
    namespace = {"__name__": __name__}
    exec(compile(source, "<answer>", "exec"), namespace)
    return namespace[exercise.answer_name]


@every_exercise
def test_the_solution_passes(chapter, exercise):
    for seed in SEEDS:
        verdict = judge(exercise, answer_from(exercise.solution, exercise), seed)
        assert verdict, verdict.diagnosis


@every_exercise
def test_right_answers_of_another_shape_pass(chapter, exercise):
    answers = runpy.run_path(HERE / f"right/ch{chapter}.py")["RIGHT"][exercise.name]
    assert answers
    for answer, seed in itertools.product(answers, SEEDS):
        verdict = judge(exercise, answer, seed + 100)
        assert verdict, (answer, verdict.diagnosis)


@every_exercise
def test_each_wrong_answer_gets_its_diagnosis(chapter, exercise):
    solution = exercise.solution
    diagnoses = []
    for old, new, words in runpy.run_path(HERE / f"wrong/ch{chapter}.py")["WRONG"][exercise.name]:
        assert old is None or old in solution
        source = textwrap.dedent(new) if old is None else solution.replace(old, new)
        for seed in SEEDS:
            verdict = judge(exercise, answer_from(source, exercise), seed + 200)
            assert verdict.status == "failed", new
            assert words in verdict.diagnosis
        diagnoses.append(verdict.diagnosis)
    assert len(set(diagnoses)) >= 2


@every_exercise
def test_the_starter_is_not_attempted(chapter, exercise):
    """nbval holds this saved output to what the starter really prints."""
    (path,) = NOTEBOOKS.glob(f"{chapter}_*.ipynb")
    call = f'check("{exercise.name}", {exercise.answer_name})'
    cells = nbformat.read(path, as_version=4).cells
    (cell,) = [cell for cell in cells if cell.cell_type == "code" and call in cell.source]
    assert cell.outputs[-1].text == f"{exercise.name}: not attempted\n"
    assert len(exercise.hints) >= 2


def test_every_chapter_has_its_exercises_and_no_name_is_used_twice():
    chapters = shipped()
    assert sorted(chapters) == sorted(path.name[:2] for path in NOTEBOOKS.glob("*.ipynb"))
    names = [exercise.name for exercises in chapters.values() for exercise in exercises]
    assert len(set(names)) == len(names)
    for chapter, exercises in chapters.items():
        assert len({exercise.answer_name for exercise in exercises}) == len(exercises)
        assert len(exercises) >= (1 if chapter == "00" else 3)
