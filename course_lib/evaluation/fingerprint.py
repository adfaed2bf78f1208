"""Telling one set-up from another: a digest of each piece of code and each value that it uses.

The user's own code is followed through its helpers. A library's is known by its name.
"""

import copyreg
import dis
import hashlib
import os
import pickle
import re
import site
import sys
import sysconfig
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache, cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from course_lib.endpoint import Connection
from course_lib.endpoint.connection import model_identity

_PLAIN = (str, bytes, int, float, complex, bool, type(None), range, type(...))
_MOST_NAMED_KEYS = 20  # of a dict or an object; a larger one is one part
# A value, the part that it belongs to, and whether its keys may be parts of their own.
_Found = tuple[object, str, bool]
_Position = tuple[int, ...] | None  # of a value in its part; None beyond the first ones
_DETAIL_DEPTH, _DETAIL_WIDTH = 8, 30
_READS = {"open", "read_text", "read_bytes"}
_WRITES = {"write", "write_text", "write_bytes", "writelines", "dump", "a", "w"}  # as to a log
_CREDENTIAL = re.compile("KEY|TOKEN$|SECRET|PASSWORD", re.IGNORECASE)  # a new one is no new agent
_ADDRESS = re.compile("_base$|_url$|headers$")  # each connection has its own
_MESSAGE_ID = re.compile(r"lc_(run--)?[\da-f-]{36}")  # LangChain draws one for each message


def fingerprint(setup: Mapping[str, object]) -> dict[str, str]:
    """A digest for each part of `setup`, under a name that an error can show."""
    digests: defaultdict[str, Any] = defaultdict(hashlib.sha256)
    for part, _, label in _walk(setup):
        digests[part].update(label)
    return {part: digest.hexdigest()[:16] for part, digest in digests.items()}


def details(setup: Mapping[str, object]) -> dict[str, str]:
    """A digest for each of the first values in each part, as "part#position".

    A part may hold a setting beside a counter, and these tell the one from the other.
    """
    return {
        f"{part}#{'.'.join(map(str, position))}": hashlib.sha256(label).hexdigest()[:16]
        for part, position, label in _walk(setup)
        if position is not None
    }


def _walk(setup: Mapping[str, object]) -> Iterator[tuple[str, _Position, bytes]]:
    seen: dict[tuple[int, str], object] = {}  # it keeps them alive, so that no id is used again
    waiting: list[tuple[_Found, _Position]] = [((v, name, True), ()) for name, v in setup.items()]
    while waiting:
        (value, part, may_split), position = waiting.pop()
        yield part, position, f"{_label(value)}\n".encode(errors="backslashreplace")
        # Code has parts of its own, so it is read once, wherever it is used.
        key = (id(value), "" if isinstance(value, FunctionType | type) else part)
        if type(value) not in _PLAIN and key not in seen:
            seen[key] = value
            for index, found in enumerate(_contents(value, part, may_split)):
                waiting.append((found, _inside(position, index) if found[1] == part else ()))


def _inside(position: _Position, index: int) -> _Position:
    if position is None or len(position) >= _DETAIL_DEPTH or index >= _DETAIL_WIDTH:
        return None
    return (*position, index)


def differing(one: Mapping[str, str], other: Mapping[str, str], but: Iterable[str]) -> list[str]:
    """The parts that differ, but for those named and all that is inside them."""
    ignored = set(but)
    inside = tuple(part + sign for part in ignored for sign in ".[")
    parts = (part for part in {**one, **other} if one.get(part) != other.get(part))
    return [part for part in parts if part not in ignored and not part.startswith(inside)]


def _label(value: Any) -> str:
    if isinstance(value, str) and _MESSAGE_ID.fullmatch(value):
        return "an id"
    if isinstance(value, (*_PLAIN, Enum)):
        return hex(value) if type(value) is int else repr(value)
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, Connection):
        return model_identity(value)
    name = (value if isinstance(value, FunctionType | type) else type(value)).__qualname__
    return f"{name} {len(value)}" if type(value) in (list, tuple) else name


