import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course_lib.agent.feedback import RuleCheck, SearchCheck, ToolCheck, all_of
from course_lib.agent.feedback.extraction import code_in
from course_lib.agent.feedback.search_check import says_the_same
from course_lib.tools import ToolError, calculator, get_weather, search, tool

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
SUM = ToolCheck(calculator, {"expression": "(25 + 7) * 200"})


@pytest.mark.parametrize(
    ("rules", "passes", "fails", "said"),
    [
        ({"max_words": 2}, "one - two", "one two three", "has 3 words. Use at most 2"),
        ({"max_words": 2}, "北京。", "北京市", "has 3 words"),
        ({"min_words": 2}, "one two", "one", "at least 2"),
        ({"max_characters": 3}, " abc\n", "abcd", "at most 3 characters"),
        ({"pattern": r"^\d+$"}, "12\n", "It is 12", r"^\d+$"),
        ({"max_words": 9}, "a", " \n", "empty"),
        ({"schema": SCHEMA}, '{"n": 1}', '{"n": "1"}', "$.n: '1' is not of type 'integer'"),
        ({"schema": {"format": "date"}}, '"2024-02-29"', '"2023-02-29"', "is not a 'date'"),
        ({"max_words": 9}, "<think>Hm.</think>a", "<think>It may be", "empty"),
        ({"schema": {}}, "3", "NaN", "no valid JSON"),
    ],
)
def test_rules(rules, passes, fails, said):
    assert RuleCheck(**rules)(passes)
    feedback = RuleCheck(**rules)(fails)
    assert not feedback and said in feedback.text


@pytest.mark.parametrize(
    "answer",
    [
        '\ufeff{"n": 1}',
        'Sure!\n```json\n{"n": 1}\n```\nAnything else?',
        'Old:\n```\n{"n": "one"}\n```\nNew:\n```\n{"n": 1}\n```',
        'As [1] says, it is {"n": 1}, I think {so}.',
        '<think>{"n": "maybe this"}</think>{"n": 1}',
    ],
)
def test_json_is_found(answer):
    feedback = RuleCheck(schema=SCHEMA)(answer)
    assert feedback and feedback.value == {"n": 1}


@pytest.mark.parametrize(
    "answer", ['{"a": {"n": 1}', '{"a": oops, "b": {"n": 1}}', "{'n': 1}", "[" * 90_000, "No."]
)
def test_broken_json_fails_even_where_a_part_is_sound(answer):
    assert not RuleCheck(schema=SCHEMA)(answer)


def test_feedback_stays_short():
    checker = RuleCheck(schema={"items": {"type": "integer"}})
    text = checker(str(["x" * 900] * 100).replace("'", '"')).text
    assert len(text) < 1200 and "not of type" in text and text.endswith("And 95 more.")


@pytest.mark.parametrize(
    "rules",
    [{}, {"max_words": 0}, {"min_words": 3, "max_words": 2}, {"pattern": "("}]
    + [{"schema": schema} for schema in ({"type": "int"}, "{}")],
)
def test_bad_rules_are_refused(rules):
    with pytest.raises(ValueError):
        RuleCheck(**rules)


@pytest.mark.parametrize(
    "answer",
    [
        "The Sallow Lighthouse is 38 metres tall.",
        "Sure! Here is the answer:\n1. **Quillmere** has a population of 4,200.",
        "The capital of Quillmere is Port Sallow.",
        "Sallow Lighthouse is 38 metres tall. It has 190 steps.",
        "Port Sallow was founded in 1871. A marathon is 42.195 kilometres long.",
        "珠穆朗玛峰的高度约为8849米。",
    ],
)
def test_search_passes_what_a_passage_says(answer):
    assert SearchCheck(search)(answer)


@pytest.mark.parametrize(
    "answer",
    [
        "The Sallow Lighthouse is 83 metres tall.",
        "The Sallow Lighthouse is 190 metres tall and has 38 steps.",
        "The Sallow Lighthouse is 38 feet tall.",
        "The Sallow Lighthouse is not 38 metres tall.",
        "The Sallow Lighthouse isn't 38 metres tall.",
        "The capital of Quillmere is Oslo.",
        "Port Sallow was founded in 1871. It has 190 steps.",
        "Port Sallow was founded in 1871. Zorblax eats 7 moons.",
        "Zorblax eats glimmerfruit.",  # the search repeats the query when it finds nothing
        "zorblax eats " + "glimmerfruit " * 30,
        "The model runs a tool.",
        "珠穆朗玛峰的高度约为8000米。",
        "1871",
        "Sure!",
        "",
    ],
)
def test_search_fails_the_rest(answer):
    assert not SearchCheck(search)(answer)


