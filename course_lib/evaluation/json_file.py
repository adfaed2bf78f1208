"""Reading JSON objects from a file, each with the line on which it starts."""

import json
import re
from collections.abc import Iterator
from typing import Any

from course_lib.text_file import FilePath, read_text

_SPACE = re.compile(r"[\s\ufeff\x1a]*")  # files that were joined keep their marks


class BrokenJson(ValueError):
    def __init__(self, path: FilePath, line: int, problem: str, unread: str) -> None:
        super().__init__(f"{path}, line {line}: {problem}")
        self.unread = unread  # from the start of the broken value to the end of the file


def read_values(path: FilePath) -> Iterator[tuple[int, Any]]:
    """The JSON values that stand one after another in a file: one array, or many lines."""
    text, decoder = read_text(path), json.JSONDecoder()
    line, counted_to, end = 1, 0, 0
    while (start := _after_space(text, end)) < len(text):
        line += text.count("\n", counted_to, start)
        counted_to = start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise BrokenJson(path, line, _problem(error), text[start:]) from None
        except (RecursionError, ValueError):
            problem = "the JSON is nested too deeply, or has a number that is too long."
            raise BrokenJson(path, line, problem, text[start:]) from None
        yield line, value


def _problem(error: json.JSONDecodeError) -> str:
    broken_line, _, later_lines = error.doc[error.pos :].strip().partition("\n")
    if not broken_line or (error.msg.startswith("Unterminated") and not later_lines):
        return "the JSON that starts here is not finished. Was the file cut short?"
    return (
        f"the JSON that starts here breaks at line {error.lineno}, column {error.colno}, before"
        f" {broken_line[:20]!r} ({error.msg.removesuffix(' at')}). JSON has double quotes, and no"
        " comments, fences or spare commas."
    )


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position
