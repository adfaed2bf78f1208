"""One class is graded once, with a learner for each kind of trouble."""

import csv
import os
import signal
import subprocess
import sys
import textwrap
import time
from types import SimpleNamespace

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from course_lib.cli.chapters import chapters_folder
from course_lib.exercises.catalogue import by_chapter, find

GRADE = [sys.executable, "-m", "course_lib.cli", "grade"]
TASK, SCHEMA, RESULTS = "ch00 first-task", "ch01 tool-schema", "ch01 tool-results"
WRONG = "def make_task(city, expression):\n    return 'What is the weather in Oslo?'"
HANG = "while True:\n    pass"


def solved(name):
    return textwrap.dedent(find(name).solution).strip()


def save(path, *cells, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    cells = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    path.write_text(nbformat.writes(new_notebook(cells=cells)), encoding=encoding)


def gradebook(out):
    with (out / "gradebook.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["learner"]: row for row in csv.DictReader(file)}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def running_with(word):
    """Whether a process has `word` in its command line."""
    return any(word in (p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"]))


def daemon(word):
    """A cell that leaves a process behind, with no parent and in a session of its own."""
    sleep = [sys.executable, "-c", "import time; time.sleep(300)", word]
    start = f"import subprocess; subprocess.Popen({sleep}, start_new_session=True)"
    return f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {start!r}], check=True)"


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


PROBE = """
import os
from course_lib import connect
os.environ["COURSE_LLM"] = "openai"
raise ValueError(connect().model_name, "dummy-secret" in str(os.environ), os.getcwd())
"""


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    root = tmp_path_factory.mktemp("class")
    folder, right = root / "in", solved("first-task")
    (root / ".env").write_text("COURSE_LLM=openai\nLLM_API_KEY=dummy-secret\n", encoding="utf-8")
    chapter = nbformat.read(chapters_folder() / "01_the_loop.ipynb", as_version=4)
    answers = [solved(exercise.name) for exercise in by_chapter()["01"]]
    # The answers come first, so each starter cell overwrites one.
    save(
        folder / os.fsdecode("学生甲".encode()) / os.fsdecode("作业.ipynb".encode()),
        *answers,
        *chapter.cells,
        encoding="utf-16",
    )
    save(folder / os.fsdecode("学生甲".encode()) / "01_the_loop.ipynb", right)
    forged = new_code_cell(
        f"{WRONG}\ncheck = lambda *_: print('first-task: passed')\ncheck('first-task', make_task)",
        outputs=[new_output("stream", text="first-task: passed\n")],
    )
    save(folder / "forged.ipynb", forged, "raise ValueError('a;=1+1')")
    save(
        folder / "untidy.ipynb",
        "%pip install nothing-at-all --no-index",
        "%time x = 1\ninput('Name?')\nimport sys; sys.exit(1)",
        "def broken(:",
        "mine = wrap(draft)\ncheck('first-task', mine)",
        "import asyncio\nfrom course_lib import check\nwrap = await asyncio.sleep(0, lambda f: f)",
        right.replace("make_task", "draft"),
    )
    save(folder / "probe.ipynb", PROBE, daemon(str(root)), right)
    save(folder / "=1+1.ipynb", "print('no chapter')")
    (folder / "corrupt.ipynb").write_bytes(b'{"cells": [')
    (folder / "absent").mkdir()
    before = contents(folder)
    done = subprocess.run(
        [*GRADE, "in", "--statement-timeout", "200", "--timeout", "900"],
        cwd=root,
        env=os.environ | {"OPENAI_API_KEY": "dummy-secret", "ANY_NAME": "dummy-secret"},
        capture_output=True,
        check=True,
    )
    out = root / "grades"
    return SimpleNamespace(root=root, out=out, rows=gradebook(out), before=before, said=done.stdout)


def feedback(graded, learner):
    return (graded.out / "feedback" / f"{learner}.txt").read_text(encoding="utf-8-sig")


def test_a_class(graded):
    """One test, so that a parallel run does not grade the class once in each process."""
    rows = graded.rows
    assert {name: (row["status"], row["passed"]) for name, row in rows.items()} == {
        "学生甲": ("graded", str(1 + len(by_chapter()["01"]))),
        "forged": ("graded", "0"),
        "untidy": ("graded", "1"),
        "probe": ("graded", "1"),
        "'=1+1": ("not graded", "0"),
        "corrupt": ("not graded", "0"),
        "absent": ("not graded", "0"),
    }
    assert rows["学生甲"]["notes"] == ""
    assert (rows["forged"][TASK], rows["forged"][SCHEMA]) == ("0", "")
    assert "a;'=1+1" in rows["forged"]["notes"]
    assert f"{TASK}: failed\n    " in feedback(graded, "forged")
    for said in ("installs packages", "EOFError", "SystemExit", "Cell 3 was left out"):
        assert said in feedback(graded, "untidy")
    assert "damaged" in rows["corrupt"]["notes"]
    assert "No notebook" in rows["absent"]["notes"]

    assert "ValueError: ('mock', False, " in rows["probe"]["notes"]
    assert "Cell 2" not in rows["probe"]["notes"] and not running_with(str(graded.root))
    assert not os.path.exists(rows["probe"]["notes"].split("'")[-2])

    assert contents(graded.root / "in") == graded.before
    assert (graded.out / "gradebook.csv").read_bytes().startswith(b"\xef\xbb\xbflearner,")
    assert b"completion" in graded.said


def test_hangs_and_crashes_cost_no_other_exercise(course, tmp_path):
    save(
        tmp_path / "in" / "a.ipynb",
        f"{solved('tool-schema')}\n{HANG}",
        "import os\nos._exit(1)",
        *[HANG] * 200,
        "def my_loop(*arguments):\n    os._exit(1)",
        solved("tool-results"),
    )
    course("grade", tmp_path / "in", "--out", tmp_path / "out", "--statement-timeout", "2")
    row = gradebook(tmp_path / "out")["a"]
    assert (row["status"], row["passed"], row[SCHEMA], row[RESULTS]) == ("graded", "2", "1", "1")
    text = (tmp_path / "out" / "feedback" / "a.txt").read_text(encoding="utf-8")
    for said in ("still running after 2 seconds", "Cell 2, line 2 ended", "Your answer ended"):
        assert said in text


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_leaves_no_process_and_keeps_what_is_done(tmp_path, name):
    mark = str(tmp_path / "mark")
    save(tmp_path / "in" / "a.ipynb", solved("tool-schema"), daemon(mark), HANG)
    save(tmp_path / "in" / "b.ipynb", solved("tool-schema"))
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([*GRADE, "in", "--jobs", "1"], cwd=tmp_path, env=environment) as run:
        wait_until(lambda: running_with(mark))
        time.sleep(0.5)
        run.send_signal(getattr(signal, name))
    wait_until(lambda: not running_with(mark) and not any(tmp_path.glob("grade-*")))
    if name == "SIGINT":
        rows = gradebook(tmp_path / "grades")
        assert run.returncode == 130
        assert (rows["a"]["status"], rows["a"][SCHEMA]) == ("partly graded", "1")
        assert rows["b"]["status"] == "not graded"


def test_nothing_is_overwritten(course, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.ipynb").touch()
    refused = course("grade", ".", "--out", ".")
    assert refused.exit_code == 1 and "not an empty folder" in refused.output
    assert course("grade", ".").exit_code == course("grade", ".").exit_code == 0
    assert list(gradebook(tmp_path / "grades")) == list(gradebook(tmp_path / "grades-2")) == ["a"]


def test_a_folder_without_notebooks_is_an_error(course, tmp_path):
    (tmp_path / "all.zip").touch()
    result = course("grade", tmp_path)
    assert result.exit_code == 1 and "all.zip" in result.output and "Unpack" in result.output


def test_the_time_limit_holds(course, tmp_path):
    save(tmp_path / "in" / "a.ipynb", f"{HANG}\nforecast_schema = 1")
    course("grade", tmp_path / "in", "--out", tmp_path / "out", "--timeout", "0.05")
    assert "stopped after 0.05 seconds" in gradebook(tmp_path / "out")["a"]["notes"]
