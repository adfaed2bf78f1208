import pytest

from course_lib.sandbox import Sandbox
from course_lib.tools import ToolError, run_python


@pytest.fixture(scope="module")
def box():
    with Sandbox(memory_mb=64, output_bytes=1000) as box:
        yield box


def test_the_model_is_told_the_parameter_and_what_is_lacking(box):
    tool = run_python(box)
    assert (tool.name, tool.parameters["required"]) == ("run_python", ["code"])
    assert box.lacks in tool.description
    assert "no network" in tool.description


def test_output_and_exit_code(box):
    assert run_python(box).run({"code": "print(6 * 7)"}) == "stdout:\n42\nexit code: 0"


def test_a_failing_program_is_a_result(box):
    text = run_python(box)("print('a')\n1 / 0")
    assert text.startswith("stdout:\na\nstderr:\nTraceback")
    assert text.endswith("ZeroDivisionError: division by zero\nexit code: 1")


def test_a_silent_program_gets_a_hint(box):
    assert "Use print()" in run_python(box)("6 * 7")


@pytest.mark.parametrize(
    ("code", "timeout", "words"),
    [
        ("while True: pass", 0.5, "time limit of 0.5 s"),
        ("x = 'a' * 10**9", 10, "memory limit of 64 MB"),
        ("print('a' * 2000)", 10, "output limit of 1,000 bytes"),
    ],
)
def test_a_limit_is_named_after_the_output_so_far(box, code, timeout, words):
    text = run_python(box, timeout=timeout)(f"print('so far')\n{code}")
    assert text.startswith("stdout:\nso far\n")
    assert words in text


def test_too_much_code_is_an_error_for_the_model(box):
    with pytest.raises(ToolError, match="Shorten it"):
        run_python(box)("#" * 6_000_000)


@pytest.mark.parametrize(
    "code",
    [
        "```python\nprint(6 * 7)\n```",
        "\n```\r\nprint(6 * 7)\r\n```\r\nThat prints it.",
        "~~~py title=a.py\n  x = 42\n  print(x)~~~",
        "```python\ntext = '''\n```\n'''\nprint(37 + len(text))\n```",
        "`print(6 * 7)`",
        "```python print(6 * 7)```",
        "text = '''\n```\nx\n```\n'''\nprint(31 + len(text))",
    ],
)
def test_markdowns_marks_around_a_program_are_dropped(box, code):
    assert run_python(box)(code) == "stdout:\n42\nexit code: 0"
