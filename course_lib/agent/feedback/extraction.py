"""Finding the code, JSON, numbers or words in an answer, among fences and chatter."""

import ast
import json
import math
import re
import textwrap
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

MAX_ANSWER = 100_000  # characters
TOO_LONG = f"The answer is too long to check. Keep it under {MAX_ANSWER:,} characters."
NUMBER = re.compile(r"(?:(?<![A-Za-z\d)])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?")
_TERM = re.compile(rf"({NUMBER.pattern})|([\u3400-\u9fff])|[^\W\d_\u3400-\u9fff]+")
# Words that claim nothing: those of grammar, and a model's pleasantries.
FILLER = re.compile(
    "a|an|and|are|as|at|be|been|by|for|had|has|have|he|her|his|in|is|it|its|of|on|s|she|that|the"
    "|their|there|they|this|to|was|were|which|with|according|also|answer|certainly|course|helps"
    "|here|hope|i|ok|okay|search|sure|的|是|为|了|有|它"
)

# The closing fence is optional, because models forget it.
_FENCE = re.compile(
    r"(?<![`~])(`{3,}|~{3,})[\w+-]*[ \t]*\n(.*?)(?:^[ \t]*\1|\1[ \t]*$|\Z)", re.M | re.S
)
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.S)
_CODE_START = re.compile(r"^(?:def |class |import |from \S+ import |@\w|\w+ = )|\bdef \w+\(", re.M)
_JSON_START = re.compile(r"[{\[]")


def tidy(answer: str) -> str:
    """Without the reasoning that some servers leave in the text."""
    return _THINKING.sub("", answer.removeprefix("\ufeff").replace("\r\n", "\n")).strip("\n")


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("−", "-")


def numbers_in(text: str) -> list[Decimal]:
    return [Decimal(number.replace(",", "")) for number in NUMBER.findall(plain(text))]


def terms(text: str) -> list[str]:
    """Numbers by their value, words without a plural ending, and Chinese characters."""
    return [
        f"{numbers_in(term[1])[0].normalize():f}" if term[1] else term[0].removesuffix("s")
        for term in _TERM.finditer(plain(text))
        if not FILLER.fullmatch(term[0])
    ]


def in_order(wanted: Iterable[str], given: Iterable[str]) -> bool:
    rest = iter(given)
    return all(term in rest for term in wanted)


def code_in(answer: str) -> str:
    """The answer's Python. It is parsed here, and never run."""
    text = textwrap.dedent(tidy(answer))
    if _parsed(text):
        return text.strip()
    blocks = [textwrap.dedent(body).strip() for _, body in _FENCE.findall(text)]
    if not any(blocks):
        return _unfenced(text)
    # A model may quote the old code first, and show how to call the new code afterwards.
    kept: list[str] = []
    defined: set[str] = set()
    for block in reversed(blocks):
        names = set(re.findall(r"^(?:def|class) (\w+)", block, re.M))
        if names - defined or (defined and _only_sets_up(block)):
            kept.insert(0, block)
            defined |= names
    return "\n\n".join(kept) or next(filter(None, blocks))


def _unfenced(text: str) -> str:
    """From the first line that looks like code to the first remark at the margin."""
    if not (start := _CODE_START.search(text)):
        return ""
    code = text[start.start() :].strip().removesuffix("```")
    if text.endswith("`", 0, start.start()):  # inline code
        return code.partition("`")[0]
    remarks = re.finditer(
        r"^(?!def |class |import |from |if |for )[^\W\d][\w']*[ ,!.:]", code, re.M
    )
    for remark, _ in zip(remarks, range(50), strict=False):
        line = code[remark.start() :].partition("\n")[0]
        if not _parsed(line) and "=" not in line and _parsed(code[: remark.start()]):
            return code[: remark.start()].strip()
    return code


def _parsed(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _only_sets_up(code: str) -> bool:
    """Whether it is all imports and constants. An assignment with a call in it may be a demo."""
    if not (tree := _parsed(code)) or any(isinstance(node, ast.Call) for node in ast.walk(tree)):
        return False
    return all(isinstance(line, ast.Import | ast.ImportFrom | ast.Assign) for line in tree.body)


def json_in(answer: str) -> Any:
    """The whole answer, else its last fenced JSON, else its longest. Raises ValueError."""
    text = tidy(answer)
    decoder = json.JSONDecoder(parse_constant=_finite, parse_float=_finite)
    try:
        for candidate in (text, *(body for _, body in reversed(_FENCE.findall(text)))):
            try:
                return decoder.decode(candidate)
            except json.JSONDecodeError:
                continue
        return decoder.decode(max(_bracketed(text), key=len, default=text))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a JSON number")
    return number


def _bracketed(text: str) -> Iterator[str]:
    """Each outermost {...} or [...], so that a sound part of broken JSON is not taken for it."""
    position = 0
    while start := _JSON_START.search(text, position):
        depth, position = 0, len(text)
        for token in re.compile(r'"(?:[^"\\]|\\.?)*+"?|[][{}]').finditer(text, start.start()):
            depth += (token[0] in "{[") - (token[0] in "}]")
            if not depth:
                position = token.end()
                break
        yield text[start.start() : position]