def _contents(value: Any, part: str, may_split: bool) -> Iterable[_Found]:
    module = type(value).__module__
    if isinstance(value, FunctionType):
        return _used_by(value, part)
    if isinstance(value, type):
        return _members(value) if _is_users(value.__module__) else ()
    if isinstance(value, MethodType):
        return [(value.__func__, part, False), (value.__self__, part, True)]
    if isinstance(value, partial):
        return [([value.func, value.args], part, False), (value.keywords, part, True)]
    if isinstance(value, ModuleType | Connection) or value is os.environ:
        return ()
    if isinstance(value, dict):
        return _keyed(dict(value), part, may_split, "[{!r}]")
    if isinstance(value, Set):  # its order differs from one process to the next
        return [(item, part, False) for item in sorted(value, key=_label)]
    if isinstance(value, list | tuple):
        return [(item, part, False) for item in value]
    if isinstance(value, Mapping):
        return [(dict(value), part, may_split)]
    if isinstance(value, CodeType):
        instructions = [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        return [(instructions, part, False)]
    if _is_users(module) or module.startswith("course_lib."):
        return [(type(value), part, False), *_keyed(_attributes(value), part, may_split, ".{}")]
    is_langchains = module.startswith(("langchain", "langgraph"))
    if is_langchains and (hasattr(value, "invoke") or _state(value) is None):
        return [(_settings(value), part, False)]
    return [(_state(value), part, may_split)]


def _used_by(function: FunctionType, part: str) -> Iterator[_Found]:
    code = function.__code__
    values = dict(function.__kwdefaults__ or {})
    parameters = reversed(code.co_varnames[: code.co_argcount])
    values |= zip(parameters, reversed(function.__defaults__ or ()), strict=False)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # a variable that has no value yet
            values[name] = cell.cell_contents
    if not _is_users(function.__globals__.get("__name__", "")):
        yield values, part, False  # which is how a wrapper leads to the function that it wraps
        return
    yield code, f"the code of {code.co_name}", False
    instructions = list(_instructions(code))
    for instruction in instructions:
        name = instruction.argval
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in function.__globals__:
            values[name] = function.__globals__[name]
        elif instruction.opname == "IMPORT_NAME" and (file := _users_file(name)):
            yield file.read_bytes(), f"the file {file.name}", False
    constants = [i.argval for i in instructions if i.opname == "LOAD_CONST"]
    yield from _fetched([*constants, *values.values()], {str(i.argval) for i in instructions})
    attributes = [i.argval for i in instructions if i.opname in ("LOAD_ATTR", "LOAD_METHOD")]
    for name, value in values.items():
        yield value, f"{code.co_name}'s {name}", True
        for used in _used_of_module(value, dict.fromkeys(attributes), set()):
            yield used, f"{code.co_name}'s {name}", False


def _fetched(values: Iterable[object], names: Set[str]) -> Iterator[_Found]:
    """The files and environment variables that a function names, and may read as it runs."""
    for value in values:
        if not isinstance(value, str | Path):
            continue
        name = str(value)
        if names & {"environ", "getenv"} and not _CREDENTIAL.search(name) and name.isidentifier():
            yield os.environ.get(name), f"the variable {name}", False
        if names & _READS and not names & _WRITES and os.path.isfile(name):
            with suppress(OSError), open(name, "rb") as file:
                content = hashlib.file_digest(file, "sha256").digest()
                yield content, f"the file {Path(name).name}", False


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _used_of_module(value: object, names: Iterable[str], seen: set[str]) -> Iterator[object]:
    """What `helpers.ask` or `my.prompts.SYSTEM` may stand for."""
    if isinstance(value, ModuleType) and _is_users(value.__name__) and value.__name__ not in seen:
        seen.add(value.__name__)
        for member in (vars(value)[name] for name in names if name in vars(value)):
            yield member
            yield from _used_of_module(member, names, seen)


def _members(kind: type) -> Iterator[_Found]:
    yield kind.__bases__, f"the bases of {kind.__name__}", False
    for name, member in vars(kind).items():
        member = getattr(member, "fget", getattr(member, "__func__", member))
        if not name.startswith("__") or isinstance(member, FunctionType):
            yield member, f"{kind.__name__}.{name}", False


def _attributes(value: Any) -> dict[str, object]:
    if is_dataclass(value):
        found = {field.name: getattr(value, field.name, None) for field in fields(value)}
    else:
        slots = getattr(value, "__slots__", ())
        found = getattr(value, "__dict__", {}) | {s: getattr(value, s, None) for s in slots}
    module = type(value).__module__
    if _is_users(module) or module.startswith(("course_lib.mock", "course_lib.faults")):
        return found
    # The rest of the course keeps only plumbing in private, such as a temporary folder.
    return {name: item for name, item in found.items() if not name.startswith("_")}


def _keyed(items: dict[Any, object], part: str, may_split: bool, form: str) -> Iterator[_Found]:
    yield list(items), part, False
    split = may_split and len(items) <= _MOST_NAMED_KEYS
    for key, item in items.items():
        is_name = split and isinstance(key, str) and key.isidentifier() and len(key) < 20
        yield item, part + form.format(key) if is_name else part, False


def _settings(runnable: object) -> dict[str, object]:
    """Of a tool, a chain or a graph. It cannot save itself if it holds a client or a closure."""
    return {
        name: item
        for name, item in sorted(getattr(runnable, "__dict__", {}).items())
        if not (name.startswith("_") or _CREDENTIAL.search(name) or _ADDRESS.search(name))
        and not isinstance(getattr(type(runnable), name, None), cached_property)
    }


def _state(value: Any) -> object:
    """What a library's object would save of itself. A client, a lock or a file saves nothing."""
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        if callable(value) and hasattr(value, "__wrapped__"):
            return value.__wrapped__
        pickle.dumps(value)
        reduce = copyreg.dispatch_table.get(type(value))
        recipe = reduce(value) if reduce else value.__reduce_ex__(4)
        return [list(piece) if isinstance(piece, Iterator) else piece for piece in recipe]
    return None


def _is_users(module_name: str) -> bool:
    module = sys.modules.get(module_name)
    if file := getattr(module, "__file__", None):
        return _is_users_path(file)
    return module_name.partition(".")[0] not in sys.stdlib_module_names  # a notebook has no file


def _users_file(module_name: str) -> Path | None:
    """For an import inside a function, which may not have run yet."""
    with suppress(ImportError, ValueError):
        top = find_spec(module_name.partition(".")[0])
        if top and top.has_location and _is_users_path(str(top.origin)):
            spec = find_spec(module_name)
            return Path(spec.origin) if spec and spec.origin else None
    return None


@cache
def _is_users_path(file: str) -> bool:
    course = Path(__file__).parents[1]
    libraries = [course, sysconfig.get_path("stdlib"), *site.getsitepackages(), site.USER_SITE]
    path = Path(file).resolve()
    return not any(path.is_relative_to(Path(folder).resolve()) for folder in libraries if folder)
