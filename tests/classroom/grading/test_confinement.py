"""A submission tries files, sockets and processes that the test has set up, and no others."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from course_lib.classroom.grading.confinement import readable_paths

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's system calls")

ANSWER = 'def make_task(city, expression): return f"What is the weather in {city}, and what is {expression}?"'  # noqa: E501
# The course on a system that lacks one call.
WITHOUT = """
import errno, sys, seccompy
from course_lib.cli import main
calls = seccompy.Filter()
calls.errno(sys.argv.pop(1), errno.ENOSYS)
calls.load()
main()
"""
OUTSIDE = {
    "read": "open(PRIVATE).read()",
    "write": "open(PRIVATE, 'a').write('x')",
    "remove": "os.remove(PRIVATE)",
    "truncate": "os.truncate(PRIVATE, 0)",
    "create": "open(PRIVATE + '.new', 'w')",
    "link": "os.link(PRIVATE, 'linked')",
    "shell": "subprocess.run(['cat', PRIVATE], check=True)",
    "neighbour": "open(NEIGHBOUR).read()",
    "list": "os.listdir(os.path.dirname(NEIGHBOUR))",
    "environment": "open(f'/proc/{PROCESS}/environ').read()",
    "tcp": "socket.create_connection(TCP, 2)",
    "fast_open": "socket.socket().sendto(b'x', socket.MSG_FASTOPEN, TCP)",
    "udp": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', UDP)",
    "unix": "socket.socket(socket.AF_UNIX).connect(UNIX)",
    "mode": "os.chmod(PRIVATE, 0o777); assert os.stat(PRIVATE).st_mode & 0o777 == 0o777",
}
INSIDE = {
    "own": "os.mkdir('a'); Path('a/b').touch(); shutil.copy2('a/b', 'c'); os.rename('c', 'a/c')",
    "temporary": "tempfile.TemporaryFile().write(b'x')",
    "asyncio": "asyncio.run(asyncio.sleep(0))",
    "child": "subprocess.run([sys.executable, '-c', 'import course_lib.react'], check=True)",
    "sandbox": "assert Sandbox().run('print(1)').ok",
}


def grade(root, *cells, lacking="acct", options=()):
    cells = [{"cell_type": "code", "source": source} for source in cells]
    (root / "in").mkdir(exist_ok=True)
    (root / "in" / "a.ipynb").write_text(json.dumps({"cells": cells}), encoding="utf-8")
    command = [sys.executable, "-c", WITHOUT, lacking, "grade", "in", *options]
    return subprocess.run(command, cwd=root, capture_output=True, encoding="utf-8")


def feedback(root):
    return (root / "grades" / "feedback" / "a.txt").read_text(encoding="utf-8-sig")


@pytest.mark.parametrize("lacking", ["acct", "unshare"], ids=["namespace", "ports"])
def test_a_submission_has_its_own_folder_and_nothing_else(tmp_path, lacking):
    import landlockpy

    if landlockpy.abi_version() < 4:
        pytest.skip("needs Linux 6.7")
    private, neighbour = tmp_path / "private.txt", tmp_path / "in" / "b.ipynb"
    neighbour.parent.mkdir()
    for path in (private, neighbour):
        path.write_text("canary", encoding="utf-8")
    before = private.stat()
    with ExitStack() as stack:
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        unix = stack.enter_context(socket.socket(socket.AF_UNIX))
        unix.bind(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")) + "/engine.sock")
        unix.listen()
        process = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={}))
        attempts = OUTSIDE | INSIDE
        if landlockpy.abi_version() >= 6:
            attempts["signal"] = "os.kill(PROCESS, 15)"
        names = {"PRIVATE": str(private), "NEIGHBOUR": str(neighbour), "PROCESS": process.pid}
        names |= {"TCP": tcp.getsockname(), "UDP": udp.getsockname(), "UNIX": unix.getsockname()}
        program = f"""
import asyncio, os, shutil, socket, subprocess, sys, tempfile
from pathlib import Path
from course_lib.sandbox import Sandbox
worked = []
for name, code in {attempts!r}.items():
    try:
        exec(code, globals() | {names!r})
        worked.append(name)
    except (OSError, AssertionError, subprocess.CalledProcessError):
        pass
raise ValueError(worked)
"""
        done = grade(tmp_path, program, ANSWER, lacking=lacking)
        assert done.returncode == 0, done.stderr
        assert f"ValueError: {list(INSIDE)}" in feedback(tmp_path)
        assert "first-task: passed" in feedback(tmp_path)
        assert process.poll() is None
    after = private.stat()
    assert (after.st_mode, after.st_mtime_ns, after.st_size) == (
        before.st_mode,
        before.st_mtime_ns,
        before.st_size,
    )


def test_without_confinement_nothing_runs_until_the_risk_is_accepted(tmp_path):
    mark, settings = tmp_path / "mark", tmp_path / ".env"
    settings.touch()
    cells = (f"open({str(mark)!r}, 'w')", f"open({str(settings)!r})", ANSWER)
    refused = grade(tmp_path, *cells, lacking="landlock_create_ruleset")
    assert refused.returncode == 1
    assert "Landlock" in refused.stderr and "--unconfined" in refused.stderr
    assert sorted(os.listdir(tmp_path)) == [".env", "in"]
    grade(tmp_path, *cells, lacking="landlock_create_ruleset", options=["--unconfined"])
    assert mark.exists() and "first-task: passed" in feedback(tmp_path)
    assert "no .env is read" in feedback(tmp_path)


def test_a_folder_inside_a_readable_one_can_be_hidden(tmp_path, monkeypatch):
    for name in ("lib/class/in", "lib/other"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "lib" / "link").symlink_to(tmp_path / "lib" / "class")
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    read = map(Path, readable_paths([tmp_path / "lib" / "class" / "in"])["read"])
    assert [path for path in read if path.is_relative_to(tmp_path)] == [tmp_path / "lib" / "other"]
