"""Settings are read here, and nothing is sent."""

import os
import re
import subprocess
import sys
import typing
from pathlib import Path

import pytest

from course_lib import Planner, connect
from course_lib.cli import doctor
from course_lib.endpoint.live.address import api_roots, proxy_for
from course_lib.endpoint.live.settings import NAMES, PROVIDERS, read_settings, settings_from
from course_lib.endpoint.live.variables import SettingsError, Variable
from tests.endpoint.live.standins import KEY

URL = "http://127.0.0.1:9/v1"
CLEAN = f"COURSE_LLM=openai\nLLM_BASE_URL={URL}\nLLM_API_KEY={KEY}\nCHAT_MODEL=qwen3:8b\n"
ROOT = Path(__file__).resolve().parents[3]


def settings(**given):
    return settings_from({name: Variable(name, value) for name, value in given.items() if value})


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
        b"COURSE_LLM=mock\r\n" + CLEAN.replace("\n", "\r\n").encode("utf-16-le"),
        f"# 我的密钥\n{CLEAN}".encode("gbk"),
        CLEAN.replace("\n", " # clé…\n").encode("cp1252"),
        *(CLEAN.replace("\n", end).encode() for end in ("\r\n", "\r", "\r\r\n", " \u00a0\n\n")),
        *(re.sub("=(.*)", rf" = {q[0]}\1{q[1]}", CLEAN).encode() for q in ('""', "''", "“”")),
        re.sub(r"(?m)^(?=\w)", "  export ", CLEAN).encode(),
        CLEAN.replace("COURSE_LLM=openai", "course_llm=OpenAI").replace("/v1", "/").encode(),
        f"COURSE_LLM=mock\nnot a setting\n{CLEAN}OTHER='open".encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(data, project):
    (project / ".env").write_bytes(data)
    found = read_settings()
    assert (found.provider, found.model, found.key.value) == ("openai", "qwen3:8b", KEY)
    assert found.roots[0].geturl() == URL
    assert not set(NAMES) & set(os.environ)


def test_the_environment_wins_for_each_variable_and_then_the_nearest_file(project, monkeypatch):
    (project / ".env").write_text(CLEAN, encoding="utf-8")
    (project / "work" / ".env").write_text("CHAT_MODEL=near\nLLM_API_KEY=a\nLLM_BASE_URL=", "utf-8")
    assert read_settings().model == "near"
    monkeypatch.setenv("CHAT_MODEL", "from-the-environment")
    found = read_settings()
    assert (found.model, found.host) == ("from-the-environment", "127.0.0.1:9")
    for off in ("mock", "Mock ", ""):
        monkeypatch.setenv("COURSE_LLM", off)
        assert read_settings() is None


def test_an_installed_course_finds_the_file_above_work(project, monkeypatch):
    (project / "start.py").unlink()
    (project / ".env").write_text(CLEAN, encoding="utf-8")
    (project / "work" / "week 1" / ".env").mkdir(parents=True)  # a virtual environment
    monkeypatch.chdir(project / "work" / "week 1")
    assert read_settings().model == "qwen3:8b"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no sticky folders")
def test_a_file_in_a_folder_that_all_users_share_is_not_read(project):
    (project / ".env").write_text(CLEAN, encoding="utf-8")
    project.chmod(0o1777)
    assert read_settings() is None


@pytest.mark.skipif(sys.platform == "win32", reason="Python sees no owners on Windows")
def test_a_file_of_another_user_is_not_read(project, monkeypatch):
    (project / ".env").write_text(CLEAN, encoding="utf-8")
    assert read_settings()
    monkeypatch.setattr(os, "geteuid", lambda: (project / ".env").stat().st_uid + 1)
    assert read_settings() is None
    assert "belongs to another user" in doctor.examine(doctor.real_model)[1]


OURS, THEIRS = "LLM_BASE_URL=127.0.0.1:9", "LLM_BASE_URL=127.0.0.1:10"
OFFICIAL = "LLM_BASE_URL=https://api.openai.com:443/"


