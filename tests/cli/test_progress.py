import os
import subprocess
import sys
from pathlib import Path

import pytest

from course_lib import check, copies, progress
from course_lib.exercises import progress as progress_file

VERSION_1 = Path(__file__).with_name("progress-version-1.jsonl").read_text(encoding="utf-8")


def right(city, expression):
    return f"What is the weather in {city}, and what is {expression}?"


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.delenv("COURSE_PROGRESS")
    monkeypatch.delitem(sys.modules, "IPython", raising=False)  # it may have started elsewhere
    monkeypatch.chdir(tmp_path)
    return tmp_path / "progress.jsonl"


def test_check_remembers_and_a_pass_stays(file, capsys):
    check("first-task", ...)
    assert not file.exists()
    for answer, shown in ((max, "tried: "), (right, "passed:"), (max, "passed:")):
        check("first-task", answer)
        progress()
        assert f"{shown} first-task\n" in capsys.readouterr().out
    assert len(file.read_bytes().splitlines()) == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_is_read_and_added_to(course, file, encoding):
    file.write_text(VERSION_1 + '{"version": 1, "exer', encoding=encoding, newline="\r\n")
    progress_file.record("tool-schema", "passed")
    said = course("progress").output
    assert "passed: tool-schema\n  tried:  tool-results\n  open:   first-loop" in said
    assert "Passed 2 of" in said and "Next: tool-results, in 01_the_loop.ipynb" in said
    assert f"cannot be read: 1, from line {len(VERSION_1.splitlines()) + 1}." in said


def test_a_skipped_chapter_is_not_what_comes_next(course, file):
    assert "Next: first-task" in course("progress", ".").output
    progress_file.record("tool-schema", "passed")
    assert "Next: tool-results" in course("progress").output


def test_kernels_at_once_lose_nothing_wherever_their_cells_go(file):
    program = """
import os, sys
from IPython import InteractiveShell
from course_lib.exercises.progress import record
InteractiveShell.instance()
os.chdir("elsewhere")
for number in range(30):
    record(f"{sys.argv[1]}{number}", "passed")
"""
    os.mkdir("elsewhere")
    environment = os.environ | {"IPYTHONDIR": str(file.with_name("ipython"))}
    kernels = [subprocess.Popen([sys.executable, "-c", program, n], env=environment) for n in "ab"]
    assert [kernel.wait() for kernel in kernels] == [0, 0]
    assert len(progress_file.read(file.parent)[0]) == 60


def test_a_newer_file_is_left_alone_and_costs_no_verdict(course, file, capsys):
    file.write_bytes(b'{"version": 2}')
    assert check("first-task", right)
    assert "not saved" in capsys.readouterr().err and file.read_bytes() == b'{"version": 2}'
    assert "newer release" in course("progress").output


@pytest.mark.parametrize("place", [".", "docs", "work/scratch"])
def test_a_script_in_the_clone_counts_with_the_notebooks(course, file, monkeypatch, place):
    clone = file.parent.resolve()
    monkeypatch.setattr(copies, "_PACKAGE", clone / "course_lib")
    (clone / "start.py").touch()
    (clone / place).mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(place)
    check("first-task", right)
    assert list(clone.rglob("progress.jsonl")) == [clone / "work" / "progress.jsonl"]
    Path("progress.jsonl").touch()  # a stray one hides nothing
    assert "passed: first-task" in course("progress").output


def test_the_tests_keep_no_progress(tmp_path, monkeypatch):
    monkeypatch.setattr(progress_file, "notebook_folder", lambda: tmp_path)
    assert check("first-task", right) and not os.listdir(tmp_path)
