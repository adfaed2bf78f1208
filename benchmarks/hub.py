"""A class on a real JupyterHub on loopback: time and memory per learner, and that none mix.

    python -m benchmarks.hub --learners 30
    python -m benchmarks.hub --learners 2 --tls    over HTTPS, with a self-signed certificate

Linux only. It runs hub/jupyterhub_config.py, except that a token replaces the log-in and the
simple spawner replaces Unix accounts. JupyterHub goes into a virtual environment of its own.
"""

import argparse
import contextlib
import json
import os
import secrets
import shutil
import socket
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil
import requests
from websockets.sync.client import connect

ROOT = Path(__file__).resolve().parents[1]
PATIENCE = 900
SELF_SIGNED = (
    "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=hub -addext subjectAltName=IP:127.0.0.1"
)
CONFIG = """
load_subconfig({shipped!r})
c.JupyterHub.authenticator_class = "null"
c.JupyterHub.spawner_class = "simple"
c.SimpleLocalProcessSpawner.home_dir_template = {homes!r}
c.Spawner.args = [*c.Spawner.args, "--allow-root"]
c.JupyterHub.bind_url = "{url}"
c.JupyterHub.hub_port = {ports[1]}
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{ports[2]}"
c.JupyterHub.services = [dict(name="benchmark", api_token={token!r})]
c.JupyterHub.load_roles = [
    dict(name="benchmark", services=["benchmark"], scopes=["admin:users", "servers", "tokens"])
]
"""
# Opened before the chapter and read after every learner has finished it.
SIGN = """
from course_lib import Planner as _Planner, connect as _connect
_own = _connect(_Planner())
def _sign():
    message = dict(role="user", content={mark!r})
    _own.anthropic().messages.create(model="mock", max_tokens=99, messages=[message])
_sign()
"""
READ = """
import json as _json
_sign()
print(_json.dumps([_own.base_url, [one.request.messages[0].text for one in _own.trace]]))
"""


@dataclass
class Learner:
    name: str
    http: requests.Session = field(default_factory=requests.Session)
    seconds: dict[str, float] = field(default_factory=dict)
    megabytes: dict[str, float] = field(default_factory=dict)
    kernels: list[str] = field(default_factory=list)


def call(http: requests.Session, method: str, url: str, **options: Any) -> Any:
    http.trust_env = False  # no proxy
    response = http.request(method, url, timeout=PATIENCE, **options)
    response.raise_for_status()
    return response.json() if response.content else None


