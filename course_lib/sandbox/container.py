"""The Docker back end: one locked-down container, with sandbox/worker.py as its first process."""

import socket
import struct
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from datetime import datetime
from typing import Any

from course_lib.sandbox.engine import Api, DockerProblem, connect, ensure_image
from course_lib.sandbox.protocol import Pipe, read_exactly
from course_lib.sandbox.result import Limits

LABEL = "agent-loop-course.sandbox"
MAX_PROCESSES = 64
WORKER_BYTES = 64 * 2**20  # on top of the program's memory, for the worker and the files
SCRATCH = "rw,noexec,nosuid,nodev,size=16m,mode=1777"
MAX_FILES = 4096
# Unless told, Podman asks for more open files and processes than some hosts allow.
ULIMITS = {"core": 0, "nofile": 1024, "nproc": 4096}
# Podman hands its own on, with any password in them.
PROXIES = ("http_proxy", "https_proxy", "ftp_proxy", "no_proxy")
NO_PROXIES = {spelling: "" for name in PROXIES for spelling in (name, name.upper())}
ABANDONED_SECONDS = 600
REMOVAL_SECONDS = 15
DOCKER_FRAME = struct.Struct(">BxxxI")
DOCKER_STDOUT = 1


def confinement(limits: Limits, *, podman: bool = False) -> dict[str, Any]:
    # Podman refuses this option. There the memory limit bounds the number of files.
    scratch = SCRATCH if podman else f"{SCRATCH},nr_inodes={MAX_FILES}"
    return {
        "network_mode": "none",
        # Or a loopback port that one run used would stay taken for a minute.
        "sysctls": {"net.ipv4.tcp_max_tw_buckets": "0"},
        "read_only": True,
        # The folders belong to root, so a program cannot change their modes for the next one.
        "tmpfs": {"/work": scratch, "/tmp": scratch, "/dev/shm": scratch, "/dev/mqueue": "ro"}
        # Podman would make these writable, and one run could leave a file for the next.
        | (dict.fromkeys(("/run", "/var/tmp"), "ro") if podman else {}),
        "ipc_mode": "private",
        "cap_drop": ["ALL"],
        "security_opt": ["no-new-privileges"],
        "mem_limit": limits.memory_bytes + WORKER_BYTES,
        "memswap_limit": limits.memory_bytes + WORKER_BYTES,
        "nano_cpus": 10**9,
        "pids_limit": MAX_PROCESSES,
        "ulimits": [{"Name": name, "Soft": most, "Hard": most} for name, most in ULIMITS.items()],
        "init": False,  # the worker relies on being process 1
        "log_config": {"type": "none"},
        "auto_remove": True,
    }


def launch_container(limits: Limits) -> AbstractContextManager[Pipe]:
    with closing(connect()) as api:
        return running_container(ensure_image(api), limits)


@contextmanager
def running_container(image: str, limits: Limits) -> Iterator[Pipe]:
    with closing(connect()) as api:
        remove_abandoned(api)
        podman = any("Podman" in part["Name"] for part in api.version().get("Components", []))
        if podman:
            require_cgroups(api.info())
        name = f"course-sandbox-{uuid.uuid4().hex[:12]}"
        try:
            # When our end of stdin closes, for whatever reason, the worker exits and Docker
            # removes the container. That holds even if this process is killed.
            created = api.create_container(
                image,
                limits.arguments,
                name=name,
                stdin_open=True,
                labels=[LABEL],
                environment={"HOME": "/work"} | (NO_PROXIES if podman else {}),
                use_config_proxy=False,
                host_config=api.create_host_config(**confinement(limits, podman=podman)),
            )
            require_limits(created.get("Warnings") or [])
            attached = api.attach_socket(name, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
            with open_pipe(attached) as pipe:
                api.start(name)
                yield pipe
        except EOFError as error:
            if died_for_lack_of_memory(api, name):
                raise MemoryError("the container ran out of memory") from error
            raise
        finally:
            remove(api, name)


def died_for_lack_of_memory(api: Api, name: str) -> bool:
    """The container removes itself, so only the engine's recent events can say."""
    about = {"container": name, "event": ["oom", "kill"]}
    try:
        # By the engine's clock, which may be behind ours: the list ends only at that time.
        now = datetime.fromisoformat(api.info()["SystemTime"]).timestamp()
        events = api.events(since=1, until=f"{now:.6f}", filters=about, decode=True)
        return [event["Action"] for event in events][-1:] == ["oom"]
    except OSError:  # the engine has gone too
        return False


def require_limits(warnings: list[str]) -> None:
    """An engine that cannot enforce a limit only warns, and would run the container without it."""
    if discarded := [warning for warning in warnings if "discarded" in warning]:
        raise DockerProblem("unusable", f"Docker cannot enforce the limits: {' '.join(discarded)}")


def require_cgroups(info: dict[str, Any]) -> None:
    """Podman drops a limit without even a warning."""
    rootless_v1 = info.get("Rootless") and info.get("CgroupVersion") == "1"
    if rootless_v1 or not (info.get("MemoryLimit") and info.get("PidsLimit")):
        raise DockerProblem("unusable", "Docker cannot enforce the limits: Podman needs cgroup v2.")


@contextmanager
def open_pipe(attached: Any) -> Iterator[Pipe]:
    """Uses only what Unix sockets, TCP, TLS, SSH channels and Windows named pipes all have."""
    channel = getattr(attached, "_sock", attached)
    channel.settimeout(None)
    # The HTTP response that was upgraded to this channel keeps it open too.
    with closing(channel), closing(attached._response), closing(channel.makefile("rb")) as reader:
        yield Pipe(Stdout(reader).read, channel.sendall, lambda: channel.shutdown(socket.SHUT_RDWR))


class Stdout:
    """The worker's stdout, out of the stream in which Docker mixes it with stderr."""

    def __init__(self, reader: Any) -> None:
        self._reader = reader
        self._unread = 0
        self._complaint = b""

    def read(self, size: int) -> bytes:
        while not self._unread:
            try:
                header = read_exactly(self._reader.read, DOCKER_FRAME.size)
            except Exception as error:  # a named pipe ends with an error of its own
                complaint = self._complaint.decode("utf-8", "replace").strip()
                raise EOFError(complaint or "the container has stopped") from error
            stream, length = DOCKER_FRAME.unpack(header)
            if stream == DOCKER_STDOUT:
                self._unread = length
            else:
                self._complaint += read_exactly(self._reader.read, length)
        data: bytes = self._reader.read(min(size, self._unread))
        self._unread -= len(data)
        return data


def remove(api: Api, name: str) -> None:
    from docker.errors import APIError

    # Either the container is not there, or the engine has gone and taken it along.
    with suppress(OSError):
        try:
            api.remove_container(name, force=True)
        except APIError as error:
            if error.status_code == 409:  # it is removing itself
                wait_until_gone(api, name)


def wait_until_gone(api: Api, name: str) -> None:
    """By asking. Docker's own wait is for an event, which may have just passed."""
    from docker.errors import NotFound

    deadline = time.monotonic() + REMOVAL_SECONDS
    with suppress(NotFound):
        while time.monotonic() < deadline:
            api.inspect_container(name)
            time.sleep(0.02)


def remove_abandoned(api: Api) -> None:
    """A container removes itself only once started, and its owner may be killed just before."""
    for container in api.containers(all=True, filters={"label": LABEL, "status": "created"}):
        if time.time() - container["Created"] > ABANDONED_SECONDS:
            remove(api, container["Id"])
