"""A pytest plug-in: nbval's kernels run on the mock, under a network guard, among hostile settings.

pyproject.toml loads it, for `pytest notebooks` reads no conftest.py under tests/.
"""

import os
import socket
import tempfile
from pathlib import Path
from unittest import mock

import pytest

PROXIES = (
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "http_proxy",
    "https_proxy",
    "OPENAI_PROXY",
    "ANTHROPIC_PROXY",
)
BASE_URLS = (
    *("OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"),
    *("LANGSMITH_ENDPOINT", "LANGCHAIN_ENDPOINT"),
)
KEYS = (
    *("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    *("LANGSMITH_API_KEY", "LANGCHAIN_API_KEY"),
)


class Guard:
    """The environment for a guarded Python, and the record of what that Python was refused."""

    def __init__(self):
        self.folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.record = Path(self.folder.name, "record.txt")
        self.record.touch()
        self.lines_seen = 0
        # Every hostile setting points here, and the guard refuses this port too.
        self.decoy = socket.create_server(("127.0.0.1", 0))
        self.decoy_port = self.decoy.getsockname()[1]

    def environment(self):
        decoy = f"127.0.0.1:{self.decoy_port}"
        paths = [Path(__file__).with_name("guard"), os.environ.get("PYTHONPATH")]
        return {
            **os.environ,
            **dict.fromkeys(PROXIES + BASE_URLS, f"http://{decoy}"),
            **dict.fromkeys(("ALL_PROXY", "all_proxy"), f"socks5://{decoy}"),
            **dict.fromkeys(("NO_PROXY", "no_proxy"), ""),
            **dict.fromkeys(KEYS, "dummy-key"),
            **dict.fromkeys(("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"), "true"),
            "COURSE_LLM": "mock",
            "COURSE_PROGRESS": "off",
            "COURSE_RECORDINGS": "off",  # the saved outputs are those of the shipped runs
            "IPYTHONDIR": self.folder.name,  # without the user's own start-up files
            "PYTHONPATH": os.pathsep.join(str(path) for path in paths if path),
            "OFFLINE_RECORD": str(self.record),
            "OFFLINE_DECOY_PORT": str(self.decoy_port),
        }

    def check(self):
        """Fail if anything was refused since the last check, or if nothing was watching."""
        lines = self.record.read_text(encoding="utf-8").splitlines()
        refused = {line for line in lines[self.lines_seen :] if line != "armed"}
        self.lines_seen = len(lines)
        if not lines:
            pytest.fail("The offline guard was never loaded.", pytrace=False)
        if refused:
            pytest.fail(
                f"Not offline: {', '.join(sorted(refused))}. (Port {self.decoy_port} is where the "
                "dummy proxy, base URL and LangSmith variables point.)",
                pytrace=False,
            )

    def close(self):
        self.decoy.close()
        self.folder.cleanup()


GUARD = pytest.StashKey[Guard]()


@pytest.fixture
def guard():
    guard = Guard()
    yield guard
    guard.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    notebook = item.parent
    if item.path.suffix != ".ipynb":
        return (yield)
    if GUARD not in notebook.stash:
        notebook.stash[GUARD] = Guard()
        item.config.add_cleanup(notebook.stash[GUARD].close)
    # nbval starts the kernel while it sets up a notebook's first cell.
    with mock.patch.dict(os.environ, notebook.stash[GUARD].environment()):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    # The last cell's teardown stops the kernel, so what is sent at exit counts too.
    result = yield
    if GUARD in item.parent.stash:
        item.parent.stash[GUARD].check()
    return result
