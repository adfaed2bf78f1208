import json
import sys

import pytest

from course_lib.cli import doctor


@pytest.fixture
def no_docker(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    monkeypatch.delenv("COURSE_SANDBOX", raising=False)


def test_the_course_is_ready_without_docker(course, originals, no_docker):
    result = course("doctor")
    assert result.exit_code == 0, result.output
    assert "note  Docker" in result.output and "ok    Sandbox" in result.output


def test_a_check_that_crashes_fails_alone_and_its_text_stays_text(course, monkeypatch):
    def broken():
        raise ImportError("no [/bold] module")

    monkeypatch.setattr(doctor, "CHECKS", {"Broken": broken, "Python": doctor.python})
    result = course("doctor")
    assert result.exit_code == 1
    assert "no [/bold] module" in result.output and "ok    Python" in result.output


def test_missing_and_old_packages_are_named(monkeypatch):
    declared = ["absent-package", "click>=999", "elsewhere; sys_platform == 'none'", "rich"]
    monkeypatch.setattr(doctor.metadata, "requires", lambda name: declared)
    verdict, message = doctor.examine(doctor.packages)
    assert verdict == "FAIL" and "absent-package is missing" in message and ">=999" in message
    assert "elsewhere" not in message and "rich" not in message


def test_missing_chapters_are_reported(originals):
    next(originals.glob("*.ipynb")).unlink()
    verdict, message = doctor.examine(doctor.chapters)
    assert verdict == "FAIL" and "git restore" in message


def test_stale_copies_are_named(course, originals, tmp_path, monkeypatch):
    course("init", tmp_path / "mine")
    monkeypatch.chdir(tmp_path / "mine")
    assert doctor.examine(doctor.chapters)[0] == "ok"
    chapter = next(originals.glob("*.ipynb"))
    notebook = json.loads(chapter.read_bytes())
    notebook["cells"][0]["source"] = "New text"
    chapter.write_text(json.dumps(notebook), encoding="utf-8")
    verdict, message = doctor.examine(doctor.chapters)
    assert verdict == "note" and chapter.name in message


def test_a_wrong_sandbox_setting_is_reported(monkeypatch):
    monkeypatch.setenv("COURSE_SANDBOX", "dokcer")
    verdict, message = doctor.examine(doctor.sandbox)
    assert verdict == "FAIL" and "COURSE_SANDBOX is 'dokcer'" in message


@pytest.mark.parametrize("ours", [True, False])
def test_a_kernel_of_another_python_is_noted(ours, tmp_path, monkeypatch):
    folder = tmp_path / "kernels" / "python3"
    folder.mkdir(parents=True)
    spec = {"argv": [sys.executable if ours else str(tmp_path / "python")], "display_name": "P"}
    (folder / "kernel.json").write_text(json.dumps(spec), encoding="utf-8")
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    assert doctor.examine(doctor.kernel)[0] == ("ok" if ours else "note")
