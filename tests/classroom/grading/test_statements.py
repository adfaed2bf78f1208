import ast

import pytest

from course_lib.classroom.grading.statements import (
    Statement,
    defines,
    fingerprints,
    needed_for,
    unwrapped,
)

PROGRAM = """\
import json
TABLE = {}
TABLE["a"] = 1
for key in "bc": TABLE.setdefault(key, 2)
def helper(): return TABLE
def answer(): return helper()
check("other", renamed)
def renamed(): pass
demo = answer()
print(answer())
while True: pass
"""


def test_magics_around_python_go_and_the_lines_keep_their_numbers():
    assert unwrapped("\n%%capture out\n%%timeit -n 1\nx = 1") == "\n\n\nx = 1"
    for other in ("%%writefile a.py\n%%time", "%%timer\nx", "x\n%%time"):
        assert unwrapped(other) == other


def test_only_what_the_answers_need_is_kept():
    statements = [Statement(1, n, node) for n, node in enumerate(ast.parse(PROGRAM).body)]
    assert needed_for(["answer"], statements) == {f"1.{n}" for n in range(8)}


SOLUTION = "def f(items, n):\n    return sorted(items, reverse=True)[:n]"


@pytest.mark.parametrize(
    ("code", "same"),
    [
        (
            "def top(a: list, b) -> list:\n  'Mine.'\n  return (sorted(a, reverse=True))[:b]  # me",
            True,
        ),
        (SOLUTION.replace("sorted", "list"), False),
        (SOLUTION.replace("reverse", "key"), False),
        (SOLUTION.replace("True", "False"), False),
        (SOLUTION.replace("[:n]", "[n:]"), False),
        (SOLUTION.replace("items, n", "n, items"), False),
    ],
)
def test_only_a_change_to_the_code_itself_makes_it_another(code, same):
    assert (fingerprints(ast.parse(code).body) == fingerprints(ast.parse(SOLUTION).body)) == same


@pytest.mark.parametrize(
    ("code", "is_attempt"),
    [
        ("with timer():\n    input()\n    def answer(): pass", True),
        ("get_ipython().run_cell_magic('px', '', 'input()\\ndef answer(): pass')", True),
        ("if True:\n    print(answer())", False),
        ("def other():\n    answer = 1", False),
    ],
)
def test_an_answer_inside_a_failing_statement_was_attempted(code, is_attempt):
    assert defines(ast.parse(code).body[0], "answer") == is_attempt
