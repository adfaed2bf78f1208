"""Arithmetic. The calculator's grammar reads a sum; a verb only says which sum to write."""

import ast
import re
from collections.abc import Callable

from course_lib.mock.planner.clauses import Clause
from course_lib.mock.planner.words import IDLE, REFERENCES, terms_of

# Where "a" is absent, it is the last result.
_TWO = {
    r"add (?P<a>[\d.]+) to (?P<b>[\d.]+)": "{a} + {b}",
    r"add (?P<b>.+?)(?: to (?P<a>.+))?": "{a} + {b}",
    r"subtract (?P<b>.+?)(?: from (?P<a>.+))?": "{a} - {b}",
    r"multiply (?:(?P<a>.+) )?(?:by|with) (?P<b>.+)": "{a} * {b}",
    r"divide (?:(?P<a>.+) )?by (?P<b>.+)": "{a} / {b}",
    r"(?:double|twice) (?P<a>.+)": "{a} * 2",
    r"(?:halve|half of) (?P<a>.+)": "{a} / 2",
    r"square (?:of )?(?P<a>.+)": "{a} ** 2",
    r"(?:take )?(?P<b>[\d.]+)% of (?P<a>.+)": "{a} * {b} / 100",
    r"convert (?P<a>.+?)(?: ?°C| (?:degrees )?celsius)? (?:in)?to fahrenheit": "{a} * 9 / 5 + 32",
    r"(?P<a>.*?)(?:\bplus | \+ |加上?)(?P<b>[^加]+)": "{a} + {b}",
    r"(?P<a>.*?)(?:\bminus | - |减去?)(?P<b>.+)": "{a} - {b}",
    r"(?P<a>.*?)(?:\btimes |\bmultiplied by | \* |乘[以上]?|的(?=\d+倍))(?P<b>.+?)倍?": "{a} * {b}",
    r"(?P<a>.*?)(?:\bdivided by | / |除以)(?P<b>.+)": "{a} / {b}",
}
_MANY = {
    r"(?:add(?: up)?|sum(?: of)?) (.+?)(?: together| up)?|(.+?)(?:加起来|相加|[的之求]和)": "+",
    r"(?:multiply|product of) (.+?)(?: together)?|(.+?)(?:相乘|的乘?积)": "*",
    r"(?:average|mean) of (.+)|(.+?)的平均[值数]": "mean",
}
VERBS = terms_of("add sum subtract multiply divide double halve square average")
OPERATORS = {ast.Add: ("add", "+"), ast.Sub: ("subtract", "-"), ast.Pow: ("power", "**")}
OPERATORS |= {ast.Mult: ("multiply", "*"), ast.Div: ("divide", "/")}
_SIGNS = {"^": "**", "x": "*", "of": "*", "mod": "%", "squared": "** 2", "%": "/ 100"}
_NO_SUM = r"\d-0\d|\d{4}-\d\d-\d|^(?:plus|[+加减]|(?:负|negative|minus|-) ?[\d.]+ ?(?:的|sq|to ))"
_FRAME = IDLE - REFERENCES - {"FROM", "BY", "OWN"} | {"expression"}


def _core(clause: Clause) -> str:
    """The clause without the small words at its ends: "What is the result of ..., please?"."""
    terms = ["" if t.text in ("(", ")", "[", "]", "a") else t.term for t in clause.tokens]
    start, end = 0, len(terms)
    while start < end and (terms[start] in _FRAME or terms[start : start + 2] == ["RESULT", "OF"]):
        start += 1
    while start < end and (terms[end - 1] in _FRAME or terms[end - 2 : end] == ["OF", "RESULT"]):
        end -= 1
    return clause[start:end].text.strip("`")


def read_sum(text: str) -> str | None:
    """The text if the calculator reads all of it: in Python's signs, where that reads the same."""
    # Imported here, since most tasks hold no sum.
    from course_lib.tools import ToolError, calculate
    from course_lib.tools.calculator.arithmetic import show
    from course_lib.tools.calculator.tokens import MAX_LENGTH, tokenize

    def outcome(expression: str) -> str:
        try:
            return calculate(expression)
        except ToolError as error:
            return f"Error: {error}"

    try:
        tokens = tokenize(text) if len(text) <= MAX_LENGTH else []
    except ToolError:
        return None
    signs = (show(t.value) if t.kind == "number" else _SIGNS.get(t.kind, t.kind) for t in tokens)
    written = re.sub(r"sqrt ([\d.]+)", r"sqrt(\1)", " ".join(signs))
    written = re.sub(r"(?<=[\d)]) (?=[(a-z])", " * ", re.sub(r"(?<![\d)] )- ", "-", written))
    written = re.sub(r"(?<=\() | (?=[),])|(?<=[a-z]) (?=\()", "", written)
    typed = outcome(text)
    for spelling in (text, written):
        # 1 / 0 is a sum too, and the error is the calculator's to give.
        is_plain = re.fullmatch(r"(?a)(?:[\d .+*/()-](?<![\d)]\())+", spelling) and tree(spelling)
        is_other = spelling == written and not typed.startswith("Error") and tree(spelling)
        if (is_plain or is_other) and (spelling == text or outcome(spelling) == typed):
            return spelling
    return None if typed.startswith("Error") else text


def tree(expression: str) -> ast.expr | None:
    try:
        return ast.parse(expression, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def whole_sum(clause: Clause) -> str | None:
    """The clause's sum, if that is all it holds: not 555-0142, "plus 3" or "minus 6 squared"."""
    text = _core(clause)
    has_number = "NUMBER" in clause.terms or re.search(r"\d|\bpi\b|[二三四五六七八九十两]", text)
    is_none = re.fullmatch(r"-?[\d.]+%?", text) or re.search(_NO_SUM, text)
    found = read_sum(text) if has_number and not is_none else None
    return None if re.fullmatch(r"-?[\d.]+", found or "") else found


def operation(clause: Clause, results: Callable[[str, str], list[str]]) -> str | None:
    """The sum for "add 3 and 4" or "double it". `results` gives the numbers for other words."""

    def read(words: str, unit: str = "") -> list[str]:
        number = read_sum(words.strip()) or ""
        found = [number] if re.fullmatch(r"-?[\d.]+|\([^()]*\)", number) else results(words, unit)
        return [f"({one})" if one.startswith("-") else one for one in found]

    text = _core(clause) if len(clause.text) < 500 else ""
    if text and (cuts := [i for i in range(len(clause.tokens)) if clause.extends_sum(i)]):
        first = whole_sum(head := clause[: cuts[-1] - 1]) or operation(head, results)
        return first and operation(clause[cuts[-1] :], lambda w, _: [f"({first})"] * (w == "it"))
    for pattern, sign in _MANY.items():
        if match := re.fullmatch(pattern, text, re.IGNORECASE):
            words = match[match.lastindex or 0]
            parts = [read(one) for one in re.split(r",? and |, |[和与、]", words)]
            numbers = [one for part in parts for one in part] if all(parts) else read(words)
            if len(numbers) > 1:
                total = f" {sign.replace('mean', '+')} ".join(numbers)
                return f"({total}) / {len(numbers)}" if sign == "mean" else total
    for pattern, template in _TWO.items():
        if match := re.fullmatch(pattern, text, re.IGNORECASE):
            a = read(match["a"] or "it", "celsius" * ("fahrenheit" in pattern))
            b = read(match.groupdict().get("b", "0"))
            if len(a) == len(b) == 1:
                return template.format(a=a[0], b=b[0])
    return None