@pytest.mark.parametrize(
    ("environment", "near", "far", "sent"),
    [
        ("", OURS, "LLM_API_KEY=far", ""),
        ("", "LLM_API_KEY=near", OURS, ""),
        (OURS, "", "LLM_API_KEY=far", ""),
        ("LLM_API_KEY=set", OURS, "", ""),
        ("", OURS, f"{THEIRS} LLM_API_KEY=far", ""),
        ("", "LLM_BASE_URL=http://a.test", "LLM_BASE_URL=a.test LLM_API_KEY=far", ""),
        ("", f"{OURS} OPENAI_API_KEY=near", "", ""),
        ("", f"{OURS}/v1/", f"{OURS} LLM_API_KEY=far", "far"),
        ("LLM_API_KEY=set", f"{OURS} LLM_API_KEY=near", "", "near"),
        (f"{OURS} LLM_API_KEY=set", f"{OURS} LLM_API_KEY=near", "", "set"),
        ("", "", "COURSE_LLM=mock LLM_API_KEY=far", "far"),
        ("LLM_API_KEY=set", OFFICIAL, "", "set"),
        ("OPENAI_API_KEY=set", OFFICIAL, f"{THEIRS} LLM_API_KEY=far", "set"),
        ("OPENAI_API_KEY=set", "", "COURSE_LLM=anthropic LLM_API_KEY=far", "set"),
    ],
)
def test_a_key_goes_only_to_the_server_that_is_named_beside_it(
    environment, near, far, sent, project, monkeypatch
):
    (project / "work" / ".env").write_text("\n".join(["COURSE_LLM=openai", *near.split()]), "ascii")
    (project / ".env").write_text("\n".join(far.split()), "ascii")
    for setting in environment.split():
        monkeypatch.setenv(*setting.split("="))
    assert read_settings().key.value == sent


def test_a_setting_that_an_open_quote_swallows_is_named(project):
    (project / ".env").write_text(f'COURSE_LLM=openai\n\nA="x\n{OURS}\nB=y"\n', "ascii")
    with pytest.raises(SettingsError, match=r"LLM_BASE_URL in .*line 3: write it as"):
        read_settings()


def test_nothing_is_expanded(project, monkeypatch):
    monkeypatch.setenv("PART", "expanded")
    (project / ".env").write_text(CLEAN.replace(KEY, "a${PART}$PART"), encoding="utf-8")
    assert read_settings().key.value == "a${PART}$PART"


@pytest.mark.parametrize(
    "line",
    ["COURSE_LLM: openai", "set COURSE_LLM=openai", '$env:COURSE_LLM="openai"', 'LLM_API_KEY="a'],
)
def test_a_broken_line_is_named_and_never_skipped(line, project):
    (project / ".env").write_text(f"{CLEAN}\n{line}\n", encoding="utf-8")
    with pytest.raises(SettingsError, match=r"\.env, line 6: write it as"):
        connect()


def test_only_course_llm_turns_a_model_on_and_only_for_a_bare_connect(project, capsys):
    (project / ".env").write_text(CLEAN.partition("\n")[2] + 'OPENAI_API_KEY="a', "utf-8")
    assert connect().model_name == "mock"
    assert capsys.readouterr().out == "Model: the mock (offline, free).\n"
    (project / ".env").write_text(CLEAN, encoding="utf-8")
    assert connect(Planner()).model_name == "mock" and connect().model_name == "qwen3:8b"
    line = "Model: qwen3:8b at 127.0.0.1:9 (real; 0 tokens spent, cap 500,000).\n"
    assert capsys.readouterr().out == line


def test_the_example_names_every_setting_and_leaves_the_mock_on(project):
    text = (ROOT / ".env.example").read_text(encoding="ascii")
    (project / ".env").write_text(text, encoding="ascii")
    assert read_settings() is None
    assert set(re.findall(r"(?m)^\w+", text)) == set(NAMES) - {
        defaults.key_name for defaults in PROVIDERS.values()
    }


