"""A container for a confined worker's checks, where its own sandbox would be Monty.

Monty lacks much of Python, and would fail an answer that is right on the learner's Docker. The
worker never reaches the engine: the supervisor starts the usual container, and passes bytes on.
"""

import contextlib
import os
import socket
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace

from course_lib.sandbox.box import BACKENDS
from course_lib.sandbox.container import launch_container
from course_lib.sandbox.protocol import Pipe
from course_lib.sandbox.result import Limits, SandboxError

LIMITS = Limits(256 * 2**20, 100_000)  # a Sandbox's defaults, whatever the worker asks for
MAX_AT_ONCE = 4
_CHUNK = 2**16


@contextlib.contextmanager
def lending() -> Iterator[int]:
    """The supervisor's side. Gives the descriptor that the worker is to inherit."""
    ours, theirs = socket.socketpair()
    desk = threading.Thread(target=_take_requests, args=[ours], daemon=True)
    desk.start()
    with ours, theirs:
        try:
            yield theirs.fileno()
        finally:
            with contextlib.suppress(OSError):
                ours.shutdown(socket.SHUT_RDWR)
            desk.join(30)


def _take_requests(desk: socket.socket) -> None:
    """A request is a socket, on which the container is then spoken to."""
    loans: list[threading.Thread] = []
    while (request := socket.recv_fds(desk, 1, 1))[0]:
        loans = [loan for loan in loans if loan.is_alive()]
        for descriptor in request[1]:
            if len(loans) < MAX_AT_ONCE:
                loans.append(threading.Thread(target=_lend, args=[descriptor], daemon=True))
                loans[-1].start()
            else:
                os.close(descriptor)
    for loan in loans:
        loan.join()


def _lend(descriptor: int) -> None:
    """Any failure closes the channel, which is how the worker learns of it."""
    with (
        contextlib.suppress(Exception),
        socket.socket(fileno=descriptor) as channel,
        launch_container(LIMITS) as pipe,
    ):

        def pass_requests_on() -> None:
            with contextlib.suppress(Exception):
                _relay(channel.recv, pipe.write)
            with contextlib.suppress(Exception):
                pipe.cut()

        channel.sendall(b"+")
        threading.Thread(target=pass_requests_on, daemon=True).start()
        try:
            _relay(pipe.read, channel.sendall)
        finally:
            channel.shutdown(socket.SHUT_RDWR)


def _relay(read: Callable[[int], bytes], write: Callable[[bytes], object]) -> None:
    while data := read(_CHUNK):
        write(data)


class Borrower:
    """The worker's side."""

    def __init__(self, descriptor: int) -> None:
        self._desk = socket.socket(fileno=descriptor)
        self.was_refused = False

    @contextlib.contextmanager
    def borrowing(self) -> Iterator[None]:
        """Meanwhile, `Sandbox()` tries a borrowed container first."""
        docker, self.was_refused = BACKENDS["docker"], False
        BACKENDS["docker"] = replace(docker, launch=self._launch)
        os.environ["COURSE_SANDBOX"] = "auto"
        try:
            yield
        finally:
            BACKENDS["docker"], os.environ["COURSE_SANDBOX"] = docker, "monty"

    def _launch(self, limits: Limits) -> contextlib.AbstractContextManager[Pipe]:
        ours, theirs = socket.socketpair()
        with theirs:
            if limits == LIMITS:
                socket.send_fds(self._desk, [b"?"], [theirs.fileno()])
        if not ours.recv(1):
            ours.close()
            self.was_refused = True
            raise SandboxError("The grader has no container to lend.")
        return _as_pipe(ours)


@contextlib.contextmanager
def _as_pipe(channel: socket.socket) -> Iterator[Pipe]:
    with channel:
        yield Pipe(channel.recv, channel.sendall, lambda: channel.shutdown(socket.SHUT_RDWR))
