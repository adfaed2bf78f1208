"""A trace as JSON Lines: a header with the format's version, then an exchange on each line.

A line is written against an earlier one, its base, so that the file holds each message once. Where
the base has a list or a string, `{"keep": n, "add": rest}` stands for its first n items or
characters, and then `rest`. Everything else stands for itself.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache
from typing import Any

from course_lib.conversation import Json, Message, ToolSpec
from course_lib.nesting import is_deeper_than
from course_lib.saving import hide_keys, replace_file
from course_lib.text_file import FilePath, read_text
from course_lib.trace.exchange import Exchange
from course_lib.trace.sharing import same_json
from course_lib.trace.steps import common_length, read_steps

FORMAT = "agent-loop-trace"
VERSION = 1
MAX_DEPTH = 250  # a request may be 100 deep, and "keep" can double that
SHORTEST_KEPT_TEXT = 80

_TOO_DEEP = f"nested too deeply: a trace holds at most {MAX_DEPTH} levels."


def write_file(path: FilePath, exchanges: Sequence[Exchange], extra: Json | None = None) -> None:
    """`extra` goes into the header, where a reader ignores what it does not know."""
    records = _records(exchanges, extra or {})
    lines = (json.dumps(record, ensure_ascii=False, default=repr) for record in records)
    # A hidden key is as long as the key, so later lines still count characters right.
    replace_file(path, (hide_keys(line) + "\n" for line in lines))


def _records(exchanges: Sequence[Exchange], extra: Json) -> Iterator[Json]:
    yield {"format": FORMAT, "version": VERSION, "exchanges": len(exchanges), **extra}
    encoded: dict[int, Json] = {}
    written: list[Json] = [{}]  # by number; 0 is the base of an exchange that builds on none
    for step in read_steps(exchanges):
        base = step.previous.number if step.previous else step.number - 1
        written.append(_encode(step.exchange, encoded))
        yield {"number": step.number, "base": base, **shorten(written[-1], written[base])}


def _encode(value: Any, done: dict[int, Json]) -> Any:
    """Plain JSON values, less the fields that hold their default. What is shared stays shared."""
    if id(value) in done:
        return done[id(value)]
    if isinstance(value, tuple):
        return [_encode(item, done) for item in value]
    if not is_dataclass(value):
        return value
    pairs = ((field, getattr(value, field.name)) for field in fields(value))
    done[id(value)] = {f.name: _encode(item, done) for f, item in pairs if item != f.default}
    return done[id(value)]


def shorten(new: Any, old: Any) -> Any:
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: shorten(value, old.get(key)) for key, value in new.items()}
    if isinstance(new, dict) and isinstance(old, list | str):
        return {"keep": 0, "add": new}  # bare, it would be read as one of these
    if isinstance(new, list) and isinstance(old, list):
        both = min(len(new), len(old))
        keep = next((at for at in range(both) if not same_json(new[at], old[at])), both)
        rest = [*map(shorten, new[keep:], old[keep:]), *new[both:]]
        return {"keep": keep, "add": rest} if keep else rest
    if isinstance(new, str) and isinstance(old, str):
        keep = common_length(old, new)
        if keep < len(new):
            keep = new.rfind(" ", 0, keep) + 1  # never inside a word, which might be an API key
        if keep >= SHORTEST_KEPT_TEXT:
            return {"keep": keep, "add": new[keep:]}
    return new


def expand(short: Any, old: Any) -> Any:
    """Undo `shorten`. Raises ValueError where `short` does not fit `old`."""
    if isinstance(short, dict) and isinstance(old, dict):
        return {key: expand(value, old.get(key)) for key, value in short.items()}
    if isinstance(short, list) and isinstance(old, list):
        return [*map(expand, short, old), *short[len(old) :]]
    if not (isinstance(short, dict) and isinstance(old, list | str)):
        return short
    match short:
        case {"keep": 0, "add": dict(whole)}:
            return whole
        case {"keep": int(keep), "add": rest} if type(rest) is type(old) and 0 <= keep <= len(old):
            return old[:keep] + expand(rest, old[keep:])
    raise ValueError('a "keep" does not fit the exchange that it builds on')


@dataclass(frozen=True)
class _Prefix:
    """The start of a list that only grows, so that a line need not copy the history before it."""

    items: list[Any]
    length: int

    def extended(self, keep: int, rest: Sequence[Any]) -> "_Prefix":
        items = self.items if keep == len(self.items) else self.items[:keep]
        items += rest
        return _Prefix(items, len(items))

    def tail(self, start: int = 0) -> list[Any]:
        return self.items[start : self.length]


@dataclass(frozen=True)
class SavedExchange:
    """A line that has been read and checked. Its history is copied out only by `build`."""

    data: Json  # the line, expanded
    without_history: Exchange
    lists: dict[str, _Prefix]  # the request's messages and tools

    def build(self) -> Exchange:
        request = self.without_history.request
        lists: Json = {name: tuple(prefix.tail()) for name, prefix in self.lists.items()}
        raw = _with_whole_lists(self.data.get("raw_request"))
        request = request and replace(request, **lists)
        return replace(self.without_history, request=request, raw_request=raw)


def read_file(path: FilePath) -> list[SavedExchange]:
    # Not splitlines(), which also splits inside JSON strings.
    lines = [(n, line) for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    if not lines:
        raise ValueError(f"{path} is empty, so it is no trace. Trace.save writes one.")
    exchanges: list[SavedExchange] = []
    expected = None
    for line_number, line in lines:
        try:
            record = _parse(line)
            if expected is None:
                expected = _check_header(record)
                continue
            base = _take_base(record, len(exchanges) + 1)
            exchanges.append(_read_line(record, exchanges[base - 1] if base else None))
        except (ValueError, RecursionError) as error:
            problem = _TOO_DEEP if isinstance(error, RecursionError) else error
            raise ValueError(f"{path}, line {line_number}: {problem}") from None
    if len(exchanges) != expected:
        raise ValueError(
            f"{path}, line {lines[-1][0]}: the file ends after {len(exchanges)} exchanges, but its"
            f' first line says "exchanges": {expected}. Copy it again, or correct that count.'
        )
    return exchanges


def read_header(path: FilePath) -> Json:
    """The first line of a file that `read_file` has accepted."""
    return _parse(read_text(path).lstrip().partition("\n")[0])


def _parse(line: str) -> Json:
    try:
        record = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"broken JSON at column {error.colno} ({error.msg.removesuffix(' at')})."
            " Each line of a trace is one whole JSON object."
        ) from None
    if not isinstance(record, dict):
        raise ValueError("each line of a trace is one JSON object, and this is not.")
    if is_deeper_than(record, MAX_DEPTH):
        raise ValueError(_TOO_DEEP)
    return record


def _check_header(header: Json) -> int:
    """The number of exchanges that the header announces."""
    if header.get("format") != FORMAT:
        raise ValueError(f'not a trace, which starts with {{"format": "{FORMAT}", ...}}.')
    match header:
        case {"version": int(version)} if version > VERSION:
            raise ValueError(
                f"this trace has format version {version}, and this copy of the course reads up"
                f" to version {VERSION}. Update the course to open it."
            )
        case {"version": 1, "exchanges": int(count)}:
            return count
    raise ValueError('the header needs whole numbers for "version" (from 1) and "exchanges".')


def _take_base(record: Json, expected: int) -> int:
    number, base = record.pop("number", None), record.pop("base", None)
    if number != expected:
        raise ValueError(
            f'expected "number": {expected}, found {json.dumps(number)[:40]}.'
            " A line is missing, repeated or out of order."
        )
    if not (isinstance(base, int) and 0 <= base < expected):
        raise ValueError('"base" must be the number of an earlier exchange, or 0.')
    return base


def _read_line(record: Json, base: SavedExchange | None) -> SavedExchange:
    """The work is that of the line itself: what it keeps of `base` is not looked at again."""
    data: Json = {}
    for name, short in record.items():
        old = base.data.get(name) if base else None
        if name in ("request", "raw_request") and type(short) is type(old) is dict:
            data[name] = {key: _expand_field(value, old.get(key)) for key, value in short.items()}
        else:
            data[name] = expand(short, old)
    request, lists = data.get("request"), {}
    for name, kind in (("messages", Message), ("tools", ToolSpec)):
        items = request.get(name) if isinstance(request, dict) else None
        if isinstance(items, list):
            lists[name] = _Prefix([], 0).extended(0, validate(name, kind, items))
        elif isinstance(items, _Prefix) and base:
            keep = record["request"][name]["keep"]
            lists[name] = base.lists[name].extended(keep, validate(name, kind, items.tail(keep)))
    if isinstance(request, dict):
        request = _with_whole_lists(request | dict.fromkeys(lists, ()))
    rest = data | {"raw_request": None} | ({"request": request} if "request" in data else {})
    return SavedExchange(data, validate("exchange", Exchange, [rest])[0], lists)


def _expand_field(short: Any, old: Any) -> Any:
    """As `expand`, but a list that builds on another is a _Prefix."""
    if isinstance(old, list):
        old = _Prefix(list(old), len(old))
    if not isinstance(old, _Prefix):
        return expand(short, old)
    match short:
        case {"keep": int(keep), "add": list(rest)} if 0 <= keep <= old.length:
            return old.extended(keep, expand(rest, old.tail(keep)))
    return expand(short, old.tail())


def _with_whole_lists(body: Any) -> Any:
    if not isinstance(body, dict):
        return body
    return {key: item.tail() if isinstance(item, _Prefix) else item for key, item in body.items()}


def validate(name: str, kind: type, items: list[Any]) -> list[Any]:
    """Raises ValueError, naming the field, for data of the wrong shape."""
    from pydantic import ValidationError

    try:
        return list(_adapter(kind).validate_python(items))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, (name, *first["loc"][1:])))
        unknown = first["type"] == "unexpected_keyword_argument"
        raise ValueError(f"{place}: {'Unknown field' if unknown else first['msg']}") from None


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    # A field that is not known is damage: ignoring it would lose what it held.
    return TypeAdapter(list[kind], config=ConfigDict(extra="forbid"))
