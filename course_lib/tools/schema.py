"""A tool's parameters as a JSON Schema, and the check of a call's arguments against them."""

import copy
import dataclasses
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from types import GenericAlias, UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    NamedTuple,
    Protocol,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

import docstring_parser

from course_lib.conversation import Json
from course_lib.tools.errors import ToolError

if TYPE_CHECKING:
    from pydantic import BaseModel


class Problem(NamedTuple):
    path: Sequence[str | int]  # to the value, within the arguments
    text: str


class Schema(Protocol):
    @property
    def json(self) -> Json: ...

    def check(self, arguments: Json) -> Json | list[Problem]:
        """The arguments as the function is to get them, or what is wrong with them."""


def validate(schema: Schema, tool_name: str, arguments: Json) -> Json:
    """Models write null for what they leave out, and a list as text. Where that fails, read it."""
    first = checked = schema.check(arguments)
    if isinstance(first, dict):
        return first
    arguments = copy.deepcopy(arguments)
    while isinstance(checked, list) and sum(_reread(arguments, p.path) for p in checked):
        checked = schema.check(arguments)
    if isinstance(checked, dict):
        return checked
    # Where reading it did not help, complain of the value as the model wrote it.
    as_written = {tuple(path): text for path, text in first if path}
    texts = dict.fromkeys(as_written.get(tuple(path), text) for path, text in checked)
    said = "; ".join(list(texts)[:5])
    takes = ", ".join(schema.json.get("properties", ())) or "no arguments"
    raise ToolError(f"Invalid arguments for {tool_name}: {said}. It takes: {takes}.")


def _reread(arguments: Json, path: Sequence[str | int]) -> bool:
    """Drop a null at `path`, or read a text there as the value it spells. True if either."""
    from course_lib.react import ReActParseError
    from course_lib.react.literals import Literals

    holder: Any = None
    value: Any = arguments
    key: str | int = ""
    part: Any
    for part in path:
        if isinstance(value, dict | list):
            with suppress(LookupError, TypeError):  # a path also names the members of a union
                holder, key, value = value, part, value[part]
    if value is None and isinstance(holder, dict):
        del holder[key]
        return True
    if isinstance(value, str):
        with suppress(ReActParseError, ValueError):
            cursor = Literals(value.strip())
            spelled = cursor.value()
            if cursor.position == len(cursor.text):
                holder[key] = spelled
                return True
    return False


class GivenSchema:
    """A JSON Schema that somebody else wrote."""

    def __init__(self, schema: Mapping[str, Any]) -> None:
        import jsonschema
        import referencing

        if not isinstance(schema, Mapping) or schema.get("type", "object") != "object":
            raise TypeError(
                '`parameters` is a JSON Schema like {"type": "object", "properties": {...}},'
                f" not {schema!r:.80}."
            )
        self.json = copy.deepcopy(dict(schema))
        kind = jsonschema.validators.validator_for(self.json, jsonschema.Draft202012Validator)
        try:
            kind.check_schema(self.json)
        except jsonschema.SchemaError as error:
            raise ValueError(
                f"`parameters` is no valid JSON Schema at {error.json_path}: {error.message}"
            ) from None
        # With a registry of its own, a `$ref` to a URL is never fetched.
        self._validator = kind(self.json, registry=referencing.Registry())

    def check(self, arguments: Json) -> Json | list[Problem]:
        errors, problems = list(self._validator.iter_errors(arguments)), []
        for error in errors:
            errors += error.context or ()  # what each branch of an `anyOf` has against it
            where = ".".join(map(str, error.absolute_path))
            text = error.message if len(error.message) < 200 else f"...{error.message[-200:]}"
            problems.append(Problem(error.absolute_path, f"'{where}': {text}" if where else text))
        return problems or arguments


