"""The parent of a worker. It runs none of the submission, and ends all that the worker started.

It acts when the worker ends or its own stdin closes, as that does when the supervisor is killed.
"""

import contextlib
import ctypes
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from course_lib.classroom.grading.confinement import (
    Unavailable,
    confine,
    refuse_env_files,
    rehearse,
)

MAX_DISK_MEGABYTES = 1000
_ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER


def command_for(function: str, order: Path) -> list[str]:
    # Not `-m`: IPython takes `__main__` for the notebook's names.
    # -P: a learner's json.py must not be imported before the worker is confined.
    start = f"from {__name__} import {function}; {function}()"
    return [sys.executable, "-P", "-c", start, str(order)]


def keep() -> None:
    order = Path(sys.argv[1])
    if sys.platform == "linux":  # or a daemon that detached itself could not be found
        ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    worker = subprocess.Popen(command_for("work", order), stdin=subprocess.DEVNULL, close_fds=False)
    dismissed = threading.Event()

    def watch() -> None:
        os.read(0, 1)
        dismissed.set()
        _end_descendants()

    threading.Thread(target=watch, daemon=True).start()
    import psutil  # noqa: F401  (while the worker starts, and not when it has to end)

    worker.wait()
    _end_descendants()
    if dismissed.is_set():
        os.chdir(order.parents[1])
        shutil.rmtree(order.parent, ignore_errors=True)


def _end_descendants() -> None:
    import psutil

    while descendants := psutil.Process().children(recursive=True):
        for process in descendants:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(descendants, timeout=1)


def work() -> None:
    """The worker's first steps, after which it is no longer trusted."""
    order = Path(sys.argv.pop())
    job = json.loads(order.read_bytes())
    paths, own = job.pop("readable"), order.with_name("own")
    if job.pop("rehearsal", False):
        try:
            network = rehearse(paths, own, outside=order)
        except Unavailable as error:
            sys.exit(str(error))
        sys.exit(f"confined: {network}")
    events = os.open(order.with_name("events"), os.O_WRONLY | os.O_APPEND)
    if sys.platform != "win32":
        import resource

        most = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
        if not 0 <= most <= MAX_DISK_MEGABYTES * 10**6:
            resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_DISK_MEGABYTES * 10**6,) * 2)
    if paths is None:
        refuse_env_files(outside=own)
    else:
        # Child processes find the course here, as the folder around it cannot be listed.
        (own / "course").mkdir()
        (own / "course" / "course_lib").symlink_to(Path(__file__).resolve().parents[2])
        os.environ["PYTHONPATH"] = str(own / "course")
        confine(paths, own)

    from course_lib.classroom.grading.worker import Job, main

    main(Job(**job), events, own / "notebook")
