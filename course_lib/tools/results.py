"""What a function returns, as the text that a model reads."""

import dataclasses
import inspect
import json
from collections import UserList, deque
from collections.abc import AsyncIterator, Iterator, Mapping, Set, ValuesView
from concurrent.futures import Future
from types import SimpleNamespace
from typing import Any
from xml.etree import ElementTree

from course_lib.deadline import awaited

# How tables, arrays and buffers give up all that they hold. Their `str` leaves most of it out.
_EXPORTS = ("to_csv", "to_dicts", "to_pylist", "tolist", "to_list", "getvalue")
_SEQUENCES = (list, tuple, range, deque, UserList, Set, ValuesView, Iterator)


def as_text(result: object) -> str:
    """JSON where it can be, else `str`. A coroutine or a generator is run to its end first."""
    if isinstance(result, str):
        return result
    import pydantic_core

    try:
        plain = _plain(result)
    except RecursionError:  # it holds itself
        return str(result)
    try:
        plain = pydantic_core.to_jsonable_python(plain, fallback=str)
        return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
    except (TypeError, ValueError):
        return str(plain)


def _plain(value: Any) -> object:
    if value is None or isinstance(value, str | int | float | type):
        return value
    if isinstance(value, bytes | bytearray | memoryview):
        return _from_bytes(bytes(value))
    if inspect.isawaitable(value):
        return _plain(awaited(value))
    if isinstance(value, Future):
        return _plain(value.result())
    if isinstance(value, AsyncIterator):
        return _plain(_collected(value))
    kind = type(value)
    if str(getattr(value, "dtype", "")).startswith(("datetime64", "timedelta64")):
        value = value.astype(str)  # `tolist` would give a fine-grained time as a bare number
    if isinstance(value, ElementTree.Element):
        return ElementTree.tostring(value, encoding="unicode")
    if isinstance(value, SimpleNamespace):
        return _plain(vars(value))
    if export := next((name for name in _EXPORTS if hasattr(kind, name)), None):
        exported = getattr(value, export)()
        return exported if type(exported) is kind else _plain(exported)
    if hasattr(kind, "model_dump"):
        return _plain(value.model_dump(by_alias=True))
    if fields := _fields(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields}
    if hasattr(value, "status_code") and hasattr(kind, "content"):  # of requests or httpx
        body = _plain(value.content) if b"\0" in value.content else value.text
        return body if value.status_code == 200 else f"HTTP {value.status_code}\n{body}"
    if isinstance(value, Mapping) or _is_row(value):
        return {key: _plain(item) for key, item in dict(value).items()}
    return [_plain(item) for item in value] if isinstance(value, _SEQUENCES) else value


def _fields(value: Any) -> Any:
    """Of a dataclass, or of a class made with attrs."""
    if dataclasses.is_dataclass(value):
        return dataclasses.fields(value)
    return getattr(type(value), "__attrs_attrs__", ())


def _is_row(value: Any) -> bool:
    """A database's row: it has keys, and no text of its own."""
    kind = type(value)
    return hasattr(kind, "keys") and not any("__str__" in vars(c) for c in kind.__mro__[:-1])


async def _collected(items: AsyncIterator[object]) -> list[object]:
    return [item async for item in items]


def _from_bytes(data: bytes) -> str:
    try:
        if b"\0" not in data:
            return data.decode("utf-8")
    except UnicodeDecodeError:
        pass
    return f"[{len(data):,} bytes of binary data, which cannot be shown as text]"
