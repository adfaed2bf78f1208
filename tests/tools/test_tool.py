import datetime
import json
from typing import Annotated, Literal

import jsonschema
import pydantic
import pytest

from course_lib import faults
from course_lib.tools import ToolError, tool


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
        (datetime.date(2020, 1, 2), "2020-01-02"),
    ],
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
