"""Where a setting comes from: the environment, or else a `.env` file."""

import io
import os
import re
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from course_lib.text_file import read_text

_CHECKOUT = Path(__file__).resolve().parents[3]
# What word processors, chat programs and cmd.exe leave around a value.
_WRAPPING = " \t\r\n\"'“”‘’\u00a0\u3000\u200b\ufeff"


class SettingsError(ValueError):
    """A setting is wrong. The message says what to change."""


@dataclass(frozen=True)
class Variable:
    name: str
    value: str = field(default="", repr=False)  # it may be a key
    place: str = ".env"
    unreadable: bool = False

    def __str__(self) -> str:
        return f"{self.name} in {self.place}"


# What the environment sets, or what one file does, by name.
Source: TypeAlias = dict[str, Variable]


def read_sources(names: Collection[str]) -> list[Source]:
    """The environment, then each `.env` from the nearest on. `os.environ` is never changed."""
    files = (_read_file(folder / ".env", names) for folder in folders())
    latest = ({v.name: v for v in found} for found in (map(from_environment, names), *files))
    return [{n: v for n, v in source.items() if v.value or v.unreadable} for source in latest]


def from_environment(name: str) -> Variable:
    return Variable(name, os.environ.get(name, "").strip(_WRAPPING), "the environment")


def folders() -> list[Path]:
    """Where a `.env` may be, the nearest first: the working folder, then the project's."""
    try:
        here = Path.cwd()
    except FileNotFoundError:  # deleted under a running kernel
        here = _CHECKOUT
    work = next((folder for folder in here.parents if folder.name == "work"), here)
    above = [work, here.parent, work.parent]
    if (_CHECKOUT / "start.py").is_file():
        above.append(_CHECKOUT)
    return list(dict.fromkeys([here, *filter(_is_private, above)]))


def _is_private(folder: Path) -> bool:
    """Anyone may leave a file in a folder such as /tmp."""
    return os.access(folder, os.X_OK) and not folder.stat().st_mode & stat.S_ISVTX


def belongs_to_another_user(path: Path) -> bool:
    """Their file could send your prompts to their server, or spend their key."""
    if not hasattr(os, "geteuid"):  # on Windows, Python sees no owners
        return False
    return {path.lstat().st_uid, path.stat().st_uid} != {os.geteuid()}


def _read_file(path: Path, names: Collection[str]) -> Iterator[Variable]:
    try:
        # Some people call their virtual environment .env.
        if not path.is_file() or belongs_to_another_user(path):
            return
        # Settings are ASCII, so a comment in a legacy encoding loses nothing that matters.
        text = read_text(path, max_megabytes=1, errors="replace")
    except OSError as error:
        change = "allow reading it, or set COURSE_LLM=mock in the environment"
        raise SettingsError(f"Cannot read {path} ({error.strerror}): {change}.") from None
    except ValueError as error:
        raise SettingsError(str(error)) from None
    from dotenv.parser import parse_stream

    # The NULs are those of a line that PowerShell's `>>` added, in UTF-16, to a UTF-8 file.
    for key, value, (statement, line), failed in parse_stream(io.StringIO(text.replace("\0", ""))):
        name = (key or "").strip(_WRAPPING).upper()
        if value is not None and name.isidentifier() and "\n" not in value.strip():
            if name in names:
                yield Variable(name, value.strip(_WRAPPING), str(path))
        elif key or failed:
            # A setting on a broken line, or swallowed by an open quote, must not pass for unset.
            line += statement.removesuffix(statement.lstrip()).count("\n")
            for word in set(re.findall(r"\w+", statement.upper())).intersection(names):
                yield Variable(word, place=f"{path}, line {line}", unreadable=True)
