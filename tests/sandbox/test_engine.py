"""Finding the engine, building the image, and the diagnoses, against engines that tests set up."""

import base64
import hashlib
import json
import os
import shutil
import socket
import socketserver
import sys
import tempfile
import threading
import uuid
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from course_lib.sandbox import Sandbox, SandboxError, container, engine, sources
from course_lib.sandbox.engine import docker_status
from course_lib.sandbox.result import Limits

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="These use Unix sockets.")


@pytest.fixture
def address(monkeypatch):
    """A socket path of our own as DOCKER_HOST. pytest's folders are too long for one."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/engine.sock")
        monkeypatch.setenv("PATH", folder)
        for name in ("COURSE_SANDBOX", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"):
            monkeypatch.delenv(name, raising=False)
        yield Path(folder, "engine.sock")


class EngineWithoutImages(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body = 500, {"message": "no route to the registry"}
        if self.path.endswith("/version"):
            status, body = 200, {"ApiVersion": "1.41"}
        elif "/images/" in self.path and self.path.endswith("/json"):
            status, body = 404, {"message": "No such image"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode("utf-8"))

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


def assert_diagnosis(state, advice):
    status = docker_status()
    assert (status.state, status.ok) == (state, False)
    assert advice in status.message
    with pytest.raises(SandboxError) as raised:
        Sandbox("docker")
    assert str(raised.value) == status.message


def test_not_installed(address):
    assert_diagnosis("not installed", "get-docker")


def test_not_running_with_the_command_installed(address):
    (address.parent / "docker").touch(mode=0o755)
    assert_diagnosis("not running", "Start Docker")


def test_not_running_with_its_socket_left_behind(address):
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(address))
    assert_diagnosis("not running", str(address))


def test_no_permission(address, unconfined):
    # Modes do not bind root, so the process that asks gives root up.
    ask = (
        "import os, docker, netrc\nfrom course_lib.sandbox.engine import docker_status\n"
        "if os.getuid() == 0: os.setuid(65534)\nprint(docker_status().state)"
    )
    with socket.socket(socket.AF_UNIX) as locked:
        locked.bind(str(address))
        locked.listen()
        address.chmod(0)
        assert unconfined(ask) == "no permission\n"


@pytest.mark.parametrize(("number", "state"), [(5, "no permission"), (2, "not installed")])
def test_windows_errors(address, number, state):
    error = RuntimeError("while fetching the version")
    error.__cause__ = type("error", (Exception,), {"winerror": number})()
    assert engine.connection_problem(error, "").status.state == state


def test_base_image_unavailable(address, monkeypatch):
    monkeypatch.setenv("DOCKER_CONFIG", str(address.parent))
    (address.parent / "config.json").write_text("{}", encoding="utf-8")
    with socketserver.UnixStreamServer(str(address), EngineWithoutImages) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            assert_diagnosis("base image unavailable", "no route to the registry")
        finally:
            server.shutdown()


@pytest.mark.parametrize("step", ["build", "create"])
@pytest.mark.parametrize("failure", [{"error": "no room"}, {"errorDetail": {"message": "no room"}}])
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_failed_pull_or_build_is_told_despite_a_missing_credential_helper(
    address, monkeypatch, step, failure
):
    sent = []

    class Failing(EngineWithoutImages):
        protocol_version = "HTTP/1.1"

        def end_headers(self):
            self.send_header("Connection", "close")
            super().end_headers()

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            sent.append(base64.urlsafe_b64decode(self.headers.get("X-Registry-Config", "")))
            line = json.dumps(failure if f"/{step}?" in self.path else {}).encode()
            self.send_response(200)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            self.wfile.write(b"%x\r\n%b\r\n0\r\n\r\n" % (len(line), line))

    monkeypatch.setenv("DOCKER_CONFIG", str(address.parent))
    login = {"other.invalid": {"auth": base64.b64encode(b"me:dummy-password").decode()}}
    config = json.dumps({"credsStore": "absent", "auths": login})
    (address.parent / "config.json").write_text(config, encoding="utf-8")
    with socketserver.UnixStreamServer(str(address), Failing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            with pytest.raises(SandboxError, match=r"(build: |unavailable \()no room"):
                Sandbox("docker")
        finally:
            server.shutdown()
    assert b"dummy-password" not in b"".join(sent)


def test_podman_gets_what_it_accepts_and_must_hold_the_limits():
    folders = container.confinement(Limits(2**28, 1000), podman=True)["tmpfs"]
    assert "nr_inodes" not in str(folders) and folders["/var/tmp"] == folders["/run"] == "ro"
    able = {"MemoryLimit": True, "PidsLimit": True, "Rootless": True, "CgroupVersion": "2"}
    container.require_cgroups(able)
    for lack in ({"CgroupVersion": "1"}, {"MemoryLimit": False}):
        with pytest.raises(SandboxError, match="cannot enforce"):
            container.require_cgroups(able | lack)


def test_auto_falls_back_and_says_why(address):
    with Sandbox() as box:
        assert box.backend in ("wasm", "monty")
        assert box.notice.startswith(f"Sandbox: {box.backend}")
        assert "Docker is not installed" in box.notice


@pytest.mark.parametrize("chosen_by", ["config", "variable"])
def test_the_active_context_is_used(engine_address, address, monkeypatch, chosen_by):
    config = address.parent
    monkeypatch.delenv("DOCKER_HOST")
    monkeypatch.delenv("DOCKER_CONTEXT", raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(config))
    for name, host in ("live", engine_address), ("dead", f"unix://{address}"):
        folder = config / "contexts" / "meta" / hashlib.sha256(name.encode()).hexdigest()
        folder.mkdir(parents=True)
        meta = {"Name": name, "Metadata": {}, "Endpoints": {"docker": {"Host": host}}}
        (folder / "meta.json").write_text(json.dumps(meta), encoding="utf-8")
    (config / "config.json").write_text('{"currentContext": "dead"}', encoding="utf-8")
    assert not docker_status().ok
    if chosen_by == "config":
        (config / "config.json").write_text('{"currentContext": "live"}', encoding="utf-8")
    else:
        monkeypatch.setenv("DOCKER_CONTEXT", "live")
    with Sandbox("docker") as box:
        assert box.run("print(1)").ok


def test_the_image_is_built_once_and_again_when_the_packaged_sources_change(
    api, monkeypatch, tmp_path, capsys
):
    original = engine.ensure_image(api)
    packaged = tmp_path / "data" / "sandbox"
    shutil.copytree(sources.sources_folder(), packaged)
    monkeypatch.setattr(sources, "PACKAGE", tmp_path)
    assert engine.image_tag() == original
    mark = uuid.uuid4().hex
    with (packaged / "Dockerfile").open("a", encoding="utf-8") as file:
        file.write(f"ENV MARK={mark}\n")
    capsys.readouterr()
    try:
        for builds in (True, False):
            with Sandbox("docker") as box:
                assert box.run("import os; print(os.environ['MARK'])").stdout == mark + "\n"
            assert ("Building the sandbox image" in capsys.readouterr().err) == builds
    finally:
        api.remove_image(engine.image_tag())


def test_the_worker_refuses_to_run_outside_a_container(unconfined):
    if not hasattr(os, "pidfd_open"):
        pytest.skip("The worker is for Linux.")
    code = (
        f"import sys\nsys.path.append({str(sources.sources_folder())!r})\n"
        "import worker\nworker.lock_down = lambda: sys.exit('went on')\n"
        "try: worker.main(1, 1)\nexcept SystemExit as reason: print(reason)"
    )
    assert "only as a container's first" in unconfined(code)
