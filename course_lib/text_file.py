"""The one way in which a user's file becomes text."""

import json
import os
import re
from pathlib import Path
from typing import Literal, TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]


def read_text(
    path: FilePath, *, max_megabytes: int = 1000, errors: Literal["strict", "replace"] = "strict"
) -> str:
    """UTF-8, UTF-16 or UTF-32, without a byte-order mark and with "\\n" for every line end.

    Raises OSError, or a ValueError that names the file. A legacy encoding such as GBK is refused,
    because a guess at it can change a word unnoticed.
    """
    file = Path(path).expanduser()
    if file.is_dir():
        raise ValueError(f"{path} is a folder. Name a file.")
    if file.stat().st_size > max_megabytes * 10**6:
        raise ValueError(f"{path} is over the limit of {max_megabytes:,} MB. Make it smaller.")
    data = file.read_bytes()
    try:
        text = data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        line = _with_plain_line_ends(before).count("\n") + 1
        raise ValueError(
            f"{path}, line {line}: this is not {error.encoding.upper()} text."
            " Save the file as UTF-8."
        ) from None
    return _with_plain_line_ends(text)


def _with_plain_line_ends(text: str) -> str:
    return re.sub(r"\r+\n?", "\n", text)
