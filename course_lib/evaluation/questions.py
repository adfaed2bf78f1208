"""Questions: the course's own, or those of a HotpotQA file."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib import resources
from types import MappingProxyType
from typing import Any

from course_lib.evaluation.json_file import read_values
from course_lib.text_file import FilePath


@dataclass(frozen=True)
class Question:
    """`passages` (title to text) is what `search` looks in; `supporting` names those that count."""

    id: str
    text: str
    answer: str
    passages: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    supporting: tuple[str, ...] = ()


def load_questions(path: FilePath | None = None) -> list[Question]:
    """The course's 30 two-hop questions, or those of a HotpotQA file."""
    if path is None:
        return _shipped()
    questions: dict[str, Question] = {}
    for number, (line, record) in enumerate(_records(path), 1):
        try:
            question = _question(record, number)
            if question.id in questions:
                earlier = list(questions).index(question.id) + 1
                raise ValueError(f"record {earlier} has the same id. Give each its own.")
        except ValueError as error:
            raise ValueError(f"{path}, {_name(record, number, line)}: {error}") from None
        questions[question.id] = question
    if not questions:
        raise ValueError(f"{path} holds no questions.")
    return list(questions.values())


def _shipped() -> list[Question]:
    file = resources.files("course_lib.evaluation") / "two_hop.json"
    data = json.loads(file.read_text(encoding="utf-8"))
    passages = MappingProxyType(data["passages"])
    return [
        Question(f"q{number:02}", text, answer, passages, tuple(supporting))
        for number, (text, answer, *supporting) in enumerate(data["questions"], 1)
    ]


def _records(path: FilePath) -> Iterator[tuple[int | None, Any]]:
    for line, value in read_values(path):
        if isinstance(value, list):
            yield from ((None, record) for record in value)
        elif isinstance(value, dict) and _is_table(value):
            yield from ((None, record) for record in _rows(value, f"{path}, line {line}"))
        else:
            yield line, value


def _is_table(value: dict[str, Any]) -> bool:
    """A whole set in columns, as Hugging Face's `to_dict` and pandas's `to_json` give it."""
    return "question" in value and all(isinstance(column, list | dict) for column in value.values())


def _rows(table: dict[str, Any], place: str) -> list[dict[str, Any]]:
    columns = {
        name: cells if isinstance(cells, dict) else dict(enumerate(cells))
        for name, cells in table.items()
    }
    rows = columns["question"].keys()
    for name, cells in columns.items():
        if cells.keys() != rows:
            raise ValueError(
                f'{place}: the columns "question" and {name!r:.40} have different rows.'
            )
    return [{name: cells[row] for name, cells in columns.items()} for row in rows]


def _name(record: Any, number: int, line: int | None) -> str:
    given = record.get("_id", record.get("id")) if isinstance(record, dict) else None
    place = f"record {number}" if line is None else f"line {line}, record {number}"
    return f"{place} (id {given!r:.40})" if isinstance(given, str | int) else place


def _question(record: Any, number: int) -> Question:
    if not isinstance(record, dict):
        raise ValueError('a record is a JSON object with "question" and "answer", and this is not.')
    id_key = next((key for key in ("_id", "id") if record.get(key) is not None), None)
    return Question(
        _text(record, id_key) if id_key else str(number),
        _text(record, "question"),
        _text(record, "answer"),
        _passages(record),
        _supporting(record),
    )


def _text(record: dict[str, Any], key: str) -> str:
    if key not in record:
        advice = " HotpotQA's test set has none: use the dev set." if key == "answer" else ""
        raise ValueError(f'there is no "{key}" among its keys, {list(record)!r:.120}.{advice}')
    value = record[key]
    if isinstance(value, float) and math.isfinite(value):
        # Tables turn 1790 into 1790.0, which would be scored as "17900".
        return str(int(value) if value.is_integer() else value)
    if isinstance(value, bool) and key == "answer":
        raise ValueError(f'"answer" is text: write "yes" or "no", not {_shown(value)}.')
    if type(value) not in (str, int) or not str(value).strip():
        raise ValueError(f'"{key}" must be a string with something in it, not {_shown(value)}.')
    return str(value).strip()


def _passages(record: dict[str, Any]) -> dict[str, str]:
    passages: dict[str, list[str]] = {}
    for title, sentences in _pairs(record, "context", "sentences"):
        parts = sentences if isinstance(sentences, list) else [sentences]
        if not all(isinstance(part, str) for part in parts):
            raise ValueError(f'in "context", the sentences of {title!r:.60} must be strings.')
        passages.setdefault(title, []).extend(filter(None, map(str.strip, parts)))
    return {title: " ".join(sentences) for title, sentences in passages.items()}


def _supporting(record: dict[str, Any]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(title for title, _ in _pairs(record, "supporting_facts", "sent_id")))


def _pairs(record: dict[str, Any], key: str, second: str) -> list[tuple[str, Any]]:
    """The official files have a list of [title, value]; Hugging Face's have two columns."""
    entries = record.get(key)
    if entries is None:
        return []
    if isinstance(entries, dict):
        titles, values = entries.get("title"), entries.get(second)
        if not (isinstance(titles, list) and isinstance(values, list)):
            raise ValueError(f'"{key}" is an object, so it needs the lists "title" and "{second}".')
        if len(titles) != len(values):
            raise ValueError(f'in "{key}", "title" and "{second}" differ in length.')
        entries = [list(pair) for pair in zip(titles, values, strict=True)]
    if not isinstance(entries, list):
        raise ValueError(f'"{key}" must be a list of [title, {second}], not {_shown(entries)}.')
    for number, entry in enumerate(entries, 1):
        if not (isinstance(entry, list) and len(entry) == 2 and isinstance(entry[0], str)):
            raise ValueError(f'entry {number} of "{key}" must be [title, {second}].')
    return [(title, value) for title, value in entries]


def _shown(value: Any) -> str:
    return "a list or an object" if isinstance(value, list | dict) else json.dumps(value)[:60]
