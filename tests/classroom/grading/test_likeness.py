import ast

import pytest

from course_lib.classroom.grading.likeness import fingerprints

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
