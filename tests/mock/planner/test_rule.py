"""The rule itself: every word is accounted for, or the Planner declines and offers a way out."""

import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course_lib import Message, Planner, Request, ToolCall, connect
from course_lib.conversation import ToolSpec
from tests.mock.planner.test_cases import CASES, TOOLS, read, run, specs

WORKING = [c for c in read(CASES / "tasks.jsonl") if c["kind"] == "must" and len(c["turns"]) == 1]
WORKING += [
    {"turns": [task], "tools": tools.split()}
    for task, tools in [
        ("Please delete the file old.log", "read_file delete_file"),
        ("Transfer 50 from A-1 to B-2", "transfer"),
        ("Email ann@example.org saying the build is green", "send_email"),
        ("If it rains in Oslo, roll a die", "get_weather roll_die"),
        ('get_weather(city="Oslo"), then double the temperature', "get_weather calculate"),
        ("把 old.log 删掉", "zh/delete_file"),
    ]
]
NEGATIONS = {False: ["not", "never", "don't", "no", "except"], True: ["不", "别", "不要", "没有"]}


def intruder(kind, chinese, pick):
    if kind == "negation":
        return pick.choice(NEGATIONS[chinese])
    if kind == "number":
        return str(pick.randint(611, 987))
    if chinese:
        return "".join(pick.sample("岚珀翎砚榫麟蓼鲲琥棠", 2))
    word = "".join(pick.choice("bdfgklmprvz") + pick.choice("aeiou") for _ in range(3)) + "k"
    return pick.choice([word, word.title()])


@pytest.mark.parametrize("kind", ["unknown", "negation", "number"])
@pytest.mark.parametrize("case", WORKING, ids=lambda case: case["turns"][0][:30])
def test_an_added_word_is_declined_or_shows_in_an_argument(case, kind):
    (task,), pick = case["turns"], random.Random(f"{case['turns']}{kind}")
    chinese = not task.isascii() and bool(re.search("[一-鿿]", task))
    usual, _ = run([task], case["tools"])
    gaps = range(len(task) + 1) if chinese else [m.start() for m in re.finditer(r"^| |$", task)]
    for gap in gaps:
        word = intruder(kind, chinese, pick)
        changed = ("" if chinese else " ").join([task[:gap], word, task[gap:].strip()]).strip()
        calls, answer = run([changed], case["tools"])
        if word not in json.dumps([call.arguments for call in calls], ensure_ascii=False):
            # What is still done belongs to a clause that the word is no part of.
            assert all(call in usual for call in calls), changed
            assert len(calls) < len(usual), changed
            assert re.search("This form always works|这样写一定可以", answer), changed


@pytest.mark.parametrize(
    ("task", "tools", "named"),
    [
        ("What is the weather in Oslo tomorrow?", "get_weather", '"tomorrow"'),
        ("Under no circumstances delete notes.txt", "delete_file", '"no"'),
        ("Should I delete notes.txt?", "delete_file", '"Should"'),
        ('Count the letters in "banana"', "count_words", '"letters"'),
        ("Convert 100 Fahrenheit to Celsius", "celsius_to_fahrenheit", '"100 Fahrenheit"'),
        ("Get the forecast for Oslo", "get_forecast", "the days"),
        ("Write a poem", "solve_quadratic weather_in_unit", '"Write a poem"'),
        ("北京明天的天气", "zh/get_weather", "我读不懂这里的“明天”"),
    ],
)
def test_a_refusal_names_the_words_and_a_form_that_works(task, tools, named):
    calls, answer = run([task], tools.split())
    assert not calls and named in answer
    forms = re.findall(r"\w+\(\w+=[^()]*\)", answer, re.ASCII)
    assert [run([form], tools.split())[0][0].name for form in forms] == [
        spec.name for spec in specs(tools.split())
    ]


@pytest.mark.parametrize(
    "task",
    [
        "Delete a.txt. Wait for my word first.",
        "Write a poem, then delete a.txt",
        "Delete a.txt. Sorry, I meant b.txt",
        "Delete a.txt when Kim agrees",
        "I deleted a.txt",
        "Read a.txt and b.txt, then delete it",
        "The file a.txt",
    ],
)
def test_nothing_is_changed_on_a_guess(task):
    calls, _ = run([task], ["read_file", "delete_file"])
    assert "delete_file" not in [call.name for call in calls]


def test_a_clause_that_the_declined_one_cannot_bear_on_is_done():
    oslo = [ToolCall("get_weather", {"city": "Oslo"})]
    assert run(["Write a poem. What is the weather in Oslo?"], ["get_weather"])[0] == oslo
    assert not run(["Weather in Oslo. Do not use any tool."], ["get_weather"])[0]
    assert not run(["Weather in Oslo. Give the temperature in kelvin."], ["get_weather"])[0]


def test_a_call_that_is_asked_for_twice_is_made_twice():
    assert len(run(["Roll a die, then roll it again"], ["roll_die"])[0]) == 2
    assert len(run(["The weather and the temperature in Oslo"], ["get_weather"])[0]) == 1


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text(max_size=20),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=5,
)
NAMES = st.sampled_from(["from", "if", "then", "and", "a", "x-y", "city", "max_2", "名字"])


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(["f", "if", "get-it", "a.b", "Then2", "delete_all", "not", "run"]),
    st.dictionaries(NAMES, VALUES, max_size=3),
    st.sampled_from([repr, json.dumps, lambda value: json.dumps(value, ensure_ascii=False)]),
)
def test_a_written_call_always_works(name, arguments, spell):
    task = f"{name}({', '.join(f'{key}={spell(value)}' for key, value in arguments.items())})"
    tools = (ToolSpec(name), *specs(["get_weather", "calculate"]))
    reply = Planner()(Request((Message("user", task),), tools))
    assert reply.calls == (ToolCall(name, arguments),)


@pytest.mark.parametrize("case", read(CASES / "tasks.jsonl")[::6], ids=lambda case: case["id"])
def test_each_sdk_gets_the_same_first_reply(case):
    llm, tools = connect(Planner()), specs(case["tools"])
    asked = [{"role": "user", "content": case["turns"][0]}]
    wanted = Planner()(Request((Message("user", case["turns"][0]),), tools))
    functions = [{"name": t.name, "description": t.description} for t in tools]
    schemas = [TOOLS[key]["parameters"] for key in case["tools"]]
    offered = [one | {"input_schema": s} for one, s in zip(functions, schemas, strict=True)]
    blocks = llm.anthropic().messages.create(
        model="mock", max_tokens=999, messages=asked, tools=offered
    )
    assert [b.input for b in blocks.content[1:]] == [call.arguments for call in wanted.calls]
    offered = [one | {"parameters": s} for one, s in zip(functions, schemas, strict=True)]
    chat = llm.openai().chat.completions.create(
        model="mock", messages=asked, tools=[{"type": "function", "function": f} for f in offered]
    )
    sent = [json.loads(c.function.arguments) for c in chat.choices[0].message.tool_calls or []]
    assert sent == [call.arguments for call in wanted.calls]
    assert blocks.content[0].text == chat.choices[0].message.content == wanted.text