@pytest.mark.parametrize("name", PROVIDERS)
def test_the_usual_key_goes_only_to_the_usual_host(name, monkeypatch):
    monkeypatch.setenv(f"{name.upper()}_BASE_URL", URL)
    keys = {"COURSE_LLM": name, "OPENAI_API_KEY": "openai-1", "ANTHROPIC_API_KEY": "anthropic-1"}
    found = settings(**keys)
    assert (found.key.value, found.host) == (f"{name}-1", f"api.{name}.com")
    assert settings(**keys, LLM_API_KEY="own").key.value == "own"
    assert not settings(**keys, LLM_BASE_URL=URL).key


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({"COURSE_LLM": "ollama"}, "'ollama': set it to mock, anthropic or openai"),
        ({"COURSE_LLM": KEY}, "set it to mock"),
        ({"LLM_API_KEY": "", "LLM_BASE_URL": ""}, "set LLM_API_KEY in .env, or OPENAI_API_KEY"),
        ({"LLM_API_KEY": KEY + " é"}, "LLM_API_KEY in .env holds a space"),
        ({"LLM_API_KEY": "${OPENAI_API_KEY}"}, "not expanded"),
        ({"CHAT_MODEL": KEY}, "CHAT_MODEL"),
        *(({"COURSE_TOKEN_CAP": cap}, "whole number") for cap in ("0", "-1", "1.5", "1,5", "lots")),
        *(
            ({"LLM_BASE_URL": url}, "LLM_BASE_URL")
            for url in (KEY, "ftp://a.test", "http://", "http:/a", "a.test:x", "[::1", "a b.test")
        ),
        ({"LLM_BASE_URL": f"http://me:{KEY[:12]}@127.0.0.1"}, "belongs in LLM_API_KEY"),
    ],
)
def test_a_wrong_setting_gets_one_sentence_without_the_key(given, advice):
    with pytest.raises(SettingsError, match=advice) as caught:
        settings(**{"COURSE_LLM": "openai", "LLM_BASE_URL": URL, "LLM_API_KEY": KEY} | given)
    assert KEY[3:12].lower() not in str(caught.value).lower() and ". " not in str(caught.value)


@pytest.mark.parametrize(("text", "cap"), [("1,000,000", 10**6), ("2_000", 2000), ("None", None)])
def test_a_cap_as_people_write_it(text, cap):
    found = settings(COURSE_LLM="openai", LLM_BASE_URL=URL, LLM_API_KEY=KEY, COURSE_TOKEN_CAP=text)
    assert found.token_cap == cap
    assert KEY not in repr([found, found.key, found.variables])


@pytest.mark.parametrize(
    ("typed", "root"),
    [
        ("localhost:11434", "http://localhost:11434/v1"),
        ("HTTP://localhost:11434//v1//", "http://localhost:11434/v1"),
        ("192.168.1.5:8000/v1", "http://192.168.1.5:8000/v1"),
        ("[::1]:8080", "http://[::1]:8080/v1"),
        ("api.example.test", "https://api.example.test/v1"),
        ("https://a.test/v1beta/openai/", "https://a.test/v1beta/openai"),
        ("https://a.test/api/paas/v4/chat/completions", "https://a.test/api/paas/v4"),
        ("https://a.test/anthropic", "https://a.test/anthropic/v1"),
        ("https://a.test/anthropic/v1/messages", "https://a.test/anthropic/v1"),
        ("https://a.test/openai/v1/responses?version=2", "https://a.test/openai/v1?version=2"),
    ],
)
def test_a_base_url_as_people_paste_it(typed, root):
    assert api_roots(typed)[0].geturl() == root


def test_which_proxy_applies(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:1")
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:2")
    monkeypatch.setenv("NO_PROXY", "near.test")
    assert proxy_for(api_roots("a.test")[0]) == "http://127.0.0.1:1"
    assert proxy_for(api_roots("http://a.test")[0]) == "socks5://127.0.0.1:2"
    for direct in ("api.near.test", "localhost:1", "https://127.0.0.2", "[::1]:1", "0.0.0.0:1"):
        assert proxy_for(api_roots(direct)[0]) is None


def test_the_installed_sdks_list_the_default_models_and_announce_no_end():
    from anthropic._data import DEPRECATED_MODELS
    from anthropic.types import Model
    from openai.types.shared import chat_model

    claude, gpt = PROVIDERS["anthropic"].model, PROVIDERS["openai"].model
    assert claude in typing.get_args(typing.get_args(Model)[0]) and claude not in DEPRECATED_MODELS
    assert gpt in typing.get_args(chat_model.ChatModel)
    notices = Path(chat_model.__file__).read_text(encoding="utf-8").partition('"""')[2]
    assert "shutdown date" in notices and f'"{gpt}"' not in notices


def test_the_mock_loads_no_http_client():
    code = "import sys, course_lib; course_lib.connect(); assert 'httpx2' not in sys.modules"
    environment = os.environ | {"COURSE_LLM": "mock"}
    subprocess.run([sys.executable, "-c", code], check=True, env=environment, cwd=ROOT)
