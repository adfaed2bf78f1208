import json
import os
import random
import stat
import string

import pytest

from course_lib import saving
from course_lib.saving import hide_keys, remember_key, replace_file

posix_only = pytest.mark.skipif(os.name != "posix", reason="Windows has no modes.")
LETTERS = string.ascii_letters + string.digits
SHAPES = [
    ("sk-ant-api03-", LETTERS + "-_", 95),
    ("sk-proj-", LETTERS + "-_", 156),
    ("sk-", LETTERS, 48),
    ("sk-", "0123456789abcdef", 32),
    ("sk-or-v1-", "0123456789abcdef", 64),
    ("gsk_", LETTERS, 52),
    ("xai-", LETTERS, 80),
    ("hf_", string.ascii_letters, 34),
    ("AIza", LETTERS + "-_", 35),
]


@pytest.mark.parametrize(("prefix", "letters", "length"), SHAPES)
def test_keys_are_hidden_wherever_they_stand(prefix, letters, length):
    draw = random.Random(0)
    for before in ["", "key=", "a\n", "密钥", "https://x.example/", "Bearer%20", "\0", "_"] * 30:
        secret = "".join(draw.choices(letters, k=length))
        text = f"{before}{prefix}{secret} and so on"
        for form in (text, json.dumps(text)):
            hidden = hide_keys(form)
            assert secret[-12:] not in hidden and secret[:12] not in hidden
            assert len(hidden) == len(form) and "* and so on" in hidden


@pytest.mark.parametrize(
    "text",
    [
        "https://shop.example/sk-hynix-annual-report-for-investors",
        "sk-telecommunications-Q3-2024-Results_final_v2.pdf",
        "https://news.example/sk-hynix-results-3f9a1c7e5b2d4f60",
        "sk-hynix-hbm4-Q32025EarningsRelease.pdf",
        "sk-learn-is-a-library-for-machine-learning",
        "task-0123456789abcdef0123456789abcdef",
        "hf_hub_download_with_a_progress_bar(name)",
        "xai-methods-for-explaining-a-model",
    ],
)
def test_ordinary_text_stays(text):
    assert hide_keys(text) == text


def test_a_key_that_nothing_resembles_is_hidden_in_the_middle_of_a_word():
    assert hide_keys("KEY_sk-ant-api03-" + "aB3" * 20) == "KEY_sk-" + "*" * 70


def test_a_key_in_use_is_hidden_whatever_its_shape(monkeypatch):
    monkeypatch.setattr(saving, "_keys_in_use", set())
    remember_key("dummy.key.of.no.known.shape")
    remember_key("ollama")
    assert hide_keys("ollama: dummy.key.of.no.known.shape") == f"ollama: {'*' * 27}"


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_file_keeps_its_mode_and_its_draft_is_private(tmp_path, mode):
    def pieces():
        (draft,) = tmp_path.glob(".*.part")
        yield oct(stat.S_IMODE(draft.stat().st_mode))

    path, link = tmp_path / "file", tmp_path / "link"
    path.touch()
    path.chmod(mode)
    link.symlink_to(path)
    replace_file(link, pieces())
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("0o600", mode)
    assert link.is_symlink()


def test_a_read_only_file_is_left_alone(tmp_path, monkeypatch):
    path = tmp_path / "file"
    path.write_text("old")
    monkeypatch.setattr(os, "access", lambda *given: False)  # root may write to anything
    with pytest.raises(PermissionError, match="read-only"):
        replace_file(path, ["new"])
    assert path.read_text() == "old"
