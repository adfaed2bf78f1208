import array
import dataclasses
import datetime
import functools
import io
import json
import math
import sqlite3
import types
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Annotated, Literal
from xml.etree import ElementTree

import attrs
import httpx2
import jsonschema
import numpy
import pydantic
import pytest

from course_lib import faults
from course_lib.tools import Tool, ToolError, tool


@tool
def book(
    city: str,
    nights: Annotated[int, pydantic.Field(gt=0)],
    bed: Literal["single", "double"] = "single",
):
    """Book a room.

    Args:
        city: Where to stay.
    """
    return {"city": city, "nights": nights, "bed": bed}


def test_the_schema_comes_from_the_types_and_the_docstring():
    assert book.description == "Book a room."
    assert book.parameters["required"] == ["city", "nights"]
    assert book.parameters["properties"]["city"] == {
        "type": "string",
        "description": "Where to stay.",
    }
    assert book.parameters["properties"]["bed"]["enum"] == ["single", "double"]
    jsonschema.validate({"city": "Oslo", "nights": 2}, book.parameters)
    assert book.anthropic()["input_schema"] == book.openai()["function"]["parameters"]
    assert book.responses()["parameters"] == book.parameters
    assert book.langchain().args.keys() == book.parameters["properties"].keys()


def test_every_way_to_call_gives_the_same_string():
    expected = '{"city": "北京", "nights": 2, "bed": "single"}'
    arguments = {"city": "北京", "nights": "2"}
    assert book("北京", 2) == book(**arguments) == book.run(json.dumps(arguments)) == expected
    assert book.langchain().invoke(arguments) == expected


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"city": "Oslo"}, "'nights' is missing"),
        ({"city": ["Oslo"], "nights": 1}, "'city' should be a valid string"),
        ({"city": "Oslo", "nights": 0}, "greater than 0"),
        ({"city": "Oslo", "nights": 1, "pets": 2}, "'pets' is not a parameter"),
        ('{"city": "Os', "not a valid JSON object"),
        ("[1]", "not a valid JSON object"),
    ],
)
def test_bad_arguments_say_what_to_change(arguments, said):
    with pytest.raises(ToolError, match=said):
        book.run(arguments)