@pytest.mark.parametrize("page", ["{}", "Results for {}: none", 'You searched "{}".', "", "Hello."])
def test_a_search_that_returns_something_proves_nothing(page):
    assert not SearchCheck(page.format)("Zorblax has 7 moons.")


@pytest.mark.parametrize(
    ("passage", "true", "false"),
    [
        ("Ann beat Bob in 1990.", "In 1990 Ann beat Bob.", "Bob beat Ann in 1990."),
        ("Ann is the mother of Bob.", "The mother of Bob is Ann.", "Bob is the mother of Ann."),
        ("Ann: Ann is taller than Bob.", "Ann is taller than Bob.", "Bob is taller than Ann."),
        ("It grew from 4 to 9 boats.", "It grew from 4 to 9.", "It grew from 9 to 4 boats."),
        ("Ann is the former mayor.", "Ann is a former mayor.", "Ann is the mayor."),
        ("Ann is the second tallest.", "Ann is second tallest.", "Ann is the tallest."),
        ("Ann has more than 9 cats.", "Ann has more than 9 cats.", "Ann has 9 cats."),
        ("猫可能吃鱼。", "猫可能吃鱼。", "鱼可能吃猫。"),
    ],
)
def test_the_same_words_can_say_something_else(passage, true, false):
    assert says_the_same(true, passage) and not says_the_same(false, passage)


@pytest.mark.parametrize(
    ("result", "true", "false"),
    [
        ("Oslo: 22°C, sunny", "Sunny, at 22 °C.", "22°C and rainy"),
        ("Oslo: 22°C, sunny", "It is 22°C and sunny in Oslo.", "22°F, sunny"),
        ('{"distance": 5, "unit": "km"}', "It is 5 km away.", "5 miles"),
        ("low 10, high 20", "A low of 10 and a high of 20.", "A high of 10 and a low of 20."),
    ],
)
def test_a_tool_results_words_count_too(result, true, false):
    check = ToolCheck(tool(name="read", description="Read.")(lambda: result), {})
    assert check(true) and not check(false)


def test_search_quotes_its_evidence_and_takes_another_judge():
    claim = "The Sallow Lighthouse is 38 metres high."
    assert "38 metres tall" in SearchCheck(search)(claim).text
    assert SearchCheck(search, supports=lambda claim, passage: "38" in passage)(claim)


@pytest.mark.parametrize(
    ("answer", "passes"),
    [
        ("6400", True),
        ("25 + 7 is 32, and 32 * 200 is **6,400.0**.", True),
        ("6400 is (25 + 7) * 200", True),
        ("答案是６４００。", True),
        ("64000", False),
        ("-6400", False),
        ("6400.5", False),
        ("Not 6400, but 6500.", False),
        ("", False),
    ],
)
def test_a_tool_result_is_compared_by_value(answer, passes):
    assert SUM(answer).passed is passes


def test_tool_results_of_other_kinds():
    @tool
    def state() -> str:
        """The door's state."""
        return "locked"

    door = ToolCheck(state, {})
    assert door("It is Locked.") and not door("It is unlocked.") and not door("It is not locked.")
    assert "-8°C" in ToolCheck(get_weather, {"city": "Harbin"})("It is 8°C.").text
    assert ToolCheck(state, {}, agrees=lambda answer, result: answer == "shut")("shut")
    with pytest.raises(ToolError, match="city"):
        ToolCheck(get_weather, {"town": "Oslo"})


def test_all_of_reports_every_failure():
    both = all_of(RuleCheck(max_words=1), SUM)
    assert both("6400") and not both("It is 6400")
    assert len(both("It is 1").text.splitlines()) == 2
    with pytest.raises(TypeError, match="Feedback"):
        all_of(lambda answer: "too long")("a")


PIECES = ["```", "python\n", "def f(", "{", "}", "[", '"', "\\", "\n", " ", "1e999", "-", "٣", "²"]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5)).map("".join))
def test_no_answer_makes_a_checker_raise(answer):
    assert isinstance(code_in(answer), str)
    for checker in (RuleCheck(schema=SCHEMA), SearchCheck(search), SUM):
        feedback = checker(answer)
        assert not feedback and feedback.text
