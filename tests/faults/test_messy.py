import pytest

from course_lib.faults.messy import STYLES
from course_lib.react import parse_react

CLEAN = [
    "Thought: I should multiply.\nAction: calculate\nAction Input: (6 + 1) * 7",
    ' I will convert.\nAction: convert\nAction Input: {"amount": 3, "unit": "km"}',
    "Thought: Look.\nAction: get_weather\nAction Input: 北京\nObservation: 3°C\nFinal Answer: 3°C",
    "Thought: Done.\nFinal Answer: It is 42.",
]


@pytest.mark.parametrize("text", CLEAN)
@pytest.mark.parametrize("style", STYLES)
def test_a_style_keeps_the_meaning(style, text):
    assert parse_react(STYLES[style](text)) == parse_react(text)


@pytest.mark.parametrize("style", STYLES)
def test_a_style_changes_a_step_and_leaves_prose_alone(style):
    assert STYLES[style](CLEAN[0]) != CLEAN[0]
    assert STYLES[style]("It is 42.\nReally.") == "It is 42.\nReally."
