import ast

from course_lib.classroom.grading.statements import Statement, needed_for, unwrapped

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
