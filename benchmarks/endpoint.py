"""What the endpoint costs: to import, to start, for a request, and as runs grow.

pip install mockllm    # the rival; its lines are left out without it
python -m benchmarks endpoint
"""

import importlib.util
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import product, repeat
from pathlib import Path
from typing import Any

import openai

from benchmarks.timing import medians, report
from course_lib import Planner, Script, ToolCall, connect
from course_lib.agent import Agent, Limits
from course_lib.tools import calculator, get_weather, tool

TASK = "What is the weather in Oslo?"
ASK: dict[str, Any] = {
    "model": "mock",
    "messages": [{"role": "user", "content": TASK}],
    "tools": [get_weather.openai(), calculator.openai()],
}
FIRST_ANSWER = f".chat.completions.create(**{ASK!r})"


@contextmanager
def server(arguments: Callable[[str], list[str]], folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, *arguments(str(port))], cwd=folder, **quiet) as process:
        try:
            for _ in range(300):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()


def python(code: str) -> Callable[[], object]:
    environment = os.environ | {"COURSE_LLM": "mock", "no_proxy": "*"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return partial(subprocess.check_output, [sys.executable, "-c", code], env=environment)


def start_up(canned_url: str) -> Iterator[bool]:
    imports = medians({name: python(f"import {name}") for name in ("course_lib", "openai")}, 7)
    yield report(
        "import course_lib", imports["course_lib"], "import openai", imports["openai"], 0.1
    )
    ours = python(f"from course_lib import connect; connect().openai(){FIRST_ANSWER}")
    alone = python(
        f"import openai; openai.OpenAI(base_url={canned_url!r}, api_key='x'){FIRST_ANSWER}"
    )
    first = medians({"ours": ours, "alone": alone}, 21)
    yield report("Fresh process to an answer", first["ours"], "the SDK alone", first["alone"], 1.1)


def requests(urls: dict[str, str]) -> Iterator[bool]:
    clients = {"ours": connect(Planner(), max_requests=None).openai()}
    for name, url in urls.items():
        http = openai.DefaultHttpxClient(trust_env=False)
        clients[name] = openai.OpenAI(base_url=url, api_key="x", http_client=http)

    def ask(client: openai.OpenAI, stream: bool, tasks: Iterator[str]) -> object:
        request = ASK | {"messages": [{"role": "user", "content": next(tasks)}]}
        create = client.chat.completions.create
        return list(create(**request, stream=True)) if stream else create(**request)

    def timed(stream: bool, tasks: Callable[[], Iterator[str]]) -> dict[str, float]:
        return medians({name: partial(ask, c, stream, tasks()) for name, c in clients.items()}, 500)

    for what, stream in (("A request", False), ("A streamed request", True)):
        times = timed(stream, partial(repeat, TASK))
        for name in urls:
            yield report(what, times["ours"], name, times[name], 1 if name == "mockllm" else 1.5)
    times = timed(False, new_tasks)
    for name in urls:
        target = 0.9 if name == "mockllm" else 1.5
        yield report("The first request of a new task", times["ours"], name, times[name], target)


def new_tasks() -> Iterator[str]:
    return (TASK.replace("Oslo", "O" + "".join(rest)) for rest in product("aeilnorstu", repeat=3))


def per_megabyte(steps: int, result_size: int) -> float:
    """Seconds for each MB that a run sends, the display of its trace included."""
    page = tool(name="page")(lambda number: f"{number} ".ljust(result_size, "x"))
    script = Script(*(ToolCall("page", {"number": n}) for n in range(steps)), "Done.")
    llm = connect(script, max_requests=None, context_window=10**9)
    agent = Agent(llm.openai(), "mock", [page], limits=Limits(max_steps=None))
    start = time.perf_counter()
    assert agent.run("Read every page.").ok and llm.trace._repr_html_()
    seconds = time.perf_counter() - start
    return seconds / sum(len(json.dumps(exchange.raw_request)) for exchange in llm.trace) * 1e6


def growth() -> Iterator[bool]:
    small = min(per_megabyte(30, 1000) for _ in range(3))
    yield report("300 steps, per MB sent", per_megabyte(300, 1000), "30 steps", small, 1)
    yield report("10 kB results, per MB sent", per_megabyte(30, 10_000), "1 kB results", small, 1)


def main() -> int:
    with tempfile.TemporaryDirectory() as name, ExitStack() as servers:
        folder = Path(name)
        # The canned server sends the very bytes that the mock does, so the SDK has as much to read.
        create = connect(Planner()).openai().chat.completions.with_raw_response.create
        (folder / "plain").write_bytes(create(**ASK).http_response.read())
        (folder / "stream").write_bytes(create(**ASK, stream=True).http_response.read())
        script = str(Path(__file__).with_name("canned.py"))
        commands = {"a canned reply": lambda port: [script, port, "plain", "stream"]}
        if importlib.util.find_spec("mockllm"):
            replies = {
                "responses": {},
                "defaults": {"unknown_response": "I will call get_weather."},
            }
            (folder / "responses.yml").write_text(json.dumps(replies), encoding="utf-8")
            uvicorn = ["-m", "uvicorn", "mockllm.server:app", "--host", "127.0.0.1", "--port"]
            commands["mockllm"] = lambda port: [*uvicorn, port]
        urls = {
            name: servers.enter_context(server(make, folder)) for name, make in commands.items()
        }
        held = [*start_up(urls["a canned reply"]), *requests(urls), *growth()]
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
