"""One worker process, seen from outside: its folder, its events, what it uses and its end."""

import contextlib
import importlib.util
import json
import os
import shutil
import signal
import site
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, cast

import psutil

import course_lib
from course_lib.classroom.grading.confinement import Network, Unavailable
from course_lib.classroom.grading.keeper import command_for
from course_lib.classroom.grading.lending import lending
from course_lib.exercises.catalogue import OWN_FOLDER_VARIABLE, own_folder

_INHERITED = (
    *("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "PROCESSOR_ARCHITECTURE"),
)
_FOR_DOCKER = ("COURSE_SANDBOX", "COURSE_BASE_IMAGE", "DOCKER_HOST")
_PRIVATE_FOLDERS = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMPDIR", "TEMP", "TMP")


@dataclass
class WorkerProcess:
    process: psutil.Popen  # the keeper, which ends when the worker does
    events: BinaryIO
    folder: Path
    family: set[psutil.Process] = field(default_factory=set)
    unfinished_line: bytes = b""

    def new_events(self) -> Iterator[dict[str, Any]]:
        *lines, self.unfinished_line = (self.unfinished_line + self.events.read()).split(b"\n")
        return map(json.loads, lines)

    def survey(self) -> float:
        """Note its descendants while they can be traced. Returns the megabytes of them all."""
        with contextlib.suppress(psutil.Error):
            self.family.update(self.process.children(recursive=True))
        self.family = {member for member in self.family if member.is_running()}
        total = 0.0
        for member in self.family:
            with contextlib.suppress(psutil.Error):
                total += member.memory_info().rss / 1e6
        return total

    def disk_megabytes(self) -> float:
        total = 0
        for parent, _, names in os.walk(self.folder):
            for name in names:
                with contextlib.suppress(OSError):
                    total += max(os.lstat(os.path.join(parent, name)).st_size, 4096)
        return total / 1e6

    def last_words(self) -> str:
        said = (self.folder / "errors").read_text(encoding="utf-8", errors="replace")
        return said.strip().split("\n")[-1]


def _has_wasm() -> bool:
    return importlib.util.find_spec("eryx") is not None


def _lends_containers(job: Mapping[str, object]) -> bool:
    allowed = os.environ.get("COURSE_SANDBOX", "").strip().lower() != "monty"
    return "cells" in job and job["readable"] is not None and allowed and not _has_wasm()


def environment(home: Path, *, confined: bool) -> dict[str, str]:
    names = _INHERITED if confined else _INHERITED + _FOR_DOCKER
    return {
        **{name: os.environ[name] for name in names if name in os.environ},
        **({"COURSE_SANDBOX": "wasm" if _has_wasm() else "monty"} if confined else {}),
        **dict.fromkeys(_PRIVATE_FOLDERS, str(home)),
        OWN_FOLDER_VARIABLE: str(own_folder() or ""),
        "COURSE_LLM": "mock",
        "COURSE_PROGRESS": "off",
        "COURSE_RECORDINGS": "off",
        "PYTHON_DOTENV_DISABLED": "1",
        "PYTHONPATH": str(Path(course_lib.__file__).parents[1]),
        "PYTHONUSERBASE": site.getuserbase(),  # else found through HOME
        "PYTHONUTF8": "1",
        "MPLBACKEND": "Agg",
    }


@contextlib.contextmanager
def start_worker(
    job: Mapping[str, object], files: Mapping[PurePosixPath, Path], start: PurePosixPath
) -> Iterator[WorkerProcess]:
    """Among copies of `files`, in their folder `start`. On leaving, its processes and files go."""
    with (
        tempfile.TemporaryDirectory(prefix="grade-", ignore_cleanup_errors=True) as name,
        lending() if _lends_containers(job) else contextlib.nullcontext() as desk,
    ):
        folder = Path(name).resolve()
        home, work = folder / "own" / "home", folder / "own" / "notebook"
        home.mkdir(parents=True)
        work.mkdir()
        for place, source in files.items():
            if parent := _make_folder(work, place.parent):
                with contextlib.suppress(OSError):
                    shutil.copyfile(source, parent / place.name.replace(":", "_"))
        (folder / "job").write_text(json.dumps({**job, "desk": desk}), encoding="ascii")
        with (folder / "events").open("w+b") as events, (folder / "errors").open("wb") as stderr:
            process = psutil.Popen(
                command_for("keep", folder / "job"),
                cwd=_make_folder(work, start) or work,
                env=environment(home, confined=job["readable"] is not None),
                stdin=subprocess.PIPE,
                pass_fds=[desk] if desk else [],
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                # Out of reach of the teacher's Ctrl-C, and of the teacher's terminal.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            worker = WorkerProcess(process, events, folder)
            try:
                yield worker
            finally:
                _end(worker)


def _make_folder(root: Path, place: PurePosixPath) -> Path | None:
    """None for a name that this system cannot store."""
    folder = root / str(place).replace(":", "_")  # on Windows, "C:" would leave the root
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder


def _end(worker: WorkerProcess) -> None:
    worker.survey()
    worker.process.stdin.close()
    with contextlib.suppress(psutil.TimeoutExpired):
        worker.process.wait(10)
    # Only on Linux does the keeper find the children of a worker that has ended.
    for process in [worker.process, *worker.family]:
        with contextlib.suppress(psutil.Error):
            process.kill()
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(worker.process.pid, signal.SIGKILL)
    worker.process.wait()


def try_confinement(readable: Mapping[str, list[str]]) -> Network:
    """What is left of the network to a confined worker. Raises Unavailable."""
    with start_worker({"readable": readable, "rehearsal": True}, {}, PurePosixPath()) as worker:
        worker.process.wait()
        said = worker.last_words()
    if not said.startswith("confined: "):
        raise Unavailable(said or "a confined Python did not start")
    return cast(Network, said.removeprefix("confined: "))