def test_parameters_may_have_names_that_pydantic_reserves():
    @tool
    def find(schema: str, _id: int, self: str = ""):
        return f"{schema}.{_id}{self}"

    assert find(schema="a", _id=1, self="!") == "a.1!"


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "null"),
        (1.5, "1.5"),
        ({1}, "[1]"),
        (numpy.arange(1200), json.dumps(list(range(1200)))),
        ({"a": numpy.eye(2, dtype=int), "n": numpy.int8(3)}, '{"a": [[1, 0], [0, 1]], "n": 3}'),
        (numpy.array(["2024-05-01"], "datetime64[ns]"), '["2024-05-01T00:00:00.000000000"]'),
        (types.SimpleNamespace(a=numpy.arange(1200)), json.dumps({"a": list(range(1200))})),
        (types.MappingProxyType({"a": numpy.arange(1200)}), json.dumps({"a": list(range(1200))})),
        (attrs.make_class("Row", ["a"])(numpy.arange(1200)), json.dumps({"a": list(range(1200))})),
        (httpx2.Response(200, text="body"), "body"),
        (httpx2.Response(404, text="gone"), "HTTP 404\ngone"),
        (ElementTree.fromstring("<a>b</a>"), "<a>b</a>"),
        (array.array("i", [1, 2]), "[1, 2]"),
        ({"a": 1}.values(), "[1]"),
        ((n * n for n in range(3)), "[0, 1, 4]"),
        ("北京".encode(), "北京"),
        (io.StringIO("written"), "written"),
        (datetime.date(2020, 1, 2), "2020-01-02"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_any_result_becomes_a_string(value, text):
    assert tool(name="f")(lambda: value)() == text


def test_what_cannot_be_a_tool_is_refused_when_it_is_defined():
    with pytest.raises(ValueError, match="name="):
        tool(lambda: 1)
    with pytest.raises(TypeError, match="by name"):
        tool(name="f")(lambda *numbers: 1)


def test_tool_faults():
    sent = []

    @tool
    def send(text: str):
        sent.append(text)
        return "sent"

    flaky = faults.flaky(send, times=2)
    for _ in range(2):
        with pytest.raises(ConnectionError):
            flaky("a")
    with pytest.raises(KeyError):
        faults.raises(send, KeyError("k"))("b")
    assert sent == []
    with pytest.raises(TimeoutError):
        faults.times_out_after_effect(send)("c")
    assert (flaky("d"), faults.hangs(send, 0.01)("e"), sent) == ("sent", "sent", ["c", "d", "e"])
    assert len(faults.huge_result(send, size=5000)("f")) == 5000
    odd = faults.unserialisable_result(send)
    with pytest.raises(TypeError):
        json.dumps(odd.function(text="g"))
    assert odd("g") == "<Handle sent>"


@dataclasses.dataclass
class Photo:
    data: bytes


class Upload(pydantic.BaseModel):
    data: bytes


@pytest.mark.parametrize(
    "wrap", [bytes, bytearray, memoryview, io.BytesIO, Photo, lambda b: [{"a": Upload(data=b)}]]
)
@pytest.mark.parametrize("data", [bytes(range(256)) * 400, bytes(102_400)], ids=["noise", "zeros"])
def test_binary_data_is_named_and_not_spelled_out(wrap, data):
    text = tool(name="f")(lambda: wrap(data))()
    assert "102,400 bytes of binary data" in text and len(text) < 120


def test_rows_of_a_database_show_their_values():
    with closing(sqlite3.connect(":memory:")) as db:
        db.row_factory = sqlite3.Row
        assert tool(name="f")(lambda: db.execute("select 7 as n"))() == '[{"n": 7}]'


def test_an_error_inside_a_generator_is_an_error():
    with pytest.raises(ValueError, match="'x'"):
        tool(name="f")(lambda: map(int, "1x"))()


def test_work_that_is_handed_to_a_pool_is_waited_for():
    with ThreadPoolExecutor() as pool, pytest.raises(ValueError, match="'x'"):
        tool(name="f")(lambda: pool.submit(int, "x"))()


def test_descriptions_and_defaults_are_read_wherever_they_stand():
    @tool
    def paint(
        wall: Annotated[str, "Which wall."],
        coats: Annotated[int, pydantic.Field(default=2)],
        brush: str = pydantic.Field(description="Which brush."),
        colour: str = pydantic.Field(default="white", max_length=5),
        tags: list[str] = pydantic.Field(default_factory=list),  # noqa: B008
        note: Annotated[str, "A note."] | None = None,
    ):
        return [wall, coats, brush, colour, tags, note]

    properties = paint.parameters["properties"]
    described = [properties[name]["description"] for name in ("wall", "brush", "note")]
    assert described == ["Which wall.", "Which brush.", "A note."]
    assert paint.parameters["required"] == ["wall", "brush"]
    given = {"wall": "n", "brush": "b"}
    assert paint.run(given) == paint.langchain().invoke(given) == '["n", 2, "b", "white", [], null]'
    with pytest.raises(ToolError, match="at most 5"):
        paint.run(given | {"colour": "magenta"})


def test_a_default_is_passed_as_itself():
    log = []
    tool(name="f")(lambda text, into=log: into.append(text))("a")
    assert log == ["a"]


class Box(pydantic.BaseModel):
    sizes: list[int]
    label: str = "none"


@tool
def pack(box: Box, limit: int = 5, text: str = "", page: int | None = 1, untyped=3):
    return [box.sizes, box.label, limit, text, page, untyped]


@pytest.mark.parametrize(
    "arguments",
    [
        {"box": {"sizes": [4, 9], "label": None}, "limit": None, "untyped": None},
        {"box": '{"sizes": [4, 9]}'},
        {"box": "{'sizes': '[4, 9]'}"},
    ],
)
def test_null_and_json_as_text_are_read_only_where_they_do_not_fit(arguments):
    arguments |= {"text": "[1]", "page": None}
    written = json.dumps(arguments)
    for form in (arguments, written, json.dumps(written)):
        assert pack.run(form) == '[[4, 9], "none", 5, "[1]", null, 3]'
    assert json.dumps(arguments) == written


@pytest.mark.parametrize(
    ("box", "said"),
    [
        (None, "'box' should be .*, not None"),
        ({"sizes": "[4, 9"}, r"valid list, not '\[4, 9'"),
        ({"sizes": '["a"]'}, "'box.sizes.0' should be a valid integer"),
    ],
)
def test_what_cannot_be_read_is_still_refused(box, said):
    with pytest.raises(ToolError, match=said):
        pack.run({"box": box})


def price(table: dict, item: "str", currency: str = "EUR") -> str:
    """An item's price."""
    return f"{table[item]} {currency}"


class Shop:
    def __init__(self, table):
        self.table = table

    def __call__(self, item: str):
        """An item's price."""
        return price(self.table, item, "NOK")

    @tool
    def price(self, item: str):
        """An item's price."""
        return self(item)

    other = book


@pytest.mark.parametrize(
    "made",
    [
        tool(functools.partial(price, {"tea": 3}, currency="NOK")),
        tool(functools.partial(price, table={"tea": 3}, currency="NOK")),
        tool(Shop({"tea": 3})),
        tool(functools.cache(Shop({"tea": 3}).__call__)),
        Shop({"tea": 3}).price,
    ],
)
def test_any_callable_can_be_a_tool_and_what_is_bound_stays_bound(made):
    assert made("tea") == "3 NOK" and made.description == "An item's price."
    assert made.parameters["properties"] == {"item": {"type": "string"}}
    with pytest.raises(ToolError, match="'currency' is not a parameter"):
        made(item="tea", currency="USD")


def test_a_method_needs_its_object():
    assert Shop({}).other is book
    with pytest.raises(TypeError, match="from an object"):
        Shop.price.openai()


def positionally(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)

    return wrapper


class Till:
    @tool
    @positionally
    def root(self, x: float, of: int = 2):
        return x ** (1 / of)


@pytest.mark.parametrize("made", [tool(math.sqrt), Till().root])
def test_arguments_go_by_position_where_the_function_takes_no_names(made):
    assert made.run({"x": 9}) == "3.0" == faults.flaky(made, times=0)(9)


@dataclasses.dataclass
class Basket:
    owner: str
    items: list[str] = dataclasses.field(default_factory=list)


class Cart(pydantic.BaseModel):
    owner: str
    items: list[str] = pydantic.Field(default_factory=list)


@pytest.mark.parametrize("kind", [Basket, Cart])
def test_a_class_as_a_tool_keeps_its_factories(kind):
    assert tool(kind).parameters["required"] == ["owner"]
    assert tool(kind)("me") == '{"owner": "me", "items": []}'


def test_an_iterable_is_checked_before_the_tool_runs():
    def total(numbers: Iterable[int]):
        return sum(numbers)

    assert tool(total)("[4, 9]") == "13"
    with pytest.raises(ToolError, match="valid integer"):
        tool(total)(["a"])


def test_a_type_that_no_model_can_write_is_explained():
    def query(db: sqlite3.Connection): ...
    def order(what: "Unknown"): ...  # noqa: F821

    with pytest.raises(TypeError, match=r"functools\.partial.*Connection"):
        tool(query).openai()
    with pytest.raises(TypeError, match=r"`what`.*Unknown"):
        tool(order).openai()


SCHEMA = {
    "title": "Order",
    "type": "object",
    "properties": {"item-id": {"$ref": "#/$defs/id"}, "sizes": {"type": "array"}},
    "required": ["item-id"],
    "additionalProperties": False,
    "$defs": {"id": {"type": "integer", "minimum": 1}},
}


def test_a_given_schema_is_offered_unchanged_and_checked():
    order = Tool.from_schema("order", "Order.", SCHEMA, lambda **given: given)
    assert order.anthropic()["input_schema"] == order.responses()["parameters"] == SCHEMA
    assert order.run({"item-id": "7", "sizes": "[1]"}) == '{"item-id": 7, "sizes": [1]}'
    assert order.langchain().invoke({"item-id": 7}) == '{"item-id": 7}'
    assert order.run({"item-id": 7, "sizes": None}) == '{"item-id": 7}'
    for bad, said in [
        ({}, "'item-id' is a required"),
        ({"item-id": 0}, "'item-id': 0 is less than"),
        ({"item-id": "seven"}, "not of type 'integer'"),
        ({"item-id": 1, "x": 1}, "'x' was unexpected"),
    ]:
        with pytest.raises(ToolError, match=said):
            order.run(bad)


@pytest.mark.parametrize(
    "schema", ["{}", {"type": "string"}, {"properties": {"a": {"type": "int"}}}]
)
def test_a_schema_that_is_none_is_refused_at_once(schema):
    with pytest.raises((TypeError, ValueError), match="`parameters` is"):
        Tool.from_schema("f", "", schema, print)
