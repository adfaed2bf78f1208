"""Feedback from running the answer's code against tests, in the sandbox.

Code chooses its own output and exit status, so neither is the verdict. The sandbox only reports
what each call returned. The expected values stay on the host, where they are compared.
"""

import ast
import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from course_lib.agent.feedback.checker import Feedback, clipped, listed
from course_lib.agent.feedback.extraction import MAX_ANSWER, TOO_LONG, code_in
from course_lib.sandbox import RunResult, Sandbox

# This keeps to what all three back ends run.
_HARNESS = """
import json

def plain(value):  # so that a Counter or a named tuple reads as what it equals
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [plain(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value

def report(kind, text):
    print("\\n" + MARK + json.dumps([kind, text]))

def describe(error):
    return type(error).__name__ + ": " + str(error)[:300]

names = {"__name__": "answer"}
try:
    exec(CODE, names)
except Exception as error:
    report("broken", describe(error))
else:
    for call in CALLS:
        try:
            report("returned", repr(plain(eval(call, names))))
        except Exception as error:
            report("raised", describe(error))
"""


@dataclass(frozen=True)
class CodeCheck:
    """`cases` maps a call, such as "double(2)", to its value or to the exception that it raises.

    `hidden` cases run once the others pass, and the feedback gives nothing of them away.
    """

    box: Sandbox
    cases: Mapping[str, object]
    hidden: Mapping[str, object] = field(default_factory=dict, kw_only=True, repr=False)
    timeout: float = field(default=5, kw_only=True)

    def __post_init__(self) -> None:
        if not (
            self.cases and isinstance(self.cases, Mapping) and isinstance(self.hidden, Mapping)
        ):
            raise ValueError('Give at least one case, as in CodeCheck(box, {"double(2)": 4}).')
        for call in (*self.cases, *self.hidden):
            try:
                ast.parse(call, mode="eval")
            except (SyntaxError, TypeError, ValueError):
                raise ValueError(
                    f'A case is an expression such as "double(2)", not {call!r:.60}.'
                ) from None

    def __call__(self, answer: str) -> Feedback:
        if len(answer) > MAX_ANSWER:
            return Feedback(False, TOO_LONG)
        if not (code := code_in(answer)):
            return Feedback(False, "The answer holds no code. Reply with the whole of it.")
        if failures := self._failures(code, self.cases):
            return Feedback(False, listed(failures), code)
        if self.hidden and self._failures(code, self.hidden):
            advice = "The code has to work for any input, not only for those that you have seen."
            return Feedback(False, f"A hidden test failed. {advice}", code)
        return Feedback(True, "All tests passed.", code)

    def _failures(self, code: str, cases: Mapping[str, object]) -> list[str]:
        # The mark tells the reports from whatever else the code prints. Code cannot spell out its
        # own digest, and the program is the same each time, as a recording needs.
        mark = hashlib.sha256(ascii(code).encode()).hexdigest()[:16]
        given = f"MARK = {mark!r}\nCODE = {code!r}\nCALLS = {list(cases)!r}"
        ran = self.box.run(given + _HARNESS, timeout=self.timeout)
        reports = _reports(ran.stdout, mark)
        if reports and reports[0][0] == "broken":
            return [f"The code failed before any test: {clipped(reports[0][1], 300)}"]
        failures = [
            failure
            for (call, expected), (kind, text) in zip(cases.items(), reports, strict=False)
            if (failure := _failure(call, expected, kind, text))
        ]
        if len(reports) < len(cases):
            return [f"{list(cases)[len(reports)]} did not return: {_why(ran)}.", *failures]
        return failures if ran.ok else [f"After the tests, {_why(ran)}.", *failures]


def _reports(stdout: str, mark: str) -> list[tuple[str, str]]:
    reports = []
    for line in stdout.split("\n"):
        if line.startswith(mark):
            try:
                kind, text = json.loads(line.removeprefix(mark))
            except (ValueError, TypeError, RecursionError):
                break  # a limit cut it short
            reports.append((str(kind), str(text)))
    return reports


def _why(ran: RunResult) -> str:
    if ran.limit:
        return f"the program was stopped at the {ran.limit} limit"
    last_words = clipped(ran.stderr.strip().rpartition("\n")[2], 200)
    return f"the program ended with exit code {ran.exit_code}. {last_words}".rstrip(". ")


def _failure(call: str, expected: object, kind: str, text: str) -> str | None:
    if isinstance(expected, type) and issubclass(expected, Exception):
        wanted = f"it to raise {expected.__name__}"
        passed = kind == "raised" and text.startswith(f"{expected.__name__}:")
    else:
        wanted = repr(expected)
        passed = kind == "returned" and (text == wanted or _reads_as(text, expected))
    got = clipped(text, 200).removesuffix(":")
    return None if passed else f"{call} {kind} {got}, expected {clipped(wanted, 200)}"


def _reads_as(text: str, expected: object) -> bool:
    try:
        return _same(ast.literal_eval(text), expected)
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError):
        return False


def _same(got: Any, expected: Any) -> bool:
    """Equal, but for the rounding of floats."""
    if isinstance(expected, float) and isinstance(got, int | float):
        return math.isclose(got, expected, abs_tol=1e-12)
    if isinstance(expected, list | tuple) and type(got) is type(expected):
        return len(got) == len(expected) and all(map(_same, got, expected))
    if isinstance(expected, dict) and isinstance(got, dict):
        return got.keys() == expected.keys() and all(_same(got[k], expected[k]) for k in got)
    return bool(got == expected)
