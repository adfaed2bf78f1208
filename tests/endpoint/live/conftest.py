import os

import pytest

from course_lib.endpoint.live import provider, variables
from course_lib.endpoint.live.settings import NAMES
from course_lib.endpoint.live.token_cap import TOKEN_CAP
from tests.endpoint.live.standins import KEY, StandIn, answer


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A project whose kernel runs in work/, out of reach of the developer's own settings."""
    folder = tmp_path / "project"
    (folder / "work").mkdir(parents=True)
    (folder / "start.py").touch()
    monkeypatch.chdir(folder / "work")
    monkeypatch.setattr(variables, "_CHECKOUT", folder)
    for name in [*NAMES, *(name for name in os.environ if name.lower().endswith("_proxy"))]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(TOKEN_CAP, "spent", 0)
    provider._known_model.cache_clear()
    return folder


@pytest.fixture
def stand_in():
    started = []

    def start(behave=answer):
        started.append(StandIn(behave))
        return started[-1]

    yield start
    for server in started:
        server.close()


@pytest.fixture
def live(stand_in, monkeypatch):
    """Starts a stand-in, and makes it the provider."""

    def start(name="openai", behave=answer, path="", **settings):
        server = stand_in(behave)
        given = {"COURSE_LLM": name, "LLM_BASE_URL": server.url + path, "LLM_API_KEY": KEY}
        for variable, value in (given | settings).items():
            monkeypatch.setenv(variable, value)
        return server

    return start