def wait_for(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with contextlib.suppress(requests.RequestException):
            if condition():
                return
        time.sleep(0.5)
    raise TimeoutError(what)


def install(venv: Path) -> None:
    if not (venv / "bin" / "jupyterhub").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        pins = ["-r", "requirements.txt", "-r", "hub/requirements.txt"]
        subprocess.run([venv / "bin" / "pip", "install", "-q", *pins], cwd=ROOT, check=True)


@dataclass
class Hub:
    url: str
    http: requests.Session
    process: psutil.Popen
    folder: Path
    tls: ssl.SSLContext | None

    def start_server(self, learner: Learner) -> None:
        user = f"{self.url}/hub/api/users/{learner.name}"
        call(self.http, "POST", user)
        token = call(self.http, "POST", f"{user}/tokens")["token"]
        learner.http.headers["Authorization"] = f"token {token}"
        learner.http.verify = self.http.verify
        # The hub answers 429 while too many others are starting.
        wait_for("a turn to start", lambda: call(self.http, "POST", f"{user}/server") is None)

        def is_ready() -> bool:
            if not (servers := call(self.http, "GET", user)["servers"]):
                raise RuntimeError("the server did not start")
            return bool(servers[""]["ready"])

        wait_for("the server", is_ready)

    def execute(self, learner: Learner, kernel: str, cells: list[str]) -> str:
        """Run `cells` as a browser would, and return what they printed."""
        url = f"ws{self.url[4:]}/user/{learner.name}/api/kernels/{kernel}/channels"
        headers = {"Authorization": learner.http.headers["Authorization"]}
        options = {"proxy": None, "open_timeout": PATIENCE, "max_size": None, "ping_interval": None}
        printed = ""
        with connect(url, additional_headers=headers, ssl=self.tls, **options) as channel:
            for code in cells:
                asked = uuid.uuid4().hex
                header = {"msg_id": asked, "msg_type": "execute_request", "version": "5.3"}
                header |= {"session": kernel, "username": learner.name}
                content = {"code": code, "silent": False, "allow_stdin": False}
                message = {"header": header, "parent_header": {}, "metadata": {}}
                channel.send(json.dumps(message | {"content": content, "channel": "shell"}))
                while True:
                    reply = json.loads(channel.recv(PATIENCE))
                    kind, said = reply["header"]["msg_type"], reply["content"]
                    if reply["parent_header"].get("msg_id") != asked:
                        continue
                    if kind == "error":
                        raise RuntimeError(f"{said['ename']}: {said['evalue']} in {code[:60]!r}")
                    printed += said["text"] if kind == "stream" else ""
                    if said.get("execution_state") == "idle":
                        break
        return printed

    def megabytes(self) -> dict[str, float]:
        """Resident memory: the hub with its proxy, and each server with all that it started."""
        sizes = {"hub": self.process.memory_info().rss / 1e6}
        for child in self.process.children():
            with contextlib.suppress(psutil.Error):
                home = Path(child.cwd())
                name = home.name if home.parent.name == "homes" else "hub"
                family = [child, *child.children(recursive=True)]
                sizes[name] = sizes.get(name, 0) + sum(p.memory_info().rss for p in family) / 1e6
        return sizes


@contextlib.contextmanager
def running_hub(venv: Path, tls: bool) -> Iterator[Hub]:
    with contextlib.ExitStack() as stack:
        free = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        ports = [server.getsockname()[1] for server in free]
    folder, token = Path(tempfile.mkdtemp(prefix="course-hub-")).resolve(), secrets.token_hex(16)
    shipped, homes = ROOT / "hub" / "jupyterhub_config.py", folder / "homes" / "{username}"
    url = f"{'https' if tls else 'http'}://127.0.0.1:{ports[0]}"
    config = CONFIG.format(
        shipped=str(shipped), homes=str(homes), url=url, ports=ports, token=token
    )
    environment = {"PATH": f"{venv / 'bin'}:{os.defpath}", "HOME": str(folder), "LANG": "C.UTF-8"}
    certificate, key = str(folder / "certificate.pem"), str(folder / "key.pem")
    if tls:
        make = [*SELF_SIGNED.split(), "-out", certificate, "-keyout", key]
        subprocess.run(make, check=True, capture_output=True)
        environment |= {"COURSE_HUB_CERT": certificate, "COURSE_HUB_KEY": key}
    (folder / "config.py").write_text(config, encoding="utf-8")
    with (folder / "log").open("wb") as log:
        process = psutil.Popen(
            [venv / "bin" / "jupyterhub", "-f", "config.py"],
            cwd=folder,
            env=environment,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    trust = ssl.create_default_context(cafile=certificate) if tls else None
    hub = Hub(url, requests.Session(), process, folder, trust)
    hub.http.verify = certificate if tls else True
    hub.http.headers["Authorization"] = f"token {token}"
    try:
        up = f"{hub.url}/hub/api/"
        wait_for("the hub", lambda: process.poll() is not None or call(hub.http, "GET", up))
        yield hub
    except Exception:
        print((folder / "log").read_text(encoding="utf-8", errors="replace")[-3000:])
        raise
    finally:
        if process.poll() is None:
            family = [process, *process.children(recursive=True)]
            process.terminate()
            for survivor in psutil.wait_procs(family, timeout=30)[1]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    survivor.kill()
        shutil.rmtree(folder, ignore_errors=True)


def attend(hub: Hub, learner: Learner, chapters: list[str]) -> None:
    """Log in and run each chapter from the learner's own copy. Kernels stay, as open tabs do."""
    started, api = time.monotonic(), f"{hub.url}/user/{learner.name}/api"
    hub.start_server(learner)
    learner.seconds["server starts"] = time.monotonic() - started
    learner.megabytes["server alone"] = hub.megabytes().get(learner.name, 0)
    for chapter in chapters:
        started = time.monotonic()
        cells = call(learner.http, "GET", f"{api}/contents/work/{chapter}")["content"]["cells"]
        kernel = call(learner.http, "POST", f"{api}/kernels", json={"path": "work"})["id"]
        learner.kernels.append(kernel)
        code = [cell["source"] for cell in cells if cell["cell_type"] == "code"]
        hub.execute(learner, kernel, [SIGN.format(mark=f"{learner.name} {kernel}"), *code])
        learner.seconds[f"chapter {chapter[:2]}"] = time.monotonic() - started


def crossings(hub: Hub, learners: list[Learner]) -> Iterator[str]:
    ports = []
    for position, learner in enumerate(learners):
        for kernel in learner.kernels:
            address, texts = json.loads(hub.execute(learner, kernel, [READ]))
            ports.append(address.split("/")[2])
            if texts != [f"{learner.name} {kernel}"] * 2:
                yield f"{learner.name}'s trace holds {texts}"
        if (neighbour := learners[position - 1]) is not learner:
            url = f"{hub.url}/user/{neighbour.name}/api/contents"
            if learner.http.get(url, timeout=PATIENCE).status_code not in (403, 404):
                yield f"{neighbour.name}'s server did not refuse {learner.name}'s token"
    if len(set(ports)) < len(ports):
        yield f"kernels share a port: {sorted(ports)}"


def report(learners: list[Learner], peaks: dict[str, float]) -> None:
    print(f"\n{'Per learner':32}{'median':>8}{'most':>8}")
    columns = {f"{k}, s": [one.seconds[k] for one in learners] for k in learners[0].seconds}
    columns["server alone, MB"] = [one.megabytes["server alone"] for one in learners]
    columns["peak with its kernels, MB"] = [peaks[one.name] for one in learners]
    for name, values in columns.items():
        print(f"{name:32}{statistics.median(values):8.1f}{max(values):8.1f}")
    print(f"Hub and proxy: {peaks['hub']:.0f} MB. Peak of everything: {peaks['all']:.0f} MB.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--learners", type=int, default=30)
    parser.add_argument("--stagger", type=float, default=10, help="seconds between log-ins")
    parser.add_argument("--chapters", nargs="+", default=["01", "05"], metavar="NN")
    parser.add_argument("--venv", type=Path, help="keep JupyterHub here, for the next run")
    parser.add_argument("--tls", action="store_true", help="serve HTTPS")
    options = parser.parse_args()
    names = {path.name[:2]: path.name for path in (ROOT / "notebooks").glob("*.ipynb")}
    if options.learners < 1 or not names.keys() >= set(options.chapters):
        parser.error(f"give at least one learner, and chapters out of {sorted(names)}")
    chapters = [names[number] for number in options.chapters]
    learners = [Learner(f"learner{n:02}") for n in range(options.learners)]
    peaks: dict[str, float] = {}
    with tempfile.TemporaryDirectory(prefix="course-hub-venv-") as scratch:
        venv = (options.venv or Path(scratch)).resolve()
        install(venv)
        # The hub goes first on the way out, which ends the learners' threads too.
        with ThreadPoolExecutor(len(learners)) as pool, running_hub(venv, options.tls) as hub:
            started, futures = time.monotonic(), []
            while len(futures) < len(learners) or not all(future.done() for future in futures):
                due = time.monotonic() - started >= len(futures) * options.stagger
                if due and len(futures) < len(learners):
                    futures.append(pool.submit(attend, hub, learners[len(futures)], chapters))
                sizes = hub.megabytes()
                for name, size in (sizes | {"all": sum(sizes.values())}).items():
                    peaks[name] = max(peaks.get(name, 0), size)
                time.sleep(0.5)
            seconds = time.monotonic() - started
            errors = dict(zip((one.name for one in learners), futures, strict=True))
            faults = [f"{name}: {f.exception()!r}" for name, f in errors.items() if f.exception()]
            finished = [one for one in learners if not errors[one.name].exception()]
            faults += crossings(hub, finished)
    print(f"{len(finished)} of {len(learners)} learners finished, in {seconds:.0f} s.")
    print(f"{os.cpu_count()} cores; a log-in every {options.stagger:g} s.")
    if finished:
        report(finished, peaks)
    print("\n".join(faults) or "No failure, and no trace, port or token crossed.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
