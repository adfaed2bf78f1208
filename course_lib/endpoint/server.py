"""The HTTP server, on the loopback address only."""

import contextlib
import socket
import socketserver
import sys
import time
from collections.abc import Callable, Iterable
from http import HTTPStatus
from typing import Any

from course_lib import wire
from course_lib.conversation import ProtocolName, ProviderError
from course_lib.endpoint.answer import Answer, error_answer
from course_lib.endpoint.route import Route

MAX_BODY = 32_000_000
MAX_HEAD = 65_536
_READ_TIMEOUT = 10
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class Server(socketserver.ThreadingTCPServer):
    """`find_route` gets the part of a path before `/v1`, and gives the Route that lives there."""

    daemon_threads = True
    started = False
    request_queue_size = 256
    allow_reuse_address = sys.platform != "win32"  # Windows would share a port that is in use

    def __init__(self, port: int, find_route: Callable[[str], Route | None]) -> None:
        self.find_route = find_route
        super().__init__(("127.0.0.1", port), _Handler)
        self.port: int = self.server_address[1]

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a client may hang up at any time
            super().handle_error(request, client_address)


class _Handler(socketserver.StreamRequestHandler):
    server: Server
    disable_nagle_algorithm = True  # else every answer waits 40 ms
    command = ""
    close_connection = False

    def handle(self) -> None:
        while not self.close_connection and self.rfile.peek(1):  # type: ignore[attr-defined]
            try:
                self._read_head()
            except ValueError:
                message = "This is not an HTTP/1.1 request with under 64 kB of headers."
                self._send_and_close(
                    error_answer("chat", ProviderError("invalid_request", message))
                )
            else:
                self._serve()

    def _read_head(self) -> None:
        """http.server would read the headers as an email, which slows a mock request by a tenth."""
        room = MAX_HEAD - len(line := self.rfile.readline(MAX_HEAD))
        self.command, self.path, version = line.decode("latin-1").split()
        self.headers: dict[str, str] = {}
        while (line := self.rfile.readline(room)) not in (b"\r\n", b"\n"):
            name, value = line.decode("latin-1").split(":", 1)  # also fails if the head is cut off
            self.headers[name.lower()] = value.strip()
            room -= len(line)
        wish = self.headers.get("connection", "").lower()
        self.close_connection = version != "HTTP/1.1" or wish == "close"
        if self.headers.get("expect", "").lower() == "100-continue":  # curl, for a large body
            self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def _serve(self) -> None:
        protocol, prefix = self._locate()
        try:
            raw = self._read_body()
        except ProviderError as error:
            self._send_and_close(error_answer(protocol, error))
            return
        route = None if prefix is None else self.server.find_route(prefix)
        if route and self.command == "POST":
            answer = route.answer(protocol, raw, self.headers)
            try:
                self._send(answer)
            finally:
                if answer.on_close:
                    answer.on_close()
        else:
            self._send(error_answer(protocol, self._not_found(prefix)))

    def _locate(self) -> tuple[ProtocolName, str | None]:
        """`/v1` is optional, so that one base URL suits both SDKs."""
        path = self.path.partition("?")[0].rstrip("/")
        for name, protocol in wire.PROTOCOLS.items():
            if path.endswith(protocol.PATH):
                return name, path.removesuffix(protocol.PATH).removesuffix("/v1")
        anthropic = "anthropic-version" in self.headers or "x-api-key" in self.headers
        return "anthropic" if anthropic or "/messages" in path else "chat", None

    def _not_found(self, prefix: str | None) -> ProviderError:
        advice = "POST to /v1/messages, /v1/chat/completions or /v1/responses."
        if prefix and prefix.endswith("/v1"):
            advice = "Take /v1 off the base URL: the Anthropic SDK adds it."
        elif prefix and self.command == "POST":
            advice = "Check the base URL. One from connect() lasts while you keep that connection."
        return ProviderError("not_found", f"Not found: {self.command} {self.path[:200]}. {advice}")

    def _read_body(self) -> bytes:
        self.connection.settimeout(_READ_TIMEOUT)
        try:
            if "chunked" in self.headers.get("transfer-encoding", "").lower():
                return self._read_chunks()
            return self._read(int(self.headers.get("content-length", 0)), room=MAX_BODY)
        except (ValueError, TimeoutError):
            message = "The request body does not have the length that its headers give."
            raise ProviderError("invalid_request", message) from None
        finally:
            self.connection.settimeout(None)

    def _read(self, length: int, room: int) -> bytes:
        if length > room:
            raise ProviderError("too_large", "The request exceeds the maximum size of 32 MB.")
        if length < 0 or len(data := self.rfile.read(length)) < length:
            raise ValueError(length)
        return data

    def _read_chunks(self) -> bytes:
        body = bytearray()
        while length := int(self.rfile.readline(100).partition(b";")[0], 16):
            body += self._read(length, room=MAX_BODY - len(body))
            self.rfile.readline(100)
        while self.rfile.readline(1000).strip():  # trailers
            pass
        return bytes(body)

    def _send(self, answer: Answer) -> None:
        if not self._pause(answer.delay) or not answer.status:
            self.close_connection = True
            return
        if answer.stream is None:
            framing = {"content-type": "application/json", "content-length": str(len(answer.body))}
        else:
            framing = {"content-type": "text/event-stream", "transfer-encoding": "chunked"}
        lines = [f"HTTP/1.1 {answer.status} {_PHRASES.get(answer.status, 'Error')}"]
        lines += [f"{name}: {value}" for name, value in (framing | answer.headers).items()]
        head = "\r\n".join([*lines, "", ""]).encode("latin-1", "replace")
        self.wfile.write(head if self.command == "HEAD" else head + answer.body)
        if answer.stream is not None:
            self._send_stream(answer.stream)

    def _send_stream(self, stream: Iterable[bytes | float]) -> None:
        for item in stream:
            if isinstance(item, bytes):
                if item:
                    self.wfile.write(b"%x\r\n%b\r\n" % (len(item), item))
            elif not self._pause(item):
                self.close_connection = True
                return
        self.wfile.write(b"0\r\n\r\n")

    def _pause(self, seconds: float) -> bool:
        """Wait, unless the client gives up first. Says whether it is still there."""
        if not seconds:
            return True
        self.connection.settimeout(seconds)
        try:
            return bool(self.connection.recv(1, socket.MSG_PEEK))
        except TimeoutError:
            return True
        finally:
            self.connection.settimeout(None)

    def _send_and_close(self, answer: Answer) -> None:
        self.close_connection = True
        self._send(Answer(answer.status, answer.body, headers={"connection": "close"}))
        # Closing with unread input resets the connection, and the client would lose the answer.
        deadline = time.monotonic() + _READ_TIMEOUT
        with contextlib.suppress(OSError):
            self.connection.shutdown(socket.SHUT_WR)
            self.connection.settimeout(1)
            while time.monotonic() < deadline and self.connection.recv(1 << 20):
                pass