class FunctionSchema:
    """Read from a function. Its pydantic model is built on first use, as that takes a while."""

    def __init__(self, function: Callable[..., object]) -> None:
        parameters = dict(inspect.signature(function).parameters)
        by_name = _takes_names(function)
        while isinstance(function, partial):
            for name in function.keywords:  # fixed by the programmer, so not the model's to set
                parameters.pop(name, None)
            function = function.func
        self.name: str = getattr(function, "__name__", type(function).__name__)
        self.needs_self = _is_unbound(function, next(iter(parameters), ""))
        self._parameters = dict(list(parameters.items())[self.needs_self :])
        for parameter in self._parameters.values():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise TypeError(
                    f"A model passes arguments by name, so a tool cannot take `{parameter}`"
                    f" ({parameter.kind.description}). Give each parameter a name and a type."
                    " A decorator keeps them with functools.wraps."
                )
        self.positional = [
            name
            for name, p in self._parameters.items()
            if p.kind is p.POSITIONAL_ONLY or (p.kind is p.POSITIONAL_OR_KEYWORD and not by_name)
        ]
        # A class's signature shows a placeholder where a field has a factory.
        for name, field in _fields_of(function).items():
            if name in self._parameters:
                self._parameters[name] = self._parameters[name].replace(default=field)
        self._code = _code_of(function)
        text = self._code.__doc__ if self._code is not function else None
        docstring = docstring_parser.parse(text or inspect.getdoc(function) or "")
        self._notes = {entry.arg_name: entry.description for entry in docstring.params}
        self.summary = (docstring.description or "").strip()

    @cached_property
    def model(self) -> "type[BaseModel]":
        return self._build_model(lambda name: name)

    @cached_property
    def _checker(self) -> "type[BaseModel]":
        # Prefixed fields leave names such as `schema` and `_id` free for the tool to use.
        return self._build_model(lambda name: f"arg_{name}")

    def _build_model(self, field_name: Callable[[str], str]) -> "type[BaseModel]":
        import pydantic

        fields: dict[str, Any] = {}
        for name, parameter in self._parameters.items():
            hint = self._hint(parameter)
            options: dict[str, Any] = {"alias": name} if field_name(name) != name else {}
            if note := self._notes.get(name) or _note_in(hint):
                options["description"] = note
            default = ... if parameter.default is parameter.empty else parameter.default
            if _is_field(default):
                if isinstance(default, dataclasses.Field):
                    default = pydantic.fields.FieldInfo.from_annotated_attribute(Any, default)
                hint, default = Annotated[hint, default], ...
            hint = Annotated[hint, pydantic.Field(**options)]
            fields[field_name(name)] = hint if default is ... else (hint, default)
        config = pydantic.ConfigDict(extra="forbid")
        try:
            return pydantic.create_model("Arguments", __config__=config, **fields)
        except pydantic.PydanticSchemaGenerationError as error:
            raise TypeError(
                f"{self.name} has a parameter that a model cannot write as JSON. Give it a plain"
                f" type, or bind it with functools.partial. {error.message.partition('. ')[0]}."
            ) from None

    def _hint(self, parameter: inspect.Parameter) -> Any:
        """One at a time: the type of `self`, or of the result, may not be known by its name."""
        if parameter.annotation is parameter.empty:
            return Any
        holder = type("Holder", (), {"__annotations__": {"hint": parameter.annotation}})
        names = getattr(inspect.unwrap(self._code), "__globals__", {})
        try:
            hint = get_type_hints(holder, names, names, include_extras=True)["hint"]
        except NameError as error:
            raise TypeError(
                f"The type of `{parameter.name}` in {self.name} is not known: {error}. Define or"
                " import it at the top of the module."
            ) from None
        # Pydantic would check an Iterable only while the tool reads it.
        return GenericAlias(list, get_args(hint) or Any) if get_origin(hint) is Iterable else hint

    @cached_property
    def json(self) -> Json:
        generated = self._checker.model_json_schema()
        properties = {
            name: dict(sorted(entry.items(), key=lambda item: item[0] != "type"))
            for name, entry in generated["properties"].items()
        }
        for entry in properties.values():
            entry.pop("title", None)
        schema = {"type": "object", "properties": properties}
        return schema | {key: generated[key] for key in ("required", "$defs") if key in generated}

    def check(self, arguments: Json) -> Json | list[Problem]:
        import pydantic

        try:
            checked = self._checker.model_validate(arguments)
        except pydantic.ValidationError as error:
            return [Problem(problem["loc"], _describe(problem)) for problem in error.errors()]
        values = {name: getattr(checked, f"arg_{name}") for name in self._parameters}
        for name, parameter in self._parameters.items():
            # With no type to refuse it, a null would take the place of the default.
            untyped_null = values[name] is None and parameter.annotation is parameter.empty
            has_default = parameter.default is not parameter.empty
            if (name not in arguments or untyped_null) and has_default:
                # The default itself, where pydantic would give a copy.
                values[name] = values[name] if _is_field(parameter.default) else parameter.default
        return values


def _code_of(function: Callable[..., object]) -> Callable[..., object]:
    """The function that holds the parameters: for an object, its `__call__`."""
    plain = inspect.isroutine(function) or inspect.isclass(function)
    return function if plain or hasattr(function, "__wrapped__") else type(function).__call__


def _takes_names(function: Callable[..., object]) -> bool:
    """Not so behind a decorator's `def wrapper(*args)`."""
    outermost = inspect.signature(function, follow_wrapped=not inspect.isfunction(function))
    kinds = {parameter.kind for parameter in outermost.parameters.values()}
    return inspect.Parameter.VAR_POSITIONAL not in kinds or inspect.Parameter.VAR_KEYWORD in kinds


def _fields_of(kind: object) -> Mapping[str, object]:
    """Of a pydantic model or a dataclass."""
    if not inspect.isclass(kind):
        return {}
    return getattr(kind, "model_fields", None) or getattr(kind, "__dataclass_fields__", {})


def _is_unbound(function: object, first_parameter: str) -> bool:
    """Whether this is a method as it stands in the body of its class."""
    owner = getattr(function, "__qualname__", "").rpartition(".")[0]
    return first_parameter in ("self", "cls") and bool(owner) and not owner.endswith("<locals>")


def _note_in(hint: object) -> str | None:
    """The text of `Annotated[int, "text"]`, also as a member of a union."""
    if get_origin(hint) is Annotated:
        notes = [getattr(extra, "documentation", extra) for extra in get_args(hint)[1:]]
    else:
        notes = [*map(_note_in, get_args(hint))] if get_origin(hint) in (Union, UnionType) else []
    return next((note for note in notes if isinstance(note, str)), None)


def _is_field(default: object) -> bool:
    from pydantic.fields import FieldInfo

    return isinstance(default, FieldInfo | dataclasses.Field)


def _describe(problem: Mapping[str, Any]) -> str:
    where = ".".join(map(str, problem["loc"]))
    if problem["type"] == "missing":
        return f"'{where}' is missing"
    if problem["type"] == "extra_forbidden":
        return f"'{where}' is not a parameter"
    return f"'{where}' {problem['msg'].removeprefix('Input ')}, not {problem['input']!r:.80}"
