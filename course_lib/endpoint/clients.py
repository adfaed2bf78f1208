"""HTTP clients for the SDKs that go straight to the endpoint, whatever the environment says."""

import os
import ssl
from collections import deque
from collections.abc import Iterator
from functools import cache

import httpx2

from course_lib.endpoint.answer import CAP_HEADER, CapReached, NotRecorded

MAX_IDLE = 8
# All clients share their sockets, so re-running a cell opens no more.
_idle: deque[httpx2.HTTPTransport] = deque()
if hasattr(os, "register_at_fork"):  # on a shared socket, processes read each other's replies
    os.register_at_fork(after_in_child=_idle.clear)


def http_client(route: object) -> httpx2.Client:
    hooks = {"response": [CapHook(route).check]}
    return httpx2.Client(transport=LendingTransport(), trust_env=False, event_hooks=hooks)


def async_http_client(route: object) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        verify=no_certificates(),
        trust_env=False,
        # A kept connection belongs to one event loop, and would fail in the next.
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
        event_hooks={"response": [CapHook(route).check_async]},
    )


class CapHook:
    """Raises CapReached. Clients hold their route through it, which keeps the address alive."""

    def __init__(self, route: object) -> None:
        self._route = route

    def check(self, response: httpx2.Response) -> None:
        if CAP_HEADER in response.headers:
            response.read()
            kind = NotRecorded if response.headers[CAP_HEADER] == "recording" else CapReached
            raise kind(response.json()["error"]["message"])

    async def check_async(self, response: httpx2.Response) -> None:
        if CAP_HEADER in response.headers:
            await response.aread()
            self.check(response)


@cache
def no_certificates() -> ssl.SSLContext:
    # The endpoint speaks plain HTTP, and loading certificates takes longer than ten requests.
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class LendingTransport(httpx2.BaseTransport):
    """Lends each request a pool to itself, and takes back only those that ended cleanly.

    One pool for all would be simpler. But an interrupt can leave a pool's lock held, and every
    other thread's requests would then wait until the kernel is restarted.
    """

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            pool = _idle.pop()
        except IndexError:
            pool = httpx2.HTTPTransport(verify=no_certificates(), trust_env=False)
        response = pool.handle_request(request)
        assert isinstance(response.stream, httpx2.SyncByteStream)
        response.stream = _Body(response.stream, pool)
        return response


class _Body(httpx2.SyncByteStream):
    def __init__(self, stream: httpx2.SyncByteStream, pool: httpx2.HTTPTransport) -> None:
        self._stream, self._pool = stream, pool
        self._read_whole = False

    def __iter__(self) -> Iterator[bytes]:
        yield from self._stream
        self._read_whole = True

    def close(self) -> None:
        # Reset first: if this close is interrupted, a second one must not hand the pool on.
        reusable, self._read_whole = self._read_whole, False
        self._stream.close()  # which also closes a socket that was not read to the end
        if reusable and len(_idle) < MAX_IDLE:
            _idle.append(self._pool)
        elif reusable:
            self._pool.close()
